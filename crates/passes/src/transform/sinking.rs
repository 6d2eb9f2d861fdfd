//! Code sinking: moves a guard from between the loops of a parallel nest into its body, so that the nest collapses.
//!
//! ```text
//! for (k = 0; k < n; k++)                      for (k = 0; k < n; k++)
//!     if (active[k])                               for (j = 0; j < n; j++)
//!         for (j = 0; j < n; j++)                      for (i = 0; i < n; i++)
//!             for (i = 0; i < n; i++) work;                if (active[k]) work;
//! ```

use super::Rewritten;
use super::exchange::can_run_early;
use crate::facts::Facts;
use crate::facts::strides::waste;
use crate::work;
use accc_ir::flow::DataFlow;
use accc_ir::nest::Nest;
use accc_ir::statement::{Action, If, Mark, Opcode, Statement, is_structured, operations, walk};
use accc_ir::{LoopId, ValueId};
use accc_machine::gpu::WARP;
use accc_machine::transforms::LEAST_PLANE_TO_SINK_INTO;

pub fn sink(facts: &Facts<'_>) -> Option<Rewritten> {
    // A CPU gains nothing from collapsing.
    if !facts.options.has_separate_memory() {
        return None;
    }
    facts.nest.loops.ids().find_map(|outer| {
        let (position, inner) = (facts.nest.guard_of(outer)?, tight_nest_in(facts, outer)?);
        let is_wanted = facts.may_be_parallel(outer) && pays(facts, outer, &inner);
        let nest = is_wanted.then(|| sunk(facts.nest, outer, position, &inner))??;
        let innermost = *inner.last()?;
        let remark = "Condition moved into the inner loops, so that they can collapse with this one".to_owned();
        (nest.tight_depth(innermost) >= inner.len() && facts.can_repeat_reads(outer, inner[0]))
            .then(|| Rewritten { remarks: vec![(nest.loops[outer].span.line, remark)], nest })
    })
}

/// The only loop in `outer`, and those that are tightly nested in that, down to the one that suits the lanes best.
fn tight_nest_in(facts: &Facts<'_>, outer: LoopId) -> Option<Vec<LoopId>> {
    let nest = facts.nest;
    let only_child = |&id: &LoopId| nest.children(Some(id)).next().filter(|_| nest.children(Some(id)).count() == 1);
    let is_member = |&(depth, id): &(usize, LoopId)| nest.tight_depth(id) >= depth && facts.may_be_parallel(id);
    let chain = std::iter::successors(only_child(&outer), only_child).enumerate().take_while(is_member);
    let mut loops: Vec<LoopId> = chain.map(|(_, id)| id).collect();
    let best = (0..loops.len()).min_by_key(|&depth| waste(nest, outer, loops[depth]))?;
    loops.truncate(best + 1);
    (waste(nest, outer, loops[best]) < waste(nest, outer, outer)).then_some(loops)
}

/// A plain row does well under its guard, with a warp to itself, and costs nothing if it is skipped.
fn pays(facts: &Facts<'_>, outer: LoopId, inner: &[LoopId]) -> bool {
    let holds_loop = facts.nest.children(inner.last().copied()).next().is_some();
    match (inner, work::most_iterations(facts, inner)) {
        ([_], Some(trips @ ..WARP)) => work::rows(facts, &[outer], inner).gains_from_collapse(trips as i64),
        ([_], _) => holds_loop,
        (_, trips) => holds_loop || trips.is_none_or(|trips| trips >= LEAST_PLANE_TO_SINK_INTO),
    }
}

fn sunk(nest: &Nest, outer: LoopId, position: usize, inner: &[LoopId]) -> Option<Nest> {
    let Statement::If(branch) = &nest.repeat(outer).body[position] else { return None };
    let (arm, mut changed) = (branch.main_arm()?, nest.clone());
    // A guard that holds for all or for none may be there because the inner bounds are not set.
    let is_safe = nest.differing_values(outer).contains(&branch.condition)
        && is_structured(&nest.repeat(outer).body)
        && inner.iter().all(|&id| cannot_wrap(nest, id));
    is_safe.then(|| guard_body(&mut changed, *inner.last()?, branch.condition, arm))??;

    let opened = changed.remove_guard(outer, position);
    can_run_unguarded(nest, &changed.repeat(outer).body[opened]).then_some(changed)
}

/// The guard may be all that keeps a loop from running up to an unsigned `n - 1`, when `n` is zero.
fn cannot_wrap(nest: &Nest, id: LoopId) -> bool {
    let (repeat, Some(range)) = (nest.repeat(id), &nest.loops[id].range) else { return false };
    let Some(test) = repeat.test() else { return false };
    let is_signed = operations(&repeat.body[..test]).any(|it| {
        matches!(it.action, Action::Compute(Opcode::Compare(_)))
            && repeat.body[test].uses().first() == it.result.as_ref()
    });
    let only_adds = range.ascending && (&range.last + &1.into()).terms().all(|(_, factor)| factor > 0);
    range.assumes.is_empty() && (is_signed || only_adds)
}

/// Whether all that is outside the one branch in `list` may run for an iteration that skipped it before.
fn can_run_unguarded(nest: &Nest, list: &[Statement]) -> bool {
    let is_branch = |statement: &&Statement| matches!(statement, Statement::If(_));
    let guard = walk(list).find(is_branch).map_or(&[][..], std::slice::from_ref);
    let unsafe_in = |list: &[Statement]| {
        operations(list).filter(|it| !matches!(it.action, Action::Mark(_)) && !can_run_early(nest, it)).count()
    };
    unsafe_in(list) == unsafe_in(guard)
}

/// Puts a loop's work into one arm of a branch on `condition`, and returns the position of that. What the loop counts with
/// stays outside, and what it carries goes through the other arm unchanged.
pub(super) fn guard_body(nest: &mut Nest, id: LoopId, condition: ValueId, arm: usize) -> Option<usize> {
    let carried: Vec<ValueId> = nest.split_state(nest.repeat(id)).1.iter().map(|it| it.value).collect();
    let results: Vec<ValueId> = carried.iter().map(|_| nest.new_value("")).collect();
    let repeat = nest.repeat_mut(id);
    let (start, Statement::Next(mut next, source)) = (repeat.test()? + 1, repeat.body.last()?.clone()) else {
        return None;
    };
    let updated = next.split_off(next.len() - carried.len());
    let counting = DataFlow::of(&repeat.body).inputs(next.iter().copied());
    let counts = |it: &Statement| it.definitions().iter().any(|value| counting.contains(value));
    let stays =
        |it: &Statement| counts(it) || it.as_operation().is_some_and(|it| it.action == Action::Mark(Mark::Iteration));
    repeat.body.pop();
    let (kept, work): (Vec<_>, Vec<_>) = repeat.body.split_off(start).into_iter().partition(stays);
    kept.iter().all(|it| it.as_operation().is_some()).then_some(())?;

    let mut arms = [[work, vec![Statement::Yield(updated, None)]].concat(), vec![Statement::Yield(carried, None)]];
    arms.rotate_left(arm);
    next.extend(&results);
    let branch = Statement::If(If { condition, arms, results, source: None });
    repeat.body.extend(kept.into_iter().chain([branch, Statement::Next(next, source)]));
    Some(repeat.body.len() - 2)
}
