//! Compiles the entry to Clang's library, where Clang's headers are installed.

use std::path::{Path, PathBuf};
use std::process::Command;

fn main() {
    let found = Command::new("llvm-config-22").arg("--prefix").output().ok().filter(|output| output.status.success());
    let prefix = found.map(|output| PathBuf::from(String::from_utf8_lossy(&output.stdout).trim())).unwrap_or_default();
    let needed = ["include/clang/Driver/Driver.h", "lib/libclang-cpp.so"].map(|file| prefix.join(file));
    println!("cargo::rustc-check-cfg=cfg(built_in_clang)");
    println!("cargo::rerun-if-changed=src/clang.cpp");
    if !needed.iter().all(|file| file.exists()) {
        // Installing the headers changes this folder.
        println!("cargo::rerun-if-changed={}", prefix.join("include").display());
        println!("cargo::warning=accc will start more slowly without libclang-22-dev and libclang-cpp22-dev");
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
    println!("cargo::rustc-link-search={}", prefix.join("lib").display());
    println!("cargo::rustc-link-lib=clang-cpp");
    println!("cargo::rustc-link-lib=LLVM");
    println!("cargo::rustc-cfg=built_in_clang");
    println!("cargo::rustc-env=ACCC_LLVM_PREFIX={}", prefix.display());
}
