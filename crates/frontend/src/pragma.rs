//! Each `#pragma acc` line: expanded, parsed, and with the place of every token. Syntax errors are worded here.

use accc_diagnostics::{Diagnostic, Diagnostics, Remedy, Severity, Span};
use accc_syntax::directive::{self, Directive, Fault};
use accc_syntax::names::{ClauseName, DIRECTIVES, DirectiveName, Shape, clauses};
use accc_syntax::{BracketError, DEEPEST_BRACKETS, TokenKind, TokenRange, Tokens};

use crate::allowed::allowed;
use crate::clang::Clang;
use crate::macros;
use crate::request::{Error, Strictness};
use crate::sources::{self, Sources};
use crate::tolerance;
use crate::wording::{CONTINUE_THE_LINE, error_at, suggest};

pub struct Pragma {
    /// Its token in the preprocessed file.
    pub at: usize,
    /// What follows `#pragma acc`.
    pub tokens: Tokens,
    /// `None` if its name is unknown.
    pub directive: Option<Directive>,
    /// Some clause was reported and left out.
    pub has_faults: bool,
    /// Its name is unknown, and no statement depends on what it means.
    pub is_ignored: bool,
    /// From the `#` to the end of the directive's name.
    pub span: Span,
    spans: Vec<Span>,
}

pub fn read_all(
    tokens: &Tokens,
    sources: &mut Sources,
    clang: &Clang,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<Pragma>, Error> {
    let places: Vec<usize> = tokens.all().filter(|&at| tokens.kind(at) == Some(TokenKind::Directive)).collect();
    let texts = macros::expand(tokens, &places, clang, diagnostics)?;
    let pragmas = places.into_iter().zip(texts).map(|(at, mut text)| {
        let (directive, faults) = directive::parse(&mut text);
        let (hash, spans) = sources.directive_spans(tokens, at, &text);
        let words = directive.as_ref().map_or(1, |directive| directive.spelling.split(' ').count());
        let span = sources::join(&hash, spans.get(words - 1).unwrap_or(&hash));
        let mut pragma = Pragma { at, tokens: text, directive, has_faults: false, is_ignored: false, span, spans };
        if let Some(error) = pragma.swapped_words() {
            diagnostics.push(error);
            return Pragma { directive: None, has_faults: true, ..pragma };
        }
        for fault in faults {
            match clang.request.strictness {
                Strictness::Tolerant if pragma.is_shape() => pragma.is_ignored = true,
                strictness => diagnostics.push(pragma.report(fault, tokens.word_before(at), strictness)),
            }
        }
        pragma.note_old_spellings(diagnostics);
        pragma
    });
    Ok(pragmas.collect())
}

impl Pragma {
    pub fn name(&self) -> Option<DirectiveName> {
        self.directive.as_ref().map(|directive| directive.name)
    }

    pub fn is_shape(&self) -> bool {
        self.tokens.word(0) == "shape"
    }

    /// The place of some of its tokens. Past the end, that of the last.
    pub fn span_of(&self, range: TokenRange) -> Span {
        let place = |index: usize| self.spans.get(index).or(self.spans.last()).unwrap_or(&self.span);
        sources::join(place(range.start), place(range.end.saturating_sub(1)))
    }

    pub fn span_at(&self, index: usize) -> Span {
        self.span_of(index..index + 1)
    }

    pub fn code(&self, range: TokenRange) -> String {
        sources::code(&self.tokens, range)
    }

    /// The value of an expression that is one integer literal.
    pub fn literal(&self, expression: TokenRange) -> Option<i64> {
        let text = self.tokens.compact(self.tokens.without_parentheses(expression));
        text.trim_end_matches(['u', 'U', 'l', 'L']).parse().ok()
    }

    /// `before` is the token before the directive.
    fn report(&mut self, fault: Fault, before: &str, strictness: Strictness) -> Diagnostic {
        let error = self.describe(fault);
        match (fault, self.name()) {
            (Fault::UnknownDirective, _) if tolerance::may_ignore_directive(&self.tokens, before) => {
                self.is_ignored = true;
                tolerance::excuse(error, strictness, "the directive is ignored")
            }
            (Fault::UnknownClause(at), Some(name)) if tolerance::may_ignore_clause(&self.tokens, name, at) => {
                tolerance::excuse(error, strictness, "the clause is ignored")
            }
            _ => {
                self.has_faults = true;
                error
            }
        }
    }

    /// The error for `data update`, `data enter` and `data exit`, whose words are those of another directive.
    fn swapped_words(&self) -> Option<Diagnostic> {
        let meant = match [0, 1].map(|at| self.tokens.word(at)) {
            ["data", "update"] => "update",
            ["data", "enter"] => "enter data",
            ["data", "exit"] => "exit data",
            _ => return None,
        };
        let (span, written) = (self.span_of(0..2), self.tokens.compact(0..2));
        let error = error_at(&span, format!("unknown directive `{written}`"), "not part of OpenACC");
        Some(error.help(format!("did you mean `acc {meant}`?")).remedy(Remedy::respell(&span, &written, meant)))
    }

    fn describe(&self, fault: Fault) -> Diagnostic {
        let word = |index| self.tokens.word(index);
        match fault {
            Fault::UnknownDirective if self.tokens.list.is_empty() => {
                error_at(&self.span, "`#pragma acc` needs a directive", "nothing follows")
                    .help("name one, such as `parallel loop`")
            }
            Fault::UnknownDirective => {
                let is_phrase = matches!(word(0), "enter" | "exit") || (word(0) != "end" && word(1) == "data");
                let words = 0..1 + usize::from(is_phrase && word(2) != "(" && self.tokens.is_identifier(1));
                let name = self.tokens.compact(words.clone());
                let error =
                    error_at(&self.span_of(words), format!("unknown directive `{name}`"), "not part of OpenACC");
                match &*name {
                    "enter" | "exit" => {
                        let remedy = Remedy::respell(&self.span_at(0), &name, &format!("{name} data"));
                        error.help(format!("did you mean `{name} data`?")).remedy(remedy)
                    }
                    "end" => error.help("in C and C++ a construct ends with its statement: use braces"),
                    _ => suggest(error, &name, DIRECTIVES.iter().map(|(_, name)| name.spelling())),
                }
            }
            Fault::UnknownClause(at) if self.tokens.is_identifier(at) => {
                let error =
                    error_at(&self.span_at(at), format!("unknown clause `{}`", word(at)), "not part of OpenACC");
                let name = self.name();
                let takes_loop = at == 1 && name.is_some_and(DirectiveName::is_compute);
                if takes_loop && matches!(word(at), "for" | "do") {
                    let remedy = Remedy::respell(&self.span_at(at), word(at), "loop");
                    return error.help(format!("did you mean `{} loop`?", word(0))).remedy(remedy);
                }
                let fitting = clauses().filter(|(_, clause)| name.is_some_and(|name| allowed(name, *clause)));
                suggest(error, word(at), fitting.map(|(spelling, _)| spelling).chain(takes_loop.then_some("loop")))
            }
            Fault::UnknownClause(at) => error_at(
                &self.span_at(at),
                format!("expected a clause, found `{}`", word(at)),
                "a clause starts with its name",
            ),
            Fault::Brackets(BracketError::Unclosed(at)) => {
                error_at(&self.span_at(at), format!("this `{}` is never closed", word(at)), "opened here")
                    .help(CONTINUE_THE_LINE)
            }
            Fault::Brackets(BracketError::Unopened(at)) => {
                error_at(&self.span_at(at), format!("this `{}` closes nothing", word(at)), "unmatched")
            }
            Fault::Brackets(BracketError::TooDeep(at)) => {
                error_at(&self.span_at(at), format!("brackets nest more than {DEEPEST_BRACKETS} deep"), "too deep")
            }
            Fault::Unexpected { at, clause, name } => {
                let error = if at == clause + 1 && word(at) != "(" {
                    error_at(&self.span_at(clause), format!("`{}` needs an argument", word(clause)), "no `(` follows")
                } else if name.shape() == Shape::Bare {
                    error_at(&self.span_at(at), format!("`{}` takes no argument", word(clause)), "unexpected")
                } else {
                    error_at(
                        &self.span_at(at),
                        format!("unexpected `{}` in `{}`", word(at), word(clause)),
                        "unexpected",
                    )
                };
                error.help(format!("write it as in `{}{}`", word(clause), example(name)))
            }
        }
    }

    fn note_old_spellings(&self, diagnostics: &mut Diagnostics) {
        let Some(directive) = &self.directive else { return };
        let mut note = |span: &Span, old: &str, new: &str| {
            let title = format!("`{old}` is a spelling from before OpenACC");
            diagnostics.push(Diagnostic::new(Severity::Note, title).label(span, format!("read as `{new}`")));
        };
        match directive.spelling {
            "reflected" => note(&self.span, "reflected", "declare present"),
            old if old != directive.name.spelling() => note(&self.span, old, directive.name.spelling()),
            _ => {}
        }
        for clause in directive.clauses.iter().filter(|clause| self.tokens.word(clause.tokens.start) == "local") {
            note(&self.span_at(clause.tokens.start), "local", "create");
        }
    }
}

/// Well-formed arguments for a clause.
pub fn example(name: ClauseName) -> &'static str {
    match name {
        ClauseName::Default => "(present)",
        ClauseName::DeviceType => "(nvidia)",
        ClauseName::If | ClauseName::OnSelf => "(n > 1000)",
        ClauseName::Tile => "(32, 4)",
        ClauseName::Bind | ClauseName::Routine => "(name)",
        ClauseName::Gang => "(dim:2)",
        ClauseName::Vector | ClauseName::VectorLength => "(128)",
        _ => match name.shape() {
            Shape::Bare => "",
            Shape::Variables => "(x, a[0:n])",
            Shape::Reduction => "(+:sum)",
            Shape::Wait => "(1, 2)",
            Shape::Arguments | Shape::OptionalArguments => "(2)",
        },
    }
}
