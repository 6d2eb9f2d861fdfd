//! The whole compiler on small sources, short of running them.

mod ir;
mod optimizations;

use accc_compiler::{Emit, Input, Output, compile};
use accc_diagnostics::Diagnostics;
use accc_frontend::{Language, Request, Translation, translate};
use accc_ir::options::Options;
use std::path::Path;

fn options(targets: u64) -> Options {
    Options { targets, optimization: 2, ..Options::default() }
}

/// The output, and the messages as the user would see them.
fn compile_source(name: &str, source: &str, options: &Options, emit: Emit) -> (Option<Output>, String) {
    let scratch = tempfile::tempdir().unwrap();
    let input = scratch.path().join(name);
    std::fs::write(&input, source.trim_start()).unwrap();
    let request = Request {
        clang: Path::new("clang-22"),
        input: &input,
        language: if name.ends_with(".c") { Language::C } else { Language::Cxx },
        preprocess_flags: &[],
        dependency_flags: &[],
        compile_flags: &["-fno-math-errno".into()],
        scratch: scratch.path(),
        options,
        implicit_sections: false,
        strictness: Default::default(),
        colour: false,
        run: &std::process::Command::output,
        report: &|text| panic!("{text}"),
    };
    let mut diagnostics = Diagnostics::default();
    let Ok(Translation::Marked { bitcode, directives, shapes }) = translate(&request, &mut diagnostics) else {
        panic!("{diagnostics:?}")
    };
    let input =
        Input { file: name, bitcode: &bitcode, directives: &directives, shapes: &shapes, scratch: scratch.path() };
    let output = compile(&input, options, emit, &mut diagnostics).and_then(|mut output| {
        if let Some(images) = output.images.take() {
            output.remarks += &images.finish(&mut diagnostics)?.remarks;
        }
        Some(output)
    });
    let messages: String = diagnostics.iter().map(|diagnostic| accc_diagnostics::render(diagnostic, false)).collect();
    (output, messages.replace(&format!("{}/", scratch.path().display()), ""))
}
