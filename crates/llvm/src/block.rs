//! Basic blocks, and edits to the edges between them.

use crate::sys::{core::*, prelude::LLVMBasicBlockRef};
use crate::{Builder, Opcode, Value};
use std::collections::HashSet;
use std::iter;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Block(pub(crate) LLVMBasicBlockRef);

impl Block {
    pub fn as_value(self) -> Value {
        // SAFETY: the block is live.
        Value(unsafe { LLVMBasicBlockAsValue(self.0) })
    }

    pub fn function(self) -> Value {
        Value::of(self.basic().get_parent().expect("a block lies in a function"))
    }

    pub(crate) fn first(self) -> Option<Value> {
        self.walk().next()
    }

    fn walk(self) -> impl Iterator<Item = Value> {
        iter::successors(self.basic().get_first_instruction(), |at| at.get_next_instruction()).map(Value::of)
    }

    pub fn instructions(self) -> Vec<Value> {
        self.walk().collect()
    }

    pub fn phis(self) -> Vec<Value> {
        self.walk().take_while(|at| at.is(Opcode::Phi)).collect()
    }

    /// The first instruction after the phis.
    pub fn start(self) -> Value {
        self.walk().find(|at| !at.is(Opcode::Phi)).expect("the block is finished")
    }

    pub fn try_terminator(self) -> Option<Value> {
        self.basic().get_terminator().map(Value::of)
    }

    pub fn terminator(self) -> Value {
        self.try_terminator().expect("the block is finished")
    }

    pub fn successors(self) -> Vec<Block> {
        self.try_terminator().map_or_else(Vec::new, Value::successors)
    }

    /// Each successor once, the last first.
    pub fn targets(self) -> Vec<Block> {
        let mut seen = HashSet::new();
        self.successors().into_iter().rev().filter(|&target| seen.insert(target)).collect()
    }

    /// One entry for each edge.
    pub fn predecessors(self) -> Vec<Block> {
        self.as_value().users().into_iter().filter(|user| user.is_instruction()).map(Value::block).collect()
    }

    /// A new, empty block that is printed after this one.
    pub fn sibling(self, name: &str) -> Block {
        let block = self.function().append_block(name);
        block.basic().move_after(self.basic()).expect("both lie in a function");
        block
    }

    /// Moves this block to the end of another function.
    pub fn move_to(self, function: Value) {
        assert!(function.is_function());
        self.basic().remove_from_function().expect("a block lies in a function");
        // SAFETY: `function` is a live function, and the block is live and now in none.
        unsafe { LLVMAppendExistingBasicBlock(function.0, self.0) }
    }

    /// Sends this block's edges to `from` to `to`. Phis are left alone.
    pub fn redirect(self, from: Block, to: Block) {
        self.terminator().replace_operand(from.as_value(), to.as_value());
    }

    /// Leads all this block's edges to `to` through the empty block `edge`, and mends the phis.
    pub fn split_edges(self, to: Block, edge: Block) {
        to.rename_predecessor(self, edge);
        self.redirect(to, edge);
        Builder::at_end(edge).jump(to);
        to.prune_phis();
    }

    /// Replaces the terminator by a jump. Phis are left alone.
    pub fn jump_to(self, to: Block) {
        let old = self.terminator();
        Builder::before(old).jump(to);
        old.erase();
    }

    /// Makes this block's phis take from `to` what they took from `from`.
    pub fn rename_predecessor(self, from: Block, to: Block) {
        let phis = self.phis();
        if phis.is_empty() {
            return;
        }
        // The C API has no setter for a phi's block. But replacing a block's uses also renames it in the phis of its
        // successors, so give the phis a block that is the only successor for a moment, and put the real uses back.
        // `self` would not do, as it may be `from`.
        let holder = self.sibling("");
        phis.iter().for_each(|&phi| Builder::at_end(holder).take(phi));
        let edges: Vec<(Value, usize)> = (from.as_value().users().into_iter())
            .flat_map(|user| (0..user.operand_count()).map(move |index| (user, index)))
            .filter(|&(user, index)| user.is_instruction() && user.operand(index) == from.as_value())
            .collect();
        let jump = Builder::at_end(from).jump(holder);
        from.as_value().replace_uses(to.as_value());
        jump.erase();
        for (user, index) in edges {
            user.set_operand(index, from.as_value());
        }
        let back = Builder::at_head(self);
        phis.into_iter().for_each(|phi| back.take(phi));
        holder.delete();
    }

    /// Drops what this block's phis take from blocks that no longer lead to it. Those phis are replaced by new ones.
    pub fn prune_phis(self) {
        for phi in self.phis() {
            let mut edges = self.predecessors();
            let mut claim = |block| edges.iter().position(|&edge| edge == block).map(|at| edges.swap_remove(at));
            let kept: Vec<_> = phi.incoming().into_iter().filter(|&(_, block)| claim(block).is_some()).collect();
            if kept.len() != phi.operand_count() {
                phi.replace_with(Builder::before(phi).phi(phi.ty(), &kept));
            }
        }
    }

    /// Moves `at` and what follows it to a new block, which the old one jumps to.
    pub fn split_before(at: Value) -> Block {
        let head = at.block();
        let tail = head.sibling("");
        for successor in head.successors() {
            successor.rename_predecessor(head, tail);
        }
        let builder = Builder::at_end(tail);
        for instruction in iter::successors(Some(at), |at| at.next()).collect::<Vec<_>>() {
            builder.take(instruction);
        }
        Builder::at_end(head).located_as(at).jump(tail);
        tail
    }

    /// Frees a block that nothing leads to.
    fn delete(self) {
        // SAFETY: it is live until here, and by the rule for handles no copy of this one is used again.
        unsafe { self.basic().delete() }.expect("a block lies in a function");
    }

    /// Deletes blocks that only lead to each other or away.
    pub fn erase_all(blocks: &[Block]) {
        let mut survivors: Vec<Block> = blocks.iter().flat_map(|block| block.successors()).collect();
        let doomed: std::collections::HashSet<&Block> = blocks.iter().collect();
        survivors.retain(|block| !doomed.contains(block));
        for block in blocks {
            block.instructions().into_iter().rev().for_each(Value::erase);
        }
        survivors.into_iter().for_each(Self::prune_phis);
        for block in blocks {
            // The erased instructions' debug records are deleted with the block only if a terminator holds them.
            crate::Builder::at_end(*block).unreachable();
            block.delete();
        }
    }
}
