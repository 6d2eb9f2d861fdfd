//! Whether iterations may run in lock step, and how their accesses may then be moved.
//!
//! The iterations of a group are independent, so only the order within each one matters.

use super::path::Step;
use super::strides::{Motion, motion};
use super::{Answer, Facts};
use accc_ir::flow::DataFlow;
use accc_ir::nest::{Access, AccessKind, CarriedKind, Form, Origin};
use accc_ir::schedule::Group;
use accc_ir::statement::{Action, Comparison, Statement, is_structured, operations, walk};
use accc_ir::tiling::{Guard, Skip, Tail};
use accc_ir::{AccessId, LoopId, SymbolId, ValueId};
use std::collections::HashSet;

impl Facts<'_> {
    /// Whether a thread may interleave iterations: none has memory of its own, or effects whose order could be seen.
    pub fn can_jam(&self, group: &Group) -> bool {
        let (nest, outer) = (self.nest, group.loops[0]);
        nest.loops[outer].carried.iter().all(|carried| matches!(carried.kind, CarriedKind::Reduction { .. }))
            && !nest.bases.ids().any(|base| nest.is_local_inside(base, outer))
            && self.sees_all_accesses(group)
    }

    /// Whether the listed accesses are all that a group does to memory, and may be moved where their addresses allow.
    pub fn sees_all_accesses(&self, group: &Group) -> bool {
        let (nest, outer) = (self.nest, group.loops[0]);
        nest.calls_in(outer).next().is_none() && nest.accesses_in(outer).all(|access| access.form != Form::Volatile)
    }

    /// Whether all iterations of a group that get to an inner loop take the same way through it.
    pub fn stays_together(&self, group: &Group, inner: LoopId) -> bool {
        let differing = self.differing_values(group);
        let decides = |it: &&Statement| matches!(it, Statement::If(_) | Statement::Test { .. } | Statement::Jump(_));
        let mut conditions = walk(&self.nest.repeat(inner).body).filter(decides).flat_map(Statement::uses);
        !conditions.any(|condition| differing.contains(&condition))
    }

    /// The values that may differ between a group's iterations.
    fn differing_values(&self, group: &Group) -> HashSet<ValueId> {
        group.loops.iter().flat_map(|&member| self.nest.differing_values(member)).collect()
    }

    /// Whether equal symbols and bases have equal values. A load in a group may share one with a load before it.
    pub fn has_steady_symbols(&self, group: &Group) -> bool {
        let (nest, outer, writes) = (self.nest, group.loops[0], self.writes_under(None));
        let has_twin_outside =
            |read: &&Access| read.twin.is_some_and(|it| !nest.within(nest.accesses[it].inside, outer));
        !nest.accesses_in(outer).filter(has_twin_outside).any(|read| self.may_change(&writes, read))
    }

    /// Whether a symbol can be worked out before an iteration, whichever way that goes, and keeps its value.
    pub fn is_known_early(&self, group: &Group, id: SymbolId) -> bool {
        let (nest, symbol) = (self.nest, &self.nest.symbols[id]);
        let is_unchanged = |&read: &AccessId| !self.may_change(&self.writes_under(None), &nest.accesses[read]);
        !nest.within(symbol.varies_in, group.loops[0])
            && (nest.indexed_loop(id).is_some() || (symbol.on_host && symbol.reads.iter().all(is_unchanged)))
    }

    /// The pairs of steps, earlier one first, whose order an iteration may depend on.
    pub fn ordered_pairs(&self, steps: &[Step]) -> Vec<[usize; 2]> {
        let access = |index: usize| &self.nest.accesses[steps[index].access.id];
        let mut pairs = Vec::new();
        for write in (0..steps.len()).filter(|&index| access(index).writes()) {
            let others = (0..steps.len()).filter(|&other| other > write || !access(other).writes());
            let meeting = others.filter(|&other| self.may_overlap(&steps[write], &steps[other]));
            pairs.extend(meeting.map(|other| [write.min(other), write.max(other)]));
        }
        pairs
    }

    fn may_overlap(&self, first: &Step, second: &Step) -> bool {
        let [a, b] = [first, second].map(|step| &self.nest.accesses[step.access.id]);
        // An atomic operation may order other accesses, wherever they go.
        if [a, b].iter().any(|access| access.kind == AccessKind::Atomic && access.form == Form::Other) {
            return true;
        }
        let distance = || (&second.offset - &first.offset).as_constant();
        let is_beside = || Some(distance()? >= a.bytes.as_constant()? || distance()? <= -b.bytes.as_constant()?);
        !(self.never_meet(a, b) || a.base == b.base && is_beside() == Some(true))
    }

    /// Whether a gang's threads may fetch the reads of `inner` for each other, and if so, how the code after it must run.
    ///
    /// They must all go round it together, so a thread beyond the end repeats another's iteration, and throws the results
    /// away. Those reads race with that iteration's writes. `plane` has the loops along the lanes and the workers.
    pub fn can_stage(&self, group: &Group, inner: LoopId, plane: &[LoopId]) -> Option<(Tail, Option<Guard>)> {
        let (nest, outer, innermost) = (self.nest, group.loops[0], *group.loops.last()?);
        let is_common = (nest.is_straight(inner) || self.harmless_skip(group, inner).is_some())
            && nest.has_fixed_bounds(inner, outer)
            && self.counts_as_written(inner) == Answer::Yes
            && !nest.accesses_in(inner).any(Access::writes)
            && nest.accesses_in(outer).all(|access| access.kind != AccessKind::Atomic);
        if !is_common || !self.can_read_twice(outer) {
            return None;
        }
        if group.loops.iter().all(|&member| nest.is_uniform(member)) {
            return Some((Tail::InLockStep, None));
        }
        if let Some(guard) = self.can_ignore_guard(group, inner, plane) {
            return Some((Tail::OneByOne, Some(guard)));
        }
        // A wrong value must not decide a branch, so the repeated part of the body reads only what stays the same.
        let head = before(&nest.repeat(innermost).body, inner)?;
        let has_branches = head.iter().any(|statement| !statement.bodies().is_empty());
        let writes = self.writes_under(Some(outer));
        let mut accesses = operations(head).flat_map(|it| it.accesses()).map(|&id| &nest.accesses[id]);
        let may_go_astray = has_branches && accesses.any(|read| !read.writes() && self.may_change(&writes, read));
        let may_leave = walk(head).any(|statement| matches!(statement, Statement::Jump(_) | Statement::Label(..)));
        (!may_go_astray && !may_leave).then_some((Tail::OneByOne, None))
    }

    /// Whether an iteration that a guard skips may run as far as the end of `inner`, given that its column and its row each
    /// have an iteration which is not skipped. One of those makes every read that stands still along a loop of `plane`.
    fn can_ignore_guard(&self, group: &Group, inner: LoopId, plane: &[LoopId]) -> Option<Guard> {
        let (nest, innermost) = (self.nest, *group.loops.last()?);
        let (repeat, differing) = (nest.repeat(innermost), self.differing_values(group));
        let is_quiet = |statement: &&Statement| match statement {
            Statement::Operation(operation) => !nest.acts(operation),
            _ => matches!(statement, Statement::Test { .. }),
        };
        let Statement::If(branch) = repeat.body.iter().find(|it| !is_quiet(it))? else { return None };
        let head = branch.arms.iter().find_map(|arm| before(arm, inner))?;
        let carried = DataFlow::of(&repeat.body).dependents(nest.split_state(repeat).1.iter().map(|it| it.value));
        let is_harmless = |statement: &Statement| match statement {
            Statement::Operation(it) => {
                !matches!(it.action, Action::Compute(opcode) if opcode.may_trap()) && it.action != Action::Opaque
            }
            Statement::If(branch) => !differing.contains(&branch.condition),
            Statement::Loop(_) | Statement::Label(..) | Statement::Jump(_) => false,
            Statement::Test { .. } | Statement::Yield(..) | Statement::Next(..) => true,
        };
        let is_private = |read: &Access| {
            !read.writes() && plane.len() > 1 && plane.iter().all(|&id| motion(nest, read, id) != Motion::Still)
        };
        let accesses = operations(head).flat_map(|it| it.accesses()).copied();
        let private_reads: Vec<AccessId> = accesses.filter(|&id| is_private(&nest.accesses[id])).collect();
        let is_safe = is_structured(&repeat.body)
            && differing.contains(&branch.condition)
            && !carried.contains(&branch.condition)
            && walk(head).chain(walk(&nest.repeat(inner).body)).all(is_harmless)
            && !nest.accesses_in(inner).any(is_private)
            && private_reads.iter().all(|&id| nest.accesses[id].is_plain() && !nest.accesses[id].steers);
        is_safe.then_some(Guard { has_other_work: nest.guard_of(innermost).is_none(), private_reads })
    }

    /// Whether any thread of a gang may make a read of a staged loop for any other, before their iterations get there.
    pub fn can_fetch_for_others(&self, group: &Group, id: AccessId) -> bool {
        let (nest, outer, read) = (self.nest, group.loops[0], &self.nest.accesses[id]);
        let base = &nest.bases[read.base];
        let is_own_index = |symbol| nest.indexed_loop(symbol).is_some_and(|id| nest.within(read.inside, id));
        let excluded = self.excluded_by(group, id);
        let is_earlier =
            |&(other, write): &(AccessId, &Access)| write.writes() && other < id && !excluded.contains(&other);
        let earlier = nest.accesses_under(Some(outer)).filter(is_earlier).map(|(_, write)| write).collect();
        read.is_plain()
            && !read.in_test
            && read.offset.symbols().all(|symbol| is_own_index(symbol) || nest.is_invariant(&symbol.into(), outer))
            && (!nest.within(base.varies_in, outer) || self.can_fetch_row(group, read))
            && !matches!(base.origin, Origin::Local { .. })
            && !self.may_change(&earlier, read)
    }

    /// The accesses that an iteration does not make if it makes `id`, as they lie in the other arm of a branch.
    fn excluded_by(&self, group: &Group, id: AccessId) -> Vec<AccessId> {
        let accesses = |arm: &Vec<Statement>| Vec::from_iter(operations(arm).flat_map(|it| it.accesses()).copied());
        let body = &self.nest.repeat(*group.loops.last().expect("a group has a loop")).body;
        let branches = body.iter().filter(|it| matches!(it, Statement::If(_)) && is_structured(body));
        let mut all = branches.map(|branch| Vec::from_iter(branch.bodies().iter().map(accesses)));
        let arms = all.find(|arms| arms.iter().any(|arm| arm.contains(&id)));
        arms.into_iter().flatten().find(|arm| !arm.contains(&id)).unwrap_or_default()
    }

    /// Whether the same is true of the pointer that `read` goes through, which is an entry of a table.
    fn can_fetch_row(&self, group: &Group, read: &Access) -> bool {
        let (nest, outer) = (self.nest, group.loops[0]);
        let Origin::Loaded { from, offset } = &nest.bases[read.base].origin else { return false };
        let is_entry = |it: &(AccessId, &Access)| (it.1.base, &it.1.offset) == (*from, offset);
        let entries: Vec<(AccessId, &Access)> = nest.accesses_under(Some(outer)).filter(is_entry).collect();
        !entries.is_empty()
            && !self.may_change(&self.writes_under(Some(outer)), entries[0].1)
            && entries.iter().all(|&(id, entry)| !entry.writes() && self.can_fetch_for_others(group, id))
    }

    /// The one branch of `inner`, if each iteration of a flat group skips at most one trip by it, no two neighbours skip
    /// the same, and that trip would only read what others do. Both loops must have two iterations for this to hold.
    pub fn harmless_skip(&self, group: &Group, inner: LoopId) -> Option<Skip> {
        let (nest, &[outer]) = (self.nest, &group.loops[..]) else { return None };
        let is_plain =
            |it: &&Statement| it.as_operation().is_some() || matches!(it, Statement::Test { .. } | Statement::Next(..));
        let mut others = nest.repeat(inner).body.iter().filter(|it| !is_plain(it));
        let (Some(Statement::If(branch)), None) = (others.next(), others.next()) else { return None };
        let (comparison, compared) = nest.comparisons.iter().find(|(_, it)| it.result == branch.condition)?;
        let when = [Comparison::Unequal, Comparison::Equal].iter().position(|&it| it == compared.relation)? == 1;

        let mut rest = &compared.sides[0] - &compared.sides[1];
        for id in [outer, inner] {
            let range = nest.loops[id].range.as_ref()?;
            let (factor, without) = rest.split(range.index)?;
            rest = matches!((&factor * &range.step).as_constant()?, -1 | 1).then_some(without)?;
        }
        let is_harmless = |statement: &Statement| match statement.as_operation().map(|it| it.action) {
            Some(Action::Compute(opcode)) => !opcode.may_trap(),
            Some(Action::Access(id)) => {
                let is_still = |along: LoopId| motion(nest, &nest.accesses[id], along) == Motion::Still;
                self.can_fetch_for_others(group, id) && (is_still(outer) || is_still(inner))
            }
            _ => false,
        };
        let [skipping, working] = [!when, when].map(|second| &branch.arms[usize::from(second)]);
        let ([Statement::Yield(..)], [work @ .., Statement::Yield(..)]) = (&skipping[..], &working[..]) else {
            return None;
        };
        (nest.is_invariant(&rest, outer) && work.iter().all(is_harmless)).then_some(Skip { comparison, when })
    }
}

/// The statements before a loop, if it stands directly in `list`.
pub(super) fn before(list: &[Statement], id: LoopId) -> Option<&[Statement]> {
    Some(&list[..list.iter().position(|it| it.as_loop().is_some_and(|repeat| repeat.id == id))?])
}
