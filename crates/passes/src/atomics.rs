//! Privatised atomics: a gang collects its updates of a small target in bins in shared memory.

use crate::facts::ranges::greatest;
use crate::facts::{Facts, Footprint};
use accc_ir::nest::{Access, AccessKind, Base, Form, Nest, Origin};
use accc_ir::schedule::{Bins, Group, PrivatizedAtomics};
use accc_ir::{AccessId, BaseId, LoopId};
use accc_machine::atomics::{BIN_BYTES, MANY_BINS, copies};
use accc_machine::memory::SharedBudget;

/// For the kernel of `root`, whose outermost group is `group`.
pub fn privatize(
    facts: &Facts<'_>,
    root: Option<LoopId>,
    group: &Group,
    budget: &mut SharedBudget,
) -> Vec<PrivatizedAtomics> {
    let nest = facts.nest;
    let updated: Footprint<'_> = nest.accesses_in(group.loops[0]).filter(|it| it.kind == AccessKind::Atomic).collect();
    let bases = updated.0.into_keys().filter(|_| nest.calls_under(root).next().is_none());
    let mut all: Vec<PrivatizedAtomics> = bases.filter_map(|base| candidate(facts, root, group, base)).collect();
    let share = BIN_BYTES.min(budget.left()) / all.len().max(1) as u64;
    all.retain_mut(|atomics| {
        let slots = share / atomics.element_bytes(nest);
        atomics.bins = match atomics.bins {
            Bins::Fixed { elements, .. } => Bins::Fixed { elements, copies: copies(elements, slots) },
            Bins::AtLaunch { .. } => Bins::AtLaunch { slots },
        };
        atomics.bins.slots() > 0 && budget.take(atomics.bytes(nest)).is_some()
    });
    all
}

pub fn has_many_bins(atomics: &PrivatizedAtomics) -> bool {
    atomics.bins.slots() >= MANY_BINS
}

/// The kernel must only update the target, in the group and in one way, at places that many iterations share.
fn candidate(facts: &Facts<'_>, root: Option<LoopId>, group: &Group, base: BaseId) -> Option<PrivatizedAtomics> {
    let nest = facts.nest;
    let (own, others): (Vec<_>, Vec<_>) = nest.accesses_under(root).partition(|(_, access)| access.base == base);
    let (first, size) = (own[0].1, own[0].1.bytes.as_constant()? as u64);
    let is_shared_update = |&(_, access): &(AccessId, &Access)| {
        let mut loops = access.offset.symbols().filter_map(|symbol| nest.indexed_loop(symbol));
        matches!(access.form, Form::Update(..))
            && access.form == first.form
            && nest.within(access.inside, group.loops[0])
            && access.offset.terms().all(|(_, coefficient)| coefficient % size as i64 == 0)
            && !loops.any(|id| group.loops.contains(&id))
    };
    if size < 4 || nest.bases[base].escapes || !own.iter().all(is_shared_update) {
        return None;
    }
    let (updated, others): (Footprint<'_>, Footprint<'_>) =
        (own.iter().map(|it| it.1).collect(), others.iter().map(|it| it.1).collect());
    let (bins, answer) = match target_bytes(facts, root, &own)? {
        Some(bytes @ ..=BIN_BYTES) => {
            let elements = bytes.div_ceil(size).max(1);
            // Until the bins are emptied, any other way to their elements would find old values.
            let whole = Access::new(None, first.kind, base, 0.into(), ((elements * size) as i64).into());
            let covered = Access { class: first.class, ..whole };
            (Bins::Fixed { elements, copies: 1 }, facts.stay_apart(&[&covered].into_iter().collect(), &others, root))
        }
        Some(_) => return None,
        None => (bins_of_unknown_target(nest, &own, size), facts.stay_apart(&updated, &others, root)),
    };
    Some(PrivatizedAtomics { accesses: own.iter().map(|&(id, _)| id).collect(), bins, checks: answer.checks()? })
}

/// Bins that cover all that narrow subscripts can reach, as bytes do, spare each update the test of its place.
fn bins_of_unknown_target(nest: &Nest, updates: &[(AccessId, &Access)], size: u64) -> Bins {
    let end = updates.iter().try_fold(1, |end, (_, it)| Some(greatest(nest, &(&it.offset + &it.bytes))?.max(end)));
    let covering = |end: u64| Bins::Fixed { elements: end.div_ceil(size), copies: 1 };
    end.filter(|&end| end <= BIN_BYTES).map_or(Bins::AtLaunch { slots: 0 }, covering)
}

/// Whether a pointer that is loaded, such as a member, can be read once for the whole kernel.
fn is_fixed_pointer(facts: &Facts<'_>, root: Option<LoopId>, base: &Base) -> bool {
    let writes = facts.writes_under(root);
    // The launch reads it too, and a queue must not wait for that.
    base.on_host
        && facts.compute().is_some_and(|compute| compute.directive.queue.is_none())
        && base.reads.iter().all(|&read| !facts.may_change(&writes, &facts.nest.accesses[read]))
}

/// `None` unless the target is known when the kernel starts; then its size, if that is known.
fn target_bytes(facts: &Facts<'_>, root: Option<LoopId>, accesses: &[(AccessId, &Access)]) -> Option<Option<u64>> {
    let base = &facts.nest.bases[accesses[0].1.base];
    let ends: Option<Vec<i64>> = accesses.iter().map(|(_, it)| (&it.offset + &it.bytes).as_constant()).collect();
    let by_subscripts = ends.and_then(|ends| ends.into_iter().max()).map(|end| end.max(1) as u64);
    let variable = match base.origin {
        Origin::Object(id) | Origin::Target(id) => &facts.region?.variables[id],
        Origin::Loaded { .. } => return is_fixed_pointer(facts, root, base).then_some(by_subscripts),
        Origin::Local { .. } | Origin::Global(_) | Origin::Unknown => return None,
    };
    let by_type = || (!variable.ty.is_pointer()).then_some(variable.ty.size).filter(|&size| size > 0);
    let by_clause = || variable.mentions.iter().find_map(|&(item, _)| facts.program.item_type(item).end);
    Some(by_subscripts.or_else(by_type).or_else(by_clause))
}
