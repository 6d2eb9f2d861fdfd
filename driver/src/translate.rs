//! Translation of one source file in a process of its own: the front end, the compiler proper, then Clang's back end.
//!
//! This runs in a fork of the driver, which writes only to the unit's scratch directory until Clang puts the finished
//! output in place.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use accc_abi::targets;
use accc_compiler::{Emit, Input, Output};
use accc_diagnostics::{Diagnostic, Diagnostics};
use accc_frontend::{Language, Plain, Request, Translation};
use accc_ir::options::{Applied, GpuOptions, Options};
use anyhow::{Context, Result, anyhow};

use crate::images::{self, Pending};
use crate::invocation::Goal;
use crate::messages::{in_colour, reporting};
use crate::plan::Unit;
use crate::session::{self, Echo, Reported};
use crate::{Build, clang, gpus};

/// Host bitcode, or the text for `--emit`. Absent when the file needs no translation.
pub fn result(unit: &Unit) -> PathBuf {
    unit.scratch.join("translated")
}

/// What is left to do after translation.
struct Rest {
    clang: Option<Command>,
    images: Option<Pending>,
}

pub fn with_openacc(build: &Build, unit: &Unit) -> Result<()> {
    match reporting(build, |diagnostics| translate(build, unit, diagnostics))? {
        Rest { clang: None, images } => images.map_or(Ok(()), |images| images.wait(unit)),
        Rest { clang: Some(clang), images: None } => finish_with(build, clang),
        Rest { clang: Some(mut clang), images: Some(images) } => {
            let wait = || session::exit_status(&build.invocation.personality.name, images.wait(unit)) == 0;
            clang_succeeded(build, accc_process::clang::finish_with_late(shown(build, &mut clang), wait))
        }
    }
}

pub fn without_openacc(build: &Build, unit: &Unit) -> Result<()> {
    let source = Path::new(&unit.source);
    let is_own_text = matches!(unit.language.as_str(), "c" | "c++") && unit.rereadable_source() == source;
    if !is_own_text || build.invocation.goal == Goal::Preprocessed {
        return finish_with(build, clang::on_source(build, unit, source)?);
    }
    let plain = ask_front_end(build, unit, &build.invocation.options, accc_frontend::without_directives)?;
    finish_with(build, on_plain(build, unit, plain)?)
}

fn on_plain(build: &Build, unit: &Unit, plain: Plain) -> Result<Command> {
    match plain {
        Plain::AsWritten { flags } => {
            let mut clang = clang::on_source(build, unit, &unit.rereadable_source())?;
            clang.args(flags);
            Ok(clang)
        }
        Plain::Respelled { text } => Ok(clang::on_respelled(build, unit, &text)),
    }
}

/// The run of Clang that takes a translated unit to the goal, if that lies further on.
pub fn back_end(build: &Build, unit: &Unit) -> Option<Command> {
    let is_reached = matches!(build.invocation.goal, Goal::Checked | Goal::Text(_));
    let images = (build.invocation.options.targets & targets::GPU != 0).then(|| images::module(unit));
    (!is_reached).then(|| clang::on_bitcode(build, unit, &result(unit), images.as_deref()))
}

/// The fork's last step.
fn finish_with(build: &Build, mut clang: Command) -> Result<()> {
    clang_succeeded(build, accc_process::clang::finish_with(shown(build, &mut clang)))
}

fn clang_succeeded(build: &Build, status: io::Result<u8>) -> Result<()> {
    match status.with_context(|| format!("cannot run {}", build.toolchain.clang.display()))? {
        0 => Ok(()),
        _ => Err(Reported.into()),
    }
}

fn shown<'a>(build: &Build, command: &'a mut Command) -> &'a mut Command {
    if build.invocation.echo == Echo::Verbose {
        session::show(command);
    }
    command
}

/// The directory for the files of the front end and the compiler proper.
fn work_directory(unit: &Unit) -> PathBuf {
    unit.scratch.join("work")
}

fn ask_front_end<T>(
    build: &Build,
    unit: &Unit,
    options: &Options,
    question: impl FnOnce(&Request) -> Result<T, accc_frontend::Error>,
) -> Result<T> {
    let scratch = work_directory(unit);
    fs::create_dir(&scratch).with_context(|| format!("cannot make {}", scratch.display()))?;
    let os = |flags: Vec<String>| flags.into_iter().map(OsString::from).collect::<Vec<_>>();
    let request = Request {
        clang: &build.toolchain.clang,
        input: &unit.rereadable_source(),
        language: if unit.is_cxx() { Language::Cxx } else { Language::C },
        preprocess_flags: &os(clang::preprocessor_flags(build)?),
        dependency_flags: &os(clang::dependency_flags(build, unit)),
        compile_flags: &os(clang::language_flags(build, unit)),
        scratch: &scratch,
        options,
        implicit_sections: build.invocation.implicit_sections,
        strictness: build.invocation.strictness,
        colour: in_colour(build),
        run: &|command: &mut Command| accc_process::clang::output(shown(build, command)),
        report: &|text| eprint!("{text}"),
    };
    question(&request).map_err(|error| match error {
        accc_frontend::Error::Rejected => Reported.into(),
        error => anyhow!("{error}"),
    })
}

fn translate(build: &Build, unit: &Unit, diagnostics: &mut Diagnostics) -> Result<Rest> {
    let options = options(build);
    match ask_front_end(build, unit, &options, |request| accc_frontend::translate(request, diagnostics))? {
        Translation::Marked { bitcode, directives, shapes } => {
            let scratch = work_directory(unit);
            let input = Input {
                file: &unit.source,
                bitcode: &bitcode,
                directives: &directives,
                shapes: &shapes,
                scratch: &scratch,
            };
            let images = compile_regions(build, unit, &input, &options, diagnostics)?;
            Ok(Rest { clang: back_end(build, unit), images })
        }
        Translation::Plain(_) if matches!(build.invocation.goal, Goal::Text(_)) => {
            diagnostics.push(Diagnostic::warning(format!("{} has no OpenACC directives", unit.source)));
            write(&result(unit), &[])?;
            Ok(Rest { clang: None, images: None })
        }
        Translation::Plain(plain) => Ok(Rest { clang: Some(on_plain(build, unit, plain)?), images: None }),
    }
}

fn compile_regions(
    build: &Build,
    unit: &Unit,
    input: &Input,
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> Result<Option<Pending>> {
    let invocation = &build.invocation;
    let emit = if let Goal::Text(emit) = invocation.goal { emit } else { Emit::Host };
    let Output { bytes, remarks, ptx, images, applied, times } =
        accc_compiler::compile(input, options, emit, diagnostics).ok_or(Reported)?;
    for (step, time) in times.iter().filter(|_| invocation.echo == Echo::Verbose) {
        eprintln!("# {step}: {:.3} s", time.as_secs_f64());
    }
    if invocation.remarks {
        eprint!("{remarks}");
    }
    if let Some(record) = &invocation.optimization_record {
        record_optimizations(record, &applied).with_context(|| format!("cannot write {record}"))?;
    }
    if options.targets & targets::GPU != 0 && matches!(emit, Emit::Ptx | Emit::Llvm) {
        images::keep_ptx(build, unit, &ptx)?;
    }
    write(&result(unit), &bytes)?;
    images.map_or(Ok(None), |images| images::start(build, unit, images, diagnostics))
}

/// Several compilations may share the file, so each adds its lines in one write.
fn record_optimizations(path: &str, applied: &[Applied]) -> io::Result<()> {
    let line = |Applied { optimization, span, function }: &Applied| {
        format!("{}\t{}\t{}\t{function}\n", optimization.name(), span.file, span.line)
    };
    let text: String = applied.iter().map(line).collect();
    fs::File::options().create(true).append(true).open(path)?.write_all(text.as_bytes())
}

/// The command line's options, with what this machine has.
fn options(build: &Build) -> Options {
    let mut options = build.invocation.options.clone();
    if build.invocation.goal == Goal::Text(Emit::Ptx) {
        options.targets |= targets::GPU;
    }
    if options.targets & targets::GPU != 0 {
        options.gpu = gpu_options(build);
    }
    options
}

pub fn gpu_options(build: &Build) -> GpuOptions {
    let cuda = &build.toolchain.cuda;
    let mut gpu =
        GpuOptions { libdevice: cuda.libdevice(), ptxas: cuda.ptxas(), ..build.invocation.options.gpu.clone() };
    // A program that is meant to move must not depend on this machine's GPUs.
    if gpu.capabilities.is_empty() && !build.invocation.bundle_runtime {
        gpu.capabilities = gpus::native_capabilities();
    }
    gpu
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}
