//! Which directives may stand inside which, within one function (OpenACC 3.3, sections 2.5 and 2.9).

use accc_diagnostics::{Diagnostic, Diagnostics};
use accc_ir::directive::{Kind, Level, LoopClauses};
use accc_syntax::names::DirectiveName as D;

use crate::request::Strictness;
use crate::site::{Site, by_statement, levels};
use crate::tolerance;
use crate::unit::Unit;
use crate::wording::error_at;

pub fn check(unit: &Unit, sites: &mut [Site], strictness: Strictness, diagnostics: &mut Diagnostics) {
    let places = by_statement(sites);
    let mut overruled = Vec::new();
    for (index, inner) in sites.iter().enumerate() {
        let Some(statement) = inner.statement else { continue };
        let around: Vec<usize> = unit.tree.ancestors(statement).filter_map(|id| places.get(&id).copied()).collect();
        let compute = around.iter().map(|&outer| &sites[outer]).find(|outer| outer.name.is_compute());
        if let Some(error) = compute.and_then(|outer| host_only(outer, inner)) {
            diagnostics.push(error);
            continue;
        }
        let Some(error) = around.iter().find_map(|&outer| level_error(&sites[outer], inner)) else { continue };
        let nest: Vec<&Site> = around.iter().rev().map(|&outer| &sites[outer]).chain([inner]).collect();
        if compute.is_some_and(|outer| may_choose_levels(outer, &nest)) {
            // One warning serves a nest.
            if !around.iter().any(|outer| overruled.contains(outer)) {
                let error = Diagnostic { help: None, ..error };
                diagnostics.push(tolerance::excuse(error, strictness, "accc chooses the levels of this nest itself"));
            }
            overruled.extend(around.into_iter().chain([index]));
        } else {
            diagnostics.push(error);
        }
    }
    overruled.into_iter().for_each(|index| forget_levels(&mut sites[index]));
}

/// Whether the levels of a nest, given from the outside in, decide only its speed. In `parallel`, gangs would repeat a
/// loop that stands outside the first `gang` loop, or that leaves a dimension of theirs unused.
fn may_choose_levels(compute: &Site, nest: &[&Site]) -> bool {
    let starts_with_gangs = nest.iter().find_map(|site| levels(site).first().copied()) == Some(Level::Gang);
    let is_flat = |site: &&Site| site.gang_dim == Some(1) || !levels(site).contains(&Level::Gang);
    let has_one_dimension = compute.directive.num_gangs.len() <= 1 && nest.iter().all(is_flat);
    compute.directive.kind == Kind::Kernels || (starts_with_gangs && has_one_dimension)
}

fn host_only(compute: &Site, inner: &Site) -> Option<Diagnostic> {
    if matches!(inner.name, D::Loop | D::Cache | D::Atomic | D::Routine) {
        return None;
    }
    let (name, outer) = (inner.name.spelling(), compute.name.spelling());
    let error = error_at(
        &inner.pragma.span,
        format!("`{name}` cannot stand inside a compute construct"),
        "only the host can run this",
    )
    .label(&compute.pragma.span, format!("this `{outer}` construct runs on the device"));
    Some(error.help(match inner.name {
        name if name.is_combined() => "write `#pragma acc loop` for an inner loop",
        name if name.is_compute() => "remove one of the two directives",
        _ => "move the directive before or after the construct",
    }))
}

fn level_error(outer: &Site, inner: &Site) -> Option<Diagnostic> {
    let (finest, coarsest) = (*levels(outer).last()?, *levels(inner).first()?);
    let are_gangs = finest == Level::Gang && coarsest == Level::Gang;
    let dimensions_descend = outer.gang_dim.zip(inner.gang_dim).is_none_or(|(outer, inner)| inner < outer);
    if coarsest > finest || (are_gangs && dimensions_descend) {
        return None;
    }
    let [inside, outside] = [coarsest, finest].map(|level| format!("{level:?}").to_lowercase());
    let error = error_at(
        &inner.pragma.span,
        format!("a `{inside}` loop cannot stand inside a `{outside}` loop"),
        format!("asks for `{inside}`"),
    )
    .label(&outer.pragma.span, format!("already uses `{outside}`"));
    Some(error.help(if are_gangs {
        "use `worker` or `vector` here, or `collapse`, or give the outer loop a higher `gang(dim:)`"
    } else {
        "from the outside in, loops use `gang`, then `worker`, then `vector`, each at most once"
    }))
}

/// nvc reads `gang vector` on nested loops as a grid of several dimensions. Loops that name no level are merged into one
/// such grid.
fn forget_levels(site: &mut Site) {
    if let Some(clauses) = &mut site.directive.loop_clauses {
        let LoopClauses { independence, collapse, tile, .. } = std::mem::take(clauses);
        *clauses = LoopClauses { independence, collapse, tile, ..LoopClauses::default() };
    }
}
