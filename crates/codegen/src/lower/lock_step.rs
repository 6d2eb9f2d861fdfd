//! Runs several iterations that take the same path together, instruction by instruction.
//!
//! Their loads are then in flight at once, and what depends on only one axis of a tile is computed once for each of its rows
//! or columns.

use super::body::{Body, Position};
use super::wide::{self, Streams};
use accc_lift::nest::{Effect, effect};
use accc_llvm::{Block, Builder, Module, Opcode, Value, ValueMap};
use std::collections::HashMap;

pub struct Replica {
    /// Its column and row in the thread's tile.
    pub place: [usize; 2],
    pub positions: Vec<Position>,
    pub state: Vec<Value>,
    /// Where this is false, the replica repeats another iteration's reads, and changes nothing.
    pub active: Value,
    /// The values of [`Body::slots`].
    pub slots: [Value; 2],
}

/// The accesses that the replicas of a whole tile make as one.
#[derive(Clone, Copy, Default)]
pub struct Merging<'a> {
    /// The replicas come in aligned runs.
    pub streams: Option<&'a Streams>,
    /// Loads that read what another does so many rows further on, each with that other and the number.
    pub overlaps: &'a [(Value, Value, i64)],
}

impl Body {
    /// Returns each replica's carried values. `loops` are the one or two loops that the tile extends along.
    pub fn run_in_lock_step(
        &self,
        module: &Module,
        builder: &Builder,
        loops: &[usize],
        replicas: &[Replica],
        merging: &Merging<'_>,
    ) -> Vec<Vec<Value>> {
        let (blocks, spread, after) = (self.blocks(), self.spread(loops), builder.open());
        let mut maps: Vec<ValueMap> =
            replicas.iter().map(|replica| self.bind(&replica.positions, &replica.state)).collect();
        for (map, replica) in maps.iter_mut().zip(replicas) {
            self.slots.into_iter().zip(replica.slots).for_each(|(stand_in, slot)| map.insert(stand_in, slot));
        }
        for &block in &blocks {
            let copy = builder.function().append_block("");
            maps.iter_mut().for_each(|map| map.insert_block(block, copy));
        }
        let (mut copies, mut made) = (Vec::new(), HashMap::new());
        for instruction in blocks.iter().flat_map(|block| block.instructions()) {
            let here = Builder::at_end(maps[0].block(instruction.block()));
            let along = spread.get(&instruction).copied().unwrap_or_default();
            let overlap = merging.overlaps.iter().find(|overlap| overlap.0 == instruction);
            let (model, rows) = overlap.map_or((instruction, 0), |&(_, model, rows)| (model, rows));
            for (index, replica) in replicas.iter().enumerate() {
                let line = [0, 1].map(|axis| if along[axis] { replica.place[axis] } else { 0 });
                let copy = *made.entry((model, line[0], line[1] as i64 + rows)).or_insert_with(|| {
                    let copy = if instruction.is(Opcode::Phi) {
                        here.phi(instruction.ty(), &[])
                    } else {
                        here.copy(instruction)
                    };
                    copies.push((instruction, copy, index));
                    copy
                });
                maps[index].insert(instruction, copy);
            }
        }
        for &(original, copy, index) in &copies {
            let map = &maps[index];
            if original.is(Opcode::Phi) {
                let edges = original.incoming().into_iter().filter(|(_, from)| blocks.contains(from));
                edges.for_each(|(value, from)| copy.add_incoming(map.get(value), map.block(from)));
            } else {
                map.apply(copy);
            }
        }
        self.join(builder, &maps[0], after);
        for (streams, &access) in
            merging.streams.iter().flat_map(|it| it.accesses.iter().map(move |access| (it, access)))
        {
            for run in maps.chunks_mut(streams.run as usize) {
                let elements = wide::merge(module, &run.iter().map(|map| map.get(access)).collect::<Vec<_>>());
                run.iter_mut().zip(elements).for_each(|(map, element)| map.insert(access, element));
            }
            copies.retain(|&(original, ..)| original != access);
        }
        for (_, act, index) in copies.into_iter().rev().filter(|&(original, ..)| self.is_own_act(original)) {
            let there = Builder::after(act);
            there.when(replicas[index].active, || there.take(act));
        }
        let after = |(map, replica): (&ValueMap, &Replica)| {
            self.next
                .iter()
                .zip(&replica.state)
                .map(|(&next, &before)| builder.select(replica.active, map.get(next), before))
                .collect()
        };
        maps.iter().zip(replicas).map(after).collect()
    }

    fn is_own_act(&self, instruction: Value) -> bool {
        effect(instruction) == Effect::Acts && !self.collective.contains(&instruction)
    }

    /// For each value that differs within a tile, along which of its two axes it does.
    fn spread(&self, loops: &[usize]) -> HashMap<Value, [bool; 2]> {
        let acts =
            self.blocks().into_iter().flat_map(Block::instructions).filter(|&instruction| self.is_own_act(instruction));
        let mut pending: Vec<(Value, [bool; 2])> =
            acts.chain(self.state.iter().copied()).map(|value| (value, [true; 2])).collect();
        for (axis, &member) in loops.iter().enumerate() {
            let stand_ins = [self.positions[member].trip, self.positions[member].index, self.slots[axis]];
            pending.extend(stand_ins.map(|value| (value, [axis == 0, axis == 1])));
        }
        let mut spread: HashMap<Value, [bool; 2]> = HashMap::new();
        while let Some((value, along)) = pending.pop() {
            let known = spread.entry(value).or_default();
            let joined = [known[0] | along[0], known[1] | along[1]];
            if std::mem::replace(known, joined) != joined {
                pending.extend(value.users().into_iter().map(|user| (user, joined)));
            }
        }
        spread
    }
}
