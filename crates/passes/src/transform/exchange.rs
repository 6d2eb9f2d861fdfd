//! Loop exchange: moves a parallel loop out of the sequential one around it.
//!
//! Code for a CPU's caches keeps the contiguous loop innermost. On a GPU that loop runs along the lanes wherever it stands,
//! and outside, its threads need not meet after every step of the other.
//!
//! ```text
//! for (k = 0; k < n; k++)                      for (j = 0; j < n; j++)
//!     for (j = 0; j < n; j++)                      for (k = 0; k < n; k++)
//!         y[j] += a[k][j] * x[k];                      y[j] += a[k][j] * x[k];
//! ```

use super::Rewritten;
use crate::facts::Facts;
use accc_ir::LoopId;
use accc_ir::flow::DataFlow;
use accc_ir::nest::{Nest, Origin, SymbolKind};
use accc_ir::statement::{Action, Operation, Repeat, Statement, is_structured};
use accc_machine::transforms::LEAST_TRIPS_TO_EXCHANGE;
use std::collections::HashMap;

pub fn exchange(facts: &Facts<'_>) -> Option<Rewritten> {
    // All devices share one function. A CPU does better with the order as it was written, so that stays unless there is a GPU.
    if !facts.options.has_separate_memory() {
        return None;
    }
    facts.nest.loops.ids().find_map(|inner| {
        let outer = facts.nest.loops[inner].parent.filter(|&outer| suits(facts, outer, inner))?;
        let nest = exchanged(facts.nest, outer, inner)?;
        // If no two iterations of the new outer loop meet, each may run all its steps by itself.
        let [moved, sequential] = [inner, outer].map(|id| facts.nest.loops[id].span.line);
        let remark = format!("Loop exchanged with the sequential loop at line {sequential}");
        facts.about(&nest).is_independent(outer).then(|| Rewritten { nest, remarks: vec![(moved, remark)] })
    })
}

fn suits(facts: &Facts<'_>, outer: LoopId, inner: LoopId) -> bool {
    let nest = facts.nest;
    let is_plain = |id: LoopId| {
        let found = &nest.loops[id];
        let collapses = nest.children(Some(id)).any(|child| nest.loops[child].is_collapsed());
        found.carried.is_empty() && !found.is_collapsed() && !collapses && facts.counts_plainly(id)
    };
    let is_long =
        || nest.loops[inner].range.iter().flat_map(|it| it.constant_count()).all(|it| it >= LEAST_TRIPS_TO_EXCHANGE);
    let has_lanes_already = nest.around(Some(outer)).any(|id| facts.written(id).vector);
    let shares_locals =
        || nest.bases.ids().any(|it| nest.is_local_inside(it, outer) && nest.is_local_outside(it, inner));
    is_plain(outer)
        && is_plain(inner)
        && is_long()
        && !has_lanes_already
        && nest.tight_depth(inner) > 0
        && is_structured(&nest.repeat(inner).body)
        && !shares_locals()
        && !facts.may_be_parallel(outer)
        && facts.may_be_parallel(inner)
        && facts.can_repeat_reads(outer, inner)
}

/// The outer loop keeps its id, so `outer` is then what `inner` was.
fn exchanged(nest: &Nest, outer: LoopId, inner: LoopId) -> Option<Nest> {
    let (sequential, parallel) = (nest.repeat(outer), nest.repeat(inner));
    if [sequential, parallel].iter().any(|repeat| repeat.state.len() != 1 || !repeat.results.is_empty()) {
        return None;
    }
    let (mut changed, mut copies) = (nest.clone(), HashMap::new());
    let (mut before, mut body) = (Vec::new(), Vec::new());
    let [sequential_marks, parallel_marks] = [outer, inner].map(|id| nest.marks_of(id));
    let (sequential_marks, parallel_marks) = (sequential_marks?, parallel_marks?);

    // The new outer loop counts with copies of the operations that did so inside.
    let (test, next) = (parallel.test()?, parallel.next()?[0]);
    let controls = [parallel.state[0].from, parallel.body[test].uses()[0], next];
    let inputs = DataFlow::of(&sequential.body).cut_before(&[parallel.state[0].value]).inputs(controls);
    let mut repeat = |list: &[Statement], into: &mut Vec<Statement>, changed: &mut Nest| {
        let needed = list.iter().filter(|it| it.definitions().iter().any(|value| inputs.contains(value)));
        for statement in needed.filter(|it| it.as_loop().is_none_or(|repeat| repeat.id != inner)) {
            let operation = statement.as_operation().filter(|it| can_run_early(nest, it))?;
            changed.copy_operation(into, operation, &mut copies);
        }
        Some(())
    };
    let mut step = Vec::new();
    repeat(&sequential.body, &mut before, &mut changed)?;
    repeat(&parallel.body[..test], &mut body, &mut changed)?;
    repeat(&parallel.body[test..], &mut step, &mut changed)?;
    let renamed = |mut statement: Statement| {
        statement.uses_mut().into_iter().for_each(|it| *it = copies.get(it).copied().unwrap_or(*it));
        statement
    };
    let is_moved = |statement: &Statement| parallel_marks.iter().any(|mark| is_same(statement, mark));
    before.extend(parallel_marks.first().cloned().map(Statement::Operation));
    body.push(renamed(parallel.body[test].clone()));
    body.extend(parallel_marks.get(1).cloned().map(Statement::Operation));
    body.extend(sequential_marks.first().cloned().map(Statement::Operation));
    body.push(Statement::Loop(Repeat {
        id: inner,
        body: without_inner_loop(sequential, is_moved),
        ..sequential.clone()
    }));
    body.extend(step);
    body.push(renamed(parallel.body.last()?.clone()));
    before.push(renamed(Statement::Loop(Repeat {
        id: outer,
        state: parallel.state.clone(),
        body,
        results: Vec::new(),
    })));

    let (list, position) = changed.place_of(outer);
    list.splice(position..=position, before);
    let old_token = sequential_marks.first().and_then(|token| list.iter().position(|it| is_same(it, token)));
    old_token.map(|position| list.remove(position));
    exchange_tables(&mut changed, outer, inner);
    Some(changed)
}

/// Whether an operation may run even where the code around it would not have.
pub(super) fn can_run_early(nest: &Nest, operation: &Operation) -> bool {
    match operation.action {
        Action::Compute(opcode) => !opcode.may_trap(),
        Action::Access(id) => {
            let read = &nest.accesses[id];
            read.stable
                && read.offset.as_constant().is_some()
                && matches!(nest.bases[read.base].origin, Origin::Object(_))
        }
        _ => false,
    }
}

fn is_same(statement: &Statement, operation: &Operation) -> bool {
    statement.as_operation().is_some_and(|it| it.source == operation.source && matches!(it.action, Action::Mark(_)))
}

/// A loop's body, with one iteration of the loop inside it in that loop's place.
fn without_inner_loop(outer: &Repeat, is_moved: impl Fn(&Statement) -> bool) -> Vec<Statement> {
    let opened = outer.body.iter().flat_map(|statement| match statement {
        Statement::Loop(inner) => {
            let is_control = |it: &&Statement| matches!(it, Statement::Test { .. } | Statement::Next(..));
            inner.body.iter().filter(|it| !is_control(it)).collect()
        }
        _ => vec![statement],
    });
    opened.filter(|statement| !is_moved(statement)).cloned().collect()
}

fn exchange_tables(nest: &mut Nest, outer: LoopId, inner: LoopId) {
    (nest.loops[outer], nest.loops[inner]) = (nest.loops[inner].clone(), nest.loops[outer].clone());
    // Whatever changed with either loop may change with the new inner one.
    nest.rename_scopes(&|id| if id == outer { inner } else { id });
    let swap = |id: LoopId| [(outer, inner), (inner, outer)].into_iter().find(|it| it.0 == id).map_or(id, |it| it.1);
    for symbol in nest.symbols.values_mut() {
        match &mut symbol.kind {
            SymbolKind::Index(id) => (*id, symbol.varies_in) = (swap(*id), Some(swap(*id))),
            SymbolKind::LastTaken(id) => *id = swap(*id),
            SymbolKind::Distance(..) | SymbolKind::Value => {}
        }
    }
    nest.relink();
}
