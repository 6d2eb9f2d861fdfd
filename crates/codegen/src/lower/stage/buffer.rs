//! The shared memory of one staged read, and each thread's part in filling it.

use super::{Patch, Stager, number, small, wide};
use crate::lower::body::Position;
use crate::lower::merge::{elements_of, load_vector};
use crate::lower::open::Opened;
use crate::lower::team::shared_memory;
use accc_ir::tiling::StagedRead;
use accc_llvm::{Builder, Type, Value};

/// Where a thread's elements of a buffer come from.
enum Source {
    /// The address of its first in the first chunk, and the bytes from one iteration's to the next one's.
    Even { first: Value, stride: Value },
    /// The iteration that they are for, and the first one's row in a chunk.
    Uneven { positions: Vec<Position>, row: Value },
}

/// One load of the inner loop, with its shared memory and this thread's part in filling that: some rows of one slot.
pub struct Buffer<'a> {
    stager: &'a Stager<'a>,
    plan: &'a StagedRead,
    pub load: Value,
    memory: Value,
    chunk: u64,
    /// The thread's first element in a buffer.
    first_element: Value,
    /// The distance between the thread's runs of rows.
    rows_apart: u64,
    source: Source,
}

impl<'a> Buffer<'a> {
    pub(super) fn new(
        stager: &'a Stager<'a>,
        read: &'a StagedRead,
        load: Value,
        patch: Patch<'_>,
        inner: &Opened,
    ) -> Self {
        let (builder, grid, chunk) = (stager.grid.distribution.builder, stager.grid, stager.staging.chunk);
        let bytes = read.shared_bytes(stager.nest, chunk);
        let memory = shared_memory(grid.distribution.module, "accc.tile", bytes).in_address_space(0);

        // Neighbouring threads take neighbouring memory. With more threads than elements, some fetch the same one.
        let helpers = (stager.gang[0] * stager.gang[1] / read.width).min(chunk);
        let thread = builder.urem(stager.thread(builder), small(helpers * read.width));
        let (slot, helper) = match read.along_inner {
            true => (builder.udiv(thread, small(helpers)), builder.urem(thread, small(helpers))),
            false => (builder.urem(thread, small(read.width)), builder.udiv(thread, small(read.width))),
        };
        let row = builder.mul(helper, small(read.vector));
        let corner = patch.first_with_work(builder);
        let mut trips = corner;
        if let Some(axis) = read.axis {
            (trips[axis], _) = stager.trip_at(patch, axis, stager.offset_of_slot(builder, axis, slot));
        }

        // An address may take a load, which must not be made unless the inner loop runs.
        let builder = &inner.builder;
        let source = if read.is_even {
            // The stride is measured at the corner, so that the optimiser sees that it is the same for all threads.
            let [first, second] = stager.addresses(builder, read, corner).map(|address| builder.address(address));
            let size = grid.distribution.module.size_of(load.ty());
            let stride = if read.vector > 1 { number(size) } else { builder.sub(second, first) };
            let first =
                builder.offset(stager.addresses(builder, read, trips)[0], builder.mul(wide(builder, row), stride));
            Source::Even { first, stride }
        } else {
            Source::Uneven { positions: grid.at(trips), row: wide(builder, row) }
        };
        Self {
            stager,
            plan: read,
            load,
            memory,
            chunk,
            first_element: builder.add(builder.mul(row, small(read.pitch)), slot),
            rows_apart: helpers * read.vector,
            source,
        }
    }

    /// Loads the thread's elements of the chunk that starts at iteration `start`.
    pub fn fetch(&self, builder: &Builder, start: Value) -> Vec<Value> {
        let (positions, row) = match &self.source {
            &Source::Even { first, stride } => return self.fetch_evenly(builder, start, first, stride),
            Source::Uneven { positions, row } => (positions, builder.add(start, *row)),
        };
        let address =
            |later: u64| self.stager.address_at(builder, self.plan, positions, builder.add(row, number(later)));
        (0..self.chunk).step_by(self.rows_apart as usize).map(|later| self.load_from(builder, address(later))).collect()
    }

    fn load_from(&self, builder: &Builder, address: Value) -> Value {
        let load = builder.copy(self.load);
        load.set_operand(0, address);
        load
    }

    fn fetch_evenly(&self, builder: &Builder, start: Value, source: Value, stride: Value) -> Vec<Value> {
        let (ty, count) = (self.load.ty(), self.plan.vector as usize);
        let step = builder.mul(number(self.rows_apart), stride);
        let mut runs = vec![builder.offset(source, builder.mul(start, stride))];
        (1..self.chunk / self.rows_apart).for_each(|_| runs.push(builder.offset(runs[runs.len() - 1], step)));
        let scalar =
            |run: Value, row: u64| self.load_from(builder, builder.offset(run, builder.mul(number(row), stride)));
        let scalars = || runs.iter().flat_map(|&run| (0..self.plan.vector).map(move |row| scalar(run, row))).collect();
        let Some(bytes) = stride.as_int().filter(|_| count > 1).map(|stride| stride as u64 * self.plan.vector) else {
            return scalars();
        };
        let vector = |&run: &Value| {
            let load = load_vector(builder, ty, count, run, bytes);
            load.set_metadata("invariant.load", self.load.metadata("invariant.load"));
            elements_of(builder, load, count)
        };
        let is_aligned = builder.is_zero(builder.urem(builder.address(source), number(bytes)));
        builder.either(is_aligned, || runs.iter().flat_map(vector).collect(), scalars)
    }

    /// The buffer of the chunk that starts at iteration `start`.
    fn half(&self, builder: &Builder, start: Value) -> Value {
        let first_row = builder.and(builder.resize(start, Type::i32(), false), small(self.chunk));
        builder.index(self.load.ty(), self.memory, &[builder.mul(first_row, small(self.plan.pitch))])
    }

    /// Stores what [`Self::fetch`] has loaded.
    pub fn publish(&self, builder: &Builder, start: Value, values: &mut impl Iterator<Item = Value>) {
        let first = builder.index(self.load.ty(), self.half(builder, start), &[self.first_element]);
        let runs = (0..self.chunk).step_by(self.rows_apart as usize);
        for (row, value) in runs.flat_map(|run| run..run + self.plan.vector).zip(values) {
            builder.store(value, builder.index(self.load.ty(), first, &[small(row * self.plan.pitch)]));
        }
    }

    /// What the load finds in one row of the chunk that starts at iteration `start`.
    pub fn read(&self, builder: &Builder, start: Value, row: Value, slots: [Value; 2]) -> Value {
        let (ty, slot) = (self.load.ty(), self.plan.axis.map_or(number(0), |axis| slots[axis]));
        let own = builder.index(ty, self.half(builder, start), &[slot]);
        builder.load(ty, builder.index(ty, own, &[builder.mul(row, number(self.plan.pitch))]))
    }
}
