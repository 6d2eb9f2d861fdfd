//! Widens the triangular nest of a product to its rectangular hull, so that it collapses and can be tiled. A gang whose
//! patch lies outside the triangle skips it.
//!
//! ```text
//! for (i = 0; i < n; i++)                      for (i = 0; i < n; i++)
//!     for (j = 0; j <= i; j++)                     for (j = 0; j <= n - 1; j++)
//!         sum over k;                                  if (j <= i) sum over k;
//! ```

use super::Rewritten;
use super::sinking::guard_body;
use crate::facts::Facts;
use crate::work;
use accc_ir::flow::operations_behind;
use accc_ir::nest::{Nest, Range};
use accc_ir::statement::{Action, Comparison, Opcode, Operation, Repeat, Statement, is_structured, operations};
use accc_ir::{LoopId, Polynomial, ValueId};
use std::collections::HashMap;

/// `for (index = first; index < bound; index++)`, or the same with `<=`.
pub(super) struct Header<'a> {
    pub repeat: &'a Repeat,
    pub range: &'a Range,
    pub comparison: &'a Operation,
    pub is_strict: bool,
}

impl Header<'_> {
    pub fn is_signed(&self) -> bool {
        matches!(self.comparison.action, Action::Compute(Opcode::Compare(_)))
    }
}

/// The end of the inner loop that moves with the outer index.
#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    Lower,
    Upper,
}

pub fn widen(facts: &Facts<'_>) -> Option<Rewritten> {
    // A CPU has no tiles.
    if !facts.options.has_separate_memory() {
        return None;
    }
    facts.nest.loops.ids().find_map(|inner| {
        let outer = facts.nest.loops[inner].parent.filter(|_| facts.nest.children(Some(inner)).count() == 1)?;
        let nest = widened(facts.nest, &header(facts, outer)?, &header(facts, inner)?)?;
        work::shared_sum(&facts.about(&nest), &[outer, inner])?;
        let is_parallel = |id: LoopId| facts.may_be_parallel(id) && facts.about(&nest).may_be_parallel(id);
        let remark = "Triangular loop widened to a rectangle, so that it can be tiled".to_owned();
        let remarks = vec![(nest.loops[inner].span.line, remark)];
        (nest.tight_depth(inner) > 0 && is_parallel(outer) && is_parallel(inner)).then_some(Rewritten { nest, remarks })
    })
}

pub(super) fn header<'a>(facts: &Facts<'a>, id: LoopId) -> Option<Header<'a>> {
    let (repeat, range) = (facts.nest.repeat(id), facts.nest.loops[id].range.as_ref()?);
    let Statement::Test { condition, stays_if: true, .. } = repeat.body[repeat.test()?] else { return None };
    let comparison = operations(&repeat.body).find(|it| it.result == Some(condition))?;
    let is_strict = match comparison.action {
        Action::Compute(Opcode::Compare(Comparison::Less) | Opcode::Below) => true,
        Action::Compute(Opcode::Compare(Comparison::AtMost) | Opcode::NotAbove) => false,
        _ => return None,
    };
    let is_plain = repeat.state.len() == 1
        && repeat.results.is_empty()
        && comparison.operands[0] == repeat.state[0].value
        && range.ascending
        && range.step.as_constant() == Some(1)
        && facts.has_likely_count(id)
        && is_structured(&repeat.body);
    is_plain.then_some(Header { repeat, range, comparison, is_strict })
}

/// Which end of `inner` is the outer index plus a small constant. The other must stand still.
fn moving_end(nest: &Nest, outer: &Header<'_>, inner: &Header<'_>) -> Option<End> {
    let follows = |end: &Polynomial, least: i64| {
        (end - &outer.range.index.into()).as_constant().is_some_and(|distance| (least..=1).contains(&distance))
    };
    let is_fixed = |end: &Polynomial| nest.is_invariant(end, outer.repeat.id);
    let Range { first, last, .. } = inner.range;
    // An unsigned end could wrap around if it lay below the index.
    let moves_above = follows(last, -i64::from(inner.is_strict)) && is_fixed(first);
    moves_above.then_some(End::Upper).or((follows(first, 0) && is_fixed(last)).then_some(End::Lower))
}

fn widened(nest: &Nest, outer: &Header<'_>, inner: &Header<'_>) -> Option<Nest> {
    let (end, id, mut changed) = (moving_end(nest, outer, inner)?, inner.repeat.id, nest.clone());
    let index = inner.repeat.state[0].value;
    let moving = if end == End::Lower { inner.repeat.state[0].from } else { inner.comparison.operands[1] };
    let mut early = Vec::new();
    let extreme = match end {
        End::Lower => outer.repeat.state[0].from,
        End::Upper => last_index(&mut changed, outer, &mut early),
    };
    let widest = repeat_at(&mut changed, outer.repeat, moving, extreme, &mut early)?;

    // The guard is the loop's own comparison, which knows whether the index is signed.
    let (operands, arm) = match end {
        End::Upper => ([index, moving], 0),
        End::Lower if inner.is_strict => ([index, moving], 1),
        End::Lower => ([moving, index], 0),
    };
    let condition = changed.new_value("");
    let test = Operation { result: Some(condition), operands: operands.to_vec(), ..inner.comparison.clone() };
    let guard = guard_body(&mut changed, id, condition, arm)?;
    let repeat = changed.repeat_mut(id);
    repeat.body.insert(guard, Statement::Operation(test));
    match end {
        End::Lower => repeat.state[0].from = widest,
        End::Upper => {
            let comparison =
                repeat.body.iter_mut().find(|it| it.definitions().first() == inner.comparison.result.as_ref())?;
            *comparison.uses_mut()[1] = widest;
        }
    }
    let (list, position) = changed.place_of(id);
    list.splice(position..position, early);
    widen_range(changed.loops[id].range.as_mut()?, outer.range, end);
    Some(changed)
}

fn last_index(nest: &mut Nest, header: &Header<'_>, early: &mut Vec<Statement>) -> ValueId {
    let bound = header.comparison.operands[1];
    let one = nest.number_like(1, bound);
    if header.is_strict { nest.compute(early, Opcode::Subtract, &[bound, one]) } else { bound }
}

/// Works out `value` again, for another `index` of the loop around it.
fn repeat_at(
    nest: &mut Nest,
    outer: &Repeat,
    value: ValueId,
    index: ValueId,
    early: &mut Vec<Statement>,
) -> Option<ValueId> {
    let mut copies = HashMap::from([(outer.state[0].value, index)]);
    for operation in operations_behind(&outer.body, &[value]) {
        matches!(operation.action, Action::Compute(_)).then(|| nest.copy_operation(early, operation, &mut copies))?;
    }
    copies.get(&value).copied()
}

fn widen_range(range: &mut Range, outer: &Range, end: End) {
    let at = |end: &Polynomial, index: &Polynomial| &(end - &outer.index.into()) + index;
    match end {
        End::Lower => range.first = at(&range.first, &outer.first),
        End::Upper => (range.last, range.last_taken) = (at(&range.last, &outer.last), at(&range.last, &outer.last)),
    }
}
