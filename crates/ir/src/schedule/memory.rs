//! Where a plan keeps private memory, the targets of atomics, and what it prefetches.

use crate::check::Check;
use crate::nest::Nest;
use crate::{AccessId, LoopId};
use accc_machine::memory::STACK_BYTES;

/// Memory that a region or routine allocates.
#[derive(Clone, Debug)]
pub struct Local {
    /// `None` if the size is worked out at run time.
    pub bytes: Option<u64>,
    /// The loop whose iterations each have their own.
    pub scope: Option<LoopId>,
    /// The innermost loop around each store to it, if it is a variable that is only loaded from and stored to.
    pub stored_in: Option<Vec<Option<LoopId>>>,
    /// It is the private copy of a `reduction` clause's array.
    pub is_reduced: bool,
    /// If it is such a copy of integers, to which the loop only adds, the number of the local that it is added to in the end.
    pub counts_into: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// Every thread of a team makes all the stores, to a copy on its own stack.
    Copies,
    Stack,
    /// Shared memory, with so many bytes for each team.
    Shared(u64),
    /// Shared memory that routines have in turn, since none that has it calls another. Workers may be in different
    /// routines at once, so they share it only with those that have the same `stride` from one worker to the next.
    Overlay {
        offset: u64,
        bytes: u64,
        stride: u64,
    },
    /// Shared memory, with so many bytes for each of up to [`accc_machine::geometry::WIDE_BLOCK`] threads.
    SharedByThread(u64),
    /// For a gang's memory whose size only the launch knows: shared memory if it fits in so many bytes, else scratch memory.
    SharedIfSmall(u64),
    /// Nowhere: the threads add atomically to [`Local::counts_into`].
    Forwarded,
    /// Device memory that the runtime allocates for the launch.
    Scratch,
    /// A thread's own, of a size that is no constant: scratch memory if the host finds it large, else the stack.
    Dynamic,
}

impl Home {
    /// For memory of a kernel that no second thread sees.
    pub fn of_one_thread(bytes: Option<u64>) -> Self {
        match bytes {
            None => Self::Dynamic,
            Some(..=STACK_BYTES) => Self::Stack,
            Some(_) => Self::Scratch,
        }
    }
}

/// A target that is only updated atomically. Each gang collects the updates of its first elements in shared memory.
#[derive(Clone, Debug)]
pub struct PrivatizedAtomics {
    pub accesses: Vec<AccessId>,
    pub bins: Bins,
    /// If one fails, the updates go straight to the target.
    pub checks: Vec<Check>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bins {
    Fixed {
        elements: u64,
        copies: u64,
    },
    /// The launch finds the target's size, and keeps as many copies of it as fit in so many slots.
    AtLaunch {
        slots: u64,
    },
}

impl Bins {
    pub fn slots(self) -> u64 {
        match self {
            Self::Fixed { elements, copies } => elements * copies,
            Self::AtLaunch { slots } => slots,
        }
    }
}

impl PrivatizedAtomics {
    pub fn element_bytes(&self, nest: &Nest) -> u64 {
        nest.accesses[self.accesses[0]].bytes.as_constant().expect("an update has one type") as u64
    }

    pub fn bytes(&self, nest: &Nest) -> u64 {
        self.bins.slots() * self.element_bytes(nest)
    }
}

/// Reads of a sequential loop, whose data each thread asks for some iterations early.
#[derive(Clone, Debug)]
pub struct Prefetch {
    pub along: LoopId,
    pub reads: Vec<AccessId>,
    pub distance: u64,
    /// A launch of more threads than this does without.
    pub most_threads: u64,
}
