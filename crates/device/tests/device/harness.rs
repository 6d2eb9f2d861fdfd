//! Compiles one source file, and stands in for the rest of the compiler and for the runtime.

use accc_device::{Emitted, Interface, Prepared, Root};
use accc_diagnostics::{Diagnostics, Span, render};
use accc_ir::options::{GpuOptions, Options};
use accc_llvm::{Linkage, Module, Type, Value};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use tempfile::TempDir;

const TABLE: &str = "imports";

/// Memory is shared, so no access is refused. With `TRACE` set, each is printed.
const RUNTIME: &str = r#"
#include <stdio.h>
#include <stdlib.h>
struct access { long kind; const char *file; long line, column; const char *expression, *source; };
void accc_emulated_access(void *at, long bytes, struct access *a) {
  if (getenv("TRACE")) printf("%s %ld of %s\n", a->kind ? "write" : "read", bytes, a->expression);
}
void *accc_emulated_malloc(long bytes) { return malloc(bytes); }
void accc_emulated_free(void *block) { free(block); }
void accc_emulated_trap(void) { exit(70); }
"#;

pub struct Program {
    directory: TempDir,
    host: Module,
    device: Module,
    pub prepared: Option<Prepared>,
    pub diagnostics: Diagnostics,
}

pub fn c(source: &str) -> Program {
    Program::new("test.c", source, &[])
}

pub fn cpp(source: &str) -> Program {
    Program::new("test.cpp", source, &[])
}

/// `ptxas` and libdevice, from `NVHPC_CUDA_HOME` or from where `make test` installs them.
pub fn toolkit() -> GpuOptions {
    let installed = concat!(env!("CARGO_MANIFEST_DIR"), "/../../.toolchain/cuda/nvidia/cuda_nvcc");
    let home = std::env::var_os("NVHPC_CUDA_HOME").map_or(installed.into(), PathBuf::from);
    let part = |path| Some(home.join(path)).filter(|path| path.exists());
    let (ptxas, libdevice) = (part("bin/ptxas"), part("nvvm/libdevice/libdevice.10.bc"));
    GpuOptions { ptxas, libdevice, capabilities: vec![70], ..GpuOptions::default() }
}

fn succeed(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

impl Program {
    /// A bodiless function whose name starts with `routine` has a `routine` directive.
    pub fn new(name: &str, source: &str, flags: &[&str]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let (file, bitcode) = (directory.path().join(name), directory.path().join("host.bc"));
        std::fs::write(&file, source).unwrap();
        let usual = ["-O2", "-Xclang", "-disable-llvm-passes", "-g", "-fno-math-errno", "-emit-llvm", "-c", "-o"];
        succeed(Command::new("clang-22").args(usual).args([&bitcode, &file]).args(flags));
        let host = Module::read(&bitcode).unwrap();
        let device = accc_device::extract(&host, &["kernel".to_owned()]);
        device.verify().unwrap();

        let function = device.function("kernel").unwrap();
        let line = function.definition().unwrap().line;
        let kernels = [Root { function, span: Span { file: file.to_str().unwrap().into(), line, ..Span::default() } }];
        let names = host.functions().into_iter().map(Value::name);
        let external_routines: &HashSet<String> = &names.filter(|name| name.starts_with("routine")).collect();
        let interface = Interface { kernels: &kernels, routines: &[], external_routines, import_table: TABLE };
        let mut diagnostics = Diagnostics::default();
        accc_device::note_copies(&kernels[0], &mut diagnostics);
        let prepared = accc_device::prepare(&device, &interface, &mut diagnostics);
        Self { directory, host, device, prepared, diagnostics }
    }

    fn path(&self) -> &Path {
        self.directory.path()
    }

    pub fn messages(&self) -> String {
        let text: String = self.diagnostics.iter().map(|diagnostic| render(diagnostic, false)).collect();
        text.replace(&format!("{}/", self.path().display()), "")
    }

    fn prepared(&self) -> &Prepared {
        self.prepared.as_ref().unwrap_or_else(|| panic!("{}", self.messages()))
    }

    pub fn try_nvptx(&mut self, gpu: GpuOptions) -> Option<Emitted> {
        let (options, mut said) = (Options { gpu, ..Options::default() }, Diagnostics::default());
        let (module, kernels) = (self.device.duplicate(), ["kernel".to_owned()]);
        let code = accc_device::nvptx(module, &kernels, &[], self.prepared(), &options, self.path(), &mut said);
        self.diagnostics = said;
        code.map(|code| code.emit(None))
    }

    pub fn ptx(&mut self, gpu: GpuOptions) -> String {
        let code = self.try_nvptx(gpu).unwrap_or_else(|| panic!("{}", self.messages()));
        assert!(code.plan.make(&code.ptx, &mut self.diagnostics).is_some(), "{}", self.messages());
        code.ptx
    }

    /// Runs `main`, for which `on_device` is the emulated form of `kernel`. The code is compiled for the GPU too.
    pub fn run(&mut self, trace: bool) -> Output {
        let lacks_libdevice =
            |program: &Self| toolkit().libdevice.is_none() && program.messages().contains("libdevice");
        let images = self.try_nvptx(toolkit()).and_then(|code| code.plan.make(&code.ptx, &mut self.diagnostics));
        assert!(images.is_some() || lacks_libdevice(self), "{}", self.messages());

        let (kernels, options) = (["kernel".to_owned()], Options::default());
        let emulated = accc_device::emulated(self.device.duplicate(), &kernels, &[], self.prepared(), TABLE, &options);
        emulated.module.function("kernel").unwrap().set_name("on_device");
        let module = self.host.duplicate();
        module.link(emulated.module).unwrap();
        let find = |symbol: &str| module.function(symbol).or_else(|| module.variable(symbol)).unwrap();
        let addresses: Vec<Value> = self.prepared().imports.iter().map(|import| find(&import.symbol)).collect();
        if !addresses.is_empty() {
            let table = module.variable(TABLE).unwrap();
            table.set_initializer(Some(Type::ptr().constant_array(&addresses)));
            table.set_linkage(Linkage::Internal);
        }
        std::fs::write(self.path().join("all.bc"), module.bitcode()).unwrap();
        std::fs::write(self.path().join("runtime.c"), RUNTIME).unwrap();
        let arguments = ["all.bc", "runtime.c", "-lstdc++", "-lm", "-o", "program"];
        succeed(Command::new("clang-22").current_dir(self.path()).args(arguments));
        Command::new(self.path().join("program")).envs(trace.then_some(("TRACE", "1"))).output().unwrap()
    }

    /// What a run that must succeed prints.
    pub fn output(&mut self) -> String {
        let Output { status, stdout, stderr } = self.run(false);
        let stdout = String::from_utf8_lossy(&stdout).into_owned();
        assert!(status.success(), "{status}\n{stdout}{}", String::from_utf8_lossy(&stderr));
        stdout
    }

    /// Checks that `kernel(0)` prints the same on the device as on the host.
    pub fn agrees_with_host(name: &str, source: &str, flags: &[&str]) {
        let linkage = if name.ends_with(".cpp") { "extern \"C\"" } else { "" };
        let main = r#"void on_device(int); int main(void) { kernel(0); puts("==="); on_device(0); }"#;
        let output = Self::new(name, &format!("#include <stdio.h>\n{source}\n{linkage} {main}"), flags).output();
        let (host, device) = output.split_once("===\n").unwrap();
        assert!(!host.is_empty() && host.lines().count() == device.lines().count(), "{output}");
        for (host, device) in host.lines().zip(device.lines()) {
            assert_eq!(device, host);
        }
    }
}
