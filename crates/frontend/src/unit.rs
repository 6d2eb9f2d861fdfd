//! The file as it was read, and the questions about its statements that need no types.

use accc_diagnostics::Span;
use accc_ir::reach::ShapedMember;
use accc_syntax::expression::{declared_names, is_declaration};
use accc_syntax::names::DirectiveName;
use accc_syntax::statement::{Kind, StatementId, Tree};
use accc_syntax::{TokenRange, Tokens, scope};

use crate::pragma::Pragma;
use crate::sources::span;

/// The preprocessed file, its directives in order, and the statements of the functions that hold them.
pub struct Unit {
    pub tokens: Tokens,
    pub pragmas: Vec<Pragma>,
    pub tree: Tree,
    pub shapes: Vec<ShapedMember>,
}

impl Unit {
    /// `None` for a statement that is no directive, or an unknown one.
    pub fn directive_name(&self, id: StatementId) -> Option<DirectiveName> {
        let index = self.pragmas.binary_search_by_key(&self.tree[id].tokens.start, |pragma| pragma.at).ok()?;
        self.pragmas[index].name()
    }

    fn is_cache(&self, id: StatementId) -> bool {
        self.directive_name(id) == Some(DirectiveName::Cache)
    }

    /// A statement without the `cache` directives that introduce it.
    pub fn after_caches(&self, mut id: StatementId) -> StatementId {
        while let Some(body) = self.tree.body(id).filter(|_| self.is_cache(id)) {
            id = body;
        }
        id
    }

    /// The statements of a body, seen through plain blocks and `cache` directives, and without the empty ones.
    pub fn statements_in(&self, body: StatementId) -> Vec<StatementId> {
        let (mut found, mut pending) = (Vec::new(), vec![body]);
        while let Some(id) = pending.pop() {
            match self.tree[id].kind {
                Kind::Block => pending.extend(self.tree[id].children.iter().rev()),
                Kind::Directive if self.is_cache(id) => pending.extend(self.tree.body(id)),
                Kind::Empty => {}
                _ => found.push(id),
            }
        }
        found
    }

    pub fn is_for(&self, id: StatementId) -> bool {
        matches!(self.tree[id].kind, Kind::For { .. })
    }

    pub fn declares(&self, id: StatementId) -> bool {
        self.tree[id].kind == Kind::Expression && is_declaration(&self.tokens, self.tree[id].tokens.start)
    }

    pub fn first_line(&self, id: StatementId) -> Span {
        span(&self.tokens, self.tree[id].tokens.clone())
    }

    /// Whether a statement declares `name`: a declaration, or a `for` in its header.
    pub fn introduces(&self, id: StatementId, name: &str) -> bool {
        let tokens = &self.tokens;
        let declaration = match self.tree[id].kind {
            Kind::For { header } if is_declaration(tokens, header + 1) => {
                let end = tokens.top_level(tokens.inside(header)).find(|&at| tokens.word(at) == ";");
                header + 1..end.unwrap_or(tokens.partner(header))
            }
            _ if self.declares(id) => self.tree[id].tokens.clone(),
            _ => return false,
        };
        declared_names(tokens, declaration).contains(&name)
    }

    /// Whether `name`, as `statement` sees it, is declared inside `outer`.
    pub fn is_declared_within(&self, name: &str, statement: StatementId, outer: StatementId) -> bool {
        self.declaration_within(name, statement, outer).is_some()
    }

    /// The statement inside `outer` that declares `name`, as `statement` sees it.
    fn declaration_within(&self, name: &str, statement: StatementId, outer: StatementId) -> Option<StatementId> {
        let tree = &self.tree;
        let mut inner = statement;
        for around in tree.ancestors(statement) {
            let earlier = tree[around].children.iter().copied().take_while(|&id| id != inner);
            let found = earlier.filter(|&id| !self.is_for(id)).chain([around]).find(|&id| self.introduces(id, name));
            if found.is_some() || around == outer {
                return found;
            }
            inner = around;
        }
        None
    }

    /// What follows `name` in the brackets of its declaration, if it is an array of the function or of the file.
    pub fn declared_extents(&self, name: &str, statement: StatementId) -> Vec<TokenRange> {
        let (tokens, root) = (&self.tokens, self.tree.root(statement));
        let head = scope::head(tokens, self.tree[root].tokens.start);
        let may_be_parameter_or_member =
            tokens.enclosing(head.start).is_some() || head.clone().any(|at| ["::", name].contains(&tokens.word(at)));
        let declarations = match self.declaration_within(name, statement, root) {
            Some(local) if self.declares(local) => self.tree[local].tokens.clone(),
            None if !may_be_parameter_or_member => 0..head.start,
            _ => 0..0,
        };
        let first = tokens.top_level(declarations).find(|&at| tokens.word(at) == name).map(|at| at + 1);
        let brackets = std::iter::successors(first, |&open| Some(tokens.after(open)));
        brackets.take_while(|&open| tokens.word(open) == "[").map(|open| tokens.inside(open)).collect()
    }
}
