//! Cuts the variable or section of a clause into pieces, each of which is one range of host memory.
//!
//! A section of an array is one piece, from its first byte to its last; if it has gaps, only its runs are ever copied.
//! A section through pointers, `a[0:n][0:m]`, is a piece for the pointers and a piece for each row.

use accc_abi::{Action, Clause, Dimension, Site, item_flags};
use smallvec::SmallVec;

use super::explain;
use super::lazily::Shortcut;
use crate::error::Result;
use crate::raw::{array, host_pointer};
use crate::records::{Constant, Origin};

/// One level of the gaps in a piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Repeat {
    pub count: usize,
    pub pitch: usize,
}

#[derive(Clone)]
pub struct Piece {
    pub origin: Origin,
    pub clause: Clause,
    pub flags: u64,
    /// The index of the action whose `base` this is; none for a row.
    pub action: Option<usize>,
    pub base: usize,
    pub start: usize,
    /// From the first byte to the last; 0 for an empty section or a null pointer.
    pub bytes: usize,
    /// The length of one contiguous run, and how runs repeat, innermost first.
    pub run: usize,
    pub repeats: SmallVec<[Repeat; 2]>,
    /// The piece is the pointers to rows, which are never copied back.
    pub holds_rows: bool,
    /// The address of the pointer that leads here, or 0.
    pub pointer: usize,
    /// The device address for `base`, once it is known.
    pub device: Option<usize>,
    /// The start of the entry on which the piece holds a reference.
    pub held: Option<usize>,
    pub attached: bool,
    /// The piece only borrows an entry that another clause governs, and so moves no data.
    pub borrows: bool,
    pub shortcut: Shortcut,
}

impl Piece {
    pub fn contiguous(origin: Origin, clause: Clause, start: usize, bytes: usize) -> Self {
        let bytes = if start == 0 { 0 } else { bytes };
        Self {
            origin,
            clause,
            flags: 0,
            action: None,
            base: start,
            start,
            bytes,
            run: bytes,
            repeats: SmallVec::new(),
            holds_rows: false,
            pointer: 0,
            device: None,
            held: None,
            attached: false,
            borrows: false,
            shortcut: Shortcut::None,
        }
    }

    pub fn end(&self) -> usize {
        self.start.saturating_add(self.bytes)
    }

    pub fn range(&self) -> std::ops::Range<usize> {
        self.start..self.end()
    }

    pub fn has(&self, flag: u64) -> bool {
        self.flags & flag != 0
    }

    /// Whether a present block that covers only part of the piece will do.
    pub fn is_lenient(&self) -> bool {
        self.has(item_flags::INFERRED) || (self.has(item_flags::IMPLICIT) && self.has(item_flags::ARRAY))
    }

    pub fn set_range(&mut self, start: usize, bytes: usize) {
        (self.start, self.bytes, self.run) = (start, bytes, bytes);
    }
}

/// Appends the pieces of a construct's actions, each of which comes with its index.
pub fn cut<'a>(
    site: Constant<Site>,
    actions: impl Iterator<Item = (usize, &'a Action)>,
    pieces: &mut Vec<Piece>,
) -> Result {
    for (index, action) in actions {
        // SAFETY: an action's item is a constant record.
        let item = unsafe { Constant::new(action.item) };
        let mut piece =
            Piece::contiguous(Origin::Clause(site, item), item.clause, action.base as usize, action.bytes as usize);
        (piece.flags, piece.action, piece.pointer) = (item.flags, Some(index), action.pointer as usize);
        // SAFETY: an action has a dimension for each of its item's ranks, on the caller's stack.
        match unsafe { array(action.dimensions, item.rank) } {
            [] => pieces.push(piece),
            dimensions => cut_section(piece, dimensions, pieces)?,
        }
    }
    Ok(())
}

fn cut_section(mut piece: Piece, dimensions: &[Dimension], pieces: &mut Vec<Piece>) -> Result {
    let direct =
        dimensions.iter().position(|dimension| dimension.indirect != 0).map_or(dimensions.len(), |last| last + 1);
    let (here, beyond) = dimensions.split_at(direct);
    if piece.base == 0 || here.iter().any(|d| d.length == 0 || (d.length < 0 && piece.has(item_flags::IMPLICIT))) {
        let offset = here[0].lower.wrapping_mul(here[0].stride);
        piece.set_range(if piece.base == 0 { 0 } else { piece.base.wrapping_add_signed(offset as isize) }, 0);
        pieces.push(piece);
        return Ok(());
    }
    measure(&mut piece, here).ok_or_else(|| explain::invalid_section(piece.origin, dimensions))?;
    piece.holds_rows = !beyond.is_empty();
    if piece.holds_rows {
        for run in runs(piece.start, &piece.repeats) {
            let Dimension { stride, indirect, .. } = here[direct - 1];
            for pointer in (run + indirect as usize - 1..run + piece.run).step_by(stride as usize) {
                // SAFETY: the program's section names this element, and its dimension says that it holds this pointer.
                let row = Piece::contiguous(piece.origin, piece.clause, unsafe { host_pointer(pointer) }, 0);
                cut_section(Piece { flags: piece.flags, pointer, ..row }, beyond, pieces)?;
            }
        }
    }
    pieces.push(piece);
    Ok(())
}

/// Sets the range and the runs from dimensions that lie in one array. Fails on a negative length or an overflow.
fn measure(piece: &mut Piece, dimensions: &[Dimension]) -> Option<()> {
    let element = usize::try_from(dimensions.last()?.stride).ok()?;
    (piece.bytes, piece.run) = (element, element);
    for dimension in dimensions.iter().rev() {
        let (count, pitch) = (usize::try_from(dimension.length).ok()?, usize::try_from(dimension.stride).ok()?);
        piece.start = piece.start.checked_add_signed(dimension.lower.checked_mul(dimension.stride)? as isize)?;
        piece.bytes = piece.bytes.checked_add((count - 1).checked_mul(pitch)?)?;
        if piece.repeats.is_empty() && pitch <= piece.run {
            piece.run = piece.bytes;
        } else if count > 1 {
            piece.repeats.push(Repeat { count, pitch });
        }
    }
    piece.start.checked_add(piece.bytes).map(drop)
}

/// The start of every run, in order.
pub fn runs(start: usize, repeats: &[Repeat]) -> impl Iterator<Item = usize> {
    (0..repeats.iter().map(|repeat| repeat.count).product()).map(move |mut index: usize| {
        repeats.iter().fold(start, |address, repeat| {
            let step = index % repeat.count;
            index /= repeat.count;
            address + step * repeat.pitch
        })
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn runs_cover_exactly_the_elements(bounds in prop::array::uniform3((0..2i64, 1..4i64))) {
            let strides = [128, 32, 8];
            let dimensions = [0, 1, 2].map(|d| Dimension { lower: bounds[d].0, length: bounds[d].1 + 1 - bounds[d].0, stride: strides[d], indirect: 0 });
            let mut piece = Piece::contiguous(Origin::Routine("test"), Clause::Copy, 4096, 0);
            measure(&mut piece, &dimensions).unwrap();
            let inside = |offset: &i64| dimensions.iter().all(|d| (d.lower..d.lower + d.length).contains(&(offset / d.stride % 4)));
            let expected: Vec<_> = (0..512).filter(inside).map(|offset| 4096 + offset as usize).collect();
            let covered: Vec<_> = runs(piece.start, &piece.repeats).flat_map(|run| run..run + piece.run).collect();
            prop_assert_eq!((piece.start, piece.end() - 1), (expected[0], expected[expected.len() - 1]));
            prop_assert_eq!(covered, expected);
        }
    }
}
