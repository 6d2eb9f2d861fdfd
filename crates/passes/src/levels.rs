//! Gives every loop its levels of parallelism.
//!
//! Afterwards each parallel loop is finer than those around it, and each sequential one has a verdict that says why.

use crate::conflicts::{shared_updates, warn_of_update};
use crate::facts::Facts;
use crate::facts::strides::waste;
use crate::sizes::Sizes;
use crate::{gangs, versions, work};
use accc_diagnostics::Diagnostic;
use accc_ir::check::Check;
use accc_ir::directive::{Kind, Level, Role};
use accc_ir::nest::{Access, CarriedKind, Nest, Origin};
use accc_ir::options::Optimization;
use accc_ir::program::Destination;
use accc_ir::schedule::{Group, Levels, Verdict};
use accc_ir::{LoopId, Table};
use accc_machine::cost::{FEW_TRIPS, Freedom, Lanes, Question, STATIC_CHUNK};
use accc_machine::{Gpu, cost};

/// What has been settled before levels are given out.
#[derive(Clone, Copy)]
pub struct Choices {
    pub sizes: Sizes,
    /// The coarsest level that there is.
    pub level: Level,
    /// More gangs would change the result, whatever `num_gangs` says.
    pub one_gang: bool,
    /// Each outermost parallel loop is a kernel.
    pub cuts_kernels: bool,
    /// Where a launch may choose who gets the lanes, take the choice that is not the usual one.
    pub crosses_over: bool,
}

#[derive(Default)]
pub struct Assignment {
    /// Outer groups come first.
    pub groups: Vec<Group>,
    /// The loops that become kernels.
    pub roots: Vec<LoopId>,
    pub forks: Vec<Fork>,
    pub reports: Vec<Diagnostic>,
}

/// A gang nest whose lanes are better on itself for some numbers of iterations, and on `inner` for others.
pub struct Fork {
    pub outer: Vec<LoopId>,
    pub inner: Vec<LoopId>,
    pub crossover: cost::Crossover,
}

pub fn assign(facts: &Facts<'_>, verdicts: &Table<LoopId, Verdict>, choices: Choices) -> Assignment {
    let (done, kept_apart) = Default::default();
    let mut scheduler = Scheduler { facts: *facts, nest: facts.nest, verdicts, choices, done, kept_apart };
    scheduler.place_all();
    if !choices.cuts_kernels {
        scheduler.align_gang_loops();
    }
    scheduler.done
}

/// What the loops at some place may still use.
#[derive(Clone, Copy)]
struct Free {
    level: Level,
    gang_dimensions: usize,
    /// The place is in no kernel yet.
    on_host: bool,
}

struct Scheduler<'a> {
    facts: Facts<'a>,
    nest: &'a Nest,
    verdicts: &'a Table<LoopId, Verdict>,
    choices: Choices,
    done: Assignment,
    /// The gang loops that collapse with no other, so that each gives an iteration to the same gang.
    kept_apart: Vec<LoopId>,
}

impl Scheduler<'_> {
    fn place_all(&mut self) {
        self.done = Assignment::default();
        let Choices { level, cuts_kernels, .. } = self.choices;
        self.place_children(None, Free { level, gang_dimensions: 3, on_host: cuts_kernels });
    }

    /// Makes loops that hand data on to each other give an iteration to the same gang: first by not collapsing them with
    /// their inner loops, and if their levels still differ, by dealing out single iterations.
    fn align_gang_loops(&mut self) {
        self.kept_apart = gangs::misaligned_loops(&self.facts, &self.done.groups);
        if self.kept_apart.is_empty() {
            return;
        }
        self.place_all();
        let misaligned = gangs::misaligned_loops(&self.facts, &self.done.groups);
        let mut groups: Vec<&mut Group> =
            self.done.groups.iter_mut().filter(|it| misaligned.contains(&it.loops[0])).collect();
        let chunk = groups.iter().find_map(|group| group.chunk).unwrap_or(1);
        groups.iter_mut().for_each(|group| group.chunk = group.chunk.or(Some(chunk)));
    }

    /// Whether the loop may be given a level. A failed check at launch serialises the whole kernel, so where directives
    /// already give parallelism, only checks that fail on a real overlap are risked.
    fn is_candidate(&self, id: LoopId) -> bool {
        let short = self.nest.loops[id]
            .range
            .as_ref()
            .and_then(|range| range.constant_count())
            .is_some_and(|count| count < FEW_TRIPS);
        let holds_more = self.nest.descendants(id).any(|inner| self.is_candidate(inner));
        let asked = !self.facts.written(id).is_empty() || self.nest.loops[id].is_collapsed();
        let nested = self.nest.loops[id].parent.is_some();
        match &self.verdicts[id] {
            Verdict::Asserted(_) => {
                asked
                    || !short
                    || !nested
                    || holds_more
                    || self.nest.around(Some(id)).skip(1).all(|outer| !self.verdicts[outer].is_parallel())
            }
            Verdict::Proven(checks) => {
                let under_asserted = self.nest.around(Some(id)).any(|outer| self.verdicts[outer].is_asserted());
                (asked || !short || holds_more || (!nested && self.facts.governor(id).is_some()))
                    && (!under_asserted || checks.iter().all(Check::is_exact))
            }
            Verdict::Dependent(_) | Verdict::Sequential => false,
        }
    }

    /// The coarsest level that a directive or a routine inside the loop claims.
    fn claimed_inside(&self, id: LoopId) -> Level {
        let claim = |inner: LoopId| match self.facts.written(inner).coarsest() {
            Level::Seq => self.facts.governor(inner).and_then(|(construct, _)| construct.ceiling).unwrap_or(Level::Seq),
            level => level,
        };
        let loops = self.nest.descendants(id).filter(|&inner| self.is_candidate(inner)).map(claim);
        loops.chain(self.nest.calls_in(id).map(|call| call.level)).min().unwrap_or(Level::Seq)
    }

    fn place_children(&mut self, parent: Option<LoopId>, free: Free) {
        for call in self.nest.calls.iter().filter(|call| call.inside == parent && call.level < free.level) {
            if !(call.level == Level::Gang && self.choices.one_gang) {
                self.done.reports.push(
                    Diagnostic::error(format!(
                        "`{}` is a `routine {}`, but that level is already in use here",
                        call.name, call.level
                    ))
                    .label(&call.span, "called here")
                    .help(format!(
                        "give the loops around the call only levels coarser than `{}`, or make it a finer routine",
                        call.level
                    )),
                );
            }
        }
        for id in self.nest.children(parent) {
            self.place(id, free);
        }
    }

    fn place(&mut self, id: LoopId, mut free: Free) {
        let group = self.is_candidate(id).then(|| self.group(id, free)).filter(|group| !group.levels.is_empty());
        let has_parallelism = self.nest.descendants(id).any(|inner| self.is_candidate(inner));
        if free.on_host && (group.is_some() || (has_parallelism && !self.suits_host(id))) {
            self.done.roots.push(id);
            free = Free { on_host: false, level: if group.is_some() { Level::Gang } else { Level::Worker }, ..free };
        }
        let Some(group) = group else { return self.place_children(Some(id), free) };
        let level = match group.levels.finest() {
            Level::Gang if group.gang_dimension > 0 => Level::Gang,
            Level::Gang => Level::Worker,
            Level::Worker => Level::Vector,
            _ => Level::Seq,
        };
        let innermost = *group.loops.last().expect("a group has a loop");
        let inner = Free { level, gang_dimensions: group.gang_dimension, ..free };
        self.done.groups.push(group);
        self.place_children(Some(innermost), inner);
    }

    /// Whether a sequential loop of a `kernels` region is better run by the host, launching what is inside it, than by one
    /// gang. A launch costs too much to spend on a row and a store.
    fn suits_host(&self, id: LoopId) -> bool {
        let in_parallel = |inside: Option<LoopId>| {
            self.nest.around(inside).take_while(|&inner| inner != id).filter(|&inner| self.is_candidate(inner)).count()
        };
        let deep = self.nest.descendants(id).any(|inner| in_parallel(Some(inner)) > 1);
        let acts = self.nest.accesses_in(id).filter(|access| access.writes()).map(|access| access.inside);
        deep || acts.chain(self.nest.calls_in(id).map(|call| call.inside)).all(|inside| in_parallel(inside) > 0)
    }

    fn group(&mut self, id: LoopId, free: Free) -> Group {
        let governor = self.facts.governor(id);
        let constant = |operand| governor.and_then(|(construct, _)| construct.constant(operand));
        let gang_dimension =
            constant(governor.and_then(|(_, clauses)| clauses.gang_dim)).map_or(0, |dimension| dimension as usize - 1);
        let chunk = self.chunk(id);
        let is_dealt_as_written = gang_dimension > 0 || chunk.is_some();
        let loops = self.collapse(id, |inner| !is_dealt_as_written && self.may_collapse_unasked(inner));
        let written =
            |level: Level| loops.iter().any(|&member| self.facts.written(member).iter().any(|found| found == level));
        let last = *loops.last().expect("a group has a loop");
        let ceiling = governor
            .and_then(|(construct, _)| construct.ceiling)
            .unwrap_or(if self.facts.is_orphan(id) && !written(Level::Gang) { Level::Worker } else { Level::Gang });
        let (inside, coarsest) = (self.claimed_inside(last), free.level.max(ceiling));
        let gang_is_free = coarsest == Level::Gang && gang_dimension < free.gang_dimensions && !self.choices.one_gang;
        let mut levels = Levels {
            gang: gang_is_free && (written(Level::Gang) || (inside > Level::Gang && self.may_add_gang(&loops))),
            worker: coarsest <= Level::Worker && written(Level::Worker),
            vector: coarsest <= Level::Vector && written(Level::Vector),
        };
        let workers_asked = self.choices.sizes.asks_for_workers(&self.facts);
        if !levels.vector && coarsest <= Level::Vector && self.takes_lanes(&loops, levels, inside) {
            levels.vector = true;
            levels.worker |= coarsest <= Level::Worker && workers_asked;
        } else if levels.is_empty() && coarsest <= Level::Worker && inside > Level::Worker && workers_asked {
            levels.worker = self.may_add_lanes(&loops, levels);
        }
        if levels.worker || levels.vector {
            self.keep_from_shared_locals(&loops, &mut levels);
        }
        if levels.gang {
            self.check_gang_reductions(id);
        }
        Group { loops, levels, gang_dimension, chunk, batch: 1, whole_batch: 1 }
    }

    /// The workers and lanes of a gang share its private memory, so they must not all update one place there.
    fn keep_from_shared_locals(&mut self, loops: &[LoopId], levels: &mut Levels) {
        for &id in loops.iter().filter(|&&id| self.verdicts[id].is_asserted()) {
            let mut updates = shared_updates(&self.facts, id).into_iter();
            if let Some(write) = updates.find(|write| self.nest.is_local_outside(write.base, loops[0])) {
                self.done.reports.push(warn_of_update(&self.facts, id, write, "it gets no workers or lanes"));
                // In `kernels` the gangs share it too.
                let gang = levels.gang && self.facts.kind() != Some(Kind::Kernels);
                return *levels = Levels { gang, ..Levels::default() };
            }
        }
    }

    /// Loops with equal `gang(static:)` clauses must give an iteration to the same gang, whatever their other levels.
    fn chunk(&self, id: LoopId) -> Option<i64> {
        let size = |id: LoopId| {
            self.facts.governor(id).and_then(|(construct, clauses)| Some(construct.constant(clauses.gang_static?)))
        };
        size(id)?.or_else(|| {
            let open: Vec<LoopId> = self.nest.loops.ids().filter(|&other| size(other) == Some(None)).collect();
            let has_lanes = open.iter().any(|&other| self.facts.written(other).finest() > Level::Gang);
            (open.len() > 1 || self.facts.region.is_none()).then_some(if has_lanes { STATIC_CHUNK } else { 1 })
        })
    }

    /// The loop and the tightly nested ones that run as one space with it: those that a clause names, and those that
    /// `may_add` allows.
    fn collapse(&self, id: LoopId, may_add: impl Fn(LoopId) -> bool) -> Vec<LoopId> {
        let mut loops = vec![id];
        while let Some(inner) =
            self.nest.children(loops.last().copied()).next().filter(|_| !self.kept_apart.contains(&id))
        {
            let is_sequential_in_vector_loop = loops.iter().any(|&member| self.facts.written(member).vector)
                && self.facts.governor(inner).is_none()
                && !self.leads_to_better_lanes(&loops, inner);
            let is_wanted = self.nest.loops[inner].is_collapsed()
                || (may_add(inner) && !is_sequential_in_vector_loop && self.may_add_lanes(&[id], Levels::default()));
            let is_parallel = || self.is_candidate(inner) || self.is_short_and_worth_lanes(&loops, inner);
            if !(self.nest.tight_depth(inner) >= loops.len() && is_wanted && is_parallel() && self.can_merge(id, inner))
            {
                break;
            }
            loops.push(inner);
        }
        loops
    }

    /// Whether `inner`, or a loop that could collapse with it, wastes less memory traffic along the lanes than all `loops`.
    fn leads_to_better_lanes(&self, loops: &[LoopId], inner: LoopId) -> bool {
        let (nest, outer) = (self.nest, loops[0]);
        let is_tight = |&id: &LoopId| nest.around(Some(id)).take(nest.tight_depth(id) + 1).any(|it| it == outer);
        let deeper = nest.descendants(inner).filter(is_tight).filter(|&id| self.is_candidate(id));
        let least = loops.iter().map(|&id| waste(nest, outer, id)).min();
        deeper.chain([inner]).any(|id| Some(waste(nest, outer, id)) < least)
    }

    /// Written levels stay on their loops where the program has sized them.
    fn may_collapse_unasked(&self, inner: LoopId) -> bool {
        let (facts, sizes) = (&self.facts, self.choices.sizes);
        let is_sized =
            facts.kind() == Some(Kind::Parallel) && (sizes.asks_for_workers(facts) || sizes.asks_for_gangs(facts));
        facts.options.allows(Optimization::LoopCollapse)
            && (!is_sized || facts.written(inner).is_empty())
            && facts.governor(inner).is_none_or(|(_, clauses)| clauses.gang_dim.is_none())
    }

    /// Whether a loop that is too short for a level of its own brings the lanes of `loops` closer together in memory.
    fn is_short_and_worth_lanes(&self, loops: &[LoopId], inner: LoopId) -> bool {
        let (verdict, range) = (&self.verdicts[inner], self.nest.loops[inner].range.as_ref());
        let pays = |trips| work::rows(&self.facts, loops, &[inner]).gains_from_collapse(trips);
        verdict.is_parallel()
            && verdict.checks().is_empty()
            && range.and_then(|it| it.constant_count()).is_some_and(pays)
    }

    /// Whether each iteration of `inner` may repeat the code of the loops from `outer` inwards, and have the private memory
    /// of their iterations to itself.
    fn can_merge(&self, outer: LoopId, inner: LoopId) -> bool {
        let is_of_outer = |base| self.nest.is_local_inside(base, outer) && self.nest.is_local_outside(base, inner);
        let hands_on = shared_updates(&self.facts, inner).iter().any(|write| is_of_outer(write.base));
        self.facts.can_repeat_reads(outer, inner) && !hands_on
    }

    fn may_add_gang(&self, loops: &[LoopId]) -> bool {
        if self.facts.kind() != Some(Kind::Parallel) || self.choices.cuts_kernels {
            return true;
        }
        let unmarked = self.facts.governor(loops[0]).is_none();
        if !unmarked && self.facts.written(loops[0]).is_empty() {
            return true;
        }
        // One gang runs a region with no gang loop. More give the same result only if the loop is all that the region does.
        let outside = |inside: Option<LoopId>| !self.nest.within(inside, loops[0]);
        let is_all = self.nest.loops[loops[0]].parent.is_none()
            && !self
                .nest
                .accesses
                .values()
                .any(|access| access.writes() && outside(access.inside) && !self.is_reduction_result(access))
            && !self.nest.calls.iter().any(|call| outside(call.inside))
            && self.facts.overwritten_reads(loops[0], |_| true).is_empty()
            && !self.nest.loops[loops[0]].carried.iter().any(|carried| carried.needed_whole);
        let others = self.nest.loops.ids().any(|other| self.facts.written(other).gang);
        let asked = self.choices.sizes.asks_for_gangs(&self.facts);
        if unmarked { is_all && !asked } else { is_all || ((asked || others) && !self.builds_private_result(loops[0])) }
    }

    /// Whether the loop leaves something in its gang's own variables, which every gang then needs in full.
    fn builds_private_result(&self, id: LoopId) -> bool {
        let items =
            self.nest.loops[id].directive.into_iter().flat_map(|(construct, _)| self.facts.program.items(construct));
        let reduces_privately = self.facts.region.is_some_and(|region| {
            items.into_iter().any(|(item, _)| region.destinations.contains(&(item, Destination::Private)))
        });
        reduces_privately
            || self.nest.loops[id].carried.iter().any(gangs::is_needed_result)
            || self.nest.accesses_in(id).any(|access| access.writes() && self.nest.is_local_outside(access.base, id))
    }

    fn is_reduction_result(&self, access: &Access) -> bool {
        let (Some(region), Origin::Object(id) | Origin::Target(id)) =
            (self.facts.region, &self.nest.bases[access.base].origin)
        else {
            return false;
        };
        region.destinations.iter().any(|&(_, destination)| destination == Destination::Outside(*id))
    }

    /// Whether lanes that no clause asked for leave the result as it is. They would share their gang's private memory.
    fn may_add_lanes(&self, loops: &[LoopId], levels: Levels) -> bool {
        let counts_per_gang = levels.gang
            && self.facts.written(loops[0]).gang
            && self.nest.loops[loops[0]].carried.iter().any(|carried| carried.kind == CarriedKind::Recurrence);
        self.facts.kind() == Some(Kind::Kernels) && self.nest.loops[loops[0]].parent.is_none()
            || (!counts_per_gang
                && (!self.verdicts[loops[0]].is_asserted() || self.facts.shares_locals_safely(loops[0])))
    }

    /// `inside` is the coarsest level that is claimed further in.
    fn takes_lanes(&mut self, loops: &[LoopId], levels: Levels, inside: Level) -> bool {
        let lanes = match self.lanes_of_product(loops, levels, inside) {
            Some(lanes) => lanes,
            None if inside == Level::Seq && self.may_add_lanes(loops, levels) => self.choose_lanes(loops, levels),
            None => Lanes::Inner,
        };
        lanes == Lanes::Outer
    }

    /// Iterations that share the operands of their sum do best with a tile for each thread, even where a directive gives
    /// the lanes to the sum. `None` if `loops` are no such product.
    fn lanes_of_product(&mut self, loops: &[LoopId], levels: Levels, inside: Level) -> Option<Lanes> {
        let facts = &self.facts;
        let is_free = levels.gang
            && inside > Level::Gang
            && versions::may_choose_at_launch(facts)
            && self.choices.sizes.leaves_shape_free(facts)
            && self.nest.loops[loops[0]].parent.is_none()
            && self.chunk(loops[0]).is_none()
            && loops.iter().all(|&id| facts.is_counted_by_host(id));
        let sum = is_free.then(|| work::shared_sum(facts, loops))??;
        let is_plain = self.is_candidate(sum) && facts.is_counted_by_host(sum) && self.may_add_lanes(loops, levels);
        let crossover = is_plain
            .then(|| cost::Crossover::of_product(Gpu::tuned_for(&facts.options.gpu.capabilities), loops.len()))?;
        if let Some(rows) = work::most_iterations(facts, loops) {
            return (rows > crossover.rows[1]).then_some(Lanes::Outer);
        }
        self.done.forks.push(Fork { outer: loops.to_vec(), inner: vec![sum], crossover });
        Some(if self.choices.crosses_over { Lanes::Inner } else { Lanes::Outer })
    }

    /// Whether `loops`, which have `levels` so far, take the lanes or leave them to loops further in.
    fn choose_lanes(&mut self, loops: &[LoopId], levels: Levels) -> Lanes {
        let inner = self.takers_of_lanes(loops);
        if inner.is_empty() {
            return Lanes::Outer;
        }
        let freedom = match self.facts.has_private_arrays(loops) {
            _ if !levels.gang => Freedom::Nested,
            true => Freedom::WholeWarps,
            false => Freedom::Any,
        };
        let mut rows = work::rows(&self.facts, loops, &inner);
        if loops.len() > 1 && levels.gang {
            // The model knows too little of tiles to give one up for more threads.
            rows.trips = cost::Trips::Unknown;
        }
        let question = self.question(&rows, &inner, freedom);
        let Some(crossover) = question.crossover().filter(|_| loops.len() == 1) else { return question.usual() };
        let lanes = if self.choices.crosses_over { question.usual().other() } else { question.usual() };
        self.done.forks.push(Fork { outer: loops.to_vec(), inner, crossover });
        lanes
    }

    fn question<'r>(&self, rows: &'r cost::Loop, inner: &[LoopId], freedom: Freedom) -> Question<'r> {
        let is_marked = inner.iter().any(|&id| self.verdicts[id].is_asserted());
        Question { gpu: Gpu::tuned_for(&self.facts.options.gpu.capabilities), rows, freedom, is_marked }
    }

    /// The loops inside `outer` that would have the lanes, if it left them.
    fn takers_of_lanes(&self, outer: &[LoopId]) -> Vec<LoopId> {
        let mut takers = Vec::new();
        for id in self.nest.children(outer.last().copied()) {
            let inner = self.takers_of_lanes(&[id]);
            let is_best = || {
                let usual = || self.question(&work::rows(&self.facts, &[id], &inner), &inner, Freedom::Nested).usual();
                inner.is_empty() || usual() == Lanes::Outer
            };
            let takes = self.is_candidate(id) && self.may_add_lanes(&[id], Levels::default()) && is_best();
            takers.extend(if takes { vec![id] } else { inner });
        }
        takers
    }

    /// A gang's part of a reduction can only reach memory that is known when the region starts.
    fn check_gang_reductions(&mut self, id: LoopId) {
        let Some((construct, _)) = self.nest.loops[id].directive else { return };
        let is_private = |item| {
            self.facts.region.is_some_and(|region| !region.destinations.contains(&(item, Destination::Elsewhere)))
        };
        for (item, written) in
            self.facts.program.items(construct).filter(|(_, item)| matches!(item.role, Role::Reduction(_)))
        {
            if self.facts.kind() != Some(Kind::Kernels) && (self.facts.is_orphan(id) || !is_private(item)) {
                self.done.reports.push(
                    Diagnostic::error(format!("the gangs cannot reduce into `{}` here", written.text))
                        .label(&written.span, "its address is not known when the compute region starts")
                        .help("reduce into a variable that is declared before the region, or use `atomic update`"),
                );
            }
        }
    }
}
