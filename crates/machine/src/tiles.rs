//! The shapes of tiles, and the limits on them. A tile's sizes are along the lanes, the workers and the grid's z.

use crate::gpu::{Gpu, LINE};

/// The most bytes that one load or store moves.
pub const WIDEST_ACCESS: u64 = 16;
/// The threads of a gang whose shape the plan fixes.
pub const GANG_THREADS: u64 = 256;

/// A body of more instructions hides the memory's latency by itself, and would not fit in registers several times over.
pub const HEAVY_BODY: usize = 160;
/// The same, where sharing loads may make up for that.
pub const HEAVY_STENCIL: usize = 600;
pub const LONGEST_UNROLLED_LOOP: i64 = 16;
/// The instructions that a body's short loops may come to, once they are unrolled.
pub const UNROLLED_BODY: usize = 3000;
/// The iterations of a short inner vector loop that a lane runs in lock step.
pub const BATCH: u64 = 4;
/// The operations on loaded values, and the accesses, that a tile may come to. A much longer kernel would be cut into parts.
pub const JAMMED_OPERATIONS: usize = 1600;
pub const JAMMED_ACCESSES: usize = 1700;
/// What a division or a function such as `exp` counts for there.
pub const LONG_OPERATION: usize = 30;
/// The most iterations of a tile whose ways may part.
pub const DIVERGENT_TILE: u64 = 4;

/// With so many bytes of loads in flight for each thread, the memory reaches its speed.
pub const BYTES_IN_FLIGHT: u64 = 32;
/// `ptxas` starts all loads of a short tile at once, so more would cost threads.
pub const LOADED_BYTES: u64 = 256;
/// A stencil that reads so many elements of each array gains more from sharing them than from more threads.
pub const DENSE_STENCIL: usize = 5;
/// With more results than this, the work of several iterations no longer fits in registers.
pub const RESULTS_OF_DENSE_STENCIL: usize = 2;
/// The loaded values that a thread of such a stencil may hold at once.
pub const LIVE_BYTES: u64 = 224;

/// A vectorised version must need no more than this part of the scalar one's cycles of the cache.
pub const VECTOR_GAIN: f64 = 0.75;
/// Below so many cycles of the cache for a warp's iteration, a stencil in three dimensions gains nothing from runs.
pub const BUSY_CACHE: f64 = 24.0;
/// Wider elements reach the memory's speed without runs.
pub const WIDEST_ELEMENT_OF_RUN: u64 = 4;
/// The most neighbouring columns of a stencil's tile.
pub const LONGEST_RUN: u64 = 8;
/// The most bytes of a record that the lanes of a warp store together, and the shared memory for a gang's records.
pub const LONGEST_RECORD: u64 = 256;
pub const RECORDS_BYTES: u64 = 32 << 10;

/// An inner loop of up to so many instructions leaves room for [`LARGE_PRODUCT`].
pub const LIGHT_PRODUCT: usize = 32;
pub const LARGE_PRODUCT: [u64; 3] = [8, 8, 1];
pub const SMALL_PRODUCT: [u64; 3] = [4, 4, 1];
/// Each product of a batch needs more results than this, to gain from tiles.
pub const TINY_PRODUCT: u64 = 512;
/// A product with no more rows than this, or no more columns, would leave most of each patch empty.
pub const THIN_PRODUCT: u64 = 12;
pub const COLUMNS: [u64; 3] = [4, 1, 1];
pub const ROWS: [u64; 3] = [1, 4, 1];

/// What staging may take of a gang's shared memory, in bytes.
pub const STAGING_BYTES: u64 = 40 << 10;
pub const SHORTEST_STAGED_LOOP: u64 = 32;
/// A product that fills no more than one part in so many of a patch is faster as it was written.
pub const LEAST_FILL_OF_PATCH: u64 = 8;
/// The limits on the iterations that are staged at a time.
pub const SHORTEST_CHUNK: u64 = 4;
pub const LONGEST_CHUNK: u64 = 128;
/// So many iterations of a chunk are unrolled.
pub const UNROLLED_ROWS: u64 = 16;

/// What `cache` directives may take of a gang's shared memory, in bytes.
pub const CACHE_BYTES: u64 = 32 << 10;
/// The most loads that a thread has in flight while it fills a cached block.
pub const CACHE_BATCH: u64 = 8;

/// The lanes and workers that stage the reads of a group of so many `loops`. No side of their patch has more iterations
/// than the gang has threads.
pub fn staging_gang(loops: usize, tile: [u64; 3]) -> [u64; 2] {
    match tile {
        _ if loops == 1 => [128, 1],
        [_, 1, _] => [32, 4],
        [1, ..] => [32, 8],
        _ => [16, 16],
    }
}

/// With no more results than this, [`LARGE_PRODUCT`] gives too few gangs to keep all multiprocessors equally busy.
pub fn most_results_of_small_product(gpu: Option<Gpu>) -> u64 {
    let patch = GANG_THREADS * LARGE_PRODUCT[0] * LARGE_PRODUCT[1];
    // The emulated device has few threads.
    gpu.map_or(patch / 2, |gpu| gpu.multiprocessors * patch * 3 / 2)
}

/// The registers for a thread of a product. Half are for its sums, and with no more than that, a second gang can run while
/// the first waits at a barrier.
pub fn registers_of_product(bytes_of_sums: u64) -> u64 {
    (2 * bytes_of_sums.div_ceil(4)).max(128)
}

/// The registers for a thread of a stencil that holds so many bytes of loaded values at once.
pub fn registers_of_stencil(live_bytes: u64) -> u64 {
    const FOR_THE_REST: u64 = 32;
    (live_bytes / 4 + FOR_THE_REST).max(64)
}

/// The lanes and workers where some access runs across the lanes, so that the cache sees whole sectors used.
pub fn square_gang(element_bytes: u64) -> [u64; 2] {
    [(LINE / element_bytes).clamp(16, 32).next_power_of_two(), 8]
}

/// The lanes and workers for a stencil's tile, if the launch's own choice would not do. Where a thread keeps planes or runs,
/// it is for the workers to share rows in the cache.
pub fn stencil_gang(tile: [u64; 3]) -> Option<[u64; 2]> {
    match tile {
        [1, _, 1] | [_, 1, 1] => None,
        [1, ..] => Some([32, 8]),
        [_, _, 1] => Some([32, 4]),
        _ => Some([16, 8]),
    }
}
