//! What a loop's statements say of its shape: how it nests, whether it branches, and how heavy it is.

use crate::flow::DataFlow;
use crate::nest::{AccessKind, CarriedKind, Form, Nest};
use crate::statement::{Action, Binding, Mark, Opcode, Operation, Repeat, Statement, operations, walk};
use crate::{LoopId, ValueId};
use std::collections::HashSet;

/// A call counts as so many instructions.
const CALL_WEIGHT: usize = 30;

impl Nest {
    /// The list that holds a loop's statement, and its position there.
    pub fn list_of(&self, id: LoopId) -> (&[Statement], usize) {
        let around = self.loops[id].parent.map_or(&self.body, |parent| &self.repeat(parent).body);
        let is_it = |statement: &Statement| statement.as_loop().is_some_and(|repeat| repeat.id == id);
        let mut lists = [around].into_iter().chain(walk(around).flat_map(Statement::bodies));
        lists.find_map(|list| Some((&list[..], list.iter().position(is_it)?))).expect("a loop has a statement")
    }

    pub fn statement(&self, id: LoopId) -> &Statement {
        let (list, position) = self.list_of(id);
        &list[position]
    }

    /// The token of the directive that governs a loop.
    pub fn token_of(&self, id: LoopId) -> Option<ValueId> {
        Some(self.iteration_mark(id)?.operands[0])
    }

    fn iteration_mark(&self, id: LoopId) -> Option<&Operation> {
        self.repeat(id)
            .body
            .iter()
            .filter_map(Statement::as_operation)
            .find(|it| it.action == Action::Mark(Mark::Iteration))
    }

    /// A loop's token and the mark that starts its body, or nothing if it has no directive. `None` if the directive has left
    /// other marks, or these stand elsewhere.
    pub fn marks_of(&self, id: LoopId) -> Option<Vec<Operation>> {
        let Some(start) = self.iteration_mark(id) else { return self.loops[id].directive.is_none().then(Vec::new) };
        let mut neighbours = self.list_of(id).0.iter().filter_map(Statement::as_operation);
        let token = neighbours.find(|operation| operation.result == Some(start.operands[0]))?;
        let users = operations(self.list_of(id).0).filter(|it| it.operands.contains(&start.operands[0]));
        (users.count() == 1).then(|| vec![token.clone(), start.clone()])
    }

    pub fn repeat(&self, id: LoopId) -> &Repeat {
        self.statement(id).as_loop().expect("it is a loop")
    }

    /// A loop's state, as its inductions and what it carries besides.
    pub fn split_state<'a>(&self, repeat: &'a Repeat) -> (&'a [Binding], &'a [Binding]) {
        repeat.state.split_at(repeat.state.len() - self.loops[repeat.id].carried.len())
    }

    /// Whether an operation changes something or gives another answer each time, and so must happen exactly once.
    pub fn acts(&self, operation: &Operation) -> bool {
        match operation.action {
            Action::Access(id) => self.accesses[id].kind != AccessKind::Read || !self.accesses[id].is_repeatable(),
            Action::Call(id) => !self.calls[id.0].only_reads,
            Action::Copy(_) | Action::Opaque => true,
            Action::Compute(_) | Action::Allocate(_) | Action::Mark(_) => false,
        }
    }

    /// Whether an operation gives the same result wherever it stands, for the same operands.
    pub fn follows_operands(&self, operation: &Operation) -> bool {
        match operation.action {
            Action::Compute(_) => true,
            Action::Access(id) => self.accesses[id].stable && self.accesses[id].form != Form::Volatile,
            _ => false,
        }
    }

    /// Whether a loop's body has no branch.
    pub fn is_straight(&self, id: LoopId) -> bool {
        let is_plain =
            |it: &Statement| matches!(it, Statement::Operation(_) | Statement::Test { .. } | Statement::Next(..));
        self.repeat(id).body.iter().all(is_plain)
    }

    /// The position of an `if` in a loop's body, without which an iteration changes nothing.
    pub fn guard_of(&self, id: LoopId) -> Option<usize> {
        let repeat = self.repeat(id);
        let is_quiet = |statement: &Statement| match statement {
            Statement::Operation(it) => {
                !self.acts(it)
                    && !matches!(it.action, Action::Allocate(_) | Action::Mark(Mark::Combine | Mark::Release))
            }
            _ => matches!(statement, Statement::Test { .. } | Statement::Next(..)),
        };
        let mut others = repeat.body.iter().enumerate().filter(|(_, statement)| !is_quiet(statement));
        let (Some((position, Statement::If(branch))), None) = (others.next(), others.next()) else { return None };
        let skipped = branch.arms[1 - branch.main_arm()?][0].uses();
        let (inductions, carried) = self.split_state(repeat);
        let when_skipped =
            |value: &ValueId| branch.results.iter().position(|it| it == value).map_or(*value, |at| skipped[at]);
        let stays = repeat.next()?[inductions.len()..].iter().map(when_skipped).eq(carried.iter().map(|it| it.value));
        (stays && repeat.test()? < position).then_some(position)
    }

    /// Whether all iterations of a loop take the same path through its body.
    pub fn is_uniform(&self, id: LoopId) -> bool {
        let (repeat, varying) = (self.repeat(id), self.differing_values(id));
        let own_test = repeat.test().map(|position| &repeat.body[position]);
        let chooses_by = |statement: &Statement| match statement {
            Statement::If(branch) => Some(branch.condition),
            Statement::Test { condition, .. } => Some(*condition),
            Statement::Jump(jump) => jump.operand,
            _ => None,
        };
        let others = walk(&repeat.body).filter(|&it| own_test.is_none_or(|test| !std::ptr::eq(test, it)));
        others.filter_map(chooses_by).all(|condition| !varying.contains(&condition))
    }

    /// The values that differ between iterations of a loop which run side by side, as long as those take the same path.
    pub fn differing_values(&self, id: LoopId) -> HashSet<ValueId> {
        let repeat = self.repeat(id);
        let acts = operations(&repeat.body).filter(|it| self.acts(it)).filter_map(|operation| operation.result);
        DataFlow::of(&repeat.body).dependents(repeat.state.iter().map(|binding| binding.value).chain(acts))
    }

    /// The values that may change while a loop runs, if the `inductions` of a loop inside it stood still.
    pub fn changing_values(&self, id: LoopId, inductions: &[Binding]) -> HashSet<ValueId> {
        let still: Vec<ValueId> = inductions.iter().map(|binding| binding.value).collect();
        let statement = std::slice::from_ref(self.statement(id));
        let changes = |it: &&Statement| it.as_operation().is_none_or(|operation| !self.follows_operands(operation));
        let is_private = |it: &&Operation| matches!(it.action, Action::Allocate(scope) if self.within(scope, id));
        let private = self.body.iter().map_while(Statement::as_operation).filter(is_private).filter_map(|it| it.result);
        let seeds = walk(statement).filter(changes).flat_map(Statement::definitions).chain(private);
        DataFlow::of(statement).cut_before(&still).dependents(seeds.filter(|value| !still.contains(value)))
    }

    /// The number of instructions in a loop, with a call counted as several.
    pub fn weight(&self, id: LoopId) -> usize {
        let weight = |statement: &Statement| match statement {
            Statement::Operation(operation) => match operation.action {
                Action::Call(_) | Action::Copy(_) | Action::Opaque | Action::Compute(Opcode::Library) => {
                    1 + CALL_WEIGHT
                }
                _ => 1,
            },
            Statement::Label(_, parameters) => parameters.len(),
            _ => 1 + statement.definitions().len(),
        };
        walk(std::slice::from_ref(self.statement(id))).map(weight).sum()
    }

    /// Whether a loop holds an operation that is [`Opcode::RoundedExactly`].
    pub fn divides(&self, id: LoopId) -> bool {
        operations(&self.repeat(id).body).any(|operation| operation.action == Action::Compute(Opcode::RoundedExactly))
    }

    /// How many loops around a loop form a tight nest with it: each holds nothing else but arithmetic and reads, and none
    /// changes its bounds.
    pub fn tight_depth(&self, id: LoopId) -> usize {
        let pairs = self.around(Some(id)).zip(self.around(self.loops[id].parent));
        pairs.take_while(|&(inner, outer)| self.holds_only(outer, inner) && self.keeps_bounds_below(id, outer)).count()
    }

    /// Whether `outer` changes the bounds of no loop from `id` up to it.
    fn keeps_bounds_below(&self, id: LoopId, outer: LoopId) -> bool {
        self.around(Some(id)).take_while(|&inner| inner != outer).all(|inner| self.has_fixed_bounds(inner, outer))
    }

    /// Whether a loop starts, steps and ends alike in all iterations of `outer`.
    pub fn has_fixed_bounds(&self, id: LoopId, outer: LoopId) -> bool {
        let repeat = self.repeat(id);
        let (Some(test), Some(next), (inductions, _)) = (repeat.test(), repeat.next(), self.split_state(repeat)) else {
            return false;
        };
        let changing = self.changing_values(outer, inductions);
        let mut inputs = repeat.body[test].uses().into_iter().chain(next[..inductions.len()].iter().copied());
        repeat.body[..test].iter().all(|statement| statement.as_operation().is_some())
            && !changing.contains(&inductions[0].from)
            && inputs.all(|input| !changing.contains(&input))
    }

    /// Whether the code of `outer` has no effect, so that it could run once for each iteration of `inner`, or never if
    /// there is none. What it reads must also stay the same, which is for the facts to say.
    fn holds_only(&self, outer: LoopId, inner: LoopId) -> bool {
        let passes = |statement: &Statement| match statement {
            Statement::Operation(operation) => {
                !self.acts(operation) && !matches!(operation.action, Action::Allocate(_))
            }
            Statement::Loop(repeat) => repeat.id == inner,
            _ => matches!(statement, Statement::Test { .. } | Statement::Next(..)),
        };
        [outer, inner].iter().all(|&id| self.loops[id].range.is_some())
            && self.repeat(outer).body.iter().all(passes)
            && self.hands_values_through(self.repeat(outer), self.repeat(inner))
    }

    /// Whether each value that `outer` carries goes through `inner`, and nothing else leaves `inner`.
    fn hands_values_through(&self, outer: &Repeat, inner: &Repeat) -> bool {
        let positions = 0..self.loops[outer.id].carried.len();
        let exits: Option<Vec<ValueId>> = positions.map(|position| self.way_through(outer, position, inner)).collect();
        exits.is_some_and(|exits| inner.results.iter().all(|result| exits.contains(&result.value)))
    }

    /// The result of `inner` that a value which `outer` carries goes on as, or takes in as a reduction of the same kind.
    fn way_through(&self, outer: &Repeat, position: usize, inner: &Repeat) -> Option<ValueId> {
        let (inductions, carried) = self.split_state(outer);
        let (value, next) = (carried[position].value, outer.next()?[inductions.len() + position]);
        let combines = |it: &&Operation| {
            it.action == Action::Mark(Mark::Combine) && it.result == Some(next) && it.operands[3] == value
        };
        let combine = outer.body.iter().filter_map(Statement::as_operation).find(combines);
        let exit = combine.map_or(next, |combine| combine.operands[2]);
        let (leaving, through) = (inner.results.iter().find(|it| it.value == exit)?.from, self.split_state(inner).1);
        let place = through.iter().position(|binding| binding.value == leaving)?;
        let is_alike = match (self.loops[outer.id].carried[position].kind, self.loops[inner.id].carried[place].kind) {
            (CarriedKind::Reduction { operator: a, .. }, CarriedKind::Reduction { operator: b, .. }) => a == b,
            (a, b) => a == b && a != CarriedKind::Last,
        };
        (is_alike && (combine.is_some() || through[place].from == value)).then_some(exit)
    }
}
