//! Turns the remedies of a compilation's messages into edits, for `accc --fix` and for editors.

use std::collections::HashMap;
use std::fs;
use std::sync::Arc;

use accc_diagnostics::{Remedy, is_system_header};
use accc_fix::journal::{self, Record};
use accc_fix::{Edit, Fix, Position, Program, Text};

/// A file that remedies concern.
struct Source {
    program: Program,
    text: Vec<u8>,
}

impl Source {
    fn read(name: &str) -> Option<Self> {
        let path = fs::canonicalize(name).ok().filter(|path| path.is_file() && !is_system_header(name))?;
        let text = fs::read(&path).ok()?;
        Some(Self { program: Program::read([Text { name: name.to_owned(), path, bytes: text.clone() }]), text })
    }
}

/// Each file is read once, however many messages are about it.
#[derive(Default)]
pub struct Sources(HashMap<Arc<str>, Option<Source>>);

/// A remedy as edits of the one file that it concerns.
pub struct Cure<'a> {
    record: Record,
    text: &'a [u8],
}

impl<'a> Cure<'a> {
    /// `None` if the text does not show how, as when a macro wrote the directive.
    pub fn of(remedy: &Remedy, sources: &'a mut Sources) -> Option<Self> {
        let span = remedy.span();
        let source = sources.0.entry(span.file.clone()).or_insert_with(|| Source::read(&span.file));
        let Source { program, text } = source.as_ref()?;
        let at = Position { file: &span.file, line: span.line, column: span.column.max(1) };
        let fix: Fix = match remedy {
            Remedy::Respell { old, new, .. } => program.respell(at, old, new),
            Remedy::Clause(_, clause) => program.add_clause(at, clause),
            Remedy::Copy(_, variable) => program.add_variable(at, "copy", variable),
            Remedy::Bounds(_) => program.add_bounds(at),
            Remedy::Braces(_) => program.brace_with_next(at),
            Remedy::Atomic(_) => program.make_atomic(at),
        }?;
        Some(Self { record: Record { fix, sources: program.paths() }, text })
    }

    /// What to do by hand, where that says more than the message's own advice.
    pub fn steps(&self) -> &[String] {
        &self.record.fix.steps
    }

    /// Records the fix, and returns the note that says so.
    pub fn record(&self) -> String {
        match journal::record(&self.record) {
            Ok(()) => "`accc --fix` makes this change".into(),
            Err(cause) => format!("this could not be recorded for `accc --fix`: {cause}"),
        }
    }

    /// The lines of Clang's `-fdiagnostics-parseable-fixits`.
    pub fn parseable(&self) -> String {
        let line = |Edit { name, bytes, text, .. }: &Edit| {
            let (start, end) = (self.place(bytes.start), self.place(bytes.end));
            format!("fix-it:\"{}\":{{{start}-{end}}}:\"{}\"\n", escaped(name), escaped(text))
        };
        self.record.fix.edits.iter().map(line).collect()
    }

    fn place(&self, offset: usize) -> String {
        let mut lines = self.text[..offset].split(|&byte| byte == b'\n');
        let column = lines.next_back().map_or(0, <[u8]>::len) + 1;
        format!("{}:{column}", lines.count() + 1)
    }
}

/// Clang writes bytes outside printable ASCII in octal.
fn escaped(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b'\t' | b'\n' | b'"' | b'\\' => byte.escape_ascii().to_string(),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    text.bytes().map(escape).collect()
}
