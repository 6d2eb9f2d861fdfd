//! Lets a construct name a thread-local variable like any global. It means the copy of the thread that meets the construct.

use accc_ir::marker;
use accc_llvm::{Module, Value};
use std::collections::HashSet;

/// Clang reaches such a variable through an intrinsic, which takes nothing else in the variable's place.
pub fn name_thread_locals_directly(module: &Module) {
    let with_directives: HashSet<Value> = module.calls_to(marker::BEGIN).into_iter().map(Value::function).collect();
    for call in module.calls_to("llvm.threadlocal.address.p0") {
        if with_directives.contains(&call.function()) {
            call.replace_with(call.operand(0));
        }
    }
}
