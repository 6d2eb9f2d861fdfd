//! Finds a home for private memory. It is shared only where several threads must see each other's changes to it.

use accc_ir::LoopId;
use accc_ir::directive::Level;
use accc_ir::nest::{Nest, Origin};
use accc_ir::schedule::{Home, Local, Placement, Team};
use accc_machine::geometry::{MAX_WORKERS, WIDE_BLOCK};
use accc_machine::memory::{COPIED_BYTES, COUNTERS_BYTES, PRIVATE_BYTES, SHARED_BYTES_OF_A_THREAD, SharedBudget};

/// What the widest access needs.
const ALIGNMENT: u64 = 16;

/// What a kernel may do about the threads' copies of a reduced array. On the stack, lanes that take different elements
/// would each touch another line of the cache.
#[derive(Clone, Copy)]
pub struct ReducedArrays {
    pub may_forward: bool,
    /// No gang will have more than [`WIDE_BLOCK`] threads.
    pub may_share: bool,
}

pub fn of_kernel(
    nest: &Nest,
    root: Option<LoopId>,
    placement: &Placement,
    reduced: ReducedArrays,
    budget: &mut SharedBudget,
) -> Vec<Home> {
    let reserved = budget.left().saturating_sub(PRIVATE_BYTES);
    let home = |local: &Local| match placement.team_in(nest, local.scope) {
        _ if is_copied(nest, placement, local) => Home::Copies,
        Team::Thread => {
            of_scattered_reduction(nest, placement, local, reduced, budget).unwrap_or(Home::of_one_thread(local.bytes))
        }
        _ if root.is_some_and(|root| !nest.within(local.scope, root)) => Home::Scratch,
        team => padded(local)
            .filter(|&bytes| for_all(team, bytes) <= budget.left().saturating_sub(reserved))
            .and_then(|bytes| budget.take(for_all(team, bytes)).map(|()| Home::Shared(bytes)))
            .unwrap_or(Home::Scratch),
    };
    let mut homes: Vec<Home> = nest.locals.iter().map(home).collect();
    keep_counters_near(nest, placement, &mut homes, budget);
    homes
}

/// Atomic updates are many times faster in shared memory.
fn keep_counters_near(nest: &Nest, placement: &Placement, homes: &mut [Home], budget: &mut SharedBudget) {
    let forwarded = nest.locals.iter().zip(&*homes).filter(|&(_, &home)| home == Home::Forwarded);
    for target in Vec::from_iter(forwarded.filter_map(|(local, _)| local.counts_into)) {
        let Local { bytes, scope, .. } = nest.locals[target];
        let is_open = homes[target] == Home::Scratch && bytes.is_none() && placement.team_in(nest, scope) == Team::Gang;
        if is_open && budget.take(COUNTERS_BYTES).is_some() {
            homes[target] = Home::SharedIfSmall(COUNTERS_BYTES);
        }
    }
}

/// A better home for a thread's copy of a reduced array, if the data say which element it updates.
fn of_scattered_reduction(
    nest: &Nest,
    placement: &Placement,
    local: &Local,
    reduced: ReducedArrays,
    budget: &mut SharedBudget,
) -> Option<Home> {
    let scope = local.scope.filter(|&scope| local.is_reduced && placement.group_of(scope).is_some())?;
    let is_data = |symbol| nest.indexed_loop(symbol).is_none() && nest.within(nest.symbols[symbol].varies_in, scope);
    let mut updates = nest
        .accesses_in(scope)
        .filter(|it| it.writes() && nest.bases[it.base].origin == Origin::Local { scope: local.scope });
    updates.any(|update| update.offset.symbols().any(is_data)).then_some(())?;
    let is_shared = |target: usize| placement.team_in(nest, nest.locals[target].scope) != Team::Thread;
    if reduced.may_forward && local.counts_into.is_some_and(is_shared) {
        return Some(Home::Forwarded);
    }
    // An odd multiple of the alignment spreads the threads over the banks.
    let pitch = padded(local).filter(|&bytes| reduced.may_share && bytes <= SHARED_BYTES_OF_A_THREAD)? | ALIGNMENT;
    budget.take(pitch * WIDE_BLOCK).map(|()| Home::SharedByThread(pitch))
}

/// A routine has no scratch memory, so lowering reports whatever is left for that.
pub fn of_routine(nest: &Nest, placement: &Placement) -> Vec<Home> {
    let mut budget = SharedBudget::of_routine();
    let home = |local: &Local| match placement.team_in(nest, local.scope) {
        _ if is_copied(nest, placement, local) => Home::Copies,
        Team::Thread => Home::Stack,
        team => {
            padded(local).filter(|&it| budget.take(for_all(team, it)).is_some()).map_or(Home::Scratch, Home::Shared)
        }
    };
    let mut homes: Vec<Home> = nest.locals.iter().map(home).collect();
    if nest.calls.iter().all(|call| call.level == Level::Seq) {
        [Team::Gang, Team::Worker].into_iter().for_each(|team| overlay(nest, placement, team, &mut homes));
    }
    homes
}

/// Packs a team's shared memory into one frame, which other routines have before and after this one.
fn overlay(nest: &Nest, placement: &Placement, team: Team, homes: &mut [Home]) {
    let size = |local: &Local, home: Home| match home {
        Home::Shared(bytes) if placement.team_in(nest, local.scope) == team => Some(bytes),
        _ => None,
    };
    let total: u64 = nest.locals.iter().zip(&*homes).filter_map(|(local, &home)| size(local, home)).sum();
    let (mut offset, stride) = (0, if team == Team::Worker { total.next_power_of_two() } else { 0 });
    for (local, home) in nest.locals.iter().zip(homes) {
        if let Some(bytes) = size(local, *home) {
            *home = Home::Overlay { offset, bytes, stride };
            offset += bytes;
        }
    }
}

fn padded(local: &Local) -> Option<u64> {
    local.bytes?.checked_next_multiple_of(ALIGNMENT)
}

/// What a gang needs, if each of its teams has `bytes`.
fn for_all(team: Team, bytes: u64) -> u64 {
    if team == Team::Worker { bytes.saturating_mul(MAX_WORKERS) } else { bytes }
}

/// Whether it is small, and stored to only by code that the whole of its team runs.
fn is_copied(nest: &Nest, placement: &Placement, local: &Local) -> bool {
    let is_together =
        |&inside: &Option<LoopId>| placement.team_in(nest, inside) == placement.team_in(nest, local.scope);
    local.bytes.is_some_and(|bytes| bytes <= COPIED_BYTES)
        && local.stored_in.as_ref().is_some_and(|stores| stores.iter().all(is_together))
}
