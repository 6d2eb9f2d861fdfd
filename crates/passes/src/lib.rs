//! The analyses and decisions, on the typed IR alone.

#![forbid(unsafe_code)]

mod advice;
mod applied;
mod atomics;
mod attributes;
mod cache;
mod check;
mod conflicts;
mod facts;
mod fission;
mod gangs;
mod homes;
mod launch;
mod laziness;
mod levels;
mod mapping;
mod places;
mod prefetch;
mod remarks;
mod reuse;
mod schedule;
mod sections;
mod sizes;
mod split;
mod tiling;
pub mod transform;
mod verdicts;
mod versioning;
mod versions;
mod work;

pub use applied::applied_optimizations;
pub use attributes::{assign_attributes, find_stale_scalars};
pub use check::{check, check_rows, warn_of_lost_values, warn_of_orphans};
pub use facts::Answer;
pub use laziness::laziness;
pub use places::{can_hold, holdable_places};
pub use remarks::remarks;
pub use schedule::{schedule_region, schedule_routine};
pub use sections::infer_sections;
pub use versioning::{NoOverlap, no_overlap_version};
