//! Acts on what a walk has found: gives the new blocks their device copies, and points the device's pointers at them.

use std::ops::Range;

use accc_abi::link_flags::{CONTAINER, FOLLOWED, STORED};
use accc_abi::{Link, LinkKind, StepKind, item_flags, module_flags};

use super::share::{self, CHUNK};
use super::slot::{Lead, Slot, Word};
use super::store::flags::{ALONE, GONE, LISTED, SENT};
use super::store::{Batch, Block, Id, Loose, Store};
use super::stream::Neighbours;
use super::target::word;
use super::walk::{Findings, Holder, LONG, Objects, Purpose, Root, Walk};
use super::{Deep, explain, heap};
use crate::data::present::{Owner, Table};
use crate::error::Result;
use crate::records::{Constant, Origin};
use crate::{check, program};

/// Up to so many blocks each get an allocation and a transfer of their own.
const FEW: usize = 8;
/// So does a block of this size, which the back end copies at full speed.
const LARGE: usize = 8 << 20;

/// Where a walk starts, and why.
pub struct Request {
    pub purpose: Purpose,
    pub roots: Vec<Root>,
    pub objects: Vec<Objects>,
    pub pointers: Vec<(Objects, usize, Constant<Link>)>,
    /// The entries from this generation on are the directive's own.
    pub first_new: u64,
}

impl Request {
    pub fn new(purpose: Purpose, first_new: u64) -> Self {
        Self { purpose, roots: Vec::new(), objects: Vec::new(), pointers: Vec::new(), first_new }
    }
}

/// Rows often lie in order, after the few blocks that led to them. Then no second list is needed.
fn sort(blocks: &mut [Block]) {
    match share::exceptions(1..blocks.len(), |index| blocks[index - 1].start <= blocks[index].start).last() {
        Some(&strays) if strays <= FEW => {
            for stray in (0..strays).rev() {
                let rest = &mut blocks[stray..];
                let earlier = rest[1..].partition_point(|block| block.start < rest[0].start);
                share::move_first_to_end(&mut rest[..=earlier]);
            }
        }
        Some(_) => blocks.sort_by_key(|block| block.start),
        None => {}
    }
}

/// Sorts the slots, and keeps the one that says most about each pointer.
fn merge_slots(slots: &mut Vec<Slot>) {
    if !share::exceptions(1..slots.len(), |index| slots[index - 1].at < slots[index].at).is_empty() {
        slots.sort_by_key(|slot| slot.at);
        slots.dedup_by(|later, first| {
            if later.at == first.at && later.rank() > first.rank() {
                *first = *later;
            }
            later.at == first.at
        });
    }
}

/// Tells each block where its slots start. Both lists are sorted.
fn assign_slots(blocks: &mut [Block], slots: &[Slot]) {
    share::each(blocks.chunks_mut(CHUNK), |blocks| {
        let mut next = slots.partition_point(|slot| slot.at < blocks[0].start);
        for block in blocks {
            block.first_slot = next as u32;
            next += slots[next..].iter().take_while(|slot| slot.at < block.end()).count();
        }
    });
}

/// Sorts the blocks, and makes one of those that overlap. It keeps the earliest finder, so that finders form no cycle.
fn merge(blocks: &mut Vec<Block>) {
    sort(blocks);
    if share::exceptions(1..blocks.len(), |index| blocks[index - 1].end() <= blocks[index].start).is_empty() {
        return;
    }
    blocks.dedup_by(|later, first| {
        let overlaps = later.start < first.end();
        if overlaps {
            first.bytes = first.bytes.max(later.end() - first.start);
            first.set(later.flags());
            if later.first_slot < first.first_slot {
                (first.first_slot, first.origin) = (later.first_slot, later.origin);
                first.set_finder(later.finder());
            }
        }
        overlaps
    });
}

/// Puts the blocks that are not alone side by side, from device address 0. Returns the room that they take.
fn lay_out(blocks: &mut [Block]) -> usize {
    const LINE: usize = 64;
    let mut bytes = 0usize;
    for block in blocks.iter_mut().filter(|block| !block.has(ALONE)) {
        // It keeps the host's alignment, and a gap tells a pointer past its end from one to the next block.
        let alignment = if block.start % LINE == 0 { LINE } else { 16 };
        block.device = bytes.next_multiple_of(alignment) + block.start % 16;
        bytes = block.device + block.bytes + 1;
    }
    bytes.next_multiple_of(LINE)
}

/// Finds blocks in a sorted list, quickly if they are asked for in order.
struct Cursor<'a> {
    blocks: &'a [Block],
    last: usize,
}

impl Cursor<'_> {
    /// The block that holds an address, or else that ends there.
    #[inline]
    fn find(&mut self, address: usize) -> Option<usize> {
        let holds = |index: &usize| self.blocks.get(*index).is_some_and(|block| block.range().contains(&address));
        let search = || self.blocks.partition_point(|block| block.start <= address).checked_sub(1);
        self.last = [self.last + 1, self.last].into_iter().find(holds).or_else(search)?;
        Some(self.last).filter(|&index| address <= self.blocks[index].end())
    }
}

/// Translates a slot that the walk has left open, if its target is on the device by now.
#[inline]
fn resolve(slot: &mut Slot, number: u32, new: &mut Cursor<'_>, store: &Store, table: &Table) {
    let (pointer, link) = (slot.host, slot.link);
    let is_container = matches!(link.kind, LinkKind::Bounded | LinkKind::Counted | LinkKind::Text);
    if slot.lead != Lead::Same || pointer == 0 || link.kind == LinkKind::Union {
        return;
    }
    let found = new.find(pointer).map(|index| (index, &new.blocks[index]));
    if let Some((index, block)) = found.filter(|(_, block)| pointer < block.end() || !is_container) {
        let is_held = link.has(FOLLOWED | STORED) || block.finder() == slot.at;
        let lead = if is_held { Lead::Block(Id::new(number, index as u32)) } else { Lead::Outside };
        return slot.lead_to(lead, block.translate(pointer), block.end());
    }
    // Device code only compares or measures this pointer, so it keeps nothing on the device.
    let in_block = |address| store.holding(address).map(|id| (store[id].translate(pointer), store[id].end()));
    let in_table = |address| table.target(address).map(|entry| (entry.translate(pointer), entry.end()));
    let mut addresses = [pointer, pointer - 1].into_iter().take(if is_container || link.has(FOLLOWED) { 1 } else { 2 });
    if let Some((device, end)) = addresses.find_map(|address| in_block(address).or_else(|| in_table(address))) {
        slot.lead_to(Lead::Outside, device, end);
    }
}

impl Deep<'_> {
    /// Gives the device all that lies behind the request's objects. Returns the entries that pointers lead to.
    pub(super) fn follow(&mut self, request: &Request) -> Result<Vec<(usize, bool)>> {
        let _unlisted = heap::Unlisted::new();
        let mut found = loop {
            let walk =
                Walk::new(self.work.device, self.table, self.store, &request.roots, request.purpose, request.first_new);
            let found = walk.run(&request.objects, &request.pointers)?;
            if found.obstacles.is_empty() {
                break found;
            }
            found.obstacles.into_iter().try_for_each(|id| self.evict(id))?;
        };
        let number = self.store.batches.next();
        let count = if found.blocks.is_empty() { 0 } else { self.add_batch(&mut found, &request.roots)? };
        self.apply_changes(&mut found.changes, (count > 0).then_some(number), request.first_new)?;
        let new = Vec::from_iter((count > 0).then(|| self.store.whole_batch(number)));
        self.upload(&new, Neighbours::Unset)?;
        self.store.for_each(&new, |_, block| block.clear(SENT));
        if self.work.device.compared.is_some() {
            (0..count as u32).for_each(|index| self.list(Id::new(number, index)));
        }
        if request.purpose == Purpose::Use && found.pointers > LONG {
            found.batches.extend((count > 0).then_some(number));
            self.remember(&found);
        }
        explain::note_unfollowed(self.store, &found.unfollowed);
        Ok(found.entries)
    }

    fn remember(&mut self, found: &Findings) {
        let key = |objects: &Objects| ((objects.elements.start, objects.node.address()), objects.elements.end);
        self.store.walks.extend(found.first.iter().map(key));
        self.store.crossed.extend(found.entries.iter().map(|&(start, _)| start));
        found.batches.iter().for_each(|&number| self.store.batches[number].remember());
    }

    /// A pointer is about to change, so a walk that went through it no longer holds.
    pub(super) fn disturb(&mut self, at: usize) {
        match (self.store.holding(at), self.table.find(at, 1)) {
            (Some(id), _) if self.store.batches[id.batch()].is_remembered() => self.store.forget_walks(),
            (None, Some(entry)) if self.store.crossed.contains(&entry.start) => self.store.forget_walks(),
            (_, Some(entry)) => self.store.forget_walks_from(entry.start..entry.end()),
            _ => {}
        }
    }

    /// Returns the number of its blocks.
    fn add_batch(&mut self, found: &mut Findings, roots: &[Root]) -> Result<usize> {
        let (mut blocks, mut slots) = (std::mem::take(&mut found.blocks), std::mem::take(&mut found.slots));
        let (number, origins) =
            (self.store.batches.next(), roots.iter().map(|root| root.named.origin).collect::<Vec<_>>());
        merge(&mut blocks);
        let arena = self.allocate(&mut blocks, number, &origins)?;
        let (store, table) = (&*self.store, &*self.table);
        share::each(slots.chunks_mut(CHUNK), |slots| {
            let mut cursor = Cursor { blocks: &blocks, last: 0 };
            slots.iter_mut().for_each(|slot| resolve(slot, number, &mut cursor, store, table));
        });
        merge_slots(&mut slots);
        assign_slots(&mut blocks, &slots);
        let alive = blocks.len();
        self.store.batches.push(Batch { blocks, slots, origins, arena, alive, is_remembered: Default::default() });
        self.store.index.add(&self.store.batches, number);
        let store = &*self.store;
        share::for_each(&store.batches[number].slots, |slot| {
            slot.block().into_iter().for_each(|id| store[id].refer(1))
        });
        Ok(alive)
    }

    /// Gives each block its device address. Returns the arena in which the small ones lie side by side, or 0.
    fn allocate(&mut self, blocks: &mut [Block], number: u32, origins: &[Origin]) -> Result<usize> {
        // The checker finds an access outside a block only if that has an allocation to itself.
        let are_alone = blocks.len() <= FEW || check::is_on();
        for index in share::exceptions(0..blocks.len(), |index| !are_alone && blocks[index].bytes < LARGE) {
            let block = &mut blocks[index];
            block.device = self.allocate_cleared(block.start, block.bytes, origins[block.origin as usize])?;
            block.set(ALONE);
            self.store.allocations.insert(block.device, (number, Some(index as u32)));
        }
        let mut starts = vec![0; blocks.len().div_ceil(CHUNK)];
        share::each(blocks.chunks_mut(CHUNK).zip(&mut starts), |(blocks, bytes)| *bytes = lay_out(blocks));
        let bytes = starts.iter_mut().fold(0, |sum, bytes| sum + std::mem::replace(bytes, sum));
        if bytes == 0 {
            return Ok(0);
        }
        let arena = self.allocate_cleared(0, bytes, origins[0])?;
        self.store.allocations.insert(arena, (number, None));
        share::each(blocks.chunks_mut(CHUNK).zip(starts), |(blocks, start)| {
            blocks.iter_mut().filter(|block| !block.has(ALONE)).for_each(|block| block.device += arena + start);
        });
        Ok(arena)
    }

    fn allocate_cleared(&mut self, host: usize, bytes: usize, origin: Origin) -> Result<usize> {
        let device = self.work.allocate_like(host, bytes, origin, self.table)?;
        check::mapped(self.work.device, host, device, bytes, origin);
        let asks_for_zeros = matches!(origin, Origin::Clause(_, item) if item.flags & item_flags::ZERO != 0);
        if asks_for_zeros || program::has_flag(module_flags::ZERO_INIT) {
            self.work.pending = true;
            // SAFETY: this is the block's own new memory.
            unsafe { self.work.device.backend.zero(device, bytes, self.work.queue) }?;
        }
        Ok(device)
    }

    /// Records the slots in older memory, and writes those of the device's pointers that differ.
    fn apply_changes(&mut self, changes: &mut [Loose], batch: Option<u32>, first_new: u64) -> Result {
        let mut cursor = Cursor { blocks: batch.map_or(&[][..], |number| &self.store.batches[number].blocks), last: 0 };
        for change in changes.iter_mut() {
            resolve(&mut change.slot, batch.unwrap_or(0), &mut cursor, self.store, self.table);
        }
        changes.sort_by_key(|change| (change.slot.at, std::cmp::Reverse(change.slot.rank())));
        let mut writes = Vec::new();
        for findings in changes.chunk_by(|a, b| a.slot.at == b.slot.at) {
            let change = Loose { is_stored: findings.iter().any(|it| it.is_stored), ..findings[0] };
            let before = self.record(change);
            let (slot, entry) = (change.slot, self.table.find(change.slot.at, 1).copied());
            let is_known = before.is_some_and(|it| {
                (it.host, it.size, it.device, it.spare) == (slot.host, slot.size, slot.device, slot.spare)
                    && it.lead != Lead::Idle
            });
            let is_fresh = entry.is_some_and(|it| it.born >= first_new && it.owner == Owner::Counts);
            if is_fresh && slot.device == slot.host && !change.is_stored {
                continue;
            }
            let holder = self.store.holding(slot.at).map(|id| &self.store[id]);
            let mut write = |at: usize, value: usize| {
                let allocation = holder.map_or_else(|| entry.map_or(0, |it| it.device), |block| block.device);
                let device = holder.map_or_else(|| entry.map_or(0, |it| it.translate(at)), |block| block.translate(at));
                writes.push((allocation, device, value));
            };
            for Word { at, host, device } in slot.words() {
                let attachment =
                    self.table.attached_in(at, size_of::<usize>()).next().map(|(_, it)| (it.host, it.device));
                let is_written = if entry.is_some() { attachment == Some((host, device)) } else { is_known };
                if !is_written {
                    entry.inspect(|_| _ = self.table.attach(at, host, device));
                    write(at, device);
                }
            }
            if !is_fresh && !is_known && slot.words().next().is_some() {
                length_of(&slot).into_iter().for_each(|distance| {
                    write(slot.at.wrapping_add_signed(distance as isize), word(slot.at, distance))
                });
            }
        }
        self.write_words(writes)
    }

    /// Puts a slot in the books, and returns the one that it replaces.
    pub(super) fn record(&mut self, change: Loose) -> Option<Slot> {
        let (slot, at) = (change.slot, change.slot.at);
        let before = match self.store.own_slot_mut(at) {
            Some(own) => Some(std::mem::replace(own, slot)),
            None => {
                let is_stored = change.is_stored || self.store.loose.get(&at).is_some_and(|it| it.is_stored);
                self.store.loose.insert(at, Loose { is_stored, ..change }).map(|loose| loose.slot)
            }
        };
        let former = before.and_then(|before| before.block());
        if former != slot.block() {
            if let Some(id) = slot.block().filter(|&id| !self.store.former.remove(&(at, id))) {
                self.store[id].refer(1);
            }
            self.store.former.extend(former.map(|id| (at, id)));
        }
        if before.is_some_and(|before| before.lead != Lead::Idle && before.host != slot.host) {
            self.disturb(at);
        }
        before
    }

    /// Gives a block an entry in the present table, so that the program's own clauses find it.
    pub(super) fn list(&mut self, id: Id) {
        let block = &self.store[id];
        if !block.has(LISTED | GONE) {
            block.set(LISTED);
            let (origin, base) = explain::origin_of(self.store, id);
            self.table.insert(block.start, block.bytes, base, block.device, Owner::Pointers, origin);
            for word in self.store.slots_of(id).flat_map(Slot::words) {
                self.table.attach(word.at, word.host, word.device);
            }
        }
    }

    /// The objects of one type in a range of present data.
    pub(super) fn objects_in(&self, elements: Range<usize>, node: super::reach::Node, root: usize) -> Option<Objects> {
        let in_block = self.store.find(&elements).map(|id| (self.store[id].range(), Holder::Block(id)));
        let in_entry =
            || self.table.find(elements.start, elements.len()).map(|it| (it.start..it.end(), Holder::Entry(it.start)));
        let (bounds, holder) = in_block.or_else(in_entry)?;
        Some(Objects { elements, node, bounds, holder, root: root as u32 })
    }
}

/// Where a container keeps a size that is no pointer.
fn length_of(slot: &Slot) -> Option<i64> {
    match (slot.link.kind, slot.link.steps()) {
        (LinkKind::Counted, [step]) if slot.link.has(CONTAINER) && step.kind == StepKind::Unsigned => Some(step.value),
        (LinkKind::Text, _) if slot.link.owner_at(slot.at).contains(&slot.host) => None,
        (LinkKind::Text, _) => Some(slot.link.second),
        _ => None,
    }
}
