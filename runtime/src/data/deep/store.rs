//! The books of one device's deep copies. This module never touches a device.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::ops::{self, Range};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicUsize};

use accc_abi::module_flags;
use parking_lot::Mutex;

use super::index::Index;
use super::reach::Node;
use super::share;
use super::slot::Slot;
use crate::program;
use crate::records::Origin;

/// Bits of [`Block::flags`].
pub mod flags {
    /// A region has gone there, so it no longer gives way to the program's own mapping.
    pub const USED: u8 = 1;
    /// The device may have written it since it last came back.
    pub const DIRTY: u8 = 2;
    /// It has an allocation to itself, and does not lie in its batch's arena.
    pub const ALONE: u8 = 4;
    /// It has an entry in the present table.
    pub const LISTED: u8 = 8;
    /// It has no device copy any more, but slots may still name it.
    pub const GONE: u8 = 16;
    /// For the length of one traversal.
    pub const SEEN: u8 = 32;
    /// The host's bytes are to be sent.
    pub const SENT: u8 = 64;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id {
    /// One more than the batch's index.
    batch: NonZeroU32,
    pub index: u32,
}

impl Id {
    pub fn new(batch: u32, index: u32) -> Self {
        Self { batch: NonZeroU32::MIN.saturating_add(batch), index }
    }

    pub fn batch(self) -> u32 {
        self.batch.get() - 1
    }
}

/// Neighbouring blocks of one batch.
#[derive(Clone, PartialEq, Eq)]
pub struct Run {
    pub batch: u32,
    pub blocks: Range<u32>,
}

impl Run {
    pub fn of<'a>(&self, batches: &'a Batches) -> &'a [Block] {
        &batches[self.batch].blocks[self.blocks.start as usize..self.blocks.end as usize]
    }

    /// The longest runs that sorted ids form.
    pub fn joining(ids: &[Id]) -> impl Iterator<Item = Self> {
        let runs = ids.chunk_by(|a, b| a.batch == b.batch && a.index + 1 == b.index);
        runs.map(|ids| Self { batch: ids[0].batch(), blocks: ids[0].index..ids[0].index + ids.len() as u32 })
    }

    /// The blocks for which `is_usual` fails, in order.
    pub fn exceptions(&self, is_usual: impl Fn(Id) -> bool + Sync) -> Vec<Id> {
        let id = |index: usize| Id::new(self.batch, index as u32);
        let indices = self.blocks.start as usize..self.blocks.end as usize;
        share::exceptions(indices, |index| is_usual(id(index))).into_iter().map(id).collect()
    }

    /// What lies before, between and after some of its blocks. Each run may be empty.
    pub fn around(&self, ids: &[Id]) -> impl Iterator<Item = Self> {
        let starts = [self.blocks.start].into_iter().chain(ids.iter().map(|id| id.index + 1));
        let ends = ids.iter().map(|id| id.index).chain([self.blocks.end]);
        starts.zip(ends).map(|(start, end)| Self { batch: self.batch, blocks: start..end })
    }
}

/// A range of host memory that a pointer has led to.
///
/// The threads that share a pass change a block's finder or flags only where no other gives them another value.
#[derive(Default)]
pub struct Block {
    pub start: usize,
    pub bytes: usize,
    pub device: usize,
    /// The slot that first led here, or 0 if that is gone. These form trees whose roots are in the present table.
    finder: AtomicUsize,
    /// The number of slots that lead here.
    references: AtomicU32,
    /// Indexes the batch's slots.
    pub first_slot: u32,
    /// Indexes the batch's origins.
    pub origin: u32,
    flags: AtomicU8,
}

impl Block {
    /// `rank` orders the blocks of one walk as they were found, until `first_slot` has its meaning.
    pub fn found(memory: Range<usize>, finder: usize, rank: u32, origin: u32, flags: u8) -> Self {
        let (start, bytes, finder, flags) = (memory.start, memory.len(), finder.into(), flags.into());
        Self { start, bytes, finder, first_slot: rank, origin, flags, ..Self::default() }
    }

    pub fn finder(&self) -> usize {
        self.finder.load(Relaxed)
    }

    pub fn set_finder(&self, at: usize) {
        self.finder.store(at, Relaxed);
    }

    pub fn references(&self) -> u32 {
        self.references.load(Relaxed)
    }

    pub fn refer(&self, change: i32) {
        self.references.fetch_add(change.cast_unsigned(), Relaxed);
    }

    pub fn flags(&self) -> u8 {
        self.flags.load(Relaxed)
    }

    pub fn end(&self) -> usize {
        self.start + self.bytes
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.end()
    }

    pub fn translate(&self, host: usize) -> usize {
        self.device.wrapping_add(host.wrapping_sub(self.start))
    }

    pub fn has(&self, flag: u8) -> bool {
        self.flags() & flag != 0
    }

    pub fn set(&self, flags: u8) {
        self.flags.store(self.flags() | flags, Relaxed);
    }

    pub fn clear(&self, flags: u8) {
        self.flags.store(self.flags() & !flags, Relaxed);
    }

    /// Whether the slot at `at` may be all that keeps the block.
    pub fn hangs_on(&self, at: usize) -> bool {
        [0, at].contains(&self.finder())
    }
}

/// The blocks that one walk found, and the slots in them. Both are sorted by host address.
#[derive(Default)]
pub struct Batch {
    pub blocks: Vec<Block>,
    pub slots: Vec<Slot>,
    pub origins: Vec<Origin>,
    /// The allocation that holds the small blocks, or 0.
    pub arena: usize,
    /// The number of blocks that slots may still name.
    pub alive: usize,
    /// A remembered walk has been here, so later regions come without notice.
    pub is_remembered: AtomicBool,
}

impl Batch {
    pub fn is_remembered(&self) -> bool {
        self.is_remembered.load(Relaxed)
    }

    pub fn remember(&self) {
        self.is_remembered.store(true, Relaxed);
    }

    pub fn slots_of(&self, index: u32) -> Range<usize> {
        let end = self.blocks.get(index as usize + 1).map_or(self.slots.len(), |next| next.first_slot as usize);
        self.blocks[index as usize].first_slot as usize..end
    }
}

#[derive(Default)]
pub struct Batches {
    all: Vec<Batch>,
    vacant: Vec<u32>,
    /// The emptied lists of the largest batch that has gone. Fresh pages would cost as much as the walk that fills them.
    spare: Mutex<(Vec<Block>, Vec<Slot>)>,
}

impl Batches {
    /// The number that the next batch gets.
    pub fn next(&self) -> u32 {
        self.vacant.last().copied().unwrap_or(self.all.len() as u32)
    }

    pub fn push(&mut self, batch: Batch) {
        match self.vacant.pop() {
            Some(number) => self[number] = batch,
            None => self.all.push(batch),
        }
    }

    /// Returns its arena.
    pub fn remove(&mut self, number: u32) -> usize {
        self.vacant.push(number);
        let Batch { blocks, slots, arena, .. } = std::mem::take(&mut self[number]);
        self.recycle(blocks, slots);
        arena
    }

    fn recycle(&self, mut blocks: Vec<Block>, mut slots: Vec<Slot>) {
        let kept = self.spare_lists();
        blocks.clear();
        slots.clear();
        *self.spare.lock() = if kept.0.capacity() > blocks.capacity() { kept } else { (blocks, slots) };
    }

    /// Empty lists for a walk to fill.
    pub fn spare_lists(&self) -> (Vec<Block>, Vec<Slot>) {
        std::mem::take(&mut self.spare.lock())
    }
}

impl ops::Index<u32> for Batches {
    type Output = Batch;

    fn index(&self, number: u32) -> &Batch {
        &self.all[number as usize]
    }
}

impl ops::IndexMut<u32> for Batches {
    fn index_mut(&mut self, number: u32) -> &mut Batch {
        &mut self.all[number as usize]
    }
}

/// The objects that a clause names, as far as messages need them.
#[derive(Clone, Copy)]
pub struct Named {
    pub origin: Origin,
    pub base: usize,
    pub node: Node,
}

impl Named {
    /// For a slot in a block, whose path comes from the block's finder.
    pub fn inside(slot: &Slot, origin: Origin) -> Self {
        Self { origin, base: 0, node: slot.link.target() }
    }
}

/// A slot in an entry of the present table, or one that was added to a block later.
#[derive(Clone, Copy)]
pub struct Loose {
    pub slot: Slot,
    /// Device code may change it.
    pub is_stored: bool,
    pub within: Named,
}

#[derive(Default)]
pub struct Store {
    pub(super) batches: Batches,
    pub(super) index: Index,
    /// By device address: each arena, and each block that is alone.
    pub(super) allocations: BTreeMap<usize, (u32, Option<u32>)>,
    pub(super) loose: BTreeMap<usize, Loose>,
    /// What slots led to before the host swapped their containers. It is kept as long as they are.
    pub(super) former: BTreeSet<(usize, Id)>,
    /// The long walks that need not be made again: their first address and node, and the end of their elements.
    pub(super) walks: BTreeMap<(usize, usize), usize>,
    /// The entries that those walks went through.
    pub(super) crossed: BTreeSet<usize>,
    /// What data directives have named that holds pointers, by its start and with its end.
    pub(super) named: BTreeMap<usize, (usize, Named)>,
    /// The ranges that have left the present table, and whose slots must go too.
    pub(super) unmapped: Vec<Range<usize>>,
}

impl ops::Index<Id> for Store {
    type Output = Block;

    #[inline]
    fn index(&self, id: Id) -> &Block {
        &self.batches[id.batch()].blocks[id.index as usize]
    }
}

impl Store {
    /// The last block that shares a byte with a range.
    #[inline]
    pub(super) fn find(&self, range: &Range<usize>) -> Option<Id> {
        let last = range.end.saturating_sub(1).max(range.start);
        self.index.at_or_before(&self.batches, last).filter(|&id| self[id].end() > range.start)
    }

    #[inline]
    pub(super) fn holding(&self, address: usize) -> Option<Id> {
        self.find(&(address..address))
    }

    pub(super) fn whole_batch(&self, number: u32) -> Run {
        Run { batch: number, blocks: 0..self.batches[number].blocks.len() as u32 }
    }

    /// Those of some blocks that have a flag.
    pub(super) fn having(&self, runs: &[Run], flag: u8) -> Vec<Run> {
        let mut found = Vec::new();
        for run in runs {
            found.extend(run.around(&run.exceptions(|id| self[id].has(flag))).filter(|run| !run.blocks.is_empty()));
        }
        found
    }

    pub(super) fn for_each(&self, runs: &[Run], job: impl Fn(&Batch, &Block) + Sync) {
        for run in runs {
            share::for_each(run.of(&self.batches), |block| job(&self.batches[run.batch], block));
        }
    }

    /// Whether a block has so many of its batch's slots that a pass over the whole batch costs little more than one over it.
    pub(super) fn leads_to_most(&self, id: Id) -> bool {
        const FEWEST: usize = 16;
        let (batch, count) = (&self.batches[id.batch()], self.own_slots(id).len());
        count >= FEWEST && 8 * count >= batch.blocks.len().max(batch.slots.len())
    }

    /// Whether a block holds no pointer.
    #[inline]
    pub(super) fn is_leaf(&self, id: Id) -> bool {
        self.batches[id.batch()].slots_of(id.index).is_empty() && !self.has_loose(id)
    }

    #[inline]
    pub(super) fn has_loose(&self, id: Id) -> bool {
        let is_near = self.loose.first_key_value().is_some_and(|(&first, _)| first < self[id].end());
        is_near && self.loose.range(self[id].range()).next().is_some()
    }

    /// Whether an id from before a collection still names a block.
    pub(super) fn is_alive(&self, id: Id) -> bool {
        self.batches[id.batch()].blocks.get(id.index as usize).is_some_and(|block| !block.has(flags::GONE))
    }

    pub(super) fn origin(&self, id: Id) -> Origin {
        self.batches[id.batch()].origins[self[id].origin as usize]
    }

    #[inline]
    pub(super) fn own_slots(&self, id: Id) -> &[Slot] {
        let batch = &self.batches[id.batch()];
        &batch.slots[batch.slots_of(id.index)]
    }

    #[inline]
    pub(super) fn loose_in(&self, range: Range<usize>) -> impl Iterator<Item = &Loose> {
        // Most blocks lie beyond all loose slots, which is quicker to tell than that a search finds none.
        let is_near = self.loose.first_key_value().is_some_and(|(&first, _)| first < range.end);
        is_near.then(|| self.loose.range(range)).into_iter().flatten().map(|(_, loose)| loose)
    }

    /// The slots in a block, in no order.
    #[inline]
    pub(super) fn slots_of(&self, id: Id) -> impl Iterator<Item = &Slot> {
        self.own_slots(id).iter().chain(self.loose_in(self[id].range()).map(|loose| &loose.slot))
    }

    /// The slots in a range of one entry or block, in no order.
    pub(super) fn slots_in(&self, range: Range<usize>) -> impl Iterator<Item = &Slot> {
        let own = self.holding(range.start).map_or(&[][..], |id| self.own_slots(id));
        let [first, end] = [range.start, range.end].map(|edge| own.partition_point(|slot| slot.at < edge));
        own[first..end].iter().chain(self.loose_in(range).map(|loose| &loose.slot))
    }

    pub(super) fn slot_at(&self, at: usize) -> Option<Slot> {
        self.slots_in(at..at + 1).next().copied()
    }

    pub(super) fn own_slot_mut(&mut self, at: usize) -> Option<&mut Slot> {
        let id = self.holding(at)?;
        let index = self.own_slots(id).binary_search_by_key(&at, |slot| slot.at).ok()?;
        let batch = &mut self.batches[id.batch()];
        Some(&mut batch.slots[batch.blocks[id.index as usize].first_slot as usize + index])
    }

    /// The block whose device copy holds an address, or ends there.
    pub(super) fn on_device(&self, address: usize) -> Option<Id> {
        let (_, &(number, alone)) = self.allocations.range(..=address).next_back()?;
        let blocks = &self.batches[number].blocks;
        let packed_up_to = |index: usize| (0..=index).rev().find(|&index| !blocks[index].has(flags::ALONE));
        let in_arena = || {
            let (mut low, mut high) = (0, blocks.len());
            while low < high {
                let middle = low.midpoint(high);
                let is_before = packed_up_to(middle).is_none_or(|index| blocks[index].device <= address);
                (low, high) = if is_before { (middle + 1, high) } else { (low, middle) };
            }
            packed_up_to(low.checked_sub(1)?).map(|index| index as u32)
        };
        let id = Id::new(number, alone.or_else(in_arena)?);
        (address - self[id].device <= self[id].bytes && !self[id].has(flags::GONE)).then_some(id)
    }

    /// Notes that a range has left the present table.
    pub fn note_unmapped(&mut self, range: Range<usize>) {
        if self.crossed.contains(&range.start) {
            self.forget_walks();
        }
        self.forget_walks_from(range.clone());
        self.named.extract_if(range.clone(), |_, _| true).for_each(drop);
        if self.loose_in(range.clone()).next().is_some() && self.holding(range.start).is_none() {
            self.unmapped.push(range);
        }
    }

    pub(super) fn forget_walks(&mut self) {
        self.walks.clear();
        self.crossed.clear();
    }

    pub(super) fn forget_walks_from(&mut self, range: Range<usize>) {
        if !self.walks.is_empty() {
            self.walks.extract_if((range.start, 0)..(range.end, 0), |_, _| true).for_each(drop);
        }
    }

    /// Whether a clause that maps the block's memory by itself would get a copy of its own.
    pub(super) fn gives_way(&self, id: Id) -> bool {
        !self[id].has(flags::USED)
    }

    /// The device address of host memory that a region's implicit actions will find in a block.
    pub fn current_copy(&self, host: usize) -> Option<usize> {
        let stays = |&id: &Id| !self.gives_way(id) || program::has_flag(module_flags::DEEP_COPY);
        self.holding(host).filter(stays).map(|id| self[id].translate(host))
    }

    /// The device address of a range in a block, for the program to use as it likes.
    pub fn expose(&self, host: usize, bytes: usize) -> Option<usize> {
        let id = self.holding(host).filter(|&id| host + bytes <= self[id].end())?;
        self[id].set(flags::USED | flags::DIRTY);
        self.batches[id.batch()].remember();
        Some(self[id].translate(host))
    }

    /// The start and size of the block's copy that a device pointer leads to.
    pub fn block_of(&self, pointer: usize) -> Option<(usize, usize)> {
        self.on_device(pointer).map(|id| (self[id].device, self[id].bytes))
    }

    /// The number and the total size of the blocks.
    pub fn totals(&self) -> (usize, usize) {
        let blocks = self.batches.all.iter().flat_map(|batch| &batch.blocks).filter(|block| !block.has(flags::GONE));
        blocks.fold((0, 0), |(count, bytes), block| (count + 1, bytes + block.bytes))
    }
}
