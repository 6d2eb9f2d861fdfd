//! From the front end's bitcode and directives to host bitcode that holds the device code. The order of the passes is in
//! `steps.rs`, and nowhere else.

#![forbid(unsafe_code)]

mod deep;
mod images;
mod link;
mod regions;
mod routines;
mod spills;
mod steps;
mod targets;

pub use images::{ImageModule, LateImages};
pub use link::{Inlined, inline_routines, lead_to_cuda_image};

use accc_diagnostics::{Diagnostic, Diagnostics};
use accc_ir::directive::Directive;
use accc_ir::options::{Applied, Options};
use accc_ir::program::Program;
use accc_ir::reach::ShapedMember;
use accc_llvm::{Machine, Module};
use regions::RegionCode;
use routines::Routines;
use spills::SpillAdvice;
use std::path::Path;
use std::time::{Duration, Instant};
use steps::{Compilation, Step};

pub struct Input<'a> {
    pub file: &'a str,
    pub bitcode: &'a Path,
    pub directives: &'a [Directive],
    pub shapes: &'a [ShapedMember],
    pub scratch: &'a Path,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emit {
    Host,
    /// The typed IR, after the step of this name.
    AccIr(&'static str),
    Llvm,
    Ptx,
}

impl Emit {
    /// The typed IR with its schedule.
    pub const FINAL_IR: Self = Self::AccIr(steps::VERIFY);

    /// The steps after which the typed IR can be shown.
    pub fn ir_steps() -> impl Iterator<Item = &'static str> {
        steps::analysis().into_iter().map(|step| step.name)
    }
}

#[derive(Default)]
pub struct Output {
    /// Bitcode for [`Emit::Host`], and otherwise text.
    pub bytes: Vec<u8>,
    /// The text of `-Minfo=accel`.
    pub remarks: String,
    /// Empty for [`Emit::Host`], where `images` give it, and unless there is code for a GPU.
    pub ptx: String,
    /// For [`Emit::Host`], if the GPU is a target.
    pub images: Option<LateImages>,
    pub applied: Vec<Applied>,
    /// Each step that ran.
    pub times: Vec<(&'static str, Duration)>,
}

/// What the steps after scheduling share.
struct Unit<'a> {
    input: &'a Input<'a>,
    options: &'a Options,
    machine: &'a Machine,
    program: &'a Program,
    regions: &'a [RegionCode],
    routines: &'a Routines,
}

/// Returns `None` when it reported errors.
pub fn compile(input: &Input<'_>, options: &Options, emit: Emit, diagnostics: &mut Diagnostics) -> Option<Output> {
    let (mut compilation, mut output) = (Compilation::new(input, options, emit, diagnostics)?, Output::default());
    let analysis = steps::analysis();
    let asked = analysis.iter().position(|step| emit == Emit::AccIr(step.name));
    let done = asked.map_or(&analysis[..], |last| &analysis[..=last]);
    run(done, &mut compilation, &mut output)?;
    if done.len() == analysis.len() {
        output.remarks = accc_passes::remarks(&compilation.program, options);
        output.applied = accc_passes::applied_optimizations(&compilation.program);
    }
    if asked.is_some() {
        return Some(Output { bytes: compilation.program.to_string().into_bytes(), ..output });
    }
    run(&steps::device_code(), &mut compilation, &mut output)?;
    let images = LateImages {
        code: compilation.built.gpu.take(),
        host_triple: compilation.host.triple(),
        advice: SpillAdvice::new(&compilation.program, &compilation.built.code, options),
    };
    if emit != Emit::Host {
        let mut listing = compilation.built.listing;
        let wanted = (emit == Emit::Llvm).then_some(&mut listing);
        let ImageModule { remarks, ptx, .. } = images.finish_with_listing(wanted, compilation.diagnostics)?;
        let text = if emit == Emit::Ptx { ptx.clone() } else { listing };
        return Some(Output { bytes: text.into_bytes(), remarks: output.remarks + &remarks, ptx, ..output });
    }
    run(&steps::host_code(), &mut compilation, &mut output)?;
    output.remarks += &compilation.between_kernels.remarks;
    output.applied.append(&mut compilation.between_kernels.applied);
    output.images = (options.targets & accc_abi::targets::GPU != 0).then_some(images);
    Some(Output { bytes: compilation.host.bitcode(), ..output })
}

fn run(steps: &[Step], compilation: &mut Compilation<'_>, output: &mut Output) -> Option<()> {
    steps.iter().try_for_each(|step| {
        let began = Instant::now();
        (step.run)(compilation)?;
        output.times.push((step.name, began.elapsed()));
        clean(compilation.diagnostics)
    })
}

fn empty_host_module(triple: &str) -> (Module, Machine) {
    let machine = Machine::new(triple, "x86-64", "").expect("LLVM has the x86-64 target");
    let module = Module::parse("").expect("an empty module is valid");
    module.retarget(&machine);
    (module, machine)
}

fn clean(diagnostics: &Diagnostics) -> Option<()> {
    (!diagnostics.has_errors()).then_some(())
}

/// Reports a failure that is accc's own.
fn succeeded<T>(result: Result<T, String>, input: &Input<'_>, diagnostics: &mut Diagnostics) -> Option<T> {
    let report = |reason: String| {
        let error = Diagnostic::error(format!("internal error while compiling {}", input.file));
        diagnostics.push(error.note(reason).help("this is a fault in accc; please report it with the file"));
    };
    result.map_err(report).ok()
}
