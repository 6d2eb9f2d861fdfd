//! The passes that rewrite a region's statements, so that many wordings of a computation meet in one form.
//!
//! Each takes the facts about a nest, and returns a changed copy. Its tables need only be good enough to ask the facts
//! about it: the compiler generates the region's function from the copy, and lifts that again.

mod bounds;
mod exchange;
mod fusion;
mod hull;
mod promotion;
mod sinking;
mod uncoalescing;

use crate::facts::Facts;
use accc_abi::module_flags;
use accc_ir::nest::Nest;
use accc_ir::options::{Optimization, Options};
use accc_ir::program::{Program, Region};

/// In the order in which they run. Each is repeated until it finds nothing more.
pub const TRANSFORMS: &[Transform] = &[
    Transform(Optimization::GuardsToBounds, bounds::narrow),
    Transform(Optimization::LoopExchange, exchange::exchange),
    Transform(Optimization::LoopFusion, fusion::fuse),
    Transform(Optimization::ScalarPromotion, promotion::promote),
    Transform(Optimization::LoopUncoalescing, uncoalescing::uncoalesce),
    Transform(Optimization::GuardSinking, sinking::sink),
    Transform(Optimization::RectangularHull, hull::widen),
];

#[derive(Clone, Copy)]
pub struct Transform(pub Optimization, fn(&Facts<'_>) -> Option<Rewritten>);

pub struct Rewritten {
    pub nest: Nest,
    /// For `-Minfo`, each with its line.
    pub remarks: Vec<(u32, String)>,
}

impl Transform {
    pub fn apply(self, program: &Program, region: &Region, options: &Options) -> Option<Rewritten> {
        self.apply_to(&Facts::of_region(program, region, options))
    }

    pub(crate) fn apply_to(self, facts: &Facts<'_>) -> Option<Rewritten> {
        // The checker must see the loops as they were written. A sum in memory would look like a race to it, though.
        let is_checked = facts.options.module_flags & module_flags::CHECK != 0;
        let is_allowed = facts.options.allows(self.0) && (!is_checked || self.0 == Optimization::ScalarPromotion);
        is_allowed.then(|| self.1(facts))?
    }
}
