//! Clang's command lines.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::Build;
use crate::invocation::Goal;
use crate::plan::Unit;
use crate::session::Echo;

/// The value of `_OPENACC`: version 3.3.
const OPENACC_VERSION: u32 = 202211;

/// What nvc only warns about, and Clang refuses.
const LOOSE_C: &[&str] = &[
    "implicit-function-declaration",
    "implicit-int",
    "incompatible-function-pointer-types",
    "incompatible-pointer-types",
    "int-conversion",
    "return-mismatch",
];
const LOOSE_CXX: &[&str] = &[
    "address-of-temporary",
    "c++11-narrowing",
    "dynamic-exception-spec",
    "elaborated-enum-base",
    "increment-bool",
    "invalid-constexpr",
    "invalid-specialization",
    "missing-template-arg-list-after-template-kw",
    "non-pod-varargs",
    "register",
    "reserved-user-defined-literal",
];

/// The limits of `double`, which stay what they are when other constants become `float`.
const DOUBLE_LIMITS: [(&str, &str); 5] = [
    ("__DBL_MAX__", "1.79769313486231570815e+308L"),
    ("__DBL_NORM_MAX__", "1.79769313486231570815e+308L"),
    ("__DBL_MIN__", "2.22507385850720138309e-308L"),
    ("__DBL_DENORM_MIN__", "4.94065645841246544177e-324L"),
    ("__DBL_EPSILON__", "2.22044604925031308085e-16L"),
];

/// Takes `source`, which holds the unit's text, to the goal.
pub fn on_source(build: &Build, unit: &Unit, source: &Path) -> Result<Command> {
    let mut clang = towards_goal(build, unit);
    clang.args(language_flags(build, unit)).args(preprocessor_flags(build)?).args(dependency_flags(build, unit));
    clang.args(["-x", &unit.language]).arg(source);
    Ok(clang)
}

/// Takes the unit's text, preprocessed and put into Clang's dialect, to the goal.
pub fn on_respelled(build: &Build, unit: &Unit, text: &Path) -> Command {
    let mut clang = towards_goal(build, unit);
    let language = if unit.is_cxx() { "c++-cpp-output" } else { "cpp-output" };
    // An excerpt would show that text, and not the user's.
    clang
        .args(language_flags(build, unit))
        .args(["-fno-caret-diagnostics", "-Wno-gnu-line-marker", "-x", language])
        .arg(text);
    clang
}

/// Takes the unit's translation to the goal, with the bitcode of its GPU images if it may have any.
pub fn on_bitcode(build: &Build, unit: &Unit, bitcode: &Path, images: Option<&Path>) -> Command {
    let mut clang = towards_goal(build, unit);
    clang.args(code_flags(build)).args(["-x", "ir"]).arg(bitcode);
    if let Some(images) = images {
        clang.args(["-Xclang", "-mlink-builtin-bitcode", "-Xclang"]).arg(images);
    }
    clang
}

/// Clang itself replaces its output only once that is complete.
fn towards_goal(build: &Build, unit: &Unit) -> Command {
    let mut clang = build.toolchain.clang();
    clang.arg(match build.invocation.goal {
        Goal::Preprocessed => "-E",
        Goal::Checked => "-fsyntax-only",
        Goal::Assembly => "-S",
        _ => "-c",
    });
    // CMake learns the system's header directories from this.
    clang.args((build.invocation.echo == Echo::Verbose).then_some("-v"));
    clang.arg("-o").arg(&unit.output);
    clang
}

/// Flags for every run of Clang. nvc's defaults come first, so that the user's flags override them.
pub fn code_flags(build: &Build) -> Vec<String> {
    let invocation = &build.invocation;
    let mut flags = vec![invocation.optimization_flag()];
    flags.extend(["-Qunused-arguments", "-Wno-unknown-warning-option", "-fno-math-errno"].map(String::from));
    if invocation.options.optimization > 0 && !invocation.clang_flags.iter().any(|flag| flag.starts_with("-ffp-")) {
        flags.push("-ffp-contract=fast-honor-pragmas".into());
    }
    flags.extend(invocation.options.debug_info.then(|| "-g".into()));
    flags.extend(invocation.openmp.then(|| "-fopenmp".into()));
    flags.extend(invocation.clang_flags.iter().cloned());
    flags
}

/// Flags for the runs of Clang that read the unit's source.
pub fn language_flags(build: &Build, unit: &Unit) -> Vec<String> {
    let invocation = &build.invocation;
    let (standard, loose) =
        if unit.is_cxx() { (&invocation.cxx_standard, LOOSE_CXX) } else { (&invocation.c_standard, LOOSE_C) };
    let mut flags: Vec<_> = standard.iter().map(|name| format!("-std={name}")).collect();
    if !invocation.clang_flags.iter().any(|flag| flag == "-Werror" || flag == "-pedantic-errors") {
        flags.extend(loose.iter().map(|warning| format!("-Wno-error={warning}")));
        // Such a call is valid in C89, and cuts a pointer short there all the same.
        flags.extend((!unit.is_cxx()).then(|| "-Wimplicit-function-declaration".into()));
    }
    if invocation.float_constants && !unit.is_cxx() {
        flags.extend(float_constant_flags());
    }
    // nvc merges the tentative definitions of several files.
    flags.extend((!unit.is_cxx()).then(|| "-fcommon".into()));
    flags.extend(code_flags(build));
    flags.extend(invocation.warning_flags.iter().cloned());
    // Arrays of run-time length are part of nvc++'s language, also under `-Wall`.
    if !invocation.clang_flags.iter().any(|flag| flag.contains("vla") || flag.contains("pedantic")) {
        flags.push("-Wno-vla-cxx-extension".into());
    }
    // Code that takes the compiler for nvc uses nvc's pragmas.
    if invocation.personality.is_nvidia() {
        flags.extend(["-Wno-unknown-pragmas", "-Wno-source-uses-openacc"].map(String::from));
    }
    flags
}

/// They are for C alone: in C++ a constant's type also chooses among templates, and `std::max(x, 1.0)` would not build.
fn float_constant_flags() -> impl Iterator<Item = String> {
    let limits =
        DOUBLE_LIMITS.iter().flat_map(|(name, value)| [format!("-U{name}"), format!("-D{name}=((double){value})")]);
    ["-Xclang", "-cl-single-precision-constant"].map(String::from).into_iter().chain(limits)
}

pub fn preprocessor_flags(build: &Build) -> Result<Vec<String>> {
    let invocation = &build.invocation;
    let mut flags = invocation.personality.macros(invocation.options.targets);
    flags.extend(invocation.openacc.then(|| format!("-D_OPENACC={OPENACC_VERSION}")));
    flags.extend(invocation.preprocessor_flags.iter().cloned());
    flags.extend(["-isystem".into(), build.runtime.headers().display().to_string()]);
    // nvc brings its own toolkit, so programs include CUDA's headers without asking for them.
    for directory in build.toolchain.cuda.header_directories() {
        flags.extend(["-idirafter".into(), directory.display().to_string()]);
    }
    if invocation.cuda {
        build.toolchain.cuda.toolkit()?;
    }
    Ok(flags)
}

pub fn dependency_flags(build: &Build, unit: &Unit) -> Vec<String> {
    let asked = &build.invocation.dependencies;
    let mut flags = asked.flags.clone();
    match &unit.dependencies {
        Some((file, target)) => {
            flags.extend(["-MF".into(), file.display().to_string()]);
            if !asked.has_target {
                flags.extend(["-MQ".into(), target.display().to_string()]);
            }
        }
        None => flags.extend(asked.file.iter().flat_map(|file| ["-MF".into(), file.clone()])),
    }
    flags
}
