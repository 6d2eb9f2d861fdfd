//! The optimisations, by name, so that a test can turn each off and can count where each applies.

use accc_diagnostics::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Optimization {
    /// A loop that no directive vouches for runs in parallel, because dependence analysis allows it.
    AutoParallelization,
    /// Such a loop rests on a check at launch.
    LaunchChecks,
    /// Nested loops with no `collapse` clause run as one iteration space.
    LoopCollapse,
    /// An outer loop of such a space runs along the lanes.
    LoopInterchange,
    /// A scalar of a `kernels` region travels as a value, and not in device memory.
    CopiedScalars,
    /// A region has a version for arrays that do not overlap.
    NoOverlapVersion,
    /// A test of an index around a loop's whole body becomes a bound.
    GuardsToBounds,
    /// A parallel loop moves out of a sequential one.
    LoopExchange,
    /// Two neighbouring loops become one.
    LoopFusion,
    /// A loop holds a place that it keeps updating in a register.
    ScalarPromotion,
    /// Updates of one place in memory become a reduction.
    MemoryReduction,
    /// The flat loop of a product becomes two.
    LoopUncoalescing,
    /// A guard between the loops of a nest moves into its body.
    GuardSinking,
    /// The triangular nest of a product becomes a rectangular one, with a guard.
    RectangularHull,
    /// A thread runs a tile of iterations in lock step.
    UnrollAndJam,
    /// A gang fetches an inner loop's reads together, through shared memory.
    Staging,
    /// A gang collects its atomic updates in shared memory.
    PrivatizedAtomics,
    /// The threads' copies of a reduced array are in shared memory, or they all add to their gang's.
    SharedArrayReductions,
    /// Neighbouring iterations share one wide access.
    VectorizedAccess,
    /// Tiles away from the boundary run a copy of the body without its tests of indices.
    InteriorVersion,
    /// The lanes of a warp exchange the records that they store, so that each store covers neighbouring memory.
    CoalescedStores,
    /// The lanes are shifted so that their stores are aligned.
    LaneSkew,
    /// The rows of a thread's tile share their loads.
    RowReuse,
    /// What a `cache` directive names goes to shared memory.
    CachedBlocks,
    /// Each worker acts as a small gang.
    WorkersAsGangs,
    /// A lane runs several iterations of a vector loop in lock step.
    Batching,
    /// Launch sizes that the results do not depend on are left to the plan and the runtime.
    FreeLaunchSizes,
    /// Each nest of a `parallel` region is a kernel of its own.
    KernelFission,
    /// The launch chooses by its trip counts which loops get the lanes.
    MappingVersions,
    /// Several gangs share the inner loop of each row, if the rows are few and long.
    SplitRows,
    /// A thread that sweeps a line of a grid asks for later iterations' data early.
    Prefetching,
    /// Loads of what the kernel never changes use the read-only path.
    ReadOnlyLoads,
    /// LLVM is told which of a kernel's pointers overlap no other.
    NoAlias,
    /// The wait at a synchronous region's end is put off until the host could observe it.
    DeferredWaits,
    /// An array stays on the device between the regions of a host loop.
    KeptCopies,
    /// What a region overwrites is not copied in, and what it never writes is not copied out.
    SkippedCopies,
}

impl Optimization {
    pub const ALL: [Self; 36] = [
        Self::AutoParallelization,
        Self::LaunchChecks,
        Self::LoopCollapse,
        Self::LoopInterchange,
        Self::CopiedScalars,
        Self::NoOverlapVersion,
        Self::GuardsToBounds,
        Self::LoopExchange,
        Self::LoopFusion,
        Self::ScalarPromotion,
        Self::MemoryReduction,
        Self::LoopUncoalescing,
        Self::GuardSinking,
        Self::RectangularHull,
        Self::UnrollAndJam,
        Self::Staging,
        Self::PrivatizedAtomics,
        Self::SharedArrayReductions,
        Self::VectorizedAccess,
        Self::InteriorVersion,
        Self::CoalescedStores,
        Self::LaneSkew,
        Self::RowReuse,
        Self::CachedBlocks,
        Self::WorkersAsGangs,
        Self::Batching,
        Self::FreeLaunchSizes,
        Self::KernelFission,
        Self::MappingVersions,
        Self::SplitRows,
        Self::Prefetching,
        Self::ReadOnlyLoads,
        Self::NoAlias,
        Self::DeferredWaits,
        Self::KeptCopies,
        Self::SkippedCopies,
    ];

    /// Those that change what the host does between kernels.
    pub const OF_HOST: [Self; 3] = [Self::DeferredWaits, Self::KeptCopies, Self::SkippedCopies];

    pub fn name(self) -> &'static str {
        match self {
            Self::AutoParallelization => "auto-parallelization",
            Self::LaunchChecks => "launch-checks",
            Self::LoopCollapse => "loop-collapse",
            Self::LoopInterchange => "loop-interchange",
            Self::CopiedScalars => "copied-scalars",
            Self::NoOverlapVersion => "no-overlap-version",
            Self::GuardsToBounds => "guards-to-bounds",
            Self::LoopExchange => "loop-exchange",
            Self::LoopFusion => "loop-fusion",
            Self::ScalarPromotion => "scalar-promotion",
            Self::MemoryReduction => "memory-reduction",
            Self::LoopUncoalescing => "loop-uncoalescing",
            Self::GuardSinking => "guard-sinking",
            Self::RectangularHull => "rectangular-hull",
            Self::UnrollAndJam => "unroll-and-jam",
            Self::Staging => "staging",
            Self::PrivatizedAtomics => "privatized-atomics",
            Self::SharedArrayReductions => "shared-array-reductions",
            Self::VectorizedAccess => "vectorized-access",
            Self::InteriorVersion => "interior-version",
            Self::CoalescedStores => "coalesced-stores",
            Self::LaneSkew => "lane-skew",
            Self::RowReuse => "row-reuse",
            Self::CachedBlocks => "cached-blocks",
            Self::WorkersAsGangs => "workers-as-gangs",
            Self::Batching => "batching",
            Self::FreeLaunchSizes => "free-launch-sizes",
            Self::KernelFission => "kernel-fission",
            Self::MappingVersions => "mapping-versions",
            Self::SplitRows => "split-rows",
            Self::Prefetching => "prefetching",
            Self::ReadOnlyLoads => "read-only-loads",
            Self::NoAlias => "no-alias",
            Self::DeferredWaits => "deferred-waits",
            Self::KeptCopies => "kept-copies",
            Self::SkippedCopies => "skipped-copies",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|optimization| optimization.name() == name)
    }
}

/// A region in which an optimisation applies.
#[derive(Clone, Debug)]
pub struct Applied {
    pub optimization: Optimization,
    pub span: Span,
    /// The function around the region.
    pub function: String,
}
