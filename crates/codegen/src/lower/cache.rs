//! The `cache` directive: before a gang runs a block of iterations, it fetches what they read into shared memory.

use super::body::{Body, Position};
use super::team::{Team, shared_memory};
use super::tile::Grid;
use accc_ir::nest::Nest;
use accc_ir::schedule::{CachedBlock, CachedRead};
use accc_lift::nest::{Effect, Handles, effect};
use accc_llvm::{Builder, IntPredicate, Opcode, Type, Value};

pub struct Cache<'a> {
    pub blocks: &'a [CachedBlock],
    pub nest: &'a Nest,
    pub handles: &'a Handles,
}

/// The iterations that a gang is about to run.
pub struct Patch<'a> {
    /// Its first trips along x and y.
    pub corner: [Value; 2],
    /// How many there are along each.
    pub extent: [Value; 2],
    /// The positions of the loops along z.
    pub outer: &'a [(usize, Position)],
}

impl Cache<'_> {
    /// A block's strides are measured between a loop's first two iterations, so there must be two.
    pub fn applies(&self, grid: &Grid<'_>) -> Value {
        let (builder, counts) = (grid.distribution.builder, grid.counts());
        let moving = (0..2).filter(|&axis| self.blocks.iter().any(|block| block.moves[axis]));
        moving.fold(Value::bool(true), |all, axis| builder.and(all, builder.below(Value::i64(1), counts[axis])))
    }

    /// Fetches the blocks, and returns a copy of the group's body that reads from them.
    pub fn fill(&self, grid: &Grid<'_>, patch: &Patch<'_>) -> Body {
        let (builder, module) = (grid.distribution.builder, grid.distribution.module);
        let (mut body, map) = grid.distribution.body.duplicate();
        let handles = self.handles.mapped(&map);
        body.hold_next();
        grid.threads.barrier(builder, Team::Gang);
        for block in self.blocks {
            let is_plain = |read: &CachedRead| {
                let load = self.handles.accesses[read.access];
                load.is(Opcode::Load)
                    && effect(load) == Effect::Reads
                    && read.sweeps.iter().all(|sweep| self.index_of(self.handles, sweep.0).0.ty().is_int())
            };
            if !block.reads.iter().all(is_plain) {
                continue;
            }
            let first = self.handles.accesses[block.reads[0].access];
            let bytes = module.size_of(first.ty());
            let memory = shared_memory(module, "accc.cache", block.size[0] * block.size[1] * bytes).in_address_space(0);
            let cell = |builder: &Builder, [x, y]: [Value; 2]| {
                let (x, y) = (builder.sub(x, small(block.least[0])), builder.sub(y, small(block.least[1])));
                let number = builder.add(builder.mul(y, small(block.size[0] as i64)), x);
                builder.index(Type::i8().array(bytes), memory, &[number])
            };
            self.fetch(grid, patch, block, first, |place, value| builder.store(value, cell(builder, place)));
            for read in &block.reads {
                let load = handles.accesses[read.access];
                let there = Builder::before(load).located_as(load);
                let place = [0, 1].map(|axis| {
                    let own = match block.moves[axis] {
                        true => there.sub(body.positions[grid.plane()[axis]].trip, patch.corner[axis]),
                        false => Value::i64(0),
                    };
                    there.add(there.resize(own, Type::i32(), false), self.shift(&there, &handles, read, axis))
                });
                load.replace_with(there.load(load.ty(), cell(&there, place)));
            }
        }
        grid.threads.barrier(builder, Team::Gang);
        body.release_next();
        body
    }

    /// The index of an inner loop, and whether it is signed.
    fn index_of(&self, handles: &Handles, id: accc_ir::LoopId) -> (Value, bool) {
        handles.symbols[self.nest.loops[id].range.as_ref().expect("the loop is counted").index]
    }

    /// Where a read lies from its iteration's own cell.
    fn shift(&self, builder: &Builder, handles: &Handles, read: &CachedRead, axis: usize) -> Value {
        read.sweeps.iter().filter(|sweep| sweep.1 == axis).fold(small(read.shift[axis]), |sum, &(id, _, by)| {
            let first = self.nest.loops[id].range.as_ref().and_then(|range| range.first.as_constant());
            let (index, signed) = self.index_of(handles, id);
            let moved = builder.sub(builder.resize(index, Type::i32(), signed), small(first.expect("it is constant")));
            builder.add(sum, builder.mul(moved, small(by)))
        })
    }

    /// Shares out the loads of the cells that lie within some read's reach. Such a cell is between two that the patch
    /// really reads, so it is in the array.
    fn fetch(
        &self,
        grid: &Grid<'_>,
        patch: &Patch<'_>,
        block: &CachedBlock,
        first: Value,
        keep: impl FnOnce([Value; 2], Value) -> Value,
    ) {
        let (builder, body) = (grid.distribution.builder, grid.distribution.body);
        let address = |trips: [Value; 2]| body.value_at(builder, first.operand(0), &grid.at(trips, patch.outer));
        let origin = address(patch.corner);
        let strides = [0, 1].map(|axis| {
            if !block.moves[axis] {
                return Value::i64(grid.distribution.module.size_of(first.ty()) as i64);
            }
            let [start, next] =
                [0, 1].map(|trip| address([0, 1].map(|along| Value::i64(if along == axis { trip } else { 0 }))));
            builder.sub(builder.address(next), builder.address(start))
        });
        let extent = [0, 1].map(|axis| match block.moves[axis] {
            true => builder.resize(patch.extent[axis], Type::i32(), false),
            false => small(1),
        });
        let [thread, threads] =
            grid.threads.place(builder, Team::Gang).map(|it| builder.resize(it, Type::i32(), false));
        let width = small(block.size[0] as i64);
        builder.each([thread, small((block.size[0] * block.size[1]) as i64), threads], |number| {
            let cell = [builder.urem(number, width), builder.udiv(number, width)];
            let place = [0, 1].map(|axis| builder.add(cell[axis], small(block.least[axis])));
            let reaches = |read: &CachedRead| {
                let [across, down] = [0, 1].map(|axis| {
                    let [least, most] = read.reach(self.nest, axis);
                    let length = builder.add(extent[axis], small(most - least));
                    builder.compare(IntPredicate::ULT, builder.sub(place[axis], small(least)), length)
                });
                builder.and(across, down)
            };
            let is_read = block.reads.iter().map(reaches).fold(Value::bool(false), |any, it| builder.or(any, it));
            builder.when(is_read, || {
                let [x, y] =
                    [0, 1].map(|axis| builder.mul(builder.resize(place[axis], Type::i64(), true), strides[axis]));
                let load = builder.load(first.ty(), builder.offset(origin, builder.add(x, y)));
                load.set_alignment(first.alignment());
                load.locate_as(first);
                keep(place, load)
            });
        });
    }
}

/// Places in a block are counted in 32 bits.
fn small(number: i64) -> Value {
    Value::i32(number)
}
