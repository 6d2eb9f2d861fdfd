//! Collects and prints the compiler's messages.

use std::io::{self, IsTerminal};
use std::{env, panic, thread};

use accc_diagnostics::{Diagnostic, Diagnostics};
use anyhow::{Context, Result};

use crate::Build;
use crate::remedies::{Cure, Sources};
use crate::session::Reported;

/// The passes recurse over nested statements and expressions.
const STACK_BYTES: usize = 256 << 20;

/// Does a fork's work on a large stack, and prints its messages.
pub fn reporting<T: Send>(build: &Build, work: impl FnOnce(&mut Diagnostics) -> Result<T> + Send) -> Result<T> {
    let mut diagnostics = Diagnostics::default();
    let outcome = thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(STACK_BYTES);
        let running = thread
            .spawn_scoped(scope, || work(&mut diagnostics))
            .context("cannot reserve the compiler's stack; see `ulimit -v`")?;
        running.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
    });
    show_all(build, &diagnostics);
    if build.toolchain.cuda.libdevice().is_none() && diagnostics.iter().any(|said| said.title.contains("libdevice")) {
        eprintln!("{}: note: {}", build.invocation.personality.name, build.toolchain.cuda.advice());
    }
    if diagnostics.has_errors() { Err(Reported.into()) } else { outcome }
}

pub fn show_all(build: &Build, diagnostics: &Diagnostics) {
    let mut sources = Sources::default();
    diagnostics.iter().for_each(|diagnostic| show(build, diagnostic.clone(), &mut sources));
}

/// Prints a message, and records its fix.
fn show(build: &Build, mut diagnostic: Diagnostic, sources: &mut Sources) {
    let cure = diagnostic.remedy.as_deref().and_then(|remedy| Cure::of(remedy, sources));
    if let Some(cure) = &cure {
        if !cure.steps().is_empty() {
            diagnostic = diagnostic.help(cure.steps().join("; "));
        }
        diagnostic = diagnostic.note(cure.record());
    }
    eprint!("{}", accc_diagnostics::render(&diagnostic, in_colour(build)));
    let is_for_editor = build.invocation.clang_flags.iter().any(|flag| flag == "-fdiagnostics-parseable-fixits");
    if let Some(cure) = cure.filter(|_| is_for_editor) {
        eprint!("{}", cure.parseable());
    }
}

pub fn in_colour(build: &Build) -> bool {
    let asked = build.invocation.clang_flags.iter().rev().find_map(|flag| match flag.as_str() {
        "-fcolor-diagnostics" | "-fdiagnostics-color" | "-fdiagnostics-color=always" => Some(true),
        "-fno-color-diagnostics" | "-fno-diagnostics-color" | "-fdiagnostics-color=never" => Some(false),
        _ => None,
    });
    asked.unwrap_or_else(|| io::stderr().is_terminal() && env::var_os("NO_COLOR").is_none())
}
