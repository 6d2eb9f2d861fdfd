//! `accc --doctor`: what this machine has of the things that accc and its programs use, and how to get the rest.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};

use crate::cuda::{self, Cuda};
use crate::gpus;
use crate::query::print;
use crate::runtime::Runtime;
use crate::toolchain::{self, GET_CLANG, Toolchain};

/// Fails if something is missing without which accc cannot compile for the GPU.
pub fn report() -> Result<()> {
    let cuda = Cuda::find(None);
    let shown = |path: &Path| path.display().to_string();
    let needed = [
        ("Clang", clang()),
        ("runtime", Runtime::find().map(|runtime| shown(&runtime.library()))),
        ("libdevice", cuda.libdevice().map(|path| shown(&path)).with_context(|| cuda.advice())),
    ];
    let openmp = Toolchain::find(None).ok().and_then(|toolchain| toolchain.openmp_library());
    let optional = [
        ("library", clang_library()),
        ("ptxas", ptxas(&cuda)),
        ("OpenMP", openmp.map(|path| shown(&path)).context("`-mp` needs it: `apt-get install libomp-22-dev`")),
        ("toolkit", cuda.toolkit().map(shown)),
        ("NVTX", cuda.header("nvtx3/nvToolsExt.h").map(|path| shown(&path)).with_context(nvtx_advice)),
        ("driver", driver()),
        ("GPUs", gpus()),
    ];
    for (name, finding) in needed.iter().chain(&optional) {
        print(&match finding {
            Ok(found) => format!("{name:<10} ok       {found}\n"),
            Err(advice) => format!("{name:<10} missing  {advice:#}\n"),
        })?;
    }
    let missing: Vec<_> = needed.iter().filter(|(_, finding)| finding.is_err()).map(|&(name, _)| name).collect();
    ensure!(missing.is_empty(), "compiling for the GPU needs {}", missing.join(" and "));
    Ok(())
}

/// The line of a tool's `--version` that has `word` in it.
fn version(tool: &Path, word: &str) -> Result<String> {
    let output =
        Command::new(tool).arg("--version").output().with_context(|| format!("cannot run {}", tool.display()))?;
    let text = String::from_utf8_lossy(&output.stdout);
    let line = text.lines().find(|line| line.contains(word)).unwrap_or("unknown version");
    Ok(format!("{} ({line})", tool.display()))
}

fn clang() -> Result<String> {
    let found = version(&toolchain::find_clang()?, "clang version")?;
    ensure!(found.contains("clang version 22."), "{found} is not Clang 22; {GET_CLANG}");
    Ok(found)
}

fn clang_library() -> Result<String> {
    let found = accc_process::clang::built_in(&toolchain::find_clang()?).map(|_| "Clang runs inside accc".to_owned());
    found.context(
        "each step starts Clang anew, which slows small files; unset ACCC_CLANG, and build accc with libclang-22-dev and \
         libpolly-22-dev installed",
    )
}

fn ptxas(cuda: &Cuda) -> Result<String> {
    let advice = || format!("without it, the driver compiles kernels when a program starts; {}", cuda.advice());
    version(&cuda.ptxas().with_context(advice)?, "release")
}

fn nvtx_advice() -> String {
    format!("programs that name their ranges for Nsight need it: `{}`", cuda::install_libraries())
}

fn driver() -> Result<String> {
    let version = gpus::query("driver_version").into_iter().next();
    version.context("programs need NVIDIA's driver, for CUDA 12 or later, to use a GPU; compiling does not")
}

fn gpus() -> Result<String> {
    match gpus::query("name,compute_cap,memory.total").as_slice() {
        [] => Err(anyhow!("programs built with `-acc` use the CPU's cores, and `-acc=emulated` imitates a GPU")),
        gpus => Ok(gpus.join("; ")),
    }
}
