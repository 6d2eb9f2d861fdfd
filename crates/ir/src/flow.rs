//! How values flow into each other.

use crate::statement::{Operation, Statement, operations, walk};
use crate::{LabelId, ValueId};
use std::collections::{HashMap, HashSet};

/// An edge from each value that some statements use to each that they work out from it. A branch adds no edge from its
/// condition.
#[derive(Default)]
pub struct DataFlow {
    edges: Vec<(ValueId, ValueId)>,
}

/// What the transfers in a list hand their values to.
#[derive(Clone, Copy)]
struct Receivers<'a> {
    results: &'a [ValueId],
    state: &'a [ValueId],
    labels: &'a HashMap<LabelId, &'a [ValueId]>,
}

impl DataFlow {
    pub fn of(statements: &[Statement]) -> Self {
        let labels = walk(statements).filter_map(|statement| match statement {
            Statement::Label(label, parameters) => Some((*label, &parameters[..])),
            _ => None,
        });
        let mut flow = Self::default();
        flow.add(statements, Receivers { results: &[], state: &[], labels: &labels.collect() });
        flow
    }

    fn add(&mut self, statements: &[Statement], receivers: Receivers<'_>) {
        for statement in statements {
            match statement {
                Statement::Operation(operation) => {
                    let results = operation.result.iter();
                    self.edges.extend(results.flat_map(|&to| operation.operands.iter().map(move |&from| (from, to))));
                }
                Statement::If(branch) => {
                    let receivers = Receivers { results: &branch.results, ..receivers };
                    branch.arms.iter().for_each(|arm| self.add(arm, receivers));
                }
                Statement::Loop(repeat) => {
                    self.edges.extend(repeat.state.iter().chain(&repeat.results).map(|it| (it.from, it.value)));
                    let state: Vec<ValueId> = repeat.state.iter().map(|binding| binding.value).collect();
                    self.add(&repeat.body, Receivers { state: &state, ..receivers });
                }
                Statement::Yield(values, _) => self.hand_over(values, receivers.results),
                Statement::Next(values, _) => self.hand_over(values, receivers.state),
                Statement::Jump(jump) => {
                    for (label, values) in &jump.targets {
                        self.hand_over(values, receivers.labels.get(label).copied().unwrap_or_default());
                    }
                }
                Statement::Test { .. } | Statement::Label(..) => {}
            }
        }
    }

    fn hand_over(&mut self, values: &[ValueId], receivers: &[ValueId]) {
        self.edges.extend(values.iter().copied().zip(receivers.iter().copied()));
    }

    /// The same, as if nothing flowed into `values`.
    pub fn cut_before(mut self, values: &[ValueId]) -> Self {
        self.edges.retain(|(_, to)| !values.contains(to));
        self
    }

    /// `seeds`, and all that is worked out from them.
    pub fn dependents(&self, seeds: impl IntoIterator<Item = ValueId>) -> HashSet<ValueId> {
        closure(self.edges.iter().copied(), seeds)
    }

    /// `values`, and all that they are worked out from.
    pub fn inputs(&self, values: impl IntoIterator<Item = ValueId>) -> HashSet<ValueId> {
        closure(self.edges.iter().map(|&(from, to)| (to, from)), values)
    }
}

/// The operations of `statements` that work out `values` and their inputs, in the order of the text.
pub fn operations_behind<'a>(statements: &'a [Statement], values: &[ValueId]) -> Vec<&'a Operation> {
    let inputs = DataFlow::of(statements).inputs(values.iter().copied());
    operations(statements).filter(|it| it.result.is_some_and(|result| inputs.contains(&result))).collect()
}

fn closure(
    edges: impl Iterator<Item = (ValueId, ValueId)>,
    starts: impl IntoIterator<Item = ValueId>,
) -> HashSet<ValueId> {
    let mut edges: Vec<(ValueId, ValueId)> = edges.collect();
    edges.sort_unstable();
    let (mut found, mut pending) = (HashSet::new(), Vec::from_iter(starts));
    while let Some(value) = pending.pop() {
        if found.insert(value) {
            let leaving = edges[edges.partition_point(|edge| edge.0 < value)..].iter();
            pending.extend(leaving.take_while(|edge| edge.0 == value).map(|edge| edge.1));
        }
    }
    found
}
