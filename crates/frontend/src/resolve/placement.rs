//! Whether a directive may stand where it does, and has the statement that it needs.

use accc_abi::Home;
use accc_diagnostics::{Diagnostic, Remedy};
use accc_syntax::directive::Clause;
use accc_syntax::names::{ClauseName, DirectiveName as D};
use accc_syntax::scope::{Scope, scope_of};
use accc_syntax::statement::{Kind, StatementId};

use super::resolver::Resolver;
use crate::tolerance;
use crate::wording::error_at;

impl Resolver<'_, '_> {
    pub(super) fn check_placement(&mut self, clauses: &[&Clause]) -> Option<()> {
        let Some(statement) = self.site.statement else { return self.check_outside_function(clauses) };
        match (self.site.name, self.governed()) {
            (D::Declare | D::Routine, _) => self.check_is_in_block(statement),
            (name, None) if name.is_construct() => self.report_missing_statement(),
            (_, None) => {
                self.check_ends_nothing_early(statement);
                Some(())
            }
            (name, Some(_)) if name.is_construct() || name == D::Cache => Some(()),
            (_, Some(_)) => {
                self.warn_of_shared_region(statement);
                Some(())
            }
        }
    }

    /// The word after the directive.
    fn next_word(&self) -> &str {
        self.unit.tokens.word(self.unit.tokens.skip_pragmas(self.pragma.at + 1))
    }

    /// The statements whose body, without braces, holds `statement`; innermost first. Labels do not count.
    fn owners(&self, statement: StatementId) -> Vec<StatementId> {
        let tree = &self.unit.tree;
        let around = tree.ancestors(statement).take_while(|&id| tree[id].kind != Kind::Block);
        around.filter(|&id| !matches!(tree[id].kind, Kind::Label | Kind::Case)).collect()
    }

    fn construct_name(&self, id: StatementId) -> Option<D> {
        self.unit.directive_name(id).filter(|name| name.is_construct())
    }

    fn check_is_in_block(&mut self, statement: StatementId) -> Option<()> {
        if self.owners(statement).is_empty() {
            return Some(());
        }
        let title = format!("`{}` cannot be the body of a statement", self.site.name.spelling());
        self.fail(error_at(&self.pragma.span, title, "needs a block around it"))
    }

    fn report_missing_statement(&mut self) -> Option<()> {
        let span = &self.pragma.span;
        let label = if matches!(self.next_word(), "}" | "else") { "nothing follows" } else { "a declaration follows" };
        let title = format!("this `{}` construct has no statement after it", self.site.name.spelling());
        if self.site.name != D::Data {
            let needed = if self.site.name.is_loop() { "a `for` loop" } else { "a statement or a block" };
            return self.fail(error_at(span, title, label).help(format!("put {needed} right after the directive")));
        }
        let warning = Diagnostic::warning(title).label(span, format!("{label}, so the region ends at once"));
        let fix = "put braces around the code that uses the data, or use `enter data` and `exit data`";
        self.diagnostics.push(warning.help(fix));
        Some(())
    }

    /// A directive that is a whole body pushes out the statement that would be that body without `-acc`.
    fn check_ends_nothing_early(&mut self, statement: StatementId) {
        let (unit, span, name) = (self.unit, &self.pragma.span, self.site.name.spelling());
        let owners = self.owners(statement);
        // An `else`, or the `while` of a `do`, continues one of them.
        let ends_them = owners.iter().all(|&id| unit.tree[id].tokens.end == self.pragma.at + 1);
        let displaces = ends_them && self.next_word() != "}";
        let construct = owners.iter().find_map(|&id| Some((id, self.construct_name(id)?)));
        if let Some((id, construct)) = construct.filter(|_| displaces || self.site.name == D::Cache) {
            let title = format!("`{name}` takes the place of a statement of this `{}` construct", construct.spelling());
            let error = error_at(span, title, "the construct would end here");
            let error = error.label(&unit.first_line(id), "the construct starts here");
            let error = error.help("put braces around everything that belongs to the construct");
            return self.diagnostics.push(error.remedy(Remedy::Braces(span.clone())));
        }
        if let Some(&owner) = owners.iter().find(|&&id| displaces && unit.tree[id].kind != Kind::Directive) {
            let owner = unit.tokens.word(unit.tree[owner].tokens.start);
            let warning = Diagnostic::warning(format!("`{name}` is the whole body of the `{owner}` before it"))
                .label(span, "the next statement is not part of that body");
            let warning = warning.help("add braces, so that the code means the same with and without `-acc`");
            self.diagnostics.push(warning.remedy(Remedy::Braces(span.clone())));
        }
    }

    /// In a compute construct, the directive is an error of its own.
    fn warn_of_shared_region(&mut self, statement: StatementId) {
        let construct = self.owners(statement).into_iter().find_map(|id| self.construct_name(id));
        if let Some(construct @ (D::Data | D::HostData)) = construct {
            let title =
                format!("`{}` stands between `{}` and its statement", self.site.name.spelling(), construct.spelling());
            let warning =
                Diagnostic::warning(title).label(&self.pragma.span, "the region holds this and the statement");
            let warning = warning.help("put braces around everything that belongs to the construct");
            self.diagnostics.push(warning.remedy(Remedy::Braces(self.pragma.span.clone())));
        }
    }

    fn check_outside_function(&mut self, clauses: &[&Clause]) -> Option<()> {
        let (span, name) = (&self.pragma.span, self.site.name.spelling());
        match scope_of(&self.unit.tokens, self.pragma.at) {
            Some(Scope::Class) if !self.unit.tokens.is_cxx => {
                return self.fail(error_at(span, "a directive cannot stand inside a type", "between the members"));
            }
            None | Some(Scope::Code) => {
                return self.fail(error_at(span, "a directive cannot stand inside an expression", "between brackets"));
            }
            Some(_) if !matches!(self.site.name, D::Declare | D::Routine) => {
                let error = error_at(span, format!("`{name}` must be inside a function"), "nothing runs here");
                let error = error.help("only `declare` and `routine` stand outside functions");
                // No region has run before the program starts, so there is nothing to update or to wait for.
                let is_idle = matches!(self.site.name, D::Update | D::Wait);
                let excused = |error| tolerance::excuse(error, self.request.strictness, "the directive is ignored");
                return self.fail(if is_idle { excused(error) } else { error });
            }
            Some(_) => {}
        }
        let is_local = |name| matches!(name, ClauseName::Data(data) if !data.homes().contains(&Home::DeclareGlobal));
        for clause in clauses.iter().filter(|clause| is_local(clause.name)) {
            let title = format!("`declare {}` must be inside a function", clause.name.spelling());
            let error = error_at(&self.pragma.span_at(clause.tokens.start), title, "a global's region never ends");
            self.diagnostics.push(error.help("use `create` or `copyin`, and `update self` to read the values back"));
        }
        Some(())
    }
}
