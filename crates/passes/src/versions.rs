//! Gives each kernel its plan: the usual version, some for trip counts that want other lanes or tiles, and one for failed checks.

use crate::facts::Facts;
use crate::levels::{self, Assignment, Choices, Fork};
use crate::mapping::Mapper;
use crate::sizes::{self, Sizes};
use crate::split;
use crate::tiling::{self, Scale};
use accc_abi::module_flags;
use accc_ir::check::add_checks;
use accc_ir::nest::Access;
use accc_ir::options::Optimization;
use accc_ir::schedule::{Group, Kernel, Levels, Mapping, Plan, Size, TripLimit, Verdict};
use accc_ir::{LoopId, Table};

/// `usual` has the levels that `choices` lead to.
pub fn plans(facts: &Facts<'_>, verdicts: &Table<LoopId, Verdict>, choices: Choices, usual: &Assignment) -> Vec<Plan> {
    let may_cross_over = may_choose_at_launch(facts) && usual.forks.iter().any(|fork| limits(facts, fork).is_some());
    let crossed = may_cross_over.then(|| levels::assign(facts, verdicts, Choices { crosses_over: true, ..choices }));
    let planner = Planner { facts, verdicts, choices, usual, crossed: crossed.filter(|it| it.reports.is_empty()) };
    let roots = if choices.cuts_kernels { usual.roots.iter().copied().map(Some).collect() } else { vec![None] };
    roots.into_iter().map(|root| planner.plan(root)).collect()
}

/// Whether a kernel may have versions for different trip counts.
pub fn may_choose_at_launch(facts: &Facts<'_>) -> bool {
    let options = facts.options;
    options.allows(Optimization::MappingVersions)
        && options.has_separate_memory()
        && options.module_flags & module_flags::CHECK == 0
}

struct Planner<'a> {
    facts: &'a Facts<'a>,
    verdicts: &'a Table<LoopId, Verdict>,
    choices: Choices,
    usual: &'a Assignment,
    /// The levels with the other choice at each fork.
    crossed: Option<Assignment>,
}

impl Planner<'_> {
    fn plan(&self, root: Option<LoopId>) -> Plan {
        let Self { facts, verdicts, choices, .. } = *self;
        let allows = |optimization| facts.options.allows(optimization);
        let constant = if allows(Optimization::ReadOnlyLoads) { facts.constant_reads(root) } else { Vec::new() };
        let exclusive = if allows(Optimization::NoAlias) { facts.exclusive_bases(root) } else { Vec::new() };
        let overwritten =
            |root: LoopId| facts.overwritten_reads(root, |read: &Access| read.inside == facts.nest.loops[root].parent);

        let mapper =
            Mapper { facts, verdicts, choices, root, constant: &constant, exclusive: &exclusive, scale: Scale::Large };
        let usual = mapper.kernel(self.groups(self.usual, root));
        let (tuned, ignored_sizes) = (self.crossed_version(&mapper, &usual), self.ignored_sizes(&usual));
        let fallback = (!usual.checks.is_empty()).then(Kernel::one_thread);
        let split = tuned.iter().chain([&usual]).find_map(|kernel| split::version(facts, root, kernel));
        let small = self.small_versions(&mapper, &usual);
        let versions = split.into_iter().chain(tuned).chain(small).chain([usual]).chain(fallback).collect();
        let overwritten = root.map(overwritten).unwrap_or_default();
        Plan { root, constant, overwritten, exclusive, versions, ignored_sizes }
    }

    fn groups(&self, assignment: &Assignment, root: Option<LoopId>) -> Vec<Group> {
        let is_inside = |group: &&Group| root.is_none_or(|root| self.facts.nest.within(Some(group.loops[0]), root));
        assignment.groups.iter().filter(is_inside).cloned().collect()
    }

    /// The cost model speaks only of kernels that are one nest, and whose shape is free.
    fn crossed_version(&self, mapper: &Mapper<'_>, usual: &Kernel) -> Option<Kernel> {
        let (crossed, top) = (self.crossed.as_ref()?, usual.placement.groups.first()?);
        let limits = limits(self.facts, self.usual.forks.iter().find(|fork| fork.outer == top.loops)?)?;
        let mapper = Mapper { choices: Choices { crosses_over: true, ..self.choices }, ..*mapper };
        let mut version = Kernel { limits, ..mapper.kernel(self.groups(crossed, mapper.root)) };
        add_checks(&mut version.checks, usual.checks.iter().cloned());
        let is_other = matches!(
            (&usual.mapping, &version.mapping),
            (Mapping::Threads(_), Mapping::Workers) | (Mapping::Workers, Mapping::Threads(_))
        );
        is_other.then_some(version)
    }

    /// The same with smaller tiles, for a product that turns out to have few results.
    fn small_versions(&self, mapper: &Mapper<'_>, usual: &Kernel) -> Vec<Kernel> {
        let tiling = usual.mapping.tiling().filter(|_| may_choose_at_launch(self.facts));
        let version = |(scale, limit)| {
            let mapper = Mapper { scale, ..*mapper };
            Kernel { limits: vec![limit], ..mapper.kernel(self.groups(self.usual, mapper.root)) }
        };
        tiling.into_iter().flat_map(|it| tiling::smaller_scales(self.facts, it)).map(version).collect()
    }

    fn ignored_sizes(&self, usual: &Kernel) -> Levels {
        let (asked, launch) = (sizes::asked(self.facts, &usual.placement.groups), &usual.launch);
        let is_lost = |asked: Size, planned: Size| {
            self.choices.sizes == Sizes::Ignored && asked != Size::Free && asked != planned
        };
        Levels {
            gang: is_lost(asked.gangs[0], launch.gangs[0]),
            worker: is_lost(asked.workers, launch.workers),
            vector: is_lost(asked.lanes, launch.lanes),
        }
    }
}

/// What a launch must find to cross over; `None` if that is known now, or the host cannot count the loops.
fn limits(facts: &Facts<'_>, fork: &Fork) -> Option<Vec<TripLimit>> {
    let is_open = |&id: &LoopId| facts.is_counted_by_host(id) && facts.most_trips(id).is_none();
    let limit = |loops: &[LoopId], [least, most]: [u64; 2]| TripLimit { counted: loops.to_vec(), least, most };
    // A mere guess at the inner loops is not worth a version.
    let is_counted = |&id: &LoopId| facts.is_counted_by_host(id);
    (fork.outer.iter().all(is_counted) && fork.inner.iter().any(is_counted)).then_some(())?;
    let outer = fork.outer.iter().any(is_open).then(|| limit(&fork.outer, fork.crossover.rows));
    let inner = fork.inner.iter().copied().filter(is_open).map(|id| limit(&[id], fork.crossover.inner));
    Some(outer.into_iter().chain(inner).collect::<Vec<_>>()).filter(|limits| !limits.is_empty())
}
