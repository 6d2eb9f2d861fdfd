//! Turns a [`Command`] into a fork that calls a function.

use std::ffi::{CString, OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

/// Makes `command` call `main` with its arguments as they are now, and end with the status that `main` returns. If
/// `main` returns none, the program is started after all, and its streams are left as `command` made them.
///
/// The caller's other threads must be blocked, holding no lock, whenever the command is started: the fork has no copy
/// of them to release one.
pub fn run_in_fork(command: &mut Command, main: impl Fn(&[OsString]) -> Option<u8> + Send + Sync + 'static) {
    let arguments: Vec<OsString> = command.get_args().map(Into::into).collect();
    let variables: Vec<_> = command.get_envs().map(|(name, value)| (c_string(name), value.map(c_string))).collect();
    let in_child = move || {
        // SAFETY: the child has one thread, so nothing else reads the environment or uses a descriptor. It never
        // returns to the owners of those that it closes. `_exit` runs none of the parent's handlers.
        unsafe {
            // What `exec` would do. The parent goes on when the descriptor that it watches is closed.
            for (name, value) in &variables {
                match value {
                    Some(value) => libc::setenv(name.as_ptr(), value.as_ptr(), 1),
                    None => libc::unsetenv(name.as_ptr()),
                };
            }
            for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
                let mut action: libc::sigaction = std::mem::zeroed();
                libc::sigaction(signal, std::ptr::null(), &mut action);
                if action.sa_sigaction != libc::SIG_IGN {
                    libc::signal(signal, libc::SIG_DFL);
                }
            }
            let names = fs::read_dir("/proc/self/fd")?.flatten().map(|entry| entry.file_name());
            for descriptor in names.filter_map(|name| name.to_str()?.parse().ok()).collect::<Vec<i32>>() {
                if libc::fcntl(descriptor, libc::F_GETFD) == libc::FD_CLOEXEC {
                    libc::close(descriptor);
                }
            }
            if let Some(status) = main(&arguments) {
                libc::_exit(status.into());
            }
        }
        Ok(())
    };
    // SAFETY: no lock is held across the fork, as the caller promises, so the child may do what any thread may.
    unsafe { command.pre_exec(in_child) };
}

pub(crate) fn c_string(text: &OsStr) -> CString {
    CString::new(text.as_bytes()).expect("an argument or variable holds no NUL")
}
