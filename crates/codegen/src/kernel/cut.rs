//! Moves a piece into a function of its own.

use super::pieces::Piece;
use crate::outline::inherit_processor;
use crate::value_type::describe_results;
use accc_abi::ArgumentHeader;
use accc_llvm::{Block, Builder, Flow, Module, Opcode, Place, Type, Value};
use std::collections::HashSet;

pub const HEADER_FIELDS: usize = size_of::<ArgumentHeader>() / 8;
const RESULTS: usize = std::mem::offset_of!(ArgumentHeader, results) / 8;

/// Each result has a slot of this size, after the one that says which way the piece was left.
const SLOT: usize = 32;
/// CUDA allows 4 KiB of parameters. Further inputs follow the results, in memory that the kernel can read too.
const MOST_PARAMETERS: usize = 4096 / 8;

/// Returns the call that now stands in the piece's place, the size of its results, and their [`accc_abi::ValueType`].
pub fn cut(module: &Module, piece: &Piece, name: &str, exclusive: &[Value]) -> (Value, u64, Value) {
    let (launcher, instructions) = (piece.blocks[0].function(), piece.instructions());
    let inside: HashSet<Value> = instructions.iter().copied().collect();
    let mut seen = inside.clone();
    let is_input = |operand: &Value| (operand.is_argument() || operand.is_instruction()) && seen.insert(*operand);
    let inputs: Vec<Value> = instructions.iter().flat_map(|user| user.operands()).filter(is_input).collect();
    let outputs: Vec<Value> =
        instructions.iter().copied().filter(|value| value.users().iter().any(|user| !inside.contains(user))).collect();

    let site = piece.blocks[0].predecessors()[0].sibling("launch");
    // A call must have a location, which the first instructions may lack.
    let anywhere = std::iter::once(launcher).flat_map(Value::instructions);
    let mut candidates = std::iter::once(piece.blocks[0].terminator()).chain(instructions.clone()).chain(anywhere);
    let located = candidates.find(|instruction| instruction.location().is_some());
    let host = Builder::at_end(site).located_as(located.unwrap_or(piece.blocks[0].terminator()));
    let passed: Vec<Vec<Value>> = inputs.iter().map(|&input| to_parameters(module, &host, input)).collect();
    let words = passed.concat();
    let (direct, spilled) = words.split_at(words.len().min(MOST_PARAMETERS - HEADER_FIELDS));
    let types: Vec<Type> =
        [Type::ptr(); HEADER_FIELDS].into_iter().chain(direct.iter().map(|value| value.ty())).collect();
    let unique = (0..)
        .map(|copy| if copy == 0 { name.to_owned() } else { format!("{name}_{copy}") })
        .find(|name| module.function(name).is_none());
    let kernel = module.add_function(&unique.expect("some name is free"), Type::void().function(&types));
    inherit_processor(kernel, launcher);

    let exits = split_exits(piece);
    let flow = Flow::new(launcher);
    let output_bytes = match () {
        () if !outputs.is_empty() || exits.len() > 1 => SLOT * (1 + outputs.len()),
        // The host must not run on past a kernel that stops the program.
        () => SLOT * usize::from(exits.iter().all(|(_, to)| to.successors()[0].start().is(Opcode::Unreachable))),
    };
    let (spill_offsets, result_bytes) = ((output_bytes..).step_by(8), output_bytes + 8 * spilled.len());
    let results = host.local(Type::i64().array(result_bytes as u64 / 8));
    results.set_alignment(16);
    for (&word, offset) in spilled.iter().zip(spill_offsets.clone()) {
        host.store(word, host.field(results, offset));
    }
    let arguments = [&[Value::null(), Value::null(), results], direct].concat();
    let call = host.call(kernel, &arguments);
    for (index, &output) in outputs.iter().enumerate() {
        let returned = host.load(output.ty(), host.field(results, SLOT * (1 + index)));
        output
            .users()
            .into_iter()
            .filter(|user| !inside.contains(user))
            .for_each(|user| user.replace_operand(output, returned));
    }
    piece.blocks[0].predecessors()[0].redirect(piece.blocks[0], site);
    go_on(&host, results, &exits);

    let device = Builder::at_end(kernel.append_block("entry"));
    let mut parameters = kernel.parameters();
    for (word, offset) in spilled.iter().zip(spill_offsets) {
        parameters.push(device.load(word.ty(), device.field(parameters[RESULTS], offset)));
    }
    let mut next = HEADER_FIELDS;
    for (&input, passed) in inputs.iter().zip(&passed) {
        let value = from_parameters(&device, input.ty(), &parameters[next..next + passed.len()]);
        value.set_name(&input.name());
        if exclusive.contains(&input) && next < MOST_PARAMETERS {
            kernel.add_attribute(Place::Parameter(next), "noalias");
        }
        input
            .users()
            .into_iter()
            .filter(|user| inside.contains(user))
            .for_each(|user| user.replace_operand(input, value));
        next += passed.len();
    }
    device.jump(piece.blocks[0]);
    for (way, &(from, to)) in exits.iter().enumerate() {
        let leave = Builder::at_end(kernel.append_block("leave"));
        from.redirect(to, leave.block());
        if exits.len() > 1 {
            leave.store(Value::i64(way as i64), parameters[RESULTS]);
        }
        for (index, &output) in outputs.iter().enumerate().filter(|(_, output)| flow.dominates(output.block(), from)) {
            leave.store(output, leave.field(parameters[RESULTS], SLOT * (1 + index)));
        }
        leave.finish(None);
    }
    piece.blocks.iter().for_each(|block| block.move_to(kernel));
    // Lowering takes the entry to end with its slots, so they go before the code that unpacks the parameters.
    let start = kernel.entry().instructions()[0];
    piece.blocks[0].instructions().into_iter().filter(|it| it.is_fixed_slot()).for_each(|slot| slot.move_before(start));
    kernel.adopt_locations(module, launcher);
    let slots: Vec<(u64, Value)> = (SLOT as u64..).step_by(SLOT).zip(outputs).collect();
    let result_type =
        if slots.is_empty() { Value::null() } else { describe_results(module, result_bytes as u64, &slots) };
    (call, result_bytes as u64, result_type)
}

/// Puts a block on each edge that leaves the piece, and returns each with the block that the edge comes from.
fn split_exits(piece: &Piece) -> Vec<(Block, Block)> {
    let (mut exits, inside) = (Vec::new(), HashSet::<&Block>::from_iter(&piece.blocks));
    for &from in &piece.blocks {
        for to in from.targets().into_iter().filter(|to| !inside.contains(to)) {
            let edge = to.sibling("left");
            from.split_edges(to, edge);
            exits.push((from, edge));
        }
    }
    exits
}

/// Ends the launch's block by going where the piece would have gone.
fn go_on(host: &Builder, results: Value, exits: &[(Block, Block)]) {
    let Some(((_, last), others)) = exits.split_last() else {
        host.unreachable();
        return;
    };
    for (way, &(_, to)) in others.iter().enumerate() {
        let next = host.block().sibling("");
        host.branch(host.equal(host.load(Type::i64(), results), Value::i64(way as i64)), to, next);
        host.go_to_end(next);
    }
    host.jump(*last);
}

/// Whether the host and the GPU lay out a parameter of this type alike.
fn is_plain(ty: Type) -> bool {
    ty.is_ptr() || matches!(ty.float_bits(), Some(32 | 64)) || (ty.is_int() && matches!(ty.bits(), 32 | 64))
}

/// Any other value travels as words.
fn to_parameters(module: &Module, builder: &Builder, value: Value) -> Vec<Value> {
    if is_plain(value.ty()) {
        return vec![value];
    }
    let words = module.size_of(value.ty()).div_ceil(8) as usize;
    let slot = builder.local(Type::i64().array(words as u64));
    slot.set_alignment(16);
    builder.clear_bytes(slot, Value::i64(8 * words as i64));
    builder.store(value, slot);
    (0..words).map(|index| builder.load(Type::i64(), builder.field(slot, 8 * index))).collect()
}

fn from_parameters(builder: &Builder, ty: Type, words: &[Value]) -> Value {
    if is_plain(ty) {
        return words[0];
    }
    let slot = builder.local(Type::i64().array(words.len() as u64));
    slot.set_alignment(16);
    for (index, &word) in words.iter().enumerate() {
        builder.store(word, builder.field(slot, 8 * index));
    }
    builder.load(ty, slot)
}
