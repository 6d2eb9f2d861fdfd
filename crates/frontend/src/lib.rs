//! From a source file to bitcode in which marker calls stand for the directives.
//!
//! The phases read top to bottom: preprocess, parse, resolve, check, rewrite, compile. A faulty directive is reported
//! and left out, and the rest goes on, so that one run finds every error.

#![forbid(unsafe_code)]

mod align;
mod check;
mod clang;
mod macros;
mod messages;
mod pragma;
mod request;
mod resolve;
mod rewrite;
mod sources;
mod spelling;

use accc_abi::module_flags;
use accc_diagnostics::{Diagnostic, Diagnostics};
use accc_syntax::Tokens;
use accc_syntax::statement::Tree;
use memchr::memmem;

use crate::clang::Clang;
pub use crate::request::{Error, Language, Request, Translation};
use crate::sources::Sources;

/// The preprocessed file, and the statements of its functions that hold directives.
struct Unit {
    tokens: Tokens,
    tree: Tree,
}

/// Adds its messages to `diagnostics` in the order of their places.
pub fn translate(request: &Request, diagnostics: &mut Diagnostics) -> Result<Translation, Error> {
    let mut found = Diagnostics::default();
    let translation = run_phases(request, &mut found);
    let mut in_order: Vec<&Diagnostic> = found.iter().collect();
    in_order.sort_by_key(|diagnostic| diagnostic.labels.first().map(|(span, _)| span));
    in_order.into_iter().for_each(|diagnostic| diagnostics.push(diagnostic.clone()));
    translation
}

fn run_phases(request: &Request, diagnostics: &mut Diagnostics) -> Result<Translation, Error> {
    let mut clang = Clang::new(request);
    check::text::is_text(request.input, diagnostics)?;
    let (mut tokens, mut has_warnings) = clang.preprocess()?;
    if uses_restrict_of_c(&tokens) {
        clang.allows_restrict = true;
        (tokens, has_warnings) = clang.preprocess()?;
    }
    // A file that only calls the API still says which devices the program is built for.
    let is_plain = [&b"#pragma acc"[..], b"acc_get_num_devices"]
        .iter()
        .all(|sign| memmem::find(&tokens.text, sign).is_none() && !clang.allows_restrict);
    if let Err(error) = tokens.pair_brackets() {
        return reject(&clang, check::text::bracket_error(&tokens, error), diagnostics);
    }
    if is_plain && !request.options.routine_seq && request.options.module_flags & module_flags::CHECK == 0 {
        return Ok(Translation::Plain);
    }

    let mut sources = Sources::new(tokens.is_cxx);
    sources.restore_columns(&mut tokens);
    let pragmas = pragma::read_all(&tokens, &mut sources, &clang, diagnostics)?;
    let unit = match Tree::parse(&tokens, |at| pragma::governs(&pragmas, &tokens, at)) {
        Ok(tree) => Unit { tokens, tree },
        Err(fault) => return reject(&clang, check::text::structure_error(&tokens, fault), diagnostics),
    };

    let mut sites: Vec<_> =
        pragmas.iter().filter_map(|pragma| resolve::site(request, &unit, pragma, diagnostics)).collect();
    check::nesting::check(&unit, &mut sites, diagnostics);
    check::jumps::check(&unit, &sites, diagnostics);
    resolve::routine::check_names(&unit, &sites, diagnostics);

    let (rewritten, directives) = rewrite::rewrite(&unit, sites, diagnostics);
    let (bitcode, compiled) = clang.compile(&rewritten.text)?;
    let is_clean = compiled.status.success() && compiled.stderr.is_empty() && !has_warnings;
    if !is_clean {
        messages::explain(&clang, &rewritten, &compiled, diagnostics)?;
    }
    if diagnostics.has_errors() { Err(Error::Rejected) } else { Ok(Translation::Marked { bitcode, directives }) }
}

/// nvc++ takes `restrict` for a keyword. accc does only where C++ has no other reading, so that it can still be a name.
fn uses_restrict_of_c(tokens: &Tokens) -> bool {
    let qualifies = |at| tokens.word(at) == "restrict" && tokens.word_before(at) == "*" && tokens.is_identifier(at + 1);
    tokens.is_cxx && tokens.all().any(qualifies)
}

/// Gives up on a file whose structure cannot be followed.
fn reject(clang: &Clang, refusal: check::text::Refusal, diagnostics: &mut Diagnostics) -> Result<Translation, Error> {
    if !(refusal.clang_may_explain && clang.report_errors()?) {
        diagnostics.push(refusal.diagnostic);
    }
    Err(Error::Rejected)
}

/// An error with its cause.
fn error_at(span: &accc_diagnostics::Span, title: impl Into<String>, label: impl Into<String>) -> Diagnostic {
    Diagnostic::error(title).label(span, label)
}
