//! Runs a command line of Clang's in the library that accc is linked with, where that gives the same result.

use std::ffi::{CString, OsStr, c_char, c_int, c_void};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Output};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::fcntl_dupfd_cloexec;
use rustix::stdio::{dup2_stderr, dup2_stdout};

/// The file of a command's last `-mlink-builtin-bitcode`, which exists only once `write(state)` has returned true.
#[repr(C)]
struct LateBitcode {
    write: unsafe extern "C" fn(state: *mut c_void) -> bool,
    state: *mut c_void,
}

#[cfg(built_in_clang)]
unsafe extern "C" {
    fn accc_clang(count: c_int, arguments: *const *const c_char, is_last: bool, late: Option<&LateBitcode>) -> c_int;
}

#[cfg(not(built_in_clang))]
unsafe fn accc_clang(_: c_int, _: *const *const c_char, _: bool, _: Option<&LateBitcode>) -> c_int {
    -1
}

/// The real path of `program`, if it is the Clang whose library this is.
pub fn built_in(program: &Path) -> Option<PathBuf> {
    let own = Path::new(option_env!("ACCC_LLVM_PREFIX")?).join("bin/clang").canonicalize().ok()?;
    (program.canonicalize().ok()? == own).then_some(own)
}

/// The exit status, unless the command is one for Clang's own program. `is_last` lets it leave the process unfit for
/// more work.
fn in_place(command: &Command, is_last: bool, late: Option<&LateBitcode>) -> Option<u8> {
    let program = c_string(built_in(command.get_program().as_ref())?.as_ref());
    let words: Vec<_> = [program].into_iter().chain(command.get_args().map(c_string)).collect();
    // Clang prints this while it reads the command line, which might then be read again.
    if words.iter().any(|word| word.as_c_str() == c"-v") {
        return None;
    }
    let pointers: Vec<*const c_char> = words.iter().map(|word| word.as_ptr()).collect();
    // SAFETY: it reads that many C strings, and calls `late` only with its own state and before it returns.
    unsafe { accc_clang(pointers.len() as c_int, pointers.as_ptr(), is_last, late) }.try_into().ok()
}

/// As [`Command::output`]. No other thread may print meanwhile.
pub fn output(command: &mut Command) -> io::Result<Output> {
    let saved = (fcntl_dupfd_cloexec(io::stdout(), 0)?, fcntl_dupfd_cloexec(io::stderr(), 0)?);
    let memory = || memfd_create("clang", MemfdFlags::CLOEXEC).map(File::from);
    let (stdout, stderr) = (memory()?, memory()?);
    dup2_stdout(&stdout)?;
    dup2_stderr(&stderr)?;
    let status = in_place(command, false, None);
    dup2_stdout(saved.0)?;
    dup2_stderr(saved.1)?;
    let Some(status) = status else { return command.output() };
    let contents = |mut file: File| {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
    };
    let status = ExitStatus::from_raw(i32::from(status) << 8);
    Ok(Output { status, stdout: contents(stdout)?, stderr: contents(stderr)? })
}

/// As [`CommandExt::exec`], but it may return Clang's exit status, with which the process must then end.
pub fn finish_with(command: &mut Command) -> io::Result<u8> {
    in_place(command, true, None).ok_or_else(|| command.exec())
}

/// As [`finish_with`], for a command whose last `-mlink-builtin-bitcode` names a file that `write` has yet to make. If
/// that fails, it says why and returns false. The library calls it as late as it can, so what it waits for runs meanwhile.
/// The file may define only variables, and no function may name them.
pub fn finish_with_late(command: &mut Command, write: impl FnOnce() -> bool) -> io::Result<u8> {
    type Writer<'a> = &'a mut dyn FnMut() -> bool;

    unsafe extern "C" fn call(writer: *mut c_void) -> bool {
        // SAFETY: the state is the `Writer` below, which nothing else uses while Clang runs.
        unsafe { (*writer.cast::<Writer<'_>>())() }
    }

    let mut unwritten = Some(write);
    let mut writer: Writer<'_> = &mut || unwritten.take().is_none_or(|write| write());
    match in_place(command, true, Some(&LateBitcode { write: call, state: (&raw mut writer).cast() })) {
        Some(status) => Ok(status),
        None if writer() => Err(command.exec()),
        None => Ok(1),
    }
}

fn c_string(text: &OsStr) -> CString {
    CString::new(text.as_bytes()).expect("an argument holds no NUL")
}
