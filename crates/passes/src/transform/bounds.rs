//! Turns a test of an index that guards a loop's whole body into a bound of the loop.
//!
//! ```text
//! for (i = 0; i < n; i++)                      for (i = 1; i < n - 1; i++)
//!     if (i > 0 && i < n - 1) body;                body;
//! ```

use super::Rewritten;
use crate::facts::Facts;
use accc_ir::directive::Kind;
use accc_ir::flow::{DataFlow, operations_behind};
use accc_ir::nest::Nest;
use accc_ir::statement::{Action, Comparison, Opcode, Operation, Repeat, Statement, ValueKind, operations, walk};
use accc_ir::{LoopId, ValueId};
use std::collections::HashMap;

/// What a guard asks of the index of one loop: `index comparison value`.
#[derive(Clone, Copy)]
struct Limit {
    of: LoopId,
    comparison: Comparison,
    value: ValueId,
}

/// The values of `for (index = first; index < bound; index++)`.
struct Header {
    index: ValueId,
    first: ValueId,
    bound: ValueId,
    /// The result of the comparison.
    condition: ValueId,
}

/// A nest with the operation behind each value.
struct Reader<'a> {
    nest: &'a Nest,
    defining: HashMap<ValueId, &'a Operation>,
}

pub fn narrow(facts: &Facts<'_>) -> Option<Rewritten> {
    let nest = facts.nest;
    let guarded: Vec<(LoopId, usize)> = nest.loops.ids().filter_map(|id| Some((id, nest.guard_of(id)?))).collect();
    let defining = operations(&nest.body).filter(|_| !guarded.is_empty()).filter_map(|it| Some((it.result?, it)));
    let reader = Reader { nest, defining: defining.collect() };
    let (id, position, limits) = guarded.into_iter().find_map(|(id, position)| {
        let limits = reader.limits(id, position)?;
        limits.iter().all(|limit| keeps_gangs_aligned(facts, limit.of)).then_some((id, position, limits))
    })?;
    let mut narrowed = nest.clone();
    narrowed.remove_guard(id, position);
    let mut ends = HashMap::new();
    limits.iter().for_each(|&limit| reader.apply(&mut narrowed, limit, &mut ends));
    Some(Rewritten { nest: narrowed, remarks: Vec::new() })
}

/// Other loops of a `parallel` region may count on a gang getting the same iterations as it does in this one.
pub(super) fn keeps_gangs_aligned(facts: &Facts<'_>, id: LoopId) -> bool {
    let gang_loops = || facts.nest.loops.ids().filter(|&other| facts.is_for_gangs(other));
    let is_only = || gang_loops().all(|other| facts.nest.loops[other].parent.is_none()) && gang_loops().count() <= 1;
    facts.kind() == Some(Kind::Kernels) || !facts.is_for_gangs(id) || is_only()
}

impl Reader<'_> {
    fn computation(&self, value: ValueId) -> Option<(Opcode, &[ValueId])> {
        let operation = self.defining.get(&value)?;
        if let Action::Compute(opcode) = operation.action { Some((opcode, &operation.operands)) } else { None }
    }

    /// A value as another plus a constant. A constant is itself less that.
    fn shifted(&self, value: ValueId) -> (Option<ValueId>, i64) {
        let constant = |value: ValueId| self.nest.as_integer(value).filter(|number| number.unsigned_abs() < 1 << 30);
        match self.computation(value) {
            _ if let Some(number) = constant(value) => (None, number),
            Some((Opcode::Add, &[other, by])) if let Some(by) = constant(by) => (Some(other), by),
            Some((Opcode::Subtract, &[other, by])) if let Some(by) = constant(by) => (Some(other), -by),
            _ => (Some(value), 0),
        }
    }

    /// `a - b`, if that is a constant.
    fn difference(&self, a: ValueId, b: ValueId) -> Option<i64> {
        let ((a, above), (b, below)) = (self.shifted(a), self.shifted(b));
        (a == b).then_some(above - below)
    }

    /// `None` unless the loop counts up by one, and nothing else sees where it starts and ends.
    fn header(&self, repeat: &Repeat) -> Option<Header> {
        let range = self.nest.loops[repeat.id].range.as_ref().filter(|range| range.assumes.is_empty())?;
        let (&[index], carried) = self.nest.split_state(repeat) else { return None };
        let Statement::Test { condition, stays_if: true, .. } = repeat.body[repeat.test()?] else { return None };
        let (Opcode::Compare(Comparison::Less), &[tested, bound]) = self.computation(condition)? else { return None };
        let leaves_only_carried = repeat.results.iter().all(|result| carried.iter().any(|it| it.value == result.from));
        (tested == index.value
            && range.step.as_constant() == Some(1)
            && leaves_only_carried
            && !self.is_inside(repeat, bound))
        .then_some(Header { index: index.value, first: index.from, bound, condition })
    }

    fn is_inside(&self, repeat: &Repeat, value: ValueId) -> bool {
        walk(std::slice::from_ref(self.nest.statement(repeat.id))).any(|it| it.definitions().contains(&value))
    }

    /// What the guard in a loop asks of that loop and of its tight nest, if that is all that it asks.
    fn limits(&self, id: LoopId, position: usize) -> Option<Vec<Limit>> {
        let Statement::If(branch) = &self.nest.repeat(id).body[position] else { return None };
        let loops: Vec<LoopId> = self.nest.around(Some(id)).take(self.nest.tight_depth(id) + 1).collect();
        let (mut pending, mut limits) = (vec![(branch.condition, branch.main_arm()? == 0)], Vec::new());
        while let Some((condition, holds)) = pending.pop() {
            let is = |value: ValueId, truth: bool| self.nest.as_integer(value).is_some_and(|it| (it != 0) == truth);
            match (self.computation(condition)?, holds) {
                ((Opcode::And, &[a, b]), true) | ((Opcode::Or, &[a, b]), false) => {
                    pending.extend([(a, holds), (b, holds)])
                }
                ((Opcode::Select, &[a, b, no]), true) if is(no, false) => pending.extend([(a, holds), (b, holds)]),
                ((Opcode::Select, &[a, yes, b]), false) if is(yes, true) => pending.extend([(a, holds), (b, holds)]),
                ((Opcode::Xor, &[a, yes]), _) if is(yes, true) => pending.push((a, !holds)),
                ((Opcode::Compare(comparison), &[a, b]), _) => {
                    let comparison = if holds { comparison } else { comparison.inverse() };
                    let either_way = || self.limit(&loops, comparison.swapped(), [b, a]);
                    limits.push(self.limit(&loops, comparison, [a, b]).or_else(either_way)?);
                }
                _ => return None,
            }
        }
        // A bound that is the lesser of two hides a subscript's range from the facts, which only an inner loop repays.
        let holds_loop = self.nest.children(Some(id)).next().is_some();
        (holds_loop || limits.iter().all(|limit| self.is_plain(limit))).then_some(limits)
    }

    fn limit(&self, loops: &[LoopId], comparison: Comparison, [index, value]: [ValueId; 2]) -> Option<Limit> {
        let repeat = loops.iter().map(|&id| self.nest.repeat(id)).find(|it| it.state[0].value == index)?;
        let header = self.header(repeat)?;
        let comparison = match comparison {
            Comparison::Unequal if self.difference(value, header.first) == Some(0) => Comparison::Greater,
            Comparison::Unequal if self.difference(value, header.bound) == Some(-1) => Comparison::Less,
            Comparison::Equal | Comparison::Unequal => return None,
            _ => comparison,
        };
        // The nest stays tight only if no loop of it changes the new bound.
        let outermost = self.nest.repeat(*loops.last()?);
        let is_early = |input: ValueId| {
            !self.is_inside(outermost, input) || self.computation(input).is_some_and(|(it, _)| !it.may_trap())
        };
        let inputs = DataFlow::of(&outermost.body).inputs([value]);
        inputs.into_iter().all(is_early).then_some(Limit { of: repeat.id, comparison, value })
    }

    /// Whether a limit lies a constant distance from the end of the range that it moves.
    fn is_plain(&self, limit: &Limit) -> bool {
        let header = self.header(self.nest.repeat(limit.of)).expect("a limit has a header");
        self.difference(limit.value, if limit.is_lower() { header.first } else { header.bound }).is_some()
    }

    /// `ends` has how far each end of each loop has moved inwards so far, where that is a constant.
    fn apply(&self, nest: &mut Nest, limit: Limit, ends: &mut HashMap<(LoopId, bool), Option<i64>>) {
        let header = self.header(self.nest.repeat(limit.of)).expect("a limit has a header");
        let (key, mut early) = ((limit.of, limit.is_lower()), Vec::new());
        let is_next = matches!(limit.comparison, Comparison::Greater | Comparison::AtMost);
        let old = if limit.is_lower() { header.first } else { header.bound };
        let inwards =
            self.difference(limit.value, old).map(|it| (it + i64::from(is_next)) * if key.1 { 1 } else { -1 });
        let moved = ends.get(&key).copied().unwrap_or(Some(0));
        if inwards.zip(moved).is_some_and(|(inwards, moved)| inwards <= moved) {
            return;
        }
        let mut value = self.repeat_before(nest, limit, &mut early);
        if is_next {
            value = successor(nest, &mut early, value, header.bound);
        }
        let is_known = inwards.is_some() && moved.is_some();
        ends.insert(key, inwards.filter(|_| is_known));
        let end = end_of(nest.repeat_mut(limit.of), &header, limit);
        let current = *end;
        if !is_known {
            let is_tighter = Opcode::Compare(if limit.is_lower() { Comparison::Greater } else { Comparison::Less });
            let choice = nest.compute(&mut early, is_tighter, &[value, current]);
            value = nest.compute(&mut early, Opcode::Select, &[choice, value, current]);
        }
        *end_of(nest.repeat_mut(limit.of), &header, limit) = value;
        let (list, position) = nest.place_of(limit.of);
        list.splice(position..position, early);
    }

    /// Works out a limit's value ahead of its loop.
    fn repeat_before(&self, nest: &mut Nest, limit: Limit, early: &mut Vec<Statement>) -> ValueId {
        let (body, mut copies) = (&self.nest.repeat(limit.of).body, HashMap::new());
        for operation in operations_behind(body, &[limit.value]) {
            nest.copy_operation(early, operation, &mut copies);
        }
        copies.get(&limit.value).copied().unwrap_or(limit.value)
    }
}

impl Limit {
    fn is_lower(&self) -> bool {
        matches!(self.comparison, Comparison::Greater | Comparison::AtLeast)
    }
}

/// The operand that holds the end of a loop's range which a limit moves.
fn end_of<'a>(repeat: &'a mut Repeat, header: &Header, limit: Limit) -> &'a mut ValueId {
    if limit.is_lower() {
        return &mut repeat.state[0].from;
    }
    let comparison = repeat.body.iter_mut().find(|it| it.definitions() == [header.condition]);
    comparison
        .expect("the test is in the loop")
        .uses_mut()
        .into_iter()
        .find(|it| **it != header.index)
        .expect("a bound")
}

/// `value + 1`, or where that is beyond `bound` and so might overflow, anything from `bound` up.
fn successor(nest: &mut Nest, early: &mut Vec<Statement>, value: ValueId, bound: ValueId) -> ValueId {
    match nest.values[value].kind {
        ValueKind::Integer { value: number, bits } if number < i32::MAX.into() && bits >= 32 => {
            nest.integer(number + 1, bits)
        }
        _ => {
            let is_below = nest.compute(early, Opcode::Compare(Comparison::Less), &[value, bound]);
            let one = nest.number_like(1, value);
            let next = nest.compute(early, Opcode::Add, &[value, one]);
            nest.compute(early, Opcode::Select, &[is_below, next, value])
        }
    }
}
