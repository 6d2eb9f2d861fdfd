//! The step after linking: kernels that call the routines of other files are built again, with those inlined.

use accc_device::{Carried, CudaCallers};
use accc_diagnostics::Diagnostics;
use accc_ir::options::GpuOptions;
use accc_llvm::Module;
use std::collections::HashSet;
use std::path::Path;

pub struct Inlined {
    /// An ELF object, to be linked with the others.
    pub object: Vec<u8>,
    /// One for each object whose kernels were built again.
    pub ptx: Vec<String>,
}

/// `objects` are those of one executable or shared library. Kernels that need a routine from outside it are left for
/// the runtime to link.
pub fn inline_routines(
    objects: &[Carried],
    gpu: &GpuOptions,
    scratch: &Path,
    diagnostics: &mut Diagnostics,
) -> Inlined {
    let (mut ptx, mut seen) = (Vec::new(), HashSet::new());
    let object = host_object(|host| {
        for user in objects.iter().filter(|&object| object.calls_other_files() && seen.insert(object)) {
            let Some(chosen) = accc_device::with_providers(user, objects) else { continue };
            let Some(joined) = accc_device::join(&chosen, gpu, scratch, diagnostics) else { continue };
            if let Some(images) = joined.plan.make(&joined.ptx, diagnostics) {
                accc_codegen::host::define_linked(host, user, &chosen[1..], &images);
                ptx.push(joined.ptx);
            }
        }
    });
    Inlined { object, ptx }
}

/// An ELF object that leads the runtime to the kernels of `callers`, in the image that the function `finder` finds.
pub fn lead_to_cuda_image(callers: &CudaCallers<'_>, finder: &str) -> Vec<u8> {
    host_object(|host| accc_codegen::host::define_linked_with_cuda(host, callers, finder))
}

fn host_object(fill: impl FnOnce(&Module)) -> Vec<u8> {
    let (host, machine) = crate::empty_host_module("x86_64-pc-linux-gnu");
    fill(&host);
    host.object(&machine).expect("the x86-64 target emits objects")
}
