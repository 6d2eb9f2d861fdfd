//! Tiles for a body with a long inner loop, as in a matrix product: iterations that share its operands keep them in
//! registers, and a gang fetches them together through shared memory.

use super::{Request, Scale, bounds};
use crate::facts::Facts;
use crate::facts::strides::{Motion, motion, stride};
use crate::work;
use accc_abi::targets;
use accc_ir::nest::{Access, Class, Form, Nest, Origin};
use accc_ir::schedule::TripLimit;
use accc_ir::tiling::{Guard, StagedRead, Staging, Tiling, element_bytes};
use accc_ir::{AccessId, LoopId};
use accc_machine::Gpu;
use accc_machine::memory::SHARED_ALIGNMENT;
use accc_machine::tiles::{self, HEAVY_BODY, LIGHT_PRODUCT, WIDEST_ACCESS};

/// The tile that lets the operands of `inner` serve several iterations.
pub fn tile(request: &Request<'_>, order: &[LoopId], inner: LoopId) -> [u64; 3] {
    let (nest, outer) = (request.facts.nest, request.group.loops[0]);
    // Exact division keeps a thread's iterations from overlapping, so more threads do better than larger tiles.
    let divides = nest.divides(inner) && !request.facts.options.gpu.fast_math;
    let stays_together = request.facts.stays_together(request.group, inner)
        || request.facts.harmless_skip(request.group, inner).is_some();
    if divides || !stays_together || nest.accesses_in(inner).any(Access::writes) || nest.weight(outer) > HEAVY_BODY {
        return [1; 3];
    }
    let moves =
        |access: &Access, axis: usize| order.get(axis).is_some_and(|&id| motion(nest, access, id) != Motion::Still);
    let operands = || nest.accesses_in(inner).filter(|access| motion(nest, access, inner) != Motion::Still);
    let is_read = |along: [bool; 2]| operands().any(|access| [moves(access, 0), moves(access, 1)] == along);
    let widest = operands().filter_map(|access| access.bytes.as_constant()).max().unwrap_or(8) as u64;
    let is_light = nest.weight(inner) <= LIGHT_PRODUCT && !is_read([true, true]);
    let is_large = || match work::most_iterations(request.facts, &order[..2]) {
        Some(results) => results > most_small_results(request.facts),
        None => request.scale == Scale::Large,
    };
    match (is_read([false, true]), is_read([true, false])) {
        (true, true) if is_thin(request, order) => [1; 3],
        (true, true) if is_light && nest.loops[inner].carried.len() == 1 && widest <= 8 && is_large() => {
            tiles::LARGE_PRODUCT
        }
        (true, true) => tiles::SMALL_PRODUCT,
        (_, true) if order.len() > 1 => tiles::ROWS,
        (true, false) => tiles::COLUMNS,
        _ if !is_read([false, false]) => [1; 3],
        _ if order.len() > 1 => tiles::ROWS,
        _ => tiles::COLUMNS,
    }
}

fn most_small_results(facts: &Facts<'_>) -> u64 {
    let has_gpu = facts.options.targets & targets::GPU != 0;
    tiles::most_results_of_small_product(has_gpu.then(|| Gpu::tuned_for(&facts.options.gpu.capabilities)))
}

/// Whether the group is a batch of products that each have too few results for tiles.
pub fn is_tiny(request: &Request<'_>, order: &[LoopId]) -> bool {
    let results = || work::most_iterations(request.facts, &order[..2]);
    order.len() > 2 && results().map_or(request.scale == Scale::Tiny, |results| results <= tiles::TINY_PRODUCT)
}

/// Whether the group is one product, with a side that is too short for tiles.
fn is_thin(request: &Request<'_>, order: &[LoopId]) -> bool {
    let is_short = |&id: &LoopId| request.facts.most_trips(id).is_some_and(|trips| trips <= tiles::THIN_PRODUCT as i64);
    request.scale == Scale::Thin || (order.len() == 2 && order.iter().any(is_short))
}

/// The scales that a launch should take in place of `large`, smallest first, if only the launch can tell.
pub fn smaller_scales(facts: &Facts<'_>, large: &Tiling) -> Vec<(Scale, TripLimit)> {
    let Some(plane) = large.order.get(..2).filter(|plane| work::most_iterations(facts, plane).is_none()) else {
        return Vec::new();
    };
    let at_most = |most| TripLimit { counted: vec![plane[0].min(plane[1]), plane[0].max(plane[1])], least: 0, most };
    let is_staged = large.staging.as_ref().is_some_and(|staging| staging.pairs_lanes);
    let is_batch = large.order.len() > 2;
    let may_be_thin = |&&id: &&LoopId| facts.is_counted_by_host(id) && facts.most_trips(id).is_none();
    let sides = plane.iter().filter(|_| is_staged && !is_batch).filter(may_be_thin);
    let thin = sides.map(|&id| (Scale::Thin, TripLimit { counted: vec![id], least: 0, most: tiles::THIN_PRODUCT }));
    let tiny = (is_staged && is_batch).then(|| (Scale::Tiny, at_most(tiles::TINY_PRODUCT)));
    let small = (large.tile == tiles::LARGE_PRODUCT).then(|| (Scale::Small, at_most(most_small_results(facts))));
    thin.chain(tiny).chain(small).collect()
}

/// `plain` with a `tile` whose common reads go through shared memory, if there are any.
pub fn staged(request: &Request<'_>, plain: &Tiling, tile: [u64; 3], inner: LoopId) -> Option<Tiling> {
    let (facts, nest) = (request.facts, request.facts.nest);
    let count = nest.loops[inner].range.as_ref()?.constant_count().map_or(u64::MAX, |count| count as u64);
    let plane = &plain.order[..plain.order.len().min(2)];
    let (tail, guard) =
        facts.can_stage(request.group, inner, plane).filter(|_| count >= tiles::SHORTEST_STAGED_LOOP)?;
    let gang = tiles::staging_gang(plain.order.len(), tile);
    let layout = Layout { nest, order: &plain.order, inner, tile, gang };
    let own = nest
        .accesses
        .iter()
        .filter(|&(id, it)| it.inside == Some(inner) && facts.can_fetch_for_others(request.group, id));
    let mut reads: Vec<StagedRead> = own.filter_map(|(id, _)| layout.read(request.group.loops[0], id)).collect();
    // A table of rows is of no more use once its rows are staged.
    let origins: Vec<&Origin> = reads.iter().map(|read| &nest.bases[nest.accesses[read.access].base].origin).collect();
    reads.retain(|read| {
        let entry = &nest.accesses[read.access];
        !origins.contains(&&Origin::Loaded { from: entry.base, offset: entry.offset.clone() })
    });

    let row_bytes: u64 = reads.iter().map(|read| read.shared_bytes(nest, 1)).sum();
    let reserved = reads.len() as u64 * SHARED_ALIGNMENT
        + guard.as_ref().map_or(0, |_| Guard::bytes(gang, tile) + SHARED_ALIGNMENT);
    let room = request.shared_bytes.min(tiles::STAGING_BYTES).saturating_sub(reserved);
    let fitting = room.checked_div(row_bytes).filter(|&rows| rows >= tiles::SHORTEST_CHUNK)?;
    let chunk = 1 << fitting.min(count).min(tiles::LONGEST_CHUNK).ilog2();
    for read in &mut reads {
        read.vector = read.vector.min(chunk * read.width / (gang[0] * gang[1])).max(1);
    }
    let widest = reads.iter().map(|read| element_bytes(nest, read.access)).max()?;
    let is_square = tile[0] > 1 && tile[1] > 1;
    let staging = Staging {
        inner,
        reads,
        chunk,
        unroll: chunk.min(tiles::UNROLLED_ROWS),
        run: WIDEST_ACCESS / widest,
        pairs_lanes: is_square,
        tail,
        skip: facts.harmless_skip(request.group, inner),
        guard,
    };
    let (threads, registers) = (gang[0] * gang[1], tiles::registers_of_product(tile[0] * tile[1] * widest));
    let bounds = is_square.then(|| bounds(threads, registers));
    Some(Tiling { tile, gang: Some(gang), bounds, staging: Some(staging), ..plain.clone() })
}

struct Layout<'a> {
    nest: &'a Nest,
    order: &'a [LoopId],
    inner: LoopId,
    tile: [u64; 3],
    gang: [u64; 2],
}

impl Layout<'_> {
    /// `None` unless several threads of a gang make the read, and it moves on.
    fn read(&self, outer: LoopId, id: AccessId) -> Option<StagedRead> {
        let (nest, access, element) = (self.nest, &self.nest.accesses[id], element_bytes(self.nest, id));
        let step = stride(nest, access, self.inner).filter(|step| nest.is_invariant(step, outer));
        let changes_rows = nest.bases[access.base].varies_in == Some(self.inner);
        let moves_on = step.as_ref().map_or(changes_rows, |step| !step.is_zero());
        let plane = &self.order[..self.order.len().min(2)];
        let moving: Vec<usize> =
            (0..plane.len()).filter(|&it| motion(nest, access, plane[it]) != Motion::Still).collect();
        if !moves_on || moving.len() == plane.len() || !matches!(element, 4 | 8) {
            return None;
        }
        let axis = moving.first().copied();
        let along_inner = axis.is_none_or(|axis| motion(nest, access, plane[axis]) != Motion::Adjacent);
        let (width, widest) = (axis.map_or(1, |axis| self.gang[axis] * self.tile[axis]), WIDEST_ACCESS / element);
        let is_vector = along_inner
            && step.as_ref() == Some(&access.bytes)
            && matches!(access.form, Form::Plain(Class::Integer(_) | Class::Float(_)));
        // Padding keeps the threads that fill a column out of each other's banks.
        let pitch = if axis.is_some() && along_inner { width + widest } else { width };
        let (is_even, vector) = (step.is_some(), if is_vector { widest } else { 1 });
        Some(StagedRead { access: id, axis, along_inner, is_even, vector, width, pitch })
    }
}
