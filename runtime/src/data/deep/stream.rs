//! Moves blocks between host and device, with their pointers translated.
//!
//! Blocks that lie side by side on the device go as one *window*, through a buffer. Several threads fill or empty one
//! buffer while the other is on its way.

use std::borrow::Cow;

use accc_abi::{Clause, LinkKind, debts};
use parking_lot::Mutex;

use super::slot::{Lead, Slot};
use super::store::flags::{ALONE, LISTED, SENT};
use super::store::{Block, Id, Run, Store};
use super::target::size_mark;
use super::{Deep, share};
use crate::data::{Piece, Work};
use crate::device::{Direction, Queue};
use crate::error::Result;
use crate::raw::{host_pointer, move_bytes};
use crate::records::Origin;
use crate::{check, lazy};

const WINDOW: usize = 16 << 20;
/// Copying so many needless bytes takes about as long as starting another transfer.
const LARGEST_GAP: usize = 64 << 10;
/// A large block is cut into parts of this size, for the threads to share.
const PART: usize = 256 << 10;
/// Up to so many pointers are written one by one.
const FEW_WORDS: usize = 48;
const WORD: usize = size_of::<usize>();

/// What lies between the blocks that are sent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Neighbours {
    /// Nothing that has a value yet.
    Unset,
    Kept,
}

/// A range of device memory.
pub struct Part<'a> {
    pub device: usize,
    pub bytes: usize,
    pub original: Original<'a>,
}

/// What a part is the copy of.
pub enum Original<'a> {
    /// The start of a range of host memory, and the slots in it in order.
    Range(usize, Cow<'a, [Slot]>),
    /// Blocks that hold no pointers.
    Leaves(&'a [Block]),
}

/// A part, and where it stands among its neighbours.
pub struct Placed<'a> {
    pub part: Part<'a>,
    /// Tells the allocations on the device apart.
    pub allocation: usize,
    /// Nothing of value lies between the last part and this one.
    pub adjoins: bool,
    pub origin: Origin,
}

#[derive(Default)]
struct Window<'a> {
    parts: Vec<Part<'a>>,
    allocation: usize,
    has_gaps: bool,
    origin: Option<Origin>,
}

/// A slot whose pointers or size the device has changed, with the device's values of the pointers.
pub type Changed = (Slot, [usize; 3]);

impl Window<'_> {
    fn start(&self) -> usize {
        self.parts[0].device
    }

    fn bytes(&self) -> usize {
        self.parts.last().map_or(0, |last| last.device + last.bytes - self.start())
    }

    fn takes(&self, next: &Placed<'_>) -> bool {
        let Some(end) = self.parts.last().map(|last| last.device + last.bytes) else { return true };
        next.allocation == self.allocation
            && (end..=end + LARGEST_GAP).contains(&next.part.device)
            && next.part.device + next.part.bytes - self.start() <= WINDOW
    }

    /// Runs `job` on each part, with the address of its bytes in `buffer`.
    fn share(&self, buffer: usize, job: impl Fn(&Part<'_>, usize) + Sync) {
        let (start, parts) = (self.start(), &self.parts[..]);
        let edge = |share: usize| parts.partition_point(|part| part.device - start < share * PART);
        share::each(0..self.bytes().div_ceil(PART), |share| {
            parts[edge(share)..edge(share + 1)].iter().for_each(|part| job(part, buffer + (part.device - start)));
        });
    }
}

/// Memory through which a window goes: pinned if the device has that, and the window is large.
#[derive(Default)]
struct Buffer {
    pinned: Option<usize>,
    plain: Vec<u8>,
}

impl Buffer {
    fn with_room(&mut self, work: &Work, bytes: usize) -> Result<usize> {
        if self.pinned.is_none() && (PART..=WINDOW).contains(&bytes) {
            self.pinned = work.device.backend.take_result_slot(WINDOW)?;
        }
        Ok(self.pinned.filter(|_| bytes <= WINDOW).unwrap_or_else(|| {
            self.plain.reserve(bytes);
            self.plain.as_mut_ptr() as usize
        }))
    }
}

/// # Safety
/// `to` has room for the part, whose host memory can be read.
unsafe fn gather(part: &Part<'_>, to: usize) {
    // SAFETY: the caller vouches for both sides, and a part holds its blocks and its slots' words.
    unsafe {
        match &part.original {
            Original::Range(host, slots) => {
                move_bytes(to, *host, part.bytes);
                for word in slots.iter().flat_map(Slot::words) {
                    ((to + (word.at - host)) as *mut usize).write_unaligned(word.device);
                }
            }
            Original::Leaves(blocks) => {
                blocks.iter().for_each(|it| move_bytes(to + (it.device - part.device), it.start, it.bytes));
            }
        }
    }
}

/// The host keeps its pointers. Those that the device has changed are only reported.
///
/// # Safety
/// `from` holds the device's copy of the part and can be written, as can the part's host memory.
unsafe fn scatter(part: &Part<'_>, from: usize, changed: &Mutex<Vec<Changed>>) {
    let (host, slots) = match &part.original {
        Original::Range(host, slots) => (*host, slots),
        Original::Leaves(blocks) => {
            // SAFETY: the caller vouches for both sides, and a part holds its blocks.
            let scatter = |it: &Block| unsafe { move_bytes(it.start, from + (it.device - part.device), it.bytes) };
            return blocks.iter().for_each(scatter);
        }
    };
    let copy = |at: usize| from + (at - host);
    for slot in slots.iter() {
        let owner = slot.link.owner_at(slot.at);
        // SAFETY: the caller vouches for both sides, and a slot's container lies in its part.
        unsafe {
            if slot.lead == Lead::Idle || !slot.is_current() {
                if super::target::exists(slot.link, slot.at) {
                    move_bytes(copy(owner.start), owner.start, owner.len());
                }
                continue;
            }
            let (mut values, mut differs) = ([0; 3], false);
            for (value, word) in values.iter_mut().zip(slot.words()) {
                *value = host_pointer(copy(word.at));
                differs |= *value != word.device;
                move_bytes(copy(word.at), word.at, WORD);
            }
            if differs
                || (slot.lead != Lead::Absent
                    && slot.link.kind != LinkKind::Bounded
                    && size_mark(slot.link, copy(slot.at)) != slot.size)
            {
                changed.lock().push((*slot, values));
            }
        }
    }
    // SAFETY: the caller vouches for both sides.
    unsafe { move_bytes(host, from, part.bytes) };
}

/// Sends parts that come in the order of their device addresses.
struct Stream<'w, 'a> {
    work: &'w mut Work,
    direction: Direction,
    buffers: [Buffer; 2],
    open: Window<'a>,
    /// The download that is under way, with its buffer.
    coming: Option<(Window<'a>, usize)>,
    spare: Vec<Part<'a>>,
    changed: Mutex<Vec<Changed>>,
}

impl<'w, 'a> Stream<'w, 'a> {
    fn new(work: &'w mut Work, direction: Direction) -> Self {
        let (buffers, open, coming, spare, changed) = Default::default();
        Self { work, direction, buffers, open, coming, spare, changed }
    }

    #[inline]
    fn push(&mut self, next: Placed<'a>) -> Result {
        if !self.open.takes(&next) {
            self.flush()?;
        }
        self.open.has_gaps |= !next.adjoins && !self.open.parts.is_empty();
        (self.open.allocation, self.open.origin) = (next.allocation, Some(next.origin));
        self.open.parts.push(next.part);
        Ok(())
    }

    fn flush(&mut self) -> Result {
        let window =
            std::mem::replace(&mut self.open, Window { parts: std::mem::take(&mut self.spare), ..Window::default() });
        if window.parts.is_empty() {
            return Ok(());
        }
        self.buffers.swap(0, 1);
        let (device, bytes) = (window.start(), window.bytes());
        let (buffer, is_pinned) =
            (self.buffers[0].with_room(self.work, bytes)?, self.buffers.iter().any(|it| it.pinned.is_some()));
        if self.direction == Direction::Download {
            let arrived = self.coming.take();
            arrived.iter().try_for_each(|_| self.work.wait())?;
            self.work.copy(Direction::Download, buffer, device, bytes, window.origin)?;
            self.coming = Some((window, buffer));
            arrived.into_iter().for_each(|(window, buffer)| self.deliver(window, buffer));
            return Ok(());
        }
        if window.has_gaps {
            self.work.copy(Direction::Download, buffer, device, bytes, None)?;
        }
        // Queued downloads may still be writing the host's memory.
        if window.has_gaps || (self.work.queue != Queue::Sync && !is_pinned) {
            self.work.wait()?;
        }
        // SAFETY: the buffer has room for the window, whose parts the program has named or pointed to.
        window.share(buffer, |part, to| unsafe { gather(part, to) });
        if is_pinned {
            self.work.wait()?;
        }
        self.work.copy(Direction::Upload, buffer, device, bytes, window.origin)?;
        self.recycle(window);
        Ok(())
    }

    fn deliver(&mut self, window: Window<'a>, buffer: usize) {
        let changed = &self.changed;
        // SAFETY: the buffer holds the window, whose parts the program has named or pointed to.
        window.share(buffer, |part, from| unsafe { scatter(part, from, changed) });
        self.recycle(window);
    }

    fn recycle(&mut self, mut window: Window<'a>) {
        window.parts.clear();
        self.spare = window.parts;
    }

    fn finish(mut self) -> Result<Vec<Changed>> {
        self.flush()?;
        if self.coming.is_some() || self.buffers.iter().any(|buffer| buffer.pinned.is_some()) {
            self.work.wait()?;
        }
        if let Some((window, buffer)) = self.coming.take() {
            self.deliver(window, buffer);
        }
        self.buffers
            .iter()
            .filter_map(|buffer| buffer.pinned)
            .for_each(|it| self.work.device.backend.give_result_slot(it));
        Ok(self.changed.into_inner())
    }

    /// Adds small blocks of an arena that hold no pointers.
    fn push_leaves(&mut self, store: &'a Store, run: &Run, mut adjoins: bool) -> Result {
        let (batch, mut rest) = (&store.batches[run.batch], run.of(&store.batches));
        while let Some(first) = rest.first() {
            let blocks;
            (blocks, rest) = rest.split_at(rest.partition_point(|block| block.device < first.device + PART));
            let bytes = blocks.last().map_or(0, |last| last.device + last.bytes - first.device);
            let part = Part { device: first.device, bytes, original: Original::Leaves(blocks) };
            let (allocation, origin) = (batch.arena, batch.origins[first.origin as usize]);
            self.push(Placed { part, allocation, adjoins: std::mem::replace(&mut adjoins, true), origin })?;
        }
        Ok(())
    }

    /// Adds a run, except for the blocks that go by themselves. `others` are those of it that are no small leaves.
    fn push_run(&mut self, store: &'a Store, run: &Run, others: &[Id], neighbours: Neighbours) -> Result {
        let mut adjoins = neighbours == Neighbours::Unset;
        for (leaves, other) in run.around(others).zip(others.iter().map(Some).chain([None])) {
            self.push_leaves(store, &leaves, adjoins)?;
            adjoins |= !leaves.blocks.is_empty();
            if let Some(&id) = other.filter(|&&id| !goes_by_itself(store, id)) {
                self.push_block(store, id, std::mem::replace(&mut adjoins, true))?;
            }
        }
        Ok(())
    }

    /// Adds a block, cut into parts between its containers.
    #[inline]
    fn push_block(&mut self, store: &'a Store, id: Id, adjoins: bool) -> Result {
        let (block, origin) = (&store[id], store.origin(id));
        let allocation = if block.has(ALONE) { block.device } else { store.batches[id.batch()].arena };
        let mut slots = Cow::Borrowed(store.own_slots(id));
        let has_loose = store.has_loose(id);
        if !has_loose && block.bytes <= PART {
            let part = Part { device: block.device, bytes: block.bytes, original: Original::Range(block.start, slots) };
            return self.push(Placed { part, allocation, adjoins, origin });
        }
        if has_loose {
            slots = store.slots_of(id).copied().collect();
            slots.to_mut().sort_by_key(|slot| slot.at);
        }
        let (mut host, mut first) = (block.start, 0);
        while host < block.end() {
            let mut end = block.end().min(host + PART);
            let count = slots[first..].partition_point(|slot| slot.link.owner_at(slot.at).start < end);
            let inside = first..first + count;
            end = slots[inside.clone()]
                .iter()
                .rev()
                .take(2)
                .fold(end, |end, slot| end.max(slot.link.owner_at(slot.at).end));
            let slots = match &slots {
                Cow::Borrowed(slots) => Cow::Borrowed(&slots[inside]),
                Cow::Owned(slots) => Cow::Owned(slots[inside].to_vec()),
            };
            let part =
                Part { device: block.translate(host), bytes: end - host, original: Original::Range(host, slots) };
            self.push(Placed { part, allocation, adjoins: adjoins || host > block.start, origin })?;
            (host, first) = (end, first + count);
        }
        Ok(())
    }
}

/// Whether a block needs no buffer.
fn goes_by_itself(store: &Store, id: Id) -> bool {
    store[id].has(ALONE) && store.is_leaf(id)
}

impl Deep<'_> {
    /// Copies blocks, which come in the order of their ids, and then further parts. Returns what the device has changed.
    pub(super) fn transfer(
        &mut self,
        direction: Direction,
        runs: &[Run],
        neighbours: Neighbours,
        parts: Vec<Placed<'_>>,
    ) -> Result<Vec<Changed>> {
        let store = &*self.store;
        let is_small_leaf = |id: Id| !store[id].has(ALONE) && store[id].bytes <= PART && store.is_leaf(id);
        let others: Vec<Vec<Id>> = runs.iter().map(|run| run.exceptions(is_small_leaf)).collect();
        let mut buffered: usize = runs.iter().map(|run| run.blocks.len()).sum();
        for &id in others.iter().flatten().filter(|&&id| goes_by_itself(store, id)) {
            let (block, origin) = (&store[id], store.origin(id));
            match self.table.find(block.start, 1).copied().filter(|_| block.has(LISTED)) {
                Some(entry) => self.work.transfer(
                    self.table,
                    &entry,
                    &Piece::contiguous(origin, Clause::Copy, block.start, block.bytes),
                    direction,
                )?,
                None => self.work.copy(direction, block.start, block.device, block.bytes, Some(origin))?,
            }
            buffered -= 1;
        }
        if self.work.queue != Queue::Sync && buffered > 1 {
            self.work.wait()?;
        }
        // A buffer stands between the host's memory and these copies, so no kept copy would notice them.
        if !parts.is_empty() || buffered > 0 {
            lazy::settle(debts::COPIES)?;
        }
        let mut stream = Stream::new(self.work, direction);
        runs.iter().zip(&others).try_for_each(|(run, others)| stream.push_run(store, run, others, neighbours))?;
        parts.into_iter().try_for_each(|part| stream.push(part))?;
        stream.finish()
    }

    /// Sends those of the blocks that are marked for it.
    pub(super) fn upload(&mut self, runs: &[Run], neighbours: Neighbours) -> Result {
        let marked = self.store.having(runs, SENT);
        if marked.is_empty() {
            return Ok(());
        }
        // A block that is not sent may have been cleared.
        let neighbours = if marked == runs { neighbours } else { Neighbours::Kept };
        self.transfer(Direction::Upload, &marked, neighbours, Vec::new()).map(drop)
    }

    /// Writes words on the device, each given as its allocation, its address and its value.
    pub(super) fn write_words(&mut self, mut words: Vec<(usize, usize, usize)>) -> Result {
        if words.len() <= FEW_WORDS || check::is_on() {
            self.work.pointer_writes.extend(words.into_iter().map(|(_, address, value)| (address, value)));
            return self.work.write_pointers();
        }
        // The blocks of one arena count as one allocation.
        let store = &*self.store;
        for (allocation, ..) in &mut words {
            let packed = store.on_device(*allocation).filter(|&id| !store[id].has(ALONE));
            *allocation = packed.map_or(*allocation, |id| store.batches[id.batch()].arena);
        }
        words.sort_unstable_by_key(|&(_, address, _)| address);
        let (mut stream, mut end) = (Stream::new(self.work, Direction::Upload), 0);
        for (allocation, device, value) in &words {
            let original = Original::Range(std::ptr::from_ref(value) as usize, Cow::Borrowed(&[]));
            let part = Part { device: *device, bytes: WORD, original };
            let adjoins = std::mem::replace(&mut end, device + WORD) == *device;
            stream.push(Placed { part, allocation: *allocation, adjoins, origin: Origin::Routine("deep copy") })?;
        }
        stream.finish().map(drop)
    }
}
