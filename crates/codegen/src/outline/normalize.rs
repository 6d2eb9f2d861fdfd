//! Brings device code into the form that the lifter reads: calls inlined, scalars in registers, loops closed.
//!
//! Only passes that keep a loop as the user wrote it run here.

use super::inline::inline_calls;
use super::references::lend_copies;
use super::{Template, lower_atomics};
use accc_diagnostics::{Diagnostic, Diagnostics};
use accc_ir::directive::Directive;
use accc_ir::marker;
use accc_ir::program::Program;
use accc_lift::intrinsic;
use accc_lift::nest::is_pure;
use accc_llvm::{Builder, Flow, Machine, Module, NaturalLoop, Opcode, Type, Value};

/// Turns stack slots into values, and tidies up after that.
pub(super) const SIMPLIFY: &str = "sroa<modify-cfg>,early-cse,simplifycfg";

/// `adce` leaves the arms of a dead branch behind.
const FIND_LOOPS: &str = "adce,unreachableblockelim,loop-simplify";

/// The functions in `kept` are called through their names, and so are never inlined.
pub fn normalize(
    module: &Module,
    program: &Program,
    templates: &[Template],
    directives: &[Directive],
    kept: &[String],
    machine: &Machine,
    diagnostics: &mut Diagnostics,
) {
    drop_host_directives(module, directives, diagnostics);
    lower_atomics(module, machine, diagnostics);
    inline_calls(module, program, templates, kept, machine);
    lend_copies(module);
    module.calls_to(intrinsic::FIRSTPRIVATE).into_iter().for_each(copy_if_written);
    module.run(&format!("function(early-cse,simplifycfg,{SIMPLIFY},{FIND_LOOPS})"), machine);
    module.definitions().into_iter().for_each(tidy_loops);
    module.run("function(lcssa)", machine);
}

/// Brings one function back into that form.
pub fn renormalize(module: &Module, function: Value, machine: &Machine) {
    module.run_on(function, SIMPLIFY, machine);
    module.run_on(function, FIND_LOOPS, machine);
    tidy_loops(function);
    module.run_on(function, "lcssa", machine);
}

/// A data directive does nothing where the device's own code reaches it, as in a constructor.
fn drop_host_directives(module: &Module, directives: &[Directive], diagnostics: &mut Diagnostics) {
    for begin in module.calls_to(marker::BEGIN) {
        let directive = &directives[intrinsic::number(begin, 1)];
        if directive.kind.is_compute() {
            let function = accc_device::demangle(&begin.function().name());
            diagnostics.push(
                Diagnostic::error(format!(
                    "device code calls `{function}`, which holds a `{}` construct",
                    directive.kind
                ))
                .label(&directive.span, "compute constructs cannot nest")
                .help("make the function a `routine` with `loop` directives"),
            );
        }
    }
    [marker::BEGIN, marker::END, marker::ITEM, marker::VALUE]
        .into_iter()
        .flat_map(|name| module.calls_to(name))
        .for_each(Value::erase);
}

/// Gangs that only read a firstprivate value share the snapshot.
fn copy_if_written(call: Value) {
    fn is_only_read(pointer: Value) -> bool {
        let copies_from = |user: Value| intrinsic::is(user, "llvm.memcpy") && user.operand(0) != pointer;
        pointer.users().into_iter().all(|user| {
            user.is(Opcode::Load) || copies_from(user) || (user.is(Opcode::GetElementPtr) && is_only_read(user))
        })
    }
    let (token, snapshot, bytes) = (call.operand(0), call.operand(1), call.operand(2));
    if is_only_read(call) {
        return call.replace_with(snapshot);
    }
    let builder = Builder::before(call);
    let copy = builder.call_named(intrinsic::STORAGE, Type::ptr(), &[token, bytes]);
    builder.copy_bytes(copy, snapshot, bytes, 1);
    call.replace_with(copy);
}

fn tidy_loops(function: Value) {
    if function.blocks().iter().any(|block| block.terminator().is(Opcode::Switch)) {
        Flow::new(function).loops.iter().for_each(restore_test);
    }
    for natural in &Flow::new(function).loops {
        hoist_from_test(natural);
        // In the typed IR a `switch` leads only to labels, so the way back to the header needs a block of its own.
        let switches = natural.latches.iter().filter(|latch| latch.terminator().is(Opcode::Switch));
        switches.for_each(|&latch| latch.split_edges(natural.header, latch.sibling("")));
    }
}

/// `simplifycfg` makes one `switch` of a test such as `i != 8` and a body's `i == 0`, which hides the count. This turns it
/// into branches again, with the way out first.
fn restore_test(natural: &NaturalLoop) {
    let (header, switch) = (natural.header, natural.header.terminator());
    if !switch.is(Opcode::Switch) || !natural.contains(switch.successors()[0]) {
        return;
    }
    let (leaving, staying): (Vec<_>, Vec<_>) = switch.cases().into_iter().partition(|it| !natural.contains(it.1));
    if leaving.len() != 1 {
        return;
    }
    // With a block of its own on the way to each target, no phi sees the branches.
    header.targets().into_iter().for_each(|target| header.split_edges(target, header.sibling("")));
    let (cases, builder) = (switch.cases(), Builder::before(switch));
    for (value, _) in leaving.into_iter().chain(staying) {
        let (_, target) = cases.iter().find(|it| it.0 == value).expect("the cases stay the same");
        let next = builder.block().sibling("");
        builder.branch(builder.equal(switch.operand(0), value), *target, next);
        builder.go_to_end(next);
    }
    builder.jump(switch.successors()[0]);
    switch.erase();
}

/// Moves what a loop's test computes from outside values to before the loop. Later code may share such a value, as with
/// `n - 1`, and would otherwise seem to depend on the loop.
fn hoist_from_test(natural: &NaturalLoop) {
    let Some(preheader) = natural.preheader() else { return };
    for instruction in natural.header.instructions().into_iter().filter(|&it| it != natural.header.terminator()) {
        if is_pure(instruction)
            && !instruction.ty().is_void()
            && !instruction.operands().into_iter().any(|operand| natural.defines(operand))
        {
            instruction.move_before(preheader.terminator());
        }
    }
}
