//! The code of a region or routine, after its calls were inlined and its scalars became values: its statements, and tables
//! that describe their loops and accesses.
//!
//! This only describes the code. What follows from it, such as whether two accesses may overlap, is for the facts in
//! `accc-passes` to say. The description rests on two assumptions:
//!
//! - Arithmetic of 32 bits or more in a subscript does not wrap. Loop indices and tests may: see [`Range::assumes`] and
//!   [`Condition::provided`].
//! - A value loaded from one base is not changed through another. [`Access::twin`] and [`Symbol::reads`] say where that
//!   was assumed, so that the facts can prove it or check it at launch.

use crate::directive::{Level, ReductionOperator};
use crate::statement::{Comparison, Statement, Value};
use crate::{AccessId, BaseId, ComparisonId, ConstructId, LoopId, Polynomial, SymbolId, Table, ValueId, VariableId};
use accc_diagnostics::Span;

#[derive(Clone, Debug, Default)]
pub struct Nest {
    pub body: Vec<Statement>,
    pub values: Table<ValueId, Value>,
    /// Outer loops come first.
    pub loops: Table<LoopId, Loop>,
    pub symbols: Table<SymbolId, Symbol>,
    pub bases: Table<BaseId, Base>,
    pub accesses: Table<AccessId, Access>,
    pub comparisons: Table<ComparisonId, Compared>,
    /// The calls that may touch memory.
    pub calls: Vec<Call>,
    /// The firstprivate scalars whose every use is a step of one reduction.
    /// Each has its operator, and whether that compares as signed.
    pub accumulated: Vec<(VariableId, ReductionOperator, bool)>,
    /// Where the region adds to a reduction across its gangs, with an operator that would count a repetition.
    pub contributions: Vec<Option<LoopId>>,
    pub locals: Vec<crate::schedule::Local>,
}

#[derive(Clone, Debug, Default)]
pub struct Loop {
    pub parent: Option<LoopId>,
    pub span: Span,
    /// The directive that governs it, and its depth in that directive's `collapse` or `tile`.
    pub directive: Option<(ConstructId, usize)>,
    /// `None` if the number of iterations cannot be worked out when the loop starts.
    pub range: Option<Range>,
    /// The scalars that pass from one iteration to the next, other than indices.
    pub carried: Vec<Carried>,
}

/// The values of a loop's index: from `first`, by `step`, up or down to no further than `last`.
#[derive(Clone, Debug)]
pub struct Range {
    pub index: SymbolId,
    pub first: Polynomial,
    pub last: Polynomial,
    /// The last value that the index really takes.
    pub last_taken: Polynomial,
    /// The distance between neighbours, which is positive in either direction.
    pub step: Polynomial,
    pub ascending: bool,
    /// All this is true only if each of these is at least zero. Otherwise the index wraps around, or leaves its bound.
    pub assumes: Vec<Polynomial>,
    /// Where the bound is the lesser of two values, as a chunk's end is, the `last` that each would give. One that is below
    /// -1 may have wrapped around, and says nothing.
    pub caps: Vec<Polynomial>,
}

#[derive(Clone, Debug)]
pub struct Carried {
    pub name: String,
    pub kind: CarriedKind,
    /// Code after the loop reads it.
    pub live_out: bool,
    /// That code needs the whole loop's value, and not only its own gang's part of a reduction.
    pub needed_whole: bool,
    /// It is a place in memory, which the loop holds in a value.
    pub promoted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CarriedKind {
    Reduction {
        operator: ReductionOperator,
        signed: bool,
        written: bool,
    },
    /// Every iteration assigns it before any use.
    Last,
    /// Some iterations set it to the same value, and none reads it.
    Flag,
    /// An iteration may read what an earlier one assigned.
    Recurrence,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: String,
    pub kind: SymbolKind,
    /// The innermost loop between whose iterations it may change.
    pub varies_in: Option<LoopId>,
    /// The host can work it out before the region starts, from the region's variables and from `reads`.
    pub on_host: bool,
    pub reads: Vec<AccessId>,
    /// The least and the greatest value of its type.
    pub limits: [i64; 2],
    /// What it mostly moves with, as `(i + 1) % n` does with `i + 1`, and `i / n` with nothing. This is only an estimate.
    pub follows: Option<Polynomial>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Index(LoopId),
    /// [`Range::last_taken`] of a loop whose step is not 1.
    LastTaken(LoopId),
    /// The bytes from one base to another, as from a container's start to its end.
    Distance(BaseId, BaseId),
    Value,
}

/// A pointer that accesses are relative to.
#[derive(Clone, Debug)]
pub struct Base {
    pub name: String,
    pub origin: Origin,
    pub varies_in: Option<LoopId>,
    /// It is declared `restrict`.
    pub restrict: bool,
    /// The launch has checked that it lies apart from every other base of which this is true.
    pub apart: bool,
    /// As [`Symbol::on_host`].
    pub on_host: bool,
    pub reads: Vec<AccessId>,
    /// A pointer derived from it goes where the accesses do not follow it.
    pub escapes: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The device copy of a variable.
    Object(VariableId),
    /// What a pointer variable points to.
    Target(VariableId),
    /// What the pointer at an offset from another base points to.
    Loaded {
        from: BaseId,
        offset: Polynomial,
    },
    /// Private memory, of which each iteration of `scope` has its own.
    Local {
        scope: Option<LoopId>,
    },
    /// A global that the region does not name itself, or a constant one, by its symbol.
    Global(String),
    Unknown,
}

/// The way to a base from a variable, which stays the same when the region is lifted again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    /// An object or a target.
    pub start: Origin,
    /// The offset of each pointer that is loaded on the way.
    pub loads: Vec<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Read,
    Write,
    Atomic,
}

/// What kind of instruction makes an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// An ordinary load or store of one value.
    Plain(Class),
    /// An `atomic update` that is one machine operation, and whose old value nothing uses.
    Update(Class, ReductionOperator),
    Volatile,
    /// A copy of a block, or an aggregate.
    Block,
    /// The end of an array's reduction, which reads each element and writes it back with the private copy's folded in.
    Fold,
    /// Any other atomic.
    Other,
}

/// A kind of value, with its size in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    Integer(u64),
    Float(u64),
    Pointer,
}

#[derive(Clone, Debug)]
pub struct Access {
    pub inside: Option<LoopId>,
    pub kind: AccessKind,
    pub base: BaseId,
    /// In bytes.
    pub offset: Polynomial,
    pub bytes: Polynomial,
    pub form: Form,
    /// By C's aliasing rules it never meets an access of another class. Characters, members of unions and `may_alias`
    /// types have none.
    pub class: Option<Class>,
    /// The first offset and the end that the bounds of its arrays allow it, if it lies in a member.
    pub member: Option<[i64; 2]>,
    /// What the branches on the way to it say.
    pub conditions: Vec<Condition>,
    /// It runs only under a test other than those of the loops around it.
    pub guarded: bool,
    /// It belongs to the test of a counted loop.
    pub in_test: bool,
    /// The earlier read of the same place whose symbol or base stands for this one's value too.
    pub twin: Option<AccessId>,
    /// It is a read that is taken to find the same wherever it stands, as nothing is stored there through its pointer.
    pub stable: bool,
    /// What it reads goes into an address or a divisor, so a wrong value could cause a fault.
    pub steers: bool,
    /// For a store, the innermost loop between whose iterations the value may change.
    pub value_varies_in: Option<LoopId>,
    /// For a store, the operator that folds something into what was there.
    pub folds: Option<ReductionOperator>,
    /// It hands on the result of a `reduction` clause, when the region ends.
    pub closing: bool,
    /// In how many of the loops around it, innermost first, every iteration gets to it, if no loop between is empty.
    pub sure_in: usize,
    pub span: Span,
}

/// `value` is at least zero, if each of `provided` is. Otherwise the test that it comes from has wrapped around.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Condition {
    pub value: Polynomial,
    pub provided: Vec<Polynomial>,
}

impl From<Polynomial> for Condition {
    fn from(value: Polynomial) -> Self {
        Self { value, provided: Vec::new() }
    }
}

/// A comparison of integers that depends on an index, and is no counted loop's test.
#[derive(Clone, Debug)]
pub struct Compared {
    pub inside: Option<LoopId>,
    pub result: ValueId,
    pub relation: Comparison,
    pub is_unsigned: bool,
    /// They are right in all the bits that are compared, but may have wrapped around there.
    pub sides: [Polynomial; 2],
}

#[derive(Clone, Debug)]
pub struct Call {
    pub inside: Option<LoopId>,
    pub name: String,
    /// The coarsest level that the callee's own loops use.
    pub level: Level,
    /// It may use the program's variables, which a call such as `printf("%d", n)` does not.
    pub touches_program: bool,
    pub only_reads: bool,
    pub span: Span,
}

impl Loop {
    /// Whether a `collapse` or `tile` clause on a loop around it covers it.
    pub fn is_collapsed(&self) -> bool {
        self.directive.is_some_and(|(_, depth)| depth > 0)
    }
}

impl Carried {
    /// A scalar that no later code reads.
    pub fn new(name: String, kind: CarriedKind) -> Self {
        Self { name, kind, live_out: false, needed_whole: false, promoted: false }
    }
}

impl Base {
    /// A fixed pointer of which nothing more is known.
    pub fn new(name: String, origin: Origin) -> Self {
        let (restrict, apart, on_host, escapes) = Default::default();
        Self { name, origin, varies_in: None, restrict, apart, on_host, reads: Vec::new(), escapes }
    }

    pub fn is_local(&self) -> bool {
        matches!(self.origin, Origin::Local { .. })
    }
}

impl Symbol {
    /// A 64-bit value that the host does not know.
    pub fn new(name: String, kind: SymbolKind, varies_in: Option<LoopId>) -> Self {
        Self { name, kind, varies_in, on_host: false, reads: Vec::new(), limits: [i64::MIN, i64::MAX], follows: None }
    }
}

impl Access {
    /// An access of which nothing more is known.
    pub fn new(inside: Option<LoopId>, kind: AccessKind, base: BaseId, offset: Polynomial, bytes: Polynomial) -> Self {
        Self {
            inside,
            kind,
            base,
            offset,
            bytes,
            form: Form::Other,
            class: None,
            member: None,
            conditions: Vec::new(),
            guarded: false,
            in_test: false,
            twin: None,
            stable: false,
            steers: false,
            value_varies_in: inside,
            folds: None,
            closing: false,
            sure_in: 0,
            span: Span::default(),
        }
    }

    pub fn is_plain(&self) -> bool {
        matches!(self.form, Form::Plain(_))
    }

    /// Whether making it twice is like making it once.
    pub fn is_repeatable(&self) -> bool {
        matches!(self.form, Form::Plain(_) | Form::Block)
    }

    pub fn writes(&self) -> bool {
        self.kind != AccessKind::Read
    }
}

impl Range {
    /// Whether a loop that iterates has its first value within its bounds. One that tests with `!=` may start past them.
    pub fn starts_within_bounds(&self) -> bool {
        let (low, high) = self.bounds();
        !self.assumes.contains(&(&(high - low) + &self.step))
    }

    /// The smallest and the largest value that the index may have.
    pub fn bounds(&self) -> (&Polynomial, &Polynomial) {
        if self.ascending { (&self.first, &self.last) } else { (&self.last, &self.first) }
    }

    /// The number of iterations, if it is a constant.
    pub fn constant_count(&self) -> Option<i64> {
        let (low, high) = self.bounds();
        Some(((high - low).as_constant()?.checked_div_euclid(self.step.as_constant()?)?).saturating_add(1).max(0))
    }
}

impl Nest {
    /// The loop `inside` and those around it, innermost first.
    pub fn around(&self, inside: Option<LoopId>) -> impl Iterator<Item = LoopId> {
        std::iter::successors(inside, |&inner| self.loops[inner].parent)
    }

    /// Whether a place whose innermost loop is `inside` lies in `outer`.
    pub fn within(&self, inside: Option<LoopId>, outer: LoopId) -> bool {
        self.around(inside).any(|found| found == outer)
    }

    pub fn children(&self, parent: Option<LoopId>) -> impl Iterator<Item = LoopId> {
        self.loops.iter().filter(move |(_, inner)| inner.parent == parent).map(|(id, _)| id)
    }

    /// The loops strictly inside `outer`.
    pub fn descendants(&self, outer: LoopId) -> impl Iterator<Item = LoopId> {
        self.loops.ids().filter(move |&inner| self.within(self.loops[inner].parent, outer))
    }

    pub fn accesses_in(&self, outer: LoopId) -> impl Iterator<Item = &Access> {
        self.accesses.values().filter(move |access| self.within(access.inside, outer))
    }

    /// The accesses in a loop, or with none, all of them.
    pub fn accesses_under(&self, root: Option<LoopId>) -> impl Iterator<Item = (AccessId, &Access)> {
        self.accesses.iter().filter(move |(_, access)| root.is_none_or(|root| self.within(access.inside, root)))
    }

    pub fn calls_under(&self, root: Option<LoopId>) -> impl Iterator<Item = &Call> {
        self.calls.iter().filter(move |call| root.is_none_or(|root| self.within(call.inside, root)))
    }

    /// The loop whose index `symbol` is.
    pub fn indexed_loop(&self, symbol: SymbolId) -> Option<LoopId> {
        if let SymbolKind::Index(id) = self.symbols[symbol].kind { Some(id) } else { None }
    }

    pub fn calls_in(&self, outer: LoopId) -> impl Iterator<Item = &Call> {
        self.calls.iter().filter(move |call| self.within(call.inside, outer))
    }

    pub fn is_invariant(&self, polynomial: &Polynomial, outer: LoopId) -> bool {
        polynomial.symbols().all(|symbol| !self.within(self.symbols[symbol].varies_in, outer))
    }

    /// Whether `base` is private memory that the iterations of a loop have in common.
    pub fn is_local_outside(&self, base: BaseId, id: LoopId) -> bool {
        matches!(self.bases[base].origin, Origin::Local { scope } if !self.within(scope, id))
    }

    /// Whether `base` is private memory of which each iteration of a loop has its own.
    pub fn is_local_inside(&self, base: BaseId, id: LoopId) -> bool {
        matches!(self.bases[base].origin, Origin::Local { scope } if self.within(scope, id))
    }

    pub fn route(&self, base: BaseId) -> Option<Route> {
        match &self.bases[base].origin {
            start @ (Origin::Object(_) | Origin::Target(_)) => Some(Route { start: start.clone(), loads: Vec::new() }),
            Origin::Loaded { from, offset } => {
                let mut route = self.route(*from)?;
                route.loads.push(offset.as_constant()?);
                Some(route)
            }
            Origin::Local { .. } | Origin::Global(_) | Origin::Unknown => None,
        }
    }

    pub fn is_on_host(&self, polynomial: &Polynomial) -> bool {
        polynomial.symbols().all(|symbol| self.symbols[symbol].on_host)
    }

    /// Whether the region may change what `base` points to.
    pub fn is_written(&self, base: BaseId) -> bool {
        self.bases[base].escapes || self.accesses.values().any(|access| access.base == base && access.writes())
    }

    pub fn show(&self, polynomial: &Polynomial) -> String {
        polynomial.show(|symbol| self.symbols[symbol].name.clone())
    }

    /// An access as the user might have written it.
    pub fn describe(&self, access: &Access) -> String {
        let (subscript, rest) = access.offset.divide(&access.bytes);
        let name = &self.bases[access.base].name;
        match self.bases[access.base].origin {
            Origin::Object(_) | Origin::Local { .. } | Origin::Global(_) if access.offset.is_zero() => name.clone(),
            _ if rest.is_zero() => format!("{name}[{}]", self.show(&subscript)),
            _ => format!("{name}[...]"),
        }
    }
}
