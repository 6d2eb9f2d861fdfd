//! Pinned buffers between pageable memory and the GPU's copy engines.
//!
//! A transfer is cut into parts. While the engine moves one, several threads pack or unpack its neighbour, since one
//! core cannot keep up with the bus.

use super::Gpu;
use super::driver;
use crate::device::{Direction, Transfer};
use crate::error::Result;
use crate::raw::move_bytes;
use crate::team::Crew;

/// The most bytes in a part.
pub const PART: usize = 4 << 20;
/// The least that repays a thread.
const SHARE: usize = 256 << 10;
/// How many bytes of free buffers are kept.
const KEPT: usize = 256 << 20;

/// One for each direction, since queues use both at once.
static CREWS: [Crew; 2] = [const { Crew::new() }; 2];

/// Whole rows, or pieces of a row that is too long.
pub fn parts(transfer: Transfer) -> impl Iterator<Item = Transfer> {
    let Transfer { host, device, width, rows, pitch, .. } = transfer;
    let rows_in_part = (PART / width.max(1)).max(1);
    (0..rows).step_by(rows_in_part).flat_map(move |row| {
        (0..width).step_by(PART).map(move |column| Transfer {
            host: host + row * pitch + column,
            device: device + row * pitch + column,
            width: PART.min(width - column),
            rows: rows_in_part.min(rows - row),
            ..transfer
        })
    })
}

/// Packs the host's side of an upload into a buffer, or unpacks that of a download. It makes no call of the driver.
///
/// # Safety
/// The CPU reaches the host's side, and `buffer` has room for the rows without their gaps.
pub unsafe fn exchange(part: &Transfer, buffer: usize) {
    let bytes = part.width * part.rows;
    let shares = (bytes / SHARE).max(1);
    let copy = |share: usize| {
        let boundary = |share: usize| (bytes * share / shares).next_multiple_of(64).min(bytes);
        let (mut at, end) = (boundary(share), boundary(share + 1));
        while at < end {
            let (row, column) = (at / part.width, at % part.width);
            let (host, run) = (part.host + row * part.pitch + column, (part.width - column).min(end - at));
            let (to, from) =
                if part.direction == Direction::Upload { (buffer + at, host) } else { (host, buffer + at) };
            // SAFETY: the run lies in one row, and the caller vouches for both sides.
            unsafe { move_bytes(to, from, run) };
            at += run;
        }
    };
    CREWS[part.direction as usize].each(0..shares, copy);
}

impl Gpu {
    /// Pinned memory, if there is any.
    pub(super) fn take_buffer(&self, bytes: usize) -> Result<Option<usize>> {
        self.pinned.lock().take(bytes, |size| self.context.enter().and_then(|_current| driver::allocate_pinned(size)))
    }

    pub(super) fn give_buffer(&self, buffer: usize) {
        self.pinned.lock().give(buffer);
    }

    /// Freeing waits for the GPU, so this is for when the host has waited anyway. The context is current.
    pub(super) fn release_buffers(&self) {
        self.pinned.lock().shrink_to(KEPT, |start, _| driver::free_pinned(start));
    }
}
