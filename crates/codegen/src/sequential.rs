//! Gives the loop intrinsics their meaning for a loop that one thread runs.

use crate::operator::{MemoryReduction, Operator, alone};
use accc_ir::program::Program;
use accc_lift::intrinsic;
use accc_llvm::{Builder, Type, Value};

/// Lowers the reductions of a token. Its private memory is left to whoever places memory.
pub fn lower_reductions(program: &Program, token: Value) {
    for call in token.users() {
        if let Some(combine) = intrinsic::as_combine(call) {
            call.replace_with(Operator::from(&combine).apply(&Builder::before(call), combine.old, combine.partial));
        } else if call.calls_named(intrinsic::REDUCE) {
            let (reduction, builder) = (MemoryReduction::read(program, call), Builder::before(call));
            reduction.each(&builder, alone(), |at, operator| {
                let partial = builder.load(operator.ty, builder.offset(reduction.private, at));
                operator.update(&builder, builder.offset(reduction.target, at), partial);
            });
            reduction.initialize(&where_private_starts(token, reduction.private), alone());
            call.erase();
        }
    }
}

/// The first place where both the token and a private copy exist.
pub fn where_private_starts(token: Value, private: Value) -> Builder {
    let made_later =
        private.is_instruction() && !private.is_fixed_slot() && private.block() != private.function().entry();
    Builder::after(if made_later { private } else { token })
}

pub fn tokens(function: Value) -> Vec<Value> {
    let is_token = |call: &Value| call.calls_named(intrinsic::LOOP) || call.calls_named(intrinsic::REGION);
    function.instructions().into_iter().filter(is_token).collect()
}

/// Puts the private memory of a token on the stack.
pub fn lower_storage(token: Value) {
    let users = |name: &str| token.users().into_iter().filter(|call| call.calls_named(name)).collect::<Vec<_>>();
    let stack = (!users(intrinsic::STORAGE).is_empty())
        .then(|| Builder::before(token).call_named("llvm.stacksave.p0", Type::ptr(), &[]));
    for release in users(intrinsic::RELEASE) {
        stack.map(|stack| Builder::before(release).call_named("llvm.stackrestore.p0", Type::void(), &[stack]));
        release.erase();
    }
    for storage in users(intrinsic::STORAGE) {
        let memory = Builder::before(storage).allocate(Type::i8(), storage.operand(1));
        memory.set_alignment(16);
        storage.replace_with(memory);
    }
}

/// Lowers and erases a token and all that is left of its intrinsics.
pub fn lower_token(program: &Program, token: Value) {
    lower_reductions(program, token);
    lower_storage(token);
    token.users().into_iter().for_each(Value::erase);
    token.erase();
}
