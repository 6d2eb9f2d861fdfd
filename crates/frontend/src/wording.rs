//! The parts that messages are made of.

use accc_diagnostics::{Diagnostic, Remedy, Span};

/// An error with its cause.
pub fn error_at(span: &Span, title: impl Into<String>, label: impl Into<String>) -> Diagnostic {
    Diagnostic::error(title).label(span, label)
}

/// Adds the nearest of `known` as help, if one is near. The first label marks what is written.
pub fn suggest<'a>(diagnostic: Diagnostic, written: &str, known: impl IntoIterator<Item = &'a str>) -> Diagnostic {
    let word = written.to_lowercase();
    let nearest = known.into_iter().map(|known| (strsim::osa_distance(&word, known), known)).min_by_key(|pair| pair.0);
    match nearest {
        Some((distance, known)) if distance <= word.len().div_ceil(3) => {
            let remedy = diagnostic.labels.first().map(|(span, _)| Remedy::respell(span, written, known));
            diagnostic.help(format!("did you mean `{known}`?")).remedy(remedy)
        }
        _ => diagnostic,
    }
}

/// "`a`, `b` or `c`".
pub fn alternatives<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let words: Vec<String> = words.into_iter().map(|word| format!("`{word}`")).collect();
    match words.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        _ => words.concat(),
    }
}

pub const CONTINUE_THE_LINE: &str = "to continue a directive on the next line, end this one with `\\`";
