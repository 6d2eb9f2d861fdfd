//! Marks where the life of each local variable starts, which tells whether a loop's iterations share it.
//!
//! Clang leaves the mark out where a `goto` or a `case` can skip the declaration, and in C, after any label.

use accc_ir::marker;
use accc_lift::{Sites, intrinsic};
use accc_llvm::{Block, Builder, Flow, Machine, Module, Opcode, Type, Value};
use std::collections::{HashMap, HashSet};

pub fn mark_lifetimes(sites: &Sites) {
    let mut seen = HashSet::new();
    for function in sites.values().map(|site| site.begin.function()).filter(|&function| seen.insert(function)) {
        let declared = |at: Value| at.declarations().into_iter().map(move |(_, slot, _)| (slot, at));
        let declarations: HashMap<Value, Value> = function.instructions().into_iter().flat_map(declared).collect();
        let needs_mark = |slot: &Value| match declarations.get(slot) {
            Some(declaration) => declaration.block() != function.entry(),
            None => is_never_declared(*slot),
        };
        let slots = function.entry().instructions().into_iter().filter(|&slot| is_unmarked(slot));
        let unmarked: Vec<Value> = slots.filter(needs_mark).collect();
        if !unmarked.is_empty() {
            let flow = Flow::new(function);
            unmarked.into_iter().for_each(|slot| mark(&flow, slot, declarations.get(&slot).copied()));
        }
    }
}

/// Turns stack slots into values. LLVM ignores the marks when it does so, and a variable that only some paths assign would
/// seem to carry a value round the loop that declares it. So each life starts with a store of an undefined value.
pub(super) fn promote_locals(module: &Module, machine: &Machine) {
    const MOST_BYTES: u64 = 128;
    // An array may be a `private` copy, which a `seq` loop keeps from one iteration to the next.
    let is_small = |ty: Type| !ty.is_array() && module.size_of(ty) <= MOST_BYTES;
    for start in module.calls_to("llvm.lifetime.start.p0") {
        let slot = start.operand(0);
        if slot.is(Opcode::Alloca) && is_small(slot.allocated_type()) {
            Builder::after(start).store(slot.allocated_type().undefined(), slot);
        }
    }
    module.run("function(sroa<modify-cfg>)", machine);
    let is_left_over = |it: &Value| it.is(Opcode::Store) && it.operand(0).is_undefined() && !it.is_volatile();
    module.definitions().into_iter().flat_map(Value::instructions).filter(is_left_over).for_each(Value::erase);
}

fn is_unmarked(slot: Value) -> bool {
    slot.is(Opcode::Alloca)
        && !slot.name().starts_with("__accc_")
        && !slot.users().into_iter().any(|user| intrinsic::is(user, "llvm.lifetime.start"))
}

/// A declaration that is always skipped leaves no debug record, and only its name tells it from Clang's temporaries.
fn is_never_declared(slot: Value) -> bool {
    let name = slot.name();
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_temporary = matches!(stem, "" | "tmp" | "coerce" | "retval") || name.contains(['.', '-']);
    !is_temporary && (slot.allocated_type().is_array() || slot.allocated_type().is_struct())
}

/// The mark goes at the declaration, or if a jump can skip that on the way to a use, before the jump. With no
/// declaration, it goes outside all loops but those that a directive governs.
fn mark(flow: &Flow, slot: Value, declaration: Option<Value>) {
    let blocks = slot.users().into_iter().chain(declaration).map(Value::block);
    let blocks: Vec<Block> = blocks.filter(|&block| flow.reaches(block)).collect();
    let is_governed = |index: usize| {
        let mut own = flow.loops[index].instructions().into_iter().filter(|it| flow.loop_of(it.block()) == Some(index));
        own.any(|call| call.calls_named(marker::ITERATION))
    };
    let suits = |&block: &Block| {
        blocks.iter().all(|&used| flow.dominates(block, used))
            && (declaration.is_some() || flow.loop_of(block).is_none_or(is_governed))
    };
    let mut dominators = std::iter::successors(blocks.first().copied(), |&block| Some(flow.dominator(block)));
    let Some(block) = dominators.find(suits) else { return };
    let is_place = |at: &Value| Some(*at) == declaration || *at == block.terminator() || at.operands().contains(&slot);
    let place = block.instructions().into_iter().find(is_place).expect("a block has a terminator");
    if !place.is(Opcode::Phi) {
        Builder::before(place).call_named("llvm.lifetime.start.p0", Type::void(), &[slot]);
    }
}
