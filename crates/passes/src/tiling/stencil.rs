//! Tiles for streams and stencils: enough iterations to keep the memory busy, laid out so that they share their loads.
//!
//! A few shapes are tried. Each has its accesses merged, which says how busy it keeps the first-level cache and how many
//! registers its loads take.

use super::merging::{Candidate, Means, Merger};
use super::{Request, bounds};
use crate::facts::path::{Freedom, Step, Trace, at_trip};
use crate::facts::strides::{Motion, likely_motion, motion, stride};
use accc_ir::flow::DataFlow;
use accc_ir::nest::{Access, AccessKind, Nest};
use accc_ir::options::Optimization;
use accc_ir::statement::{Action, Opcode, Statement, operations};
use accc_ir::tiling::{MergedAccess, Tiling, Version};
use accc_ir::{AccessId, LoopId, ValueId};
use accc_machine::geometry::{BLOCK, WIDE_BLOCK};
use accc_machine::gpu::{LINE, WARP};
use accc_machine::tiles;
use std::collections::{BTreeSet, HashSet};

/// `fixed_tile` is the tile, if that is already decided.
pub fn plan(request: &Request<'_>, mut tiling: Tiling, unrolls: &[LoopId], fixed_tile: Option<[u64; 3]>) -> Tiling {
    let (facts, group, order) = (request.facts, request.group, tiling.order.clone());
    if order.len() > 1 && request.has_free_gang() && transposes(facts.nest, group.loops[0], &order) {
        tiling.gang = Some(tiles::square_gang(widest_element(facts.nest, group.loops[0])));
    }
    if request.allows(Optimization::LaneSkew) {
        tiling.lane_shift = lane_shift(facts.nest, order[0]);
    }
    let freedom = Freedom { unrolls, assumes_interior: request.allows(Optimization::InteriorVersion) };
    let is_tractable = facts.sees_all_accesses(group) && facts.nest.weight(group.loops[0]) <= tiles::HEAVY_STENCIL;
    let Some(trace) = is_tractable.then(|| facts.trace(group, &order, freedom)).flatten() else { return tiling };
    let planner = Planner::new(request, &order, &trace, tiling.lane_shift);
    let scalar = fixed_tile.map_or_else(|| planner.best_scalar(), |tile| planner.scalar(tile));
    let runs = || planner.runs(&scalar).filter(|_| fixed_tile.is_none());
    let vectorized = planner.records(&scalar).or_else(runs).or_else(|| planner.members(&scalar));
    planner.adopt(tiling, scalar, vectorized)
}

struct Planner<'a> {
    request: &'a Request<'a>,
    nest: &'a Nest,
    order: &'a [LoopId],
    trace: &'a Trace,
    merger: Merger<'a>,
    lane_shift: u64,
    /// The most iterations that may be in a tile, for the length of their code.
    room: u64,
}

impl<'a> Planner<'a> {
    fn new(request: &'a Request<'a>, order: &'a [LoopId], trace: &'a Trace, lane_shift: u64) -> Self {
        let (nest, merger) = (request.facts.nest, Merger::new(request.facts, request.group, order, trace));
        let describes_array = |it: &Access| describes_array(nest, it, order);
        let work = arithmetic(nest, order, request.group.loops[0], &trace.path.unrolled);
        let accesses = trace.steps.iter().filter(|step| !describes_array(&nest.accesses[step.access.id])).count();
        let room = (tiles::JAMMED_OPERATIONS / work.max(1)).min(tiles::JAMMED_ACCESSES / accesses.max(1));
        Self { request, nest, order, trace, merger, lane_shift, room: room as u64 }
    }

    fn outer(&self) -> LoopId {
        self.request.group.loops[0]
    }

    fn access(&self, step: &Step) -> &'a Access {
        &self.nest.accesses[step.access.id]
    }

    /// The reads of device memory that differ from one iteration to the next.
    fn reads(&self) -> impl Iterator<Item = (&'a Step, &'a Access)> {
        let moves = |access: &Access| self.order.iter().any(|&id| motion(self.nest, access, id) != Motion::Still);
        let steps = self.trace.steps.iter().map(|step| (step, self.access(step)));
        steps.filter(move |(_, it)| !it.writes() && !self.nest.bases[it.base].is_local() && moves(it))
    }

    fn is_light(&self) -> bool {
        self.nest.weight(self.outer()) <= tiles::HEAVY_BODY
    }

    /// Whether it reads so many neighbours from each array that the cache holds it back, and not the memory.
    fn is_dense(&self) -> bool {
        let arrays: BTreeSet<_> = self.reads().map(|(_, access)| access.base).collect();
        let results = self.trace.steps.iter().filter(|step| self.access(step).writes()).count();
        results <= tiles::RESULTS_OF_DENSE_STENCIL
            && self.reads().filter(|(step, _)| step.is_sure).count() >= tiles::DENSE_STENCIL * arrays.len().max(1)
    }

    /// A kernel that ends by combining results has few gangs, so each thread needs more in flight.
    fn has_few_gangs(&self) -> bool {
        let has_atomics = self.nest.accesses_in(self.outer()).any(|access| access.kind == AccessKind::Atomic);
        has_atomics || !self.nest.loops[self.outer()].carried.is_empty()
    }

    /// Whether the loop along an axis may be long enough for so many iterations.
    fn has_trips(&self, axis: usize, trips: u64) -> bool {
        let count = self.order.get(axis).map_or(Some(1), |&id| self.nest.loops[id].range.as_ref()?.constant_count());
        let is_alone = axis < 2 || self.order.len() == 3;
        trips == 1 || (is_alone && count.is_none_or(|count| count >= trips as i64))
    }

    fn can_have(&self, tile: [u64; 3]) -> bool {
        tile.iter().product::<u64>() <= self.room && (0..3).all(|axis| self.has_trips(axis, tile[axis]))
    }

    fn means(&self) -> Means {
        Means { shares: self.request.allows(Optimization::RowReuse), vectorizes: false, record_room: 0, lane_shift: 0 }
    }

    fn scalar(&self, tile: [u64; 3]) -> Candidate {
        self.merger.merge(Version::unmerged(tile), self.means())
    }

    fn best_scalar(&self) -> Candidate {
        // Iterations take turns where they may part, so nothing is gained if all their loads are there.
        let diverges = self.trace.steps.iter().any(|step| !step.is_sure);
        let pays = !diverges || self.reads().any(|(step, _)| step.is_sure);
        let most = if diverges { tiles::DIVERGENT_TILE } else { u64::MAX };
        let found = match self.order.len() {
            _ if !pays => None,
            1 => self.is_light().then(|| self.scalar([self.columns().min(most), 1, 1])),
            _ => self.rows_or_planes(most).map(|found| self.with_two_rows(&found, most).unwrap_or(found)),
        };
        found.unwrap_or_else(|| self.scalar([1; 3]))
    }

    /// The iterations of a flat loop that give a thread enough bytes in flight.
    fn columns(&self) -> u64 {
        let written = self.trace.steps.iter().map(|step| self.access(step)).filter(|it| it.kind == AccessKind::Write);
        let moved =
            self.reads().map(|(_, access)| bytes(access)).sum::<u64>().max(written.map(bytes).fold(2, u64::max));
        let wanted = tiles::BYTES_IN_FLIGHT * if self.has_few_gangs() { 2 } else { 1 };
        (wanted / moved).max(1).next_power_of_two().min(1 << self.room.max(1).ilog2())
    }

    /// The largest tile across the lanes that does not cost too many registers.
    fn rows_or_planes(&self, most: u64) -> Option<Candidate> {
        let largest = most.min(tiles::ROWS[1] * if self.has_few_gangs() { 2 } else { 1 });
        let mut sizes = (1..=largest.ilog2()).rev().map(|power| 1 << power);
        sizes.find_map(|size| {
            let [rows, planes] =
                [[1, size, 1], [1, 1, size]].map(|tile| self.can_have(tile).then(|| self.scalar(tile)));
            // The workers of a gang share rows in the cache, so it is the planes that are best kept in registers.
            let beats_rows = |planes: &Candidate| {
                let is_no_worse = |rows: &Candidate| {
                    planes.cache_cycles <= rows.cache_cycles && planes.live_bytes <= 2 * rows.live_bytes
                };
                planes.version.merged.iter().any(MergedAccess::is_shared) && rows.as_ref().is_none_or(is_no_worse)
            };
            planes.filter(beats_rows).or(rows).filter(|candidate| self.fits_in_registers(candidate))
        })
    }

    /// A tile of planes with a second row, if its elements are so narrow that it has too few bytes in flight.
    fn with_two_rows(&self, planes: &Candidate, most: u64) -> Option<Candidate> {
        let tile = [1, 2, planes.version.tile[2]];
        let is_short = tile[2] * widest_element(self.nest, self.outer()) < tiles::BYTES_IN_FLIGHT;
        let suits = tile[2] > 1 && 2 * tile[2] <= most && is_short && self.can_have(tile);
        suits.then(|| self.scalar(tile)).filter(|candidate| self.fits_in_registers(candidate))
    }

    fn fits_in_registers(&self, candidate: &Candidate) -> bool {
        (self.is_light() && candidate.loaded_bytes <= tiles::LOADED_BYTES)
            || (self.is_dense() && candidate.live_bytes <= tiles::LIVE_BYTES)
    }

    /// `version` with vectors, if they take enough work from the cache to be worth a second copy of the code.
    fn vectorized(&self, version: Version, record_room: u64, scalar: &Candidate) -> Option<Candidate> {
        let (vectorizes, lane_shift) =
            (self.request.allows(Optimization::VectorizedAccess), self.lane_shift % version.run);
        let candidate = self.merger.merge(version, Means { vectorizes, record_room, lane_shift, ..self.means() });
        let has_vectors = candidate.version.coalesces() || candidate.version.merged.iter().any(MergedAccess::is_vector);
        (has_vectors && candidate.cache_cycles <= tiles::VECTOR_GAIN * scalar.cache_cycles).then_some(candidate)
    }

    /// Vectors within the scalar tile: the members of a struct, a table of coefficients, or rows that lie side by side.
    fn members(&self, scalar: &Candidate) -> Option<Candidate> {
        let is_allowed = self.request.allows(Optimization::VectorizedAccess);
        is_allowed.then(|| self.vectorized(Version::unmerged(scalar.version.tile), 0, scalar))?
    }

    /// The lanes and workers of a gang that coalesces its stores.
    fn gang_for_records(&self) -> Option<[u64; 2]> {
        let usual = if self.order.len() == 1 { [BLOCK, 1] } else { [WARP, BLOCK / WARP] };
        let [lanes, workers] = self.request.gang.map(|size| size.constant());
        let gang = if self.request.has_free_gang() { usual } else { [lanes?, workers?] };
        (gang[0] % WARP == 0 && self.has_trips(0, WARP)).then_some(gang)
    }

    /// One iteration for each thread, whose warp stores their records together.
    fn records(&self, scalar: &Candidate) -> Option<Candidate> {
        let is_member = |store: &Access| {
            store.writes() && stride(self.nest, store, self.order[0]).is_some_and(|it| it != store.bytes)
        };
        let is_wanted =
            self.request.allows(Optimization::CoalescedStores) && self.nest.accesses_in(self.outer()).any(is_member);
        let [lanes, workers] = self.gang_for_records().filter(|_| is_wanted)?;
        let room = self.request.shared_bytes.min(tiles::RECORDS_BYTES) / (lanes * workers);
        self.vectorized(Version::unmerged([1; 3]), room, scalar).filter(|candidate| candidate.version.coalesces())
    }

    /// Each thread takes neighbouring columns, and loads and stores them as vectors.
    fn runs(&self, scalar: &Candidate) -> Option<Candidate> {
        let is_stream = |step: &Step| motion(self.nest, self.access(step), self.order[0]) == Motion::Adjacent;
        let widest = self.trace.steps.iter().filter(|it| is_stream(it)).map(|it| bytes(self.access(it))).max()?;
        // Runs would pull apart what the lanes now do side by side, unless it can be merged.
        if widest > tiles::WIDEST_ELEMENT_OF_RUN || self.merger.irregular_steps().any(is_stream) {
            return None;
        }
        let (filling, [columns, rows, planes]) = (tiles::WIDEST_ACCESS / widest, scalar.version.tile);
        let run = filling.min(if self.order.len() == 1 && !self.is_dense() { columns } else { tiles::LONGEST_RUN });
        let shapes = match self.order.len() {
            1 => vec![[columns.max(run), 1, 1]],
            _ if rows * planes == 1 || (planes > 1 && scalar.cache_cycles < tiles::BUSY_CACHE) => Vec::new(),
            _ => vec![[run, rows, planes], [run, rows.div_ceil(2), planes], [run, 1, planes.div_ceil(2)]],
        };
        let version = |tile: [u64; 3]| Version { run, slice: [tile[0], tile[1], 1], ..Version::unmerged(tile) };
        let versions =
            shapes.into_iter().filter(|&tile| self.can_have(tile) && self.has_trips(0, run * WARP)).map(version);
        versions.filter_map(|version| self.vectorized(version, 0, scalar)).find(|it| it.live_bytes <= tiles::LIVE_BYTES)
    }

    fn adopt(&self, mut tiling: Tiling, scalar: Candidate, vectorized: Option<Candidate>) -> Tiling {
        let best = vectorized.as_ref().unwrap_or(&scalar);
        let (tile, run, is_flat) = (best.version.tile, best.version.run, self.order.len() == 1);
        tiling.tile = tile;
        tiling.lane_shift %= if run > 1 { run } else { u64::MAX };
        if best.version.coalesces() {
            tiling.gang = self.gang_for_records();
        } else if self.request.has_free_gang() && !is_flat {
            tiling.gang = tiling.gang.or(tiles::stencil_gang(tile));
            // Left alone, `ptxas` takes any number of registers to start the loads of a large tile at once. And it saves
            // registers for the sake of more gangs, even if there will be few.
            if tile != [1; 3] && self.is_dense() && (best.loaded_bytes > tiles::LOADED_BYTES || self.has_few_gangs()) {
                let threads = tiling.threads().unwrap_or(WIDE_BLOCK);
                tiling.bounds = Some(bounds(threads, tiles::registers_of_stencil(best.live_bytes)));
            }
        }
        // A tile that was chosen for its vectors runs a column at a time without them.
        let scalar = if scalar.version.tile == tile { scalar } else { self.scalar([1, tile[1], tile[2]]) };
        tiling.jammed = (scalar.version.tile != [1; 3]).then_some(scalar.version);
        tiling.vectorized = vectorized.map(|candidate| candidate.version);
        if tiling.versions().next().is_some() {
            tiling.path = self.trace.path.clone();
        }
        tiling
    }
}

/// Whether some access is scattered along the lanes, and adjacent across them.
fn transposes(nest: &Nest, outer: LoopId, order: &[LoopId]) -> bool {
    let motions = |access: &Access| [0, 1].map(|axis| likely_motion(nest, access, order[axis]));
    nest.accesses_in(outer).any(|access| motions(access) == [Motion::Scattered, Motion::Adjacent])
}

/// Whether it reads a container's pointer or a stride, which a tile does once for all its iterations.
fn describes_array(nest: &Nest, access: &Access, order: &[LoopId]) -> bool {
    access.steers && order.iter().all(|&id| motion(nest, access, id) == Motion::Still)
}

fn bytes(access: &Access) -> u64 {
    access.bytes.as_constant().map_or(8, |bytes| bytes.max(1) as u64)
}

fn widest_element(nest: &Nest, outer: LoopId) -> u64 {
    nest.accesses_in(outer).map(bytes).max().unwrap_or(1)
}

/// About how many instructions an iteration spends on what it has read. The rest mostly make addresses, and are shared.
fn arithmetic(nest: &Nest, order: &[LoopId], outer: LoopId, unrolled: &[LoopId]) -> usize {
    fn count(nest: &Nest, list: &[Statement], data: &HashSet<ValueId>, unrolled: &[LoopId]) -> usize {
        let of = |statement: &Statement| match statement {
            Statement::Operation(it) if !it.operands.iter().any(|operand| data.contains(operand)) => 0,
            Statement::Operation(it) => match it.action {
                Action::Compute(Opcode::Library | Opcode::RoundedExactly) => tiles::LONG_OPERATION,
                Action::Compute(opcode) if opcode.may_trap() => tiles::LONG_OPERATION,
                _ => 1,
            },
            Statement::Loop(repeat) if unrolled.contains(&repeat.id) => {
                let trips = nest.loops[repeat.id].range.as_ref().and_then(|range| range.constant_count());
                trips.unwrap_or(1) as usize * count(nest, &repeat.body, data, unrolled)
            }
            _ => statement.bodies().iter().map(|body| count(nest, body, data, unrolled)).sum(),
        };
        list.iter().map(of).sum()
    }
    let body = &nest.repeat(outer).body;
    let is_data = |&id: &AccessId| !describes_array(nest, &nest.accesses[id], order);
    let loaded = operations(body).filter(|it| it.accesses().iter().any(is_data)).filter_map(|it| it.result);
    count(nest, body, &DataFlow::of(body).dependents(loaded), unrolled)
}

/// How many lanes to leave idle before the first iteration, so that each warp stores whole lines of memory. A stencil's
/// loop starts at 1, for example.
fn lane_shift(nest: &Nest, along_lanes: LoopId) -> u64 {
    let shift = |store: &Access| {
        let range = nest.loops[along_lanes].range.as_ref()?;
        let bytes = stride(nest, store, along_lanes).filter(|stride| *stride == store.bytes)?.as_constant()?;
        at_trip(&store.offset, range, 0).coefficient(&[]).rem_euclid(LINE as i64).checked_div(bytes)
    };
    nest.accesses_in(along_lanes).filter(|access| access.kind == AccessKind::Write).find_map(shift).unwrap_or(0) as u64
}
