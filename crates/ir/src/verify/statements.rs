//! What every pass must leave true of a nest's statements.

use super::require;
use crate::nest::Nest;
use crate::statement::{Action, If, Jump, Opcode, Operation, Repeat, Statement, ValueKind, walk};
use crate::{LabelId, LoopId, ValueId};
use std::collections::{HashMap, HashSet};

/// What the statements of a list lie in.
#[derive(Clone, Copy, Default)]
struct Around<'a> {
    repeat: Option<&'a Repeat>,
    /// The `if` whose arm the list is.
    branch: Option<&'a If>,
}

struct Verifier<'a> {
    nest: &'a Nest,
    labels: HashMap<LabelId, usize>,
    defined: HashSet<ValueId>,
    /// The values whose lists have ended.
    hidden: HashSet<ValueId>,
    loops: HashSet<LoopId>,
}

impl Nest {
    /// Returns the first broken invariant.
    pub fn verify(&self) -> Result<(), String> {
        let mut labels = HashMap::new();
        for statement in walk(&self.body) {
            if let Statement::Label(label, parameters) = statement {
                require(labels.insert(*label, parameters.len()).is_none(), "a label stands twice")?;
            }
        }
        let (defined, hidden, loops) = Default::default();
        let mut verifier = Verifier { nest: self, labels, defined, hidden, loops };
        if self.body.is_empty() { Ok(()) } else { verifier.list(&self.body, Around::default()) }
    }
}

impl<'a> Verifier<'a> {
    fn list(&mut self, list: &'a [Statement], around: Around<'a>) -> Result<(), String> {
        let never_ends =
            |it: &Statement| it.is_transfer() || it.as_loop().is_some_and(|it| self.nest.loops[it.id].range.is_none());
        require(list.last().is_some_and(never_ends), "a list does not say where control goes")?;
        for pair in list.windows(2) {
            let is_label = matches!(pair[1], Statement::Label(..));
            require(is_label || !never_ends(&pair[0]), "a statement cannot be reached")?;
            require(!is_label || never_ends(&pair[0]), "control falls into a label")?;
        }
        list.iter().try_for_each(|statement| self.statement(statement, around))
    }

    fn statement(&mut self, statement: &'a Statement, around: Around<'a>) -> Result<(), String> {
        if let Statement::Loop(repeat) = statement {
            return self.repeat(repeat, around);
        }
        self.all_visible(statement.uses())?;
        match statement {
            Statement::Operation(operation) => self.operation(operation, around)?,
            Statement::If(branch) => {
                for arm in &branch.arms {
                    self.list(arm, Around { branch: Some(branch), ..around })?;
                    self.hide(arm);
                }
            }
            Statement::Test { .. } => {
                let is_counted = around.repeat.is_some_and(|repeat| self.nest.loops[repeat.id].range.is_some());
                require(is_counted, "a test lies in no counted loop")?;
                self.all_visible(around.repeat.iter().flat_map(|it| &it.results).map(|result| result.from))?;
            }
            Statement::Yield(values, _) => {
                require(
                    around.branch.is_some_and(|it| it.results.len() == values.len()),
                    "a yield does not match its `if`",
                )?;
            }
            Statement::Next(values, _) => {
                require(
                    around.repeat.is_some_and(|it| it.state.len() == values.len()),
                    "a `next` does not match its loop",
                )?;
            }
            Statement::Jump(Jump { targets, .. }) => {
                let fits = |(label, values): &(LabelId, Vec<ValueId>)| self.labels.get(label) == Some(&values.len());
                require(targets.iter().all(fits), "a jump does not match its label")?;
            }
            Statement::Loop(_) | Statement::Label(..) => {}
        }
        self.define(statement.definitions())
    }

    fn operation(&self, operation: &Operation, around: Around<'a>) -> Result<(), String> {
        use Opcode::*;
        let inside = around.repeat.map(|repeat| repeat.id);
        let can_make = matches!(
            operation.action,
            Action::Compute(
                Add | Subtract | Multiply | UnsignedQuotient | And | Or | Xor | Select | Compare(_) | Below
            )
        );
        require(operation.source.is_some() || can_make, "an operation has nothing to be generated from")?;
        let is_in_place = match operation.action {
            Action::Call(id) => self.nest.calls[id.0].inside == inside,
            _ => operation.accesses().iter().all(|&id| self.nest.accesses[id].inside == inside),
        };
        require(is_in_place, "the tables put an operation in another loop")
    }

    fn repeat(&mut self, repeat: &'a Repeat, around: Around<'a>) -> Result<(), String> {
        let found = &self.nest.loops[repeat.id];
        require(self.loops.insert(repeat.id), "a loop stands twice")?;
        require(found.parent == around.repeat.map(|outer| outer.id), "the tables put a loop in another loop")?;
        let least = found.carried.len() + usize::from(found.range.is_some());
        require(repeat.state.len() >= least, "a loop has no state for its index or for what it carries")?;
        self.all_visible(repeat.state.iter().map(|binding| binding.from))?;
        self.define(repeat.state.iter().map(|binding| binding.value))?;
        self.list(&repeat.body, Around { repeat: Some(repeat), branch: None })?;
        self.hide(&repeat.body);
        self.hidden.extend(repeat.state.iter().map(|binding| binding.value).filter(|_| self.labels.is_empty()));
        self.define(repeat.results.iter().map(|binding| binding.value))
    }

    /// A jump out of a list may take its values along, so with labels only the order of the text is checked.
    fn hide(&mut self, list: &[Statement]) {
        if self.labels.is_empty() {
            self.hidden.extend(list.iter().flat_map(Statement::definitions));
        }
    }

    fn define(&mut self, values: impl IntoIterator<Item = ValueId>) -> Result<(), String> {
        require(values.into_iter().all(|value| self.defined.insert(value)), "a value is defined twice")
    }

    fn all_visible(&self, values: impl IntoIterator<Item = ValueId>) -> Result<(), String> {
        for value in values.into_iter().filter(|&value| self.nest.values[value].kind == ValueKind::Defined) {
            require(self.defined.contains(&value), "a value is used before it is defined")?;
            require(!self.hidden.contains(&value), "a value is used outside its list")?;
        }
        Ok(())
    }
}
