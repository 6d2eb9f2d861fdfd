//! The calls that SIMT lowering emits and that each target maps to instructions or to the runtime.
//!
//! Shared memory is an internal variable in address space [`SHARED`] with an undefined initializer, used through
//! `addrspacecast`. Atomics and fences are LLVM's own.

/// `i32 ()`: `threadIdx.x`.
pub const LANE: &str = "accc.lane";
/// `i32 ()`: `blockDim.x`.
pub const LANES: &str = "accc.lanes";
/// `i32 ()`: `threadIdx.y`.
pub const WORKER: &str = "accc.worker";
/// `i32 ()`: `blockDim.y`.
pub const WORKERS: &str = "accc.workers";
/// `i32 (i32 dimension)`: `blockIdx`, for a constant dimension from 0 to 2.
pub const GANG: &str = "accc.gang";
/// `i32 (i32 dimension)`: `gridDim`, for a constant dimension from 0 to 2.
pub const GANGS: &str = "accc.gangs";
/// `void ()`: waits for all threads of the gang, which must all come to this same call.
pub const BARRIER: &str = "accc.barrier";
/// `void (i32 mask)`: waits for the threads of the warp that `mask` names.
pub const WARP_BARRIER: &str = "accc.warp_barrier";
/// `i32 (i32 mask, i32 value, i32 source_lane)`: the `value` of another thread of the warp.
pub const SHUFFLE: &str = "accc.shuffle";
/// `void (ptr address, i32 is_wanted)`: brings device memory into the cache. Any address will do.
pub const PREFETCH: &str = "accc.prefetch";

/// The address space of a gang's shared memory.
pub const SHARED: u32 = 3;
/// Starts the name of a shared variable that is one with those of the same name in other files, at the largest size.
pub const OVERLAY: &str = "accc_overlay_";

pub(crate) const SYNCHRONISING: [&str; 3] = [BARRIER, WARP_BARRIER, SHUFFLE];
pub(crate) const POSITIONS: [&str; 6] = [LANE, LANES, WORKER, WORKERS, GANG, GANGS];

// The C library and `prepare` leave these to the target too.

/// `ptr (i64 bytes)`: `malloc` on the device's heap.
pub(crate) const ALLOCATE: &str = "accc.allocate";
/// `void (ptr)`.
pub(crate) const RELEASE: &str = "accc.release";
/// `i32 (ptr format, ...)`.
pub(crate) const PRINT: &str = "accc.print";
/// `void (ptr reason, ptr file, i32 line, ptr function)`: prints the reason and stops the kernel.
pub(crate) const FAIL: &str = "accc.fail";
/// As [`FAIL`], with the text of a failed `assert` for the reason.
pub(crate) const FAIL_ASSERTION: &str = "accc.fail_assertion";

pub(crate) fn is_primitive(name: &str) -> bool {
    SYNCHRONISING.iter().chain(&POSITIONS).chain(&[PREFETCH, PRINT, FAIL, FAIL_ASSERTION]).any(|&known| known == name)
}
