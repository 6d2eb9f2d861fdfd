//! Finds which blocks of a region form each kernel.

use super::results::EPILOGUE;
use crate::record::{LAUNCHER_LOCAL, word};
use accc_ir::program::Region;
use accc_lift::intrinsic;
use accc_lift::nest::{Effect, Handles, effect, is_pure};
use accc_llvm::{Block, Builder, Flow, Module, NaturalLoop, Opcode, Type, Value, reachable};
use std::collections::HashSet;

/// Blocks with one way in.
pub struct Piece {
    /// The entry comes first, and has one predecessor.
    pub blocks: Vec<Block>,
    pub scheduled: Option<usize>,
    pub line: Option<u32>,
}

impl Piece {
    fn between(entry: Block, end: Option<Block>, scheduled: Option<usize>, line: Option<u32>) -> Self {
        let stays = |next: &Block| Some(*next) != end && next.as_value().name() != EPILOGUE;
        Self {
            blocks: reachable(entry, |block| block.successors().into_iter().filter(stays).collect()),
            scheduled,
            line,
        }
    }

    pub fn defines(&self, value: Value) -> bool {
        value.is_instruction() && self.blocks.contains(&value.block())
    }

    fn uses(&self, address: Value) -> bool {
        address
            .users()
            .into_iter()
            .any(|user| self.defines(user) || (user.is(Opcode::GetElementPtr) && self.uses(user)))
    }

    /// Whether the piece uses an address that code outside it works out from `base`.
    pub fn takes_address_from(&self, base: Value) -> bool {
        let derives = |user: &Value| {
            let opcodes = [Opcode::GetElementPtr, Opcode::Phi, Opcode::Select, Opcode::Freeze];
            opcodes.into_iter().any(|opcode| user.is(opcode)) && !self.defines(*user)
        };
        let (mut seen, mut pending) = (HashSet::new(), vec![base]);
        while let Some(address) = pending.pop() {
            pending.extend(address.users().into_iter().filter(|user| derives(user) && seen.insert(*user)));
        }
        seen.iter().any(|address| address.users().into_iter().any(|user| self.defines(user)))
    }

    pub fn instructions(&self) -> Vec<Value> {
        self.blocks.iter().flat_map(|block| block.instructions()).collect()
    }
}

/// Gives the stack slots an entry block of their own, and returns the block after it.
fn body(function: Value) -> Block {
    let (entry, fixed) = (function.entry(), |slot: &Value| slot.is_fixed_slot());
    let first =
        entry.instructions().into_iter().find(|instruction| !fixed(instruction)).expect("a block has a terminator");
    let body = Block::split_before(first);
    body.instructions().into_iter().filter(fixed).for_each(|slot| slot.move_before(entry.terminator()));
    body
}

pub fn whole(function: Value) -> Piece {
    Piece::between(body(function), None, Some(0), None)
}

pub fn of_loops(function: Value, region: &Region, handles: &Handles) -> Vec<Piece> {
    body(function);
    let mut pieces = Vec::new();
    for (index, plan) in region.schedule.plans.iter().enumerate() {
        let root = plan.root.expect("each kernel of a region that has several is a loop");
        let flow = Flow::new(function);
        let natural = flow
            .loops
            .iter()
            .find(|natural| natural.header == handles.loops[root].header)
            .expect("the loop is still there");
        let token = handles.loops[root].token.filter(|token| token.users().iter().any(|user| user.operand_count() > 2));
        let overwritten: Vec<Value> = plan.overwritten.iter().map(|&read| handles.accesses[read]).collect();
        pieces.push(Piece {
            scheduled: Some(index),
            line: Some(region.nest.loops[root].span.line),
            ..around(natural, token, &overwritten)
        });
    }
    let taken = |pieces: &[Piece], block: Block| pieces.iter().any(|piece| piece.blocks.contains(&block));
    let flow = Flow::new(function);
    let mut loops: Vec<&NaturalLoop> = Vec::new();
    for natural in &flow.loops {
        let free = !natural.blocks.iter().any(|&block| taken(&pieces, block))
            && !loops.iter().any(|outer| outer.contains(natural.header));
        if free && natural.instructions().into_iter().any(touches_device) {
            loops.push(natural);
        }
    }
    for natural in loops {
        let entry = Block::split_before(natural.preheader().expect("loops are simplified").terminator());
        pieces.push(Piece {
            blocks: [&[entry], &natural.blocks[..]].concat(),
            scheduled: None,
            line: line_of(natural.header.terminator()),
        });
    }
    for block in Flow::new(function).order.into_iter().filter(|block| block.as_value().name() != EPILOGUE) {
        let touching: Vec<Value> =
            block.instructions().into_iter().filter(|&instruction| touches_device(instruction)).collect();
        if let (false, Some(&first), Some(&last)) = (taken(&pieces, block), touching.first(), touching.last()) {
            Block::split_before(last.next().expect("a terminator touches nothing"));
            pieces.push(Piece { blocks: vec![Block::split_before(first)], scheduled: None, line: line_of(first) });
        }
    }
    pieces
}

fn line_of(instruction: Value) -> Option<u32> {
    Some(accc_lift::span_of(instruction).line).filter(|&line| line != 0)
}

/// `acc_on_device` has no effect, but its answer depends on who asks.
fn touches_device(instruction: Value) -> bool {
    effect(instruction) != Effect::None || instruction.calls_named("acc_on_device")
}

/// A loop, with the reads that lead up to it unless it overwrites them, and with its private memory and reductions if it
/// has a token for those.
fn around(natural: &NaturalLoop, token: Option<Value>, overwritten: &[Value]) -> Piece {
    let preheader = natural.preheader().expect("loops are simplified");
    let from = token.unwrap_or(preheader.terminator());
    let is_quiet = |instruction: &Value| match effect(*instruction) {
        Effect::None => !instruction.is(Opcode::Phi) && !intrinsic::is_any(*instruction),
        Effect::Reads => instruction.is(Opcode::Load) && !overwritten.contains(instruction),
        Effect::Acts => false,
    };
    let run_up = std::iter::successors(from.previous(), |instruction| instruction.previous()).take_while(is_quiet);
    let first = run_up.filter(|&instruction| effect(instruction) == Effect::Reads).last().unwrap_or(from);
    let exits = natural.exits();
    let entry = Block::split_before(first);
    let [(_, exit)] = exits[..] else {
        let inside: HashSet<Block> = exits.iter().map(|&(_, to)| to).collect();
        return Piece {
            blocks: reachable(entry, |block| {
                block.successors().into_iter().filter(|to| !inside.contains(to)).collect()
            }),
            scheduled: None,
            line: None,
        };
    };
    let is_last_step = |user: &Value| token.is_some_and(|token| user.is_call() && user.operands().contains(&token));
    let straight = std::iter::successors(Some(exit), |block| {
        Some(block.successors()).filter(|next| next.len() == 1 && next[0].predecessors().len() == 1).map(|next| next[0])
    });
    let mut end = straight
        .flat_map(Block::instructions)
        .filter(is_last_step)
        .last()
        .and_then(Value::next)
        .unwrap_or(exit.start());
    if end.is(Opcode::Store) && intrinsic::as_combine(end.operand(0)).is_some() {
        end = end.next().expect("a store ends no block");
    }
    let piece = Piece::between(entry, Some(Block::split_before(end)), None, None);
    for instruction in entry.instructions().into_iter().filter(|&instruction| instruction != entry.terminator()) {
        if is_pure(instruction)
            && !touches_device(instruction)
            && !instruction.operands().into_iter().any(|operand| piece.defines(operand))
        {
            instruction.move_before(entry.predecessors()[0].terminator());
        }
    }
    piece
}

/// Gives each piece the private memory that only it uses. What several use becomes device memory that the host allocates.
pub fn share_memory(module: &Module, function: Value, pieces: &[Piece], handles: &Handles) {
    let construct = function.parameters()[0];
    let is_memory = |local: &Value| {
        (local.is(Opcode::Alloca) && !local.name().starts_with(LAUNCHER_LOCAL)) || local.calls_named(intrinsic::STORAGE)
    };
    for local in function.instructions().into_iter().filter(is_memory) {
        if pieces.iter().any(|piece| piece.defines(local)) {
            continue;
        }
        let scope = handles.locals.iter().find(|&&(other, _)| other == local).and_then(|&(_, scope)| scope);
        // A sequential loop's reduction sets up and combines its private copy in kernels of their own.
        let is_shared = pieces.iter().filter(|piece| piece.uses(local)).count() > 1;
        let is_private = |piece: &&Piece| {
            pieces.len() == 1 && piece.line.is_none()
                || !is_shared && scope.is_some_and(|scope| piece.blocks.contains(&handles.loops[scope].header))
        };
        if let Some(piece) = pieces.iter().find(is_private) {
            move_into(piece, local, piece.blocks[0].start());
            continue;
        }
        let builder = Builder::before(local);
        let bytes = match local.is(Opcode::Alloca) {
            true => builder.mul(
                builder.resize(local.operand(0), Type::i64(), false),
                word(module.size_of(local.allocated_type())),
            ),
            false => local.operand(1),
        };
        local.replace_with(builder.call_named(accc_abi::TEMPORARY, Type::ptr(), &[construct, bytes]));
    }
    let on_host = |call: &Value| !pieces.iter().any(|piece| piece.defines(*call));
    for call in function
        .instructions()
        .into_iter()
        .rev()
        .filter(|&call| intrinsic::is_any(call) || intrinsic::is(call, "llvm.stack"))
        .filter(on_host)
    {
        call.erase();
    }
}

/// Moves private memory, and the addresses in it that were worked out ahead of the piece, to its start.
fn move_into(piece: &Piece, value: Value, start: Value) {
    value.move_before(start);
    for user in value.users().into_iter().filter(|&user| user.is(Opcode::GetElementPtr) && !piece.defines(user)) {
        move_into(piece, user, start);
    }
}
