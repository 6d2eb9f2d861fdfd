//! What a directive's data actions do about the pointers in their data, before and after they do their own work.

use std::ops::Range;

use accc_abi::link_flags::{CONTAINER, SENTINEL};
use accc_abi::reach_flags::{IF_COPIED, UNANNOUNCED};
use accc_abi::{Clause, Effect, item_flags, module_flags};

use super::place::Request;
use super::reach::{self, Node};
use super::refresh::{Scope, Subject};
use super::store::flags::{DIRTY, SENT, USED};
use super::store::{Id, Named};
use super::walk::{Purpose, Root, in_entry};
use super::{Deep, heap, target};
use crate::data::present::{Entry, Owner, Table};
use crate::data::readable::is_readable;
use crate::data::section::runs;
use crate::data::{Piece, Work};
use crate::device::{Direction, Queue};
use crate::error::Result;
use crate::raw::{host_bytes, move_bytes};
use crate::records::Origin;
use crate::{managed, program};

/// With more named objects than this, a pointer with no clause is not looked for among their containers.
const MOST_SEARCHED: usize = 64;

/// The bytes of containers that the host keeps when their object is copied back, each with its address.
#[derive(Default)]
pub struct Kept(Vec<(usize, Vec<u8>)>);

impl Piece {
    /// In a compute construct, what its code reaches from the variable. Elsewhere, the containers in the elements.
    fn reach(&self) -> Option<Node> {
        let Origin::Clause(site, item) = self.origin else { return None };
        let applies = if site.kind.is_compute() { self.action.is_some() } else { !self.holds_rows };
        item.reach()
            .filter(|_| applies && self.has(item_flags::DEEP) && self.base != 0 && !managed::contains(self.base))
    }

    /// The clause as it was written.
    fn written(&self) -> Clause {
        if let Origin::Clause(_, item) = self.origin { item.clause } else { self.clause }
    }

    fn subject(&self, scope: Scope) -> impl Iterator<Item = Subject> {
        runs(self.start, &self.repeats).map(move |run| Subject {
            range: run..run + self.run,
            origin: self.origin,
            scope,
        })
    }
}

impl Work {
    /// Runs `body` if the device has deep copies, or the directive may make one.
    #[inline]
    fn deeply<T: Default>(
        &mut self,
        table: &mut Table,
        pieces: &mut [Piece],
        body: impl FnOnce(&mut Deep<'_>, &mut [Piece]) -> Result<T>,
    ) -> Result<T> {
        let is_wanted = || pieces.iter().any(|piece| piece.has(item_flags::DEEP | item_flags::WHOLE_BLOCK));
        if (table.deep.is_none() && !is_wanted()) || self.device.kind.shares_memory() {
            return Ok(T::default());
        }
        let mut store = table.deep.take().unwrap_or_default();
        let mut deep = Deep { work: self, table, store: &mut store };
        let result = deep.sweep().and_then(|()| body(&mut deep, pieces));
        table.deep = Some(store);
        result
    }

    /// Comes before the entry actions: settles what the pieces have in common with blocks, and completes their ranges.
    pub(in crate::data) fn before_entry(
        &mut self,
        table: &mut Table,
        pieces: &mut [Piece],
        if_present: bool,
    ) -> Result {
        self.deeply(table, pieces, |deep, pieces| {
            pieces
                .iter_mut()
                .try_for_each(|piece| deep.meet_blocks(piece, if_present).and_then(|()| deep.complete(piece)))
        })
    }

    /// Comes after them. The entries from the generation `first_new` on are the directive's own.
    pub(in crate::data) fn after_entry(&mut self, table: &mut Table, pieces: &mut [Piece], first_new: u64) -> Result {
        let is_compute = self.site.is_some_and(|site| site.kind.is_compute());
        self.deeply(table, pieces, |deep, pieces| {
            pieces
                .iter()
                .filter(|piece| piece.clause.effect() == Effect::Attach)
                .for_each(|piece| deep.disturb(piece.base));
            deep.repeat_always(pieces, item_flags::ALWAYS_IN, first_new)?;
            if is_compute { deep.follow_for_region(pieces, first_new) } else { deep.follow_ahead(pieces, first_new) }
        })
    }

    /// Comes before `exit data` looks for what its pieces refer to.
    pub(in crate::data) fn before_exit(&mut self, table: &mut Table, pieces: &mut [Piece]) -> Result {
        self.deeply(table, pieces, |deep, pieces| {
            for piece in pieces.iter() {
                let is_used = |&id: &Id| !deep.store.gives_way(id) && piece.clause.effect() != Effect::Detach;
                deep.store.find(&piece.range()).filter(is_used).into_iter().for_each(|id| deep.list(id));
            }
            Ok(())
        })
    }

    /// Comes when the pieces' references are dropped, before anything is copied out.
    pub(in crate::data) fn before_copying_out(&mut self, table: &mut Table, pieces: &mut [Piece]) -> Result<Kept> {
        self.deeply(table, pieces, |deep, pieces| deep.copy_out(pieces))
    }

    /// Comes before the transfers of `update`.
    pub(in crate::data) fn before_update(
        &mut self,
        table: &mut Table,
        pieces: &mut [Piece],
        if_present: bool,
    ) -> Result<Kept> {
        self.deeply(table, pieces, |deep, pieces| deep.update(pieces, if_present))
    }

    /// Comes last in `update` and in the exit actions.
    pub(in crate::data) fn after_copying(&mut self, table: &mut Table, kept: Kept) -> Result {
        if !kept.0.is_empty() {
            self.settle()?;
        }
        for (start, bytes) in kept.0 {
            // SAFETY: the bytes were read from this object, which the program has named to be written.
            unsafe {
                if host_bytes(start, bytes.len()) != bytes {
                    move_bytes(start, bytes.as_ptr() as usize, bytes.len());
                }
            }
        }
        self.release_deep_copies(table)
    }

    /// Frees what only the entries that have gone led to.
    pub fn release_deep_copies(&mut self, table: &mut Table) -> Result {
        self.deeply(table, &mut [], |_, _| Ok(()))
    }
}

impl Deep<'_> {
    fn meet_blocks(&mut self, piece: &Piece, if_present: bool) -> Result {
        let effect = piece.clause.effect();
        let is_placed = !matches!(effect, Effect::Snapshot | Effect::AlreadyOnDevice | Effect::Defer);
        if piece.base == 0 || !is_placed || managed::contains(piece.start) {
            return Ok(());
        }
        if piece.pointer != 0 && self.store.holding(piece.pointer).is_some() {
            self.disturb(piece.pointer);
        }
        // Without -gpu=deepcopy an inferred section is copied for the region, as it is when nothing is followed.
        let maps =
            effect == Effect::Create && !(piece.origin.is_implicit() && program::has_flag(module_flags::DEEP_COPY));
        let is_optional = if_present || effect == Effect::UseIfPresent || piece.has(item_flags::RESULT);
        let range = if piece.has(item_flags::BARE_POINTER) || effect == Effect::Translate || piece.bytes == 0 {
            piece.base..piece.base + 1
        } else {
            piece.range()
        };
        if !maps
            && !is_optional
            && !self.store.named.is_empty()
            && self.table.find(range.start, range.len()).is_none()
            && self.store.find(&range).is_none()
        {
            self.find_in_named(range.start, matches!(effect, Effect::Translate | Effect::Create))?;
        }
        let mut rest = range.clone();
        while let Some(id) = self.store.find(&rest).filter(|_| !rest.is_empty()) {
            rest.end = self.store[id].start.max(rest.start);
            let is_outgrown = piece.origin.is_implicit()
                && !self.store[id].has(DIRTY)
                && !piece.is_lenient()
                && self.store[id].bytes < range.len();
            if (maps && (self.store.gives_way(id) || is_outgrown)) && piece.bytes > 0 {
                self.evict(id)?;
            } else if !(is_optional && self.store.gives_way(id)) {
                let only_reads =
                    effect == Effect::Update || (piece.origin.is_implicit() && piece.written() == Clause::Copyin);
                self.store[id].set(if only_reads { USED } else { USED | DIRTY });
                self.list(id);
            }
        }
        // A pointer may also lie just past the elements, as `end()` does.
        let before =
            self.store.holding(piece.base - 1).filter(|&id| effect == Effect::Translate && !self.store.gives_way(id));
        before.into_iter().for_each(|id| self.list(id));
        Ok(())
    }

    /// Follows the container that holds an address, if a data directive has named that container or its object.
    fn find_in_named(&mut self, address: usize, is_hasty: bool) -> Result {
        for (&start, &(end, named)) in self.store.named.iter().take(if is_hasty { MOST_SEARCHED } else { usize::MAX }) {
            let elements =
                (start..end).step_by(named.node.size()).take(if is_hasty { MOST_SEARCHED } else { usize::MAX });
            let links = elements.flat_map(|element| {
                named.node.links().flat_map(move |link| link.places(element, end).map(move |at| (at, link)))
            });
            let is_there = |&(at, link): &(usize, crate::records::Constant<accc_abi::Link>)| {
                let is_array = link.kind != accc_abi::LinkKind::Single || link.has(accc_abi::link_flags::OWNS);
                let may_hold = is_array
                    && !link.has(SENTINEL)
                    && is_readable(at)
                    && target::exists(link, at)
                    && (1..=address).contains(&target::word(at, 0));
                may_hold && target::read(link, at).is_some_and(|target| target.memory.contains(&address))
            };
            if let Some((at, link)) = { links }.find(is_there) {
                let mut request = Request::new(Purpose::Ahead, u64::MAX);
                request.roots.push(Root { named, marks: SENT });
                request.pointers.extend(self.objects_in(at..at + 1, named.node, 0).map(|objects| (objects, at, link)));
                return self.follow(&request).map(drop);
            }
        }
        Ok(())
    }

    /// Widens an absent piece that stands for a pointer's target to the whole elements, object or heap block.
    fn complete(&mut self, piece: &mut Piece) -> Result {
        let is_open = piece.clause.creates() && (piece.origin.is_implicit() || piece.has(item_flags::WHOLE_BLOCK));
        if !is_open || !piece.has(item_flags::DEEP | item_flags::WHOLE_BLOCK) || !piece.repeats.is_empty() {
            return Ok(());
        }
        let is_present = |table: &Table, range: Range<usize>| table.find(range.start, range.len()).is_some();
        let is_absent =
            piece.base != 0 && self.table.target(piece.base).is_none() && !is_present(self.table, piece.range());
        let block = heap::block_at(piece.base).filter(|_| is_absent && piece.has(item_flags::WHOLE_BLOCK));
        if let Some(block) = block.filter(|block| piece.base < block.end || !is_present(self.table, block.clone())) {
            let gap = self.store.gap_around(self.table, piece.base.min(block.end - 1), block);
            piece.set_range(gap.start, gap.len());
        } else if piece.bytes == 0 && piece.has(item_flags::WHOLE_BLOCK) && piece.origin.is_implicit() {
            piece.clause = Clause::Translate;
        } else if let Some(node) = piece
            .reach()
            .filter(|node| is_absent && piece.bytes > 0 && !node.has(IF_COPIED) || is_absent && node.variant_count > 0)
        {
            let size = node.size();
            let first =
                piece.start - (piece.start.wrapping_sub(piece.base) as isize).rem_euclid(size as isize) as usize;
            let mut whole = first..first + (piece.end() - first).next_multiple_of(size);
            if node.variant_count > 0
                && whole.len() == size
                && !self.work.device.backend.reaches(first)?
                && is_readable(first)
            {
                // SAFETY: the object's first word has just been found readable.
                let (variant, start) = unsafe { node.resolved(first) };
                whole = start..start + variant.size();
            }
            if !is_present(self.table, whole.clone()) && self.store.find(&whole).is_none() {
                piece.set_range(whole.start, whole.len());
            }
        }
        Ok(())
    }

    fn entry_of(&self, piece: &Piece) -> Option<Entry> {
        let by_pointer = || self.table.target(piece.base).filter(|_| piece.device.is_some());
        piece.held.and_then(|start| self.table.find(start, 1)).or_else(by_pointer).copied()
    }

    /// Adds a piece's objects to a request.
    fn add_root(&self, request: &mut Request, piece: &Piece, entry: &Entry, node: Node, marks: u8) {
        let (size, is_pointer) = (
            node.size(),
            piece.clause.effect() == Effect::Translate || piece.has(item_flags::BARE_POINTER | item_flags::WHOLE_BLOCK),
        );
        let mut add = |node: Node, base: usize, elements: Range<usize>| {
            request.objects.extend(self.objects_in(elements, node, request.roots.len()));
            request.roots.push(Root { named: Named { origin: piece.origin, base, node }, marks });
        };
        if is_pointer
            || piece.bytes == 0
            || (node.variant_count > 0
                && !piece.has(item_flags::ARRAY)
                && piece.range().contains(&piece.base)
                && piece.bytes <= in_entry(node, piece.base, entry).node.size())
        {
            let target = in_entry(node, piece.base, entry);
            let elements = if is_pointer || piece.bytes == 0 {
                target.elements
            } else {
                target.elements.start..target.elements.start + target.node.size()
            };
            return add(
                target.node,
                if target.node.address() == node.address() { piece.base } else { elements.start },
                elements,
            );
        }
        for run in runs(piece.start, &piece.repeats) {
            let start = run.max(entry.start);
            let first = start - (start.wrapping_sub(piece.base) as isize).rem_euclid(size as isize) as usize;
            add(node, piece.base, first..(run + piece.run).min(entry.end()));
        }
    }

    /// A copy that is made without the host's values still needs the sizes of its containers.
    fn send_headers(&mut self, piece: &Piece, entry: &Entry, first_new: u64) -> Result<u8> {
        let is_bare =
            entry.born >= first_new && piece.written().creates() && !piece.written().copies_in() && !piece.borrows;
        if is_bare && !piece.has(item_flags::ZERO) {
            self.work.transfer(self.table, entry, piece, Direction::Upload)?;
        }
        Ok(if is_bare { 0 } else { SENT })
    }

    fn follow_for_region(&mut self, pieces: &mut [Piece], first_new: u64) -> Result {
        let mut request = Request::new(Purpose::Use, first_new);
        for piece in pieces.iter() {
            let Some((node, entry)) = piece.reach().zip(self.entry_of(piece)) else { continue };
            if !node.has(IF_COPIED) || entry.born >= first_new {
                let sent = self.send_headers(piece, &entry, first_new)?;
                self.add_root(&mut request, piece, &entry, node, USED | DIRTY | sent);
            }
        }
        if request.objects.is_empty() {
            return Ok(());
        }
        for (start, is_written) in self.follow(&request)? {
            // The compiler drops the copy back of a variable that the region does not write by its own name.
            let is_dropped = |piece: &&mut Piece| {
                piece.held == Some(start) && piece.origin.is_implicit() && piece.clause == Clause::Copyin
            };
            if is_written && self.table.find(start, 1).is_some_and(|entry| entry.born >= first_new) {
                pieces.iter_mut().filter(is_dropped).for_each(|piece| piece.clause = Clause::Copy);
            }
        }
        Ok(())
    }

    /// Copies with new data what any region of the program may reach from objects of its type.
    fn follow_ahead(&mut self, pieces: &[Piece], first_new: u64) -> Result {
        let mut request = Request::new(Purpose::Ahead, first_new);
        for piece in pieces.iter().filter(|piece| piece.clause.creates() || piece.clause.effect() == Effect::Update) {
            let Some((contents, &entry)) = piece.reach().zip(self.table.find(piece.start, piece.bytes)) else {
                continue;
            };
            let is_new = entry.born >= first_new || self.store.slots_in(piece.range()).next().is_none();
            if !is_new || piece.bytes == 0 || !entry.contains(piece.start, piece.bytes) {
                continue;
            }
            if piece.repeats.is_empty() && contents.link_count > 0 {
                let named = Named { origin: piece.origin, base: piece.base, node: contents };
                self.store.named.insert(piece.start, (piece.end(), named));
            }
            let nodes = reach::of_type(contents.identity);
            let sent = if nodes.is_empty() { 0 } else { self.send_headers(piece, &entry, first_new)? };
            for node in nodes {
                let marks = if node.has(UNANNOUNCED) { USED | DIRTY | sent } else { sent };
                self.add_root(&mut request, piece, &entry, node, marks);
            }
        }
        if request.objects.is_empty() { Ok(()) } else { self.follow(&request).map(drop) }
    }

    fn repeat_always(&mut self, pieces: &[Piece], flag: u64, first_new: u64) -> Result {
        let is_old =
            |piece: &&Piece| piece.has(flag) && self.entry_of(piece).is_some_and(|entry| entry.born < first_new);
        let subjects: Vec<Subject> =
            pieces.iter().filter(is_old).flat_map(|piece| piece.subject(Scope::Everything)).collect();
        if subjects.is_empty() { Ok(()) } else { self.send_again(&subjects) }
    }

    /// The containers in a piece that have no slot. The device's copy of them may be older than the host's.
    fn keep_idle_containers(&self, piece: &Piece, kept: &mut Kept) {
        let is_data_directive =
            self.work.queue == Queue::Sync && !self.work.site.is_some_and(|site| site.kind.is_compute());
        let Some(node) = piece.reach().filter(|_| is_data_directive && !program::is_read_only(piece.start)) else {
            return;
        };
        for run in runs(piece.start, &piece.repeats) {
            for element in (run..run + piece.run).step_by(node.size()) {
                for link in node.links().filter(|link| link.has(CONTAINER)) {
                    let is_idle = |&at: &usize| {
                        self.store.slot_at(at).is_none() && self.table.attached_in(at, 8).next().is_none()
                    };
                    let owners = link
                        .places(element, run + piece.run)
                        .filter(is_idle)
                        .filter(|&at| target::exists(link, at))
                        .map(|at| link.owner_at(at));
                    // SAFETY: the container lies in the piece, which the program has named.
                    kept.0.extend(
                        owners
                            .filter(|it| it.end <= run + piece.run)
                            .map(|it| (it.start, unsafe { host_bytes(it.start, it.len()) }.to_vec())),
                    );
                }
            }
        }
    }

    fn copy_out(&mut self, pieces: &[Piece]) -> Result<Kept> {
        let (mut subjects, mut stored, mut kept, mut doubtful) = (Vec::new(), Vec::new(), Kept::default(), Vec::new());
        for piece in pieces.iter().filter(|piece| piece.bytes > 0) {
            if piece.attached && piece.clause.effect() == Effect::Detach {
                self.disturb(piece.pointer);
            }
            let Some(&entry) = self.table.find(piece.held.unwrap_or(piece.start), 1) else { continue };
            let (is_implicit, is_free) = (piece.origin.is_implicit(), entry.structured + entry.dynamic == 0);
            let copies = piece.clause.copies_out() && !piece.borrows;
            if entry.owner == Owner::Pointers && is_free {
                // The program's own `copyout` brings the data back, though the pointers keep it on the device.
                if copies && !is_implicit && !piece.holds_rows && entry.contains(piece.start, piece.bytes) {
                    self.work.transfer(self.table, &entry, piece, Direction::Download)?;
                    subjects.extend(piece.subject(Scope::Everything));
                }
                doubtful.extend(
                    self.store
                        .holding(entry.start)
                        .filter(|&id| self.store[id].finder() == 0 && !doubtful.contains(&id)),
                );
            } else if piece.held.is_some() && (entry.is_unreferenced() || piece.has(item_flags::ALWAYS_OUT)) {
                if copies
                    || (is_implicit && piece.clause.creates() && !piece.borrows)
                    || piece.has(item_flags::ALWAYS_OUT)
                {
                    subjects.extend(piece.subject(if is_implicit { Scope::Own } else { Scope::Everything }));
                }
                if copies {
                    stored.extend(piece.subject(Scope::Own));
                    self.keep_idle_containers(piece, &mut kept);
                }
            }
        }
        subjects.retain(|subject| self.store.slots_in(subject.range.clone()).next().is_some());
        if !subjects.is_empty() {
            self.bring_back(&subjects, &stored)?;
        }
        doubtful.retain(|&id| self.store.is_alive(id));
        self.collect(&[], doubtful).map(|()| kept)
    }

    fn update(&mut self, pieces: &mut [Piece], if_present: bool) -> Result<Kept> {
        pieces.iter().try_for_each(|piece| self.meet_blocks(piece, if_present))?;
        let mut kept = Kept::default();
        for alike in pieces.chunk_by_mut(|a, b| a.clause == b.clause) {
            for piece in alike.iter_mut().filter(|piece| piece.has(item_flags::BARE_POINTER)) {
                let entry =
                    self.table.target(piece.base).filter(|entry| entry.start == piece.base || entry.base == piece.base);
                entry.inspect(|entry| piece.set_range(entry.start, entry.bytes));
            }
            let is_present = |piece: &&Piece| {
                !piece.holds_rows
                    && self.table.find(piece.start, piece.bytes).is_some_and(|it| it.contains(piece.start, piece.bytes))
            };
            let present: Vec<&Piece> = alike.iter().filter(|piece| piece.bytes > 0).filter(is_present).collect();
            let mut subjects: Vec<Subject> =
                present.iter().flat_map(|piece| piece.subject(Scope::Everything)).collect();
            subjects.retain(|subject| self.store.slots_in(subject.range.clone()).next().is_some());
            if alike[0].clause.copies_in() {
                self.send_again(&subjects)?;
                self.follow_ahead(alike, u64::MAX)?;
            } else {
                present.iter().for_each(|piece| self.keep_idle_containers(piece, &mut kept));
                self.bring_back(&subjects, &subjects)?;
            }
        }
        Ok(kept)
    }
}
