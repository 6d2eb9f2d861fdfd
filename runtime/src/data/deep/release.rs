//! Frees the blocks that no pointer in present data leads to any more.
//!
//! This is trial deletion: the references from all blocks in doubt are taken away, and those that still have one are
//! kept with all that they lead to. Only a block whose finder goes is in doubt, so the cost is that of what dies.

use std::collections::BTreeSet;
use std::ops::Range;

use super::slot::{Lead, Slot};
use super::store::flags::{ALONE, GONE, LISTED, SEEN};
use super::store::{Id, Store};
use super::{Deep, share};
use crate::error::Result;

/// The address of a slot, and a block that it keeps.
pub type Edge = (usize, Id);

impl Store {
    fn former_in(&self, range: Range<usize>) -> impl Iterator<Item = Edge> {
        let range = (range.start, Id::new(0, 0))..(range.end, Id::new(0, 0));
        (!self.former.is_empty()).then(|| self.former.range(range)).into_iter().flatten().copied()
    }

    #[inline]
    fn each_edge(&self, id: Id, mut visit: impl FnMut(Edge)) {
        if !self[id].has(GONE) {
            self.slots_of(id).for_each(|slot| slot.block().into_iter().for_each(|to| visit((slot.at, to))));
            self.former_in(self[id].range()).for_each(visit);
        }
    }

    /// Whether a batch is a tree that leads nowhere else, and that nothing keeps but the `dropped` references.
    fn dies_whole(&self, number: u32, dropped: usize) -> bool {
        let batch = &self.batches[number];
        let is_plain = |id: Id| {
            let block = &self[id];
            block.references() == 1 && !block.has(LISTED | GONE) && !self.has_loose(id)
        };
        let stays_inside = |index: usize| batch.slots[index].block().is_some_and(|id| id.batch() == number);
        let others = share::exceptions(0..batch.slots.len(), stays_inside);
        self.former.is_empty()
            && others.iter().all(|&index| batch.slots[index].block().is_none())
            && batch.slots.len() - others.len() + dropped == batch.blocks.len()
            && self.whole_batch(number).exceptions(is_plain).is_empty()
    }

    /// Takes the former targets of the slots in a range out of the books.
    pub(super) fn take_former(&mut self, range: Range<usize>) -> Vec<Edge> {
        let edges: Vec<Edge> = self.former_in(range).collect();
        edges.iter().for_each(|edge| _ = self.former.remove(edge));
        edges
    }

    /// Takes the loose slots in a range out of the books.
    fn take_loose(&mut self, range: Range<usize>) -> Vec<Edge> {
        let mut edges = self.take_former(range.clone());
        let slots = self.loose.extract_if(range, |_, _| true).map(|(_, loose)| loose.slot);
        edges.extend(slots.filter_map(|slot| Some((slot.at, slot.block()?))));
        edges
    }
}

impl Deep<'_> {
    /// Lets go of what the entries that have left the present table led to.
    pub(super) fn sweep(&mut self) -> Result {
        if self.store.unmapped.is_empty() {
            return Ok(());
        }
        let ranges = std::mem::take(&mut self.store.unmapped);
        let mut edges: Vec<Edge> = ranges.into_iter().flat_map(|range| self.store.take_loose(range)).collect();
        let large: BTreeSet<u32> =
            edges.iter().filter(|it| self.store.leads_to_most(it.1)).map(|it| it.1.batch()).collect();
        for number in large {
            if self.store.dies_whole(number, edges.iter().filter(|(_, id)| id.batch() == number).count()) {
                edges.retain(|(_, id)| id.batch() != number);
                self.free_batch(number);
            }
        }
        self.collect(&edges, Vec::new())
    }

    /// Does what [`Self::free`] would for each block of a batch that [`Store::dies_whole`].
    fn free_batch(&mut self, number: u32) {
        let (all, store) = (self.store.whole_batch(number), &mut *self.store);
        store.index.remove(&store.batches, number, all.blocks.clone());
        for id in all.exceptions(|id| !store[id].has(ALONE) && store.own_slots(id).is_empty()) {
            self.unmap(id);
        }
        self.remove_batch(number);
    }

    fn remove_batch(&mut self, number: u32) {
        let arena = self.store.batches.remove(number);
        self.work.garbage.extend(self.store.allocations.remove(&arena).map(|_| arena));
    }

    /// Makes a slot idle, in memory that stays. Returns what it kept.
    pub(super) fn cut(&mut self, slot: &Slot) -> Vec<Edge> {
        self.disturb(slot.at);
        slot.words().for_each(|word| _ = self.table.detach(word.at, true));
        let mut edges = self.store.take_loose(slot.at..slot.at + 1);
        if let Some(own) = self.store.own_slot_mut(slot.at) {
            edges.extend(own.block().map(|id| (slot.at, id)));
            own.lead = Lead::Idle;
        }
        edges
    }

    /// Takes a block off the device although pointers lead to it. The next walk that meets one points it elsewhere.
    pub(super) fn evict(&mut self, id: Id) -> Result {
        if !self.store.is_alive(id) {
            return Ok(());
        }
        self.disturb(self.store[id].start);
        let mut edges = Vec::new();
        self.store.each_edge(id, |edge| edges.push(edge));
        self.store.index.remove(&self.store.batches, id.batch(), id.index..id.index + 1);
        self.unmap(id);
        self.store[id].set_finder(0);
        self.collect(&edges, vec![id])
    }

    /// Whether the program itself holds a reference to a block.
    fn is_held(&self, id: Id) -> bool {
        let block = &self.store[id];
        block.has(LISTED) && self.table.find(block.start, 1).is_some_and(|entry| entry.structured + entry.dynamic > 0)
    }

    /// Drops references, and frees what only they kept. `doubtful` are further blocks that nothing may keep.
    pub(super) fn collect(&mut self, dropped: &[Edge], mut doubtful: Vec<Id>) -> Result {
        if dropped.is_empty() && doubtful.is_empty() {
            return Ok(());
        }
        let store = &*self.store;
        doubtful.iter().for_each(|&id| store[id].set(SEEN));
        let release = |doubtful: &mut Vec<Id>, (at, id): Edge| {
            let block = &store[id];
            block.refer(-1);
            if block.hangs_on(at) && !block.has(SEEN) {
                block.set(SEEN);
                doubtful.push(id);
            }
        };
        dropped.iter().for_each(|&edge| release(&mut doubtful, edge));
        let mut next = 0;
        while let Some(&id) = doubtful.get(next) {
            store.each_edge(id, |edge| release(&mut doubtful, edge));
            next += 1;
        }
        let is_kept = |&id: &Id| store[id].references() > 0 || self.is_held(id);
        let mut kept: Vec<Edge> = doubtful.iter().copied().filter(is_kept).map(|id| (0, id)).collect();
        while let Some((finder, id)) = kept.pop() {
            if store[id].has(SEEN) {
                store[id].clear(SEEN);
                store[id].set_finder(finder);
                store.each_edge(id, |(at, to)| {
                    store[to].refer(1);
                    kept.push((at, to));
                });
            }
        }
        doubtful.retain(|&id| store[id].has(SEEN));
        self.free(doubtful);
        Ok(())
    }

    fn free(&mut self, mut dead: Vec<Id>) {
        dead.sort();
        for ids in dead.chunk_by(|a, b| a.batch() == b.batch()) {
            let (number, store) = (ids[0].batch(), &mut *self.store);
            let is_gone = |id: &Id| store.batches[number].blocks[id.index as usize].has(GONE);
            for run in
                ids.chunk_by(|a, b| a.index + 1 == b.index && is_gone(a) == is_gone(b)).filter(|run| !is_gone(&run[0]))
            {
                store.index.remove(&store.batches, number, run[0].index..run[0].index + run.len() as u32);
            }
            ids.iter().for_each(|&id| self.unmap(id));
            self.store.batches[number].alive -= ids.len();
            if self.store.batches[number].alive == 0 {
                self.remove_batch(number);
            }
        }
    }

    /// Removes what the books hold about a block's memory, other than its place in the index.
    #[inline]
    fn unmap(&mut self, id: Id) {
        let block = &self.store[id];
        if block.has(GONE) {
            return;
        }
        let (range, device, flags) = (block.range(), block.device, block.flags());
        block.clear(!ALONE);
        block.set(GONE);
        if flags & LISTED != 0 {
            self.table.remove(range.start);
            self.store.named.extract_if(range.clone(), |_, _| true).for_each(drop);
        }
        if flags & ALONE != 0 {
            self.store.allocations.remove(&device);
            self.work.garbage.push(device);
        }
        let has_loose = self.store.has_loose(id);
        if has_loose || !self.store.own_slots(id).is_empty() {
            self.store.forget_walks_from(range.clone());
        }
        if has_loose || !self.store.former.is_empty() {
            self.store.take_loose(range);
        }
    }
}
