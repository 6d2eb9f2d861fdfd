//! Finds the loops that a directive calls independent, though their iterations plainly update one place.
//!
//! OpenACC promises nothing for these. accc gives them the serial result, and says which clause is missing.

use crate::facts::Facts;
use accc_diagnostics::{Diagnostic, Remedy};
use accc_ir::nest::{Access, AccessKind, CarriedKind, Nest};
use accc_ir::{AccessId, BaseId, LoopId, Polynomial, SymbolId};
use std::collections::HashMap;

/// The stores of a loop to places that all its iterations read and change.
pub fn shared_updates<'a>(facts: &Facts<'a>, id: LoopId) -> Vec<&'a Access> {
    let nest = facts.nest;
    let mut first_reads: HashMap<(BaseId, &Polynomial), AccessId> = HashMap::new();
    for (read, access) in nest.accesses_under(Some(id)).filter(|(_, access)| access.kind == AccessKind::Read) {
        first_reads.entry((access.base, &access.offset)).or_insert(read);
    }
    let is_update = |&(store, write): &(AccessId, &Access)| {
        // Under a test, a store that comes first may be that of the one iteration which uses the place.
        let is_read = |&read: &AccessId| read < store || is_sure(nest, write, id);
        write.kind == AccessKind::Write
            && nest.within(write.value_varies_in, id)
            && first_reads.get(&(write.base, &write.offset)).is_some_and(is_read)
            && is_common_place(nest, write, id)
    };
    nest.accesses_under(Some(id)).filter(is_update).map(|(_, write)| write).collect()
}

/// Whether the iterations of a loop make an access at the same addresses, and more than one may do so.
pub fn is_common_place(nest: &Nest, access: &Access, id: LoopId) -> bool {
    let base = &nest.bases[access.base];
    // An inner loop's index takes the same values in each, unless a test shares them out.
    let is_alike = |inner: LoopId| {
        let starts_alike = nest.loops[inner].range.as_ref().is_some_and(|range| nest.is_invariant(&range.first, id));
        inner != id && starts_alike && is_sure(nest, access, id)
    };
    let is_steady =
        |symbol: SymbolId| nest.is_invariant(&symbol.into(), id) || nest.indexed_loop(symbol).is_some_and(is_alike);
    !nest.within(base.varies_in, id) && access.offset.symbols().all(is_steady) && !happens_once(nest, access, id)
}

fn is_sure(nest: &Nest, access: &Access, id: LoopId) -> bool {
    nest.around(access.inside).take(access.sure_in).any(|outer| outer == id)
}

/// Whether the loop has one iteration, or a test such as `i == 0` leaves the access to one.
fn happens_once(nest: &Nest, access: &Access, id: LoopId) -> bool {
    let Some(range) = &nest.loops[id].range else { return false };
    let picks = |value: &Polynomial| {
        let parts = value.split(range.index);
        parts.is_some_and(|(factor, rest)| factor.as_constant() == Some(1) && nest.is_invariant(&rest, id))
            && access.conditions.iter().any(|other| other.value == -value)
    };
    range.constant_count().is_some_and(|count| count <= 1) || access.conditions.iter().any(|it| picks(&it.value))
}

/// A place that scalar promotion has taken out of memory, and that turned out to be no reduction.
pub fn promoted_recurrence(nest: &Nest, id: LoopId) -> Option<&str> {
    let mut carried = nest.loops[id].carried.iter();
    carried.find(|it| it.promoted && it.kind == CarriedKind::Recurrence).map(|it| it.name.as_str())
}

/// `outcome` says what becomes of the loop.
pub fn warn_of_update(facts: &Facts<'_>, id: LoopId, write: &Access, outcome: &str) -> Diagnostic {
    let (nest, place) = (facts.nest, facts.place_name(write));
    // An iteration that also looks at the place needs the order of the updates.
    let is_only_use = nest.accesses_in(id).all(|it| it.base != write.base || it.span.line == write.span.line);
    let is_reset = nest.accesses_in(id).any(|it| it.base == write.base && it.writes() && it.folds.is_none());
    let (help, remedy) = match write.folds.filter(|_| is_only_use && !is_reset) {
        Some(operator) if nest.is_invariant(&write.offset, id) && !place.contains("...") => {
            let clause = format!("reduction({operator}:{place})");
            let directive = facts.governor(id).map(|(construct, _)| construct.directive.span.clone());
            (format!("add `{clause}` to the loop's directive"), directive.map(|span| Remedy::Clause(span, clause)))
        }
        Some(_) => {
            ("put `#pragma acc atomic update` before the update".into(), Some(Remedy::Atomic(write.span.clone())))
        }
        None => ("a temporary must be `private`, and a loop that needs its order `seq`".into(), None),
    };
    Diagnostic::warning(format!("the iterations of this loop all update `{place}`, so {outcome}"))
        .label(&nest.loops[id].span, "a directive calls this loop independent")
        .label(&write.span, "updated here")
        .help(help)
        .remedy(remedy)
}
