//! Finds a block by its host address, with one map entry for a whole run of blocks.
//!
//! A batch's blocks are sorted. A *run* is a stretch of them between which no block of another batch lies, so a million
//! rows that were mapped together usually take one entry.

use std::collections::BTreeMap;
use std::ops::Range;

use super::store::{Batches, Id, Run};

/// By the start of the run's first block.
#[derive(Default)]
pub struct Index(BTreeMap<usize, Run>);

impl Run {
    /// The index in the batch of the first block that starts after `address`.
    fn after(&self, batches: &Batches, address: usize) -> u32 {
        self.blocks.start + self.of(batches).partition_point(|block| block.start <= address) as u32
    }
}

impl Index {
    /// The block that starts last at or before an address.
    #[inline]
    pub fn at_or_before(&self, batches: &Batches, address: usize) -> Option<Id> {
        let (_, run) = self.0.range(..=address).next_back()?;
        Some(Id::new(run.batch, run.after(batches, address) - 1))
    }

    /// The block that starts first after an address.
    pub fn after(&self, batches: &Batches, address: usize) -> Option<Id> {
        let around = self.0.range(..=address).next_back().map(|(_, run)| (run, run.after(batches, address)));
        let next = || self.0.range(address + 1..).next().map(|(_, run)| (run, run.blocks.start));
        let (run, index) = around.filter(|(run, index)| *index < run.blocks.end).or_else(next)?;
        Some(Id::new(run.batch, index))
    }

    /// Ends the run that spans an address there, and starts another with the blocks after it.
    fn split(&mut self, batches: &Batches, address: usize) {
        let Some((_, run)) = self.0.range_mut(..=address).next_back() else { return };
        let rest = Run { batch: run.batch, blocks: run.after(batches, address)..run.blocks.end };
        run.blocks.end = rest.blocks.start;
        if let Some(first) = rest.of(batches).first() {
            self.0.insert(first.start, rest);
        }
    }

    /// Adds all blocks of a batch, of which none overlaps another block.
    pub fn add(&mut self, batches: &Batches, batch: u32) {
        let mut rest = Run { batch, blocks: 0..batches[batch].blocks.len() as u32 };
        while let Some(first) = rest.of(batches).first() {
            self.split(batches, first.start);
            let next = self.0.range(first.start..).next().map_or(usize::MAX, |(&start, _)| start);
            let end = rest.after(batches, next);
            self.0.insert(first.start, Run { batch, blocks: rest.blocks.start..end });
            rest.blocks.start = end;
        }
    }

    /// Removes neighbouring blocks of one batch.
    pub fn remove(&mut self, batches: &Batches, batch: u32, blocks: Range<u32>) {
        let (mut next, all) = (blocks.start, &batches[batch].blocks);
        self.split(batches, all[next as usize].start - 1);
        self.split(batches, all[blocks.end as usize - 1].start);
        while next < blocks.end {
            next = self.0.remove(&all[next as usize].start).expect("a run starts where the last ended").blocks.end;
        }
    }
}
