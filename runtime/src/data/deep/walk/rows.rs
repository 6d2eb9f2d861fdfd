//! The walk over a long array of containers whose elements hold no pointers, such as the rows of a matrix.
//!
//! Each container is independent of the others, so threads share them. They settle only the usual ones, and leave any
//! other to [`Walk::visit`].

use std::mem::MaybeUninit;
use std::ops::Range;

use accc_abi::link_flags::{CAPACITY, COUNTER, FOLLOWED, ON_HOST, OWNS, SENTINEL};
use accc_abi::{Link, LinkKind};

use super::{Holder, Objects, Purpose, Walk, marks_for};
use crate::data::deep::share::{self, CHUNK};
use crate::data::deep::slot::{Lead, Slot};
use crate::data::deep::store::flags::{GONE, SENT};
use crate::data::deep::store::{Block, Id};
use crate::data::deep::{heap, target};
use crate::managed;
use crate::records::Constant;

/// The address of a pointer, and its link.
type Pointer = (usize, Constant<Link>);

/// The pointers of some elements, by number.
struct Rows {
    elements: Range<usize>,
    size: usize,
    links: Vec<Constant<Link>>,
}

impl Rows {
    fn count(&self) -> usize {
        self.elements.len() / self.size * self.links.len()
    }

    /// The pointers from a number on.
    fn from(&self, first: usize) -> impl Iterator<Item = Pointer> {
        let elements = self.elements.clone().step_by(self.size).skip(first / self.links.len());
        let pointers = |element: usize| self.links.iter().map(move |&link| (element + link.offset as usize, link));
        elements.flat_map(pointers).skip(first % self.links.len())
    }
}

fn leads_to_a_row(link: &Constant<Link>) -> bool {
    let is_owner = [FOLLOWED, OWNS, ON_HOST].iter().all(|&flag| link.has(flag));
    let is_plain = link.count == 1 && link.guard_count == 0 && !link.has(CAPACITY | COUNTER | SENTINEL);
    matches!(link.kind, LinkKind::Bounded | LinkKind::Counted) && is_owner && is_plain && link.target().link_count == 0
}

impl Walk<'_> {
    /// Returns the pointers that are left to visit, or `None` if the elements are no such rows.
    pub(super) fn scan_rows(&mut self, objects: &Objects, elements: Range<usize>) -> Option<Vec<Pointer>> {
        let Objects { node, bounds, .. } = objects;
        let is_whole = bounds.start <= elements.start && elements.end <= bounds.end;
        if elements.is_empty() || !is_whole || !elements.len().is_multiple_of(node.size()) {
            return None;
        }
        node.links().all(|link| leads_to_a_row(&link)).then_some(())?;
        let mut rows = Rows { elements, size: node.size(), links: node.links().collect() };
        rows.links.sort_by_key(|link| link.offset);
        let left = match objects.holder {
            Holder::New(_) if !self.is_in_doubt() && self.sentinels.is_empty() => self.add_rows(&rows, objects.root),
            Holder::Block(id) if !self.store.has_loose(id) => {
                self.found.batches.push(id.batch());
                self.mark_rows(&rows, id, objects.root)
            }
            _ => return None,
        };
        self.found.pointers += rows.count() - left.len();
        Some(left.into_iter().flat_map(|number| rows.from(number).next()).collect())
    }

    /// Notes a slot and a block for each row of which the device has nothing. Returns the numbers of the others.
    fn add_rows(&mut self, rows: &Rows, root: u32) -> Vec<usize> {
        let (mut blocks, mut slots) = (std::mem::take(&mut self.found.blocks), std::mem::take(&mut self.found.slots));
        let (count, first_block, first_slot) = (rows.count(), blocks.len(), slots.len());
        blocks.reserve(count);
        slots.reserve(count);
        let fill = |first: usize, blocks: &mut [MaybeUninit<Block>], slots: &mut [MaybeUninit<Slot>]| {
            for (((at, link), number), (block, slot)) in rows.from(first).zip(first..).zip(blocks.iter_mut().zip(slots))
            {
                let marks = marks_for(link.target(), link) & self.roots[root as usize].marks;
                let found = |memory| Block::found(memory, at, (first_block + number) as u32, root, marks);
                let slot = slot.write(Slot::read(link, at, Lead::Same));
                block.write(self.absent_row(slot).map_or_else(Block::default, found));
            }
        };
        let block_chunks = blocks.spare_capacity_mut()[..count].chunks_mut(CHUNK);
        let chunks = block_chunks.zip(slots.spare_capacity_mut()[..count].chunks_mut(CHUNK)).enumerate();
        share::each(chunks, |(chunk, (blocks, slots))| fill(chunk * CHUNK, blocks, slots));
        // SAFETY: there are `count` pointers, and `fill` has written a block and a slot for each.
        unsafe { (blocks.set_len(first_block + count), slots.set_len(first_slot + count)) };

        let mut left = share::exceptions(0..count, |number| blocks[first_block + number].bytes > 0);
        remove(&mut blocks, first_block, &left);
        // A null pointer has its slot, and leads to nothing.
        left.retain(|&number| slots[first_slot + number].host != 0);
        remove(&mut slots, first_slot, &left);
        (self.found.blocks, self.found.slots) = (blocks, slots);
        left
    }

    /// The elements of a container, if it has some and no part of them is on the device.
    #[inline]
    fn absent_row(&self, slot: &Slot) -> Option<Range<usize>> {
        let row = target::read(slot.link, slot.at)?.memory;
        let is_real = slot.host != 0 && !row.is_empty() && !managed::contains(row.start);
        let is_absent = || {
            let entry = self.table.target(row.start).or_else(|| self.table.find(row.start, row.len()));
            entry.is_none() && self.store.find(&row).is_none()
        };
        (is_real && is_absent() && heap::is_plausible(row.start) && heap::is_plausible(row.end - 1)).then_some(row)
    }

    /// Marks each row that came to the device with `holder`, and has stayed as it was. Returns the numbers of the others.
    fn mark_rows(&self, rows: &Rows, holder: Id, root: u32) -> Vec<usize> {
        let (store, own) = (self.store, self.store.own_slots(holder));
        let marks = self.roots[root as usize].marks & if self.purpose == Purpose::Refresh { !0 } else { !SENT };
        let mark = |slot: &Slot, link: Constant<Link>| match slot.lead {
            Lead::Block(id) if id.batch() == holder.batch() && !store[id].has(GONE) && slot.is_current() => {
                store[id].set(marks_for(link.target(), link) & marks);
                true
            }
            lead => lead == Lead::Same && slot.host == 0 && slot.is_current(),
        };
        share::gather(0..rows.count(), |numbers, left| {
            let start = rows.from(numbers.start).next().map_or(0, |(at, _)| at);
            let mut slots = own[own.partition_point(|slot| slot.at < start)..].iter().peekable();
            for ((at, link), number) in rows.from(numbers.start).zip(numbers) {
                while slots.next_if(|slot| slot.at < at).is_some() {}
                if !slots.next_if(|slot| slot.at == at).is_some_and(|slot| mark(slot, link)) {
                    left.push(number);
                }
            }
        })
    }
}

/// Removes the items that lie so far after `first`. The distances are in order.
fn remove<T>(items: &mut Vec<T>, first: usize, distances: &[usize]) {
    let mut unwanted = distances.iter().copied().peekable();
    let mut verdicts = (0..).map(|distance| unwanted.next_if_eq(&distance).is_some());
    if !distances.is_empty() {
        items.extract_if(first.., |_| verdicts.next() == Some(true)).for_each(drop);
    }
}
