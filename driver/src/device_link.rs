//! The device link that nvcc's relocatable device code (`-rdc=true`) needs. As under nvc, `-cuda` asks for it.
//!
//! A trial link shows which CUDA objects and which OpenACC code take part. A fork of the driver joins the kernels that
//! call CUDA functions. `nvcc -dlink` then makes one image of them and the CUDA objects, and the real link gets the
//! objects that hold that image and lead to it.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use accc_device::{CudaCallers, CudaCode};
use anyhow::{Result, anyhow};
use memchr::memmem;

use crate::plan::Link;
use crate::session::{self, Session};
use crate::{Build, inline, messages, translate};

/// Starts the name of the function that a device link defines for each CUDA object.
pub const REGISTRATION: &str = "__cudaRegisterLinkedBinary";

const RELOCATABLE_SECTION: &str = "__nv_relfatbin";

/// CUDA's runtime reveals an image only through a kernel that the host knows, so the image gets one.
const FINDER: &str = "__accc_find_cuda_image";
const FINDER_SOURCE: &str = r#"
static __global__ void accc_anchor() {}
extern "C" __attribute__((visibility("hidden"))) const char *__accc_find_cuda_image(cudaFunction_t *kernel) {
    cudaError_t status = cudaGetFuncBySymbol(kernel, (const void *)accc_anchor);
    return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}
"#;

/// Files in the scratch directory, which the fork writes.
const KERNELS: &str = "cuda-callers.ptx";
const RECORDS: &str = "cuda-callers.o";

/// `link`, with what the device link makes, if it needs one. `trial` is its command, which writes `linked`.
pub fn add_to(build: &Build, link: &Link, mut trial: Command, linked: &Path, session: &Session) -> Result<Link> {
    let scratch = session.scratch();
    trial.args(["-Wl,--unresolved-symbols=ignore-all", "-Wl,--no-gc-sections", "-Wl,--trace"]);
    let tried = session.output(trial.stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    // The real link repeats and explains a failure.
    let Some((has_registered, has_unregistered)) = registrations(linked).filter(|_| tried.status.success()) else {
        return Ok(link.clone());
    };
    let objects = inline::carried(linked);
    if !has_unregistered && objects.iter().all(|object| object.needs.is_empty()) {
        return Ok(link.clone());
    }

    let tools = build.toolchain.cuda.toolkit()?.join("bin");
    let relocatable = relocatable_inputs(&String::from_utf8_lossy(&tried.stdout));
    let mut listing = Vec::new();
    for file in &relocatable {
        let mut dump = Command::new(tools.join("cuobjdump"));
        let listed = session.output(dump.args(["-symbols", "-ptx"]).arg(file).stdout(Stdio::piped()))?;
        session::succeeded(&dump, listed.status)?;
        listing.extend(listed.stdout);
    }
    let cuda = CudaCode::parse(&String::from_utf8_lossy(&listing));
    let callers = CudaCallers::find(&objects, &cuda);
    if callers.functions.is_empty() && !has_unregistered {
        return Ok(link.clone());
    }
    let doing = format!("joining the kernels of {} that call CUDA functions", link.output.display());
    session.apart(&doing, || join_callers(build, &callers, &cuda, scratch))?;

    let requested = translate::gpu_options(build).capabilities;
    let capabilities = capabilities(requested, &callers, &cuda);
    let nvcc = |arguments: &[&Path], step: &[&str], output: &str| {
        let mut nvcc = Command::new(tools.join("nvcc"));
        nvcc.args(capabilities.iter().map(|it| format!("-gencode=arch=compute_{it},code=[sm_{it},compute_{it}]")));
        nvcc.args(["-Wno-deprecated-gpu-targets", "-Xcompiler=-fPIC"]).args(step).args(arguments);
        session.run(nvcc.arg("-o").arg(scratch.join(output))).map(|()| scratch.join(output))
    };
    let mut added = Vec::new();
    if callers.count > 0 {
        let finder = scratch.join("cuda-finder.cu");
        translate::write(&finder, FINDER_SOURCE.as_bytes())?;
        added.push(nvcc(&[&scratch.join(KERNELS)], &["-dc"], "cuda-kernels.o")?);
        added.push(nvcc(&[&finder], &["-dc"], "cuda-finder.o")?);
    }
    let inputs: Vec<&Path> = added.iter().chain(&relocatable).map(PathBuf::as_path).collect();
    // No host code names accc's kernels, so nvlink would drop them.
    let image = nvcc(&inputs, &["-dlink", "-Xnvlink=--ignore-host-info"], "cuda-image.o")?;
    added.extend([image, scratch.join(RECORDS)]);

    // This device link comes first, and so replaces one that the build made without the OpenACC kernels.
    let replacing = has_registered.then(|| "-Wl,--allow-multiple-definition".into());
    let inputs = added.into_iter().map(OsString::from).chain(link.inputs.iter().cloned()).chain(replacing);
    Ok(Link { inputs: inputs.chain(["-l", "cudadevrt"].map(OsString::from)).collect(), ..link.clone() })
}

fn join_callers(build: &Build, callers: &CudaCallers<'_>, cuda: &CudaCode, scratch: &Path) -> Result<()> {
    messages::reporting(build, |_| {
        if callers.count > 0 {
            translate::write(&scratch.join(KERNELS), callers.join(cuda).map_err(|why| anyhow!(why))?.as_bytes())?;
        }
        translate::write(&scratch.join(RECORDS), &accc_compiler::lead_to_cuda_image(callers, FINDER))
    })
}

/// The objects and archives with relocatable device code, out of those that the linker's `--trace` names.
fn relocatable_inputs(trace: &str) -> Vec<PathBuf> {
    // Some linkers name each member, as `archive.a(member.o)`.
    let files = trace.lines().map(|line| line.rsplit_once(".a(").map_or(line, |(stem, _)| &line[..stem.len() + 2]));
    // nvcc adds its own library.
    let is_users = |file: &&str| file.ends_with(".o") || (file.ends_with(".a") && !file.ends_with("libcudadevrt.a"));
    let files: BTreeSet<&str> = files.filter(is_users).collect();
    let has_code =
        |file: &&str| fs::read(file).is_ok_and(|it| memmem::find(&it, RELOCATABLE_SECTION.as_bytes()).is_some());
    files.into_iter().filter(has_code).map(PathBuf::from).collect()
}

/// Whether some of the CUDA objects have been through a device link, and whether some have not; `None` if no
/// relocatable one takes part.
fn registrations(linked: &Path) -> Option<(bool, bool)> {
    inline::section(linked, RELOCATABLE_SECTION)?;
    // Each object gives its name, and a device link gives `def` and the name for each object.
    let text = String::from_utf8(inline::section(linked, "__nv_module_id")?).ok()?;
    let names = text.split('\0').filter(|name| !name.is_empty());
    let (defined, used): (BTreeSet<&str>, _) = names.partition(|name| name.starts_with("def "));
    Some((!defined.is_empty(), used.iter().any(|name| !defined.contains(format!("def {name}").as_str()))))
}

/// The GPUs to link for: those that were asked for, or else those of the CUDA objects. The code cannot be linked for an
/// older GPU than it was compiled for; for a newer one, the driver links it again from PTX.
fn capabilities(mut requested: Vec<u32>, callers: &CudaCallers<'_>, cuda: &CudaCode) -> BTreeSet<u32> {
    requested.extend(callers.objects.iter().flat_map(|object| &object.requested));
    let oldest = callers.capability().max(cuda.capabilities.first().copied().unwrap_or_default());
    let usable = |all: &[u32]| all.iter().copied().filter(|&it| it >= oldest).collect::<BTreeSet<u32>>();
    let choices = [usable(&requested), usable(&Vec::from_iter(cuda.capabilities.iter().copied()))];
    choices.into_iter().find(|choice| !choice.is_empty()).unwrap_or([oldest].into())
}
