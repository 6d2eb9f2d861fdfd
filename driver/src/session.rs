//! The driver's dealings with the system: its scratch directory, its subprocesses and the files that it delivers.
//!
//! However the run ends, by an error or by a signal, the scratch directory is removed and each output is either
//! untouched or complete.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Output};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use accc_process::Fork;
use anyhow::{Context, Result, bail};
use rustix::process::Pid;
use signal_hook::consts::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
use tempfile::{NamedTempFile, TempDir};

use crate::signals;

/// A failure whose message the user has already seen.
#[derive(Debug)]
pub struct Reported;

impl fmt::Display for Reported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a step failed")
    }
}

impl std::error::Error for Reported {}

/// Shows the error that the user has not yet seen, and gives the status with which a process ends.
pub fn exit_status(program: &str, outcome: Result<()>) -> u8 {
    let Err(error) = outcome else { return 0 };
    if !error.is::<Reported>() {
        eprintln!("{program}: error: {error:#}");
    }
    1
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Echo {
    #[default]
    Quiet,
    Verbose,
    DryRun,
}

/// What a signal must undo. Holding its lock delays the signal's effect.
struct Undo {
    scratch: Option<TempDir>,
    /// The file that Clang is making.
    unfinished: Option<PathBuf>,
}

static UNDO: Mutex<Undo> = Mutex::new(Undo { scratch: None, unfinished: None });

fn undo() -> MutexGuard<'static, Undo> {
    UNDO.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The lock stays held, so that nothing new starts.
fn abandon() -> MutexGuard<'static, Undo> {
    let mut undo = undo();
    signals::end_descendants();
    undo.unfinished.iter().for_each(|output| remove_drafts(output));
    undo.scratch = None;
    undo
}

pub struct Session {
    /// The name by which the driver was called.
    program: String,
    scratch: PathBuf,
    echo: Echo,
}

impl Session {
    /// Starts in the builder (see [`signals`]), whose parent is `parent`.
    pub fn start(program: &str, echo: Echo, parent: Pid) -> Result<Self> {
        let mut undo = undo();
        signals::on_stop(parent, abandon)?;
        let scratch = TempDir::with_prefix("accc-").context("cannot make a temporary directory (see TMPDIR)")?;
        Ok(Self { program: program.to_owned(), scratch: undo.scratch.insert(scratch).path().to_owned(), echo })
    }

    pub fn scratch(&self) -> &Path {
        &self.scratch
    }

    pub fn is_dry_run(&self) -> bool {
        self.echo == Echo::DryRun
    }

    /// Runs a tool that explains its own failures.
    pub fn run(&self, command: &mut Command) -> Result<()> {
        let status = self.output(command)?.status;
        succeeded(command, status)
    }

    /// Runs a tool, and returns its status and whatever it wrote to the streams that are piped.
    pub fn output(&self, command: &mut Command) -> Result<Output> {
        if self.echo != Echo::Quiet {
            show(command);
        }
        if self.is_dry_run() {
            return Ok(Output { status: ExitStatus::default(), stdout: Vec::new(), stderr: Vec::new() });
        }
        let began = Instant::now();
        let child = self.uninterrupted(|| command.env("TMPDIR", &self.scratch).spawn());
        let output =
            child.with_context(|| format!("cannot run {}", command.get_program().display()))?.wait_with_output();
        self.end_step(began);
        Ok(output?)
    }

    /// Does work that uses LLVM in a fork, since LLVM ends the process when it meets a fatal error. `doing` is for
    /// messages. The work must not call this session's methods, whose lock the fork can never take.
    pub fn apart(&self, doing: &str, work: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.echo != Echo::Quiet {
            eprintln!("# {doing}");
        }
        if self.is_dry_run() {
            return Ok(());
        }
        let began = Instant::now();
        let main = || exit_status(&self.program, work());
        let fork = self.uninterrupted(|| Fork::start(&[("TMPDIR", self.scratch.as_os_str())], main));
        let status = fork.context("cannot start a process")?.wait();
        self.end_step(began);
        // A fork that failed may have left its own behind.
        self.uninterrupted(signals::end_descendants);
        ended(doing, status?)
    }

    /// Runs a step in which Clang writes `output`, and removes what Clang leaves if it does not finish.
    pub fn making(&self, output: &Path, step: impl FnOnce() -> Result<()>) -> Result<()> {
        undo().unfinished = Some(output.to_owned());
        let outcome = step();
        if outcome.is_err() {
            remove_drafts(output);
        }
        undo().unfinished = None;
        outcome
    }

    /// A signal takes effect only before or after `work`.
    pub fn uninterrupted<T>(&self, work: impl FnOnce() -> T) -> T {
        let _lock = undo();
        work()
    }

    fn end_step(&self, began: Instant) {
        // If a signal ended the step, the run ends here, with no message about the step.
        drop(undo());
        if self.echo == Echo::Verbose {
            eprintln!("# {:.3} s", began.elapsed().as_secs_f64());
        }
    }

    /// Copies a finished file to where the user wants it; `-` is standard output.
    pub fn deliver(&self, from: &Path, to: &Path) -> Result<()> {
        if self.is_dry_run() {
            return Ok(());
        }
        let mut source = File::open(from).with_context(|| format!("cannot read {}", from.display()))?;
        let result = if to == Path::new("-") {
            io::copy(&mut source, &mut io::stdout()).and_then(|_| io::stdout().flush())
        } else if fs::metadata(to).is_ok_and(|existing| !existing.is_file()) {
            // Such as /dev/null, which must not be replaced.
            File::create(to).and_then(|mut device| io::copy(&mut source, &mut device)).map(drop)
        } else {
            self.uninterrupted(|| replace(&mut source, to))
        };
        result.with_context(|| format!("cannot write {}", to.display()))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        undo().scratch = None;
    }
}

/// Clang writes `name.o` as `name-1a2b3c4d.o.tmp`, which it renames when that is complete; `name.dwo` likewise. It cannot
/// write to the scratch directory instead, since it names its other files, such as those of `--coverage`, after its output.
fn remove_drafts(output: &Path) {
    let prefix = format!("{}-", output.file_stem().unwrap_or_default().display());
    let extension = output.extension().map_or(String::new(), |extension| format!(".{}", extension.display()));
    let is_draft = |name: &str| {
        let parts = name.strip_prefix(&prefix).and_then(|rest| rest.strip_suffix(".tmp")?.split_at_checked(8));
        parts.is_some_and(|(random, rest)| {
            u32::from_str_radix(random, 16).is_ok() && (rest == extension || rest == ".dwo")
        })
    };
    for entry in fs::read_dir(output.with_file_name(".")).into_iter().flatten().flatten() {
        if is_draft(&entry.file_name().to_string_lossy()) {
            fs::remove_file(entry.path()).ok();
        }
    }
}

fn replace(source: &mut File, to: &Path) -> io::Result<()> {
    let mut copy = NamedTempFile::with_prefix_in(".accc-", to.parent().unwrap_or(to))?;
    io::copy(source, copy.as_file_mut())?;
    copy.as_file().set_permissions(source.metadata()?.permissions())?;
    copy.persist(to)?;
    Ok(())
}

/// Explains how a fork ended, unless it has done so itself.
pub fn ended(doing: &str, status: ExitStatus) -> Result<()> {
    match status.signal() {
        Some(SIGABRT | SIGBUS | SIGFPE | SIGILL | SIGSEGV | SIGTRAP) => bail!(
            "internal error while {doing} ({status})\n\
             This is a fault in accc. Please report it with the command and the output of the same command with `-E -dD`."
        ),
        Some(_) => bail!("{doing} was stopped by {status}"),
        None if status.success() => Ok(()),
        None => Err(Reported.into()),
    }
}

pub fn succeeded(command: &Command, status: ExitStatus) -> Result<()> {
    match status.signal() {
        Some(_) => bail!("{} was stopped by {status}", command.get_program().display()),
        None if status.success() => Ok(()),
        None => Err(Reported.into()),
    }
}

pub fn show(command: &Command) {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    eprintln!("{}", quote(words.map(|word| word.to_string_lossy())));
}

/// Joins words so that a shell would split them again.
pub fn quote(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quote = |word: &str| match word.chars().all(|c| c.is_ascii_alphanumeric() || "-_+=,./:@".contains(c)) {
        true if !word.is_empty() => word.to_owned(),
        _ => shlex::try_quote(word).map_or_else(|_| word.to_owned(), Into::into),
    };
    words.into_iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}
