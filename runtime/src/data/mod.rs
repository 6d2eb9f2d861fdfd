//! The data environment (OpenACC 3.3, sections 2.6 and 2.7).
//!
//! `section` cuts a clause into pieces, `blocks` groups them, `actions` and `transfer` apply them to a device, `present`
//! keeps the books, `deep` follows pointers, and `explain` words what goes wrong.

mod actions;
mod blocks;
mod declare;
pub mod deep;
pub mod explain;
mod holders;
pub mod lazily;
mod ordered;
pub mod present;
mod readable;
mod section;
mod transfer;

pub use actions::{Lifetime, Work};
pub use declare::declare;
pub use section::{Piece, cut};
