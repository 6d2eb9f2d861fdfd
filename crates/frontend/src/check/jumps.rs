//! No jump may enter a construct, or leave a compute construct or a parallel loop.
//!
//! Leaving a `data` or `host_data` construct is fine: its exit is a cleanup.

use std::collections::{HashMap, HashSet};

use accc_diagnostics::{Diagnostic, Diagnostics};
use accc_ir::directive::{self, Independence};
use accc_syntax::statement::{Kind, StatementId};

use crate::site::{Site, by_statement, levels};
use crate::sources::span;
use crate::unit::Unit;
use crate::wording::error_at;

struct Jumps<'a> {
    unit: &'a Unit,
    sites: &'a [Site<'a>],
    places: HashMap<StatementId, usize>,
    /// For each governed loop, its directive.
    governors: HashMap<StatementId, &'a Site<'a>>,
    /// By function and name.
    labels: HashMap<(StatementId, &'a [u8]), StatementId>,
}

pub fn check(unit: &Unit, sites: &[Site], diagnostics: &mut Diagnostics) {
    let tree = &unit.tree;
    let labels = tree.ids().filter(|&id| tree[id].kind == Kind::Label);
    let jumps = Jumps {
        unit,
        sites,
        places: by_statement(sites),
        governors: sites.iter().flat_map(|site| site.loops.iter().map(move |&id| (id, site))).collect(),
        labels: labels.map(|id| ((tree.root(id), unit.tokens.bytes(tree[id].tokens.start)), id)).collect(),
    };
    tree.ids().filter_map(|id| jumps.error(id)).for_each(|error| diagnostics.push(error));
}

impl<'a> Jumps<'a> {
    fn error(&self, jump: StatementId) -> Option<Diagnostic> {
        let tree = &self.unit.tree;
        let nearest = |is_target: fn(Kind) -> bool| tree.ancestors(jump).find(|&id| is_target(tree[id].kind));
        match tree[jump].kind {
            Kind::Return => self.leaves(jump, tree.root(jump)),
            Kind::Continue => self.leaves(jump, nearest(|kind| matches!(kind, Kind::For { .. } | Kind::While))?),
            Kind::Break => {
                let target = nearest(|kind| matches!(kind, Kind::For { .. } | Kind::While | Kind::Switch))?;
                let governor = self.governors.get(&target).filter(|site| self.is_parallel(site));
                self.leaves(jump, target).or_else(|| Some(self.leaves_loop(jump, governor?)))
            }
            Kind::Case => self.enters(jump, jump, nearest(|kind| kind == Kind::Switch)?),
            Kind::Goto if self.unit.tokens.word(tree[jump].tokens.start + 1) == "*" => self.computed_goto(jump),
            Kind::Goto => {
                let label =
                    *self.labels.get(&(tree.root(jump), self.unit.tokens.bytes(tree[jump].tokens.start + 1)))?;
                let around_label: HashSet<StatementId> = tree.ancestors(label).chain([label]).collect();
                let common = tree.ancestors(jump).find(|id| around_label.contains(id))?;
                self.leaves(jump, common).or_else(|| self.enters(jump, label, common).filter(|_| common != label))
            }
            _ => None,
        }
    }

    /// The constructs around `statement` that lie inside `outer`, innermost first.
    fn between(&self, statement: StatementId, outer: StatementId) -> impl Iterator<Item = &'a Site<'a>> {
        let around = self.unit.tree.ancestors(statement).take_while(move |&id| id != outer);
        around.filter_map(|id| self.places.get(&id)).map(|&index| &self.sites[index])
    }

    fn is_parallel(&self, site: &Site) -> bool {
        let (Some(clauses), Some(statement)) = (&site.directive.loop_clauses, site.statement) else { return false };
        let mut around = std::iter::once(site).chain(self.between(statement, self.unit.tree.root(statement)));
        let is_granted = match around.find(|site| site.name.is_compute()) {
            Some(compute) => compute.directive.kind == directive::Kind::Parallel,
            None => clauses.independence == Independence::Independent || !levels(site).is_empty(),
        };
        is_granted && !matches!(clauses.independence, Independence::Seq | Independence::Auto)
    }

    fn at_jump(&self, jump: StatementId, complaint: &str, label: &str) -> Diagnostic {
        let start = self.unit.tree[jump].tokens.start;
        let title = format!("`{}` {complaint}", self.unit.tokens.word(start));
        error_at(&span(&self.unit.tokens, start..start + 1), title, label)
    }

    fn leaves(&self, jump: StatementId, outer: StatementId) -> Option<Diagnostic> {
        let Some(compute) = self.between(jump, outer).find(|site| site.name.is_compute()) else {
            return Some(self.leaves_loop(jump, self.between(jump, outer).find(|site| self.is_parallel(site))?));
        };
        let error = self.at_jump(jump, "cannot leave a compute construct", "jumps from the device back to the host");
        let error = error.label(&compute.pragma.span, "the construct starts here");
        Some(error.help("set a flag with `reduction(||:flag)`, and test it after the construct"))
    }

    /// A label's address belongs to the host's function, of which a compute construct is no longer a part.
    fn computed_goto(&self, jump: StatementId) -> Option<Diagnostic> {
        let compute = self.between(jump, self.unit.tree.root(jump)).find(|site| site.name.is_compute())?;
        let error = self.at_jump(jump, "cannot take a computed address in a compute construct", "the label is unknown");
        Some(error.label(&compute.pragma.span, "the construct starts here").help("use a `switch`"))
    }

    fn leaves_loop(&self, jump: StatementId, site: &Site) -> Diagnostic {
        self.at_jump(jump, "cannot leave a parallel loop", "other iterations are already running")
            .label(&site.pragma.span, "this makes the loop parallel")
            .help("mark the loop `seq`, or let every iteration run and combine their results with `reduction`")
    }

    fn enters(&self, jump: StatementId, label: StatementId, outer: StatementId) -> Option<Diagnostic> {
        let site = self.between(label, outer).last()?;
        let error =
            self.at_jump(jump, &format!("cannot enter a `{}` construct", site.name.spelling()), "skips its start");
        Some(error.label(&site.pragma.span, "the construct starts here").help("put the label before the directive"))
    }
}
