//! Dominators and natural loops, which LLVM's C API does not offer.

use crate::{Block, Opcode, Value};
use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

/// The blocks that `next` leads to from `start`, in reverse postorder.
pub fn reachable(start: Block, mut next: impl FnMut(Block) -> Vec<Block>) -> Vec<Block> {
    let (mut order, mut seen) = (Vec::new(), HashSet::from([start]));
    let mut stack = vec![(start, next(start))];
    while let Some((block, rest)) = stack.last_mut() {
        match rest.pop() {
            Some(successor) if seen.insert(successor) => stack.push((successor, next(successor))),
            Some(_) => {}
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

#[derive(Clone, Debug)]
pub struct NaturalLoop {
    pub header: Block,
    pub latches: Vec<Block>,
    /// In reverse postorder, with the blocks of inner loops and the dead ends, such as a failed `assert`, inside it.
    pub blocks: Vec<Block>,
    members: HashSet<Block>,
    pub parent: Option<usize>,
}

impl NaturalLoop {
    pub fn contains(&self, block: Block) -> bool {
        self.members.contains(&block)
    }

    pub fn defines(&self, value: Value) -> bool {
        value.is_instruction() && self.contains(value.block())
    }

    /// The edges that leave the loop, other than to a dead end.
    pub fn exits(&self) -> Vec<(Block, Block)> {
        let edges = self.blocks.iter().flat_map(|&from| from.successors().into_iter().map(move |to| (from, to)));
        edges.filter(|&(_, to)| !self.contains(to) && !to.start().is(Opcode::Unreachable)).collect()
    }

    /// The one block outside the loop that leads to its header.
    pub fn preheader(&self) -> Option<Block> {
        let outside: Vec<Block> = self.header.predecessors().into_iter().filter(|&from| !self.contains(from)).collect();
        (outside.len() == 1).then(|| outside[0])
    }

    pub fn instructions(&self) -> Vec<Value> {
        self.blocks.iter().flat_map(|block| block.instructions()).collect()
    }
}

/// A snapshot of a function's control flow.
pub struct Flow {
    /// The reachable blocks, in reverse postorder.
    pub order: Vec<Block>,
    /// Outer loops come before their inner loops.
    pub loops: Vec<NaturalLoop>,
    position: HashMap<Block, usize>,
    dominator: Vec<usize>,
    innermost: HashMap<Block, usize>,
}

impl Flow {
    pub fn new(function: Value) -> Self {
        Self::from_block(function.entry())
    }

    /// The flow of the blocks that `entry` leads to.
    pub fn from_block(entry: Block) -> Self {
        let order = reachable(entry, Block::successors);
        let position = order.iter().enumerate().map(|(index, &block)| (block, index)).collect();
        let mut flow = Self { order, loops: Vec::new(), position, dominator: Vec::new(), innermost: HashMap::new() };
        flow.find_dominators();
        flow.find_loops();
        flow
    }

    fn predecessors(&self, block: Block) -> Vec<Block> {
        block.predecessors().into_iter().filter(|from| self.position.contains_key(from)).collect()
    }

    /// Iterates to a fixed point in reverse postorder, after Cooper, Harvey and Kennedy.
    fn find_dominators(&mut self) {
        const UNKNOWN: usize = usize::MAX;
        self.dominator = vec![UNKNOWN; self.order.len()];
        self.dominator[0] = 0;
        let mut changed = true;
        while changed {
            changed = false;
            for index in 1..self.order.len() {
                let sources = self.predecessors(self.order[index]).into_iter().map(|from| self.position[&from]);
                let known = sources.filter(|&from| self.dominator[from] != UNKNOWN);
                let meet = known.reduce(|a, b| self.meet(a, b)).expect("a reachable block has an earlier predecessor");
                changed |= std::mem::replace(&mut self.dominator[index], meet) != meet;
            }
        }
    }

    fn meet(&self, mut a: usize, mut b: usize) -> usize {
        while a != b {
            let later = if a > b { &mut a } else { &mut b };
            *later = self.dominator[*later];
        }
        a
    }

    fn find_loops(&mut self) {
        let dead_ends = self.dead_ends();
        for header in self.order.clone() {
            let latches: Vec<Block> =
                self.predecessors(header).into_iter().filter(|&from| self.dominates(header, from)).collect();
            if latches.is_empty() {
                continue;
            }
            let (mut members, mut pending) = (HashSet::from([header]), latches.clone());
            while let Some(block) = pending.pop() {
                if members.insert(block) {
                    pending.extend(self.predecessors(block));
                }
            }
            // The loop's own test leads to what follows the loop, even if that ends in `exit()`.
            for &(block, _) in dead_ends.iter().filter(|&&(_, earliest)| earliest > self.position[&header]) {
                let is_inside = |from: Block| from != header && members.contains(&from);
                let mut ways_in = self.predecessors(block).into_iter().filter(|&from| !self.dominates(block, from));
                if ways_in.all(is_inside) {
                    members.insert(block);
                }
            }
            let mut blocks: Vec<Block> = members.iter().copied().collect();
            blocks.sort_by_key(|block| self.position[block]);
            let parent = self.loop_of(header);
            self.innermost.extend(blocks.iter().map(|&block| (block, self.loops.len())));
            self.loops.push(NaturalLoop { header, latches, blocks, members, parent });
        }
    }

    /// The blocks from which the function cannot return, in order, each with the position of the earliest block that it
    /// leads to. Such a path may hold a loop, as to word a message.
    fn dead_ends(&self) -> Vec<(Block, usize)> {
        let returns = |block: &Block| block.successors().is_empty() && !block.terminator().is(Opcode::Unreachable);
        let goals = self.order.iter().copied().filter(returns).map(|block| (block, None));
        let mut earliest = HashMap::new();
        for (goal, position) in goals.chain(self.order.iter().copied().zip((0..).map(Some))) {
            let mut pending = vec![goal];
            while let Some(block) = pending.pop() {
                if let Entry::Vacant(unknown) = earliest.entry(block) {
                    unknown.insert(position);
                    pending.extend(self.predecessors(block));
                }
            }
        }
        self.order.iter().filter_map(|&block| Some((block, earliest[&block]?))).collect()
    }

    pub fn reaches(&self, block: Block) -> bool {
        self.position.contains_key(&block)
    }

    pub fn dominates(&self, a: Block, b: Block) -> bool {
        self.meet(self.position[&a], self.position[&b]) == self.position[&a]
    }

    /// The immediate dominator; the entry's is itself.
    pub fn dominator(&self, block: Block) -> Block {
        self.order[self.dominator[self.position[&block]]]
    }

    /// The loop that starts at `header`.
    pub fn loop_at(&self, header: Block) -> &NaturalLoop {
        self.loops.iter().find(|natural| natural.header == header).expect("the loop is still there")
    }

    /// The innermost loop that holds `block`, as an index into [`Self::loops`].
    pub fn loop_of(&self, block: Block) -> Option<usize> {
        self.innermost.get(&block).copied()
    }

    /// The loops that hold `block`, innermost first.
    pub fn loops_around(&self, block: Block) -> impl Iterator<Item = usize> {
        std::iter::successors(self.loop_of(block), |&index| self.loops[index].parent)
    }
}
