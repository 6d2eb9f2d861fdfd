//! Shares a pass over a long list among threads. One core takes longer over a million rows' books than the bus over the rows.

use std::ops::Range;

use crate::team::Crew;

/// So many items go to a thread at a time, and fewer are not worth waking one.
pub const CHUNK: usize = 8192;

/// Runs `job` on each of some tasks, in no order.
pub fn each<T>(tasks: impl ExactSizeIterator<Item = T> + Send, job: impl Fn(T) + Sync) {
    static CREW: Crew = Crew::new();
    CREW.each(tasks, job);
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

/// As `rotate_left(1)`.
pub fn move_first_to_end<T: Send>(items: &mut [T]) {
    each(items.chunks_mut(CHUNK), |chunk| chunk.rotate_left(1));
    for end in (CHUNK..items.len()).step_by(CHUNK) {
        items.swap(end - 1, items.len().min(end + CHUNK) - 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chunks_of_a_list_join_up() {
        for count in [1, CHUNK, CHUNK + 1, 3 * CHUNK + 7] {
            let mut items = Vec::from_iter(0..count);
            move_first_to_end(&mut items);
            assert_eq!(exceptions(0..count, |index| items[index] == index + 1), [count - 1]);
            assert_eq!(items[count - 1], 0);
        }
    }
}
