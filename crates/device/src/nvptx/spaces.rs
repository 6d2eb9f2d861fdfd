//! Tells the back end that the pointers which a kernel loads lead to global memory.
//!
//! It knows that only of a kernel's parameters. Through a member such as `this->data` it makes generic accesses, which
//! cannot take the read-only path and which `ptxas` cannot move past those of shared memory.

use accc_llvm::{Builder, Module, Opcode, Type, Value};
use std::collections::HashSet;

pub(super) const GLOBAL_SPACE: u32 = 1;

/// Memory holds an address of another kind only if the running kernel has put it there.
pub(super) fn mark_loaded_pointers_global(module: &Module, kernels: &[Value]) {
    let in_other_space = |variable: &Value| variable.ty().address_space() > GLOBAL_SPACE;
    if module.variables().into_iter().filter(in_other_space).any(escapes) {
        return;
    }
    for kernel in kernels {
        let instructions = kernel.instructions();
        let may_store_another =
            |&it: &Value| (it.is(Opcode::Alloca) && escapes(it)) || (it.is_call() && !is_built_in(it));
        if instructions.iter().any(may_store_another) {
            continue;
        }
        for load in instructions.into_iter().filter(|it| it.is(Opcode::Load) && it.ty() == Type::ptr()) {
            let (builder, users) = (Builder::after(load), load.users());
            let global = builder.cast(Opcode::AddrSpaceCast, load, Type::ptr_in(GLOBAL_SPACE));
            let generic = builder.cast(Opcode::AddrSpaceCast, global, Type::ptr());
            users.into_iter().for_each(|user| user.replace_operand(load, generic));
        }
    }
}

fn is_built_in(call: Value) -> bool {
    call.callee().is_some_and(|callee| callee.is_function() && callee.is_intrinsic())
        || call.calls_named("__assertfail")
}

/// Whether an address in `object` is used for more than reaching memory.
fn escapes(object: Value) -> bool {
    let (mut pending, mut seen) = (vec![object], HashSet::new());
    while let Some(address) = pending.pop() {
        for user in address.users() {
            match user.opcode() {
                Some(Opcode::GetElementPtr | Opcode::AddrSpaceCast | Opcode::Phi | Opcode::Select) => {
                    pending.extend(seen.insert(user).then_some(user));
                }
                Some(Opcode::Load | Opcode::ICmp) => {}
                Some(Opcode::Store) if user.operand(0) != address => {}
                Some(Opcode::AtomicRMW | Opcode::AtomicCmpXchg) if !user.operands()[1..].contains(&address) => {}
                Some(Opcode::Call) if is_built_in(user) && user.ty().is_void() => {}
                _ => return true,
            }
        }
    }
    false
}
