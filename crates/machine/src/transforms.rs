//! When rewriting a region's loops pays.

/// A loop with fewer iterations gives too little parallelism to be worth moving outwards.
pub const LEAST_TRIPS_TO_EXCHANGE: i64 = 16;
/// A guarded plane with fewer iterations is one of so many that a gang for each fills the GPU.
pub const LEAST_PLANE_TO_SINK_INTO: u64 = 4096;
/// Fused loops with more instructions than this would need more registers than the traffic that they save is worth.
pub const MOST_WEIGHT_TO_FUSE: usize = 300;
/// A second version of a region doubles its time to compile. It must rewrite a loop, or save so many loads.
pub const LEAST_LOADS_FOR_A_VERSION: usize = 4;
/// A region with more statements gets no second version.
pub const MOST_STATEMENTS_FOR_A_VERSION: usize = 4000;
/// A transformation runs on a region at most so many times, since the region is lifted again after each.
pub const MOST_ROUNDS: usize = 12;
