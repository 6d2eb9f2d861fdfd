//! Telling the user's own code from the system headers that were inlined into it.

use accc_diagnostics::{Span, is_system_header};
use accc_llvm::{Location, Value};

/// Whether a place is in the program, and not in a system header.
pub fn is_users(location: &Location) -> bool {
    location.line != 0 && !is_system_header(&location.file)
}

/// The innermost place in the user's code that an instruction comes from.
pub(crate) fn user_location(instruction: Value) -> Option<Location> {
    instruction.locations().into_iter().find(is_users)
}

pub(crate) fn span(location: &Location) -> Span {
    Span { file: location.file.as_str().into(), line: location.line, column: location.column, length: 0 }
}

/// The lines of a source file; none if it cannot be read.
pub(crate) fn lines(file: &str) -> Vec<String> {
    String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).lines().map(str::to_owned).collect()
}
