//! How the value of an attribute is spelled. Most kinds are read by trying each value that they can have.

use super::names::Names;
use crate::directive::{Independence, Kind, Level, ReductionOperator};
use crate::nest::{AccessKind, CarriedKind, Class, Condition, Form, Origin, SymbolKind};
use crate::program::{Exposure, Holder};
use crate::statement::{Action, Comparison, Mark, Opcode};
use crate::{AccessId, BaseId, ConstructId, LoopId, Polynomial, SymbolId, VariableId};
use std::fmt::Debug;

pub trait Field: Sized {
    fn print(&self, names: &Names) -> String;

    fn candidates(_: &Names) -> Vec<Self> {
        Vec::new()
    }

    fn parse(text: &str, names: &Names) -> Option<Self> {
        Self::candidates(names).into_iter().find(|candidate| candidate.print(names) == text)
    }
}

/// `RoundedExactly` as `rounded_exactly`.
fn in_lower_case(variant: &impl Debug) -> String {
    let letters = format!("{variant:?}");
    let letter =
        |(index, c): (usize, char)| (index > 0 && c.is_uppercase()).then_some('_').into_iter().chain(c.to_lowercase());
    letters.chars().enumerate().flat_map(letter).collect()
}

macro_rules! variants {
    ($($ty:ident: $($variant:ident)*;)*) => {$(
        impl Field for $ty {
            fn print(&self, _: &Names) -> String {
                in_lower_case(self)
            }

            fn candidates(_: &Names) -> Vec<Self> {
                vec![$(Self::$variant),*]
            }
        }
    )*};
}

variants! {
    AccessKind: Read Write Atomic;
    Comparison: Equal Unequal Less AtMost Greater AtLeast;
    Exposure: Private Lent Captured;
    Holder: Named Reference CapturedByValue CapturedByReference Hidden;
    Independence: Unspecified Independent Auto Seq;
    Kind: Parallel Serial Kernels Loop Data HostData EnterData ExitData Update Wait Init Shutdown Set Cache DeclareLocal
        DeclareGlobal Routine;
    Level: Gang Worker Vector Seq;
    Mark: Token Note Iteration Combine Release;
    ReductionOperator: Add Multiply Max Min BitAnd BitOr BitXor And Or;
}

macro_rules! plain {
    ($($ty:ty)*) => {$(
        impl Field for $ty {
            fn print(&self, _: &Names) -> String {
                self.to_string()
            }

            fn parse(text: &str, _: &Names) -> Option<Self> {
                text.parse().ok()
            }
        }
    )*};
}

plain! { bool i64 u32 u64 usize String }

/// `|id, names| its word; how many there are`.
macro_rules! ids {
    ($($ty:ident: |$id:ident, $names:ident| $word:expr, $count:expr;)*) => {$(
        impl Field for $ty {
            fn print(&self, $names: &Names) -> String {
                let ($id, _) = (self.0, $names);
                $word
            }

            fn candidates($names: &Names) -> Vec<Self> {
                (0..$count).map(Self).collect()
            }
        }
    )*};
}

ids! {
    AccessId: |id, names| names.accesses.iter().position(|it| it.0 == id).map_or("gone".into(), |at| format!("a{at}")), names.accesses.len();
    BaseId: |id, names| names.bases[id].clone(), names.bases.len();
    ConstructId: |id, names| format!("c{id}"), names.constructs;
    LoopId: |id, names| format!("l{id}"), names.loops;
    SymbolId: |id, names| names.symbols[id].clone(), names.symbols.len();
    VariableId: |id, names| names.variables[id].clone(), names.variables.len();
}

impl<T: Field> Field for Option<T> {
    fn print(&self, names: &Names) -> String {
        self.as_ref().map_or("none".to_owned(), |value| value.print(names))
    }

    fn parse(text: &str, names: &Names) -> Option<Self> {
        if text == "none" { Some(None) } else { T::parse(text, names).map(Some) }
    }
}

impl<T: Field> Field for Vec<T> {
    fn print(&self, names: &Names) -> String {
        self.iter().map(|value| value.print(names)).collect::<Vec<_>>().join(",")
    }

    fn parse(text: &str, names: &Names) -> Option<Self> {
        text.split_terminator(',').map(|part| T::parse(part, names)).collect()
    }
}

impl<A: Field, B: Field> Field for (A, B) {
    fn print(&self, names: &Names) -> String {
        format!("{}:{}", self.0.print(names), self.1.print(names))
    }

    fn parse(text: &str, names: &Names) -> Option<Self> {
        let (first, second) = text.split_once(':')?;
        Some((A::parse(first, names)?, B::parse(second, names)?))
    }
}

impl Field for [i64; 2] {
    fn print(&self, names: &Names) -> String {
        (self[0], self[1]).print(names)
    }

    fn parse(text: &str, names: &Names) -> Option<Self> {
        <(i64, i64)>::parse(text, names).map(Into::into)
    }
}

impl Field for Polynomial {
    fn print(&self, names: &Names) -> String {
        self.show(|symbol| symbol.print(names))
    }

    fn parse(text: &str, names: &Names) -> Option<Self> {
        let factor = |word: &str| {
            word.parse::<u64>().map(|it| (it as i64).into()).ok().or_else(|| Some(SymbolId::parse(word, names)?.into()))
        };
        let term = |term: &str| {
            let (sign, product) = term.strip_prefix('-').map_or((1, term), |product| (-1, product));
            product.split('*').try_fold(Self::from(sign), |all, word| Some(&all * &factor(word)?))
        };
        text.replace('-', "+-")
            .split('+')
            .filter(|it| !it.is_empty())
            .try_fold(Self::default(), |sum, it| Some(&sum + &term(it)?))
    }
}

/// The value, and then what it is provided on, each after a `?`.
impl Field for Condition {
    fn print(&self, names: &Names) -> String {
        [&self.value].into_iter().chain(&self.provided).map(|it| it.print(names)).collect::<Vec<_>>().join("?")
    }

    fn parse(text: &str, names: &Names) -> Option<Self> {
        let mut parts = text.split('?').map(|part| Polynomial::parse(part, names));
        Some(Self { value: parts.next()??, provided: parts.collect::<Option<_>>()? })
    }
}

impl Field for Class {
    fn print(&self, _: &Names) -> String {
        match self {
            Self::Integer(bytes) => format!("int{}", 8 * bytes),
            Self::Float(bytes) => format!("float{}", 8 * bytes),
            Self::Pointer => "pointer".to_owned(),
        }
    }

    fn candidates(_: &Names) -> Vec<Self> {
        (1..=32).flat_map(|bytes| [Self::Integer(bytes), Self::Float(bytes)]).chain([Self::Pointer]).collect()
    }
}

impl Field for Form {
    fn print(&self, names: &Names) -> String {
        match *self {
            Self::Plain(class) => class.print(names),
            Self::Update(class, operator) => (class, operator).print(names),
            _ => in_lower_case(self),
        }
    }

    fn parse(text: &str, names: &Names) -> Option<Self> {
        let update = || Field::parse(text, names).map(|(class, operator)| Self::Update(class, operator));
        let other =
            || [Self::Volatile, Self::Block, Self::Fold, Self::Other].into_iter().find(|it| it.print(names) == text);
        Class::parse(text, names).map(Self::Plain).or_else(update).or_else(other)
    }
}

impl Field for Origin {
    fn print(&self, names: &Names) -> String {
        match self {
            Self::Object(id) => format!("object:{}", id.print(names)),
            Self::Target(id) => format!("target:{}", id.print(names)),
            Self::Loaded { from, offset } => format!("loaded:{}:{}", from.print(names), offset.print(names)),
            Self::Local { scope } => format!("local:{}", scope.print(names)),
            Self::Global(symbol) => format!("global:{symbol}"),
            Self::Unknown => "unknown".to_owned(),
        }
    }

    fn parse(text: &str, names: &Names) -> Option<Self> {
        match text.split_once(':').unwrap_or((text, "")) {
            ("object", id) => Field::parse(id, names).map(Self::Object),
            ("target", id) => Field::parse(id, names).map(Self::Target),
            ("loaded", place) => Field::parse(place, names).map(|(from, offset)| Self::Loaded { from, offset }),
            ("local", scope) => Field::parse(scope, names).map(|scope| Self::Local { scope }),
            ("global", symbol) => Some(Self::Global(symbol.to_owned())),
            (word, _) => (word == "unknown").then_some(Self::Unknown),
        }
    }
}

impl Field for SymbolKind {
    fn print(&self, names: &Names) -> String {
        match *self {
            Self::Index(id) => format!("index:{}", id.print(names)),
            Self::LastTaken(id) => format!("last_taken:{}", id.print(names)),
            Self::Distance(from, to) => format!("distance:{}", (from, to).print(names)),
            Self::Value => "value".to_owned(),
        }
    }

    fn parse(text: &str, names: &Names) -> Option<Self> {
        match text.split_once(':').unwrap_or((text, "")) {
            ("index", id) => Field::parse(id, names).map(Self::Index),
            ("last_taken", id) => Field::parse(id, names).map(Self::LastTaken),
            ("distance", pair) => Field::parse(pair, names).map(|(from, to)| Self::Distance(from, to)),
            (word, _) => (word == "value").then_some(Self::Value),
        }
    }
}

impl Field for CarriedKind {
    fn print(&self, names: &Names) -> String {
        let Self::Reduction { operator, signed, written } = self else { return in_lower_case(self) };
        let flag = |is_set: bool, word: &'static str| if is_set { word } else { "" };
        format!("{}{}{}", operator.print(names), flag(!signed, ":unsigned"), flag(*written, ":by_clause"))
    }

    fn candidates(names: &Names) -> Vec<Self> {
        let flags = [(false, false), (false, true), (true, false), (true, true)];
        let reductions = |operator| flags.map(|(signed, written)| Self::Reduction { operator, signed, written });
        let all = ReductionOperator::candidates(names).into_iter().flat_map(reductions);
        all.chain([Self::Last, Self::Flag, Self::Recurrence]).collect()
    }
}

/// The word of an operation. Those with an entry in a table are read by the parser itself.
impl Field for Action {
    fn print(&self, names: &Names) -> String {
        match self {
            Self::Compute(Opcode::Compare(comparison)) => comparison.print(names),
            Self::Compute(opcode) => in_lower_case(opcode),
            Self::Allocate(scope) => format!("allocate:{}", scope.print(names)),
            Self::Mark(mark) => mark.print(names),
            Self::Access(_) => "access".to_owned(),
            Self::Copy(_) => "copy".to_owned(),
            Self::Call(_) => "call".to_owned(),
            Self::Opaque => "opaque".to_owned(),
        }
    }

    fn candidates(names: &Names) -> Vec<Self> {
        use Opcode::*;
        let opcodes = [Add, Subtract, Multiply, And, Or, Xor, Select, Below, NotAbove, RoundedExactly, Library, Other]
            .into_iter()
            .chain([Quotient, Remainder, UnsignedQuotient, UnsignedRemainder]);
        let computations = opcodes.chain(Comparison::candidates(names).into_iter().map(Compare)).map(Self::Compute);
        let scopes = LoopId::candidates(names).into_iter().map(Some).chain([None]).map(Self::Allocate);
        computations
            .chain(scopes)
            .chain(Mark::candidates(names).into_iter().map(Self::Mark))
            .chain([Self::Opaque])
            .collect()
    }
}
