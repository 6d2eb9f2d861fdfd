//! Cuts an outlined region into kernels, and leaves behind the host function that launches them.
//!
//! A region is one kernel, unless its plans have loops for roots. Then each of those is one, whatever else touches memory
//! gets a kernel of one thread, and the control flow and arithmetic between them stay on the host. So scalars go in as
//! arguments and come back as results.

mod checks;
mod cut;
mod estimate;
mod fallback;
mod launch;
mod pieces;
mod results;
mod versions;

pub(crate) use checks::all_hold;
pub(crate) use estimate::{BINS_AT_LAUNCH, SAME_SIZE};
pub use fallback::of_region as guard_region;
pub use launch::{descriptor_name, emit_launch};
pub use versions::Planned;

use crate::outline::Template;
use crate::sequential;
use accc_ir::directive::Kind;
use accc_ir::program::{Program, Region};
use accc_ir::schedule::{Plan, Schedule};
use accc_lift::intrinsic;
use accc_lift::nest::Handles;
use accc_llvm::{Flow, Module, Node, Value};
use estimate::{Estimate, Launcher};

/// A kernel as a plain function, which takes an [`accc_abi::ArgumentHeader`]'s fields and then its own arguments.
pub struct KernelFunction {
    pub name: String,
    pub line: u32,
    pub version: Version,
    /// Stands for the launch until [`emit_launch`].
    call: Value,
    result_bytes: u64,
    result_type: Value,
    estimate: Estimate,
}

pub enum Version {
    Planned(Planned),
    /// Code between the kernels of a `kernels` region, which one thread runs.
    Single,
    /// What one thread runs where a check fails. It has handles of its own.
    Fallback(Handles),
}

pub fn split(
    module: &Module,
    program: &Program,
    region: &Region,
    template: &Template,
    handles: &Handles,
) -> Vec<KernelFunction> {
    let function = module.function(&template.name).expect("the region was extracted");
    prepare_region(module, program, region, &region.schedule, template, function, handles);
    let pieces = match &region.schedule.plans[..] {
        [only] if only.root.is_none() => vec![pieces::whole(function)],
        _ => pieces::of_loops(function, region, handles),
    };
    let plan = |piece: &pieces::Piece| piece.scheduled.map(|index| &region.schedule.plans[index]);
    let estimable = region.schedule.estimable_reads.iter().map(|&read| handles.accesses[read]).collect();
    let launcher = Launcher { module, template, nest: &region.nest, handles, flow: Flow::new(function), estimable };
    let estimates: Vec<_> = pieces.iter().map(|piece| launcher.estimate(plan(piece), piece)).collect();
    pieces::share_memory(module, function, &pieces, handles);
    // Before any cut, after which an address from an earlier kernel no longer shows its base.
    let exclusive: Vec<_> = pieces.iter().map(|piece| exclusive_inputs(piece, plan(piece), handles)).collect();

    let (construct, mut kernels) = (&program.constructs[region.construct], Vec::new());
    for ((piece, estimates), exclusive) in pieces.iter().zip(estimates).zip(exclusive) {
        let line = piece.line.unwrap_or(construct.directive.span.line);
        let (call, result_bytes, result_type) =
            cut::cut(module, piece, &kernel_name(&construct.function, line), &exclusive);
        let name = call.callee_name().expect("the kernel is called directly");
        let (version, estimate) = (Version::Single, Estimate::one_thread());
        let kernel = KernelFunction { name, line, version, call, result_bytes, result_type, estimate };
        kernels.extend(match piece.scheduled.zip(plan(piece)) {
            Some(plan) => versions::multiply(module, kernel, plan, estimates, handles),
            None => vec![kernel],
        });
    }
    kernels
}

/// The pointers that are a kernel's only way to their memory. An address that the launcher works out from one would
/// arrive as a second parameter, which `noalias` on the first would deny.
fn exclusive_inputs(piece: &pieces::Piece, plan: Option<&Plan>, handles: &Handles) -> Vec<Value> {
    let bases = plan.iter().flat_map(|it| &it.exclusive).map(|&base| handles.bases[base]);
    bases.filter(|&base| !piece.takes_address_from(base)).collect()
}

/// Leaves in a region only the intrinsics that its kernels' lowering needs.
fn prepare_region(
    module: &Module,
    program: &Program,
    region: &Region,
    schedule: &Schedule,
    template: &Template,
    function: Value,
    handles: &Handles,
) {
    prepare(program, schedule, function, handles);
    for &read in schedule.plans.iter().flat_map(|plan| &plan.constant) {
        handles.accesses[read].set_metadata("invariant.load", Some(Node::tuple(&[])));
    }
    if program.kind(region.construct) == Kind::Kernels {
        let tokens = sequential::tokens(function).into_iter();
        tokens
            .filter(|token| token.calls_named(intrinsic::REGION))
            .for_each(|token| sequential::lower_reductions(program, token));
    }
    results::lower(module, region, template, function);
}

/// Lowers the reductions of the loops that no version runs in parallel, and drops the marks that only the lifter needed.
pub fn prepare(program: &Program, schedule: &Schedule, function: Value, handles: &Handles) {
    let parallel: Vec<Value> =
        schedule.groups().flat_map(|group| &group.loops).filter_map(|&id| handles.loops[id].token).collect();
    for token in sequential::tokens(function)
        .into_iter()
        .filter(|token| !parallel.contains(token) && token.calls_named(intrinsic::LOOP))
    {
        sequential::lower_reductions(program, token);
    }
    let is_spent =
        |call: &Value| intrinsic::is_annotation(*call) && call.ty().is_void() || call.calls_named(intrinsic::ITERATION);
    function.instructions().into_iter().filter(is_spent).for_each(Value::erase);
}

/// Profilers show this name, so it follows nvc's: the function, the line and `gpu`.
fn kernel_name(function: &str, line: u32) -> String {
    let plain = function.split('(').next().unwrap_or(function);
    let words: Vec<&str> =
        plain.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    let name: String = words.join("_").chars().take(80).collect();
    format!("{}_{line}_gpu", if name.is_empty() { "region" } else { &name })
}
