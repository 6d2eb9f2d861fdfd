//! Clang's library does what its program does, and spares starting it.

use crate::{Folder, SUM, assert_has};

/// `./clang` is another file than the built-in Clang's, so accc runs it.
fn folder() -> Folder {
    let folder = Folder::with(&[
        ("sum.c", SUM),
        ("plain.c", "int twice(int n) { int unused; return 2 * n; }\n"),
        ("bad.c", "void f(void) {\n#pragma acc serial\nabsent++;\n}\n"),
        ("clang", "#!/bin/sh\nexec clang-22 \"$@\"\n"),
    ]);
    folder.succeed("chmod +x clang");
    folder
}

#[test]
fn outputs_messages_and_statuses_are_the_same() {
    let folder = folder();
    for flags in [
        "-acc -O2 -c sum.c",
        "-acc -O3 -fPIC -march=haswell -S sum.c",
        "-acc -O2 -mllvm -inline-threshold=7 -c sum.c",
        "-acc -Wall -fcolor-diagnostics -c plain.c",
        "-Wall -Werror -c plain.c",
        "-acc -fno-such-flag -c sum.c",
        "-acc -c bad.c",
        "-E -dM plain.c",
    ] {
        let run = |variable: &str| {
            folder.output(&format!("rm -f out; touch out; {variable} accc {flags} -o out 2>&1 && cksum out || echo $?"))
        };
        assert_eq!(run(""), run("ACCC_CLANG=./clang"), "{flags}");
    }
}

#[test]
fn compiling_a_file_starts_no_other_program() {
    // The loader names each program that starts.
    let said = folder().succeed("LD_DEBUG=files accc -acc=emulated -O2 -c sum.c plain.c").stderr;
    assert_eq!(said.matches("transferring control").count(), 1, "is libclang-22-dev installed?");
}

#[test]
fn a_limit_on_address_space_is_no_obstacle() {
    assert_has(&folder().output("(ulimit -v 2000000; accc -acc=multicore sum.c); ./a.out"), "4950");
}
