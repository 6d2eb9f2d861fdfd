//! Takes each source file as far as the command line asks: through Clang alone, or through translation and then Clang.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::invocation::Goal;
use crate::plan::{Plan, Unit};
use crate::session::{self, Reported, Session};
use crate::{Build, clang, images, translate};

/// Compiles every unit, so that one run reports the errors of all.
pub fn all(build: &Build, plan: &Plan, session: &Session) -> Result<()> {
    let mut outcome = Ok(());
    for unit in &plan.units {
        fs::create_dir(&unit.scratch).with_context(|| format!("cannot make {}", unit.scratch.display()))?;
        if build.invocation.float_constants && unit.is_cxx() {
            let program = &build.invocation.personality.name;
            eprintln!("{program}: warning: `-Mfcon` is ignored for {}, which is C++; write `0.1f`", unit.source);
        }
        let translated =
            build.invocation.openacc && unit.is_program_text() && build.invocation.goal != Goal::Preprocessed;
        let compile = if translated { with_openacc } else { plain };
        match session.making(&unit.output, || compile(build, unit, session)) {
            Err(error) if error.is::<Reported>() => outcome = Err(error),
            other => other?,
        }
    }
    outcome
}

fn plain(build: &Build, unit: &Unit, session: &Session) -> Result<()> {
    if let Goal::Text(_) = build.invocation.goal {
        bail!("`--emit` needs C or C++, and {} is neither", unit.source);
    }
    session.apart(&format!("compiling {}", unit.source), || translate::without_openacc(build, unit))?;
    if session.is_dry_run() {
        session::show(&clang::on_source(build, unit, Path::new(&unit.source))?);
    }
    Ok(())
}

fn with_openacc(build: &Build, unit: &Unit, session: &Session) -> Result<()> {
    let source = unit.rereadable_source();
    if source != Path::new(&unit.source) && !session.is_dry_run() {
        save(&unit.source, &source).with_context(|| format!("cannot save the text of {}", unit.source))?;
    }
    session.apart(&format!("compiling {}", unit.source), || translate::with_openacc(build, unit))?;

    if images::kept_ptx(unit).exists() {
        session.deliver(&images::kept_ptx(unit), &unit.renamed("ptx"))?;
    }
    if let Goal::Text(_) = build.invocation.goal {
        session.deliver(&translate::result(unit), &unit.output)?;
    }
    if session.is_dry_run() {
        translate::back_end(build, unit).iter().for_each(session::show);
    }
    Ok(())
}

fn save(stream: &str, to: &Path) -> io::Result<u64> {
    let mut saved = File::create(to)?;
    if stream == "-" { io::copy(&mut io::stdin(), &mut saved) } else { io::copy(&mut File::open(stream)?, &mut saved) }
}
