//! Small objects that hold pointers, such as views and closures, which a compute construct brings along for itself.
//!
//! Each copy costs microseconds, however small. So such an object goes over once, with its pointers already attached, and
//! the launch's checks read it from that copy's source.

use std::collections::BTreeSet;

use super::blocks::Others;
use super::lazily::Shortcut;
use super::present::{Entry, Table};
use super::{Piece, Work};
use crate::device::Direction;
use crate::error::Result;
use crate::lazy::copies::{self, Use};
use crate::raw::host_bytes;

const MOST_BYTES: usize = 4096;

/// An upload that waits for the directive's attach actions.
pub(super) struct Holder {
    piece: Piece,
    device: usize,
}

impl Work {
    /// Puts off the upload of a piece to its new device copy, if one of `others` may attach a pointer in it.
    pub(super) fn hold_back(&mut self, piece: &Piece, device: usize, others: Others<'_>) -> bool {
        let is_holder = self.may_hold_back
            && piece.action.is_some()
            && piece.bytes <= MOST_BYTES
            && piece.repeats.is_empty()
            && others.earlier.iter().chain(others.later).any(|other| piece.range().contains(&other.pointer));
        self.holders.extend(is_holder.then(|| Holder { piece: piece.clone(), device }));
        is_holder
    }

    /// Sends what was held back, and the pointers that it does not cover.
    pub(super) fn send_holders(&mut self, table: &Table) -> Result {
        let (mut sent, mut covered) = (Vec::new(), BTreeSet::new());
        for Holder { piece, device } in std::mem::take(&mut self.holders) {
            copies::touch(piece.range(), Use::Read)?;
            // SAFETY: the program named the piece, to be copied in.
            let mut bytes = unsafe { host_bytes(piece.start, piece.bytes) }.to_vec();
            for &(slot, target) in &self.pointer_writes {
                if let Some(place) = bytes.get_mut(slot.wrapping_sub(device)..).and_then(<[u8]>::first_chunk_mut) {
                    *place = target.to_ne_bytes();
                    covered.insert(slot);
                }
            }
            self.copy(Direction::Upload, bytes.as_ptr() as usize, device, bytes.len(), Some(piece.origin))?;
            sent.push((device, bytes));
        }
        self.pointer_writes.retain(|(slot, _)| !covered.contains(slot));
        // A deep copy may go on to change other pointers in them.
        let stay_as_sent = self.pointer_writes.is_empty() && table.deep.is_none();
        self.write_pointers()?;
        sent.into_iter().filter(|_| stay_as_sent).for_each(|(device, bytes)| self.recent.remember(device, bytes));
        Ok(())
    }

    /// Drops the writes of detached pointers in device copies that are about to be deleted unread.
    pub(super) fn drop_needless_detaches(&mut self, table: &Table, pieces: &[Piece]) {
        if self.pointer_writes.is_empty() || self.credit.is_none() || table.deep.is_some() {
            return;
        }
        let may_be_read = |piece: &&Piece| piece.clause.copies_out() || piece.shortcut != Shortcut::None;
        let read: BTreeSet<usize> = pieces.iter().filter(may_be_read).filter_map(|piece| piece.held).collect();
        let is_dead = |entry: &Entry| entry.is_unreferenced() && !read.contains(&entry.start);
        self.pointer_writes.retain(|&(slot, _)| !table.before_device(slot).is_some_and(is_dead));
    }
}
