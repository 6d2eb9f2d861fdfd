//! The primitives and atomics, as PTX instructions and CUDA's system calls.

use super::spaces::GLOBAL_SPACE;
use crate::graph::{origin, replace};
use crate::names::{external, redirect};
use crate::primitive::*;
use accc_llvm::{AtomicOrdering, Builder, Module, Opcode, Place, Type, Value};

pub(super) fn map(module: &Module) {
    for name in POSITIONS.into_iter().chain(SYNCHRONISING).chain([PREFETCH, PRINT, FAIL, FAIL_ASSERTION]) {
        for call in module.calls_to(name) {
            replace(call, emit(module, &Builder::before(call), name, &call.arguments()));
        }
    }
    if let Some(malloc) = redirect(module, ALLOCATE, "malloc") {
        malloc.add_attribute(Place::Return, "noalias");
    }
    redirect(module, RELEASE, "free");
    for instruction in module.definitions().into_iter().flat_map(Value::instructions) {
        if instruction.is_atomic() || instruction.is(Opcode::Fence) {
            instruction.set_scope("device");
        }
        // The back end drops the ordering of these without a word.
        if instruction.is(Opcode::AtomicRMW) && instruction.is_ordered() {
            let ordering = match instruction.ordering() {
                AtomicOrdering::SequentiallyConsistent => AtomicOrdering::SequentiallyConsistent,
                _ => AtomicOrdering::AcquireRelease,
            };
            Builder::before(instruction).fence_with(ordering).set_scope("device");
            Builder::after(instruction).fence().set_scope("device");
        }
    }
}

/// PTX has no compare-and-swap on a thread's own stack, and needs none.
pub(super) fn unshare_stack_swaps(module: &Module) {
    let on_stack =
        |swap: &Value| swap.is(Opcode::AtomicCmpXchg) && origin(module, swap.operand(0)).0.is(Opcode::Alloca);
    for swap in module.definitions().into_iter().flat_map(Value::instructions).filter(on_stack) {
        let (builder, address, expected) = (Builder::before(swap), swap.operand(0), swap.operand(1));
        let old = builder.load(expected.ty(), address);
        let same = builder.equal(old, expected);
        builder.store(builder.select(same, swap.operand(2), old), address);
        swap.replace_with(builder.with_field(builder.with_field(swap.ty().undefined(), 0, old), 1, same));
    }
}

fn emit(module: &Module, builder: &Builder, primitive: &str, arguments: &[Value]) -> Value {
    let nvvm = |name: &str, ty, arguments: &[Value]| builder.call_named(&format!("llvm.nvvm.{name}"), ty, arguments);
    let register = |name: &str| nvvm(&format!("read.ptx.sreg.{name}"), Type::i32(), &[]);
    let along = |name: &str| {
        let dimension = arguments[0].as_int().expect("a dimension is a constant");
        register(&format!("{name}.{}", ["x", "y", "z"][dimension as usize]))
    };
    let system_call = |name, result: Type, arguments: &[Value]| {
        let parameters: Vec<Type> = arguments.iter().map(|argument| argument.ty()).collect();
        builder.call(external(module, name, result.function(&parameters)), arguments)
    };
    match primitive {
        LANE => register("tid.x"),
        LANES => register("ntid.x"),
        WORKER => register("tid.y"),
        WORKERS => register("ntid.y"),
        GANG => along("ctaid"),
        GANGS => along("nctaid"),
        BARRIER => nvvm("barrier.cta.sync.aligned.all", Type::void(), &[Value::i32(0)]),
        WARP_BARRIER => nvvm("bar.warp.sync", Type::void(), arguments),
        SHUFFLE => nvvm("shfl.sync.idx.i32", Type::i32(), &[arguments, &[Value::i32(31)]].concat()),
        PREFETCH => prefetch(builder, arguments),
        PRINT => {
            let ty = Type::structure(&arguments[1..].iter().map(|value| value.ty()).collect::<Vec<_>>());
            let values = if arguments.len() > 1 { builder.local(ty) } else { Value::null() };
            for (index, &value) in arguments[1..].iter().enumerate() {
                builder.store(value, builder.field(values, module.offset_of(ty, index) as usize));
            }
            system_call("vprintf", Type::i32(), &[arguments[0], values])
        }
        // Unlike `vprintf`, this reaches standard error although the kernel never ends.
        _ => {
            system_call("__assertfail", Type::void(), &[arguments, &[Value::i64(1)]].concat());
            builder.call_named("llvm.trap", Type::void(), &[])
        }
    }
}

/// LLVM's own intrinsic needs `sm_90`, and a branch around it would end the block in which loads are scheduled.
fn prefetch(builder: &Builder, arguments: &[Value]) -> Value {
    /// `memory(inaccessiblemem: readwrite)`, which keeps the call and lets every access pass it.
    const TOUCHES_NO_OBJECT: u64 = 0b1100;
    let text = "{ .reg .pred wanted; setp.ne.b32 wanted, $1, 0; @wanted prefetch.global.L1 [$0]; }";
    // As a global address it shares its base register with the loads. A generic one would need a pair of its own.
    let address = builder.cast(Opcode::AddrSpaceCast, arguments[0], Type::ptr_in(GLOBAL_SPACE));
    let ty = Type::void().function(&[address.ty(), Type::i32()]);
    let call = builder.call_as(ty, Value::assembly(ty, text, "l,r", true), &[address, arguments[1]]);
    call.add_numbered_attribute(Place::Function, "memory", TOUCHES_NO_OBJECT);
    ["nounwind", "willreturn"].into_iter().for_each(|name| call.add_attribute(Place::Function, name));
    call
}
