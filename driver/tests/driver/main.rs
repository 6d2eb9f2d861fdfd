//! The driver as its users meet it: each test runs real commands in a folder of its own.

mod build_systems;
mod built_in_clang;
mod commands;
mod cuda;
mod deep;
mod differential;
mod faults;
mod fixes;
mod helps;
mod images;
mod inlining;
mod installation;
mod libraries;
mod managed;
mod meaning;
mod mpi;
mod released;
mod rewordings;
mod tools;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use accc_testsuite::process::{self, Finished};
use tempfile::TempDir;

const ACCC: &str = env!("CARGO_BIN_EXE_accc");

/// Prints `4950`, from a loop on the device.
const SUM: &str = r#"#include <stdio.h>
int main(void) {
    int sum = 0;
#pragma acc parallel loop reduction(+ : sum)
    for (int i = 0; i < 100; i++) sum += i;
    printf("%d\n", sum);
}
"#;

fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The `-acc` flags of the devices here that have memory of their own.
fn separate_devices() -> Vec<&'static str> {
    ["-acc=emulated"].into_iter().chain(accc_testsuite::gpu_is_usable().unwrap().then_some("-acc=gpu")).collect()
}

/// A working directory with its own `TMPDIR`. accc is on the `PATH`, and `$CHECKOUT` names the repository.
///
/// The second directory holds the fixes that are recorded.
struct Folder(TempDir, TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap(), TempDir::new().unwrap());
        fs::create_dir(folder.path(".")).unwrap();
        fs::create_dir(folder.temporary()).unwrap();
        for (name, text) in files {
            fs::write(folder.path(name), text).unwrap();
        }
        folder
    }

    /// With a copy of one of `testsuite/projects`.
    fn with_project(name: &str) -> Self {
        let folder = Self::with(&[]);
        folder.succeed(&format!("cp -r $CHECKOUT/testsuite/projects/{name}/* ."));
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("work").join(name).components().collect()
    }

    fn temporary(&self) -> PathBuf {
        self.0.path().join("tmp")
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn shell(&self, script: &str) -> Command {
        let search = format!("{}:{}", Path::new(ACCC).parent().unwrap().display(), env::var("PATH").unwrap());
        let mut command = Command::new("bash");
        command.args(["-e", "-c", &script.replace("$CHECKOUT", "\"$CHECKOUT\"")]).current_dir(self.path("."));
        command.env("PATH", search).env("TMPDIR", self.temporary()).env("CHECKOUT", checkout());
        command.env("ACCC_FIXES", self.1.path());
        // Cargo's search path holds its own build of the runtime, and a parent make's flags would reach ours.
        for inherited in ["LD_LIBRARY_PATH", "MAKEFLAGS", "MAKELEVEL", "ACC_DEVICE_TYPE"] {
            command.env_remove(inherited);
        }
        command
    }

    #[track_caller]
    fn succeed(&self, script: &str) -> Finished {
        let finished = process::run(&mut self.shell(script)).unwrap();
        assert!(finished.status.success(), "`{script}` ended with {}:\n{}", finished.status, finished.printed());
        finished
    }

    #[track_caller]
    fn output(&self, script: &str) -> String {
        self.succeed(script).stdout
    }

    /// Runs a command that must fail with `message`, changing no file and leaving none.
    #[track_caller]
    fn fail(&self, script: &str, message: &str) {
        let before = self.contents();
        let finished = process::run(&mut self.shell(script)).unwrap();
        assert_eq!(finished.status.code(), Some(1), "`{script}`:\n{}", finished.printed());
        assert_has(&finished.stderr, message);
        assert_eq!(self.contents(), before, "`{script}` changed the files");
    }

    /// The name and checksum of every file, temporary ones too.
    fn contents(&self) -> String {
        self.output("find .. -type f -exec cksum {} + -o -print | sort")
    }
}

#[track_caller]
fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "no {wanted:?} in:\n{text}");
}
