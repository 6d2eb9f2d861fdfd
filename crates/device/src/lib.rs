//! Turns ordinary host LLVM IR into code that a device can run.
//!
//! [`extract`] cuts the host module down to what the kernels reach. After SIMT lowering, [`prepare`] makes that module
//! stand alone and reports what cannot run on a device, so every target gives the same errors. [`nvptx`] and
//! [`emulated`] then each finish a copy of it.

#![forbid(unsafe_code)]

mod alignment;
mod check;
mod dispatch;
mod emulated;
mod extract;
mod failure;
mod graph;
mod growth;
mod imports;
mod indirect;
mod libm;
mod library;
mod names;
mod numbers;
mod nvptx;
mod part;
mod partition;
mod prepare;
pub mod primitive;
mod print;
mod report;
mod source;
mod threads;
mod x86;

pub use emulated::{Emulated, emulated, host};
pub use extract::{extract, share_with_host};
pub use failure::{REALLOCATION_REASON, mark_reallocation};
pub use growth::{Exceptions, limit_growth};
pub use imports::Import;
pub use indirect::Targets as IndirectCalls;
pub use library::{is_builtin, is_pure};
pub use names::{demangle, routine_symbol};
pub use nvptx::{
    CARRIED_SECTION, Carried, CudaCallers, CudaCode, Emitted, Image, ImagePlan, Nvptx, Spill, join, nvptx,
    with_providers,
};
pub use partition::partition_long_functions;
pub use prepare::{Interface, Prepared, Root, prepare};
pub use report::note_copies;
pub use source::is_users;
