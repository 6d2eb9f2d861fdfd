//! Refuses a file that is no text, is cut off, or nests beyond the limits.

use std::io::Read;
use std::path::Path;

use accc_diagnostics::{Diagnostic, Diagnostics};
use accc_syntax::statement::{DEEPEST_STATEMENTS, Fault};
use accc_syntax::{BracketError, DEEPEST_BRACKETS, TokenKind, Tokens};

use crate::clang::io_error;
use crate::request::Error;
use crate::sources::span;
use crate::wording::{CONTINUE_THE_LINE, error_at};

/// Every common binary format has a zero byte this early.
const BYTES_SAMPLED: u64 = 4096;

pub struct Refusal {
    pub diagnostic: Diagnostic,
    /// The fault is likely a mistake in plain C or C++, which Clang words better.
    pub clang_may_explain: bool,
}

pub fn is_text(input: &Path, diagnostics: &mut Diagnostics) -> Result<(), Error> {
    let mut start = Vec::new();
    let file = std::fs::File::open(input).map_err(io_error("read", input))?;
    file.take(BYTES_SAMPLED).read_to_end(&mut start).map_err(io_error("read", input))?;
    if !start.contains(&0) {
        return Ok(());
    }
    diagnostics.push(
        Diagnostic::error(format!("{} is not a text file", input.display()))
            .note("it holds zero bytes")
            .help("if it is source code in UTF-16, save it as UTF-8"),
    );
    Err(Error::Rejected)
}

pub fn bracket_error(tokens: &Tokens, error: BracketError) -> Refusal {
    if let Some(at) = unclosed_directive(tokens) {
        let error = error_at(&span(tokens, at..at + 1), "a bracket of this directive is never closed", "it ends here");
        return Refusal { diagnostic: error.help(CONTINUE_THE_LINE), clang_may_explain: false };
    }
    let (at, title, label) = match error {
        BracketError::TooDeep(at) => (at, format!("brackets nest more than {DEEPEST_BRACKETS} deep"), "too deep"),
        BracketError::Unclosed(at) => (at, format!("this `{}` is never closed", tokens.word(at)), "opened here"),
        BracketError::Unopened(at) => (at, format!("this `{}` closes nothing", tokens.word(at)), "unmatched"),
    };
    let clang_may_explain = !matches!(error, BracketError::TooDeep(_));
    Refusal { diagnostic: error_at(&span(tokens, at..at + 1), title, label), clang_may_explain }
}

/// The rest of such a directive is likely to be on the next line, where it is taken for code.
fn unclosed_directive(tokens: &Tokens) -> Option<usize> {
    let is_open = |text: &str| text.matches(['(', '[']).count() > text.matches([')', ']']).count();
    tokens.all().find(|&at| tokens.kind(at) == Some(TokenKind::Directive) && is_open(tokens.word(at)))
}

pub fn structure_error(tokens: &Tokens, fault: Fault) -> Refusal {
    let (Fault::TooDeep(at) | Fault::Unexpected(at)) = fault;
    let place = span(tokens, at..at + 1);
    let diagnostic = match fault {
        Fault::TooDeep(_) => {
            error_at(&place, format!("statements nest more than {DEEPEST_STATEMENTS} deep"), "too deep")
        }
        _ if tokens.kind(at) == Some(TokenKind::Directive) => {
            error_at(&place, "a directive cannot stand inside a statement", "the statement before it has not ended")
        }
        _ => error_at(&place, format!("unexpected `{}` in a function with directives", tokens.word(at)), "unexpected")
            .help("a directive such as `update` counts as a statement: put braces around a body that holds one"),
    };
    Refusal { diagnostic, clang_may_explain: matches!(fault, Fault::Unexpected(_)) }
}
