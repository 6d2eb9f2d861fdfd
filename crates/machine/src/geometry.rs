//! The choice of a launch's shape on a SIMT device.
//!
//! Kernels stride over whatever grid they get, so this decides only speed, within the rules that [`Layout`] states.

use crate::gpu::{MAX_GRID, MAX_THREADS, WARP};
use crate::memory::SCRATCH_BYTES;
use accc_abi::{Kernel, Launch, Layout, kernel_flags};

/// The block size when nothing speaks for another.
pub const BLOCK: u64 = 128;
/// The block size where fewer, larger gangs are cheaper.
pub const WIDE_BLOCK: u64 = 256;
/// Private memory in shared memory has room for so many workers.
pub const MAX_WORKERS: u64 = 32;
/// Tiles are used if they fill one part in so many of the device.
const FILL_WORTH_TILING: u64 = 6;
const WAVES: u64 = 8;
const SMALL_RESULT: u64 = 32;
/// So many iterations keep the largest gang busy.
const VERY_LONG_ROW: u64 = 8 * MAX_THREADS;
/// What each lane must have to do, where gangs share a row.
const LEAST_TRIPS_OF_A_SLICE: u64 = 16;
/// Workers with adjacent rows get as few lanes as still give each multiprocessor so many threads.
const THREADS_FOR_ADJACENT_ROWS: u64 = 400;
/// The lengths of gang that a `vector_length` clause may keep where nothing needs it, as they cost little.
pub const HARMLESS_LANES: std::ops::RangeInclusive<i64> = 64..=512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub gangs: [u64; 3],
    pub workers: u64,
    pub lanes: u64,
}

/// All of a launch on which its shape depends.
#[derive(PartialEq, Eq)]
pub struct Sizes([i64; 3], [i64; 3], [i64; 3], [u64; 4]);

impl Sizes {
    pub fn of(launch: &Launch) -> Self {
        let Launch { gangs, workers, lanes, extents, inner_extent, result_bytes, sequential, .. } = *launch;
        let others = [launch.scratch_per_gang, launch.scratch_per_thread, result_bytes, sequential];
        Self(gangs, extents, [workers, lanes, inner_extent], others)
    }
}

impl Shape {
    pub const SINGLE: Shape = Shape { gangs: [1; 3], workers: 1, lanes: 1 };

    pub fn gang_count(&self) -> u64 {
        self.gangs.iter().fold(1, |count, &gangs| count.saturating_mul(gangs))
    }

    pub fn threads(&self) -> u64 {
        self.workers * self.lanes
    }

    pub fn scratch_bytes(&self, launch: &Launch) -> usize {
        scratch_per_gang(launch, self.threads()).saturating_mul(self.gang_count()) as usize
    }
}

/// What the device can do with one kernel.
pub struct Limits<'a> {
    pub max_threads: u64,
    /// A cap on the gangs that the runtime chooses.
    pub max_gangs: u64,
    pub multiprocessors: u64,
    /// How many gangs of so many threads run at once.
    pub resident: &'a dyn Fn(u64) -> u64,
}

pub fn choose(kernel: &Kernel, launch: &Launch, limits: &Limits) -> Shape {
    if launch.sequential != 0 {
        return Shape::SINGLE;
    }
    // What the threads along each extent share, in units of what one thread takes at a time.
    let work = [0, 1, 2].map(|axis| known(launch.extents[axis]).map(|n| n.div_ceil(kernel.per_thread[axis].max(1))));
    // Tiles pay only while they leave enough threads to keep the device busy.
    let is_small = total(work).is_some_and(|threads| threads < (limits.resident)(BLOCK) * BLOCK / FILL_WORTH_TILING);
    let work = if is_small { launch.extents.map(known) } else { work };
    let max_threads = kernel.max_threads.min(limits.max_threads).clamp(1, MAX_THREADS);
    if let Some(shape) = split_rows(kernel, launch, max_threads, limits) {
        return shape;
    }
    let (workers, lanes) = block(kernel, launch, work, limits);
    let (workers, lanes) = legalise(kernel.layout, workers, lanes, max_threads);
    Shape { gangs: grid(kernel, launch, work, workers, lanes, limits), workers, lanes }
}

/// A worker for each row, and one wave of gangs, of which each has a few batches to do.
fn split_rows(kernel: &Kernel, launch: &Launch, max_threads: u64, limits: &Limits) -> Option<Shape> {
    let rows = known(launch.extents[0]).filter(|_| kernel.flags & kernel_flags::SPLIT_ROWS != 0)?;
    let workers = if has_adjacent_workers(kernel) { covering(Some(rows), MAX_WORKERS) } else { 1 };
    let lanes = if workers == MAX_WORKERS { 4 } else { WIDE_BLOCK / workers };
    let (workers, lanes) = legalise(kernel.layout, workers, lanes, max_threads);
    let (across, gangs) = (rows.div_ceil(workers), (limits.resident)(workers * lanes).min(limits.max_gangs));
    let slices =
        (gangs / across).min(known(launch.inner_extent).unwrap_or(u64::MAX) / (lanes * LEAST_TRIPS_OF_A_SLICE));
    (slices > 1).then_some(Shape { gangs: [across, slices, 1], workers, lanes })
}

/// The most threads that a kernel must be compiled for, if its gangs are fixed at so many. The runtime needs no gang
/// above [`WIDE_BLOCK`], and a lower bound lets a thread have more registers.
pub fn thread_bound(fixed_threads: u64) -> u64 {
    fixed_threads.clamp(WIDE_BLOCK, MAX_THREADS)
}

/// A size that the user or the compiler fixed.
pub fn fixed(size: i64) -> Option<u64> {
    (size > 0).then_some(size as u64)
}

fn known(extent: i64) -> Option<u64> {
    (extent >= 0).then_some((extent as u64).max(1))
}

/// The smallest power of two that covers `work`, up to `most`.
fn covering(work: Option<u64>, most: u64) -> u64 {
    work.map_or(most, |work| work.min(most).next_power_of_two())
}

/// The workers and lanes that would be best.
fn block(kernel: &Kernel, launch: &Launch, work: [Option<u64>; 3], limits: &Limits) -> (u64, u64) {
    let (workers, lanes) = (fixed(launch.workers), fixed(launch.lanes));
    let (inner, threads) = (known(launch.inner_extent), threads_of_a_gang(kernel, work, limits));
    let room_for_lanes = (threads / workers.unwrap_or(1)).max(WARP);
    let lanes = lanes.unwrap_or_else(|| match kernel.layout {
        Layout::Threads if work[1] != Some(1) => lanes_with_little_padding(work[0], room_for_lanes),
        Layout::Threads => covering(work[0], room_for_lanes),
        Layout::Workers if has_adjacent_workers(kernel) => lanes_across_rows(work[0], inner, limits),
        Layout::Workers if workers.is_none() => lanes_of_a_worker(work[0], inner, limits),
        Layout::Gangs | Layout::OneGang if workers.is_none() => covering(inner, WARP),
        _ => covering(inner, room_for_lanes),
    });
    let room_for_workers = (threads / lanes).max(1);
    let workers = workers.unwrap_or(match kernel.layout {
        Layout::Threads => covering(work[1], room_for_workers),
        _ if lanes > WARP => 1,
        _ => room_for_workers,
    });
    (workers, lanes)
}

fn has_adjacent_workers(kernel: &Kernel) -> bool {
    kernel.flags & kernel_flags::ADJACENT_WORKERS != 0
}

fn total(work: [Option<u64>; 3]) -> Option<u64> {
    work.into_iter().try_fold(1u64, |product, work| Some(product.saturating_mul(work?)))
}

fn threads_of_a_gang(kernel: &Kernel, work: [Option<u64>; 3], limits: &Limits) -> u64 {
    match (kernel.layout, total(work)) {
        _ if kernel.flags & kernel_flags::FEW_GANGS != 0 || has_adjacent_workers(kernel) => WIDE_BLOCK,
        // Few threads are spread over all multiprocessors.
        (Layout::Threads, Some(threads)) => 1 << (threads / limits.multiprocessors).clamp(WARP, BLOCK).ilog2(),
        (Layout::Gangs, Some(gangs)) if gangs < (limits.resident)(BLOCK) / 2 => WIDE_BLOCK,
        _ => BLOCK,
    }
}

/// The most lanes that leave few of them idle at the end of each row.
fn lanes_with_little_padding(row: Option<u64>, most: u64) -> u64 {
    let mut lanes = covering(row, most);
    let padded = |lanes: u64| row.map_or(0, |row| row.next_multiple_of(lanes));
    while lanes > WARP && padded(lanes) - padded(WARP) > padded(WARP) / 8 {
        lanes /= 2;
    }
    lanes
}

/// The lanes that share the `inner` iterations of each of `outer` rows.
fn lanes_of_a_worker(outer: Option<u64>, inner: Option<u64>, limits: &Limits) -> u64 {
    let too_few_rows = outer.is_some_and(|rows| rows < (limits.resident)(BLOCK) * (BLOCK / WARP));
    let Some(inner) = inner else {
        // Lanes that find nothing to do cost little while the device has room for them.
        let room = outer.map_or(1, |rows| ((limits.resident)(BLOCK) * BLOCK / rows).clamp(1, WIDE_BLOCK));
        return least_lanes_of_a_row(None).max(1 << room.ilog2());
    };
    match inner {
        VERY_LONG_ROW.. if outer.is_some_and(|rows| rows <= 2 * limits.multiprocessors) => MAX_THREADS,
        2048.. => WIDE_BLOCK,
        1024.. => BLOCK,
        BLOCK.. if too_few_rows => BLOCK,
        _ if too_few_rows => covering(Some(inner), WARP),
        _ => least_lanes_of_a_row(Some(inner)),
    }
}

/// Enough lanes that each has one batch of a row's iterations, up to a warp.
pub(crate) fn least_lanes_of_a_row(inner: Option<u64>) -> u64 {
    inner.map_or(8, |inner| covering(Some(inner.div_ceil(4)), WARP).max(4))
}

/// The same where rows lie side by side in memory, as the columns of a matrix do. Each further lane takes a row from the
/// warp, and so a part of each sector.
fn lanes_across_rows(outer: Option<u64>, inner: Option<u64>, limits: &Limits) -> u64 {
    let wanted = limits.multiprocessors * THREADS_FOR_ADJACENT_ROWS;
    let lanes = outer.map_or(1, |rows| wanted.div_ceil(rows)).max(4);
    let most = if lanes >= WIDE_BLOCK { WIDE_BLOCK } else { WARP };
    covering(Some(lanes), covering(inner, most))
}

/// Rounds a block down to the rules of [`Layout`].
pub fn legalise(layout: Layout, workers: u64, lanes: u64, max_threads: u64) -> (u64, u64) {
    let max_lanes = if workers > 1 && layout != Layout::Threads { WARP.min(max_threads) } else { max_threads };
    let lanes = 1 << lanes.min(max_lanes).ilog2();
    let workers = if layout == Layout::Threads { workers } else { workers.min(MAX_WORKERS) };
    let threads = workers.min(max_threads / lanes) * lanes;
    let threads = if threads < WARP { 1 << threads.ilog2() } else { threads - threads % WARP };
    (threads / lanes, lanes)
}

fn scratch_per_gang(launch: &Launch, threads: u64) -> u64 {
    launch.scratch_per_thread.saturating_mul(threads).saturating_add(launch.scratch_per_gang)
}

fn grid(
    kernel: &Kernel,
    launch: &Launch,
    work: [Option<u64>; 3],
    workers: u64,
    lanes: u64,
    limits: &Limits,
) -> [u64; 3] {
    let over = |axis: usize, threads: u64| work[axis].map(|work| work.div_ceil(threads));
    let wanted = match kernel.layout {
        Layout::OneGang => [Some(1); 3],
        Layout::Gangs => [work[0], Some(1), Some(1)],
        Layout::Workers => [over(0, workers), Some(1), Some(1)],
        Layout::Threads => [over(0, lanes), over(1, workers), work[2]],
    };
    let mut budget = limits.max_gangs;
    if kernel.flags & kernel_flags::FEW_GANGS != 0 || wanted.contains(&None) {
        // A few waves even out the gangs' finishing times, unless each gang leaves much to be combined.
        let leaves_little = launch.scratch_per_gang <= SMALL_RESULT && launch.scratch_per_thread == 0;
        let waves = if leaves_little && kernel.flags & kernel_flags::ONE_WAVE == 0 { WAVES } else { 1 };
        budget = budget.min((limits.resident)(workers * lanes) * waves);
    }
    if let Some(affordable) = SCRATCH_BYTES.checked_div(scratch_per_gang(launch, workers * lanes)) {
        budget = budget.min(affordable);
    }
    budget = launch.gangs.into_iter().filter_map(fixed).fold(budget, |budget, gangs| budget / gangs);
    // Inner axes come first, since neighbouring gangs then touch neighbouring memory.
    [0, 1, 2].map(|axis| match fixed(launch.gangs[axis]) {
        Some(gangs) => gangs.min(MAX_GRID[axis]),
        None => {
            let gangs = wanted[axis].unwrap_or(u64::MAX).min(budget).clamp(1, MAX_GRID[axis]);
            budget /= gangs;
            gangs
        }
    })
}

#[cfg(test)]
mod tests {
    use std::ptr::{null, null_mut};

    use proptest::prelude::*;

    use super::*;

    fn shape(layout: Layout, extents: [i64; 3], adjust: impl FnOnce(&mut Kernel, &mut Launch)) -> Shape {
        let mut kernel = Kernel {
            module: null_mut(),
            site: null(),
            name: null(),
            line: 1,
            layout,
            flags: 0,
            max_threads: 1024,
            per_thread: [1; 3],
            emulated: None,
            cpu: None,
            state: [0; 2],
        };
        let mut launch = Launch {
            arguments: null_mut(),
            argument_bytes: 0,
            results: null_mut(),
            result_bytes: 0,
            gangs: [0; 3],
            workers: 0,
            lanes: 0,
            extents,
            inner_extent: -1,
            scratch_per_gang: 0,
            scratch_per_thread: 0,
            sequential: 0,
            result_type: null(),
        };
        adjust(&mut kernel, &mut launch);
        let limits = Limits {
            max_threads: 1024,
            max_gangs: u64::MAX,
            multiprocessors: 100,
            resident: &|threads| 100 * 2048 / threads,
        };
        choose(&kernel, &launch, &limits)
    }

    #[test]
    fn a_flat_loop_gets_a_thread_for_each_iteration() {
        assert_eq!(
            shape(Layout::Threads, [100_000, 1, 1], |_, _| ()),
            Shape { gangs: [782, 1, 1], workers: 1, lanes: 128 }
        );
    }

    #[test]
    fn few_threads_are_spread_over_the_multiprocessors() {
        assert_eq!(shape(Layout::Threads, [1000, 1, 1], |_, _| ()), Shape { gangs: [32, 1, 1], workers: 1, lanes: 32 });
    }

    #[test]
    fn workers_fill_the_block_when_rows_are_short() {
        assert_eq!(
            shape(Layout::Threads, [6, 160, 30], |_, _| ()),
            Shape { gangs: [1, 10, 30], workers: 16, lanes: 8 }
        );
        let sparse = shape(Layout::Workers, [1 << 20, 1, 1], |_, launch| launch.inner_extent = 27);
        assert_eq!((sparse.workers, sparse.lanes), (16, 8));
    }

    #[test]
    fn few_rows_get_many_lanes() {
        let lanes = |rows, inner| shape(Layout::Workers, [rows, 1, 1], |_, launch| launch.inner_extent = inner).lanes;
        assert_eq!([lanes(8, 1 << 20), lanes(1000, 1 << 20), lanes(5000, -1), lanes(1 << 20, -1)], [1024, 256, 32, 8]);
    }

    #[test]
    fn split_rows_fill_the_device_once() {
        let split = |rows, flags| {
            shape(Layout::Workers, [rows, 1, 1], |kernel, launch| {
                (kernel.flags, launch.inner_extent) = (kernel_flags::SPLIT_ROWS | flags, 1 << 20);
            })
        };
        assert_eq!(split(8, 0), Shape { gangs: [8, 100, 1], workers: 1, lanes: 256 });
        assert_eq!(split(64, kernel_flags::ADJACENT_WORKERS), Shape { gangs: [2, 800, 1], workers: 32, lanes: 4 });
        assert_eq!(split(500, 0).gangs, [500, 1, 1]);
    }

    #[test]
    fn rows_just_over_a_block_get_narrower_gangs() {
        let lanes = [128, 130, 1030].map(|row| shape(Layout::Threads, [row, 500, 500], |_, _| ()).lanes);
        assert_eq!(lanes, [128, 32, 128]);
    }

    #[test]
    fn adjacent_rows_get_more_lanes_only_as_they_get_fewer() {
        let adjacent = |kernel: &mut Kernel, _: &mut Launch| kernel.flags = kernel_flags::ADJACENT_WORKERS;
        let lanes = [1 << 20, 8000, 1000, 10].map(|rows| shape(Layout::Workers, [rows, 1, 1], adjacent).lanes);
        assert_eq!(lanes, [4, 8, 32, 256]);
    }

    #[test]
    fn reductions_unknown_extents_and_scratch_limit_the_grid() {
        assert_eq!(
            shape(Layout::Threads, [1 << 30, 1, 1], |k, _| k.flags = kernel_flags::FEW_GANGS).gangs,
            [800 * WAVES, 1, 1]
        );
        assert_eq!(shape(Layout::Gangs, [-1, 1, 1], |_, _| ()).gangs, [1600 * WAVES, 1, 1]);
        assert_eq!(shape(Layout::Gangs, [1 << 30, 1, 1], |_, l| l.scratch_per_gang = 1 << 20).gangs, [512, 1, 1]);
    }

    proptest! {
        #[test]
        fn every_shape_keeps_the_rules(
            layout in prop::sample::select(vec![Layout::OneGang, Layout::Gangs, Layout::Workers, Layout::Threads]),
            extents in prop::array::uniform4(prop_oneof![-1..300i64, any::<i64>()]),
            sizes in prop::array::uniform3(prop_oneof![Just(0), -1..1100i64, any::<i64>()]),
            max_threads in 1..1025u64,
        ) {
            let shape = shape(layout, [extents[0], extents[1], extents[2]], |kernel, launch| {
                kernel.max_threads = max_threads;
                (launch.inner_extent, launch.gangs[0], launch.workers, launch.lanes) = (extents[3], sizes[0], sizes[1], sizes[2]);
            });
            let threads = shape.threads();
            prop_assert!(shape.lanes.is_power_of_two() && (1..=max_threads).contains(&threads));
            prop_assert!(threads.is_power_of_two() || threads.is_multiple_of(32));
            prop_assert!(layout == Layout::Threads || shape.workers == 1 || shape.lanes <= 32);
            prop_assert!((0..3).all(|axis| (1..=MAX_GRID[axis]).contains(&shape.gangs[axis])));
        }
    }
}
