//! Finds the tools that accc does not contain: Clang, and the parts of a CUDA toolkit.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::runtime;

/// The compute capabilities that accc generates code for, oldest first.
pub const CAPABILITIES: [u32; 15] = [70, 72, 75, 80, 86, 87, 88, 89, 90, 100, 101, 103, 110, 120, 121];

pub const GET_CLANG: &str = "install it with `apt-get install clang-22`, or name it in ACCC_CLANG";

/// Where the files of NVIDIA's wheel lie, under the target of `pip install --target`.
const WHEEL: &str = "nvidia/cuda_nvcc";

pub struct Toolchain {
    pub clang: PathBuf,
    pub cuda: Cuda,
}

impl Toolchain {
    pub fn find() -> Result<Self> {
        Ok(Self { clang: find_clang()?, cuda: Cuda::find() })
    }

    pub fn clang(&self) -> Command {
        Command::new(&self.clang)
    }

    /// LLVM's OpenMP library, in the tree that holds Clang.
    pub fn openmp_library(&self) -> Option<PathBuf> {
        self.clang.canonicalize().ok()?.parent()?.with_file_name("lib/libomp.so").canonicalize().ok()
    }
}

pub fn find_clang() -> Result<PathBuf> {
    match variable("ACCC_CLANG") {
        Some(name) => which::which(&name)
            .ok()
            .with_context(|| format!("cannot find {}, the Clang that ACCC_CLANG names", name.display())),
        None => ["clang-22", "/usr/lib/llvm-22/bin/clang"]
            .into_iter()
            .find_map(|name| which::which(name).ok())
            .with_context(|| format!("cannot find Clang 22; {GET_CLANG}")),
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The places that may hold a CUDA toolkit or a part of one, best first.
pub struct Cuda {
    roots: Vec<PathBuf>,
}

impl Cuda {
    pub fn find() -> Self {
        if let Some(root) = variable("NVHPC_CUDA_HOME") {
            return Self { roots: vec![root] };
        }
        let above = |file: PathBuf, levels| Some(file.canonicalize().ok()?.ancestors().nth(levels)?.to_owned());
        let checkout = env::current_exe().ok().and_then(|program| above(program, 3));
        let roots = [
            variable("CUDA_HOME"),
            runtime::installed_directory().map(|directory| directory.join("cuda").join(WHEEL)),
            checkout
                .filter(|root| root.join("Cargo.toml").exists())
                .map(|root| root.join(".toolchain/cuda").join(WHEEL)),
            runtime::user_directory().map(|directory| directory.join("cuda").join(WHEEL)),
            Some("/usr/local/cuda".into()),
            which::which("ptxas").ok().and_then(|ptxas| above(ptxas, 2)),
            // Debian's nvidia-cuda-toolkit.
            Some("/usr/lib/cuda".into()),
        ];
        Self { roots: roots.into_iter().flatten().collect() }
    }

    fn file(&self, name: &str) -> Option<PathBuf> {
        self.roots.iter().map(|root| root.join(name)).find(|path| path.exists())
    }

    pub fn libdevice(&self) -> Option<PathBuf> {
        self.file("nvvm/libdevice/libdevice.10.bc")
    }

    pub fn ptxas(&self) -> Option<PathBuf> {
        self.file("bin/ptxas")
    }

    /// A whole toolkit, with the CUDA runtime's headers and libraries.
    pub fn toolkit(&self) -> Result<&Path> {
        let whole = self.roots.iter().find(|root| root.join("include/cuda_runtime.h").exists());
        whole.map(PathBuf::as_path).context("`-cuda` and `-cudalib` need a CUDA toolkit; name one in NVHPC_CUDA_HOME")
    }

    /// Says where libdevice and `ptxas` were looked for, and how to get them.
    pub fn advice(&self) -> String {
        let roots: Vec<_> = self.roots.iter().map(|root| root.display().to_string()).collect();
        let target = runtime::user_directory().unwrap_or_default().join("cuda");
        format!(
            "accc looked in {}; name a CUDA toolkit in NVHPC_CUDA_HOME, or unset that and run \
             `pip install --target {} nvidia-cuda-nvcc-cu12`",
            roots.join(", "),
            target.display()
        )
    }
}
