//! The plan of a kernel that is one group of loops: which iterations each thread takes, and what it keeps close at hand.
//!
//! The group's loops lie along up to three axes: x along the lanes, y along the workers, and z for all the rest. A gang
//! takes a *patch* of iterations at a time, and each of its threads a *tile* of that patch.

use crate::nest::Nest;
use crate::program::ItemId;
use crate::statement::Comparison;
use crate::{AccessId, ComparisonId, LoopId};
use accc_machine::memory::SHARED_ALIGNMENT;
use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tiling {
    /// The group's loops, from the one that runs along the lanes outwards.
    pub order: Vec<LoopId>,
    /// How many iterations a thread takes along each axis, when there are too few threads to go round.
    pub tile: [u64; 3],
    /// The lanes and workers that a launch must have, unless any will do.
    pub gang: Option<[u64; 2]>,
    /// If the tile needs others than the usual ones.
    pub bounds: Option<LaunchBounds>,
    /// The lanes that stay idle before the first iteration, where that costs no more gangs.
    pub lane_shift: u64,
    /// The way through the body that both versions take.
    pub path: Path,
    /// The first choice for a tile.
    pub vectorized: Option<Version>,
    /// The second choice. What neither can take runs one iteration after another, as it was written.
    pub jammed: Option<Version>,
    pub staging: Option<Staging>,
    pub cached: Vec<CachedBlock>,
}

/// What `ptxas` may assume of a launch, and so how many registers it may give a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchBounds {
    /// No gang has more.
    pub threads: u64,
    /// So many gangs should fit on a multiprocessor at once.
    pub resident_gangs: u64,
}

/// One of the copies that unrolling makes of an access or a comparison.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instance<Id> {
    pub id: Id,
    /// The trips of the unrolled loops around it, outermost first.
    pub trips: Vec<u64>,
}

/// The body as an iteration in the interior runs it: with short loops unrolled, and tests of indices decided.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Path {
    /// Each has a constant count, and lies directly in the group or in another of them.
    pub unrolled: Vec<LoopId>,
    pub outcomes: Vec<(Instance<ComparisonId>, bool)>,
    /// A tile that passes all of these has those outcomes throughout.
    pub checks: Vec<InteriorCheck>,
}

/// A comparison's sides, at one corner of a tile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InteriorCheck {
    pub comparison: Instance<ComparisonId>,
    /// For each axis, whether the corner is at the tile's last iteration, and not at its first.
    pub is_far: [bool; 3],
    /// What must hold of the sides.
    pub relation: Comparison,
    /// The sides that must not be negative either, since they could otherwise wrap around within the tile.
    pub not_negative: [bool; 2],
}

/// Unroll-and-jam: a way to run the iterations of a tile in lock step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    /// That of the tiling, or one column of it at a time.
    pub tile: [u64; 3],
    /// The part of the tile that is in lock step. The parts run one after another, which takes fewer registers.
    pub slice: [u64; 3],
    /// So many of a thread's columns are neighbours. The runs lie a gang's width apart.
    pub run: u64,
    pub merged: Vec<MergedAccess>,
    /// If these are aligned, all merged accesses are.
    pub probes: Vec<Probe>,
}

/// Loads or stores of a tile that are made as one: loads at the time of the first, and stores at that of the last.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MergedAccess {
    /// In the order in which they run. All have one size.
    pub parts: Vec<Part>,
    pub bytes: u64,
    pub route: Route,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub access: Instance<AccessId>,
    /// Its iteration in the tile.
    pub place: [u64; 3],
    /// Which element of the merged access it is.
    pub element: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// One instruction, for one element or for a vector of them.
    Direct,
    /// The lanes of a warp each store a record, and the records are neighbours. They go through shared memory, where
    /// they lie so many elements apart, and each lane then stores the element next to its neighbour's.
    Coalesced { pitch: u64 },
}

/// An address whose alignment a kernel tests.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Probe {
    pub access: Instance<AccessId>,
    /// The trip of each loop of [`Tiling::order`].
    pub trips: Vec<u64>,
    /// The address must leave this remainder, when it is divided by `alignment`.
    pub remainder: u64,
    pub alignment: u64,
}

/// A sequential inner loop whose reads a gang makes together, through shared memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Staging {
    pub inner: LoopId,
    pub reads: Vec<StagedRead>,
    /// The iterations of `inner` that are fetched at a time; a power of two.
    pub chunk: u64,
    /// How many of those are unrolled.
    pub unroll: u64,
    /// So many of a thread's columns are neighbours in a buffer, so that one instruction reads them.
    pub run: u64,
    /// Neighbouring lanes take different rows of the same columns, which halves the time of a wide read of a buffer.
    pub pairs_lanes: bool,
    pub tail: Tail,
    pub skip: Option<Skip>,
    pub guard: Option<Guard>,
}

/// A branch around a staged loop, as in `if (wanted[i][j])`. An iteration that skips the loop runs it all the same, and drops
/// its results. A column or a row of the patch in which all skip it repeats one that has work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Guard {
    /// Such an iteration has other things to do, so it also runs as it was written.
    pub has_other_work: bool,
    /// The reads before the loop that a skipped iteration must not make, since no other would.
    pub private_reads: Vec<AccessId>,
}

/// A branch by which each iteration skips one trip of a staged loop, as in `if (j != i)`. The chunks run that trip all the
/// same, and drop its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Skip {
    pub comparison: ComparisonId,
    /// The outcome for which the trip is skipped.
    pub when: bool,
}

/// How the code after a staged loop runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tail {
    /// An iteration beyond the end repeats the reads of the last one.
    InLockStep,
    OneByOne,
}

/// A read with two buffers, of which one is filled while the other is read. Each has a row for each iteration of a chunk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StagedRead {
    pub access: AccessId,
    /// The one axis of the tile that its address depends on, if any.
    pub axis: Option<usize>,
    /// It is fetched with neighbouring threads along the inner loop, and not along the axis.
    pub along_inner: bool,
    /// Its address moves on by the same distance in each iteration. That of `b[k][j]` in a table of rows does not.
    pub is_even: bool,
    /// A thread fetches so many neighbouring iterations at once, where it finds them aligned.
    pub vector: u64,
    /// The elements in a row, and the distance between rows.
    pub width: u64,
    pub pitch: u64,
}

/// A part of an array that `cache` names, which a gang keeps in shared memory. It is a plane of cells, in which cell
/// (0, 0) is what the first read finds in the gang's first iteration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CachedBlock {
    pub item: ItemId,
    pub reads: Vec<CachedRead>,
    /// Whether the next iteration along the lanes, and across them, reads the next cell.
    pub moves: [bool; 2],
    /// Its first cell, and how many it has along each axis.
    pub least: [i64; 2],
    pub size: [u64; 2],
    /// How many loads a thread has in flight while it fills the block.
    pub batch: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CachedRead {
    pub access: AccessId,
    /// The cell that it starts at in the gang's first iteration.
    pub shift: [i64; 2],
    pub sweeps: Vec<Sweep>,
}

/// An inner loop that moves a cached read on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sweep {
    pub inner: LoopId,
    pub axis: usize,
    /// The cells for each unit of its index.
    pub cells: i64,
}

impl Tiling {
    /// Each thread takes one iteration at a time.
    pub fn plain(order: Vec<LoopId>) -> Self {
        Self {
            order,
            tile: [1; 3],
            gang: None,
            bounds: None,
            lane_shift: 0,
            path: Path::default(),
            vectorized: None,
            jammed: None,
            staging: None,
            cached: Vec::new(),
        }
    }

    pub fn versions(&self) -> impl Iterator<Item = &Version> {
        self.vectorized.iter().chain(&self.jammed)
    }

    /// The threads of a gang, if it is fixed.
    pub fn threads(&self) -> Option<u64> {
        self.gang.map(|[lanes, workers]| lanes * workers)
    }

    /// The bytes of shared memory that a gang takes for it.
    pub fn shared_bytes(&self, nest: &Nest) -> u64 {
        let staged = self.staging.iter().flat_map(|it| it.reads.iter().map(|read| read.shared_bytes(nest, it.chunk)));
        let cached = self.cached.iter().map(|block| block.shared_bytes(nest));
        let guard =
            self.staging.iter().flat_map(|it| &it.guard).zip(self.gang).map(|(_, it)| Guard::bytes(it, self.tile));
        let pieces = staged.chain(guard).chain(cached).chain([self.coalescing_bytes(nest)]);
        pieces.map(|bytes| bytes.next_multiple_of(SHARED_ALIGNMENT)).sum()
    }

    /// Returns the first thing that lowering relies on and that does not hold.
    pub fn verify(&self) -> Result<(), &'static str> {
        let require = |holds: bool, otherwise| if holds { Ok(()) } else { Err(otherwise) };
        let has_loop = |axis: usize| self.tile[axis] == 1 || self.order.len() == 3 || axis < self.order.len().min(2);
        require((0..3).all(has_loop) && self.tile[0].is_power_of_two(), "a tile does not suit its loops")?;
        let needs_gang = self.staging.is_some() || !self.cached.is_empty() || self.versions().any(Version::coalesces);
        require(!needs_gang || self.gang.is_some(), "shared memory is laid out for no gang")?;
        require(self.staging.is_none() || self.versions().next().is_none(), "a staged tile has versions")?;
        for version in self.versions() {
            let is_column = version.tile == [1, self.tile[1], self.tile[2]] && version.probes.is_empty();
            require(version.tile == self.tile || is_column, "a version has another tile")?;
            let divides = |axis: usize| version.tile[axis].is_multiple_of(version.slice[axis]);
            require((0..3).all(divides) && version.tile[0].is_multiple_of(version.run), "a version leaves a gap")?;
            let has_vectors = version.merged.iter().any(MergedAccess::is_vector);
            require(has_vectors != version.probes.is_empty(), "a version's vectors and probes do not go together")?;
        }
        require(self.jammed.iter().all(|version| version.probes.is_empty()), "the scalar version has vectors")
    }

    /// The size of the one buffer that all coalesced stores use.
    pub fn coalescing_bytes(&self, nest: &Nest) -> u64 {
        let of_thread = |merged: &MergedAccess| match merged.route {
            Route::Direct => 0,
            Route::Coalesced { pitch } => pitch * element_bytes(nest, merged.parts[0].access.id),
        };
        let most = self.versions().flat_map(|version| &version.merged).map(of_thread).max();
        most.unwrap_or(0) * self.threads().unwrap_or(0)
    }
}

/// The size of a plain access.
pub fn element_bytes(nest: &Nest, access: AccessId) -> u64 {
    nest.accesses[access].bytes.as_constant().expect("a plain access has a constant size") as u64
}

/// The places of a box, with x changing fastest.
pub fn places(size: [u64; 3]) -> impl Iterator<Item = [u64; 3]> {
    (0..size.iter().product()).map(move |n: u64| [n % size[0], n / size[0] % size[1], n / (size[0] * size[1])])
}

impl Version {
    /// All of a tile in lock step, with each access as it was written.
    pub fn unmerged(tile: [u64; 3]) -> Self {
        Self { tile, slice: tile, run: 1, merged: Vec::new(), probes: Vec::new() }
    }

    /// The places of each slice, in the order in which the slices run.
    pub fn slices(&self) -> Vec<Vec<[u64; 3]>> {
        let of_slice = |index: [u64; 3]| {
            places(self.slice).map(|place| [0, 1, 2].map(|axis| index[axis] * self.slice[axis] + place[axis])).collect()
        };
        places([0, 1, 2].map(|axis| self.tile[axis] / self.slice[axis])).map(of_slice).collect()
    }

    pub fn coalesces(&self) -> bool {
        self.merged.iter().any(|merged| merged.route != Route::Direct)
    }
}

impl MergedAccess {
    /// Whether different accesses read one of its elements. Unroll-and-jam alone shares only the copies of one access.
    pub fn is_shared(&self) -> bool {
        let mut readers = BTreeMap::new();
        self.parts.iter().any(|part| *readers.entry(part.element).or_insert(&part.access) != &part.access)
    }

    pub fn is_vector(&self) -> bool {
        self.route == Route::Direct && self.parts.iter().any(|part| part.element > 0)
    }
}

impl Guard {
    /// A word for each column and each row of a patch, and one more for each axis.
    pub fn bytes(gang: [u64; 2], tile: [u64; 3]) -> u64 {
        4 * (gang[0] * tile[0] + gang[1] * tile[1] + 2)
    }
}

impl StagedRead {
    pub fn shared_bytes(&self, nest: &Nest, chunk: u64) -> u64 {
        2 * chunk * self.pitch * element_bytes(nest, self.access)
    }
}

impl CachedBlock {
    pub fn shared_bytes(&self, nest: &Nest) -> u64 {
        self.size[0].saturating_mul(self.size[1]).saturating_mul(element_bytes(nest, self.reads[0].access))
    }
}

impl CachedRead {
    /// The first and the last cell along an axis that it reads in the gang's first iteration.
    pub fn reach(&self, nest: &Nest, axis: usize) -> [i64; 2] {
        let sweeps = self.sweeps.iter().filter(|sweep| sweep.axis == axis);
        sweeps.fold([self.shift[axis]; 2], |[least, most], sweep| {
            let range = nest.loops[sweep.inner].range.as_ref().expect("the loop is counted");
            let (count, step) = range.constant_count().zip(range.step.as_constant()).expect("the range is constant");
            let cells = if range.ascending { sweep.cells } else { -sweep.cells };
            let moved = (count - 1).saturating_mul(step).saturating_mul(cells);
            [least.saturating_add(moved.min(0)), most.saturating_add(moved.max(0))]
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_verifier_refuses_what_lowering_could_not_carry_out() {
        let rows = Tiling { tile: [1, 4, 1], ..Tiling::plain(vec![LoopId(1), LoopId(0)]) };
        let with = |version: Version| Tiling { jammed: Some(version), ..rows.clone() }.verify();
        assert_eq!(with(Version::unmerged([1, 4, 1])), Ok(()));
        assert_eq!(with(Version::unmerged([1, 2, 1])), Err("a version has another tile"));
        assert_eq!(with(Version { slice: [1, 3, 1], ..Version::unmerged([1, 4, 1]) }), Err("a version leaves a gap"));
        assert_eq!(Tiling { tile: [1, 1, 4], ..rows }.verify(), Err("a tile does not suit its loops"));
    }

    #[test]
    fn slices_cover_a_tile_plane_by_plane() {
        let version = Version { slice: [2, 1, 1], ..Version::unmerged([2, 1, 2]) };
        assert_eq!(version.slices(), [[[0, 0, 0], [1, 0, 0]], [[0, 0, 1], [1, 0, 1]]]);
    }
}
