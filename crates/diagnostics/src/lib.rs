//! Messages to the user, as plain data, and the one place that renders them.

#![forbid(unsafe_code)]

mod render;

use std::fmt;
use std::sync::Arc;

pub use render::render;

/// A place in one of the user's own files. Lines and byte columns count from 1; column 0 means the whole line.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub file: Arc<str>,
    pub line: u32,
    pub column: u32,
    /// In bytes; 0 means the token that starts there.
    pub length: u32,
}

impl Span {
    pub fn is_in_system_header(&self) -> bool {
        is_system_header(&self.file)
    }
}

/// Goes by the path, since debug information has no mark for this, and MPI's compiler wrappers set none.
pub fn is_system_header(path: &str) -> bool {
    const DIRECTORIES: [&str; 6] =
        ["/usr/include/", "/usr/lib/", "/usr/local/include/", "/include/c++/", "/lib/clang/", "/lib/gcc/"];
    DIRECTORIES.iter().any(|directory| path.contains(directory))
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    Note,
}

/// A change that cures what a message reports. The driver works out its edits from the user's text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// Puts `new` in place of the words `old`, which start at the span.
    Respell { span: Span, old: String, new: String },
    /// Adds a clause to the directive at the span.
    Clause(Span, String),
    /// Names a variable, with its bounds, in a `copy` clause of the directive at the span.
    Copy(Span, String),
    /// Gives the variable of a clause the bounds with which it was allocated.
    Bounds(Span),
    /// Puts braces around the directive at the span and the statement after it.
    Braces(Span),
    /// Makes the statement at the span atomic.
    Atomic(Span),
}

impl Remedy {
    pub fn respell(span: &Span, old: &str, new: &str) -> Self {
        Self::Respell { span: span.clone(), old: old.into(), new: new.into() }
    }

    pub fn span(&self) -> &Span {
        use Remedy::*;
        let (Respell { span, .. } | Clause(span, _) | Copy(span, _) | Bounds(span) | Braces(span) | Atomic(span)) =
            self;
        span
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub title: String,
    /// The first label is the cause.
    pub labels: Vec<(Span, String)>,
    pub notes: Vec<String>,
    pub help: Option<String>,
    pub remedy: Option<Box<Remedy>>,
}

impl Diagnostic {
    pub fn new(severity: Severity, title: impl Into<String>) -> Self {
        Self { severity, title: title.into(), labels: Vec::new(), notes: Vec::new(), help: None, remedy: None }
    }

    pub fn error(title: impl Into<String>) -> Self {
        Self::new(Severity::Error, title)
    }

    pub fn warning(title: impl Into<String>) -> Self {
        Self::new(Severity::Warning, title)
    }

    pub fn label(mut self, span: &Span, text: impl Into<String>) -> Self {
        self.labels.push((span.clone(), text.into()));
        self
    }

    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.notes.push(text.into());
        self
    }

    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.help = Some(text.into());
        self
    }

    pub fn remedy(mut self, remedy: impl Into<Option<Remedy>>) -> Self {
        self.remedy = remedy.into().map(Box::new);
        self
    }
}

/// Everything that one run has to say. A template's instances repeat a message, so equal ones are kept once.
#[derive(Debug, Default)]
pub struct Diagnostics {
    list: Vec<Diagnostic>,
}

impl Diagnostics {
    pub fn push(&mut self, diagnostic: Diagnostic) {
        if !self.list.contains(&diagnostic) {
            self.list.push(diagnostic);
        }
    }

    pub fn has_errors(&self) -> bool {
        self.list.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Diagnostic> {
        self.list.iter()
    }
}
