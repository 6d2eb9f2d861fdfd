//! One file's constructs, once for each template instance, and the variables that its compute regions use.

use crate::check::{Bounds, Check};
use crate::directive::{Directive, Item, Kind, Level, Operand, ReductionOperator};
use crate::nest::{Nest, Origin, Route};
use crate::options::Optimization;
use crate::reach::Reaches;
use crate::schedule::Schedule;
use crate::types::Type;
use crate::{AccessId, BaseId, ConstructId, Table, VariableId};
use accc_abi::Clause;
use accc_diagnostics::Span;
use std::collections::BTreeMap;
use std::rc::Rc;

/// The largest firstprivate variable that travels in the kernel's parameters, in bytes.
pub const FIRSTPRIVATE_BY_VALUE: u64 = 256;

#[derive(Debug, Default)]
pub struct Program {
    /// A construct comes after those that enclose it.
    pub constructs: Table<ConstructId, Construct>,
    pub regions: Vec<Region>,
    pub routines: Vec<Routine>,
    pub reaches: Reaches,
}

#[derive(Clone, Debug)]
pub struct Construct {
    pub directive: Directive,
    /// The enclosing function, as the user would write it.
    pub function: String,
    /// The innermost construct around it in the same function.
    pub parent: Option<ConstructId>,
    /// The types of `directive.items`.
    pub types: Vec<ItemType>,
    /// The operands that are known when compiling.
    pub constants: BTreeMap<Operand, i64>,
    /// For a loop in a routine, the coarsest level that the routine may use.
    pub ceiling: Option<Level>,
}

#[derive(Clone, Debug)]
pub struct ItemType {
    /// The variable's type, or that of a section's base.
    pub whole: Rc<Type>,
    /// The element type of each dimension of a section.
    pub elements: Vec<Rc<Type>>,
    /// The offset at which a section's first dimension ends, if that is a constant.
    pub end: Option<u64>,
    /// It is a pointer with no section that stands for itself, and not for its target, because a region assigns it.
    pub pointer_itself: bool,
}

impl ItemType {
    /// The type of the values that the item holds.
    pub fn element(&self) -> &Type {
        self.elements.last().unwrap_or(&self.whole)
    }

    pub fn is_bare_pointer(&self) -> bool {
        self.elements.is_empty() && self.whole.is_pointer()
    }
}

/// One item of one construct.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ItemId {
    pub construct: ConstructId,
    pub index: usize,
}

/// How an item in a clause relates to a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// The variable, or a section of it if it is an array.
    Whole,
    /// A section of what the variable points to.
    Target,
    /// A member or element, or something reached through one.
    Part,
}

/// A variable from outside a compute region that the region uses.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    /// Of what it refers to, if it is a reference.
    pub ty: Rc<Type>,
    pub first_use: Span,
    /// The visible items that name it, innermost construct first.
    pub mentions: Vec<(ItemId, Relation)>,
    /// The region may assign it, other than as the result of a `reduction` clause.
    pub assigned: bool,
    /// The region touches it only to store the result of a `reduction` clause.
    pub only_reduced: bool,
    /// An `atomic` construct in the region names it.
    pub atomic: bool,
    pub aliasing: Aliasing,
    /// It is a scalar that a region changes on the device, so the host's copy is no guide to its value there.
    pub stale_on_host: bool,
    /// The symbol of the global that it is, or is part of.
    pub global: Option<String>,
    /// It belongs to an object that clauses map member by member.
    pub member: bool,
    /// The host may read it after the region.
    pub live_after: bool,
    /// Where the region assigns it, and where the code after the region plainly reads it.
    pub stored_then_loaded: Option<(Span, Span)>,
    pub holder: Holder,
    pub attribute: Attribute,
}

impl Variable {
    /// A local variable that no clause names, and that the region only reads.
    pub fn new(name: String, ty: Rc<Type>, first_use: Span, holder: Holder) -> Self {
        Self {
            name,
            ty,
            first_use,
            mentions: Vec::new(),
            assigned: false,
            only_reduced: false,
            atomic: false,
            aliasing: Aliasing::default(),
            stale_on_host: false,
            global: None,
            member: false,
            live_after: false,
            stored_then_loaded: None,
            holder,
            attribute: Attribute::Undecided,
        }
    }

    /// Whether the region may give it a new value.
    pub fn changes(&self) -> bool {
        self.assigned || self.only_reduced || self.live_after
    }
}

/// What the program does with a variable's address and, for a pointer, with its value.
#[derive(Clone, Copy, Debug, Default)]
pub struct Aliasing {
    pub exposure: Exposure,
    /// It is a global that a function which the region calls may use.
    pub used_by_calls: bool,
    /// The region does more with the pointer's value than store it or compare it.
    pub followed: bool,
    /// The region gives the pointer a subscript that is no constant, so it leads to an array.
    pub indexed: bool,
    /// The pointer's value may have been copied to another pointer.
    pub copied: bool,
    /// The pointer may have been computed from another: it is neither an unchanged parameter nor a fresh allocation.
    pub derived: bool,
}

/// Who may know a variable's address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exposure {
    #[default]
    Private,
    /// It is a global whose address a function may be given.
    Lent,
    /// The address is kept in a pointer, a reference or a lambda.
    Captured,
}

/// How the region reaches a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    Named,
    /// Through a C++ reference or `this`, so it may be another variable too.
    Reference,
    /// It is a lambda's own copy.
    CapturedByValue,
    /// A lambda that the region calls refers to it.
    CapturedByReference,
    /// The compiler made it, as with the length of a variable-length array.
    Hidden,
}

/// How a variable gets to the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attribute {
    Undecided,
    /// Each gang starts with the host's value.
    Firstprivate,
    /// A scalar of a `kernels` region: its value goes in, and comes back if it changes.
    CopiedScalar,
    /// The region works on the device copy that this action finds.
    Mapped(ActionId),
    /// A firstprivate pointer that holds the device address that this action finds.
    Translated(ActionId),
}

/// A data action of a compute construct.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ActionId {
    /// Indexes the construct's items.
    Written(usize),
    /// Indexes [`Region::implicit`].
    Implicit(usize),
}

/// What an action that the compiler added is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    Variable(VariableId),
    /// What a pointer points to, whatever its extent.
    Target(VariableId),
    /// The one object that a pointer points to.
    Object(VariableId),
    /// What a pointer member points to, whatever its extent.
    Member(BaseId),
    /// All elements of a `std::vector`, of which the base is the start; the next member is their end.
    Elements(BaseId),
    /// Part of what a base of the nest points to.
    Section {
        base: BaseId,
        bytes: Bounds,
        element_size: u64,
    },
}

#[derive(Clone, Debug)]
pub struct ImplicitAction {
    pub clause: Clause,
    pub subject: Subject,
    /// [`accc_abi::item_flags`].
    pub flags: u64,
    /// A visible clause already maps it, so there is nothing to report.
    pub covered: bool,
}

/// Where a reduction's result goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// A variable that is private in the region.
    Private,
    /// The private copy of another reduction.
    Reduced,
    /// Memory that is reached from this variable, by a way that is known when the region starts.
    Outside(VariableId),
    Elsewhere,
}

/// One version of a compute construct.
#[derive(Debug)]
pub struct Region {
    pub construct: ConstructId,
    pub variables: Table<VariableId, Variable>,
    /// Where the result of each `reduction` item in the region goes.
    pub destinations: Vec<(ItemId, Destination)>,
    /// The `reduction` items whose results are combined across the gangs when the region ends.
    pub gang_reductions: Vec<ItemId>,
    /// The firstprivate scalars that turned out to be reductions with no clause.
    pub implicit_reductions: Vec<(VariableId, ReductionOperator, bool)>,
    pub implicit: Vec<ImplicitAction>,
    /// The optimisations that changed its code before it was scheduled.
    pub rewrites: Vec<Optimization>,
    /// What `-Minfo` says of those, each with its line.
    pub remarks: Vec<(u32, String)>,
    /// The bases that this version takes not to overlap. The general version has none, and comes after it.
    pub apart: Vec<Route>,
    pub guard: Option<Guard>,
    pub nest: Nest,
    pub schedule: Schedule,
}

/// A fixed place in one of a region's variables, which the region may hold in a value.
#[derive(Clone, Debug)]
pub struct Place {
    /// That of the variable or member, for `-Minfo`.
    pub name: String,
    pub base: BaseId,
    pub offset: i64,
    /// Its loads and stores.
    pub accesses: Vec<AccessId>,
    pub holding: Holding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holding {
    /// It starts as an operator's identity, and is folded into the place when the region ends.
    Reduction,
    /// It is loaded when the region starts, and stored when it ends.
    Value,
}

/// What a region's rewrites rest on. If a check fails when the region starts, one thread runs it as it was written.
#[derive(Debug)]
pub struct Guard {
    pub checks: Vec<Check>,
    /// The region as it was written, which the checks speak of.
    pub nest: Nest,
}

/// A function that is built for the device and may be called there.
#[derive(Debug)]
pub struct Routine {
    pub symbol: String,
    pub name: String,
    pub span: Span,
    pub level: Level,
    /// It has no directive, and is built because device code calls it.
    pub implicit: bool,
    pub defined: bool,
    pub nest: Nest,
    pub schedule: Schedule,
}

impl Routine {
    /// One that a directive declares, and whose symbol is its name.
    pub fn new(name: String, level: Level) -> Self {
        let (span, nest, schedule) = Default::default();
        Self { symbol: name.clone(), name, span, level, implicit: false, defined: false, nest, schedule }
    }
}

impl Region {
    /// The type of the pointer that a base of `nest` is, as far as the variables' types tell.
    pub fn pointer_type<'a>(&'a self, nest: &Nest, base: BaseId) -> Option<&'a Type> {
        match nest.bases[base].origin {
            Origin::Target(id) => Some(&self.variables[id].ty),
            _ => Some(self.member_holding(nest, base)?.1),
        }
    }

    /// The path and the type of the member that a base is loaded from.
    pub fn member_holding<'a>(&'a self, nest: &Nest, base: BaseId) -> Option<(String, &'a Type)> {
        let Origin::Loaded { from, offset } = &nest.bases[base].origin else { return None };
        let offset = u64::try_from(offset.as_constant()?).ok()?;
        if let Origin::Object(id) = nest.bases[*from].origin {
            return self.variables[id].ty.member_at(offset);
        }
        let element = self.pointer_type(nest, *from)?.target()?;
        element.member_at(offset.checked_rem(element.size)?)
    }

    /// Whether it is the version that assumes nothing, for which the construct maps its data.
    pub fn is_general(&self) -> bool {
        self.apart.is_empty()
    }

    /// A further version of a region that has not been transformed yet. It has no code until it is lifted.
    pub fn assuming(&self, apart: Vec<Route>) -> Self {
        Self {
            gang_reductions: self.gang_reductions.clone(),
            implicit: self.implicit.clone(),
            rewrites: vec![Optimization::NoOverlapVersion],
            apart,
            ..Self::new(self.construct, self.variables.clone(), self.destinations.clone())
        }
    }

    /// A region of which nothing has been decided yet.
    pub fn new(
        construct: ConstructId,
        variables: Table<VariableId, Variable>,
        destinations: Vec<(ItemId, Destination)>,
    ) -> Self {
        Self {
            construct,
            variables,
            destinations,
            gang_reductions: Vec::new(),
            implicit_reductions: Vec::new(),
            implicit: Vec::new(),
            rewrites: Vec::new(),
            remarks: Vec::new(),
            apart: Vec::new(),
            guard: None,
            nest: Nest::default(),
            schedule: Schedule::default(),
        }
    }
}

impl Program {
    /// Makes `alias` a routine of the same level as the routine `symbol`, unless it is one already.
    pub fn add_alias(&mut self, symbol: &str, alias: String, defined: bool) {
        let original = self.routines.iter().find(|routine| routine.symbol == symbol);
        if let Some(original) = original.filter(|_| self.routines.iter().all(|routine| routine.symbol != alias)) {
            self.routines.push(Routine { span: original.span.clone(), defined, ..Routine::new(alias, original.level) });
        }
    }

    /// Whether a data clause on a region itself promises that the host may read the byte at `offset` from `pointer`.
    pub fn maps_target(&self, region: &Region, pointer: VariableId, offset: i64) -> bool {
        let Attribute::Translated(ActionId::Written(index)) = region.variables[pointer].attribute else { return false };
        let item = &self.constructs[region.construct].types[index];
        let Some(target_size) = item.whole.target_size() else { return false };
        (item.is_bare_pointer() || item.end == Some(target_size)) && (0..target_size as i64).contains(&offset)
    }

    pub fn item(&self, id: ItemId) -> &Item {
        &self.constructs[id.construct].directive.items[id.index]
    }

    pub fn item_type(&self, id: ItemId) -> &ItemType {
        &self.constructs[id.construct].types[id.index]
    }

    pub fn items(&self, construct: ConstructId) -> impl Iterator<Item = (ItemId, &Item)> {
        let items = self.constructs[construct].directive.items.iter().enumerate();
        items.map(move |(index, item)| (ItemId { construct, index }, item))
    }

    pub fn kind(&self, construct: ConstructId) -> Kind {
        self.constructs[construct].directive.kind
    }

    /// A construct and those around it, innermost first.
    pub fn enclosing(&self, construct: ConstructId) -> impl Iterator<Item = ConstructId> {
        std::iter::successors(Some(construct), |&inner| self.constructs[inner].parent)
    }

    /// The compute construct that a construct is or lies in.
    pub fn compute_construct(&self, construct: ConstructId) -> Option<ConstructId> {
        self.enclosing(construct).find(|&outer| self.kind(outer).is_compute())
    }
}

impl Construct {
    pub fn constant(&self, operand: Option<Operand>) -> Option<i64> {
        self.constants.get(&operand?).copied()
    }

    /// Whether a compute construct is known to have exactly one gang.
    pub fn has_one_gang(&self) -> bool {
        let sizes = &self.directive.num_gangs;
        self.directive.kind == Kind::Serial
            || (!sizes.is_empty() && sizes.iter().all(|&size| self.constant(Some(size)) == Some(1)))
    }
}
