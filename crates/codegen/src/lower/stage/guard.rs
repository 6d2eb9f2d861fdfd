//! Staging under a branch that skips whole iterations. All of a gang's threads must go round the staged loop, so the branch
//! is decided first, and then only says which iterations keep their results.

use crate::lower::body::{Body, Position};
use crate::lower::grid::Grid;
use crate::lower::team::{Team, shared_memory};
use accc_llvm::{Block, Builder, IntPredicate, Type, Value};

/// For a column or a row in which no iteration has work.
const IDLE: i64 = -1;

/// Which columns and rows of a patch have work. What any other would read may not exist.
pub struct StandIns {
    /// For each axis, a table in shared memory with each offset that has work, and otherwise [`IDLE`].
    tables: [Value; 2],
    /// For each axis, some offset that has work.
    pub busy: [Value; 2],
    has_work: Value,
}

impl StandIns {
    /// `lines` has the offsets of the thread's columns and rows, each with whether the thread has work there.
    pub fn find(grid: &Grid<'_>, patch: [u64; 2], lines: [Vec<(Value, Value)>; 2]) -> Self {
        let (builder, words) = (grid.distribution.builder, patch[0] + patch[1] + 2);
        let memory = shared_memory(grid.distribution.module, "accc.stand_ins", 4 * words).in_address_space(0);
        let word = |table: Value, index: Value| builder.index(Type::i32(), table, &[index]);
        let at = |index: u64| word(memory, Value::i64(index as i64));
        let (busy, tables) = ([0, 1].map(at), [2, 2 + patch[0]].map(at));

        let [thread, threads] = grid.threads.place(builder, Team::Gang);
        grid.threads.barrier(builder, Team::Gang);
        builder.each([thread, Value::i64(words as i64), threads], |index| {
            builder.store(Value::i32(IDLE), word(memory, index));
        });
        grid.threads.barrier(builder, Team::Gang);
        for (axis, own) in lines.into_iter().enumerate() {
            for (offset, has_work) in own {
                // Any of the threads that store here may win.
                builder.when(has_work, || [word(tables[axis], offset), busy[axis]].map(|to| builder.store(offset, to)));
            }
        }
        grid.threads.barrier(builder, Team::Gang);
        let busy = busy.map(|from| builder.load(Type::i32(), from));
        Self { tables, busy, has_work: builder.compare(IntPredicate::NE, busy[0], Value::i32(IDLE)) }
    }

    pub fn has_work(&self) -> Value {
        self.has_work
    }

    /// `offset` if it has work, and otherwise one that has.
    pub fn of(&self, builder: &Builder, axis: usize, offset: Value) -> Value {
        let own = builder.load(Type::i32(), builder.index(Type::i32(), self.tables[axis], &[offset]));
        builder.select(builder.equal(own, Value::i32(IDLE)), self.busy[axis], own)
    }
}

/// The body's first branch, and which of its successors leads to the loop at `header`.
fn branch(body: &Body, header: Block) -> (Value, usize) {
    let flow = body.flow();
    let mut ends = flow.order.iter().map(|block| block.terminator());
    let branch = ends.find(|end| end.condition().is_some()).expect("the plan found the guard");
    (branch, usize::from(!flow.dominates(branch.successors()[0], header)))
}

/// Whether the iteration with these `positions` gets to the loop at `header`.
pub fn passes(builder: &Builder, body: &Body, header: Block, positions: &[Position]) -> Value {
    let (branch, taken) = branch(body, header);
    let condition = builder.freeze(body.replay(builder, &body.flow(), positions).value(branch.operand(0)));
    if taken == 0 { condition } else { builder.not(condition) }
}

/// Makes every iteration get to the loop at `header`. Only those that are [`Body::active`] make `private_reads`.
pub fn remove(body: &Body, header: Block, private_reads: &[Value]) {
    let ((branch, taken), before) = (branch(body, header), body.blocks());
    branch.block().jump_to(branch.successors()[taken]);
    let after = body.blocks();
    for dead in before.into_iter().filter(|block| !after.contains(block)) {
        dead.jump_to(dead);
    }
    after.into_iter().for_each(Block::prune_phis);
    for &read in private_reads {
        let builder = Builder::before(read);
        read.replace_with(builder.either(body.active, || vec![builder.copy(read)], || vec![read.ty().zero()])[0]);
    }
}

/// Up to 64 conditions as one word, with the first in the lowest bit.
pub fn bits(builder: &Builder, conditions: impl Iterator<Item = Value>) -> Value {
    let bit = |(index, holds): (usize, Value)| builder.select(holds, Value::i64(1 << index), Value::i64(0));
    conditions.enumerate().map(bit).fold(Value::i64(0), |all, bit| builder.or(all, bit))
}
