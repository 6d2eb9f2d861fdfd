//! The bytes that accesses reach over a whole region, as formulas that the host can work out.
//!
//! Too narrow a section loses data, and too wide a one leaves its array. So the indices are eliminated one at a time,
//! innermost first, from the loops' bounds and the tests around an access, after Fourier and Motzkin. What is left says
//! where the access starts and ends, and whether it happens at all.

use super::ranges::{Bounder, Side, is_never_negative};
use accc_ir::check::{Bounds, Reach};
use accc_ir::nest::{Access, Condition, Nest, Range};
use accc_ir::{LoopId, Polynomial};
use std::collections::BTreeMap;

/// Each elimination multiplies the formulas. Leaving some out only widens the result.
const MOST_LIMITS: usize = 8;
const MOST_CONSTRAINTS: usize = 24;

/// `None` if the host cannot work them out.
pub fn bounds<'a>(nest: &Nest, accesses: impl IntoIterator<Item = &'a Access>) -> Option<Bounds> {
    let mut signs = Bounder::new(nest);
    let reaches: Option<Vec<Reach>> = accesses.into_iter().map(|access| reach(nest, access, &mut signs)).collect();
    let known = signs.assumed.iter().all(|stride| nest.is_on_host(stride));
    let reaches = merge_neighbours(reaches.filter(|reaches| known && !reaches.is_empty())?);
    Some(Bounds { reaches, strides: signs.assumed })
}

fn reach(nest: &Nest, access: &Access, signs: &mut Bounder<'_>) -> Option<Reach> {
    let ranges = || nest.around(access.inside).filter_map(|id| Some((id, nest.loops[id].range.as_ref()?)));
    let of_loops = ranges().flat_map(|(_, range)| constraints_of(nest, range));
    let mut when = simplified(nest, of_loops.chain(access.conditions.iter().cloned()));
    let mut first = vec![Condition::from(access.offset.clone())];
    let mut end = vec![Condition::from(&access.offset + &access.bytes)];
    for (id, range) in ranges() {
        let limits = Limits::take(nest, id, range, &mut when);
        first = limits.substitute(&first, Side::Least, signs);
        end = limits.substitute(&end, Side::Greatest, signs);
        when = simplified(nest, when.into_iter().chain(limits.not_empty()));
    }
    when.retain(|constraint| !is_never_negative(nest, &constraint.value));
    let is_known = |entry: &Condition| entry.provided.iter().chain([&entry.value]).all(|value| nest.is_on_host(value));
    [&mut when, &mut first, &mut end].into_iter().for_each(|entries| entries.retain(is_known));
    (!first.is_empty() && !end.is_empty()).then_some(Reach { when, first, end })
}

/// What a loop says of its index. A narrow one that wraps around still stays in its type.
fn constraints_of(nest: &Nest, range: &Range) -> Vec<Condition> {
    let (index, [least, most]) = (Polynomial::from(range.index), nest.symbols[range.index].limits);
    let last = if nest.is_on_host(&range.last_taken) { &range.last_taken } else { &range.last };
    let (low, high) = if range.ascending { (&range.first, last) } else { (last, &range.first) };
    // A wide index is believed not to wrap where the host cannot tell.
    let is_narrow = most <= u16::MAX.into();
    let provided: Vec<_> = range.assumes.iter().filter(|it| is_narrow || nest.is_on_host(it)).cloned().collect();
    let of_type = (is_narrow && !provided.is_empty()).then(|| [&index + -least, &-&index + most].map(Condition::from));
    let of_test = [&index - low, high - &index].map(|value| Condition { value, provided: provided.clone() });
    let capped = |cap: &Polynomial| Condition { value: cap - &index, provided: [&provided[..], &[cap + 1]].concat() };
    of_test.into_iter().chain(range.caps.iter().map(capped)).chain(of_type.into_iter().flatten()).collect()
}

/// The constraints that may be of use, without those that another plainly implies.
fn simplified(nest: &Nest, constraints: impl Iterator<Item = Condition>) -> Vec<Condition> {
    let is_known = |symbol| nest.symbols[symbol].on_host || nest.indexed_loop(symbol).is_some();
    let mut kept = Vec::new();
    for mut constraint in constraints {
        constraint.provided.retain(|premise| !is_never_negative(nest, premise));
        let is_usable =
            constraint.provided.iter().chain([&constraint.value]).all(|value| value.symbols().all(is_known));
        let can_hold = constraint.provided.iter().all(|premise| premise.as_constant().is_none());
        if can_hold && is_usable {
            keep_tighter(&mut kept, constraint, Side::Least);
        }
    }
    kept.truncate(MOST_CONSTRAINTS);
    kept
}

/// Adds a candidate for the least or the greatest of some values, unless one of them always beats it.
fn keep_tighter(candidates: &mut Vec<Condition>, new: Condition, wanted: Side) {
    let beats = |a: &Condition, b: &Condition| {
        let excess = (&a.value - &b.value).as_constant();
        excess.is_some_and(|excess| excess == 0 || (excess > 0) == (wanted == Side::Greatest))
            && a.provided.iter().all(|premise| b.provided.contains(premise))
    };
    if !candidates.iter().any(|other| beats(other, &new)) {
        candidates.retain(|other| !beats(&new, other));
        candidates.push(new);
    }
}

/// The values that an index is at least, and at most.
struct Limits<'a> {
    range: &'a Range,
    lower: Vec<Condition>,
    upper: Vec<Condition>,
}

impl<'a> Limits<'a> {
    /// Takes the constraints on the loop's index out of `constraints`.
    fn take(nest: &Nest, id: LoopId, range: &'a Range, constraints: &mut Vec<Condition>) -> Self {
        let mut limits = Self { range, lower: Vec::new(), upper: Vec::new() };
        for Condition { value, provided } in std::mem::take(constraints) {
            let (Some((factor, rest)), Some(provided)) = (value.split(range.index), for_all(nest, id, &provided))
            else {
                continue;
            };
            match factor.as_constant() {
                Some(0) => constraints.push(Condition { value, provided }),
                Some(1) => limits.lower.push(Condition { value: -&rest, provided }),
                Some(-1) => limits.upper.push(Condition { value: rest, provided }),
                _ => {}
            }
        }
        limits
    }

    /// Bounds on one side for each of `values`, without the index.
    fn substitute(&self, values: &[Condition], side: Side, signs: &mut Bounder<'_>) -> Vec<Condition> {
        let tightest = if side == Side::Least { Side::Greatest } else { Side::Least };
        let mut found = Vec::new();
        for entry in values {
            let Some((factor, rest)) = entry.value.split(self.range.index) else { continue };
            if factor.is_zero() {
                keep_tighter(&mut found, entry.clone(), tightest);
                continue;
            }
            let upwards = signs.is_positive(&factor) == (side == Side::Greatest);
            for limit in if upwards { &self.upper } else { &self.lower } {
                keep_tighter(&mut found, joined(&(&factor * &limit.value) + &rest, [entry, limit]), tightest);
            }
        }
        found.truncate(MOST_LIMITS);
        found
    }

    /// What must hold for the index to have any value.
    fn not_empty(&self) -> impl Iterator<Item = Condition> {
        let pairs = self.lower.iter().flat_map(|low| self.upper.iter().map(move |high| [low, high]));
        pairs.map(|[low, high]| joined(&high.value - &low.value, [low, high]))
    }
}

/// Premises without a loop's index, which imply `premises` for every value of it.
fn for_all(nest: &Nest, id: LoopId, premises: &[Polynomial]) -> Option<Vec<Polynomial>> {
    let mut bounder = Bounder::new(nest);
    let least = |premise: &Polynomial| bounder.bound(premise, Side::Least, |other| other == id);
    let mut found: Vec<Polynomial> = premises.iter().map(least).collect::<Option<_>>()?;
    found.extend(bounder.assumed);
    found.retain(|premise| !is_never_negative(nest, premise));
    found.iter().all(|premise| premise.as_constant().is_none()).then_some(found)
}

/// A value that follows from two others, and so rests on what both do.
fn joined(value: Polynomial, [a, b]: [&Condition; 2]) -> Condition {
    let mut provided = [&a.provided[..], &b.provided].concat();
    provided.sort();
    provided.dedup();
    Condition { value, provided }
}

/// Makes one reach of those that differ only by constants, as the points of a stencil do.
fn merge_neighbours(reaches: Vec<Reach>) -> Vec<Reach> {
    let constant = |entry: &Condition| entry.value.coefficient(&[]);
    let shape = |entries: &[Condition]| {
        let shifted = |entry: &Condition| Condition { value: &entry.value + -constant(&entries[0]), ..entry.clone() };
        entries.iter().map(shifted).collect::<Vec<_>>()
    };
    let mut merged: BTreeMap<_, Reach> = BTreeMap::new();
    for reach in reaches {
        let known = merged.entry((reach.when.clone(), shape(&reach.first), shape(&reach.end))).or_insert(reach.clone());
        if constant(&reach.first[0]) < constant(&known.first[0]) {
            known.first = reach.first;
        }
        if constant(&reach.end[0]) > constant(&known.end[0]) {
            known.end = reach.end;
        }
    }
    merged.into_values().collect()
}
