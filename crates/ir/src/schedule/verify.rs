//! What lowering relies on in a plan.

use super::{Group, Home, Kernel, Mapping, Placement, Plan, Schedule, Team};
use crate::nest::Nest;
use accc_abi::Layout;
use accc_machine::geometry::{WIDE_BLOCK, legalise};
use accc_machine::memory::SharedBudget;

type Outcome = Result<(), String>;

impl Schedule {
    /// Returns the first broken invariant.
    pub fn verify(&self, nest: &Nest) -> Outcome {
        require(self.verdicts.next_id() == nest.loops.next_id(), "a loop has no verdict")?;
        self.verify_placement(nest, &self.routine)?;
        for plan in &self.plans {
            verify_guards(plan)?;
            for kernel in &plan.versions {
                self.verify_placement(nest, &kernel.placement)?;
                self.verify_groups_of(nest, plan, kernel)?;
                verify_mapping(nest, kernel)?;
                verify_launch(kernel)?;
                let fits = kernel.shared_bytes(nest) <= SharedBudget::of_kernel().left();
                require(fits, "a kernel has too much shared memory")?;
            }
        }
        Ok(())
    }

    fn verify_placement(&self, nest: &Nest, placement: &Placement) -> Outcome {
        for group in &placement.groups {
            require(!group.levels.is_empty(), "a group has no level")?;
            let is_used = |level| placement.uses.iter().any(|used| used == level);
            require(group.levels.iter().all(is_used), "a group has a level that its kernel does not use")?;
            for (depth, &member) in group.loops.iter().enumerate() {
                require(self.verdicts[member].is_parallel(), "a dependent loop is parallel")?;
                require(nest.loops[member].range.is_some(), "a parallel loop cannot be counted")?;
                require(depth == 0 || nest.tight_depth(member) >= depth, "a group is not a tight nest")?;
            }
            for outer in nest.around(nest.loops[group.loops[0]].parent).filter_map(|id| placement.group_of(id)) {
                require(is_finer(group, outer), "a loop is no finer than one around it")?;
            }
        }
        let is_alone = placement.homes.is_empty() && !placement.uses.worker && !placement.uses.vector;
        require(is_alone || placement.homes.len() == nest.locals.len(), "private memory has no home")?;
        for (local, home) in nest.locals.iter().zip(&placement.homes) {
            let is_seen_by_one = placement.team_in(nest, local.scope) == Team::Thread;
            require(is_seen_by_one || !matches!(home, Home::Stack | Home::Dynamic), "a team's memory is on a stack")?;
        }
        Ok(())
    }

    fn verify_groups_of(&self, nest: &Nest, plan: &Plan, kernel: &Kernel) -> Outcome {
        for &member in kernel.placement.groups.iter().flat_map(|group| &group.loops) {
            require(plan.root.is_none_or(|root| nest.within(Some(member), root)), "a group is outside its kernel")?;
            let is_checked = self.verdicts[member].checks().iter().all(|check| kernel.checks.contains(check));
            require(is_checked, "a loop is parallel without its checks")?;
        }
        Ok(())
    }
}

fn verify_guards(plan: &Plan) -> Outcome {
    let is_unguarded = |kernel: &Kernel| kernel.checks.is_empty() && kernel.limits.is_empty();
    let (last, others) = plan.versions.split_last().ok_or("a kernel has no version")?;
    require(is_unguarded(last), "a launch may find no version")?;
    require(!others.iter().any(is_unguarded), "a version can never run")?;
    // A CPU runs the usual version in place of those before it.
    let mut tuned = plan.versions[..plan.usual_index()].iter();
    let has_checks = |kernel: &Kernel| plan.usual().checks.iter().all(|check| kernel.checks.contains(check));
    require(tuned.all(has_checks), "a version lacks a check of the usual one")
}

fn verify_mapping(nest: &Nest, kernel: &Kernel) -> Outcome {
    let (groups, layout) = (&kernel.placement.groups, kernel.launch.layout);
    let agrees = match (&kernel.mapping, &groups[..]) {
        (Mapping::OneThread, []) => layout == Layout::OneGang && kernel.placement.uses.is_empty(),
        (Mapping::General, _) => layout == if kernel.placement.uses.gang { Layout::Gangs } else { Layout::OneGang },
        (Mapping::Workers, [top, inner @ ..]) => {
            let is_inside = |group: &Group| nest.within(Some(group.loops[0]), top.loops[0]);
            layout == Layout::Workers && top.levels.gang && top.levels.worker && inner.iter().all(is_inside)
        }
        (Mapping::Threads(tiling), [only]) => {
            let is_order =
                tiling.order.len() == only.loops.len() && only.loops.iter().all(|it| tiling.order.contains(it));
            layout == Layout::Threads && only.levels.gang && only.levels.vector && is_order
        }
        _ => false,
    };
    require(agrees, "a kernel's groups or layout do not suit its mapping")?;
    let can_split = kernel.mapping == Mapping::Workers && groups.len() == 2 && kernel.atomics.is_empty();
    require(can_split || !kernel.splits_rows(), "a kernel that is not one loop of rows splits them")?;
    kernel.mapping.tiling().map_or(Ok(()), |tiling| tiling.verify())?;
    let mut binned = kernel.atomics.iter().flat_map(|atomics| &atomics.accesses).map(|&id| nest.accesses[id].inside);
    let is_in_first_group = |inside| groups.first().is_some_and(|top| nest.within(inside, top.loops[0]));
    require(binned.all(is_in_first_group), "atomics are privatised outside a kernel's first group")
}

fn verify_launch(kernel: &Kernel) -> Outcome {
    let (launch, uses) = (&kernel.launch, kernel.placement.uses);
    let (workers, lanes) = (launch.workers.constant(), launch.lanes.constant());
    let is_idle = (!uses.worker && workers != Some(1)) || (!uses.vector && lanes != Some(1));
    require(!is_idle, "a launch may have threads that its kernel does not tell apart")?;
    let has_room = |home: &Home| !matches!(home, Home::SharedByThread(_)) || launch.bounds.threads <= WIDE_BLOCK;
    require(kernel.placement.homes.iter().all(has_room), "a launch may have threads that have no private memory")?;
    if let Some((workers, lanes)) = workers.zip(lanes) {
        let is_legal = legalise(launch.layout, workers, lanes, launch.bounds.threads) == (workers, lanes);
        require(is_legal, "the runtime would not launch the planned gang")?;
    }
    Ok(())
}

fn is_finer(inner: &Group, outer: &Group) -> bool {
    let lower_dimension = inner.levels.gang && outer.levels.gang && inner.gang_dimension < outer.gang_dimension;
    inner.levels.coarsest() > outer.levels.finest() || (lower_dimension && !outer.levels.worker && !outer.levels.vector)
}

fn require(holds: bool, otherwise: &str) -> Outcome {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::LoopId;
    use crate::check::Check;
    use crate::nest::{Loop, Range};
    use crate::schedule::{Launch, Levels, Local, Size, TripLimit, Verdict};

    const LANES: Levels = Levels { gang: false, worker: false, vector: true };

    /// A vector loop inside a gang loop, which has a private array.
    fn nest() -> Nest {
        let [first, last, last_taken, step] = [0, 99, 99, 1].map(Into::into);
        let range = Range {
            index: 0.into(),
            first,
            last,
            last_taken,
            step,
            ascending: true,
            assumes: Vec::new(),
            caps: Vec::new(),
        };
        let counted = |parent| Loop { parent, range: Some(range.clone()), ..Loop::default() };
        let locals = vec![Local {
            bytes: Some(512),
            scope: Some(LoopId(0)),
            stored_in: None,
            is_reduced: false,
            counts_into: None,
        }];
        Nest { loops: [None, Some(LoopId(0))].map(counted).into_iter().collect(), locals, ..Nest::default() }
    }

    fn good_schedule() -> Schedule {
        let group = |id, levels| Group {
            loops: vec![LoopId(id)],
            levels,
            gang_dimension: 0,
            chunk: None,
            batch: 1,
            whole_batch: 1,
        };
        let groups = vec![group(0, Levels { gang: true, ..Levels::default() }), group(1, LANES)];
        let (uses, homes) = (Levels { gang: true, ..LANES }, vec![Home::Shared(512)]);
        let kernel = Kernel {
            mapping: Mapping::General,
            placement: Placement { groups, uses, team: Team::Gang, homes },
            launch: Launch { layout: Layout::Gangs, lanes: Size::Constant(64), ..Launch::one_thread() },
            ..Kernel::one_thread()
        };
        let (constant, overwritten, exclusive, ignored_sizes) = Default::default();
        let plan = Plan { root: None, constant, overwritten, exclusive, versions: vec![kernel], ignored_sizes };
        let verdicts = vec![Verdict::Asserted(Vec::new()); 2].into_iter().collect();
        Schedule { verdicts, plans: vec![plan], ..Schedule::default() }
    }

    fn fault(spoil: impl FnOnce(&mut Schedule)) -> String {
        let mut schedule = good_schedule();
        spoil(&mut schedule);
        schedule.verify(&nest()).unwrap_err()
    }

    fn fault_in_kernel(spoil: impl FnOnce(&mut Kernel)) -> String {
        fault(|schedule| spoil(&mut schedule.plans[0].versions[0]))
    }

    #[test]
    fn a_good_plan_passes() {
        assert_eq!(good_schedule().verify(&nest()), Ok(()));
    }

    #[test]
    fn a_parallel_loop_needs_its_verdict_and_its_checks() {
        let with = |verdict| fault(|it| it.verdicts[LoopId(1)] = verdict);
        assert_eq!(with(Verdict::Sequential), "a dependent loop is parallel");
        assert_eq!(with(Verdict::Proven(vec![Check::NotNegative(1.into())])), "a loop is parallel without its checks");
    }

    #[test]
    fn levels_get_finer_inwards() {
        assert_eq!(
            fault_in_kernel(|it| it.placement.groups[0].levels = LANES),
            "a loop is no finer than one around it"
        );
    }

    #[test]
    fn every_launch_finds_a_version_and_every_version_a_launch() {
        let limit = TripLimit { counted: vec![LoopId(0)], least: 0, most: 9 };
        assert_eq!(fault_in_kernel(|it| it.limits.push(limit)), "a launch may find no version");
        assert_eq!(fault(|it| it.plans[0].versions.push(Kernel::one_thread())), "a version can never run");
    }

    #[test]
    fn the_launch_suits_the_mapping() {
        let unsuited = "a kernel's groups or layout do not suit its mapping";
        assert_eq!(fault_in_kernel(|it| it.mapping = Mapping::Workers), unsuited);
        assert_eq!(fault_in_kernel(|it| it.launch.layout = Layout::Threads), unsuited);
        let rounded = fault_in_kernel(|it| it.launch.lanes = Size::Constant(100));
        assert_eq!(rounded, "the runtime would not launch the planned gang");
        let idle = fault_in_kernel(|it| it.launch.workers = Size::Free);
        assert_eq!(idle, "a launch may have threads that its kernel does not tell apart");
    }

    #[test]
    fn memory_has_a_home_that_fits() {
        assert_eq!(fault_in_kernel(|it| it.placement.homes.clear()), "private memory has no home");
        assert_eq!(fault_in_kernel(|it| it.placement.homes[0] = Home::Stack), "a team's memory is on a stack");
        assert_eq!(fault_in_kernel(|it| it.private_bytes = 48 << 10), "a kernel has too much shared memory");
    }
}
