//! The cost model: how long a nest takes, for each way of sharing it among the lanes of a warp.
//!
//! The iterations of the outer loop are rows. With `lanes` lanes for each row, a warp runs `WARP / lanes` rows at a time.
//! The time is the larger of what the multiprocessors need to issue the work and serve its accesses, and of what one
//! wave of warps after another spends waiting.

use crate::geometry::least_lanes_of_a_row;
use crate::gpu::{Gpu, LINE, SECTOR, WARP};

/// The instructions that a multiprocessor issues in a cycle.
const ISSUE_WIDTH: f64 = 4.0;
/// The cycles from one instruction of a warp to its next.
const ISSUE_LATENCY: f64 = 3.0;
const MEMORY_LATENCY: f64 = 400.0;
/// The iterations of an innermost loop whose loads are in flight together. Lanes that share one run so many at least.
const OVERLAP: f64 = 4.0;
/// The instructions that it takes lanes to share out a loop, and to merge one value after it.
const SHARING: f64 = 20.0;
const MERGING: f64 = 40.0;

/// Guesses at the trips of an outer and of an inner loop that the host counts, and of any loop that it cannot.
const MANY_ROWS: f64 = 1048576.0;
const LONG_ROW: f64 = 256.0;
const UNKNOWN_TRIPS: f64 = 16.0;
/// A loop with fewer iterations than this gets no level of its own unless a directive names one.
pub const FEW_TRIPS: i64 = 16;
/// The chunk of a `gang(static:*)` loop that has lanes.
pub const STATIC_CHUNK: i64 = 128;
/// A kernel of fewer instructions than this, over all its iterations, takes about as long as its launch.
const NEGLIGIBLE_INSTRUCTIONS: f64 = 65536.0;

/// How much faster lanes on inner loops must be, where no directive asks for those to be parallel.
const GAIN_FOR_UNMARKED: f64 = 1.25;
/// How much faster a second version must be to be worth its compile time.
const GAIN_FOR_VERSION: f64 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trips {
    Known(f64),
    /// The host counts them before each launch.
    AtLaunch,
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub bytes: u64,
    pub writes: bool,
    /// The bytes from one row's access to the next one's; `None` if they are far apart, or unknown.
    pub across_rows: Option<u64>,
    /// The same from one lane of a row to the next.
    pub along_row: Option<u64>,
    /// Rows seem to follow each other in memory, so they are as far apart as they turn out to be long.
    pub is_dense: bool,
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub trips: Trips,
    /// Without those of `inner`.
    pub instructions: f64,
    pub accesses: Vec<Access>,
    pub inner: Vec<Loop>,
    /// If a row's lanes share its iterations, how many values they merge at its end.
    pub shared: Option<usize>,
}

/// Which loops get the lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    Outer,
    Inner,
}

/// How a row's lanes may be chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freedom {
    /// The rows are all of the kernel, and a warp may take several.
    Any,
    /// The rows are all of the kernel, but each needs a gang.
    WholeWarps,
    /// The rows are one gang's, of many.
    Nested,
}

/// A nest whose lanes may go to its outer loop, or to those that are marked as shared.
pub struct Question<'a> {
    pub gpu: Gpu,
    pub rows: &'a Loop,
    pub freedom: Freedom,
    /// A directive calls an inner loop parallel.
    pub is_marked: bool,
}

/// The trips at launch, as least and most, for which the other choice of lanes is much faster than the usual one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Crossover {
    pub rows: [u64; 2],
    pub inner: [u64; 2],
}

/// What stands for [`Trips::AtLaunch`].
#[derive(Clone, Copy)]
struct Counts {
    rows: f64,
    inner: f64,
}

const USUAL: Counts = Counts { rows: MANY_ROWS, inner: LONG_ROW };

/// The cycles that one warp takes of its multiprocessor, and from its start to its end.
#[derive(Clone, Copy, Default)]
struct Cycles {
    busy: f64,
    elapsed: f64,
}

impl Lanes {
    pub fn other(self) -> Self {
        if self == Self::Outer { Self::Inner } else { Self::Outer }
    }
}

impl Crossover {
    /// For rows that share the operands of their sum. They keep the lanes, unless they are too few to fill the GPU.
    /// Tiles of a single loop share less than those of two `loops`, and need more rows to pay.
    pub fn of_product(gpu: Gpu, loops: usize) -> Self {
        let threads = gpu.resident_threads().next_power_of_two();
        Self { rows: [0, if loops == 1 { threads * 3 / 32 } else { threads / 32 }], inner: [4 * WARP, u64::MAX] }
    }
}

impl Trips {
    /// Those of two loops that are collapsed.
    pub fn times(self, other: Self) -> Self {
        match (self, other) {
            (Self::Known(a), Self::Known(b)) => Self::Known(a * b),
            (Self::Unknown, _) | (_, Self::Unknown) => Self::Unknown,
            _ => Self::AtLaunch,
        }
    }

    fn or(self, at_launch: f64, unknown: f64) -> f64 {
        match self {
            Self::Known(trips) => trips,
            Self::AtLaunch => at_launch,
            Self::Unknown => unknown,
        }
    }
}

impl Access {
    fn in_rows_of(self, trips: f64) -> Self {
        let length = self.along_row.filter(|_| self.is_dense).map(|step| step.saturating_mul(trips as u64));
        Self { across_rows: self.across_rows.or(length), ..self }
    }

    /// How many pieces of `unit` bytes a warp touches.
    fn pieces(&self, unit: u64, lanes: f64) -> f64 {
        let mut axes = [(self.across_rows, WARP as f64 / lanes), (self.along_row, lanes)];
        axes.sort_by_key(|(stride, _)| stride.unwrap_or(u64::MAX));
        let (mut runs, mut length) = (1.0, self.bytes as f64);
        for (stride, count) in axes {
            match stride.map(|stride| stride as f64).filter(|&stride| stride <= length.max(unit as f64)) {
                Some(stride) => length += (count - 1.0) * stride,
                None => runs *= count,
            }
        }
        runs * (length / unit as f64).ceil()
    }

    /// The cache takes a cycle for each line, and moves two sectors in one. It softens loads, and not stores.
    fn cycles(&self, lanes: f64) -> f64 {
        (self.pieces(LINE, lanes) + self.pieces(SECTOR, lanes) / 2.0) * if self.writes { 2.0 } else { 1.0 }
    }
}

impl Loop {
    /// One trip of the body.
    fn cycles(&self, counts: Counts, lanes: f64) -> Cycles {
        let overlap = if self.inner.is_empty() { OVERLAP } else { 1.0 };
        let waits = self.accesses.iter().any(|access| !access.writes);
        let mut total = Cycles::of_instructions(self.instructions);
        total.busy += self.accesses.iter().map(|access| access.in_rows_of(counts.inner).cycles(lanes)).sum::<f64>();
        total.elapsed += if waits { MEMORY_LATENCY / overlap } else { 0.0 };
        for inner in &self.inner {
            let mut trips = inner.trips.or(counts.inner, UNKNOWN_TRIPS);
            let mut each = inner.cycles(counts, lanes);
            if let Some(merged) = inner.shared.filter(|_| lanes > 1.0) {
                trips = (trips / lanes).ceil();
                // The idle part of a batch takes instructions, but no memory.
                each.busy += inner.instructions / ISSUE_WIDTH * (OVERLAP / trips - 1.0).max(0.0);
                total.add(Cycles::of_instructions(SHARING + MERGING * merged as f64), 1.0);
            }
            total.add(each, trips);
        }
        total
    }

    /// The fewest lanes that a launch would give each row, for the sake of its longest shared loop.
    fn least_lanes(&self, counts: Counts) -> u64 {
        let trips = (self.trips != Trips::Unknown).then(|| self.trips.or(counts.inner, 0.0) as u64);
        let own = self.shared.map_or(1, |_| least_lanes_of_a_row(trips));
        self.inner.iter().map(|inner| inner.least_lanes(counts)).fold(own, u64::max)
    }

    /// The instructions of one trip of the body, as one thread would run it, in the inner loops that `counts` picks.
    fn instructions(&self, counts: &dyn Fn(&Loop) -> bool) -> f64 {
        let of_inner = |inner: &Loop| inner.trips.or(LONG_ROW, UNKNOWN_TRIPS) * inner.instructions(counts);
        self.instructions + self.inner.iter().filter(|inner| counts(inner)).map(of_inner).sum::<f64>()
    }

    /// Whether the whole nest is so short that no mapping could matter.
    pub fn is_negligible(&self) -> bool {
        self.trips.or(MANY_ROWS, MANY_ROWS) * self.instructions(&|_| true) < NEGLIGIBLE_INSTRUCTIONS
    }

    /// Whether most of a row's work is in loops that its lanes do not share.
    pub fn is_mostly_unshared(&self) -> bool {
        let unshared = self.instructions(&|inner| inner.shared.is_none());
        unshared > 0.8 * self.instructions(&|_| true)
    }

    /// Whether a short inner loop of `trips`, which is marked as shared, is better collapsed with the rows.
    pub fn gains_from_collapse(&self, trips: i64) -> bool {
        let lanes = trips.max(1) as f64;
        let Some(short) = self.inner.first() else { return false };
        let own = Self { inner: Vec::new(), ..self.clone() };
        let [apart, collapsed] = [1.0, lanes].map(|lanes| [&own, short].map(|it| it.cycles(USUAL, lanes).busy));
        (collapsed[0] + collapsed[1]) * lanes * GAIN_FOR_UNMARKED < apart[0] + apart[1] * lanes
    }

    /// Whether a warp does much better with several rows than with one, however long they are.
    pub fn has_adjacent_rows(&self) -> bool {
        self.shared_traffic(8.0) * GAIN_FOR_VERSION < self.shared_traffic(WARP as f64)
    }

    /// The cycles that the accesses of the shared loops take, in one trip of each.
    fn shared_traffic(&self, lanes: f64) -> f64 {
        let own = self.accesses.iter().filter(|_| self.shared.is_some()).map(|access| access.cycles(lanes));
        own.chain(self.inner.iter().map(|inner| inner.shared_traffic(lanes))).sum()
    }
}

impl Cycles {
    fn of_instructions(count: f64) -> Self {
        Self { busy: count / ISSUE_WIDTH, elapsed: count * ISSUE_LATENCY }
    }

    fn add(&mut self, other: Self, times: f64) {
        self.busy += other.busy * times;
        self.elapsed += other.elapsed * times;
    }
}

impl Question<'_> {
    fn time(&self, counts: Counts, lanes: f64) -> f64 {
        let (rows, gangs) = match self.freedom {
            Freedom::Nested => (self.rows.trips.or(counts.inner, UNKNOWN_TRIPS), MANY_ROWS),
            _ => (self.rows.trips.or(counts.rows, MANY_ROWS), 1.0),
        };
        let (warps, each) = ((rows * lanes / WARP as f64).ceil() * gangs, self.rows.cycles(counts, lanes));
        let waves = (warps * WARP as f64 / self.gpu.resident_threads() as f64).max(1.0);
        ((warps / self.gpu.multiprocessors as f64).max(1.0) * each.busy).max(waves * each.elapsed)
    }

    /// How many times faster the inner loops use the lanes than the outer one.
    fn gain(&self, counts: Counts) -> f64 {
        let least = match self.freedom {
            Freedom::Any if self.rows.has_adjacent_rows() => 4,
            Freedom::Any => self.rows.least_lanes(counts),
            Freedom::WholeWarps | Freedom::Nested => WARP,
        };
        let widths = (least.ilog2()..=WARP.ilog2()).map(|power| f64::from(1 << power));
        self.time(counts, 1.0) / widths.map(|lanes| self.time(counts, lanes)).fold(f64::MAX, f64::min)
    }

    /// The choice for many rows, and long ones, as far as their numbers are not known.
    pub fn usual(&self) -> Lanes {
        if self.gain(USUAL) > if self.is_marked { 1.0 } else { GAIN_FOR_UNMARKED } {
            Lanes::Inner
        } else {
            Lanes::Outer
        }
    }

    /// Where a launch should choose otherwise: for too few rows to fill the GPU, or for rows too short to share.
    pub fn crossover(&self) -> Option<Crossover> {
        let powers = |least: u32, most: u32| (least..=most).rev().map(|power| 1u64 << power);
        match self.usual() {
            _ if self.freedom != Freedom::Any => None,
            Lanes::Outer => {
                let pays = |rows: u64, inner: u64| {
                    self.gain(Counts { rows: rows as f64, inner: inner as f64 }) > GAIN_FOR_VERSION
                };
                let most_rows = powers(8, 18).find(|&rows| pays(rows, 4096))?;
                let least_inner = powers(5, 12).take_while(|&inner| pays(most_rows, inner)).last()?;
                Some(Crossover { rows: [0, most_rows], inner: [least_inner, u64::MAX] })
            }
            Lanes::Inner => {
                let least_rows = self.gpu.resident_threads().next_power_of_two() / 8;
                let pays = |&inner: &u64| self.gain(Counts { inner: inner as f64, ..USUAL }) * GAIN_FOR_VERSION < 1.0;
                Some(Crossover { rows: [least_rows, u64::MAX], inner: [0, powers(2, 7).find(pays)?] })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(across_rows: Option<u64>, along_row: Option<u64>) -> Access {
        Access { bytes: 8, writes: false, across_rows, along_row, is_dense: false }
    }

    fn sum(trips: Trips, access: Access) -> Loop {
        Loop { trips, instructions: 12.0, accesses: vec![access], inner: Vec::new(), shared: Some(1) }
    }

    fn rows(inner: Vec<Loop>) -> Loop {
        Loop { trips: Trips::AtLaunch, instructions: 8.0, accesses: Vec::new(), inner, shared: None }
    }

    fn ask(rows: &Loop) -> (Lanes, Option<Crossover>) {
        let question = Question { gpu: Gpu::tuned_for(&[]), rows, freedom: Freedom::Any, is_marked: true };
        (question.usual(), question.crossover())
    }

    #[test]
    fn a_warp_touches_fewer_sectors_along_a_row() {
        let access = read(None, Some(8));
        assert_eq!([1.0, 4.0, 32.0].map(|lanes| access.pieces(SECTOR, lanes)), [32.0, 8.0, 8.0]);
        assert_eq!([1.0, 4.0, 32.0].map(|lanes| access.pieces(LINE, lanes)), [32.0, 8.0, 2.0]);
    }

    #[test]
    fn the_sum_of_a_row_gets_the_lanes() {
        assert_eq!(ask(&rows(vec![sum(Trips::AtLaunch, read(None, Some(8)))])).0, Lanes::Inner);
    }

    #[test]
    fn dense_rows_that_turn_out_short_get_a_lane_each() {
        let dense = Access { bytes: 4, is_dense: true, ..read(None, Some(4)) };
        let (usual, crossover) = ask(&rows(vec![sum(Trips::AtLaunch, dense)]));
        assert_eq!(usual, Lanes::Inner);
        assert!((4..=16).contains(&crossover.unwrap().inner[1]), "{crossover:?}");
    }

    #[test]
    fn the_sum_of_a_column_gets_lanes_only_where_columns_are_few() {
        let columns = rows(vec![sum(Trips::AtLaunch, read(Some(8), None))]);
        let (usual, crossover) = ask(&columns);
        assert_eq!(usual, Lanes::Outer);
        assert!((8192..65536).contains(&crossover.unwrap().rows[1]), "{crossover:?}");
        assert!(columns.has_adjacent_rows());
    }

    #[test]
    fn sparse_rows_are_not_adjacent() {
        assert!(!rows(vec![sum(Trips::Unknown, read(None, Some(8)))]).has_adjacent_rows());
    }

    #[test]
    fn a_short_loop_leaves_the_lanes_to_the_work_around_it() {
        let search = Loop { instructions: 400.0, shared: None, ..sum(Trips::Unknown, read(None, Some(0))) };
        let nest = rows(vec![sum(Trips::Unknown, read(None, Some(8))), search]);
        assert_eq!(ask(&nest), (Lanes::Outer, None));
        assert!(nest.is_mostly_unshared());
    }
}
