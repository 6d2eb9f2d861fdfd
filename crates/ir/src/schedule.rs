//! The plan: how the loops of a nest run. It binds. `-Minfo` prints it, and lowering carries it out.

mod launch;
mod memory;
mod print;
mod verify;

pub use launch::{Extent, Launch, Share, Size};
pub use memory::{Bins, Home, Local, Prefetch, PrivatizedAtomics};

use crate::check::Check;
use crate::directive::Level;
use crate::nest::Nest;
use crate::tiling::Tiling;
use crate::{AccessId, BaseId, LoopId, Table};
use accc_abi::kernel_flags;

/// The levels of parallelism that share a loop's iterations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Levels {
    pub gang: bool,
    pub worker: bool,
    pub vector: bool,
}

impl Levels {
    pub fn coarsest(self) -> Level {
        self.iter().next().unwrap_or(Level::Seq)
    }

    pub fn finest(self) -> Level {
        self.iter().last().unwrap_or(Level::Seq)
    }

    pub fn iter(self) -> impl Iterator<Item = Level> {
        let all = [(self.gang, Level::Gang), (self.worker, Level::Worker), (self.vector, Level::Vector)];
        all.into_iter().filter_map(|(used, level)| used.then_some(level))
    }

    pub fn is_empty(self) -> bool {
        self == Self::default()
    }
}

/// Whether a loop's iterations may run at once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// A directive says so. The checks are those that its count rests on.
    Asserted(Vec<Check>),
    /// Analysis says so, if the checks pass.
    Proven(Vec<Check>),
    /// They may not, for this reason.
    Dependent(String),
    /// A `seq` clause or the kind of construct keeps it sequential.
    Sequential,
}

impl Verdict {
    pub fn is_parallel(&self) -> bool {
        matches!(self, Self::Asserted(_) | Self::Proven(_))
    }

    pub fn is_asserted(&self) -> bool {
        matches!(self, Self::Asserted(_))
    }

    pub fn checks(&self) -> &[Check] {
        match self {
            Self::Asserted(checks) | Self::Proven(checks) => checks,
            Self::Dependent(_) | Self::Sequential => &[],
        }
    }
}

/// Tightly nested loops whose iterations are shared out as one space.
#[derive(Clone, Debug)]
pub struct Group {
    /// Outermost first.
    pub loops: Vec<LoopId>,
    pub levels: Levels,
    /// The `gang(dim:)` argument less one.
    pub gang_dimension: usize,
    /// The `gang(static:)` argument.
    pub chunk: Option<i64>,
    /// How many iterations of a vector loop a lane runs in lock step.
    pub batch: u64,
    /// The same for as long as all lanes have so many left, which spares the tests. 1 if the loop is likely to be short.
    pub whole_batch: u64,
}

/// Who runs a piece of code together, all with the same values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Team {
    #[default]
    Gang,
    Worker,
    Thread,
}

/// Which threads run each loop of a kernel or a routine, and where its private memory is.
#[derive(Clone, Debug, Default)]
pub struct Placement {
    /// Outer groups come first. A loop in no group is sequential.
    pub groups: Vec<Group>,
    /// The levels that may have more than one member, for the groups or for the routines that are called.
    pub uses: Levels,
    /// The team that runs the outermost code.
    pub team: Team,
    /// For each of the nest's locals. It is empty where one thread runs everything.
    pub homes: Vec<Home>,
}

/// How a kernel's loops lie on the launch grid.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(clippy::large_enum_variant, reason = "a file has few kernels")]
pub enum Mapping {
    /// One thread runs the code as it was written, because a check has failed.
    OneThread,
    /// Each group strides over the gangs, workers and lanes of its levels.
    General,
    /// The kernel is one gang loop with vector loops in it, and each worker acts as a small gang.
    Workers,
    /// The kernel is one group, and each thread takes a tile of it.
    Threads(Tiling),
}

impl Mapping {
    pub fn tiling(&self) -> Option<&Tiling> {
        if let Self::Threads(tiling) = self { Some(tiling) } else { None }
    }
}

/// Bounds on the iterations of some nested loops together, as the host estimates them at launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TripLimit {
    pub counted: Vec<LoopId>,
    pub least: u64,
    pub most: u64,
}

/// One version of a kernel.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// It is right only if these hold.
    pub checks: Vec<Check>,
    /// It is the fastest only within these. The usual version has none.
    pub limits: Vec<TripLimit>,
    pub mapping: Mapping,
    pub placement: Placement,
    /// Those of [`Plan::exclusive`] through which its threads hand data to each other.
    pub contended: Vec<BaseId>,
    pub atomics: Vec<PrivatizedAtomics>,
    pub prefetches: Vec<Prefetch>,
    /// What [`Placement::homes`] and the routines that it calls take of its shared memory.
    pub private_bytes: u64,
    pub launch: Launch,
}

/// All that is decided about one kernel.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The loop that it runs; `None` for the whole region.
    pub root: Option<LoopId>,
    /// The reads of memory that nothing changes while the kernel runs.
    pub constant: Vec<AccessId>,
    /// The reads outside the root that must stay out of the kernel, since it may change what they read.
    pub overwritten: Vec<AccessId>,
    /// The bases whose memory the kernel reaches in no other way.
    pub exclusive: Vec<BaseId>,
    /// The same code, mapped in several ways. A launch takes the first whose checks and limits hold. The last has none.
    pub versions: Vec<Kernel>,
    /// The levels whose sizes a clause gives in vain, since the results do not depend on them.
    pub ignored_sizes: Levels,
}

#[derive(Debug, Default)]
pub struct Schedule {
    pub verdicts: Table<LoopId, Verdict>,
    /// Where they have roots, the host runs the loops around those, and any other code gets one-thread kernels.
    pub plans: Vec<Plan>,
    /// A routine has no plans, but this.
    pub routine: Placement,
    /// The reads that the host may repeat on its own copies, to estimate trip counts.
    pub estimable_reads: Vec<AccessId>,
}

impl Schedule {
    /// Every version of every kernel.
    pub fn kernels(&self) -> impl Iterator<Item = &Kernel> {
        self.plans.iter().flat_map(|plan| &plan.versions)
    }

    /// The groups of all versions.
    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        self.kernels().flat_map(|kernel| &kernel.placement.groups).chain(&self.routine.groups)
    }

    /// A loop's group in the usual version.
    pub fn group_of(&self, member: LoopId) -> Option<&Group> {
        let placements = self.plans.iter().map(|plan| &plan.usual().placement);
        placements.chain([&self.routine]).find_map(|placement| placement.group_of(member))
    }
}

impl Plan {
    /// The number of the version that runs unless a launch finds a reason for another.
    pub fn usual_index(&self) -> usize {
        self.versions.iter().position(|version| version.limits.is_empty()).expect("the last version has no limits")
    }

    pub fn usual(&self) -> &Kernel {
        &self.versions[self.usual_index()]
    }
}

impl Kernel {
    pub fn one_thread() -> Self {
        Self {
            checks: Vec::new(),
            limits: Vec::new(),
            mapping: Mapping::OneThread,
            placement: Placement::default(),
            contended: Vec::new(),
            atomics: Vec::new(),
            prefetches: Vec::new(),
            private_bytes: 0,
            launch: Launch::one_thread(),
        }
    }

    /// Whether the gangs along the grid's y each take a slice of the one inner group. The last to finish goes on.
    pub fn splits_rows(&self) -> bool {
        self.launch.flags & kernel_flags::SPLIT_ROWS != 0
    }

    /// The shared memory of a gang, less the slots through which its threads exchange values.
    pub fn shared_bytes(&self, nest: &Nest) -> u64 {
        let bins: u64 = self.atomics.iter().map(|atomics| atomics.bytes(nest)).sum();
        self.private_bytes + bins + self.mapping.tiling().map_or(0, |tiling| tiling.shared_bytes(nest))
    }
}

impl Placement {
    pub fn group_of(&self, member: LoopId) -> Option<&Group> {
        self.groups.iter().find(|group| group.loops.contains(&member))
    }

    /// The finest team that has just the threads which run the body of the loop `inside` together.
    pub fn team_in(&self, nest: &Nest, inside: Option<LoopId>) -> Team {
        let finest = nest.around(inside).filter_map(|id| self.group_of(id)).map(|group| group.levels.finest()).max();
        let team = match finest {
            Some(Level::Vector) => Team::Thread,
            Some(Level::Worker) => Team::Worker,
            _ => self.team,
        };
        let is_alone = !self.uses.vector && (team == Team::Worker || !self.uses.worker);
        if is_alone { Team::Thread } else { team }
    }
}
