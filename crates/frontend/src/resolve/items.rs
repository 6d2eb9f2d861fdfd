//! The variables and sections in clauses.

use std::collections::{HashMap, HashSet};

use accc_abi::targets;
use accc_diagnostics::{Diagnostic, Remedy, Span};
use accc_ir::directive::{Item, Modifiers, ReductionOperator, Role};
use accc_syntax::directive::{Clause, Part, Variable};
use accc_syntax::expression::is_type_keyword;
use accc_syntax::names::ClauseName as C;
use accc_syntax::{TokenKind, TokenRange, scope};

use super::resolver::Resolver;
use crate::site::{Dimension, Subject, When};
use crate::sources;
use crate::wording::{alternatives, error_at};

const OPERATORS: [(&str, ReductionOperator); 9] = [
    ("+", ReductionOperator::Add),
    ("*", ReductionOperator::Multiply),
    ("max", ReductionOperator::Max),
    ("min", ReductionOperator::Min),
    ("&", ReductionOperator::BitAnd),
    ("|", ReductionOperator::BitOr),
    ("^", ReductionOperator::BitXor),
    ("&&", ReductionOperator::And),
    ("||", ReductionOperator::Or),
];

/// A variable in a clause, before it has a role.
pub(super) struct Reference {
    /// The part before any section, for messages and for Clang.
    pub base: String,
    pub code: String,
    /// The sections, as `-Minfo` shows them.
    pub suffix: String,
    pub dimensions: Vec<Dimension>,
    pub span: Span,
}

impl Resolver<'_, '_> {
    pub(super) fn items(&mut self, clause: &Clause) {
        let Some(role) = self.role(clause) else { return };
        let modifiers = if clause.name == C::Reduction { Modifiers::default() } else { self.modifiers(clause) };
        for variable in &clause.variables {
            let Some(mut reference) = self.reference(variable, role) else { continue };
            if role == Role::Private && self.is_declared_by_loops(&reference.base) {
                continue;
            }
            self.apply_parameter_extent(&mut reference, role);
            let when = match role {
                Role::Data(_) => When::OnDevice,
                Role::Cache if self.may_fault(variable) => When::Never,
                _ => When::Always,
            };
            self.add_item(reference, role, modifiers, when);
        }
    }

    /// Such a name is private already, and is not in scope at the directive.
    fn is_declared_by_loops(&self, name: &str) -> bool {
        self.site.loops.iter().any(|&id| self.unit.introduces(id, name))
    }

    pub(super) fn add_item(&mut self, reference: Reference, role: Role, modifiers: Modifiers, when: When) {
        let Reference { base, code, mut suffix, dimensions, span } = reference;
        let has_length = dimensions.iter().map(|dimension| dimension.length.is_some()).collect();
        let subject = if !dimensions.is_empty() {
            Subject::Section { base: code, dimensions }
        } else if base == "this" && self.unit.tokens.is_cxx {
            suffix.push_str("[:1]");
            Subject::Variable("*this".to_owned())
        } else if self.site.statement.is_none() && self.lacks_size(&base, self.pragma.at) {
            self.site.is_deferred = true;
            if self.lacks_size(&base, self.unit.tokens.list.len()) {
                Subject::Unsized(code)
            } else {
                Subject::Variable(code)
            }
        } else {
            Subject::Variable(code)
        };
        let operand = self.call(subject, span.clone(), when);
        if when != When::Never {
            let text = format!("{base}{suffix}");
            self.site.directive.items.push(Item { operand, role, modifiers, text, base, has_length, span });
        }
    }

    /// Whether, at file scope and before the token `end`, `name` is only ever declared as in `extern T name[];`.
    fn lacks_size(&self, name: &str, end: usize) -> bool {
        let tokens = &self.unit.tokens;
        let mut declarators = tokens.top_level(0..end).filter(|&at| tokens.bytes(at) == name.as_bytes()).peekable();
        let is_unsized = |at: usize| {
            let next = tokens.top_level(at + 1..end).find(|&at| tokens.word(at) != "[");
            tokens.word(at + 1) == "[" && tokens.word(at + 2) == "]" && next.is_some_and(|at| tokens.word(at) != "=")
        };
        tokens.enclosing(self.pragma.at).is_none() && declarators.peek().is_some() && declarators.all(is_unsized)
    }

    fn role(&mut self, clause: &Clause) -> Option<Role> {
        match clause.name {
            C::Data(data) => Some(Role::Data(data)),
            C::Private => Some(Role::Private),
            C::Firstprivate => Some(Role::Firstprivate),
            C::Reduction => self.operator(clause.modifiers[0]).map(Role::Reduction),
            _ => Some(Role::Cache),
        }
    }

    fn operator(&mut self, at: usize) -> Option<ReductionOperator> {
        let (word, span) = (self.pragma.tokens.word(at), self.pragma.span_at(at));
        if word == "-" {
            let warning = Diagnostic::warning("OpenACC has no `-` reduction").label(&span, "read as `+`");
            let warning = warning.help("write `+`: partial results are added, also when the loop subtracts");
            self.diagnostics.push(warning.remedy(Remedy::respell(&span, "-", "+")));
            return Some(ReductionOperator::Add);
        }
        OPERATORS.iter().find(|(spelling, _)| *spelling == word).map(|&(_, operator)| operator).or_else(|| {
            let error = error_at(&span, format!("unknown reduction operator `{word}`"), "not an operator of OpenACC");
            self.fail(error.help(format!("use {}", alternatives(OPERATORS.map(|(spelling, _)| spelling)))))
        })
    }

    fn modifiers(&mut self, clause: &Clause) -> Modifiers {
        let (known, copies_in, copies_out): (&[&str], _, _) = match clause.name {
            C::Data(data) => (data.modifiers(), data.copies_in(), data.copies_out()),
            C::Cache => (&["readonly"], false, false),
            _ => (&[], false, false),
        };
        let mut modifiers = Modifiers::default();
        for &at in &clause.modifiers {
            let (word, span) = (self.pragma.tokens.word(at), self.pragma.span_at(at));
            if !known.contains(&word) {
                let error =
                    error_at(&span, format!("`{}` has no modifier `{word}`", clause.name.spelling()), "unknown");
                let fix = if known.is_empty() {
                    "remove it".to_owned()
                } else {
                    format!("it takes {}", alternatives(known.iter().copied()))
                };
                self.diagnostics.push(error.help(fix));
            } else if word == "capture" && self.request.options.targets & (targets::MULTICORE | targets::HOST) != 0 {
                let warning = Diagnostic::warning("`capture` has no effect on the multicore and host devices");
                self.diagnostics.push(warning.label(&span, "there the construct works on the original data"));
            }
            modifiers.zero |= word == "zero";
            modifiers.readonly |= word == "readonly";
            modifiers.always_in |= word == "alwaysin" || (word == "always" && copies_in);
            modifiers.always_out |= word == "alwaysout" || (word == "always" && copies_out);
        }
        modifiers
    }

    fn reference(&mut self, variable: &Variable, role: Role) -> Option<Reference> {
        let (pragma, parts) = (self.pragma, &variable.parts);
        let span = pragma.span_of(variable.tokens.clone());
        let names_data = matches!(role, Role::Data(clause) if !clause.takes_pointers());
        let implies_sections = (self.request.implicit_sections && names_data) || self.repeats_declaration(variable);
        let first_section =
            parts.iter().position(|(_, part)| matches!(part, Part::Section { .. })).unwrap_or(parts.len());
        let subscripts = parts.iter().rev().take_while(|(_, part)| matches!(part, Part::Subscript(_))).count();
        // In `rows[i][0:n]` the subscript chooses a row, with or without implicit sections.
        let split =
            if implies_sections && first_section == parts.len() { parts.len() - subscripts } else { first_section };
        let base = variable.tokens.start..parts.get(split).map_or(variable.tokens.end, |&(start, _)| start);
        let text = pragma.tokens.compact(base.clone());

        let first = pragma.tokens.word(base.start);
        if first == "&" || matches!(pragma.tokens.kind(base.start), Some(TokenKind::Number | TokenKind::Literal)) {
            let error = error_at(&span, format!("`{text}` is not a variable"), "a clause lists variables and sections");
            return self.fail(error.help("name the data itself, as in `x` or `a[first:count]`"));
        }
        if first == "*" && split < parts.len() {
            let error = error_at(&span, "a section cannot be dereferenced", "the section binds more tightly than `*`");
            let remedy = Remedy::respell(&span, &pragma.code(base), &format!("({text})"));
            return self
                .fail(error.help(format!("write `({text})` for a section of what it points to")).remedy(remedy));
        }

        let (mut suffix, mut dimensions) = (String::new(), Vec::new());
        let shown =
            |bound: &Option<TokenRange>| bound.clone().map_or(String::new(), |bound| pragma.tokens.compact(bound));
        for (start, part) in &parts[split..] {
            let (lower, length) = match part {
                Part::Section { lower, length } => {
                    (lower.clone().filter(|lower| pragma.literal(lower.clone()) != Some(0)), length.clone())
                }
                Part::Subscript(length) if implies_sections => (None, Some(length.clone())),
                Part::Subscript(index) => {
                    suffix += &format!("[{}]", pragma.tokens.compact(index.clone()));
                    dimensions
                        .push(Dimension { lower: Some(pragma.code(index.clone())), length: Some("1".to_owned()) });
                    continue;
                }
                Part::Atom => {
                    let rest = pragma.span_of(*start..variable.tokens.end);
                    let error = error_at(
                        &rest,
                        "a section must come last in a variable",
                        "this would name many separate pieces",
                    );
                    let fix = format!(
                        "name `{text}{suffix}` whole, and map what each element points to in a loop of `enter data`"
                    );
                    return self.fail(error.help(fix));
                }
            };
            suffix += &format!("[{}:{}]", shown(&lower), shown(&length));
            let [lower, length] = [lower, length].map(|bound| bound.map(|bound| pragma.code(bound)));
            dimensions.push(Dimension { lower, length });
        }
        Some(Reference { base: text, code: pragma.code(base), suffix, dimensions, span })
    }

    /// Whether a variable is written as it was declared, like `u[3]` for `double u[3]`. No such element exists, and PGI
    /// read it as the whole array.
    fn repeats_declaration(&self, variable: &Variable) -> bool {
        let (tokens, name) = (&self.pragma.tokens, variable.tokens.start);
        let subscript = |(_, part): &(usize, Part)| match part {
            Part::Subscript(index) => Some(tokens.compact(index.clone())),
            _ => None,
        };
        let after_name = variable.parts.iter().filter(|&&(start, _)| start > name);
        let written = after_name.map(subscript).collect::<Option<Vec<_>>>().filter(|written| !written.is_empty());
        written.zip(self.site.statement).is_some_and(|(written, statement)| {
            let declared = self.unit.declared_extents(tokens.word(name), statement);
            declared.into_iter().map(|extent| self.unit.tokens.compact(extent)).eq(written)
        })
    }

    /// A `cache` item is a hint, so evaluating it must not read through a pointer, divide or call.
    fn may_fault(&self, variable: &Variable) -> bool {
        let has_subscript = variable.parts.iter().any(|(_, part)| matches!(part, Part::Subscript(_)));
        let word = |index| self.pragma.tokens.word(index);
        let is_risky = |index: usize| match word(index) {
            "->" | "/" | "%" | "++" | "--" | "=" => true,
            "(" => self.pragma.tokens.is_identifier(index - 1),
            "[" => !variable.parts.iter().any(|&(start, _)| start == index),
            "*" => self.pragma.tokens.kind(index - 1) == Some(TokenKind::Punctuator) && word(index - 1) != ")",
            _ => false,
        };
        has_subscript || variable.tokens.clone().any(is_risky)
    }

    /// The parameter `double a[n][m]` is a pointer to C, but like nvc we take its first extent for a length left out.
    fn apply_parameter_extent(&self, reference: &mut Reference, role: Role) {
        let moves_data = matches!(role, Role::Data(clause) if clause.creates());
        let needs_length = reference.dimensions.first().map_or(moves_data, |first| first.length.is_none());
        let Some(extent) = needs_length.then(|| self.parameter_extent(&reference.base)).flatten() else { return };
        let code = sources::code(&self.unit.tokens, extent.clone());
        if reference.dimensions.is_empty() {
            reference.suffix = format!("[:{}]", self.unit.tokens.compact(extent));
            reference.dimensions.push(Dimension::default());
        }
        let first = &mut reference.dimensions[0];
        first.length = Some(first.lower.as_ref().map_or(code.clone(), |lower| format!("({code}) - ({lower})")));
    }

    fn parameter_extent(&self, name: &str) -> Option<TokenRange> {
        let (tokens, tree, statement) = (&self.unit.tokens, &self.unit.tree, self.site.statement?);
        let root = tree.root(statement);
        let lists = tokens.top_level(scope::head(tokens, tree[root].tokens.start)).filter(|&at| tokens.word(at) == "(");
        let at = lists.flat_map(|open| tokens.top_level(tokens.inside(open))).find(|&at| {
            let follows_type = tokens.is_identifier(at - 1) || matches!(tokens.word(at - 1), "*" | ">");
            tokens.word(at) == name && tokens.word(at + 1) == "[" && follows_type
        })?;
        let is_qualifier =
            |word| is_type_keyword(word) || matches!(word, "static" | "restrict" | "__restrict" | "__restrict__");
        let inside = tokens.inside(at + 1);
        let start = inside.clone().find(|&at| !is_qualifier(tokens.word(at)))?;
        (!self.unit.is_declared_within(name, statement, root)).then_some(start..inside.end)
    }

    /// A variable is private or reduced once. nvc lets `reduction` win over `private`.
    pub(super) fn settle_repeated_items(&mut self) {
        let mut items = std::mem::take(&mut self.site.directive.items);
        let mut reductions: HashMap<String, (Role, Span)> = HashMap::new();
        items.retain(|item| {
            let Role::Reduction(_) = item.role else { return true };
            let Some((role, first)) = reductions.insert(item.text.clone(), (item.role, item.span.clone())) else {
                return true;
            };
            if role != item.role {
                let error =
                    error_at(&item.span, format!("`{}` is reduced with two operators", item.text), "the second");
                self.diagnostics.push(error.label(&first, "the first"));
            }
            false
        });
        let mut privates = HashSet::new();
        items.retain(|item| {
            if item.role == Role::Private && reductions.contains_key(&item.text) {
                let warning = Diagnostic::warning(format!("`{}` is both private and reduced", item.text));
                self.diagnostics.push(warning.label(&item.span, "ignored: a reduction makes its own private copies"));
                return false;
            }
            item.role != Role::Private || privates.insert(item.text.clone())
        });
        let kept: HashSet<_> = items.iter().map(|item| item.operand).collect();
        self.site.calls.retain(|call| {
            matches!(call.subject, Subject::Value(_)) || call.when == When::Never || kept.contains(&call.operand)
        });
        self.site.directive.items = items;
    }
}
