//! Plans a kernel that is one group of loops, of which each thread takes a tile.

mod merging;
mod product;
mod report;
mod stencil;

pub use product::smaller_scales;
pub use report::{cache_remarks, optimizations, remarks};

use crate::cache;
use crate::facts::Facts;
use crate::facts::strides::waste;
use accc_abi::module_flags;
use accc_ir::nest::Nest;
use accc_ir::options::Optimization;
use accc_ir::program::Region;
use accc_ir::schedule::{Group, Size};
use accc_ir::tiling::{LaunchBounds, Tiling};
use accc_ir::{AccessId, LoopId};
use accc_machine::gpu::REGISTERS;
use accc_machine::tiles;

/// A group to be tiled, and the limits that the rest of its kernel's plan sets.
pub struct Request<'a> {
    pub facts: &'a Facts<'a>,
    pub region: &'a Region,
    pub group: &'a Group,
    /// The reads of memory that the kernel does not change.
    pub constant: &'a [AccessId],
    /// The lanes and workers that clauses fix.
    pub gang: [Size; 2],
    /// The shared memory that the tiling may use.
    pub shared_bytes: u64,
    pub scale: Scale,
}

/// How many results a product is taken to have, as far as they are not known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scale {
    Large,
    Small,
    /// Too few for a gang, in each of many products.
    Tiny,
    /// In very few rows, or very few columns.
    Thin,
}

impl Request<'_> {
    pub fn allows(&self, optimization: Optimization) -> bool {
        // The checker must see each iteration's own accesses, and no others.
        self.facts.options.module_flags & module_flags::CHECK == 0 && self.facts.options.allows(optimization)
    }

    pub fn has_free_gang(&self) -> bool {
        self.gang == [Size::Free; 2]
    }
}

pub fn plan(request: &Request<'_>) -> Tiling {
    let plain = Tiling::plain(order(request));
    let may_jam = request.allows(Optimization::UnrollAndJam) && request.facts.can_jam(request.group);
    let unrolls = short_loops(request);
    let mut inner_loops = request.facts.nest.children(request.group.loops.last().copied());
    let long_loop = inner_loops.find(|id| !unrolls.contains(id));
    let fixed_tile = match long_loop {
        _ if !may_jam => Some([1; 3]),
        Some(_) if product::is_tiny(request, &plain.order) => Some([1; 3]),
        Some(inner) => Some(product::tile(request, &plain.order, inner)),
        None => None,
    };
    let may_stage = request.has_free_gang() && request.allows(Optimization::Staging);
    let staged = |(inner, tile): (LoopId, [u64; 3])| product::staged(request, &plain, tile, inner);
    let product = long_loop.zip(fixed_tile).filter(|&(_, tile)| may_stage && tile != [1; 3]);
    if let Some(tiling) = product.and_then(staged) {
        return tiling;
    }
    let mut tiling = stencil::plan(request, plain, &unrolls, fixed_tile);
    if let Some(cached) = cache::plan(request, &tiling).filter(|_| request.allows(Optimization::CachedBlocks)) {
        return cached;
    }
    tiling.gang = tiling.gang.or_else(|| gang_of_clause(request, &tiling.order, tiling.tile));
    tiling
}

/// Innermost first, except that the loop that wastes the least memory traffic leads.
fn order(request: &Request<'_>) -> Vec<LoopId> {
    let (nest, loops) = (request.facts.nest, &request.group.loops);
    let mut order: Vec<LoopId> = loops.iter().rev().copied().collect();
    if request.facts.options.allows(Optimization::LoopInterchange) {
        let best =
            (0..order.len()).min_by_key(|&index| waste(nest, loops[0], order[index])).expect("a group has a loop");
        order[..=best].rotate_right(1);
    }
    order
}

/// The loops inside the group that are worth unrolling, each with all the loops in it.
fn short_loops(request: &Request<'_>) -> Vec<LoopId> {
    let (facts, nest) = (request.facts, request.facts.nest);
    let (mut found, mut room) = (Vec::new(), tiles::UNROLLED_BODY);
    for id in nest.children(request.group.loops.last().copied()) {
        let all: Vec<LoopId> = [id].into_iter().chain(nest.descendants(id)).collect();
        let weight = all.iter().all(|&inner| facts.can_unroll(inner)).then(|| unrolled_weight(nest, id)).flatten();
        if let Some(left) = weight.and_then(|weight| room.checked_sub(weight)) {
            room = left;
            found.extend(all);
        }
    }
    found
}

/// `None` if it, or a loop in it, is too long.
fn unrolled_weight(nest: &Nest, id: LoopId) -> Option<usize> {
    let count =
        nest.loops[id].range.as_ref()?.constant_count().filter(|&count| count <= tiles::LONGEST_UNROLLED_LOOP)?;
    let extra = |inner: LoopId| Some(unrolled_weight(nest, inner)? - nest.weight(inner));
    let inner: usize = nest.children(Some(id)).map(extra).sum::<Option<usize>>()?;
    (nest.weight(id) + inner).checked_mul(count as usize)
}

/// With no reason for another shape, a gang covers the tile that a `tile` clause gives, as far as its threads go.
pub fn gang_of_clause(request: &Request<'_>, order: &[LoopId], tile: [u64; 3]) -> Option<[u64; 2]> {
    let (program, nest) = (request.facts.program, request.facts.nest);
    let asked = |axis: usize| {
        let (construct, depth) = nest.loops[*order.get(axis)?].directive?;
        let sizes = &program.constructs[construct].directive.loop_clauses.as_ref()?.tile;
        let size = program.constructs[construct].constant(*sizes.iter().rev().nth(depth)?)?;
        Some((size.max(1) as u64 / tile[axis]).max(1))
    };
    let lanes = asked(0).filter(|_| request.has_free_gang())?.min(tiles::GANG_THREADS);
    Some([lanes, asked(1)?.min(tiles::GANG_THREADS / lanes)])
}

/// As many gangs as leave each thread so many `registers`.
fn bounds(threads: u64, registers: u64) -> LaunchBounds {
    LaunchBounds { threads, resident_gangs: (REGISTERS / (threads * registers)).max(1) }
}
