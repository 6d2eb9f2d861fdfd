//! Kernels, their launches, and what a kernel on the CPU may ask of the runtime.

use crate::{Module, Site, Text, ValueType};

/// `fn(*mut Construct, *const Kernel, *mut Launch)`: runs a kernel on the construct's device and queue.
pub const LAUNCH: &str = "accc_launch";
/// `fn() -> *const Thread`: the calling thread's place in the running kernel, on any CPU device.
pub const THREAD: &str = "accc_thread";
/// `fn()`: waits for all live threads of the emulated gang.
pub const EMULATED_BARRIER: &str = "accc_emulated_barrier";
/// `fn(mask: u32)`: waits for the threads of the emulated warp that `mask` names.
pub const EMULATED_WARP_BARRIER: &str = "accc_emulated_warp_barrier";
/// `fn(mask: u32, value: u32, lane: u32) -> u32`: `shfl.sync.idx` on the emulated warp.
pub const EMULATED_SHUFFLE: &str = "accc_emulated_shuffle";
/// `fn(address: *const u8, bytes: u64, *const Access)`: comes before each access of emulated device code that may
/// leave the thread's own stack. Returns only if a GPU could make the access.
pub const EMULATED_ACCESS: &str = "accc_emulated_access";
/// `fn(bytes: u64) -> *mut u8`: `malloc` in emulated device code.
pub const EMULATED_MALLOC: &str = "accc_emulated_malloc";
/// `fn(*mut u8)`: `free` in emulated device code.
pub const EMULATED_FREE: &str = "accc_emulated_free";
/// `fn() -> !`: a trap in emulated device code, after it printed its reason.
pub const EMULATED_TRAP: &str = "accc_emulated_trap";

/// How a kernel's loops lie on the launch grid. Every loop strides over whatever grid it gets, so the shape changes
/// only speed.
///
/// The runtime keeps these rules: `lanes` (`threadIdx.x`) is a power of two, `workers` (`threadIdx.y`) times `lanes` is
/// at most [`Kernel::max_threads`] and either a power of two below 32 or a multiple of 32, and unless the layout is
/// `Threads`, there are at most 32 workers, and `lanes` is at most 32 when there are several.
#[repr(u64)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// No loop is shared among gangs: one gang, unless `num_gangs` says otherwise.
    OneGang,
    /// There is work for `extents[0]` gangs.
    Gangs,
    /// `extents[0]` iterations are shared among the workers of all gangs, and each has about `inner_extent` iterations
    /// for its lanes.
    Workers,
    /// Every thread has iterations of its own: `extents[0]` along lanes and grid x, `extents[1]` along workers and grid
    /// y, `extents[2]` along grid z.
    Threads,
}

/// Bits of [`Kernel::flags`].
pub mod kernel_flags {
    /// Threads wait for each other, so the emulated device must give each a fiber.
    pub const SYNCHRONISES: u64 = 1;
    /// Each gang has a fixed cost, such as a reduction's last step, so the grid should be a few times what is resident.
    pub const FEW_GANGS: u64 = 2;
    /// That cost is large, so the grid should be no more than is resident.
    pub const ONE_WAVE: u64 = 4;
    /// With [`crate::Layout::Workers`]: neighbouring workers touch neighbouring memory, and neighbouring lanes do not.
    pub const ADJACENT_WORKERS: u64 = 8;
    /// With [`crate::Layout::Workers`]: gangs along the grid's y may share each iteration. A runtime that launches several
    /// there gives the kernel [`super::TICKETS`] tickets.
    pub const SPLIT_ROWS: u64 = 16;
}

/// The first is for all gangs, and each other for a row that is split.
pub const TICKETS: u64 = 1024;

/// A kernel on the CPU, run once for each thread (emulated) or gang (multicore and host).
pub type Entry = unsafe extern "C" fn(arguments: *const u8);

/// One kernel of a compute construct. In writable memory.
#[repr(C)]
pub struct Kernel {
    pub module: *mut Module,
    pub site: *const Site,
    /// The PTX entry's name.
    pub name: Text,
    pub line: u64,
    pub layout: Layout,
    pub flags: u64,
    pub max_threads: u64,
    /// How many iterations of each extent a thread takes at a time.
    pub per_thread: [u64; 3],
    pub emulated: Option<Entry>,
    pub cpu: Option<Entry>,
    /// Zero at first; the runtime's own.
    pub state: [u64; 2],
}

/// The first kernel arguments, which the runtime fills in.
#[repr(C)]
pub struct ArgumentHeader {
    /// `scratch_per_gang` bytes for each gang plus `scratch_per_thread` for each thread, 16-byte aligned.
    pub scratch: *mut u8,
    /// A counter that is zero before the launch, and that the kernel leaves at zero; or [`TICKETS`] of them.
    pub ticket: *mut u32,
    /// The kernel's view of [`Launch::results`].
    pub results: *mut u8,
}

/// One launch, on the caller's stack.
#[repr(C)]
pub struct Launch {
    /// The kernel's parameters in C layout, starting with an [`ArgumentHeader`].
    pub arguments: *mut u8,
    pub argument_bytes: u64,
    /// Values that the kernel reads and leaves for the host. If there are any, the launch returns when it is done.
    pub results: *mut u8,
    pub result_bytes: u64,
    /// The sizes that the user or the compiler fixed; 0 leaves the choice to the runtime.
    pub gangs: [i64; 3],
    pub workers: i64,
    pub lanes: i64,
    /// Estimates of trip counts, as [`Layout`] reads them; negative if unknown.
    pub extents: [i64; 3],
    pub inner_extent: i64,
    pub scratch_per_gang: u64,
    pub scratch_per_thread: u64,
    /// 1 if a check at launch failed, so that one thread must run everything.
    pub sequential: u64,
    /// The numbers among `results`, as the members of a record; null if there are none.
    pub result_type: *const ValueType,
}

/// A thread's place in the grid. Multicore and host gangs have one worker and one lane.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Thread {
    pub gang: [u64; 3],
    pub gangs: [u64; 3],
    pub worker: u64,
    pub workers: u64,
    pub lane: u64,
    pub lanes: u64,
}

#[repr(u64)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Read,
    Write,
    /// Reads and writes in one step.
    Atomic,
    AtomicRead,
    AtomicWrite,
    /// A read whose bytes are only stored elsewhere, and so may be padding or not yet set.
    Copy,
    /// An atomic write that publishes the thread's earlier accesses, as a lock or a static local's guard does.
    Release,
}

impl AccessKind {
    #[inline]
    pub fn reads(self) -> bool {
        !matches!(self, Self::Write | Self::AtomicWrite | Self::Release)
    }

    #[inline]
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::Atomic | Self::AtomicWrite | Self::Release)
    }

    #[inline]
    pub fn is_atomic(self) -> bool {
        matches!(self, Self::Atomic | Self::AtomicRead | Self::AtomicWrite | Self::Release)
    }
}

/// A load or store in the user's source. Constant.
#[repr(C)]
pub struct Access {
    pub kind: AccessKind,
    pub file: Text,
    pub line: u64,
    pub column: u64,
    /// The expression that is accessed, such as `top.weights[i]`.
    pub expression: Text,
    /// The whole source line.
    pub source: Text,
}

/// An image has a variable with this after a kernel's name if that kernel itself waits for the one before it in its
/// stream, and so may be started early.
pub const WAITS_SUFFIX: &str = "__accc_waits";
