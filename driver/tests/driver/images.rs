//! The GPU's code is finished beside the host's compilation, and its cubins still reach the program.

use crate::{Folder, SUM, assert_has};

/// `NVHPC_CUDA_HOME=.` finds a `ptxas` that first runs `script`, where `await` waits a minute at most for a file.
fn with_mock_ptxas(script: &str) -> Folder {
    let wait = r#"await() { timeout 60 sh -c "until ls $1; do sleep 0.05; done" >/dev/null 2>&1 || exit 9; }"#;
    let ptxas = format!("#!/bin/sh\n{wait}\n{script}\nexec \"$(cat bin/real)\" \"$@\"\n");
    let folder = Folder::with(&[("sum.c", SUM), ("ptxas", &ptxas)]);
    folder.succeed("mkdir bin; install ptxas bin; accc --print-path=ptxas >bin/real");
    folder
}

/// What `a.out` gives to a mock driver whose GPU has this capability.
fn loaded(folder: &Folder, capability: u32) -> String {
    let build = "[ -e libcuda.so.1 ] || cc -shared -fPIC $CHECKOUT/runtime/tests/fake_cuda.c -o libcuda.so.1";
    let run = format!("LD_LIBRARY_PATH=. FAKE_CUDA_NAMES_IMAGES=1 FAKE_CUDA_CAPABILITY={capability} ./a.out");
    folder.succeed(&format!("{build}\n{run}")).stderr
}

#[test]
fn clang_emits_functions_before_ptxas_has_ended() {
    let folder = with_mock_ptxas("await sum.su");
    folder.succeed("NVHPC_CUDA_HOME=. accc -acc=gpu -gpu=cc80 -O2 -fstack-usage -c sum.c; accc -acc=gpu sum.o");
    assert_eq!(loaded(&folder, 80), "fake libcuda: a cubin\n");
}

#[test]
fn several_gpus_are_assembled_side_by_side() {
    let folder = with_mock_ptxas(r#"touch "started$1"; await 'started*70 started*80 started*90'"#);
    folder.succeed("NVHPC_CUDA_HOME=. accc -acc=gpu -gpu=cc70,cc80,cc90 sum.c");
    assert_eq!([70, 80, 90].map(|capability| loaded(&folder, capability)), ["fake libcuda: a cubin\n"; 3]);
}

#[test]
fn a_gpu_that_ptxas_does_not_know_gets_ptx() {
    let folder = with_mock_ptxas(r#"[ "$1" = -arch=sm_90 ] && echo "no such 'gpu-name'" >&2 && exit 1"#);
    let said = folder.succeed("NVHPC_CUDA_HOME=. accc -acc=gpu -gpu=cc80,cc90 sum.c").stderr;
    assert_has(&said, "cannot assemble for cc90");
    assert_eq!([80, 90].map(|gpu| loaded(&folder, gpu)), ["fake libcuda: a cubin\n", "fake libcuda: PTX\n"]);
}

#[test]
fn a_late_failure_of_ptxas_keeps_the_old_output() {
    let folder = with_mock_ptxas("echo broken >&2; exit 1");
    folder.succeed("echo old | tee sum.o sum.s a.out");
    for flags in ["-c", "-O2 -c", "-v -c", "-S", "-fsyntax-only", "--emit=ptx -o a.out", ""] {
        folder.fail(&format!("NVHPC_CUDA_HOME=. accc -acc=gpu -gpu=cc80 {flags} sum.c"), "ptxas refused the code");
    }
}

#[test]
fn a_crash_in_the_gpus_half_is_an_internal_error_and_leaves_nothing_running() {
    let folder = with_mock_ptxas("echo $$ >pid; kill -ABRT $PPID; exec sleep 60");
    folder.succeed("echo old | tee sum.o pid");
    folder.succeed("! NVHPC_CUDA_HOME=. accc -acc=gpu -gpu=cc80 -c sum.c 2>said; ! kill -0 $(cat pid)");
    assert_has(&folder.output("cat said"), "internal error while compiling the GPU code of sum.c");
    assert_eq!(folder.output("cat sum*.o*"), "old\n");
}

#[test]
fn a_long_file_with_no_cubin_gets_its_ptx() {
    let statements: String = (0..400).map(|k| format!("if (x[i] > {k}) x[i] = x[i] * x[i] - {k};\n")).collect();
    let region = "#pragma acc parallel loop copy(x)\nfor (int i = 0; i < 9; i++)";
    let folder =
        Folder::with(&[("long.c", &format!("double x[9];\nint main(void) {{\n{region} {{\n{statements}}}}}"))]);
    folder.succeed("accc -acc=gpu -gpu=keep -O2 long.c; grep -q '.entry main_' long.ptx");
    assert_has(&loaded(&folder, 80), "fake libcuda: ");
}

#[test]
fn every_way_through_clang_keeps_the_cubin() {
    let other = SUM.replace("int main", "__attribute__((constructor)) void other");
    let folder = Folder::with(&[("sum.c", SUM), ("other.c", &other)]);
    for (flags, outputs) in [
        ("-O0 -c", "sum.o other.o"),
        ("-O3 -g -fPIC -c", "sum.o other.o"),
        ("-O2 -v -c", "sum.o other.o"),
        ("-O2 -S", "sum.s other.s"),
        ("-O2 -flto -ffat-lto-objects -c", "sum.o other.o"),
        ("-O2 -fembed-bitcode -c", "sum.o other.o"),
        ("-O2 -ffunction-sections -fdata-sections -c", "sum.o other.o"),
        ("-O2 -Xclang -disable-llvm-passes -c", "sum.o other.o"),
    ] {
        folder.succeed(&format!("accc -acc=gpu -gpu=cc80 {flags} sum.c other.c; accc -acc=gpu {outputs}"));
        assert_eq!(loaded(&folder, 80), "fake libcuda: a cubin\n".repeat(2), "{flags}");
    }
}
