//! The driver's dealings with the system: its scratch directory, its subprocesses and the files that it delivers.
//!
//! However the run ends, by an error or by a signal, the scratch directory is removed and each output is either
//! untouched or complete.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Output};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Instant;
use std::{fmt, thread};

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tempfile::{NamedTempFile, TempDir};

/// A failure whose message the user has already seen.
#[derive(Debug)]
pub struct Reported;

impl fmt::Display for Reported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a step failed")
    }
}

impl std::error::Error for Reported {}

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
    child: Option<Pid>,
}

static UNDO: Mutex<Undo> = Mutex::new(Undo { scratch: None, child: None });

fn undo() -> MutexGuard<'static, Undo> {
    UNDO.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Session {
    scratch: PathBuf,
    echo: Echo,
}

impl Session {
    pub fn start(echo: Echo) -> Result<Self> {
        let mut undo = undo();
        watch_signals()?;
        let scratch = TempDir::with_prefix("accc-").context("cannot make a temporary directory (see TMPDIR)")?;
        Ok(Self { scratch: undo.scratch.insert(scratch).path().to_owned(), echo })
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

    /// Runs Clang on one file.
    pub fn compile(&self, clang: &mut Command) -> Result<()> {
        let status = self.output_with(clang, accc_process::clang::in_fork)?.status;
        succeeded(clang, status)
    }

    /// Runs a tool, and returns its status and whatever it wrote to the streams that are piped.
    pub fn output(&self, command: &mut Command) -> Result<Output> {
        self.output_with(command, |_| {})
    }

    /// As [`Self::output`]; `prepare` gets the command once its arguments and variables are final.
    pub fn output_with(&self, command: &mut Command, prepare: impl FnOnce(&mut Command)) -> Result<Output> {
        if self.echo != Echo::Quiet {
            show(command);
        }
        if self.is_dry_run() {
            return Ok(Output { status: ExitStatus::default(), stdout: Vec::new(), stderr: Vec::new() });
        }
        let began = Instant::now();
        let child = {
            let mut undo = undo();
            prepare(command.env("TMPDIR", &self.scratch));
            let child = command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?;
            undo.child = Some(Pid::from_child(&child));
            child
        };
        let output = child.wait_with_output();
        undo().child = None;
        if self.echo == Echo::Verbose {
            eprintln!("# {:.3} s", began.elapsed().as_secs_f64());
        }
        Ok(output?)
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
            let _uninterrupted = undo();
            replace(&mut source, to)
        };
        result.with_context(|| format!("cannot write {}", to.display()))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        undo().scratch = None;
    }
}

fn replace(source: &mut File, to: &Path) -> io::Result<()> {
    let mut copy = NamedTempFile::with_prefix_in(".accc-", to.parent().unwrap_or(to))?;
    io::copy(source, copy.as_file_mut())?;
    copy.as_file().set_permissions(source.metadata()?.permissions())?;
    copy.persist(to)?;
    Ok(())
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

fn watch_signals() -> Result<()> {
    // A signal that the parent ignores, as `nohup` does, stays ignored.
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    let watched = [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|signal| mask.unwrap_or(0) >> (signal - 1) & 1 == 0);
    let mut signals = Signals::new(watched)?;
    let (started, has_started) = mpsc::channel();
    thread::spawn(move || {
        started.send(()).ok();
        if let Some(signal) = signals.forever().next() {
            let mut undo = undo();
            if let Some(child) = undo.child {
                // The child may have had the signal too, and be gone.
                kill_process(child, Signal::TERM).ok();
            }
            undo.scratch = None;
            signal_hook::low_level::emulate_default_handler(signal).ok();
        }
    });
    // Steps are forks of this process, and a thread that is starting holds locks.
    Ok(has_started.recv()?)
}
