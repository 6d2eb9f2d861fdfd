//! Lays one version of a kernel on the launch grid, and shares its shared memory out.

use crate::facts::Facts;
use crate::facts::strides::{Motion, motion};
use crate::homes::ReducedArrays;
use crate::levels::Choices;
use crate::sizes::{self, Asked, Sizes};
use crate::tiling::{self, Request, Scale};
use crate::{atomics, homes, launch, prefetch, reuse, work};
use accc_abi::{kernel_flags, module_flags};
use accc_ir::check::add_checks;
use accc_ir::directive::Level;
use accc_ir::nest::{AccessKind, CarriedKind};
use accc_ir::options::Optimization;
use accc_ir::schedule::{Group, Kernel, Levels, Mapping, Placement, Size, Verdict};
use accc_ir::tiling::{LaunchBounds, Tiling};
use accc_ir::{AccessId, BaseId, LoopId, Table};
use accc_machine::atomics::{LIGHT_BINNING, RESIDENT_GANGS_WITH_MANY_BINS, THREADS_FOR_MANY_BINS};
use accc_machine::cost::FEW_TRIPS;
use accc_machine::geometry::{BLOCK, HARMLESS_LANES};
use accc_machine::gpu::WARP;
use accc_machine::latency::{BYTES_OF_WHOLE_BATCH, WHOLE_BATCH};
use accc_machine::memory::{ROUTINE_BYTES, SharedBudget};
use std::collections::BTreeSet;

/// What all versions of a kernel have in common.
pub struct Mapper<'a> {
    pub facts: &'a Facts<'a>,
    pub verdicts: &'a Table<LoopId, Verdict>,
    pub choices: Choices,
    pub root: Option<LoopId>,
    pub constant: &'a [AccessId],
    pub exclusive: &'a [BaseId],
    pub scale: Scale,
}

/// A [`Mapping`] before its details.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    General,
    Workers,
    Threads,
}

impl Mapper<'_> {
    pub fn kernel(&self, mut groups: Vec<Group>) -> Kernel {
        let facts = self.facts;
        let asked = sizes::asked(facts, &groups);
        let mut sizes = if self.choices.sizes == Sizes::Kept { asked } else { Asked::default() };
        if self.choices.one_gang {
            sizes.gangs = Default::default();
        }
        let form = self.form(&groups, sizes);
        if form == Form::Workers {
            groups[0].levels.worker = true;
        }
        let mut kernel = Kernel { mapping: Mapping::General, ..Kernel::one_thread() };
        for &member in groups.iter().flat_map(|group| &group.loops) {
            add_checks(&mut kernel.checks, self.verdicts[member].checks().iter().cloned());
        }
        kernel.placement = Placement { uses: self.uses(&groups, form), groups, ..Placement::default() };

        let may_forward = self.may(Optimization::SharedArrayReductions);
        let has_atomics = facts.nest.accesses_under(self.root).any(|(_, access)| access.kind == AccessKind::Atomic);
        let may_share = may_forward && form == Form::Threads && asked == Asked::default() && !has_atomics;
        let mut budget = self.place_private_memory(&mut kernel, ReducedArrays { may_forward, may_share });
        if self.may(Optimization::PrivatizedAtomics) && self.is_one_nest(&kernel.placement.groups) {
            kernel.atomics = atomics::privatize(facts, self.root, &kernel.placement.groups[0], &mut budget);
        }
        let mut flags = if kernel.atomics.iter().any(atomics::has_many_bins) { kernel_flags::ONE_WAVE } else { 0 };
        match form {
            Form::Threads => self.map_to_threads(&mut kernel, &mut sizes, asked, &budget),
            Form::Workers => flags |= self.map_to_workers(&mut kernel),
            Form::General => self.map_generally(&mut kernel, &mut sizes, asked),
        }
        kernel.launch = launch::plan(facts, self.root, &kernel, sizes, flags);
        // A program that fixes its gangs or has locks may count on an order between independent iterations.
        let is_ordered = form == Form::General && (sizes.gangs[0] != Size::Free || facts.may_synchronise_itself());
        let is_contended = |&base: &BaseId| {
            (is_ordered && facts.nest.is_written(base)) || facts.is_contended(base, self.root, &kernel.placement)
        };
        kernel.contended = self.exclusive.iter().copied().filter(is_contended).collect();
        kernel
    }

    fn may(&self, optimization: Optimization) -> bool {
        // The checker must see each iteration's own accesses, and no others.
        self.facts.options.module_flags & module_flags::CHECK == 0 && self.facts.options.allows(optimization)
    }

    /// The coarsest level of any routine that the kernel calls.
    fn called_level(&self) -> Level {
        self.facts.nest.calls_under(self.root).map(|call| call.level).fold(Level::Seq, Level::min)
    }

    /// Whether the first group has gangs, and holds all the kernel's other parallelism.
    fn is_one_nest(&self, groups: &[Group]) -> bool {
        let (nest, Some((top, inner))) = (self.facts.nest, groups.split_first()) else { return false };
        top.levels.gang
            && inner.iter().all(|group| nest.within(Some(group.loops[0]), top.loops[0]))
            && nest.calls_under(self.root).all(|it| it.level == Level::Seq || nest.within(it.inside, top.loops[0]))
    }

    fn form(&self, groups: &[Group], sizes: Asked) -> Form {
        let (facts, Some((top, inner))) = (self.facts, groups.split_first()) else { return Form::General };
        let is_dealt_freely = top.gang_dimension == 0 && top.chunk.is_none();
        if !(self.is_one_nest(groups) && is_dealt_freely && sizes.gangs[0] == Size::Free && sizes.workers == Size::Free)
        {
            Form::General
        } else if top.levels.vector {
            let has_extents = top.loops.len() == 1 || top.loops.iter().all(|&id| facts.is_counted_by_host(id));
            if has_extents { Form::Threads } else { Form::General }
        } else if sizes.lanes == Size::Free && self.can_workers_be_gangs(top, inner) {
            Form::Workers
        } else {
            Form::General
        }
    }

    fn can_workers_be_gangs(&self, top: &Group, inner: &[Group]) -> bool {
        let facts = self.facts;
        let coarsest = inner.iter().map(|group| group.levels.coarsest()).fold(self.called_level(), Level::min);
        let counts = facts.nest.loops[top.loops[0]].carried.iter().any(|it| it.kind == CarriedKind::Recurrence);
        facts.options.allows(Optimization::WorkersAsGangs)
            && coarsest == Level::Vector
            && !counts
            && !facts.has_private_arrays(&top.loops)
            && facts.shares_locals_safely(top.loops[0])
    }

    fn uses(&self, groups: &[Group], form: Form) -> Levels {
        let is_used = |level: Level| {
            self.called_level() <= level || groups.iter().flat_map(|it| it.levels.iter()).any(|it| it == level)
        };
        let is_plane = form == Form::Threads && groups[0].loops.len() > 1;
        Levels {
            gang: is_used(Level::Gang),
            worker: is_plane || is_used(Level::Worker),
            vector: is_used(Level::Vector),
        }
    }

    /// Private memory cannot do without its room, so it comes first. Returns what is left.
    fn place_private_memory(&self, kernel: &mut Kernel, reduced: ReducedArrays) -> SharedBudget {
        let mut budget = SharedBudget::of_kernel();
        if self.called_level() != Level::Seq {
            budget.take(ROUTINE_BYTES).expect("routines leave a kernel some room");
        }
        kernel.placement.homes = homes::of_kernel(self.facts.nest, self.root, &kernel.placement, reduced, &mut budget);
        kernel.private_bytes = SharedBudget::of_kernel().left() - budget.left();
        budget
    }

    fn map_to_threads(&self, kernel: &mut Kernel, sizes: &mut Asked, asked: Asked, budget: &SharedBudget) {
        let group = &kernel.placement.groups[0];
        let has_many_bins = kernel.atomics.iter().any(atomics::has_many_bins);
        if has_many_bins && sizes.lanes == Size::Free {
            let lanes = if group.loops.len() == 1 { THREADS_FOR_MANY_BINS } else { WARP };
            [sizes.lanes, sizes.workers] = constants([lanes, THREADS_FOR_MANY_BINS / lanes]);
        }
        if self.choices.crosses_over && sizes.lanes == Size::Free {
            // This version is for inner loops that are too short to stage.
            [sizes.lanes, sizes.workers] = constants([BLOCK, 1]);
        }
        let mut tiling = self.tile(group, [sizes.lanes, sizes.workers], budget);
        if let Some(gang) = self.gang_for_short_rows(&tiling).filter(|_| sizes.lanes == Size::Free) {
            [sizes.lanes, sizes.workers] = gang;
            tiling = self.tile(group, gang, budget);
        }
        let is_harmless = matches!(asked.lanes, Size::Constant(lanes) if HARMLESS_LANES.contains(&lanes));
        match tiling.gang {
            Some([lanes, _]) if sizes.lanes == Size::Free && self.may_have_few_threads(group, &tiling) => {
                (sizes.lanes, tiling.gang) = (Size::Constant(lanes as i64), None);
            }
            Some(gang) => [sizes.lanes, sizes.workers] = constants(gang),
            None if is_harmless && group.loops.len() == 1 && sizes.lanes == Size::Free => {
                [sizes.lanes, sizes.workers] = [asked.lanes, Size::Constant(1)];
            }
            None => {}
        }
        if has_many_bins && asked.lanes == Size::Free && self.facts.nest.weight(group.loops[0]) <= LIGHT_BINNING {
            let (threads, resident_gangs) = (THREADS_FOR_MANY_BINS, RESIDENT_GANGS_WITH_MANY_BINS);
            tiling.bounds = Some(LaunchBounds { threads, resident_gangs });
        }
        if self.may(Optimization::Prefetching) && is_plain(self.facts, &tiling) {
            kernel.prefetches = prefetch::plan(self.facts, group, tiling.order[0]);
        }
        kernel.mapping = Mapping::Threads(tiling);
    }

    fn tile(&self, group: &Group, gang: [Size; 2], budget: &SharedBudget) -> Tiling {
        let (facts, region) = (self.facts, self.facts.region.expect("a kernel is in a region"));
        let (constant, scale, shared_bytes) = (self.constant, self.scale, budget.left());
        tiling::plan(&Request { facts, region, group, constant, gang, shared_bytes, scale })
    }

    /// Threads that each have much to do may be too few for large gangs to reach all multiprocessors. So the launch
    /// chooses the workers, unless a clause or shared memory is laid out for them.
    fn may_have_few_threads(&self, group: &Group, tiling: &Tiling) -> bool {
        let (facts, nest) = (self.facts, self.facts.nest);
        let has_clause = facts.governor(group.loops[0]).is_some_and(|(_, clauses)| !clauses.tile.is_empty());
        let is_long = |id: LoopId| facts.most_trips(id).is_none_or(|trips| trips >= FEW_TRIPS);
        let has_long_loop = nest.children(group.loops.last().copied()).any(is_long);
        !has_clause && (is_plain(facts, tiling) || (has_long_loop && tiling.shared_bytes(nest) == 0))
    }

    /// Where only a few iterations lie along the lanes, a warp takes several rows.
    fn gang_for_short_rows(&self, tiling: &Tiling) -> Option<[Size; 2]> {
        let trips = self.facts.nest.loops[tiling.order[0]].range.as_ref()?.constant_count()?;
        let lanes = (trips.max(1) as u64).next_power_of_two();
        (tiling.order.len() > 1 && trips < FEW_TRIPS).then(|| constants([lanes, BLOCK / lanes]))
    }

    /// Returns the [`kernel_flags`] that follow.
    fn map_to_workers(&self, kernel: &mut Kernel) -> u64 {
        kernel.mapping = Mapping::Workers;
        let (top, inner) = kernel.placement.groups.split_first_mut().expect("the mapping has a gang loop");
        let shared: Vec<LoopId> = inner.iter().map(|group| group.loops[0]).collect();
        let has_adjacent_rows = work::rows(self.facts, &top.loops, &shared).has_adjacent_rows();
        for group in inner {
            self.batch(group);
            if group.batch > 1 && self.may_be_long(group.loops[0]) && self.loads_little(group.loops[0]) {
                group.whole_batch = WHOLE_BATCH;
            }
        }
        if has_adjacent_rows { kernel_flags::ADJACENT_WORKERS } else { 0 }
    }

    fn loads_little(&self, id: LoopId) -> bool {
        let nest = self.facts.nest;
        let loads = nest.accesses_in(id).filter(|it| !it.writes() && motion(nest, it, id) != Motion::Still);
        let places: BTreeSet<_> = loads.map(|load| (load.base, &load.offset, load.bytes.as_constant())).collect();
        places.iter().filter_map(|place| place.2).sum::<i64>() <= BYTES_OF_WHOLE_BATCH as i64
    }

    /// Loops that only the device can count tend to be short, as the rows of a sparse matrix are.
    fn may_be_long(&self, id: LoopId) -> bool {
        self.facts
            .most_trips(id)
            .map_or(self.facts.is_counted_by_host(id), |trips| trips >= (WARP * WHOLE_BATCH) as i64)
    }

    fn map_generally(&self, kernel: &mut Kernel, sizes: &mut Asked, asked: Asked) {
        // With nothing better to go by, the size of a gang is the program's, unless that cannot fill a multiprocessor.
        if asked.workers.at_most(1) * asked.lanes.at_most(WARP) >= BLOCK {
            (sizes.workers, sizes.lanes) = (asked.workers, asked.lanes);
        }
        // A single thread must keep its iterations in order.
        if sizes.gangs == [Size::Free; 3]
            && sizes.lanes.at_most(WARP) >= WARP
            && !matches!(sizes.lanes, Size::Operand(_))
        {
            let is_flat = |group: &&mut Group| group.levels.gang && group.levels.vector && group.chunk.is_none();
            kernel.placement.groups.iter_mut().filter(is_flat).for_each(|group| self.batch(group));
        }
    }

    fn batch(&self, group: &mut Group) {
        if self.may(Optimization::Batching) {
            group.batch = reuse::batch(self.facts.nest, group);
        }
    }
}

/// Whether a thread takes one iteration at a time, and on its own.
fn is_plain(facts: &Facts<'_>, tiling: &Tiling) -> bool {
    tiling.tile.iter().all(|&size| size == 1) && tiling.shared_bytes(facts.nest) == 0
}

fn constants(sizes: [u64; 2]) -> [Size; 2] {
    sizes.map(|size| Size::Constant(size as i64))
}
