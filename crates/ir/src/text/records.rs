//! The attributes of each record. One description serves both the printer and the parser, so the two cannot drift apart.

use super::fields::Field;
use super::names::plain_name;
use crate::directive::{Directive, LoopClauses, Operand};
use crate::nest::{
    Access, AccessKind, Base, Call, Carried, CarriedKind, Class, Form, Loop, Nest, Origin, Range, Symbol, SymbolKind,
};
use crate::program::{Construct, Holder, Routine, Variable};
use crate::types::{Real, Scalar, Shape, Type};
use crate::{BaseId, LoopId, Polynomial, directive::Level};
use std::rc::Rc;

/// Prints or reads attributes.
pub trait Codec {
    /// An attribute that is left out when it is `usual`.
    fn field<T: Field + PartialEq>(&mut self, key: &str, value: &mut T, usual: T);

    fn flag(&mut self, key: &str, value: &mut bool) {
        self.field(key, value, false);
    }

    fn optional<T: Field + PartialEq + Default>(&mut self, key: &str, value: &mut T) {
        self.field(key, value, T::default());
    }
}

macro_rules! flags {
    ($codec:ident, $record:expr; $($name:ident)*) => {$($codec.flag(stringify!($name), &mut $record.$name);)*};
}

macro_rules! optional {
    ($codec:ident, $record:expr; $($name:ident)*) => {$($codec.optional(stringify!($name), &mut $record.$name);)*};
}

/// A size that is known only at run time.
const VARIABLE_SIZE: i64 = -1;

pub fn construct(codec: &mut impl Codec, construct: &mut Construct) {
    let Construct { directive, constants, .. } = construct;
    optional!(codec, directive; kind);
    codec.optional("line", &mut directive.span.line);
    let mut unused = 1000..;
    let mut size = |key: &str, operand: &mut Option<Operand>| {
        let mut value = operand.map(|operand| constants.get(&operand).copied().unwrap_or(VARIABLE_SIZE));
        codec.optional(key, &mut value);
        *operand = value.and_then(|_| operand.or(unused.next().map(Operand)));
        constants.extend(operand.zip(value.filter(|&value| value != VARIABLE_SIZE)));
    };
    let mut gangs = directive.num_gangs.first().copied();
    size("num_gangs", &mut gangs);
    directive.num_gangs = Vec::from_iter(gangs);
    size("num_workers", &mut directive.num_workers);
    size("vector_length", &mut directive.vector_length);
    let mut clauses = directive.loop_clauses.clone().unwrap_or_default();
    size("collapse", &mut clauses.collapse);
    loop_clauses(codec, directive, clauses);
    optional!(codec, construct; parent function ceiling);
}

fn loop_clauses(codec: &mut impl Codec, directive: &mut Directive, mut clauses: LoopClauses) {
    let mut has_loop = directive.loop_clauses.is_some();
    codec.field("loop", &mut has_loop, directive.kind == crate::directive::Kind::Loop);
    optional!(codec, clauses; independence);
    flags!(codec, clauses; gang worker vector);
    directive.loop_clauses = has_loop.then_some(clauses);
}

pub fn routine(codec: &mut impl Codec, routine: &mut Routine) {
    codec.field("level", &mut routine.level, Level::Seq);
    codec.optional("name", &mut routine.name);
}

pub fn variable(codec: &mut impl Codec, word: &str, variable: &mut Variable) {
    codec.field("name", &mut variable.name, plain_name(word));
    let (mut spelling, mut restrict) =
        (variable.ty.name.clone(), matches!(variable.ty.shape, Shape::Pointer { restrict: true, .. }));
    codec.optional("type", &mut spelling);
    codec.flag("restrict", &mut restrict);
    let mut ty = Type { name: spelling.clone(), ..type_spelled(&spelling) };
    let mut size = variable.ty.size;
    codec.field("size", &mut size, ty.size);
    ty.size = size;
    variable.ty = Rc::new(if restrict { ty.restricted() } else { ty });
    codec.field("holder", &mut variable.holder, Holder::Named);
    optional!(codec, variable; global);
    flags!(codec, variable; assigned only_reduced atomic member live_after);
    optional!(codec, variable.aliasing; exposure);
    flags!(codec, variable.aliasing; used_by_calls followed indexed copied derived);
}

/// The text keeps no members, so all but arithmetic types and their pointers and arrays come back opaque.
fn type_spelled(spelling: &str) -> Type {
    let spelling = spelling.trim_start_matches("const ").trim_end_matches("restrict").trim_end();
    if let Some(target) = spelling.strip_suffix('*') {
        return Type::pointer_to(Rc::new(type_spelled(target)));
    }
    if let Some((element, (length, rest))) =
        spelling.split_once('[').and_then(|(it, rest)| Some((it, rest.split_once(']')?)))
    {
        return Type::array_of(Rc::new(type_spelled(&format!("{element}{rest}"))), length.parse().ok());
    }
    let scalar = match spelling {
        "char" => Scalar::Signed(1),
        "int" => Scalar::Signed(4),
        "long" => Scalar::Signed(8),
        "float" => Scalar::Float(Real::Single),
        "double" => Scalar::Float(Real::Double),
        _ => return Type { name: spelling.to_owned(), size: 0, shape: Shape::Opaque },
    };
    Type::scalar(spelling, scalar)
}

pub fn symbol(codec: &mut impl Codec, word: &str, symbol: &mut Symbol) {
    codec.field("name", &mut symbol.name, plain_name(word));
    codec.field("kind", &mut symbol.kind, SymbolKind::Value);
    codec.field(
        "varies_in",
        &mut symbol.varies_in,
        if let SymbolKind::Index(id) = symbol.kind { Some(id) } else { None },
    );
    codec.field("limits", &mut symbol.limits, [i32::MIN.into(), i32::MAX.into()]);
    flags!(codec, symbol; on_host);
    optional!(codec, symbol; reads follows);
}

pub fn base(codec: &mut impl Codec, word: &str, base: &mut Base) {
    codec.field("name", &mut base.name, plain_name(word));
    codec.field("origin", &mut base.origin, Origin::Unknown);
    flags!(codec, base; restrict apart on_host escapes);
    optional!(codec, base; varies_in reads);
}

pub fn a_loop(codec: &mut impl Codec, found: &mut Loop) {
    let mut index = found.range.as_ref().map(|range| range.index);
    codec.optional("index", &mut index);
    found.range = index.map(|index| {
        let (first, last, last_taken, step, ascending, assumes, caps) = Default::default();
        let mut range =
            found.range.take().unwrap_or(Range { index, first, last, last_taken, step, ascending, assumes, caps });
        optional!(codec, range; first last);
        codec.field("last_taken", &mut range.last_taken, range.last.clone());
        codec.field("step", &mut range.step, 1.into());
        codec.field("ascending", &mut range.ascending, true);
        optional!(codec, range; assumes caps);
        range
    });
    optional!(codec, found; directive);
    codec.optional("line", &mut found.span.line);
}

pub fn carried(codec: &mut impl Codec, carried: &mut Carried) {
    optional!(codec, carried; name);
    codec.field("kind", &mut carried.kind, CarriedKind::Recurrence);
    flags!(codec, carried; live_out needed_whole promoted);
}

/// The usual access is a plain one of a `double`, which every iteration makes.
pub fn access(codec: &mut impl Codec, nest: &Nest, access: &mut Access) {
    let mut base = Some(access.base);
    codec.optional("base", &mut base);
    access.base = base.unwrap_or(BaseId(usize::MAX));
    optional!(codec, access; offset);
    codec.field("form", &mut access.form, Form::Plain(Class::Float(8)));
    let class = if let Form::Plain(class) | Form::Update(class, _) = access.form { Some(class) } else { None };
    let bytes =
        class.map_or(0, |class| if let Class::Integer(bytes) | Class::Float(bytes) = class { bytes } else { 8 });
    codec.field("bytes", &mut access.bytes, Polynomial::from(bytes as i64));
    codec.field("class", &mut access.class, class);
    codec.field("sure_in", &mut access.sure_in, nest.around(access.inside).count());
    codec.field("value_varies_in", &mut access.value_varies_in, access.inside);
    codec.field("stable", &mut access.stable, access.kind == AccessKind::Read);
    optional!(codec, access; member conditions twin folds);
    flags!(codec, access; guarded in_test steers closing);
    codec.field("line", &mut access.span.line, line_of(nest, access.inside));
}

pub fn call(codec: &mut impl Codec, nest: &Nest, call: &mut Call) {
    optional!(codec, call; name);
    codec.field("level", &mut call.level, Level::Seq);
    flags!(codec, call; touches_program only_reads);
    codec.field("line", &mut call.span.line, line_of(nest, call.inside));
}

fn line_of(nest: &Nest, inside: Option<LoopId>) -> u32 {
    inside.map_or(0, |id| nest.loops[id].span.line)
}
