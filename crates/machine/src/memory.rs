//! The one budget of a kernel's shared memory, and the limits on private memory.

use crate::gpu::WARP;

/// What a kernel may declare on every GPU, with all the routines that it calls.
pub const SHARED_BYTES: u64 = 48 << 10;
/// Each piece of shared memory starts at a multiple of this.
pub const SHARED_ALIGNMENT: u64 = 64;
/// The largest value that threads exchange, in bytes.
pub const EXCHANGE_SLOT: u64 = 32;
/// Each warp of a gang has a slot.
pub const EXCHANGE_BYTES: u64 = WARP * EXCHANGE_SLOT;

/// What the routines that a kernel calls may have. They may be in other files, so the kernel leaves them all of it.
pub const ROUTINE_BYTES: u64 = 32 << 10;
/// What private arrays may have. More would leave a multiprocessor too few gangs.
pub const PRIVATE_BYTES: u64 = 32 << 10;
/// Each thread can afford its own copy of so many bytes that its team only reads.
pub const COPIED_BYTES: u64 = 256;
/// Each thread can afford so much shared memory for its copy of a reduced array.
pub const SHARED_BYTES_OF_A_THREAD: u64 = 128;
/// The room for a gang's copy of reduced counters, if their number is not known.
pub const COUNTERS_BYTES: u64 = 16 << 10;
/// A GPU reserves a thread's stack for every thread that it can hold, so a larger array goes to scratch memory.
pub const STACK_BYTES: u64 = 16 << 10;
/// A thread's array whose size only the launch knows is on its stack if it has no more bytes than this. Lanes that take the
/// same element there touch neighbouring memory.
pub const SMALL_ARRAY_BYTES: u64 = 1 << 10;
/// The most scratch memory of one launch. The grid shrinks to fit it.
pub const SCRATCH_BYTES: u64 = 512 << 20;

/// The shared memory that a kernel has left. Whatever the plan puts there is taken from here first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SharedBudget {
    left: u64,
}

impl SharedBudget {
    pub fn of_kernel() -> Self {
        Self { left: SHARED_BYTES - EXCHANGE_BYTES }
    }

    pub fn of_routine() -> Self {
        Self { left: ROUTINE_BYTES }
    }

    pub fn left(&self) -> u64 {
        self.left
    }

    /// `None`, with nothing taken, unless there is room.
    pub fn take(&mut self, bytes: u64) -> Option<()> {
        self.left = self.left.checked_sub(bytes.checked_next_multiple_of(SHARED_ALIGNMENT)?)?;
        Some(())
    }
}
