//! Compiles the entry to Clang's library, where Clang's headers are installed, and links that statically, as LLVM is.

use std::path::{Path, PathBuf};
use std::process::Command;

/// Each comes before those that it needs.
const CLANG_LIBRARIES: &str = "clangCodeGen clangFrontend clangDriver clangOptions clangParse clangSerialization clangSema \
    clangAnalysisLifetimeSafety clangAnalysis clangASTMatchers clangAPINotes clangEdit clangAST clangSupport clangLex \
    clangBasic Polly PollyISL";
/// What those need of LLVM.
const COMPONENTS: &str =
    "x86 nvptx lto coverage option windowsdriver frontenddriver frontendhlsl frontendopenmp plugins";

fn llvm_config<'a>(arguments: impl IntoIterator<Item = &'a str>) -> String {
    let output = Command::new("llvm-config-22").args(arguments).output().expect("llvm-22-dev is needed to build accc");
    assert!(output.status.success(), "llvm-config-22 failed: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

fn main() {
    let prefix = PathBuf::from(llvm_config(["--prefix"]));
    let needed =
        ["include/clang/Driver/Driver.h", "lib/libclangCodeGen.a", "lib/libPolly.a"].map(|file| prefix.join(file));
    println!("cargo::rustc-check-cfg=cfg(built_in_clang)");
    println!("cargo::rerun-if-changed=src/clang.cpp");
    if !needed.iter().all(|file| file.exists()) {
        // Installing the headers changes this folder.
        println!("cargo::rerun-if-changed={}", prefix.join("include").display());
        println!("cargo::warning=accc will start more slowly without libclang-22-dev and libpolly-22-dev");
        return;
    }
    let system = |folder: &Path| format!("-isystem{}", folder.display());
    cc::Build::new()
        .compiler(prefix.join("bin/clang++"))
        .cpp(true)
        .std("c++17")
        .flags(["-fno-exceptions", "-fno-rtti", "-DNDEBUG", &system(&prefix.join("include"))])
        .file("src/clang.cpp")
        .compile("accc_clang");
    CLANG_LIBRARIES.split(' ').for_each(|name| println!("cargo::rustc-link-lib={name}"));
    let llvm = llvm_config(["--link-static", "--libs"].into_iter().chain(COMPONENTS.split(' ')));
    println!("cargo::rustc-flags=-L{} {llvm} -lz -lzstd", prefix.join("lib").display());
    println!("cargo::rustc-cfg=built_in_clang");
    println!("cargo::rustc-env=ACCC_LLVM_PREFIX={}", prefix.display());
}
