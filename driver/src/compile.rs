//! Takes each source file as far as the command line asks: through Clang alone, or through translation and then Clang.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::invocation::Goal;
use crate::plan::{Plan, Unit};
use crate::session::{self, Echo, Reported, Session};
use crate::{Build, translate};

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
const LOOSE_CXX: &[&str] = &["c++11-narrowing", "register"];

/// Compiles every unit, so that one run reports the errors of all.
pub fn all(build: &Build, plan: &Plan, session: &Session) -> Result<()> {
    let mut outcome = Ok(());
    for (number, unit) in plan.units.iter().enumerate() {
        fs::create_dir(&unit.scratch).with_context(|| format!("cannot make {}", unit.scratch.display()))?;
        let translated =
            build.invocation.openacc && unit.is_program_text() && build.invocation.goal != Goal::Preprocessed;
        let result = if translated {
            with_openacc(build, unit, number, session)
        } else {
            plain(build, unit, Path::new(&unit.source)).and_then(|mut clang| session.compile(&mut clang))
        };
        match result {
            Err(error) if error.is::<Reported>() => outcome = Err(error),
            other => other?,
        }
    }
    outcome
}

fn plain(build: &Build, unit: &Unit, source: &Path) -> Result<Command> {
    if let Goal::Text(_) = build.invocation.goal {
        bail!("`--emit` needs C or C++, and {} is neither", unit.source);
    }
    let mut clang = clang_towards_goal(build, unit);
    clang.args(language_flags(build, unit)).args(preprocessor_flags(build)?).args(dependency_flags(build, unit));
    clang.args(["-x", &unit.language]).arg(source);
    Ok(clang)
}

fn with_openacc(build: &Build, unit: &Unit, number: usize, session: &Session) -> Result<()> {
    let source = unit.rereadable_source();
    if source != Path::new(&unit.source) && !session.is_dry_run() {
        save(&unit.source, &source).with_context(|| format!("cannot save the text of {}", unit.source))?;
    }
    translate::apart(build, session, [translate::FLAG, &number.to_string()], &format!("compiling {}", unit.source))?;

    if translate::kept_ptx(unit).exists() {
        session.deliver(&translate::kept_ptx(unit), &unit.renamed("ptx"))?;
    }
    if let Goal::Text(_) = build.invocation.goal {
        session.deliver(&translate::result(unit), &unit.output)?;
    }
    if session.is_dry_run() {
        after_translation(build, unit, true)?.iter().for_each(session::show);
    }
    Ok(())
}

/// The run of Clang that is left when the front end has seen a unit, which it need not have translated.
pub fn after_translation(build: &Build, unit: &Unit, is_translated: bool) -> Result<Option<Command>> {
    Ok(match build.invocation.goal {
        _ if !is_translated => Some(plain(build, unit, &unit.rereadable_source())?),
        Goal::Checked | Goal::Text(_) => None,
        _ => {
            let mut clang = clang_towards_goal(build, unit);
            clang.args(code_flags(build)).args(["-x", "ir"]).arg(translate::result(unit));
            Some(clang)
        }
    })
}

fn save(stream: &str, to: &Path) -> io::Result<u64> {
    let mut saved = File::create(to)?;
    if stream == "-" { io::copy(&mut io::stdin(), &mut saved) } else { io::copy(&mut File::open(stream)?, &mut saved) }
}

/// Clang itself replaces its output only once that is complete.
fn clang_towards_goal(build: &Build, unit: &Unit) -> Command {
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
    }
    flags.extend(code_flags(build));
    flags
}

pub fn preprocessor_flags(build: &Build) -> Result<Vec<String>> {
    let invocation = &build.invocation;
    let mut flags = invocation.personality.macros(invocation.options.targets);
    flags.extend(invocation.openacc.then(|| format!("-D_OPENACC={OPENACC_VERSION}")));
    flags.extend(invocation.preprocessor_flags.iter().cloned());
    flags.extend(["-isystem".into(), build.runtime.headers().display().to_string()]);
    // nvc brings its own toolkit, so programs include CUDA's headers without asking for them.
    match build.toolchain.cuda.toolkit() {
        Ok(toolkit) => flags.extend(["-idirafter".into(), toolkit.join("include").display().to_string()]),
        Err(missing) if invocation.cuda => return Err(missing),
        Err(_) => {}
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
