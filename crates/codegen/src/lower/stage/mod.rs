//! Shared-memory tiling: where a gang's threads read the same data in a sequential inner loop, they fetch it together.
//!
//! The inner loop is cut into chunks, and each read has two buffers, so one barrier for each chunk is enough. While a gang
//! works on one chunk, its loads of the next are in flight. What is left after the last whole chunk is read as it was
//! written.

mod buffer;
mod guard;
mod skip;

use super::body::{Body, Position};
use super::distribute::{Distribution, rolled};
use super::grid::Grid;
use super::lock_step::Replica;
use super::merge::replace_load;
use super::open::Opened;
use super::team::Team;
use super::trips::Progression;
use accc_ir::nest::Nest;
use accc_ir::tiling::{Guard, StagedRead, Staging, Tail, Tiling, places};
use accc_lift::nest::{Effect, Handles, effect};
use accc_llvm::{Block, Builder, IntPredicate, Node, Type, Value};
use accc_machine::tiles::LEAST_FILL_OF_PATCH;
use buffer::Buffer;
use guard::StandIns;
use skip::run_skipped_trips;
use std::collections::HashSet;

pub struct Stager<'a> {
    grid: &'a Grid<'a>,
    staging: &'a Staging,
    nest: &'a Nest,
    handles: &'a Handles,
    tile: [u64; 3],
    gang: [u64; 2],
}

/// The iterations that a gang is about to run.
#[derive(Clone, Copy)]
struct Patch<'a> {
    /// Its first trips.
    corner: [Value; 3],
    stand_ins: Option<&'a StandIns>,
}

impl Patch<'_> {
    /// The trips of a column and of a row whose reads may be made, the same for all threads.
    fn first_with_work(self, builder: &Builder) -> [Value; 3] {
        let Some(stand_ins) = self.stand_ins else { return self.corner };
        let [column, row] = [0, 1].map(|axis| builder.add(self.corner[axis], wide(builder, stand_ins.busy[axis])));
        [column, row, self.corner[2]]
    }
}

/// A column or a row of a thread's tile.
struct Stripe {
    trip: Value,
    is_inside: Value,
    /// Where its element lies in a buffer's row.
    slot: Value,
}

fn number(value: u64) -> Value {
    Value::i64(value as i64)
}

/// Places in a patch and in a buffer are counted in 32 bits.
fn small(value: u64) -> Value {
    Value::i32(value as i64)
}

fn wide(builder: &Builder, value: Value) -> Value {
    builder.resize(value, Type::i64(), false)
}

impl<'a> Stager<'a> {
    pub fn new(
        grid: &'a Grid<'a>,
        tiling: &Tiling,
        staging: &'a Staging,
        nest: &'a Nest,
        handles: &'a Handles,
    ) -> Self {
        Self { grid, staging, nest, handles, tile: tiling.tile, gang: tiling.gang.expect("staging fixes the gang") }
    }

    /// Whether the launch gives each thread a tile, in a gang of the planned shape.
    pub fn applies(&self) -> Value {
        let (builder, places) = (self.grid.distribution.builder, self.grid.places());
        let as_planned = [0, 1].map(|axis| builder.equal(places[axis][1], number(self.gang[axis])));
        // What an iteration skips is safe to read only because a neighbour reads it.
        let has_neighbour = self.staging.skip.map(|_| builder.below(number(1), self.grid.counts()[0]));
        let fills = self.staging.pairs_lanes.then(|| self.fills_patch());
        self.grid.all(as_planned.into_iter().chain([self.grid.is_crowded(self.tile)]).chain(has_neighbour).chain(fills))
    }

    fn fills_patch(&self) -> Value {
        let (builder, counts, size) = (self.grid.distribution.builder, self.grid.counts(), self.patch());
        let [columns, rows] = [0, 1].map(|axis| builder.pick(IntPredicate::ULT, counts[axis], number(size[axis])));
        builder.below(number(size[0] * size[1] / LEAST_FILL_OF_PATCH), builder.mul(columns, rows))
    }

    /// The columns and the rows that a gang takes at a time.
    fn patch(&self) -> [u64; 2] {
        [0, 1].map(|axis| self.gang[axis] * self.tile[axis])
    }

    /// The gang's threads stay together, since they load for each other.
    pub fn run(&self, state: &[Value]) -> Vec<Value> {
        let [columns, rows] = self.patch();
        self.grid.each_patch([columns, rows, 1].map(number), state, |corner, state| {
            let whole = Patch { corner, stand_ins: None };
            match &self.staging.guard {
                Some(guard) => self.run_guarded(whole, guard, state),
                None => self.run_patch(whole, &self.replicas(whole), state),
            }
        })
    }

    fn run_guarded(&self, whole: Patch<'_>, guard: &Guard, state: &[Value]) -> Vec<Value> {
        let (builder, all) = (self.grid.distribution.builder, self.replicas(whole));
        let passes = |replica: &Replica| self.grid.all([replica.active, self.passes_guard(&replica.positions)]);
        let active: Vec<Value> = all.iter().map(passes).collect();
        let skips = |(replica, &active): (&Replica, &Value)| builder.and(replica.active, builder.not(active));
        let skipping = guard.has_other_work.then(|| guard::bits(builder, all.iter().zip(&active).map(skips)));
        let stand_ins = self.find_stand_ins(&active);
        let run = || {
            let patch = Patch { stand_ins: Some(&stand_ins), ..whole };
            let mut replicas = self.replicas(patch);
            replicas.iter_mut().zip(&active).for_each(|(replica, &active)| replica.active = active);
            self.run_patch(patch, &replicas, state)
        };
        let state = builder.either(stand_ins.has_work(), run, || state.to_vec());
        skipping.map_or(state.clone(), |chosen| self.run_as_written(whole, chosen, &state))
    }

    /// Runs the iterations of the thread's tile whose bits are set in `chosen`.
    fn run_as_written(&self, patch: Patch<'_>, chosen: Value, state: &[Value]) -> Vec<Value> {
        let Distribution { builder, body, .. } = *self.grid.distribution;
        let run_next = |now: &[Value]| {
            let bit = builder.call_named("llvm.cttz.i64", Type::i64(), &[now[0], Value::bool(true)]);
            let (bit, width) = (builder.resize(bit, Type::i32(), false), small(self.tile[0]));
            let place = [builder.urem(bit, width), builder.udiv(bit, width)];
            let [column, row] =
                [0, 1].map(|axis| self.trip_at(patch, axis, self.slot_and_offset(axis, place[axis])[1]).0);
            let state = body.run(builder, &self.grid.at([column, row, patch.corner[2]]), &now[1..]);
            [vec![builder.and(now[0], builder.sub(now[0], number(1)))], state].concat()
        };
        rolled(builder.repeat(&[&[chosen], state].concat(), |now| builder.is_not_zero(now[0]), run_next)).split_off(1)
    }

    fn run_patch(&self, patch: Patch<'_>, replicas: &[Replica], state: &[Value]) -> Vec<Value> {
        self.grid.distribution.in_lock_step(&self.body(patch), self.grid.order, replicas, state).state
    }

    /// The iterations of the thread's tile.
    fn replicas(&self, patch: Patch<'_>) -> Vec<Replica> {
        let lines = [0, 1].map(|axis| self.line(patch, axis));
        let replica = |place: [u64; 3]| {
            let [column, row] = [0, 1].map(|axis| &lines[axis][place[axis] as usize]);
            let positions = self.grid.at([column.trip, row.trip, patch.corner[2]]);
            let active = self.grid.all([column.is_inside, row.is_inside]);
            Replica { place, positions, active, slots: [column.slot, row.slot] }
        };
        places(self.tile).map(replica).collect()
    }

    fn passes_guard(&self, positions: &[Position]) -> Value {
        let Distribution { builder, body, .. } = *self.grid.distribution;
        guard::passes(builder, body, self.handles.loops[self.staging.inner].header, positions)
    }

    /// `active` says for each iteration of the thread's tile whether it has work.
    fn find_stand_ins(&self, active: &[Value]) -> StandIns {
        let builder = self.grid.distribution.builder;
        let line = |axis: usize| {
            let has_work = |line: u64| {
                let own = places(self.tile).zip(active).filter(|(place, _)| place[axis] == line);
                own.fold(Value::bool(false), |any, (_, &active)| builder.or(any, active))
            };
            (0..self.tile[axis]).map(|line| (self.slot_and_offset(axis, small(line))[1], has_work(line))).collect()
        };
        StandIns::find(self.grid, self.patch(), [0, 1].map(line))
    }

    /// The thread's index in its gang.
    fn thread(&self, builder: &Builder) -> Value {
        let index = builder.resize(self.grid.threads.place(builder, Team::Gang)[0], Type::i32(), false);
        // This changes nothing, but shows the optimiser its range.
        builder.urem(index, small(self.gang[0] * self.gang[1]))
    }

    /// Where the thread stands in its gang, along x and y.
    fn seat(&self, builder: &Builder) -> [Value; 2] {
        let (thread, [lanes, pair]) =
            (self.thread(builder), [self.gang[0], 1 + u64::from(self.staging.pairs_lanes)].map(small));
        let (group, in_group) = (builder.udiv(thread, pair), builder.urem(thread, pair));
        [builder.urem(group, lanes), builder.add(builder.mul(builder.udiv(group, lanes), pair), in_group)]
    }

    /// So many of a thread's elements are neighbours in a buffer's row.
    fn run_along(&self, axis: usize) -> u64 {
        self.tile[axis].min(self.staging.run)
    }

    /// The iteration of the patch that a slot in a buffer's row is for. Along x, the elements of one thread lie a gang's
    /// width apart in the patch, so that a warp stores its results to neighbouring memory.
    fn offset_of_slot(&self, builder: &Builder, axis: usize, slot: Value) -> Value {
        if axis == 1 {
            return slot;
        }
        let (run, lanes, band) =
            (small(self.run_along(0)), small(self.gang[0]), small(self.run_along(0) * self.gang[0]));
        let in_band = builder.urem(slot, band);
        let transposed = builder.add(builder.mul(builder.urem(in_band, run), lanes), builder.udiv(in_band, run));
        builder.add(builder.sub(slot, in_band), transposed)
    }

    /// The trip at an offset in the patch, and whether it is within the loop's range. If not, it stands for the last one.
    /// Under a guard, one that has no work stands for one that has.
    fn trip_at(&self, Patch { corner, stand_ins }: Patch<'_>, axis: usize, offset: Value) -> (Value, Value) {
        let (builder, span) = (self.grid.distribution.builder, self.patch()[axis]);
        let left = builder.pick(IntPredicate::ULT, builder.sub(self.grid.counts()[axis], corner[axis]), number(span));
        let last = builder.sub(builder.resize(left, Type::i32(), false), small(1));
        let taken = match stand_ins {
            Some(stand_ins) => stand_ins.of(builder, axis, offset),
            None => builder.pick(IntPredicate::ULT, offset, last),
        };
        (builder.add(corner[axis], wide(builder, taken)), builder.compare(IntPredicate::ULE, offset, last))
    }

    /// Where a column or a row of the thread's tile lies in a buffer's row, and in the patch.
    fn slot_and_offset(&self, axis: usize, place: Value) -> [Value; 2] {
        let (builder, run, threads) = (self.grid.distribution.builder, self.run_along(axis), self.gang[axis]);
        let (seat, earlier_runs) = (self.seat(builder)[axis], builder.udiv(place, small(run)));
        let own = builder.add(builder.mul(earlier_runs, small(run * threads)), builder.urem(place, small(run)));
        let slot = builder.add(builder.mul(seat, small(run)), own);
        [slot, if axis == 0 { builder.add(seat, builder.mul(place, small(threads))) } else { slot }]
    }

    /// The columns or the rows of the thread's tile.
    fn line(&self, patch: Patch<'_>, axis: usize) -> Vec<Stripe> {
        let stripe = |place: u64| {
            let [slot, offset] = self.slot_and_offset(axis, small(place));
            let (trip, is_inside) = self.trip_at(patch, axis, offset);
            Stripe { trip, is_inside, slot: wide(self.grid.distribution.builder, slot) }
        };
        (0..self.tile[axis]).map(stripe).collect()
    }

    /// The address of a read in some `trip` of the inner loop, in the iteration with these `positions`.
    fn address_at(&self, builder: &Builder, read: &StagedRead, positions: &[Position], trip: Value) -> Value {
        let (body, inner) = (self.grid.distribution.body, &self.handles.loops[self.staging.inner]);
        let flow = body.flow();
        let [mut first, mut later] = [(); 2].map(|()| body.replay(builder, &flow, positions));
        for induction in &inner.counting.as_ref().expect("a staged loop is counted").inductions {
            let progression =
                Progression::new(builder, induction, first.value(induction.phi), |term| first.value(term));
            later = later.with(induction.phi, progression.at(builder, trip));
        }
        later.value(self.handles.accesses[read.access].operand(0))
    }

    /// The addresses of a read in the first two trips of the inner loop, in the iteration with these `trips`.
    fn addresses(&self, builder: &Builder, read: &StagedRead, trips: [Value; 3]) -> [Value; 2] {
        let (body, inner) = (self.grid.distribution.body, &self.handles.loops[self.staging.inner]);
        let (flow, positions) = (body.flow(), self.grid.at(trips));
        let [mut first, mut second] = [(); 2].map(|()| body.replay(builder, &flow, &positions));
        let latch = flow.loop_at(inner.header).latches[0];
        for induction in &inner.counting.as_ref().expect("a staged loop is counted").inductions {
            let next = induction.phi.incoming_from(latch).expect("a phi covers each edge");
            second = second.with(induction.phi, first.value(next));
        }
        [first, second].map(|mut trip| trip.value(self.handles.accesses[read.access].operand(0)))
    }

    /// A copy of the group's body whose inner loop reads through shared memory.
    fn body(&self, patch: Patch<'_>) -> Body {
        let (mut body, map) = self.grid.distribution.body.duplicate();
        // The group may carry on what leaves the inner loop, which is about to be replaced.
        body.hold_next();
        let handles = self.handles.mapped(&map);
        if let Some(plan) = &self.staging.guard {
            let reads: Vec<Value> = plan.private_reads.iter().map(|&id| handles.accesses[id]).collect();
            guard::remove(&body, handles.loops[self.staging.inner].header, &reads);
        }
        let opened = Opened::new(&body.flow(), &[&handles.loops[self.staging.inner]]);
        let skip = self.staging.skip.map(|skip| (handles.comparisons[skip.comparison], skip.when));
        let before: HashSet<Value> = body.blocks().into_iter().flat_map(Block::instructions).collect();
        let (builder, axis) = (&opened.builder, &opened.axes[0]);
        let whole = builder.and(axis.count, Value::i64(-(self.staging.chunk as i64)));
        let staged = || {
            let buffer = |read| Buffer::new(self, read, handles.accesses[read.access], patch, &opened);
            let buffers: Vec<Buffer<'_>> = self.staging.reads.iter().map(buffer).collect();
            self.run_chunks(&opened, &Chunks { buffers, slots: body.slots, skip }, whole)
        };
        let state = builder.either(builder.is_not_zero(whole), staged, || opened.starts.clone());
        let as_written = |trip, state: &[Value]| opened.body.run(builder, &[axis.position(builder, trip)], state);
        let last = rolled(builder.count([whole, axis.count, number(1)], &state, as_written));
        let tail = builder.freeze(Value::bool(true));
        opened.close(last.into_iter().enumerate());
        body.release_next();
        if self.staging.tail == Tail::OneByOne {
            body.run_only_if_active(tail);
        }
        let is_new_act = |instruction: &Value| effect(*instruction) == Effect::Acts && !before.contains(instruction);
        body.collective = body.blocks().into_iter().flat_map(Block::instructions).filter(is_new_act).collect();
        body
    }

    /// Runs the first `whole` iterations of the inner loop, which are at least one chunk.
    fn run_chunks(&self, inner: &Opened, chunks: &Chunks<'_>, whole: Value) -> Vec<Value> {
        let (builder, chunk, buffers) = (&inner.builder, number(self.staging.chunk), &chunks.buffers);
        let fetch = |start: Value| buffers.iter().flat_map(|buffer| buffer.fetch(builder, start)).collect::<Vec<_>>();
        // The loads come before the barrier and the loop's end, where no optimiser moves them on towards their use.
        let publish_and_fetch = |start: Value, fetched: &[Value]| {
            let mut values = fetched.iter().copied();
            buffers.iter().for_each(|buffer| buffer.publish(builder, start, &mut values));
            // Fetching the last chunk again costs less than a branch, and keeps LLVM from giving each row a pointer.
            let fetched = fetch(builder.pick(IntPredicate::ULT, builder.add(start, chunk), builder.sub(whole, chunk)));
            self.grid.threads.barrier(builder, Team::Gang);
            fetched
        };
        let (fetched, carried) = (publish_and_fetch(number(0), &fetch(number(0))), inner.starts.len());
        let mut last =
            rolled(builder.count([number(0), whole, chunk], &[&inner.starts[..], &fetched].concat(), |start, now| {
                let state = self.run_chunk(inner, chunks, start, &now[..carried]);
                [state, publish_and_fetch(builder.add(start, chunk), &now[carried..])].concat()
            }));
        last.truncate(carried);
        last
    }

    fn run_chunk(&self, inner: &Opened, chunks: &Chunks<'_>, start: Value, state: &[Value]) -> Vec<Value> {
        let builder = &inner.builder;
        let (state, back_edge) = builder.count([0, self.staging.chunk, 1].map(number), state, |row, state| {
            let position = inner.axes[0].position(builder, builder.add(start, row));
            let (mut state, copies) = inner.body.run_mapped(builder, &[position], state);
            if let Some((comparison, when)) = chunks.skip {
                run_skipped_trips(copies.get(comparison), when, &mut state);
            }
            for buffer in &chunks.buffers {
                let load = copies.get(buffer.load);
                replace_load(load, buffer.read(&Builder::before(load), start, row, chunks.slots), &mut state);
            }
            state
        });
        let count = Node::constant(small(self.staging.unroll));
        back_edge.set_loop_hints(&[Node::tuple(&[Node::string("llvm.loop.unroll.count"), count])]);
        state
    }
}

/// How a chunk's iterations differ from those of the loop as it was written.
struct Chunks<'a> {
    buffers: Vec<Buffer<'a>>,
    /// The body's [`Body::slots`].
    slots: [Value; 2],
    /// The comparison of [`Staging::skip`], and the outcome that skips.
    skip: Option<(Value, bool)>,
}
