//! Moves a compute region into a function of its own, whose parameters are the region's variables.

use crate::operator::scalar_type;
use crate::redirect::{Footprint, before_use};
use accc_ir::directive::Kind;
use accc_ir::program::{Attribute, Holder, Program, Region, Variable};
use accc_ir::types::{Scalar, Shape};
use accc_ir::{Table, VariableId};
use accc_lift::nest::Parameter;
use accc_lift::{Captures, Site, Source, Storage, intrinsic};
use accc_llvm::{Block, Builder, Module, Opcode, Place, Type, Value, ValueMap, clone_blocks};
use std::collections::HashSet;

/// An outlined region. Once its kernels are cut out, what is left of the function launches them.
#[derive(Clone)]
pub struct Template {
    pub name: String,
    pub parameters: Vec<Parameter>,
    pub types: Vec<Type>,
}

/// The host function keeps the construct's markers, with nothing between them. Its old blocks become unreachable.
pub fn outline(module: &Module, program: &Program, region: &Region, captures: &Captures, site: &Site) -> Template {
    let mut signature = vec![(Parameter::Construct, Type::ptr()), (Parameter::Operands, Type::ptr())];
    for (id, variable) in region.variables.iter() {
        match variable.attribute {
            Attribute::Mapped(_) => signature.push((Parameter::Device(id), Type::ptr())),
            _ => signature.extend(
                words(variable, &captures.sources[id])
                    .into_iter()
                    .map(|(offset, ty)| (Parameter::Value(id, offset), ty)),
            ),
        }
        signature.push((Parameter::Host(id), Type::ptr()));
    }
    let (parameters, types): (Vec<_>, Vec<_>) = signature.into_iter().unzip();
    let origin = site.begin.function();
    let function = module.add_function("accc.launcher", Type::void().function(&types));
    inherit_processor(function, origin);

    let builder = Builder::at_end(function.append_block("entry"));
    let arguments: Vec<(Parameter, Value)> = parameters.iter().copied().zip(function.parameters()).collect();
    let homes: Table<VariableId, Value> = region
        .variables
        .iter()
        .map(|(id, variable)| home(&builder, id, variable, &captures.sources[id], &arguments))
        .collect();
    let mut map = ValueMap::default();
    for (root, storage) in &captures.roots {
        map.insert(*root, rebuild(&builder, region, &homes, storage));
    }
    for (id, stand_in) in separate_members(module, region, captures, site) {
        map.insert(stand_in, homes[id]);
    }
    let blocks = site.blocks();
    let used = blocks.iter().flat_map(|block| block.instructions()).flat_map(Value::operands);
    for slot in used.filter(|slot| slot.is(Opcode::Alloca) && slot.block() == origin.entry()) {
        if map.find(slot).is_none() {
            let local = builder.local(slot.allocated_type());
            local.set_alignment(slot.alignment());
            local.set_name(&slot.name());
            map.insert(slot, local);
        }
    }
    let exit = function.append_block("exit");
    site.ends.iter().for_each(|end| map.insert_block(end.block(), exit));
    clone_blocks(&blocks, function, &mut map);
    for storage in module.calls_to(intrinsic::STORAGE) {
        map.find(storage).inspect(|copy| copy.set_name(&storage.name()));
    }
    builder.jump(map.block(site.entry()));
    builder.go_to_end(exit);
    report_results(&builder, program, region, &homes);
    builder.finish(None);
    substitute_constants(function, &map);
    function.adopt_locations(module, origin);
    bypass(site, &blocks);
    Template { name: function.name(), parameters, types }
}

/// Makes the region reach each member that is a variable of its own through a value that stands for its address.
fn separate_members(module: &Module, region: &Region, captures: &Captures, site: &Site) -> Vec<(VariableId, Value)> {
    let mut stand_ins = Vec::new();
    for (id, variable) in region.variables.iter().filter(|(_, variable)| variable.member) {
        let Source::Memory(path) = &captures.sources[id] else { continue };
        let stand_in = Builder::before(site.begin).local(Type::i8());
        let offset = |builder: &Builder, _, distance| builder.offset(stand_in, distance);
        Footprint::member(path, &variable.ty).redirect(module, &site.instructions(), offset);
        stand_ins.push((id, stand_in));
    }
    stand_ins
}

/// A copy of an outlined function or a kernel, and the way from the original to it.
pub fn duplicate(module: &Module, function: Value, name: &str) -> (Value, ValueMap) {
    let (copy, mut map) = (module.add_function(name, function.value_type()), ValueMap::default());
    inherit_processor(copy, function);
    for (from, to) in function.parameters().into_iter().zip(copy.parameters()) {
        to.set_name(&from.name());
        map.insert(from, to);
    }
    clone_blocks(&function.blocks(), copy, &mut map);
    copy.adopt_locations(module, function);
    (copy, map)
}

/// Gives `function` the host processor of `origin`, and says that it does not throw.
pub fn inherit_processor(function: Value, origin: Value) {
    for key in ["target-cpu", "target-features", "tune-cpu", "no-trapping-math", "frame-pointer", "prefer-vector-width"]
    {
        origin.property(key).inspect(|value| function.set_property(key, value));
    }
    function.add_attribute(Place::Function, "nounwind");
    // The CPU devices' own stack traces, and a debugger's, need the tables.
    function.add_numbered_attribute(Place::Function, "uwtable", 2);
}

/// The offset and type of each parameter that carries a variable's value.
fn words(variable: &Variable, source: &Source) -> Vec<(u64, Type)> {
    match (source, &variable.ty.shape) {
        (Source::Value(value), _) => vec![(0, value.ty())],
        (_, Shape::Pointer { .. }) => vec![(0, Type::ptr())],
        (_, &Shape::Scalar(scalar)) if variable.ty.size <= 8 && !matches!(scalar, Scalar::Complex(_)) => {
            vec![(0, scalar_type(scalar))]
        }
        _ => (0..variable.ty.size).step_by(8).map(|offset| (offset, Type::i64())).collect(),
    }
}

/// What stands for a variable in the region: its address, or its value if it never had one.
fn home(
    builder: &Builder,
    id: VariableId,
    variable: &Variable,
    source: &Source,
    arguments: &[(Parameter, Value)],
) -> Value {
    let mut parts = Vec::new();
    for &(parameter, argument) in arguments {
        match parameter {
            Parameter::Device(of) | Parameter::Value(of, _) if of == id => {
                argument.set_name(&intrinsic::value_name(&variable.name))
            }
            _ => continue,
        }
        match parameter {
            Parameter::Value(_, offset) if matches!(source, Source::Memory(_)) => parts.push((offset, argument)),
            _ => return argument,
        }
    }
    let slot =
        builder.local(if let [(_, only)] = parts[..] { only.ty() } else { Type::i64().array(parts.len() as u64) });
    slot.set_alignment(16);
    slot.set_name(&intrinsic::value_name(&variable.name));
    for (offset, argument) in parts {
        builder.store(argument, builder.field(slot, offset as usize));
    }
    slot
}

/// Puts a reference or a lambda together again from its variables.
fn rebuild(builder: &Builder, region: &Region, homes: &Table<VariableId, Value>, storage: &Storage) -> Value {
    let size = match storage {
        Storage::Variable(id) => return homes[*id],
        Storage::Reference(_) => 8,
        Storage::Fields { size, .. } => *size,
    };
    let slot = builder.local(Type::i8().array(size));
    slot.set_alignment(16);
    fill(builder, region, homes, storage, slot);
    slot
}

fn fill(builder: &Builder, region: &Region, homes: &Table<VariableId, Value>, storage: &Storage, address: Value) {
    match storage {
        Storage::Variable(id) => {
            builder.copy_bytes(address, homes[*id], Value::i64(region.variables[*id].ty.size as i64), 1);
        }
        Storage::Reference(referent) => {
            builder.store(rebuild(builder, region, homes, referent), address);
        }
        Storage::Fields { fields, .. } => {
            for (offset, field) in fields {
                fill(builder, region, homes, field, builder.field(address, *offset as usize));
            }
        }
    }
}

/// Marks the last values that the host may want: those of a `kernels` region, and those that may turn out to be reductions.
fn report_results(builder: &Builder, program: &Program, region: &Region, homes: &Table<VariableId, Value>) {
    for (id, variable) in region
        .variables
        .iter()
        .filter(|(_, variable)| variable.live_after && variable.holder != Holder::CapturedByValue)
    {
        let may_reduce =
            variable.attribute == Attribute::Firstprivate && program.kind(region.construct) == Kind::Parallel;
        let ty = match variable.ty.shape {
            Shape::Scalar(Scalar::Complex(_)) if may_reduce => continue,
            Shape::Scalar(scalar) if may_reduce || variable.attribute == Attribute::CopiedScalar => scalar_type(scalar),
            _ => continue,
        };
        let name = format!("{}{}", intrinsic::RESULT, ty.to_string().replace(|c: char| !c.is_alphanumeric(), ""));
        builder.call_named(&name, Type::void(), &[Value::i32(id.0 as i64), builder.load(ty, homes[id])]);
    }
}

/// Replaces the globals that `map` holds inside constant expressions too.
fn substitute_constants(function: Value, map: &ValueMap) {
    fn rebuilt(builder: &Builder, value: Value, map: &ValueMap) -> Value {
        let Some(opcode) = value.opcode().filter(|_| value.is_constant()) else { return map.get(value) };
        let operands: Vec<Value> = value.operands().into_iter().map(|operand| rebuilt(builder, operand, map)).collect();
        match (opcode, &operands[..]) {
            (Opcode::GetElementPtr, [base, indices @ ..]) => builder.index(value.indexed_type(), *base, indices),
            (_, &[left, right]) => builder.binary(opcode, left, right),
            _ => builder.cast(opcode, operands[0], value.ty()),
        }
    }
    for user in function.instructions() {
        for (index, operand) in
            user.operands().into_iter().enumerate().filter(|(_, operand)| operand.is_constant_expression())
        {
            if operand.mentioned_globals().into_iter().any(|global| map.find(global).is_some()) {
                user.set_operand(index, rebuilt(&before_use(user, index), operand, map));
            }
        }
    }
}

/// Makes the host skip the region's blocks, and drops their code so that nothing there counts as used.
fn bypass(site: &Site, blocks: &[Block]) {
    match site.ends.first() {
        Some(end) => site.begin.block().jump_to(end.block()),
        None => {
            let jump = site.begin.block().terminator();
            Builder::before(jump).unreachable();
            jump.erase();
        }
    }
    // Clang shares a block that only holds `unreachable` among all its users.
    let mut own: Vec<Block> = blocks.iter().copied().filter(|block| !block.start().is(Opcode::Unreachable)).collect();
    // Only dead code still leads into the region, such as the step of a loop that always breaks.
    let mut doomed: HashSet<Block> = own.iter().copied().collect();
    let mut next = 0;
    while let Some(&block) = own.get(next) {
        own.extend(block.predecessors().into_iter().filter(|&from| doomed.insert(from)));
        next += 1;
    }
    Block::erase_all(&own);
}
