//! Finds the fixed places in a region's variables that it may hold in a value from its start to its end.
//!
//! In a parallel loop, reading such a place, folding a value in and writing it back would be a race. As a value it
//! becomes the reduction that the user meant. In `kernels` a scalar also shows its dependences that way.

use crate::conflicts::is_common_place;
use crate::facts::{Answer, Facts, Footprint};
use accc_ir::directive::Kind;
use accc_ir::nest::{Access, Origin};
use accc_ir::options::{Optimization, Options};
use accc_ir::program::{Holding, Place, Program, Region};
use accc_ir::{AccessId, BaseId};
use std::collections::{BTreeMap, BTreeSet};

/// The places that nothing else reaches, as far as can be told now or checked when the region starts.
pub fn holdable_places(program: &Program, region: &Region, options: &Options) -> Vec<Place> {
    let (facts, nest) = (Facts::of_region(program, region, options), &region.nest);
    let mut by_place: BTreeMap<(BaseId, i64), Vec<AccessId>> = BTreeMap::new();
    for (id, access) in nest.accesses.iter().filter(|(_, access)| !access.closing) {
        if let (Origin::Object(_) | Origin::Target(_), Some(offset)) =
            (&nest.bases[access.base].origin, access.offset.as_constant())
        {
            by_place.entry((access.base, offset)).or_default().push(id);
        }
    }
    let place = |((base, offset), accesses): (_, Vec<AccessId>)| {
        let name = facts.array_name(&nest.accesses[accesses[0]]);
        Some(Place { name, base, offset, holding: holding(&facts, &accesses)?, accesses })
    };
    let is_alone = |place: &Place| {
        let [own, others] = footprints(region, std::slice::from_ref(place));
        !nest.bases[place.base].escapes && !may_calls_reach(region, place.base) && facts.can_keep_apart(&own, &others)
    };
    by_place.into_iter().filter_map(place).filter(is_alone).collect()
}

/// Whether `places` are apart from each other, and from all else that the region touches.
pub fn can_hold(program: &Program, region: &Region, options: &Options, places: &[Place]) -> Answer {
    let [own, others] = footprints(region, places);
    Facts::of_region(program, region, options).stay_apart(&own, &others, None)
}

fn footprints<'a>(region: &'a Region, places: &[Place]) -> [Footprint<'a>; 2] {
    let held: BTreeSet<AccessId> = places.iter().flat_map(|place| place.accesses.iter().copied()).collect();
    let accesses = || region.nest.accesses.iter().filter(|(_, access)| !access.closing);
    [true, false].map(|is_held| accesses().filter(|(id, _)| held.contains(id) == is_held).map(|(_, it)| it).collect())
}

fn holding(facts: &Facts<'_>, ids: &[AccessId]) -> Option<Holding> {
    let (nest, region) = (facts.nest, facts.region?);
    let accesses: Vec<&Access> = ids.iter().map(|&id| &nest.accesses[id]).collect();
    let is_uniform = accesses.iter().all(|access| access.is_plain() && access.form == accesses[0].form);
    if !is_uniform || !accesses.iter().any(|access| access.writes() && access.inside.is_some()) {
        return None;
    }
    let is_scalar =
        matches!(nest.bases[accesses[0].base].origin, Origin::Object(id) if region.variables[id].ty.is_scalar());
    let is_repeated = |access: &&Access| {
        nest.around(access.inside).any(|id| facts.is_vouched_for(id) && is_common_place(nest, access, id))
    };
    if accesses.iter().all(is_repeated) && accesses.iter().any(|access| !access.writes()) {
        facts.options.allows(Optimization::MemoryReduction).then_some(Holding::Reduction)
    } else {
        let is_synchronous_kernels = facts.kind() == Some(Kind::Kernels) && facts.compute()?.directive.queue.is_none();
        let has_closing = nest.accesses.values().any(|access| access.closing);
        let is_wanted = is_scalar && is_synchronous_kernels && !has_closing;
        (is_wanted && facts.options.allows(Optimization::CopiedScalars)).then_some(Holding::Value)
    }
}

/// Whether a function that stays a call may use what `base` leads to.
fn may_calls_reach(region: &Region, base: BaseId) -> bool {
    let is_private = matches!(region.nest.bases[base].origin, Origin::Object(id) if crate::facts::scalars::is_private(&region.variables[id]));
    region.nest.calls.iter().any(|call| call.touches_program) && !is_private
}
