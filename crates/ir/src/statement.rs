//! The statements of a region: a tree of loops and conditions around ordered operations, in static single assignment form.
//!
//! A list of statements ends in one that says where control goes: [`Statement::Yield`], [`Statement::Next`] or
//! [`Statement::Jump`]. What `break`, `switch` and `goto` leave unstructured is kept as labels and jumps, which no
//! transformation looks past.

use crate::{AccessId, CallId, InstructionId, LabelId, LoopId, ValueId};

#[derive(Clone, Debug)]
pub struct Value {
    /// May be empty, and need not be unique.
    pub name: String,
    pub kind: ValueKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    /// A parameter, a global, or a constant that is no integer.
    Input,
    Integer {
        value: i64,
        bits: u32,
    },
    /// A small number, of the type of another value.
    NumberLike(i64, ValueId),
    /// A statement gives it its value.
    Defined,
}

/// The instruction that a statement was read from. Its copy keeps what the IR does not model, such as alignment, maths
/// flags, loop hints and the place in the source. A statement that a pass has made has none.
pub type Source = Option<InstructionId>;

#[derive(Clone, Debug)]
pub enum Statement {
    Operation(Operation),
    If(If),
    Loop(Repeat),
    /// Leaves the counted loop around it, unless `condition` is `stays_if`.
    Test {
        condition: ValueId,
        stays_if: bool,
        source: Source,
    },
    /// Ends an arm, with the results of its [`If`].
    Yield(Vec<ValueId>, Source),
    /// Starts the next iteration of the loop around it, with that loop's state.
    Next(Vec<ValueId>, Source),
    /// Only jumps lead here.
    Label(LabelId, Vec<ValueId>),
    Jump(Jump),
}

#[derive(Clone, Debug)]
pub struct Operation {
    pub result: Option<ValueId>,
    pub action: Action,
    /// A store has its value and then its address.
    pub operands: Vec<ValueId>,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Its result follows from its operands alone.
    Compute(Opcode),
    Access(AccessId),
    /// A copy of a block of memory: its read and its write.
    Copy([AccessId; 2]),
    /// It may touch any memory.
    Call(CallId),
    /// Private memory, of which each iteration of the loop has its own.
    Allocate(Option<LoopId>),
    Mark(Mark),
    /// Something else that must stay where it is, such as a fence or the report of a failed `assert`.
    Opaque,
}

/// The computations that some pass tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opcode {
    /// Of signed integers, whose result is not used if it overflows. Those that a pass makes wrap around.
    Add,
    Subtract,
    And,
    Or,
    Xor,
    /// Its operands are the condition and the two choices.
    Select,
    Compare(Comparison),
    /// Of integers, read as unsigned.
    Below,
    NotAbove,
    /// Of integers, whose result wraps around.
    Multiply,
    /// The four integer divisions, which may trap.
    Quotient,
    Remainder,
    UnsignedQuotient,
    UnsignedRemainder,
    /// A division of reals or a square root, which a GPU rounds exactly only with branches of its own.
    RoundedExactly,
    /// A function such as `exp`, of many instructions.
    Library,
    Other,
}

/// Of integers, read as signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

/// What directives leave in the code. The first operand of each of the last three is a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// It stands before a governed loop or at a region's start, and its result ties their other marks together.
    Token,
    /// It only informs the optimiser or the host, as the start of a local's life and a scalar's last value do.
    Note,
    /// It starts the body of a governed loop.
    Iteration,
    /// It folds a reduction's partial result, its third operand, into the fourth.
    Combine,
    /// It gives back private memory of run-time size.
    Release,
}

#[derive(Clone, Debug)]
pub struct If {
    pub condition: ValueId,
    /// For when it holds, and for when it does not.
    pub arms: [Vec<Statement>; 2],
    pub results: Vec<ValueId>,
    pub source: Source,
}

#[derive(Clone, Debug)]
pub struct Repeat {
    pub id: LoopId,
    /// A counted loop's index, its other inductions, and then [`crate::nest::Loop::carried`].
    pub state: Vec<Binding>,
    pub body: Vec<Statement>,
    /// What code after the loop sees of its values, when the test fails.
    pub results: Vec<Binding>,
}

/// A value, and another from which it starts.
#[derive(Clone, Copy, Debug)]
pub struct Binding {
    pub value: ValueId,
    pub from: ValueId,
}

#[derive(Clone, Debug)]
pub struct Jump {
    /// What a `switch` chooses by, or what a routine returns.
    pub operand: Option<ValueId>,
    /// Each label with its arguments. With none, the code returns or stops.
    pub targets: Vec<(LabelId, Vec<ValueId>)>,
    pub source: Source,
}

impl Opcode {
    pub fn may_trap(self) -> bool {
        matches!(self, Self::Quotient | Self::Remainder | Self::UnsignedQuotient | Self::UnsignedRemainder)
    }
}

impl Comparison {
    /// What holds where this does not.
    pub fn inverse(self) -> Self {
        [Self::Unequal, Self::Equal, Self::AtLeast, Self::Greater, Self::AtMost, Self::Less][self as usize]
    }

    /// The same test with its sides exchanged.
    pub fn swapped(self) -> Self {
        [Self::Equal, Self::Unequal, Self::Greater, Self::AtLeast, Self::Less, Self::AtMost][self as usize]
    }
}

impl Operation {
    pub fn accesses(&self) -> &[AccessId] {
        match &self.action {
            Action::Access(access) => std::slice::from_ref(access),
            Action::Copy(accesses) => accesses,
            _ => &[],
        }
    }
}

impl Statement {
    pub fn as_operation(&self) -> Option<&Operation> {
        if let Self::Operation(operation) = self { Some(operation) } else { None }
    }

    pub fn as_loop(&self) -> Option<&Repeat> {
        if let Self::Loop(repeat) = self { Some(repeat) } else { None }
    }

    /// Whether control never goes on to the next statement.
    pub fn is_transfer(&self) -> bool {
        matches!(self, Self::Yield(..) | Self::Next(..) | Self::Jump(_))
    }

    /// The lists directly inside it.
    pub fn bodies(&self) -> &[Vec<Statement>] {
        match self {
            Self::If(branch) => &branch.arms,
            Self::Loop(repeat) => std::slice::from_ref(&repeat.body),
            _ => &[],
        }
    }

    pub fn bodies_mut(&mut self) -> &mut [Vec<Statement>] {
        match self {
            Self::If(branch) => &mut branch.arms,
            Self::Loop(repeat) => std::slice::from_mut(&mut repeat.body),
            _ => &mut [],
        }
    }

    /// The values that it defines itself, for the statements inside it or after it.
    pub fn definitions(&self) -> Vec<ValueId> {
        match self {
            Self::Operation(operation) => operation.result.into_iter().collect(),
            Self::If(If { results: values, .. }) | Self::Label(_, values) => values.clone(),
            Self::Loop(repeat) => repeat.state.iter().chain(&repeat.results).map(|binding| binding.value).collect(),
            _ => Vec::new(),
        }
    }

    /// The values that it uses itself, without those of the statements inside it.
    pub fn uses(&self) -> Vec<ValueId> {
        match self {
            Self::Operation(Operation { operands: values, .. }) | Self::Yield(values, _) | Self::Next(values, _) => {
                values.clone()
            }
            Self::If(If { condition, .. }) | Self::Test { condition, .. } => vec![*condition],
            Self::Loop(repeat) => repeat.state.iter().chain(&repeat.results).map(|binding| binding.from).collect(),
            Self::Label(..) => Vec::new(),
            Self::Jump(jump) => jump.operand.iter().chain(jump.targets.iter().flat_map(|it| &it.1)).copied().collect(),
        }
    }

    pub fn uses_mut(&mut self) -> Vec<&mut ValueId> {
        match self {
            Self::Operation(Operation { operands: values, .. }) | Self::Yield(values, _) | Self::Next(values, _) => {
                values.iter_mut().collect()
            }
            Self::If(If { condition, .. }) | Self::Test { condition, .. } => vec![condition],
            Self::Loop(repeat) => repeat.state.iter_mut().chain(&mut repeat.results).map(|it| &mut it.from).collect(),
            Self::Label(..) => Vec::new(),
            Self::Jump(jump) => {
                jump.operand.iter_mut().chain(jump.targets.iter_mut().flat_map(|it| &mut it.1)).collect()
            }
        }
    }
}

impl If {
    /// The arm that does something, if the other only yields.
    pub fn main_arm(&self) -> Option<usize> {
        let is_empty = |arm: &[Statement]| matches!(arm, [Statement::Yield(..)]);
        let main = usize::from(is_empty(&self.arms[0]));
        (is_empty(&self.arms[1 - main]) && matches!(self.arms[main].last(), Some(Statement::Yield(..)))).then_some(main)
    }
}

impl Repeat {
    /// The state that the body's last statement hands to the next iteration.
    pub fn next(&self) -> Option<&[ValueId]> {
        if let Some(Statement::Next(values, _)) = self.body.last() { Some(values) } else { None }
    }

    /// The position of a counted loop's test in its body.
    pub fn test(&self) -> Option<usize> {
        self.body.iter().position(|statement| matches!(statement, Statement::Test { .. }))
    }
}

/// Every statement of a list, at any depth, in the order of the text.
pub fn walk(statements: &[Statement]) -> impl Iterator<Item = &Statement> {
    let mut open = vec![statements.iter()];
    std::iter::from_fn(move || {
        loop {
            let Some(statement) = open.last_mut()?.next() else {
                open.pop();
                continue;
            };
            open.extend(statement.bodies().iter().rev().map(|body| body.iter()));
            return Some(statement);
        }
    })
}

pub fn operations(statements: &[Statement]) -> impl Iterator<Item = &Operation> {
    walk(statements).filter_map(Statement::as_operation)
}

/// Calls `visit` on every statement of a list, at any depth, before those inside it.
pub fn walk_mut(statements: &mut [Statement], visit: &mut impl FnMut(&mut Statement)) {
    for statement in statements {
        visit(statement);
        statement.bodies_mut().iter_mut().for_each(|body| walk_mut(body, visit));
    }
}

/// Whether control enters the statements only at the top and leaves only at the bottom, and all their loops are counted.
pub fn is_structured(statements: &[Statement]) -> bool {
    let continues = |arm: &Vec<Statement>| matches!(arm.last(), Some(Statement::Yield(..)));
    walk(statements).all(|statement| match statement {
        Statement::Label(..) | Statement::Jump(_) => false,
        Statement::If(branch) => branch.arms.iter().all(continues),
        Statement::Loop(repeat) => repeat.test().is_some(),
        _ => true,
    })
}
