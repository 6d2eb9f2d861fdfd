//! Deep copy: the device copies of what lies behind the pointers in present data.
//!
//! The compiler says which pointers device code follows from each object (`reach`), and `target` reads where one leads.
//! `walk` goes along them and finds what the device lacks, `place` gives that a home, and `stream` moves it, many blocks
//! in one transfer. `store` keeps the books, `release` finds what is no longer led to, and `clauses` ties all this to
//! the data actions. `share` spreads the passes over long lists among threads.
//!
//! Such a *block* is not in the present table, and counts no references of the program's: it lives as long as a pointer
//! in present data leads to it. The program's own mappings come first. A block that no region has used yet gives way to
//! a clause that maps the same memory, and any other gets an entry when a clause names it.

mod clauses;
mod explain;
pub mod heap;
mod index;
mod place;
pub mod reach;
mod refresh;
mod release;
mod share;
mod slot;
mod store;
mod stream;
mod target;
mod walk;

pub use explain::with_unfollowed;
pub use store::Store;

use super::Work;
use super::present::Table;

/// What a directive's deep copies work with. The store is taken out of the table meanwhile.
struct Deep<'a> {
    work: &'a mut Work,
    table: &'a mut Table,
    store: &'a mut Store,
}
