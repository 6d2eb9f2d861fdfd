//! Generates a region's function from its statements, in place of the code that they were read from.

use accc_ir::nest::Nest;
use accc_ir::statement::{self, Action, Comparison, If, Jump, Operation, Repeat, Source, Statement, ValueKind};
use accc_ir::{LabelId, LoopId, ValueId};
use accc_lift::intrinsic::{self, PROMOTED};
use accc_lift::nest::{Handles, Sources};
use accc_llvm::{Block, Builder, IntPredicate, Opcode, Type, Value, ValueMap};
use std::collections::{HashMap, HashSet};

/// Whether a function's jumps are all of the kinds that the IR knows. A computed `goto` is not.
pub fn can_generate(function: Value) -> bool {
    use Opcode::{Br, Return, Switch, Unreachable};
    function
        .blocks()
        .iter()
        .all(|block| matches!(block.terminator().opcode(), Some(Br | Switch | Return | Unreachable)))
}

/// Returns the handles of the new code. They are right only if no pass has changed `nest` since it was lifted.
pub fn generate(function: Value, nest: &Nest, handles: &Handles) -> Handles {
    let old_blocks = function.blocks();
    let mut generator = Generator {
        nest,
        handles,
        sources: &handles.sources,
        builder: Builder::at_end(function.append_block("entry")),
        values: HashMap::new(),
        copies: ValueMap::default(),
        meetings: Vec::new(),
        labels: HashMap::new(),
        promoted: HashSet::new(),
    };
    generator.statements(&nest.body, Exits::default());
    generator.finish_meetings();
    let new_handles = handles.mapped(&generator.copies);
    let names: Vec<(Value, String)> = generator.values.iter().map(|(&id, &new)| (new, generator.name(id))).collect();
    Block::erase_all(&old_blocks);
    names.into_iter().filter(|(_, name)| !name.is_empty()).for_each(|(value, name)| value.set_name(&name));
    new_handles
}

/// A block that several edges may lead to, each with values for its phis.
struct Meeting {
    block: Block,
    phis: Vec<Value>,
    edges: Vec<(Block, Vec<Value>)>,
}

/// Where each transfer leads, as an index of [`Generator::meetings`].
#[derive(Clone, Copy, Default)]
struct Exits<'a> {
    join: Option<usize>,
    /// The loop with its header, and if it is counted, the block after it.
    repeat: Option<(&'a Repeat, usize, Option<usize>)>,
}

struct Generator<'a> {
    nest: &'a Nest,
    handles: &'a Handles,
    sources: &'a Sources,
    builder: Builder,
    values: HashMap<ValueId, Value>,
    /// From the old code to the new.
    copies: ValueMap,
    meetings: Vec<Meeting>,
    labels: HashMap<LabelId, usize>,
    /// The state of loops that scalar promotion has taken out of memory.
    promoted: HashSet<ValueId>,
}

impl<'a> Generator<'a> {
    /// LLVM's own suffixes tell the lifter how a value came about, so an old name is kept whole.
    fn name(&self, id: ValueId) -> String {
        let name = &self.nest.values[id].name;
        match self.sources.values.get(&id) {
            Some(old) => old.name(),
            None if self.promoted.contains(&id) => format!("{}{PROMOTED}", intrinsic::value_name(name)),
            None => name.clone(),
        }
    }

    fn value(&self, id: ValueId) -> Value {
        match (self.nest.values[id].kind, self.sources.values.get(&id)) {
            (ValueKind::Defined, _) => self.values[&id],
            (ValueKind::Integer { value, bits }, None) => Type::int(bits).constant(value),
            (ValueKind::NumberLike(0, model), _) => self.sources.values[&model].ty().zero(),
            (ValueKind::NumberLike(number, model), _) => self.value(model).ty().constant(number),
            (_, found) => *found.expect("an input was read from the function"),
        }
    }

    fn all(&self, ids: impl IntoIterator<Item = ValueId>) -> Vec<Value> {
        ids.into_iter().map(|id| self.value(id)).collect()
    }

    fn define(&mut self, id: ValueId, value: Value) {
        self.values.insert(id, value);
        self.sources.values.get(&id).inspect(|&&old| self.copies.insert(old, value));
    }

    fn statements(&mut self, list: &'a [Statement], exits: Exits<'a>) {
        for statement in list {
            match statement {
                Statement::Operation(operation) => self.operation(operation),
                Statement::If(branch) => self.branch(branch, exits),
                Statement::Loop(repeat) => self.repeat(repeat),
                &Statement::Test { condition, stays_if, source } => self.test(condition, stays_if, source, exits),
                Statement::Label(label, parameters) => {
                    let meeting = self.label(*label);
                    self.enter(meeting, parameters.iter().copied());
                }
                Statement::Jump(jump) if jump.operand.is_some() || jump.targets.is_empty() => self.jump(jump),
                Statement::Yield(_, source) | Statement::Next(_, source) | Statement::Jump(Jump { source, .. }) => {
                    let to = self.transfer(statement, exits);
                    self.inherit(self.builder.jump(to), *source);
                }
            }
        }
    }

    fn operation(&mut self, operation: &Operation) {
        let operands = self.all(operation.operands.iter().copied());
        let made = match operation.source.map(|source| self.sources.instructions[source]) {
            Some(old) => {
                let copy = self.builder.copy(old);
                operands.into_iter().enumerate().for_each(|(index, operand)| copy.set_operand(index, operand));
                self.copies.insert(old, copy);
                copy
            }
            None => self.compute(operation.action, &operands),
        };
        operation.result.inspect(|&result| self.define(result, made));
    }

    /// An operation that a pass has made.
    fn compute(&self, action: Action, operands: &[Value]) -> Value {
        use statement::Opcode::*;
        let builder = &self.builder;
        match (action, operands) {
            (Action::Compute(Add), &[a, b]) => builder.add(a, b),
            (Action::Compute(Subtract), &[a, b]) => builder.sub(a, b),
            (Action::Compute(Multiply), &[a, b]) => builder.mul(a, b),
            (Action::Compute(UnsignedQuotient), &[a, b]) => builder.udiv(a, b),
            (Action::Compute(Below), &[a, b]) => builder.compare(IntPredicate::ULT, a, b),
            (Action::Compute(And), &[a, b]) => builder.and(a, b),
            (Action::Compute(Or), &[a, b]) => builder.or(a, b),
            (Action::Compute(Xor), &[a, b]) => builder.xor(a, b),
            (Action::Compute(Select), &[condition, a, b]) => builder.select(condition, a, b),
            (Action::Compute(Compare(comparison)), &[a, b]) => builder.compare(predicate(comparison), a, b),
            _ => unreachable!("the verifier allows no other operation without a source"),
        }
    }

    /// Gives a new branch the place in the source and the hints of the one that it stands for.
    fn inherit(&mut self, branch: Value, source: Source) {
        let Some(old) = source.map(|source| self.sources.instructions[source]) else { return };
        branch.locate_as(old);
        if branch.successors().len() == old.successors().len() {
            ["llvm.loop", "prof"].into_iter().for_each(|kind| branch.set_metadata(kind, old.metadata(kind)));
            self.copies.insert(old, branch);
        }
    }

    fn branch(&mut self, branch: &'a If, exits: Exits<'a>) {
        let join = self.meeting();
        let exits = Exits { join: Some(join), ..exits };
        let (mut targets, mut pending) = (Vec::new(), Vec::new());
        for arm in &branch.arms {
            let is_edge =
                |it: &Statement| it.is_transfer() && source_of(it) == branch.source && branch.source.is_some();
            if arm.len() == 1 && is_edge(&arm[0]) {
                targets.push(self.transfer(&arm[0], exits));
            } else {
                targets.push(self.builder.function().append_block(""));
                pending.push((arm, targets[targets.len() - 1]));
            }
        }
        self.inherit(self.builder.branch(self.value(branch.condition), targets[0], targets[1]), branch.source);
        for (arm, block) in pending {
            self.builder.go_to_end(block);
            self.statements(arm, exits);
        }
        self.enter(join, branch.results.iter().copied());
    }

    fn repeat(&mut self, repeat: &'a Repeat) {
        let (header, after) = (self.meeting(), self.nest.loops[repeat.id].range.is_some().then(|| self.meeting()));
        let carried = self.nest.split_state(repeat).1.iter().zip(&self.nest.loops[repeat.id].carried);
        self.promoted.extend(carried.filter(|(_, carried)| carried.promoted).map(|(binding, _)| binding.value));
        let entering = self.edge(header, repeat.state.iter().map(|binding| binding.from));
        self.builder.jump(entering).locate_as(self.old_header(repeat.id).terminator());
        self.copies.insert_block(self.old_header(repeat.id), entering);
        self.enter(header, repeat.state.iter().map(|binding| binding.value));
        self.statements(&repeat.body, Exits { join: None, repeat: Some((repeat, header, after)) });
        after.inspect(|&after| self.enter(after, repeat.results.iter().map(|binding| binding.value)));
    }

    /// A loop that a pass has made stands in the place of the one around it.
    fn old_header(&self, id: LoopId) -> Block {
        self.nest.around(Some(id)).find_map(|id| self.handles.loops.get(id)).expect("some loop was lifted").header
    }

    fn test(&mut self, condition: ValueId, stays_if: bool, source: Source, exits: Exits<'a>) {
        let Some((repeat, _, Some(after))) = exits.repeat else { unreachable!("a test lies in a counted loop") };
        let leave = self.edge(after, repeat.results.iter().map(|binding| binding.from));
        let stay = self.builder.function().append_block("");
        let [then, otherwise] = if stays_if { [stay, leave] } else { [leave, stay] };
        self.inherit(self.builder.branch(self.value(condition), then, otherwise), source);
        self.builder.go_to_end(stay);
    }

    /// A `switch`, a return or a stop.
    fn jump(&mut self, jump: &Jump) {
        let old = self.sources.instructions[jump.source.expect("no pass makes such a jump")];
        let mut targets = ValueMap::default();
        for (old_target, (label, arguments)) in old.successors().into_iter().zip(&jump.targets) {
            let meeting = self.label(*label);
            targets.insert_block(old_target, self.edge(meeting, arguments.iter().copied()));
        }
        let copy = self.builder.copy(old);
        targets.apply(copy);
        jump.operand.inspect(|&operand| copy.set_operand(0, self.value(operand)));
    }

    /// Notes the edge of a plain transfer, and returns the block that it leads to.
    fn transfer(&mut self, statement: &Statement, exits: Exits<'a>) -> Block {
        let meeting = match statement {
            Statement::Jump(jump) => self.label(jump.targets[0].0),
            Statement::Next(..) => exits.repeat.expect("it lies in a loop").1,
            _ => exits.join.expect("it ends an arm"),
        };
        self.edge(meeting, statement.uses())
    }

    fn meeting(&mut self) -> usize {
        let block = self.builder.function().append_block("");
        self.meetings.push(Meeting { block, phis: Vec::new(), edges: Vec::new() });
        self.meetings.len() - 1
    }

    fn label(&mut self, label: LabelId) -> usize {
        let meeting = self.labels.get(&label).copied().unwrap_or_else(|| self.meeting());
        self.labels.insert(label, meeting);
        meeting
    }

    fn edge(&mut self, meeting: usize, values: impl IntoIterator<Item = ValueId>) -> Block {
        let edge = (self.builder.block(), self.all(values));
        self.meetings[meeting].edges.push(edge);
        self.meetings[meeting].block
    }

    /// Goes on at a meeting, to which one edge already leads.
    fn enter(&mut self, meeting: usize, parameters: impl Iterator<Item = ValueId>) {
        let (block, function) = (self.meetings[meeting].block, self.builder.function());
        block.move_to(function);
        self.builder.go_to_end(block);
        for (index, parameter) in parameters.enumerate() {
            let phi = self.builder.phi(self.meetings[meeting].edges[0].1[index].ty(), &[]);
            self.sources.values.get(&parameter).inspect(|&&old| phi.locate_as(old));
            self.meetings[meeting].phis.push(phi);
            self.define(parameter, phi);
        }
    }

    fn finish_meetings(&self) {
        for Meeting { phis, edges, .. } in &self.meetings {
            for (from, values) in edges {
                phis.iter().zip(values).for_each(|(phi, &value)| phi.add_incoming(value, *from));
            }
        }
    }
}

fn source_of(transfer: &Statement) -> Source {
    match transfer {
        Statement::Yield(_, source) | Statement::Next(_, source) | Statement::Jump(Jump { source, .. }) => *source,
        _ => None,
    }
}

fn predicate(comparison: Comparison) -> IntPredicate {
    use IntPredicate::*;
    [EQ, NE, SLT, SLE, SGT, SGE][comparison as usize]
}
