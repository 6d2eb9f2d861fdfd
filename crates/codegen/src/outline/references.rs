//! Gives a call that only reads a scalar through its address a copy, so that the scalar itself can live in a register.
//!
//! A loop cannot be counted while its index is in memory, and `body(i)` passes the index by reference in much generic C++.

use accc_lift::intrinsic;
use accc_llvm::{Builder, Module, Opcode, Type, Value};
use std::collections::HashSet;

pub(super) fn lend_copies(module: &Module) {
    let is_scalar = |slot: &Value| slot.allocated_type().is_int() || slot.allocated_type().is_ptr();
    let slots = module.definitions().into_iter().flat_map(|function| function.entry().instructions());
    for slot in slots.filter(|it| it.is(Opcode::Alloca) && is_scalar(it) && it.operand(0).as_int() == Some(1)) {
        let is_assignment = |user: &Value| user.is(Opcode::Store) && user.operand(0) != slot;
        let is_own = |user: &Value| user.is(Opcode::Load) || is_assignment(user) || intrinsic::is_annotation(*user);
        let others: Vec<Value> = slot.users().into_iter().filter(|user| !is_own(user)).collect();
        if others.iter().all(|&user| user.is_call() && only_reads(user, slot, &mut HashSet::new())) {
            others.into_iter().for_each(|call| lend_copy(call, slot));
        }
    }
}

/// Whether `user` does nothing with `address` but read from it, there or in the functions that it calls.
fn only_reads(user: Value, address: Value, seen: &mut HashSet<Value>) -> bool {
    let Some(callee) = user.callee() else { return user.is(Opcode::Load) && !user.is_volatile() && !user.is_atomic() };
    let has_known_body = callee.is_function() && !callee.is_declaration() && user.call_type() == callee.value_type();
    if !has_known_body || callee.value_type().is_variadic() {
        return false;
    }
    let passed = user.arguments().into_iter().zip(callee.parameters()).filter(|&(argument, _)| argument == address);
    passed.map(|(_, parameter)| parameter).all(|parameter| {
        !seen.insert(parameter) || parameter.users().into_iter().all(|user| only_reads(user, parameter, seen))
    })
}

fn lend_copy(call: Value, slot: Value) {
    let (builder, ty) = (Builder::before(call), slot.allocated_type());
    let copy = builder.local(ty);
    copy.set_alignment(slot.alignment());
    // The mark tells later passes that no value is carried from one iteration to the next.
    builder.call_named("llvm.lifetime.start.p0", Type::void(), &[copy]);
    builder.store(builder.load(ty, slot), copy);
    call.replace_operand(slot, copy);
}
