//! Answers what generated code asks before a launch: what a kernel will find in memory, and whether its arrays overlap.

use std::ops::Range;

use accc_abi::{Span, span_flags};

use crate::data::present::Table;
use crate::device::{Device, Direction, Queue, Transfer};
use crate::error::Result;
use crate::managed;
use crate::raw::{host_bytes, move_bytes};

/// No object lies below this address, so a member of a null pointer's target does.
const NULL_PAGE: usize = 1 << 16;
/// A check tends to read several members of one object, and a copy of so many bytes takes no longer than one of four.
const LINE: usize = 256;

/// Device memory that the construct has read or sent, and has not changed since: each part with its address.
#[derive(Default)]
pub struct Recent(Vec<(usize, Vec<u8>)>);

impl Recent {
    pub fn forget(&mut self) {
        self.0.clear();
    }

    pub fn remember(&mut self, address: usize, bytes: Vec<u8>) {
        self.0.push((address, bytes));
    }

    fn find(&self, address: usize, bytes: usize) -> Option<&[u8]> {
        self.0.iter().rev().find_map(|(start, known)| known.get(address.checked_sub(*start)?..)?.get(..bytes))
    }
}

fn is_shared(device: &Device, address: usize) -> bool {
    device.kind.shares_memory() || managed::contains(address)
}

fn has_copy(table: &Table, address: usize) -> bool {
    table.target(address).is_some() || table.deep.as_ref().is_some_and(|deep| deep.current_copy(address).is_some())
}

pub fn is_absent(device: &Device, address: usize) -> Result<bool> {
    if address < NULL_PAGE || is_shared(device, address) || has_copy(&device.table.lock(), address) {
        return Ok(false);
    }
    Ok(!device.backend.reaches(address)?)
}

/// Reads what a region will find at an address of either side.
///
/// # Safety
/// If `address` is in host or managed memory, `value.len()` bytes can be read there.
pub unsafe fn read_current(device: &Device, queue: Queue, address: usize, value: &mut [u8]) -> Result {
    let table = device.table.lock();
    let entry = table.find(address, value.len()).filter(|entry| entry.contains(address, value.len()));
    let copy = entry.map(|entry| entry.translate(address)).or_else(|| table.deep.as_ref()?.current_copy(address));
    drop(table);
    match copy {
        Some(copy) => download(device, queue, copy, value),
        None if is_absent(device, address)? => {
            // SAFETY: it is host memory, for which the caller vouches.
            value.copy_from_slice(unsafe { host_bytes(address, value.len()) });
            Ok(())
        }
        // SAFETY: the caller vouches for the address.
        None => unsafe { read_device(device, queue, address, value, &mut Recent::default()) },
    }
}

/// Reads what the next kernel in `queue` will find at an address.
///
/// # Safety
/// If `address` is in host or managed memory, `value.len()` bytes can be read there.
pub unsafe fn read_device(
    device: &Device,
    queue: Queue,
    address: usize,
    value: &mut [u8],
    recent: &mut Recent,
) -> Result {
    value.fill(0);
    if address < NULL_PAGE {
        return Ok(());
    }
    if is_shared(device, address) {
        device.backend.wait(queue)?;
        // SAFETY: the CPU shares this memory, for which the caller vouches, and `value` has room.
        unsafe { move_bytes(value.as_mut_ptr() as usize, address, value.len()) };
        return Ok(());
    }
    if recent.find(address, value.len()).is_none() {
        let Some(line) = line_around(device, address..address + value.len())? else { return Ok(()) };
        let mut bytes = vec![0; line.len()];
        download(device, queue, line.start, &mut bytes)?;
        recent.remember(line.start, bytes);
    }
    value.copy_from_slice(recent.find(address, value.len()).expect("the line holds the value"));
    Ok(())
}

/// The device memory to fetch for `wanted`, if the device has that.
fn line_around(device: &Device, wanted: Range<usize>) -> Result<Option<Range<usize>>> {
    let copy = device.table.lock().before_device(wanted.start).map(|entry| entry.device..entry.device + entry.bytes);
    Ok(match copy.filter(|copy| wanted.end <= copy.end) {
        Some(copy) => {
            Some((wanted.start / LINE * LINE).max(copy.start)..wanted.end.next_multiple_of(LINE).min(copy.end))
        }
        None => device.backend.reaches(wanted.start)?.then_some(wanted),
    })
}

/// The program has not asked for this copy, so neither the checker nor a profile hears of it.
fn download(device: &Device, queue: Queue, address: usize, value: &mut [u8]) -> Result {
    let transfer = Transfer::contiguous(Direction::Download, value.as_mut_ptr() as usize, address, value.len());
    device.backend.transfer(transfer, queue)?;
    device.backend.wait(queue)
}

pub fn are_disjoint(device: &Device, spans: &[Span]) -> bool {
    let covered = |span: &Span| match span.flags & span_flags::WHOLE {
        0 => span.base.saturating_add_signed(span.first as isize)..span.base.saturating_add_signed(span.end as isize),
        _ => block_of(device, span.base),
    };
    none_overlap(spans.iter().map(|span| (covered(span), span)).collect())
}

/// The block that a device pointer leads to; all of memory if that is not known.
pub fn block_of(device: &Device, pointer: usize) -> Range<usize> {
    let in_table = || {
        let table = device.table.lock();
        table
            .device_target(pointer)
            .map(|entry| (entry.device, entry.bytes))
            .or_else(|| table.deep.as_ref()?.block_of(pointer))
    };
    match managed::block_at(pointer).or_else(in_table) {
        Some((start, bytes)) => start..start + bytes,
        None if pointer == 0 => 0..0,
        None => 0..usize::MAX,
    }
}

/// Sweeps over the ranges by their starts, so that only those that do overlap are compared.
fn none_overlap(mut ranges: Vec<(Range<usize>, &Span)>) -> bool {
    ranges.retain(|(range, _)| !range.is_empty());
    ranges.sort_unstable_by_key(|(range, _)| range.start);
    ranges.iter().enumerate().all(|(index, (range, span))| {
        let mut overlapping = ranges[index + 1..].iter().take_while(|(later, _)| later.start < range.end);
        overlapping.all(|(_, other)| may_overlap(span, other))
    })
}

fn may_overlap(a: &Span, b: &Span) -> bool {
    let only_read = (a.flags | b.flags) & span_flags::WRITTEN == 0;
    let types_differ = a.class != b.class && a.class != 0 && b.class != 0;
    let in_place = a.base == b.base && a.in_place_with & b.pattern != 0;
    only_read || a.pointer == b.pointer || types_differ || in_place
}

#[cfg(test)]
mod tests {
    use super::*;

    fn span(pointer: u64, base: usize, flags: u64) -> Span {
        Span { base, first: 0, end: 100, flags, pointer, pattern: 1, ..Span::default() }
    }

    fn pass(spans: &[Span]) -> bool {
        none_overlap(spans.iter().map(|span| (span.base..span.base + span.end as usize, span)).collect())
    }

    #[test]
    fn only_a_written_span_must_be_apart() {
        assert!(pass(&[span(0, 0, 0), span(1, 50, 0), span(2, 150, span_flags::WRITTEN)]));
        assert!(!pass(&[span(0, 0, 0), span(1, 50, 0), span(2, 149, span_flags::WRITTEN)]));
    }

    #[test]
    fn a_long_span_is_compared_with_all_that_start_in_it() {
        assert!(!pass(&[Span { end: 1000, ..span(0, 0, 0) }, span(1, 100, 0), span(2, 800, span_flags::WRITTEN)]));
    }

    #[test]
    fn working_in_place_needs_the_same_pointer() {
        let [to, from] = [span(0, 8, span_flags::WRITTEN), span(1, 8, 0)].map(|it| Span { in_place_with: 1, ..it });
        assert!(pass(&[to, from]));
        assert!(!pass(&[to, Span { base: 16, ..from }]));
    }
}
