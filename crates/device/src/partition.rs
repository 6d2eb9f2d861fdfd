//! Cuts a very long function into parts, since LLVM and `ptxas` take about quadratic time in a function's length.
//!
//! A part is a run of blocks with one way in. It holds whole loops and hundreds of operations, so its call costs little.

use crate::growth::{is_operation, operations};
use crate::part::{SUFFIX, outline};
use accc_llvm::{Block, Flow, Module, Opcode, Value};
use std::collections::HashSet;

/// A function of up to so many operations stays whole.
pub(crate) const LONG_FUNCTION: usize = 4000;
/// A part has between half this many operations and this many.
const PART: usize = 600;
/// Parts end between blocks, so a block is first cut to this many operations.
const LONG_BLOCK: usize = 50;

pub fn partition_long_functions(module: &Module) {
    for function in module.definitions() {
        if operations(module, function) > LONG_FUNCTION {
            // These may only name a stack slot of their own function.
            function.instructions().into_iter().filter(|&call| calls(call, "llvm.lifetime.")).for_each(Value::erase);
            function.blocks().into_iter().for_each(|block| shorten(module, block));
            find_parts(module, &Flow::new(function)).into_iter().for_each(|part| outline(module, part));
        }
    }
}

/// Whether a function of the module was cut. Such a module is given less effort.
pub(crate) fn has_parts(module: &Module) -> bool {
    module.definitions().iter().any(|function| function.name().contains(SUFFIX))
}

fn calls(instruction: Value, prefix: &str) -> bool {
    instruction.callee_name().is_some_and(|name| name.starts_with(prefix))
}

/// Going backwards moves each instruction once. The stack slots stay in the entry block.
fn shorten(module: &Module, block: Block) {
    let movable = block.instructions().into_iter().rev().take_while(|at| !at.is(Opcode::Alloca));
    let operations: Vec<Value> = movable.filter(|&at| is_operation(module, at)).collect();
    for &first in operations.iter().step_by(LONG_BLOCK).skip(1) {
        Block::split_before(first);
    }
}

fn find_parts(module: &Module, flow: &Flow) -> Vec<Vec<Block>> {
    let size = |block: &Block| block.instructions().into_iter().filter(|&at| is_operation(module, at)).count();
    let blocks: Vec<(Block, usize)> = flow.order.iter().map(|block| (*block, size(block))).collect();
    let (mut parts, mut start) = (Vec::new(), 1);
    while start < blocks.len() {
        let length = part_length(flow, &blocks[start..]);
        parts.extend(length.map(|length| flow.order[start..start + length].to_vec()));
        start += length.unwrap_or(1);
    }
    parts
}

/// How many of `blocks`, each with its operations, form the part that has the fewest ways out.
fn part_length(flow: &Flow, blocks: &[(Block, usize)]) -> Option<usize> {
    let entry = blocks[0].0;
    let around = flow.loop_of(entry).map(|index| &flow.loops[index]);
    if around.is_some_and(|natural| natural.header == entry) {
        return None;
    }
    // The blocks outside the run that lead into its middle, and those that it leads to.
    let (mut sources, mut targets) = (HashSet::new(), HashSet::new());
    let (mut inside, mut size, mut best) = (HashSet::new(), 0, None::<(usize, usize)>);
    for (index, &(block, operations)) in blocks.iter().enumerate() {
        size += operations;
        let stays = flow.dominates(entry, block) && around.is_none_or(|natural| natural.contains(block));
        if size > PART || !stays || block.instructions().into_iter().any(needs_its_frame) {
            break;
        }
        inside.insert(block);
        sources.remove(&block);
        targets.remove(&block);
        sources.extend(block.predecessors().into_iter().filter(|from| block != entry && !inside.contains(from)));
        targets.extend(block.successors().into_iter().filter(|to| !inside.contains(to)));
        if size >= PART / 2 && sources.is_empty() && best.is_none_or(|(fewest, _)| targets.len() <= fewest) {
            best = Some((targets.len(), index + 1));
        }
    }
    best.map(|(_, length)| length)
}

/// Whether an instruction would mean something else in another function.
fn needs_its_frame(instruction: Value) -> bool {
    const INTRINSICS: [&str; 4] = ["llvm.stack", "llvm.va_start", "llvm.frameaddress", "llvm.returnaddress"];
    matches!(instruction.opcode(), Some(Opcode::Alloca | Opcode::Return | Opcode::IndirectBr | Opcode::CallBr))
        || INTRINSICS.iter().any(|prefix| calls(instruction, prefix))
}
