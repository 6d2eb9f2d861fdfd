//! How a kernel that may have few threads keeps enough loads in flight.

use crate::gpu::Gpu;

/// The iterations that a lane runs in lock step while its loop has that many left for all lanes.
pub const WHOLE_BATCH: u64 = 8;
/// An iteration that loads more bytes than this leaves no registers for such a batch.
pub const BYTES_OF_WHOLE_BATCH: u64 = 16;
/// The gangs that such a kernel fits on a multiprocessor. Left to itself, `ptxas` aims at twice as many, and then has no
/// registers for the loads of a batch.
pub const RESIDENT_GANGS_WITH_BATCHES: u64 = 4;
/// Several gangs share a row, if it has so many iterations and the rows are no more than this.
pub const LEAST_TRIPS_TO_SPLIT: u64 = 16384;
pub const MOST_SPLIT_ROWS: u64 = 128;
/// The same where rows lie side by side in memory, so that a gang should take many.
pub const MOST_SPLIT_COLUMNS: u64 = 512;
/// The most reads of one loop that are prefetched.
pub const MOST_PREFETCHES: usize = 128;

/// How many iterations ahead a loop with so many prefetched reads asks for them. A short iteration hides less.
pub fn prefetch_distance(reads: usize) -> u64 {
    (32 / reads.max(1) as u64).clamp(1, 4)
}

impl Gpu {
    /// With more threads than this, their own loads keep the memory busy.
    pub fn most_prefetching_threads(&self) -> u64 {
        self.resident_threads() / 4
    }
}
