//! The data actions of one directive or routine call, applied together.
//!
//! Entry maps objects before their members, and attaches pointers last. Exit detaches first, drops all of its
//! references, and only then copies out what has none left. So the order of the clauses never matters, and clauses that
//! name the same data add up.

use std::cmp::Reverse;
use std::ops::Range;

use accc_abi::{Clause, Effect, Site, debts, item_flags, module_flags};

use super::blocks::{Others, phase};
use super::holders::Holder;
use super::lazily::Shortcut;
use super::present::{Entry, Owner, Table};
use super::readable::keep_readable_part;
use super::{Piece, explain};
use crate::device::{Device, Direction, Kind, Queue};
use crate::error::Result;
use crate::lazy::copies::{self, Use};
use crate::lazy::{self, waits};
use crate::observe::{self, Activity, Event, Phase};
use crate::probe::Recent;
use crate::raw::{host_pointer, move_bytes};
use crate::records::{Constant, Origin};
use crate::{check, managed, program};

/// The largest reduction result that goes through host memory rather than a device copy.
const RESULT_BYTES: usize = 256;

/// Which reference count the actions use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    Structured,
    Dynamic,
}

/// A copy of host data that belongs to one construct, and is not in the present table.
pub(super) struct Local {
    host: Range<usize>,
    device: usize,
    /// It is in host memory that the device can reach, and is read back when the construct ends.
    result: bool,
}

/// What a directive has asked of its device so far. The vectors keep their room from one directive to the next.
pub struct Work {
    pub device: &'static Device,
    pub queue: Queue,
    pub site: Option<Constant<Site>>,
    pub pieces: Vec<Piece>,
    /// Whether anything has been queued since the last wait.
    pub pending: bool,
    pub recent: Recent,
    /// The [`accc_abi::debts`] that a compute construct may leave behind; `None` if it must do all that is written.
    pub credit: Option<u64>,
    /// Whether the host's data may be read at once, and sent in a form other than the clauses say.
    pub may_hold_back: bool,
    pub(super) holders: Vec<Holder>,
    /// The entries from this generation of the table on are the directive's own.
    first_new: u64,
    locals: Vec<Local>,
    /// Device memory to free once the work is done.
    pub(super) garbage: Vec<usize>,
    /// Device pointers to write, as address and value.
    pub(super) pointer_writes: Vec<(usize, usize)>,
}

/// Whether a transfer is needed, given the range that the last one covered.
fn is_new(piece: &Piece, covered: &mut Range<usize>) -> bool {
    let new = piece.start < covered.start || piece.end() > covered.end;
    if new && piece.repeats.is_empty() {
        *covered = piece.start..piece.end();
    }
    new
}

impl Work {
    pub fn new(device: &'static Device, queue: Queue) -> Self {
        let (pieces, recent, holders, locals, garbage, pointer_writes) = Default::default();
        Self {
            device,
            queue,
            site: None,
            pieces,
            pending: false,
            credit: None,
            may_hold_back: false,
            holders,
            first_new: 0,
            recent,
            locals,
            garbage,
            pointer_writes,
        }
    }

    pub fn event(&self, activity: Activity) -> Event<'static> {
        Event::new(activity, self.device, self.site, self.queue)
    }

    /// Runs the data actions in `body` as one activity, for tools to see.
    #[inline]
    fn observed(&mut self, activity: Activity, body: impl FnOnce(&mut Self) -> Result) -> Result {
        let (device, site, queue) = (self.device, self.site, self.queue);
        let event = || Event {
            implicit: site.is_some_and(|site| site.kind.is_compute()),
            ..Event::new(activity, device, site, queue)
        };
        observe::span(event, || body(self))
    }

    fn announce(&self, activity: Activity, entry: &Entry) -> Result {
        let event = || self.event(activity).with_data(Some(entry.origin), entry.start, entry.device, entry.bytes);
        observe::emit(Phase::Instant, event)
    }

    /// Runs `body` on the pieces, with the table locked.
    fn with_table(
        &mut self,
        activity: Activity,
        body: impl FnOnce(&mut Self, &mut Table, &mut [Piece]) -> Result,
    ) -> Result {
        if self.pieces.is_empty() {
            return Ok(());
        }
        self.observed(activity, |work| {
            let (device, mut pieces) = (work.device, std::mem::take(&mut work.pieces));
            let mut table = device.table.lock();
            let result = body(work, &mut table, &mut pieces);
            device.publish_generation(&table);
            work.pieces = pieces;
            result
        })
    }

    /// Runs the entry actions, and finds each piece's device address.
    pub fn enter(&mut self, lifetime: Lifetime, if_present: bool) -> Result {
        self.with_table(Activity::EnterData, |work, table, pieces| {
            work.before_entry(table, pieces, if_present)?;
            // An object that this construct does not copy keeps its pointers, so their actions become empty ones.
            let is_kept = |pointer| managed::contains(pointer) || pointer_slot(table, pointer).is_some();
            for piece in pieces.iter_mut().filter(|piece| piece.has(item_flags::MEMBER) && is_kept(piece.pointer)) {
                *piece = Piece::contiguous(piece.origin, Clause::Translate, 0, 0);
            }
            pieces.sort_unstable_by_key(|piece| (phase(piece), piece.start, Reverse(piece.bytes)));
            let (first_new, mut covered) = (table.generation(), 0..0);
            work.first_new = first_new;
            for index in 0..pieces.len() {
                let (earlier, rest) = pieces.split_at_mut(index);
                let (piece, later) = rest.split_first_mut().expect("the index is in range");
                match piece.clause.effect() {
                    Effect::Snapshot => work.snapshot(table, piece, Others { earlier, later })?,
                    _ if work.device.kind.shares_memory() => {}
                    Effect::AlreadyOnDevice | Effect::Defer | Effect::Detach => {}
                    Effect::Attach => piece.pointer = piece.base,
                    _ if managed::contains(piece.start) => piece.device = Some(piece.base),
                    Effect::Translate => piece.device = translate(table, piece.base),
                    Effect::Expose => use_device(work.device, table, piece, if_present)?,
                    _ if piece.bytes == 0
                        && (piece.base == 0 || !piece.has(item_flags::BARE_POINTER) || piece.clause.creates()) =>
                    {
                        let entry = table.find(piece.start, 1).or_else(|| table.target(piece.base));
                        piece.device = entry.filter(|_| piece.base != 0).map(|entry| entry.translate(piece.base));
                    }
                    _ => {
                        let Some(entry) = work.reference(table, piece, Others { earlier, later }, lifetime)? else {
                            continue;
                        };
                        let new = entry.born >= first_new;
                        piece.borrows |=
                            new && piece.origin.is_implicit() && !entry.origin.is_implicit() && phase(piece) != 2;
                        let copies = piece.clause.copies_in() || piece.holds_rows;
                        let always = piece.has(item_flags::ALWAYS_IN) && !piece.holds_rows;
                        let is_sent = ((new && copies) || always) && !piece.borrows && is_new(piece, &mut covered);
                        let others = Others { earlier, later };
                        if is_sent && !(new && work.hold_back(piece, entry.translate(piece.start), others)) {
                            work.transfer(table, &entry, piece, Direction::Upload)?;
                        }
                    }
                }
            }
            pieces.iter_mut().filter(|piece| piece.pointer != 0).for_each(|piece| work.attach(table, piece));
            work.send_holders(table)?;
            work.after_entry(table, pieces, first_new)
        })
    }

    /// Counts a reference on the piece's entry, which is made if it is absent and the clause allows.
    fn reference(
        &mut self,
        table: &mut Table,
        piece: &mut Piece,
        others: Others<'_>,
        lifetime: Lifetime,
    ) -> Result<Option<Entry>> {
        check::sought(self.device, piece);
        let found = locate(self.device, table, piece)?;
        let start = match found {
            Some(entry) => entry.start,
            None if piece.clause.effect() == Effect::UseIfPresent => return Ok(None),
            None if !piece.clause.creates() => return Err(explain::absent(self.device, table, piece)),
            None if piece.has(item_flags::INFERRED) && self.device.backend.reaches(piece.start)? => {
                piece.device = Some(piece.base);
                return Ok(None);
            }
            None if piece.has(item_flags::INFERRED) && !keep_readable_part(piece) => return Ok(None),
            None if lifetime == Lifetime::Structured && self.keep_result_on_host(piece)? => return Ok(None),
            None => match self.take_shortcut(table, piece, others)? {
                Some(view) => view,
                None => self.create(table, piece, others)?,
            },
        };
        let entry = table.starting_at(start).expect("the entry was just found or made");
        entry.shared |= found.is_some();
        match lifetime {
            Lifetime::Structured => entry.structured += 1,
            Lifetime::Dynamic => entry.dynamic += 1,
        }
        (piece.held, piece.device) = (Some(start), Some(entry.translate(piece.base)));
        Ok(Some(*entry))
    }

    /// Makes an entry for an absent piece, and for the others that must share its block.
    fn create(&mut self, table: &mut Table, piece: &Piece, others: Others<'_>) -> Result<usize> {
        let (range, zero) = others.with_aliases(table, piece);
        // Inside a data region, the gaps would pass for present data.
        let wider =
            self.site.filter(|site| site.kind.is_compute()).and_then(|_| others.with_siblings(table, piece, &range));
        let (Range { start, end }, zero) = wider.map_or((range, zero), |(hull, more)| (hull, zero || more));
        let bytes = end - start;
        let device = self.allocate_like(start, bytes, piece.origin, table)?;
        check::mapped(self.device, start, device, bytes, piece.origin);
        if zero || program::has_flag(module_flags::ZERO_INIT) {
            self.pending = true;
            // SAFETY: this is the piece's own new block.
            unsafe { self.device.backend.zero(device, bytes, self.queue) }?;
        }
        let entry = table.insert(start, bytes, piece.base, device, Owner::Counts, piece.origin);
        self.announce(Activity::Create, entry).map(|()| entry.start)
    }

    /// Device memory for a copy of a host range. Compiled code may rely on the alignment that the host's type has, and a
    /// section may start between two aligned places, so a section keeps its offset from a 16-byte boundary.
    pub(super) fn allocate_like(&self, host: usize, bytes: usize, origin: Origin, table: &Table) -> Result<usize> {
        let offset = host % 16;
        match self.allocate(bytes.saturating_add(offset))? {
            Some(block) => Ok(block + offset),
            None => Err(explain::out_of_memory(self.device, table, origin, bytes)),
        }
    }

    /// Device memory that lives until the construct's work is done.
    pub fn temporary(&mut self, bytes: usize) -> Result<usize> {
        let block = self.allocate(bytes)?.ok_or_else(|| explain::no_room_for_region(self.site, bytes))?;
        self.garbage.push(block);
        Ok(block)
    }

    /// Whether a block of device memory is one of the construct's own.
    pub fn is_private(&self, block: &Range<usize>) -> bool {
        self.garbage.iter().any(|address| block.contains(address))
    }

    fn snapshot(&mut self, table: &Table, piece: &mut Piece, others: Others<'_>) -> Result {
        if piece.bytes > 0 {
            let device = self.allocate_like(piece.start, piece.bytes, piece.origin, table)?;
            self.garbage.push(device);
            self.add_local(piece, device, false);
            if !self.hold_back(piece, device, others) {
                self.copy(Direction::Upload, piece.start, device, piece.bytes, Some(piece.origin))?;
            }
        }
        Ok(())
    }

    /// Puts a reduction's result where the kernel can store it for the host, which saves two copies.
    fn keep_result_on_host(&mut self, piece: &mut Piece) -> Result<bool> {
        let suitable = piece.has(item_flags::RESULT) && piece.clause == Clause::Copy && piece.bytes <= RESULT_BYTES;
        if !suitable || self.queue != Queue::Sync || piece.pointer != 0 || self.device.compared.is_some() {
            return Ok(false);
        }
        if let Some(device) = self.result_at(piece.start, piece.bytes) {
            piece.device = Some(device.wrapping_add(piece.base.wrapping_sub(piece.start)));
            return Ok(true);
        }
        let Some(slot) = self.device.backend.take_result_slot(piece.bytes)? else { return Ok(false) };
        copies::touch(piece.start..piece.end(), Use::Write)?;
        // SAFETY: the program named the piece, and the slot is host memory of the piece's size.
        unsafe { move_bytes(slot, piece.start, piece.bytes) };
        self.add_local(piece, slot, true);
        Ok(true)
    }

    fn add_local(&mut self, piece: &mut Piece, device: usize, result: bool) {
        self.locals.push(Local { host: piece.start..piece.end(), device, result });
        piece.device = Some(device.wrapping_add(piece.base.wrapping_sub(piece.start)));
    }

    fn local_at(&self, host: usize, bytes: usize, result: bool) -> Option<usize> {
        let holds =
            |local: &&Local| local.result == result && local.host.start <= host && host + bytes <= local.host.end;
        self.locals.iter().find(holds).map(|local| local.device + (host - local.host.start))
    }

    /// Where the host can reach the construct's copy of a reduction's result.
    pub fn result_at(&self, host: usize, bytes: usize) -> Option<usize> {
        self.local_at(host, bytes, true)
    }

    fn attach(&mut self, table: &mut Table, piece: &mut Piece) {
        let (host, target) = match piece.clause.effect() {
            Effect::Expose | Effect::AlreadyOnDevice => return,
            Effect::Attach if table.find(piece.pointer, 1).is_some() => {
                // SAFETY: the pointer lies in host data that is present.
                let host = unsafe { host_pointer(piece.pointer) };
                (host, if managed::contains(host) { Some(host) } else { table.target(host).map(|e| e.translate(host)) })
            }
            _ => (piece.base, piece.device),
        };
        let Some(target) = target else { return };
        if let Some(slot) = self.local_at(piece.pointer, size_of::<usize>(), false) {
            self.pointer_writes.push((slot, target));
        } else if piece.clause.effect() != Effect::Snapshot
            && let Some(slot) = pointer_slot(table, piece.pointer)
        {
            piece.attached = true;
            if table.attach(piece.pointer, host, target) {
                self.pointer_writes.push((slot, target));
            }
        }
    }

    /// Runs the exit actions: for what [`Work::enter`] did if structured, else for fresh pieces.
    pub fn exit(&mut self, lifetime: Lifetime, finalize: bool) -> Result {
        if self.device.kind.shares_memory() {
            return Ok(());
        }
        self.follow_writers_of_managed_data()?;
        self.run_emulated_kernels()?;
        self.with_table(Activity::ExitData, |work, table, pieces| {
            if lifetime == Lifetime::Dynamic {
                work.before_exit(table, pieces)?;
                pieces.iter_mut().try_for_each(|piece| find_references(work.device, table, piece))?;
                pieces.sort_unstable_by_key(|piece| (piece.start, Reverse(piece.bytes)));
            }
            for piece in pieces.iter().filter(|piece| piece.attached) {
                if table.detach(piece.pointer, finalize)
                    && let Some(slot) = pointer_slot(table, piece.pointer)
                {
                    // SAFETY: the pointer lies in host data that is present.
                    work.pointer_writes.push((slot, unsafe { host_pointer(piece.pointer) }));
                }
            }
            let mut any_ends = false;
            for piece in pieces.iter() {
                let Some(entry) = piece.held.and_then(|start| table.starting_at(start)) else { continue };
                match lifetime {
                    Lifetime::Structured => entry.structured = entry.structured.saturating_sub(1),
                    Lifetime::Dynamic => entry.dynamic = if finalize { 0 } else { entry.dynamic.saturating_sub(1) },
                }
                any_ends |= entry.is_unreferenced() || piece.has(item_flags::ALWAYS_OUT);
            }
            work.drop_needless_detaches(table, pieces);
            work.write_pointers()?;
            pieces.iter_mut().try_for_each(|piece| work.end_shortcut(table, piece))?;
            let kept = work.before_copying_out(table, pieces)?;
            if any_ends {
                work.copy_out_and_delete(table, pieces)?;
            }
            work.after_copying(table, kept)
        })
    }

    /// The report of an emulated kernel's fault reads the table, so the kernel runs before that is locked and changed.
    fn run_emulated_kernels(&self) -> Result {
        if self.device.kind != Kind::Emulated || self.queue != Queue::Sync || !self.pending {
            return Ok(());
        }
        let ends = |piece: &Piece| {
            let entry = piece.held.and_then(|start| self.device.table.lock().find(start, 1).copied());
            piece.shortcut != Shortcut::View && entry.is_some_and(|entry| entry.born >= self.first_new)
        };
        if self.pieces.iter().any(ends) { self.device.backend.wait(Queue::Sync) } else { Ok(()) }
    }

    fn copy_out_and_delete(&mut self, table: &mut Table, pieces: &[Piece]) -> Result {
        let mut covered = 0..0;
        for piece in pieces.iter().filter(|piece| !piece.borrows && !piece.holds_rows) {
            let Some(&mut entry) = piece.held.and_then(|start| table.starting_at(start)) else { continue };
            let copies = piece.clause.copies_out() && entry.is_unreferenced();
            // A `copy` may name a constant, as an implicit one does when a reference leads to it.
            let is_constant = || piece.clause.copies_in() && program::is_read_only(piece.start);
            if (copies || piece.has(item_flags::ALWAYS_OUT)) && is_new(piece, &mut covered) && !is_constant() {
                self.transfer(table, &entry, piece, Direction::Download)?;
            }
        }
        for start in pieces.iter().filter_map(|piece| piece.held) {
            if let Some(entry) = table.starting_at(start).filter(|entry| entry.is_unreferenced()) {
                self.announce(Activity::Delete, entry)?;
                self.garbage.extend(table.remove(start).map(|entry| entry.device));
            }
        }
        Ok(())
    }

    /// Runs the actions of `update`, in the order written.
    pub fn update(&mut self, if_present: bool) -> Result {
        if self.device.kind.shares_memory() {
            return Ok(());
        }
        self.follow_writers_of_managed_data()?;
        self.with_table(Activity::Update, |work, table, pieces| {
            let kept = work.before_update(table, pieces, if_present)?;
            for piece in pieces.iter_mut().filter(|p| p.bytes > 0 && !p.holds_rows && !managed::contains(p.start)) {
                let direction = if piece.clause.copies_in() { Direction::Upload } else { Direction::Download };
                match locate(work.device, table, piece)? {
                    Some(entry) => work.transfer(table, &entry, piece, direction)?,
                    None if if_present => {}
                    None => return Err(explain::absent(work.device, table, piece)),
                }
            }
            work.after_copying(table, kept)
        })
    }

    /// Waits for what has been queued.
    pub fn wait(&mut self) -> Result {
        self.pending = false;
        observe::span(
            || Event { implicit: true, ..self.event(Activity::Wait) },
            || self.device.backend.wait(self.queue),
        )?;
        if self.queue == Queue::Sync {
            waits::forget();
        }
        Ok(())
    }

    /// Waits, if the directive is synchronous and has queued anything.
    pub fn settle(&mut self) -> Result {
        if self.pending && self.queue == Queue::Sync { self.wait() } else { Ok(()) }
    }

    /// Ends the directive, and leaves `self` ready for another.
    pub fn finish(&mut self) -> Result {
        if !self.garbage.is_empty() || !self.locals.is_empty() || !self.put_off_wait() {
            self.settle()?;
        }
        if !self.garbage.is_empty() {
            lazy::settle(debts::WAIT)?;
        }
        (self.pending, self.credit, self.may_hold_back) = (false, None, false);
        self.pieces.clear();
        self.recent.forget();
        for local in self.locals.drain(..).filter(|local| local.result) {
            // SAFETY: a result goes from its slot, which is host memory, to the variable that the program named.
            unsafe { move_bytes(local.host.start, local.device, local.host.len()) };
            self.device.backend.give_result_slot(local.device);
        }
        self.garbage.drain(..).try_for_each(|block| self.device.free(block, self.queue, self.site))
    }
}

/// The device copy of a pointer, if the pointer is itself present.
fn pointer_slot(table: &Table, pointer: usize) -> Option<usize> {
    let entry = table.find(pointer, size_of::<usize>())?;
    entry.contains(pointer, size_of::<usize>()).then(|| entry.translate(pointer))
}

/// The device's value for a pointer with no clause, which may also point just past a block.
fn translate(table: &Table, pointer: usize) -> Option<usize> {
    let before = pointer.checked_sub(1)?;
    table.target(pointer).or_else(|| table.find(before, 1)).map(|entry| entry.translate(pointer))
}

fn use_device(device: &Device, table: &Table, piece: &mut Piece, if_present: bool) -> Result {
    let bytes = if piece.has(item_flags::BARE_POINTER) { 1 } else { piece.bytes };
    match table.overlapping(piece.start, bytes).next().or_else(|| table.target(piece.base)) {
        Some(entry) => {
            check::exposed(device, entry);
            piece.device = Some(entry.translate(piece.base));
        }
        None if if_present || piece.bytes == 0 && !piece.has(item_flags::BARE_POINTER) || piece.base == 0 => {}
        None => return Err(explain::absent(device, table, piece)),
    }
    Ok(())
}

/// The entry that serves a piece, if any. A bare pointer takes on the range of its block.
fn locate(device: &Device, table: &Table, piece: &mut Piece) -> Result<Option<Entry>> {
    if piece.has(item_flags::BARE_POINTER)
        && let Some(entry) = table.target(piece.base)
    {
        if entry.start == piece.base || entry.base == piece.base {
            piece.set_range(entry.start, entry.bytes);
        } else {
            piece.set_range(piece.base, piece.bytes.min(entry.end() - piece.base));
        }
        return Ok(Some(*entry));
    }
    let found = match table.find(piece.start, piece.bytes) {
        Some(entry) if entry.contains(piece.start, piece.bytes) => return Ok(Some(*entry)),
        // The length in a `delete` is often out of date by the time it runs, and does not matter.
        Some(entry) if piece.clause.effect() == Effect::Release && entry.start == piece.start => Some(entry),
        Some(_) if piece.is_lenient() || piece.clause.effect() == Effect::UseIfPresent => {
            // An inferred section may reach into a neighbour of the array, for a subscript that a test leaves out.
            let overlapping = || table.overlapping(piece.start, piece.bytes);
            overlapping().find(|entry| entry.contains(piece.base, 1)).or_else(|| overlapping().next())
        }
        Some(_) => return Err(explain::partially_present(device, table, piece)),
        None if piece.has(item_flags::INFERRED) => table.target(piece.base),
        None => None,
    };
    piece.borrows = found.is_some();
    Ok(found.copied())
}

/// Finds what an `exit data` piece lets go of. Data that is absent needs no action.
fn find_references(device: &Device, table: &Table, piece: &mut Piece) -> Result {
    if piece.clause.effect() == Effect::Detach {
        (piece.pointer, piece.attached) = (piece.base, true);
    } else if piece.bytes > 0 || (piece.base != 0 && piece.has(item_flags::BARE_POINTER)) {
        let entry = locate(device, table, piece)?;
        piece.held =
            entry.filter(|entry| entry.dynamic > 0 || piece.has(item_flags::ALWAYS_OUT)).map(|entry| entry.start);
        piece.attached = piece.pointer != 0 && (piece.held.is_some() || entry.is_none());
    }
    Ok(())
}
