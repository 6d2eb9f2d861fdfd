//! Shares a pass over a long list among threads. One core takes longer over a million rows' books than the bus over the rows.

use std::ops::Range;
use std::sync::LazyLock;

use parking_lot::Mutex;

use crate::team::{Team, available_cores};

/// So many items go to a thread at a time, and fewer are not worth waking one.
pub const CHUNK: usize = 8192;

pub static TEAM: Team = Team::new();
pub static THREADS: LazyLock<usize> = LazyLock::new(|| available_cores().min(8));

/// Runs `job` on each of some tasks, in no order.
pub fn each<T>(tasks: impl ExactSizeIterator<Item = T> + Send, job: impl Fn(T) + Sync) {
    let members = tasks.len().min(*THREADS);
    let tasks = Mutex::new(tasks);
    let work = |_, _| std::iter::from_fn(|| tasks.lock().next()).for_each(&job);
    if TEAM.run(members, &work).is_err() {
        work(0, 1);
    }
}

/// The items that `job` picks from the chunks of a range, in order.
pub fn gather(range: Range<usize>, job: impl Fn(Range<usize>, &mut Vec<usize>) + Sync) -> Vec<usize> {
    let mut picked = Vec::new();
    if range.len() <= CHUNK {
        job(range, &mut picked);
        return picked;
    }
    let mut lists = vec![picked; range.len().div_ceil(CHUNK)];
    let starts = range.clone().step_by(CHUNK);
    each(starts.zip(&mut lists), |(start, list)| job(start..range.end.min(start + CHUNK), list));
    lists.concat()
}

/// The indices for which `is_usual` fails, in order.
pub fn exceptions(range: Range<usize>, is_usual: impl Fn(usize) -> bool + Sync) -> Vec<usize> {
    gather(range, |chunk, picked| picked.extend(chunk.filter(|&index| !is_usual(index))))
}

pub fn for_each<T: Sync>(items: &[T], job: impl Fn(&T) + Sync) {
    each(items.chunks(CHUNK), |chunk| chunk.iter().for_each(&job));
}
