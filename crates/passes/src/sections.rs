//! Sharpens the implicit data actions, now that the region's accesses are known.

use crate::bounds::bounds;
use accc_abi::{Clause, item_flags};
use accc_ir::directive::DefaultData;
use accc_ir::nest::{Nest, Origin, SymbolKind};
use accc_ir::program::{ImplicitAction, Program, Region, Relation, Subject};
use accc_ir::types::Shape;
use accc_ir::{BaseId, Polynomial};

/// Drops the copy back of what is never written, and gives a pointer with no clause the section that its subscripts reach.
pub fn infer_sections(program: &Program, region: &mut Region) {
    let Region { nest, variables, implicit, construct, .. } = region;
    let default = program.enclosing(*construct).find_map(|id| program.constructs[id].directive.default);
    let base_of = |origin: Origin| nest.bases.iter().find(|(_, base)| base.origin == origin).map(|(id, _)| id);
    let mut members = Vec::new();
    for action in implicit.iter_mut() {
        match action.subject {
            Subject::Variable(id) if action.clause == Clause::Copy => {
                let object = base_of(Origin::Object(id));
                if !object.is_some_and(|base| nest.is_written(base)) {
                    action.clause = Clause::Copyin;
                }
                let named_elsewhere = |text: &str| {
                    variables[id].mentions.iter().any(|&(item, relation)| {
                        let names_it = match text {
                            "" => relation != Relation::Part,
                            _ => relation == Relation::Part && program.item(item).base.ends_with(text),
                        };
                        names_it && item.construct == *construct
                    })
                };
                for (member, base) in nest.bases.iter().filter(|(_, base)| base.on_host && !action.covered) {
                    let Origin::Loaded { from, offset } = &base.origin else { continue };
                    let field = offset.as_constant().and_then(|offset| variables[id].ty.member_at(offset as u64));
                    let Some((path, ty)) = field.filter(|_| Some(*from) == object) else { continue };
                    if !named_elsewhere(path.trim_start_matches('.')) {
                        members.extend(member_action(nest, member, &path, &ty.shape));
                    }
                }
            }
            Subject::Target(id) if !action.covered && default != Some(DefaultData::Present) => {
                let Some(base) = base_of(Origin::Target(id)) else { continue };
                let Some(found) = section(nest, base, &variables[id].ty.shape) else { continue };
                let names_rows = variables[id].mentions.iter().any(|&(_, relation)| relation == Relation::Part);
                *action = match has_rows(nest, base) && !names_rows {
                    // The part of the table that is in use may be present without its start.
                    true => ImplicitAction { clause: Clause::NoCreate, covered: true, ..found },
                    false => found,
                };
            }
            _ => {}
        }
    }
    implicit.extend(members);
}

/// A pointer member of an object that is itself copied implicitly leads to data that the region needs as well.
fn member_action(nest: &Nest, base: BaseId, path: &str, pointer: &Shape) -> Option<ImplicitAction> {
    let Shape::Pointer { to_function: false, .. } = pointer else { return None };
    let flags = item_flags::IMPLICIT | item_flags::MEMBER;
    let whole = ImplicitAction { clause: Clause::Translate, subject: Subject::Member(base), flags, covered: false };
    // A `std::vector` knows its own length, whatever the subscripts are.
    let is_accessed = nest.bases[base].escapes || nest.accesses.values().any(|access| access.base == base);
    let elements = (path.ends_with("._M_start") && is_accessed).then(|| inferred(nest, base, Subject::Elements(base)));
    Some(
        elements
            .or_else(|| section(nest, base, pointer))
            .filter(|_| !has_rows(nest, base))
            .map_or(whole, |found| ImplicitAction { flags: found.flags | flags, ..found }),
    )
}

/// Copying a table of pointers without its rows would only move the fault.
fn has_rows(nest: &Nest, base: BaseId) -> bool {
    nest.bases.values().any(|row| matches!(row.origin, Origin::Loaded { from, .. } if from == base))
}

fn section(nest: &Nest, base: BaseId, pointer: &Shape) -> Option<ImplicitAction> {
    let &Shape::Pointer { target_size, .. } = pointer else { return None };
    if nest.bases[base].escapes {
        return None;
    }
    let mut bytes = bounds(nest, nest.accesses.values().filter(|access| access.base == base))?;
    // A pointer that is measured against this one must land in the same section, or their distance would change.
    for (id, symbol) in nest.symbols.iter() {
        let reach = match symbol.kind {
            SymbolKind::Distance(from, _) if from == base => Polynomial::from(id),
            SymbolKind::Distance(_, to) if to == base => -&Polynomial::from(id),
            _ => continue,
        };
        symbol.on_host.then_some(())?;
        bytes.first.push(reach.clone());
        bytes.end.push(reach);
    }
    Some(inferred(nest, base, Subject::Section { base, bytes, element_size: target_size.max(1) }))
}

fn inferred(nest: &Nest, base: BaseId, subject: Subject) -> ImplicitAction {
    let clause = if nest.is_written(base) { Clause::Copy } else { Clause::Copyin };
    ImplicitAction { clause, subject, flags: item_flags::IMPLICIT | item_flags::INFERRED, covered: false }
}
