//! Runs accc's and Clang's steps without starting new programs.
//!
//! Starting Clang's program takes longer than compiling a small file, and so does touching its pages again. So
//! the driver forks once for each file, and all steps for that file run in the fork.

#![deny(clippy::undocumented_unsafe_blocks)]

pub mod clang;
mod fork;

pub use fork::{Fork, STOP_SIGNALS, is_ignored};
