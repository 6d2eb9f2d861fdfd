//! The one source of facts about a region. Every optimisation takes its legality from here.
//!
//! | question | module |
//! | --- | --- |
//! | May these accesses overlap? | [`alias`], [`subscripts`], [`scalars`] |
//! | Does this memory change here? | [`invariance`] |
//! | Are this loop's iterations independent? | [`dependence`] |
//! | How often does it run, and what is a value's range? | [`ranges`], [`strides`] |
//! | Which bytes do accesses reach? | [`extents`], [`coverage`] |
//! | Which way does an iteration take, and what may run in lock step? | [`path`], [`interior`], [`lock_step`] |
//! | What may the host read for a launch? | [`host`] |
//! | What can the program tell of its threads? | [`threads`] |
//!
//! What is not known gets the unsafe answer.

mod alias;
mod coverage;
mod dependence;
mod extents;
mod host;
mod interior;
mod invariance;
mod lock_step;
pub mod path;
pub mod ranges;
pub mod scalars;
pub mod strides;
mod subscripts;
mod threads;

pub use alias::Footprint;
pub use extents::bounds;

use accc_ir::check::Check;
use accc_ir::nest::Nest;
use accc_ir::options::Options;
use accc_ir::program::{Program, Region};

#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub program: &'a Program,
    pub nest: &'a Nest,
    /// A routine has none, and so can check nothing at launch.
    pub region: Option<&'a Region>,
    pub options: &'a Options,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Yes,
    /// Yes, if these hold at launch.
    If(Vec<Check>),
    No,
}

impl Answer {
    /// What must be checked, unless the answer is no.
    pub fn checks(self) -> Option<Vec<Check>> {
        match self {
            Self::Yes => Some(Vec::new()),
            Self::If(checks) => Some(checks),
            Self::No => None,
        }
    }
}

impl<'a> Facts<'a> {
    pub fn of_region(program: &'a Program, region: &'a Region, options: &'a Options) -> Self {
        Self { program, nest: &region.nest, region: Some(region), options }
    }

    /// The facts about a changed copy of the nest.
    pub fn about<'b>(&self, nest: &'b Nest) -> Facts<'b>
    where
        'a: 'b,
    {
        Facts { nest, ..*self }
    }
}
