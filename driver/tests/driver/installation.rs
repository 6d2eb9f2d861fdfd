//! accc and its programs away from the checkout.

use crate::{Folder, SUM, assert_has};

/// `cargo install` delivers nothing but the binary.
#[test]
fn the_binary_alone_is_a_whole_compiler() {
    let folder = Folder::with(&[("sum.c", &format!("#include <openacc.h>\n{SUM}"))]);
    let run = "mkdir bin; cp \"$(command -v accc)\" bin; export XDG_DATA_HOME=$PWD/data
               bin/accc --link-as=accc++
               for n in 1 2 3; do bin/accc++ -acc=emulated sum.c -o $n & done; wait; ./1; ./2; ./3";
    assert_eq!(folder.output(run), "4950\n".repeat(3));
    assert_eq!(folder.output("ls -A data/accc | wc -l"), "1\n");
    assert!(!folder.output("ldd bin/accc").contains("LLVM"));
}

#[test]
fn a_bundle_has_openmps_library_if_the_program_only_reads_its_clock() {
    let folder = Folder::with(&[("clock.c", "#include <omp.h>\nint main(void) { return omp_get_wtime() < 0; }")]);
    folder.succeed("mkdir here; accc -acc --bundle-runtime clock.c -o here/clock; mv here there; there/clock");
    assert_has(&folder.output("ldd there/clock"), "there/libomp.so");
}

#[test]
fn the_debian_package_works_where_it_is_unpacked() {
    let folder = Folder::with_project("solver");
    folder.succeed("$CHECKOUT/driver/packaging/deb \"$(command -v accc)\" .; dpkg-deb -x accc_*.deb root");
    assert_has(&folder.read("root/usr/share/man/man1/accc.1"), "\\-gpu=managed");
    assert_has(&folder.output("root/usr/lib/accc/nvhpc/nvc++ --version"), "standing in for nvc++");

    let build = "cmake --toolchain \"$PWD\"/root/usr/share/accc/accc.cmake -DACCC_FLAGS=-acc=emulated -B build; cmake --build build";
    folder.succeed(build);
    assert_has(&folder.output("build/solver"), "norm 60");
    assert_has(&folder.output("ldd build/solver"), "root/usr/lib/accc/libaccc.so");
}

#[test]
fn a_bundled_program_moves_with_its_folder() {
    let folder = Folder::with(&[("sum.c", SUM)]);
    folder.succeed(
        "mkdir here; XDG_DATA_HOME=$PWD/data accc -acc --bundle-runtime sum.c -o here/sum; rm -r data; mv here there",
    );
    assert_eq!(folder.output("there/sum"), "4950\n");
    assert!(!folder.output("ldd there/sum").contains("LLVM"));
    assert_eq!(folder.output("ls there"), "libaccc.so\nsum\n");
}

#[test]
fn the_doctor_reports_each_part() {
    let report = Folder::with(&[]).output("accc --doctor");
    for line in ["Clang      ok", "runtime    ok", "libdevice  ok", "ptxas      ok", "driver ", "GPUs "] {
        assert_has(&report, line);
    }
}

#[test]
fn the_workflows_run_the_documented_commands() {
    let read = |name: &str| std::fs::read_to_string(crate::checkout().join(name)).unwrap();
    let (plain, gpu) = (read(".github/workflows/test.yml"), read(".github/workflows/gpu.yml"));
    for (workflow, target) in [(&plain, "test"), (&gpu, "test-gpu"), (&gpu, "bench")] {
        assert_has(workflow, &format!("run: make {target}"));
        assert_has(&read("Makefile"), &format!("\n{target}:"));
        assert_has(&read("docs/testing.md"), &format!("make {target} "));
    }
    for kept in ["ACCC_REQUIRE_GPU", "target/junit.xml", "target/bench/results.json"] {
        assert_has(&gpu, kept);
    }
}
