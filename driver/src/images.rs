//! Finishes a unit's GPU code, in a fork of its own if that takes long. Clang compiles the host's code meanwhile.
//!
//! A thread would not do: some passes for the GPU change LLVM's options, which belong to the whole process.

use std::io::{self, PipeWriter, Read};
use std::path::PathBuf;

use accc_compiler::{ImageModule, LateImages};
use accc_diagnostics::Diagnostics;
use accc_process::Fork;
use anyhow::{Context, Result};

use crate::plan::Unit;
use crate::session::{self, Reported};
use crate::translate::write;
use crate::{Build, messages};

/// The bitcode of the GPU images, which Clang links into the host's.
pub fn module(unit: &Unit) -> PathBuf {
    unit.scratch.join("images.bc")
}

pub fn kept_ptx(unit: &Unit) -> PathBuf {
    unit.scratch.join("kept.ptx")
}

pub fn keep_ptx(build: &Build, unit: &Unit, ptx: &str) -> Result<()> {
    if build.invocation.keep_ptx { write(&kept_ptx(unit), ptx.as_bytes()) } else { Ok(()) }
}

/// A fork that is making the [`module`].
pub struct Pending {
    fork: Fork,
    /// The fork prints nothing until this is closed, so that messages come in the same order each time.
    silence: PipeWriter,
}

impl Pending {
    pub fn wait(self, unit: &Unit) -> Result<()> {
        drop(self.silence);
        session::ended(&format!("compiling the GPU code of {}", unit.source), self.fork.wait()?)
    }
}

/// Call it in the thread that made `images`, whose LLVM context they belong to. `None` means that the module is written.
pub fn start(build: &Build, unit: &Unit, images: LateImages, diagnostics: &mut Diagnostics) -> Result<Option<Pending>> {
    if !images.take_long() {
        return store(build, unit, images.finish(diagnostics)).map(|()| None);
    }
    let (mut turn, silence) = io::pipe().context("cannot make a pipe")?;
    let mut silence = Some(silence);
    let main = || {
        silence = None;
        let mut said = Diagnostics::default();
        let finished = images.finish(&mut said);
        turn.read_to_end(&mut Vec::new()).ok();
        messages::show_all(build, &said);
        session::exit_status(&build.invocation.personality.name, store(build, unit, finished))
    };
    let fork = Fork::start(&[], main).context("cannot start a process")?;
    Ok(silence.map(|silence| Pending { fork, silence }))
}

fn store(build: &Build, unit: &Unit, finished: Option<ImageModule>) -> Result<()> {
    let ImageModule { bitcode, remarks, ptx } = finished.ok_or(Reported)?;
    if build.invocation.remarks {
        eprint!("{remarks}");
    }
    keep_ptx(build, unit, &ptx)?;
    write(&module(unit), &bitcode)
}
