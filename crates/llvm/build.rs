//! Links the parts of LLVM that accc uses, statically. Loading its shared library would take a fifth of a small file's time.

use std::process::Command;

const COMPONENTS: [&str; 7] = ["x86", "nvptx", "passes", "linker", "irreader", "bitwriter", "executionengine"];

fn llvm_config(arguments: &[&str]) -> String {
    let output = Command::new("llvm-config-22").args(arguments).output().expect("llvm-22-dev is needed to build accc");
    assert!(output.status.success(), "llvm-config-22 failed: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let libraries = llvm_config(&[&["--link-static", "--libs"], &COMPONENTS[..]].concat());
    println!("cargo::rustc-flags=-L{} {libraries} -lz -lzstd -lstdc++", llvm_config(&["--libdir"]));
}
