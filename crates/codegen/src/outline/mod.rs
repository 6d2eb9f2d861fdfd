//! From markers in host functions to one plain function for each compute region.

mod atomic;
mod hold;
mod inline;
mod lifetimes;
mod normalize;
mod privatize;
mod reduction;
mod references;
mod template;
mod thread_locals;

pub(crate) use atomic::lower_atomics;
pub use hold::{hold, try_holding};
pub use lifetimes::mark_lifetimes;
pub use normalize::{normalize, renormalize};
pub use privatize::privatize;
pub(crate) use privatize::{is_by_value, section};
pub use reduction::{expand_small_reductions, span_gangs};
pub(crate) use template::inherit_processor;
pub use template::{Template, duplicate, outline};
pub use thread_locals::name_thread_locals_directly;
