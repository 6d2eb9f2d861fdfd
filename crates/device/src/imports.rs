//! Host symbols in device code, which reads their addresses from the module's import table.
//!
//! A variable's entry holds the address of its device copy. The entry of a function, a virtual table or type
//! information holds the host's own address, which device code only compares and stores. A constant table with such an
//! address in it cannot be complete when it is loaded, so the code that uses it fills it in first.

use crate::graph::{called_from, closure, constant_operands, direct_callee};
use crate::indirect::is_virtual_table;
use crate::names::{demangle, variable_name};
use accc_abi::ImportKind;
use accc_llvm::{Builder, Linkage, Module, Node, Opcode, Place, Type, Value};
use std::collections::{BTreeMap, HashMap};

/// NVPTX's constant bank, whose words an instruction reads at no cost.
const TABLE_SPACE: u32 = 4;
const GLOBAL_SPACE: u32 = 1;

pub struct Import {
    /// The function or variable in the host module.
    pub symbol: String,
    pub kind: ImportKind,
    /// The name for people.
    pub name: String,
    pub bytes: u64,
}

fn import_kind(global: Value) -> Option<ImportKind> {
    if global.is_function() || is_virtual_table(global) || global.name().starts_with("_ZTI") {
        return Some(ImportKind::HostAddress);
    }
    global.is_declaration().then_some(ImportKind::DeviceAddress)
}

/// The globals in the contents of a constant that the device has a copy of.
fn contents(global: Value) -> Vec<Value> {
    let data = (global.is_variable() && import_kind(global).is_none()).then(|| global.initializer()).flatten();
    data.map_or_else(Vec::new, Value::mentioned_globals)
}

fn globals_in(function: Value) -> Vec<Value> {
    let constants = function.instructions().into_iter().flat_map(constant_operands);
    constants.flat_map(|(_, constant)| constant.mentioned_globals()).collect()
}

/// Rewrites `functions` and defines the table. Returns the imports, and for each kernel the variables among them that
/// it reaches, each with whether it may be written.
pub(crate) fn lower(
    module: &Module,
    functions: &[Value],
    kernels: &[Value],
    table_name: &str,
) -> (Vec<Import>, Vec<Vec<(usize, bool)>>) {
    let direct: Vec<Vec<Value>> = functions.iter().map(|&function| globals_in(function)).collect();
    let all = closure(&direct.concat(), contents);
    let imported: Vec<Value> = all.iter().copied().filter(|&global| import_kind(global).is_some()).collect();
    let numbers: HashMap<Value, usize> = imported.iter().copied().zip(0..).collect();

    let mut variables: HashMap<Value, Vec<(usize, bool)>> = HashMap::new();
    for (&function, direct) in functions.iter().zip(&direct) {
        let named = closure(direct, |_| Vec::new());
        let in_tables = closure(&named.iter().flat_map(|&global| contents(global)).collect::<Vec<_>>(), contents);
        let uses = named.into_iter().map(|global| (global, false)).chain(in_tables.into_iter().map(|it| (it, true)));
        let uses = uses.filter(|&(global, _)| import_kind(global) == Some(ImportKind::DeviceAddress));
        let written = |global: Value, escaped| !global.is_read_only() && (escaped || may_write(global, function));
        variables
            .insert(function, uses.map(|(global, escaped)| (numbers[&global], written(global, escaped))).collect());
    }
    let reached_by = |&kernel: &Value| {
        let mut merged = BTreeMap::new();
        for &(import, written) in called_from(&[kernel]).iter().flat_map(|function| &variables[function]) {
            *merged.entry(import).or_default() |= written;
        }
        merged.into_iter().collect()
    };
    let globals = kernels.iter().map(reached_by).collect();

    keep_apart(&imported);
    let table = module.add_variable(table_name, Type::ptr().array(imported.len().max(1) as u64), TABLE_SPACE);
    table.set_initializer(Some(table.value_type().zero()));
    table.set_externally_initialized();
    table.set_alignment(8);
    let mut rewriter = Rewriter { module, table, numbers, incomplete: HashMap::new() };
    rewriter.find_incomplete(&all);
    for (&function, direct) in functions.iter().zip(&direct).filter(|(_, direct)| !direct.is_empty()) {
        rewriter.rewrite(function, direct);
    }
    (imported.into_iter().map(|global| describe(module, global)).collect(), globals)
}

fn describe(module: &Module, global: Value) -> Import {
    let symbol = global.name();
    let name = if global.is_function() { demangle(&symbol) } else { variable_name(&symbol) };
    Import {
        symbol,
        kind: import_kind(global).expect("it is imported"),
        name,
        bytes: module.size_of(global.value_type()),
    }
}

/// Records that no two variables overlap, which LLVM cannot see once their addresses come from the table.
fn keep_apart(imported: &[Value]) {
    let domain = Node::tuple(&[Node::string("accc.imports")]);
    let variables = imported.iter().filter(|&&global| import_kind(global) == Some(ImportKind::DeviceAddress));
    let scopes: Vec<_> = variables.map(|&it| (it, Node::tuple(&[Node::string(&it.name()), domain]))).collect();
    for &(variable, scope) in &scopes {
        let others: Vec<Node> = scopes.iter().map(|&(_, other)| other).filter(|&other| other != scope).collect();
        let elements =
            |pointer: Value| pointer.users().into_iter().filter(|user| user.is(Opcode::GetElementPtr)).collect();
        for pointer in closure(&[variable], elements) {
            for access in pointer.users().into_iter().filter(|it| it.accessed().is_some_and(|(at, _)| at == pointer)) {
                for (kind, added) in [("alias.scope", &[scope][..]), ("noalias", &others)] {
                    let present = access.metadata(kind).map(Node::operands).unwrap_or_default().into_iter().flatten();
                    let list: Vec<Node> = present.chain(added.iter().copied()).collect();
                    access.set_metadata(kind, Some(Node::tuple(&list)));
                }
            }
        }
    }
}

/// Whether `function`, or what it passes the address to, may change a variable.
fn may_write(variable: Value, function: Value) -> bool {
    let mut written = false;
    closure(&[variable], |pointer| {
        let mut derived = Vec::new();
        for user in pointer.users() {
            if pointer.is_constant() && user.is_instruction() && user.function() != function {
                continue;
            }
            match (user.opcode(), direct_callee(user)) {
                (None, _) => derived.extend(Some(user).filter(|user| !user.is_global())),
                (Some(Opcode::Load | Opcode::ICmp), _) => {}
                (Some(Opcode::GetElementPtr | Opcode::Phi | Opcode::Select), _) => derived.push(user),
                (_, Some(callee)) => {
                    let parameters = callee.parameters();
                    for (index, _) in user.arguments().into_iter().enumerate().filter(|&(_, passed)| passed == pointer)
                    {
                        let promised = |name| callee.has_attribute(Place::Parameter(index), name);
                        match parameters.get(index) {
                            _ if callee.name() == crate::primitive::PRINT => {}
                            Some(_) if promised("byval") || callee.is_intrinsic() && promised("readonly") => {}
                            Some(&parameter) if !callee.is_declaration() => derived.push(parameter),
                            _ => written = true,
                        }
                    }
                }
                _ => written = true,
            }
        }
        derived
    });
    written
}

/// A writable stand-in for a constant table, and the parts of it that are filled in at run time, by offset.
struct Incomplete {
    variable: Value,
    holes: Vec<(u64, Value)>,
}

struct Rewriter<'a> {
    module: &'a Module,
    table: Value,
    numbers: HashMap<Value, usize>,
    incomplete: HashMap<Value, Incomplete>,
}

impl Rewriter<'_> {
    /// A table is incomplete if it leads to an import, or to a cycle of tables, which PTX cannot write down.
    fn find_incomplete(&mut self, globals: &[Value]) {
        let cyclic = |&global: &Value| closure(&contents(global), contents).contains(&global);
        let causes: Vec<Value> = globals.iter().copied().filter(cyclic).collect();
        let is_cause = |global: &Value| self.numbers.contains_key(global) || causes.contains(global);
        let affected = |&global: &Value| closure(&contents(global), contents).iter().any(is_cause);
        let tables: Vec<Value> = globals.iter().copied().filter(affected).collect();
        for &table in &tables {
            let (mut holes, data) = (Vec::new(), table.initializer().expect("a table has contents"));
            let is_hole = |global: &Value| self.numbers.contains_key(global) || tables.contains(global);
            let variable = self.module.define("accc.table", self.punch(data, 0, &is_hole, &mut holes), false);
            variable.set_linkage(Linkage::Internal);
            variable.set_alignment(table.alignment().max(8));
            self.incomplete.insert(table, Incomplete { variable, holes });
        }
    }

    /// `data`, which lies at `offset` in its table, with zeros for the words that mention a hole.
    fn punch(
        &self,
        data: Value,
        offset: u64,
        is_hole: &dyn Fn(&Value) -> bool,
        holes: &mut Vec<(u64, Value)>,
    ) -> Value {
        let ty = data.ty();
        if !data.mentioned_globals().iter().any(is_hole) {
            return data;
        }
        if !ty.is_struct() && !ty.is_array() {
            holes.push((offset, data));
            return ty.zero();
        }
        let start = |index: usize| match ty.elements() {
            Some((element, _)) => index as u64 * self.module.size_of(element),
            None => self.module.offset_of(ty, index),
        };
        let parts = data.operands().into_iter().enumerate();
        let parts: Vec<Value> =
            parts.map(|(index, part)| self.punch(part, offset + start(index), is_hole, holes)).collect();
        ty.aggregate(&parts)
    }

    fn rewrite(&self, function: Value, mentioned: &[Value]) {
        let instructions = function.instructions();
        let entry = function.entry().instructions();
        let start = entry.iter().copied().find(|instruction| !instruction.is(Opcode::Alloca)).expect("a terminator");
        // Filling in a table splits the entry block, which must keep all stack slots of a fixed size.
        for &slot in entry.iter().skip_while(|&&instruction| instruction != start) {
            if slot.is_fixed_slot() {
                slot.move_before(start);
            }
        }
        let (builder, mut made) = (Builder::before(start), HashMap::new());
        for instruction in instructions {
            for (index, constant) in constant_operands(instruction) {
                let value = self.compute(&builder, constant, &mut made);
                if value != constant {
                    instruction.set_operand(index, value);
                }
            }
        }
        // All threads write the same values, and each reads its own, so they need not wait for each other.
        for table in closure(mentioned, contents).iter().filter_map(|global| self.incomplete.get(global)) {
            for &(offset, constant) in &table.holes {
                let value = self.compute(&builder, constant, &mut made);
                let address = builder.field(table.variable, offset as usize);
                let differs = builder.not(builder.equal(builder.load(value.ty(), address), value));
                builder.when(differs, || _ = builder.store(value, address));
            }
        }
    }

    /// The run-time value of a constant.
    fn compute(&self, builder: &Builder, constant: Value, made: &mut HashMap<Value, Value>) -> Value {
        let changes = |global: &Value| self.numbers.contains_key(global) || self.incomplete.contains_key(global);
        if !constant.mentioned_globals().iter().any(changes) {
            return constant;
        }
        if let Some(value) = made.get(&constant).copied().or(self.incomplete.get(&constant).map(|it| it.variable)) {
            return value;
        }
        let value = if let Some(&number) = self.numbers.get(&constant) {
            let space = if import_kind(constant) == Some(ImportKind::DeviceAddress) { GLOBAL_SPACE } else { 0 };
            let address = builder.load(Type::ptr_in(space), builder.field(self.table, 8 * number));
            address.set_metadata("invariant.load", Some(Node::tuple(&[])));
            if space == 0 { address } else { builder.cast(Opcode::AddrSpaceCast, address, Type::ptr()) }
        } else {
            let parts: Vec<Value> = constant.operands().into_iter().map(|it| self.compute(builder, it, made)).collect();
            let fill = |whole, (index, part)| builder.with_field(whole, index, part);
            match (constant.opcode(), &parts[..]) {
                (Some(Opcode::GetElementPtr), [base, indices @ ..]) => {
                    builder.index(constant.indexed_type(), *base, indices)
                }
                (Some(opcode), &[value]) => builder.cast(opcode, value, constant.ty()),
                (Some(opcode), _) => builder.binary(opcode, parts[0], parts[1]),
                (None, _) => parts.iter().copied().enumerate().fold(constant.ty().undefined(), fill),
            }
        };
        made.insert(constant, value);
        value
    }
}
