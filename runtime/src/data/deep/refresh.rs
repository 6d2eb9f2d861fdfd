//! Brings one side of a structure that is present up to date: `update`, and the copy at the end of a mapping.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use accc_abi::LinkKind;
use accc_abi::link_flags::OWNS;

use super::place::Request;
use super::release::Edge;
use super::slot::{Lead, Slot};
use super::store::flags::{DIRTY, GONE, LISTED, SEEN, SENT};
use super::store::{Batch, Block, Id, Loose, Named, Run, Store};
use super::stream::{Changed, Neighbours, Original, Part, Placed};
use super::walk::{Purpose, Root};
use super::{Deep, explain, heap, share, target};
use crate::check;
use crate::device::Direction;
use crate::error::Result;
use crate::raw::move_bytes;
use crate::records::Origin;

/// How far a directive acts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Everything,
    /// Not on what was on the device before the object, for some other one's sake.
    Own,
}

/// Objects in present data that a clause names.
#[derive(Clone)]
pub struct Subject {
    pub range: Range<usize>,
    pub origin: Origin,
    pub scope: Scope,
}

impl Store {
    /// The blocks behind some objects, in the order of their ids. A slot is taken to lead to its block if it is `usual`,
    /// and otherwise where `lead` says. They see a slot only after the one that leads to its block, so they may read the
    /// host's memory as long as they go on.
    fn survey(
        &self,
        subjects: &[Subject],
        usual: impl Fn(&Slot) -> bool + Sync,
        mut lead: impl FnMut(&Slot, Origin) -> Result<Option<Id>>,
    ) -> Result<Vec<Run>> {
        let (mut found, mut with_rows) = (Vec::<Id>::new(), BTreeSet::new());
        let everything_first =
            [Scope::Everything, Scope::Own].map(|scope| subjects.iter().filter(move |it| it.scope == scope));
        for Subject { range, origin, scope } in everything_first.into_iter().flatten() {
            let mut visit = |found: &mut Vec<Id>, slot: &Slot| {
                let is_new = |&id: &Id| {
                    !self[id].has(SEEN | GONE) && (*scope == Scope::Everything || self[id].hangs_on(slot.at))
                };
                let target = if usual(slot) { slot.block() } else { lead(slot, *origin)? };
                found.extend(target.filter(is_new).inspect(|&id| self[id].set(SEEN)));
                Ok(())
            };
            let mut next = found.len();
            self.slots_in(range.clone()).try_for_each(|slot| visit(&mut found, slot))?;
            while let Some(&id) = found.get(next) {
                if self.leads_to_most(id) {
                    with_rows.insert(id.batch());
                    self.see_rows(id, &usual).try_for_each(|slot| visit(&mut found, slot))?;
                } else {
                    self.slots_of(id).try_for_each(|slot| visit(&mut found, slot))?;
                }
                next += 1;
            }
        }
        found.retain(|id| !with_rows.contains(&id.batch()));
        found.sort();
        let mut runs = self.having(&Vec::from_iter(with_rows.into_iter().map(|it| self.whole_batch(it))), SEEN);
        runs.extend(Run::joining(&found));
        runs.sort_by_key(|run| (run.batch, run.blocks.start));
        self.for_each(&runs, |_, block| block.clear(SEEN));
        Ok(runs)
    }

    /// Marks as seen the leaves that were found from a block, in its own batch. Returns the block's other slots.
    fn see_rows(&self, holder: Id, usual: &(impl Fn(&Slot) -> bool + Sync)) -> impl Iterator<Item = &Slot> {
        let own = self.own_slots(holder);
        let see = |slot: &Slot| {
            let is_row = |&id: &Id| id.batch() == holder.batch() && self[id].finder() == slot.at && self.is_leaf(id);
            let row = slot.block().filter(|id| is_row(id) && !self[*id].has(GONE) && usual(slot));
            row.inspect(|&id| self[id].set(SEEN)).is_some()
        };
        let others = share::exceptions(0..own.len(), |index| see(&own[index])).into_iter().map(|index| &own[index]);
        others.chain(self.loose_in(self[holder].range()).map(|loose| &loose.slot))
    }

    /// Whether the device may have written anything behind a slot.
    fn leads_to_changes(&self, slot: &Slot) -> bool {
        let (mut pending, mut seen) = (Vec::from_iter(slot.block()), BTreeSet::new());
        while let Some(id) = pending.pop() {
            if self[id].has(DIRTY) {
                return true;
            }
            if !self[id].has(GONE) && seen.insert(id) {
                pending.extend(self.slots_of(id).filter_map(Slot::block));
            }
        }
        false
    }

    /// Whether a slot's block is still what the host's pointer leads to, and still there.
    #[inline]
    fn is_intact(&self, slot: &Slot) -> bool {
        let is_allocated = |id: Id| target::read(slot.link, slot.at).is_some_and(|it| it.memory.end >= self[id].end());
        let is_in_doubt =
            |&id: &Id| slot.link.kind == LinkKind::Heap && self[id].finder() == slot.at && heap::is_tracked();
        slot.is_current() && slot.block().filter(is_in_doubt).is_none_or(is_allocated)
    }

    /// Whether the block would be the same if the pointer were followed now.
    #[inline]
    fn is_exact(&self, slot: &Slot) -> bool {
        let covers = |id: Id| match slot.link.kind {
            _ if self[id].has(GONE) || slot.link.target().variant_count > 0 => false,
            LinkKind::Heap | LinkKind::Allocation | LinkKind::Counted => target::read(slot.link, slot.at)
                .is_some_and(|it| it.memory.end <= self[id].end() || self[id].finder() != slot.at),
            _ => true,
        };
        self.is_intact(slot) && slot.block().is_none_or(covers)
    }
}

/// Both sides of a block are the same now. It stays in doubt if regions may write it without notice.
fn note_agreement(batch: &Batch, block: &Block) {
    if !block.has(LISTED) && !batch.is_remembered() {
        block.clear(DIRTY);
    }
}

impl Deep<'_> {
    /// Copies to the host what device code may have written behind some objects.
    pub(super) fn bring_back(&mut self, subjects: &[Subject], stored: &[Subject]) -> Result {
        let store = &*self.store;
        let lead = |slot: &Slot, origin| match store.swapped_to(slot) {
            None if store.leads_to_changes(slot) => Err(explain::moved(store, slot, origin)),
            swapped => Ok(swapped),
        };
        let written = store.having(&store.survey(subjects, |slot| store.is_intact(slot), lead)?, DIRTY);
        let parts = stored.iter().flat_map(|subject| self.stored_parts(subject)).collect();
        let changed = self.transfer(Direction::Download, &written, Neighbours::Kept, parts)?;
        self.store.for_each(&written, note_agreement);
        let mut dropped = Vec::new();
        for change in changed {
            dropped.extend(self.take_over(change)?);
        }
        self.collect(&dropped, Vec::new())
    }

    /// The containers in an entry that device code may have changed. The entry's own copy leaves their pointers out.
    fn stored_parts(&self, subject: &Subject) -> Vec<Placed<'static>> {
        let Some(entry) = self.table.find(subject.range.start, subject.range.len()) else { return Vec::new() };
        let is_stored = |slot: &&Slot| {
            self.store.loose.get(&slot.at).is_none_or(|loose| loose.is_stored) && slot.words().next().is_some()
        };
        let mut slots: Vec<Slot> = self.store.slots_in(subject.range.clone()).filter(is_stored).copied().collect();
        slots.sort_by_key(|slot| slot.at);
        let owner = |slot: &Slot| slot.link.owner_at(slot.at);
        let part = |slots: &[Slot]| {
            let (host, end) = (owner(&slots[0]).start, slots.iter().map(|slot| owner(slot).end).max().unwrap_or(0));
            let original = Original::Range(host, Cow::Owned(slots.to_vec()));
            let part = Part { device: entry.translate(host), bytes: end - host, original };
            Placed { part, allocation: entry.device, adjoins: false, origin: subject.origin }
        };
        slots.chunk_by(|a, b| owner(b).start < owner(a).end).map(part).collect()
    }

    /// Gives the host the pointers that device code has set. Returns what the slot no longer keeps.
    fn take_over(&mut self, (before, values): Changed) -> Result<Vec<Edge>> {
        let (pointer, store) = (values[0], &*self.store);
        let block = store.on_device(pointer);
        let in_block = block.map(|id| (store[id].start + (pointer - store[id].device), Lead::Block(id)));
        let in_table = || {
            let entry =
                self.table.device_target(pointer).or_else(|| self.table.device_target(pointer.checked_sub(1)?))?;
            Some((entry.start.wrapping_add(pointer.wrapping_sub(entry.device)), Lead::Outside))
        };
        let (host, lead) = match in_block.or_else(in_table) {
            _ if pointer == before.device => (before.host, before.lead),
            Some(found) => found,
            None if before.link.has(OWNS) && pointer != 0 && self.work.device.backend.reaches(pointer)? => {
                return Err(explain::set_to_device_memory(store, &before));
            }
            None => (pointer, Lead::Same),
        };
        for (index, word) in before.words().collect::<Vec<_>>().into_iter().enumerate() {
            let keeps_capacity = index == 2 && pointer == before.device;
            let value = if keeps_capacity { word.host } else { host.wrapping_add(values[index].wrapping_sub(pointer)) };
            // SAFETY: the word lies in host memory that has just been copied back.
            unsafe { move_bytes(word.at, std::ptr::from_ref(&value) as usize, size_of::<usize>()) };
        }
        let spare = if before.link.kind == LinkKind::Bounded { values[2].wrapping_sub(values[1]) as u32 } else { 0 };
        let slot = Slot { device: pointer, spare, ..Slot::read(before.link, before.at, lead) };
        if self.table.find(slot.at, 1).is_some() {
            slot.words().for_each(|word| _ = self.table.attach(word.at, word.host, word.device));
        }
        let within = self.store.loose.get(&slot.at).map_or(Named::inside(&slot, Origin::Routine("")), |it| it.within);
        self.record(Loose { slot, is_stored: true, within });
        Ok(self.store.take_former(slot.at..slot.at + 1))
    }

    /// Copies to the device all that it has behind some objects, and maps anew what the host has resized or moved.
    pub(super) fn send_again(&mut self, subjects: &[Subject]) -> Result {
        let (store, mut moved) = (&*self.store, Vec::new());
        let note_move = |slot: &Slot, origin| {
            moved.push((*slot, origin));
            Ok(None)
        };
        let mut runs = store.survey(subjects, |slot| store.is_exact(slot), note_move)?;
        store.for_each(&runs, |_, block| block.set(SENT));
        if !moved.is_empty() {
            self.map_anew(&moved)?;
            runs = self.store.survey(subjects, Slot::is_current, |_, _| Ok(None))?;
        }
        self.upload(&runs, Neighbours::Kept)?;
        self.store.for_each(&runs, |batch, block| {
            block.clear(SENT);
            note_agreement(batch, block);
        });
        for word in subjects
            .iter()
            .filter(|_| check::is_on())
            .flat_map(|it| self.store.slots_in(it.range.clone()))
            .flat_map(Slot::words)
        {
            self.table
                .find(word.at, 1)
                .inspect(|entry| check::transfer::filled(entry.translate(word.at), size_of::<usize>()));
        }
        Ok(())
    }

    fn map_anew(&mut self, moved: &[(Slot, Origin)]) -> Result {
        let mut request = Request::new(Purpose::Refresh, u64::MAX);
        let (mut dropped, mut again) = (Vec::new(), Vec::new());
        for (slot, origin) in moved {
            let known = self.store.loose.get(&slot.at).map(|loose| loose.within);
            again.push((*slot, known.unwrap_or(Named::inside(slot, *origin))));
            dropped.extend(self.cut(slot));
        }
        self.collect(&dropped, Vec::new())?;
        for (slot, named) in again {
            if request
                .roots
                .last()
                .is_none_or(|last| (last.named.base, last.named.node.address()) != (named.base, named.node.address()))
            {
                request.roots.push(Root { named, marks: SENT });
            }
            let objects = self.objects_in(slot.at..slot.at + 1, named.node, request.roots.len() - 1);
            request.pointers.extend(objects.map(|objects| (objects, slot.at, slot.link)));
        }
        self.follow(&request).map(drop)
    }
}
