//! Describes private memory, for the plan to find it a home.

use super::{Effect, Lifter, effect, stripped};
use crate::intrinsic;
use accc_ir::ConstructId;
use accc_ir::directive::{ReductionOperator, Role};
use accc_ir::program::ItemId;
use accc_ir::schedule::Local;
use accc_ir::types::{Scalar, Shape};
use accc_llvm::{Opcode, Value};

impl Lifter<'_> {
    /// Gives the nest an entry for each of the handles' locals, in their order.
    pub(super) fn describe_locals(&mut self) {
        let describe = |&(local, scope): &(Value, _)| {
            let (count, size) = match local.is(Opcode::Alloca) {
                true => (local.operand(0), self.module.size_of(local.allocated_type())),
                false => (local.operand(1), 1),
            };
            let stores = stores_to(local).filter(|_| local.is(Opcode::Alloca));
            Local {
                bytes: count.as_int().map(|count| (count as u64).saturating_mul(size)),
                scope,
                stored_in: stores.map(|stores| stores.into_iter().map(|store| self.loop_of(store)).collect()),
                is_reduced: !reductions_of(local).is_empty(),
                counts_into: self.counts_into(local),
            }
        };
        self.nest.locals = self.handles.locals.iter().map(describe).collect();
    }

    fn counts_into(&self, local: Value) -> Option<usize> {
        let (&[reduce], additions) = (&reductions_of(local)[..], additions_to(local)?) else { return None };
        let item = ItemId { construct: ConstructId(intrinsic::number(reduce, 1)), index: intrinsic::number(reduce, 2) };
        let element = self.program.item_type(item).element().innermost();
        let is_count = self.program.item(item).role == Role::Reduction(ReductionOperator::Add)
            && matches!(element.shape, Shape::Scalar(Scalar::Signed(4 | 8) | Scalar::Unsigned(4 | 8)))
            && additions.iter().all(|it| self.module.size_of(it.load.ty()) == element.size);
        let target = stripped(reduce.operand(4));
        self.handles.locals.iter().position(|&(other, _)| other == target).filter(|_| is_count)
    }
}

/// `*address += amount` or `-=`, on integers, of which nothing else sees the old or the new value.
pub struct Addition {
    pub load: Value,
    pub sum: Value,
    pub store: Value,
}

/// The [`intrinsic::REDUCE`] calls whose private copy is `local`.
pub fn reductions_of(local: Value) -> Vec<Value> {
    let users = local.users().into_iter();
    users.filter(|user| user.calls_named(intrinsic::REDUCE) && user.operand(3) == local).collect()
}

/// `None` unless `pointer` is only added to, and reduced.
pub fn additions_to(pointer: Value) -> Option<Vec<Addition>> {
    let mut additions = Vec::new();
    for user in pointer.users() {
        match user.opcode()? {
            Opcode::Load => {
                _ = only_user(only_user(user)?).filter(|&store| addition(store).is_some_and(|it| it.load == user))?
            }
            Opcode::Store => additions.push(addition(user)?),
            Opcode::GetElementPtr => additions.extend(additions_to(user)?),
            _ if user.calls_named(intrinsic::REDUCE) && user.operand(4) != pointer => {}
            _ if intrinsic::is_annotation(user) && user.ty().is_void() => {}
            _ => return None,
        }
    }
    Some(additions)
}

fn only_user(value: Value) -> Option<Value> {
    if let [user] = value.users()[..] { Some(user) } else { None }
}

fn addition(store: Value) -> Option<Addition> {
    let (address, sum) = store.is(Opcode::Store).then(|| (store.operand(1), store.operand(0)))?;
    let terms = match sum.opcode()? {
        Opcode::Add => sum.operands(),
        Opcode::Sub => vec![sum.operand(0)],
        _ => return None,
    };
    let load = terms.into_iter().find(|term| term.is(Opcode::Load) && term.operand(0) == address)?;
    let mut earlier =
        std::iter::successors(store.previous(), |it| it.previous()).take_while(|&it| effect(it) != Effect::Acts);
    let is_plain =
        sum.ty().is_int() && !store.is_atomic() && sum.operand(0) != sum.operand(1) && only_user(sum).is_some();
    (is_plain && earlier.any(|it| it == load)).then_some(Addition { load, sum, store })
}

/// `None` unless `pointer` is only loaded from and stored to.
fn stores_to(pointer: Value) -> Option<Vec<Value>> {
    let mut stores = Vec::new();
    for user in pointer.users() {
        match user.opcode()? {
            Opcode::Load if !user.is_atomic() => {}
            Opcode::Store if user.operand(0) != pointer => stores.push(user),
            Opcode::GetElementPtr => stores.extend(stores_to(user)?),
            _ if intrinsic::is(user, "llvm.mem") => stores.extend((user.operand(0) == pointer).then_some(user)),
            _ if intrinsic::is_annotation(user) && user.ty().is_void() => {}
            _ => return None,
        }
    }
    Some(stores)
}
