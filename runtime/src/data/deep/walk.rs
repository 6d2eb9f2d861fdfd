//! Goes along the host's pointers from some objects, and finds what the device lacks of their targets.
//!
//! The walk keeps its own queue, so a structure may be of any depth. It only notes what it finds; `place` acts on that.

mod rows;

use std::collections::VecDeque;
use std::ops::Range;

use accc_abi::link_flags::{CAPACITY, CONTAINER, COUNTER, END, FOLLOWED, LOADED, ON_HOST, OWNS, SENTINEL, STORED};
use accc_abi::reach_flags::{INDEXED, WRITTEN};
use accc_abi::{Link, LinkKind, TypeKind};
use foldhash::HashSet;

use super::reach::{self, Node};
use super::slot::{Lead, Slot};
use super::store::flags::{DIRTY, GONE, SENT, USED};
use super::store::{Block, Id, Loose, Named, Store};
use super::target::{self, Target, word};
use super::{explain, heap};
use crate::data::present::{Entry, Table};
use crate::data::readable::is_readable;
use crate::device::Device;
use crate::error::Result;
use crate::managed;
use crate::records::{Constant, Origin};

/// A walk over more pointers than this is remembered, and not made again while its structure is present.
pub const LONG: usize = 128;
/// So many targets are tried before a structure that no region has asked for is trusted to exist.
const TRIED: usize = 8;
/// The lists for so many pointers are worth reusing.
const MANY: usize = 4096;
const WORD: usize = size_of::<usize>();

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// A data directive copies what some region may want.
    Ahead,
    /// A region is about to run.
    Use,
    /// The host's data counts, as after `update device`.
    Refresh,
}

/// The device copy in which some objects lie.
#[derive(Clone, Copy)]
pub enum Holder {
    /// With its start.
    Entry(usize),
    Block(Id),
    /// Indexes the blocks that the walk has found.
    New(u32),
}

/// Where a walk starts.
#[derive(Clone, Copy)]
pub struct Root {
    pub named: Named,
    /// [`super::store::flags`] for what is found from here.
    pub marks: u8,
}

#[derive(Clone)]
pub struct Objects {
    pub elements: Range<usize>,
    pub node: Node,
    /// The part of them that has a device copy.
    pub bounds: Range<usize>,
    pub holder: Holder,
    /// Indexes the roots.
    pub root: u32,
}

/// What a walk has found. A slot that leads to a new block, or that may, is [`Lead::Same`] until that has its place.
#[derive(Default)]
pub struct Findings {
    pub blocks: Vec<Block>,
    /// The slots in those blocks.
    pub slots: Vec<Slot>,
    /// The slots in older memory that are new, or may have changed.
    pub changes: Vec<Loose>,
    /// Blocks that are in the way, and must go before the walk is made again.
    pub obstacles: Vec<Id>,
    /// The entries that device code reaches through pointers, each with whether it writes there.
    pub entries: Vec<(usize, bool)>,
    /// The pointers that device code may use, and that lead nowhere on the device.
    pub unfollowed: Vec<usize>,
    /// The first objects, which stand for the walk if it is long.
    pub first: Vec<Objects>,
    pub batches: Vec<u32>,
    pub pointers: usize,
}

pub struct Walk<'a> {
    device: &'a Device,
    table: &'a Table,
    store: &'a Store,
    roots: &'a [Root],
    purpose: Purpose,
    /// The entries from this generation on are the directive's own.
    first_new: u64,
    queue: VecDeque<Objects>,
    seen: HashSet<(usize, usize)>,
    sentinels: HashSet<usize>,
    /// Where the last slot was found among those of its block.
    hint: usize,
    found: Findings,
}

/// The elements of an entry that a pointer into it may lead to.
pub fn in_entry(node: Node, pointer: usize, entry: &Entry) -> Target {
    let element = |ty: &crate::types::Type| ty.members().next().filter(|_| ty.kind == TypeKind::Array)?.ty();
    let is_array_of_them = match entry.origin {
        Origin::Clause(_, item) => {
            std::iter::successors(item.ty(), element).last().is_none_or(|ty| ty.bytes == node.bytes)
        }
        Origin::Routine(_) => true,
    };
    let target = target::in_block(node, pointer, entry.start..entry.end());
    match node.has(INDEXED) {
        true if !is_array_of_them => Target { elements: pointer..pointer + node.size(), ..target },
        true if pointer < entry.start => {
            Target { elements: pointer + (entry.start - pointer) / node.size() * node.size()..entry.end(), ..target }
        }
        _ => target,
    }
}

impl<'a> Walk<'a> {
    pub fn new(
        device: &'a Device,
        table: &'a Table,
        store: &'a Store,
        roots: &'a [Root],
        purpose: Purpose,
        first_new: u64,
    ) -> Self {
        let (queue, seen, sentinels, hint, found) = Default::default();
        Self { device, table, store, roots, purpose, first_new, queue, seen, sentinels, hint, found }
    }

    /// Walks from whole objects, and from single pointers in others.
    pub fn run(mut self, objects: &[Objects], pointers: &[(Objects, usize, Constant<Link>)]) -> Result<Findings> {
        objects.iter().for_each(|objects| self.enqueue(objects.clone()));
        pointers.iter().try_for_each(|(objects, at, link)| self.visit(objects, *at, *link))?;
        let mut count = 0;
        while let Some(next) = self.queue.pop_front() {
            count += 1;
            if count <= objects.len() + LONG
                && self.purpose == Purpose::Use
                && self.is_remembered(&next, count <= objects.len())
            {
                continue;
            }
            self.scan(&next)?;
        }
        Ok(self.found)
    }

    /// Whether an earlier walk has been everywhere behind some objects. A root's own few pointers are always looked at.
    fn is_remembered(&mut self, objects: &Objects, is_root: bool) -> bool {
        let Objects { elements, node, .. } = objects;
        if is_root && elements.len() / node.size() * node.links().map(|link| link.count as usize).sum::<usize>() <= LONG
        {
            return false;
        }
        let known = self.store.walks.get(&(elements.start, node.address())).is_some_and(|&end| end >= elements.end);
        self.found.first.extend((!known).then(|| objects.clone()));
        known
    }

    fn enqueue(&mut self, objects: Objects) {
        if objects.node.link_count > 0 && self.seen.insert((objects.elements.start, objects.node.address())) {
            self.queue.push_back(objects);
        }
    }

    fn scan(&mut self, objects: &Objects) -> Result {
        let Objects { elements, node, holder, .. } = objects;
        if matches!(holder, Holder::New(_)) {
            self.make_room(elements.len() / node.size() * node.link_count as usize);
        }
        // The first few show whether the objects exist at all.
        let few = elements.start..elements.end.min(elements.start + 2 * TRIED * node.size());
        self.scan_each(objects, few.clone())?;
        match self.scan_rows(objects, few.end..elements.end) {
            Some(left) => left.into_iter().try_for_each(|(at, link)| self.visit(objects, at, link)),
            None => self.scan_each(objects, few.end..elements.end),
        }
    }

    fn scan_each(&mut self, objects: &Objects, elements: Range<usize>) -> Result {
        let Objects { node, bounds, .. } = objects;
        for element in elements.step_by(node.size()) {
            for link in node.links() {
                for at in link.places(element, bounds.end) {
                    let owner = link.owner_at(at);
                    match link.kind {
                        LinkKind::Call => self.call(objects, at, link),
                        _ if owner.start < bounds.start || owner.end > bounds.end => {}
                        _ => self.visit(objects, at, link)?,
                    }
                }
            }
        }
        Ok(())
    }

    /// A long array of containers takes over the lists of an earlier one.
    fn make_room(&mut self, pointers: usize) {
        let Findings { blocks, slots, .. } = &mut self.found;
        if pointers >= MANY && blocks.capacity() < MANY {
            let mut spare = self.store.batches.spare_lists();
            spare.0.append(blocks);
            spare.1.append(slots);
            (*blocks, *slots) = spare;
        }
        slots.reserve(pointers);
    }

    /// Goes on with what a routine of another file does with the address `at`.
    fn call(&mut self, objects: &Objects, at: usize, link: Constant<Link>) {
        let Some(node) = reach::of_call(link) else { return self.mark(objects, USED | DIRTY) };
        let is_array =
            node.has(INDEXED) && node.bytes == objects.node.bytes && objects.bounds.len().is_multiple_of(node.size());
        let target = target::in_block(node, at, if is_array { objects.bounds.clone() } else { at..at + node.size() });
        self.mark(objects, if target.node.has(WRITTEN) { USED | DIRTY } else { USED });
        self.enqueue(Objects { elements: target.elements, node: target.node, ..objects.clone() });
    }

    #[inline]
    fn mark(&mut self, objects: &Objects, marks: u8) {
        let marks = marks & self.roots[objects.root as usize].marks;
        match objects.holder {
            Holder::Entry(start) if self.purpose == Purpose::Use => {
                self.found.entries.push((start, marks & DIRTY != 0))
            }
            Holder::Entry(_) => {}
            Holder::New(index) => self.found.blocks[index as usize].set(marks),
            Holder::Block(id) => {
                self.store[id].set(if self.purpose == Purpose::Refresh { marks } else { marks & !SENT });
                if self.found.batches.last() != Some(&id.batch()) {
                    self.found.batches.push(id.batch());
                }
            }
        }
    }

    #[inline]
    fn known_slot(&mut self, holder: Holder, at: usize) -> Option<Slot> {
        if let Holder::Block(id) = holder {
            let own = self.store.own_slots(id);
            let next = Some(self.hint + 1).filter(|&next| own.get(next).is_some_and(|slot| slot.at == at));
            if let Some(index) = next.or_else(|| own.binary_search_by_key(&at, |slot| slot.at).ok()) {
                self.hint = index;
                return Some(own[index]);
            }
        }
        if matches!(holder, Holder::New(_)) { None } else { self.store.loose.get(&at).map(|loose| loose.slot) }
    }

    fn visit(&mut self, objects: &Objects, at: usize, link: Constant<Link>) -> Result {
        self.found.pointers += 1;
        let known = self.known_slot(objects.holder, at);
        if !link.has(FOLLOWED | LOADED | STORED) {
            if known.is_none() && !matches!(objects.holder, Holder::Entry(_)) {
                self.note(objects, Slot::read(link, at, Lead::Idle));
            }
            return Ok(());
        }
        if link.has(SENTINEL) {
            self.sentinels.insert(at.wrapping_add_signed(link.second as isize));
        }
        let mut slot = Slot::read(link, at, Lead::Same);
        let known = known.filter(|known| known.lead != Lead::Idle);
        if let Holder::Entry(start) = objects.holder
            && known.is_none()
            && self.is_left_to_program(objects, start, &slot)
        {
            return Ok(());
        }
        // What a pointer led to before device code changed it may be wanted by the time that is known.
        let is_followed = link.has(FOLLOWED | STORED) && slot.host != 0;
        let is_moved = known.is_some_and(|known| !known.is_current());
        if let Some(known) = known.filter(|_| is_moved)
            && !self.may_move(objects, &known, &slot)?
        {
            return Ok(());
        }
        let kept = known.filter(|_| !is_moved).and_then(|known| known.block()).filter(|&id| !self.store[id].has(GONE));
        if is_followed && !self.sentinels.contains(&slot.host) {
            self.follow(objects, &mut slot, kept, is_moved)?;
        }
        let is_news = kept.is_none() || link.has(CAPACITY) && known.is_some_and(|known| slot.spare > known.spare);
        match known {
            _ if is_news => self.note(objects, slot),
            Some(known) if link.has(STORED) && self.store.loose.contains_key(&at) => self.note(objects, known),
            _ => {}
        }
        Ok(())
    }

    #[inline]
    fn note(&mut self, objects: &Objects, slot: Slot) {
        let root = self.roots[objects.root as usize].named;
        let within = match objects.holder {
            Holder::New(_) => return self.found.slots.push(slot),
            Holder::Entry(_) if root.node.address() != objects.node.address() => {
                let entry = self.table.find(slot.at, 1).filter(|entry| !entry.contains(root.base, 1));
                entry.map_or(root, |entry| Named { origin: entry.origin, base: entry.base, node: objects.node })
            }
            _ => root,
        };
        self.found.changes.push(Loose { slot, is_stored: slot.link.has(STORED), within });
    }

    /// Whether a pointer in an entry needs no slot: the program attaches it, or device code only measures its container.
    fn is_left_to_program(&mut self, objects: &Objects, start: usize, slot: &Slot) -> bool {
        let attachment = |at: usize| self.table.attached_in(at, WORD).next().map(|(_, attachment)| attachment);
        let (link, target) = (slot.link, self.table.target(slot.host).filter(|_| slot.host != 0));
        let Some(attached) = attachment(slot.at) else {
            let is_copied_here =
                self.table.find(start, 1).is_some_and(|it| it.born >= self.first_new && it.origin.is_implicit());
            return match link.kind {
                LinkKind::Raw => !is_copied_here || (target.is_none() && self.store.holding(slot.host).is_none()),
                LinkKind::Bounded | LinkKind::Counted | LinkKind::Text => !link.has(FOLLOWED | STORED),
                _ => managed::contains(slot.host),
            };
        };
        let lacks = |flag: u64, distance: i64| {
            link.has(flag) && attachment(slot.at.wrapping_add_signed(distance as isize)).is_none()
        };
        let is_whole = link.kind != LinkKind::Bounded || !(lacks(END, link.second) || lacks(CAPACITY, link.third));
        if attached.host != slot.host || managed::contains(slot.host) {
            return true;
        }
        let is_enough = is_whole && (link.kind == LinkKind::Raw || !link.has(STORED));
        if let Some(entry) = target.filter(|_| is_enough && link.has(FOLLOWED) && link.kind != LinkKind::Union) {
            self.enter_entry(objects, slot, target::read(link, slot.at), entry);
        }
        is_enough
    }

    /// Whether the device's pointer is to follow one that the host has changed.
    #[cold]
    fn may_move(&self, objects: &Objects, before: &Slot, now: &Slot) -> Result<bool> {
        let is_mapped =
            |pointer| pointer != 0 && self.store.holding(pointer).is_none() && self.table.target(pointer).is_some();
        let is_text = now.link.kind == LinkKind::Text;
        let has_copy =
            before.block().is_some_and(|id| !self.store[id].has(GONE)) || (is_text && before.lead == Lead::Outside);
        Ok(match () {
            () if self.purpose == Purpose::Refresh || (is_mapped(now.host) && !is_text) => true,
            () if self.purpose == Purpose::Ahead => false,
            () if !has_copy => {
                before.lead != Lead::Outside || !is_mapped(before.host) || self.store.holding(now.host).is_some()
            }
            () if !is_text && self.store.swapped_to(before).is_some() => true,
            () if !now.link.has(FOLLOWED | STORED) && before.block().is_some_and(|id| self.store.gives_way(id)) => true,
            () => return Err(explain::moved(self.store, before, self.roots[objects.root as usize].named.origin)),
        })
    }

    fn follow(&mut self, objects: &Objects, slot: &mut Slot, kept: Option<Id>, is_moved: bool) -> Result {
        let (link, pointer) = (slot.link, slot.host);
        if managed::contains(pointer) {
            return Ok(());
        }
        if link.kind == LinkKind::Union {
            self.note_unfollowed(slot);
            return Ok(());
        }
        // The target of any other allocator may be device memory, where nothing can be read.
        let is_foreign = kept.is_none()
            && !link.has(ON_HOST)
            && !matches!(link.kind, LinkKind::Heap | LinkKind::Raw | LinkKind::Untyped);
        if is_foreign && self.device.backend.reaches(pointer)? {
            return Ok(());
        }
        if kept.is_none() && link.has(CONTAINER) && !heap::is_plausible(pointer) {
            return Ok(());
        }
        let target = target::read(link, slot.at);
        if target.as_ref().is_some_and(|target| target.memory.is_empty()) {
            return Ok(());
        }
        let is_loose = matches!(link.kind, LinkKind::Heap) || target.is_none();
        let wanted = match &target {
            Some(target) if !is_loose => target.elements.start..target.elements.end.max(target.elements.start + 1),
            _ => pointer..pointer + 1,
        };
        // Only the heap's books tell the end of one object from the start of its neighbour.
        let is_past_end = is_loose && target.as_ref().is_some_and(|it| it.memory.end == pointer);
        let just_before = || Some(pointer - 1).filter(|_| is_past_end && self.table.target(pointer).is_none());
        if let Some(id) = kept.or_else(|| self.store.find(&wanted)).or_else(|| self.store.holding(just_before()?)) {
            let is_inside = is_loose || (self.store[id].start <= wanted.start && wanted.end <= self.store[id].end());
            if kept.is_none() && (!is_inside || (!is_moved && self.has_other_owner(id, slot))) {
                return self.meet_obstacle(objects, slot, id);
            }
            self.enter_block(objects, slot, target, id);
            return Ok(());
        }
        let entry = self.table.target(pointer).or_else(|| self.table.find(wanted.start, wanted.len()));
        if let Some(entry) = entry.or_else(|| self.table.find(just_before()?, 1)) {
            slot.lead_to(Lead::Outside, entry.translate(pointer), entry.end());
            self.enter_entry(objects, slot, target, entry);
        } else if let Some(target) = target.filter(|target| self.may_exist(target)) {
            self.add_block(objects, slot, target, wanted);
        } else if !self.device.backend.reaches(pointer)? {
            self.note_unfollowed(slot);
        }
        Ok(())
    }

    fn note_unfollowed(&mut self, slot: &Slot) {
        if slot.link.has(FOLLOWED)
            && self.purpose == Purpose::Use
            && self.found.unfollowed.len() < explain::MOST_UNFOLLOWED
        {
            self.found.unfollowed.push(slot.at);
        }
    }

    /// A program may map objects that it has not constructed yet, and never use their containers.
    fn may_exist(&self, target: &Target) -> bool {
        let (first, last) = (target.memory.start, target.memory.end - 1);
        if self.is_in_doubt() { is_readable(first) && is_readable(last) } else { heap::is_plausible(last) }
    }

    fn is_in_doubt(&self) -> bool {
        self.purpose == Purpose::Ahead && self.found.blocks.len() < TRIED
    }

    /// Two containers never own one buffer, so the first has moved out of it.
    fn has_other_owner(&self, id: Id, slot: &Slot) -> bool {
        let finder = self.store[id].finder();
        let is_owner = |other: Slot| other.link.has(OWNS) && other.host == slot.host && word(finder, 0) != slot.host;
        slot.link.has(OWNS) && finder != slot.at && is_readable_slot(self.store, finder).is_some_and(is_owner)
    }

    #[cold]
    fn meet_obstacle(&mut self, objects: &Objects, slot: &Slot, id: Id) -> Result {
        let origin = self.roots[objects.root as usize].named.origin;
        if self.store[id].has(DIRTY) && self.purpose != Purpose::Refresh {
            return Err(match is_readable_slot(self.store, self.store[id].finder()).filter(|it| !it.is_current()) {
                Some(finder) => explain::moved(self.store, &finder, origin),
                None => explain::overlap(self.store, id, slot, origin),
            });
        }
        self.found.obstacles.push(id);
        Ok(())
    }

    /// Marks a target, and queues it if it has pointers of its own.
    #[inline]
    fn descend(&mut self, objects: Objects, link: Constant<Link>) {
        self.mark(&objects, marks_for(objects.node, link));
        if objects.node.link_count > 0 {
            // An owner is the only way to its elements, so no cycle passes here first.
            if link.has(OWNS) { self.queue.push_back(objects) } else { self.enqueue(objects) }
        }
    }

    fn enter_entry(&mut self, from: &Objects, slot: &Slot, target: Option<Target>, entry: &Entry) {
        let exact = target.filter(|_| slot.link.kind != LinkKind::Heap);
        let Target { node, elements, .. } = exact.unwrap_or_else(|| in_entry(slot.link.target(), slot.host, entry));
        let (bounds, holder) = (entry.start..entry.end(), Holder::Entry(entry.start));
        self.descend(Objects { elements, node, bounds, holder, root: from.root }, slot.link);
    }

    #[inline]
    fn enter_block(&mut self, from: &Objects, slot: &mut Slot, target: Option<Target>, id: Id) {
        let block = &self.store[id];
        slot.lead_to(Lead::Block(id), block.translate(slot.host), block.end());
        let exact = target.filter(|_| slot.link.kind != LinkKind::Heap);
        let Target { node, elements, .. } =
            exact.unwrap_or_else(|| target::in_block(slot.link.target(), slot.host, block.range()));
        self.descend(
            Objects { elements, node, bounds: block.range(), holder: Holder::Block(id), root: from.root },
            slot.link,
        );
    }

    #[inline]
    fn add_block(&mut self, from: &Objects, slot: &Slot, target: Target, wanted: Range<usize>) {
        let Target { node, elements, mut memory } = target;
        if memory != wanted {
            memory = self.store.gap_around(self.table, wanted.start.min(memory.end - 1), memory);
        }
        let index = self.found.blocks.len() as u32;
        // Without its pointers the device could not even find the elements that it is to write.
        let flags =
            if node.link_count > 0 || slot.link.kind == LinkKind::Text || slot.link.has(COUNTER) { SENT } else { 0 };
        self.found.blocks.push(Block::found(memory.clone(), slot.at, index, from.root, flags));
        self.descend(
            Objects { elements, node, bounds: memory, holder: Holder::New(index), root: from.root },
            slot.link,
        );
    }
}

/// The flags for the target of a link that device code follows.
#[inline]
fn marks_for(target: Node, link: Constant<Link>) -> u8 {
    if target.has(WRITTEN) && !link.has(COUNTER) { USED | DIRTY | SENT } else { USED | SENT }
}

/// The slot at an address, unless the host has freed the pages that it lay in.
fn is_readable_slot(store: &Store, at: usize) -> Option<Slot> {
    store.slot_at(at).filter(|_| is_readable(at))
}

impl Store {
    /// The part of `range` around `address` of which the device has no copy.
    pub(super) fn gap_around(&self, table: &Table, address: usize, mut range: Range<usize>) -> Range<usize> {
        let before = self.index.at_or_before(&self.batches, address).map(|id| self[id].range());
        let after = self.index.after(&self.batches, address).map(|id| self[id].range());
        let entries = table.find(range.start, range.len()).map(|_| table.overlapping(range.start, range.len()));
        for other in entries.into_iter().flatten().map(|entry| entry.start..entry.end()).chain(before).chain(after) {
            if other.start > address {
                range.end = range.end.min(other.start)
            } else {
                range.start = range.start.max(other.end)
            }
        }
        range
    }

    /// The block that a container now holds in place of its own, as after `std::swap` with another that is present.
    pub(super) fn swapped_to(&self, before: &Slot) -> Option<Id> {
        let now = Slot::read(before.link, before.at, Lead::Same);
        let id = self.holding(now.host).filter(|_| now.host != before.host)?;
        let is_whole = match now.link.kind {
            LinkKind::Heap => heap::block_at(now.host).is_some_and(|block| block == self[id].range()),
            _ => target::read(now.link, now.at).is_some_and(|it| {
                let is_same = it.elements == self[id].range() || it.memory == self[id].range();
                is_same || (!now.link.has(OWNS) && it.elements.end <= self[id].end())
            }),
        };
        is_whole.then_some(id)
    }
}
