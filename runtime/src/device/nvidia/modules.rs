//! Loads a module's device code, linked with the modules whose routines it calls, and keeps its import tables current.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering};

use accc_abi::{CudaImage, Image, Kernel, Linked, Module, WAITS_SUFFIX};
use cudarc::driver::sys::{self, CUjit_option, CUresult};
use parking_lot::Mutex;

use super::Gpu;
use super::driver::{self, Handle};
use super::library::cuda;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::program;
use crate::raw::{move_bytes, text};
use crate::records::Constant;

/// One module's import table in a loaded image.
struct ImportTable {
    module: Constant<Module>,
    address: u64,
    values: Vec<usize>,
}

pub struct Loaded {
    handle: Handle<sys::CUmod_st>,
    tables: Mutex<Vec<ImportTable>>,
    /// The generation of the present table that the import tables reflect.
    generation: AtomicU64,
}

/// By the address of the module's record, or of the function that finds the image which several modules share with CUDA.
pub type Images = BTreeMap<usize, &'static Loaded>;

impl Loaded {
    pub fn function(&self, kernel: Constant<Kernel>, module: Constant<Module>) -> Result<sys::CUfunction> {
        let suffix = cuda_image(module).map(|image| image.suffix()).unwrap_or_default();
        let name = CString::new(format!("{}{suffix}", kernel.name())).expect("both parts are C strings");
        let mut function = null_mut();
        cuda!(cuModuleGetFunction(&mut function, self.handle.0, name.as_ptr()))?;
        Ok(function)
    }

    /// See [`WAITS_SUFFIX`].
    pub fn may_start_early(&self, kernel: Constant<Kernel>) -> bool {
        let name = CString::new(format!("{}{WAITS_SUFFIX}", kernel.name())).expect("both parts are C strings");
        cuda!(status cuModuleGetGlobal_v2(&mut 0, null_mut(), self.handle.0, name.as_ptr()))
            == sys::CUresult::CUDA_SUCCESS
    }

    #[inline]
    pub fn refresh_imports(&self, device: &Device) -> Result {
        let generation = device.generation();
        if self.generation.load(Ordering::Acquire) == generation {
            return Ok(());
        }
        let mut tables = self.tables.lock();
        for table in tables.iter_mut() {
            let values = device.imports(table.module);
            if values != table.values {
                // Kernels in any stream may be reading the old values, and the next may be in any stream too.
                cuda!(cuCtxSynchronize())?;
                cuda!(cuMemcpyHtoD_v2(table.address, values.as_ptr().cast(), size_of_val(&values[..])))?;
                cuda!(cuCtxSynchronize())?;
                table.values = values;
            }
        }
        self.generation.store(generation, Ordering::Release);
        Ok(())
    }
}

/// The best image of one sort for a GPU. A cubin runs only within its major version; PTX runs on anything newer.
fn best_image(images: &[Constant<Image>], capability: u64, binary: bool) -> Option<Constant<Image>> {
    let runs = |image: &Constant<Image>| {
        image.capability <= capability && (!binary || image.capability / 10 == capability / 10)
    };
    images
        .iter()
        .copied()
        .filter(|image| (image.binary != 0) == binary)
        .filter(runs)
        .max_by_key(|image| image.capability)
}

/// The record of the images in which accc's link inlined a module's routines, and the modules whose code is in them.
fn inlined(module: Constant<Module>) -> Option<(Constant<Linked>, Vec<Constant<Module>>)> {
    let linked = module.linked()?;
    Some((linked, [module].into_iter().chain(linked.providers()).collect()))
}

fn cuda_image(module: Constant<Module>) -> Option<Constant<CudaImage>> {
    module.linked()?.images().find_map(Constant::cuda_image)
}

/// Has CUDA's runtime load the image, which its own kernels and `cudaMemcpyToSymbol` then use too.
fn load_through_cuda(image: Constant<CudaImage>) -> Result<sys::CUmodule> {
    let (mut kernel, mut handle) = (null_mut(), null_mut());
    // SAFETY: accc's link wrote the function, which stores one pointer.
    let complaint = unsafe { (image.find)(&mut kernel) };
    if !complaint.is_null() {
        // SAFETY: the function returns one of CUDA's constant error strings.
        let complaint = unsafe { text(complaint) };
        let error = Error::new(format!("CUDA cannot load the kernels that call CUDA functions: {complaint}"));
        return Err(error.help("name this GPU both to nvcc, with -arch, and to accc's link, with -gpu=cc"));
    }
    cuda!(cuFuncGetModule(&mut handle, kernel.cast()))?;
    Ok(handle)
}

/// A module, and all those whose routines it reaches.
fn with_dependencies(module: Constant<Module>) -> Result<Vec<Constant<Module>>> {
    let (mut linked, mut next) = (vec![module], 0);
    let registered = program::modules();
    while let Some(&user) = linked.get(next) {
        for name in user.needs() {
            let provides = |module: &&Constant<Module>| module.provides().any(|provided| provided == name);
            if !linked.iter().any(|module| provides(&module)) {
                linked.push(*registered.iter().find(provides).ok_or_else(|| {
                    Error::new(format!("device code in {} calls `{name}`, which has no GPU code", user.file()))
                        .help("give its definition `#pragma acc routine`, and compile that file with -acc=gpu")
                })?);
            }
        }
        next += 1;
    }
    Ok(linked)
}

/// Where the driver's compiler and linker write their complaints.
struct Log {
    text: Vec<u8>,
    options: [CUjit_option; 2],
    values: [*mut c_void; 2],
}

impl Log {
    fn new() -> Self {
        let mut text = vec![0; 8192];
        let values = [text.as_mut_ptr().cast(), (text.len() - 1) as *mut c_void];
        Self {
            text,
            options: [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES],
            values,
        }
    }

    fn explain(&self, error: Error, module: Constant<Module>) -> Error {
        let error =
            error.note(format!("The GPU code of {} could not be loaded by {}.", module.file(), driver::driver_name()));
        CStr::from_bytes_until_nul(&self.text).unwrap_or_default().to_string_lossy().lines().fold(error, Error::note)
    }
}

impl Gpu {
    pub(super) fn load(&self, module: Constant<Module>) -> Result<&'static Loaded> {
        let mut images = self.images.lock();
        let shared = cuda_image(module);
        let key = shared.map_or(module.address(), |image| image.find as usize);
        if let Some(loaded) = images.get(&key) {
            return Ok(loaded);
        }
        let mut log = Log::new();
        let (handle, linked) = match (inlined(module), shared) {
            (Some((_, linked)), Some(image)) => (load_through_cuda(image), linked),
            (Some((inlined, linked)), None) => {
                (self.load_alone(module, &inlined.images().collect::<Vec<_>>(), &mut log), linked)
            }
            (None, _) => match with_dependencies(module)? {
                linked if linked.len() == 1 => {
                    (self.load_alone(module, &module.images().collect::<Vec<_>>(), &mut log), linked)
                }
                linked => (self.link(&linked, &mut log), linked),
            },
        };
        let handle = handle.map_err(|error| log.explain(error, module))?;
        let mut tables = Vec::new();
        for module in linked.into_iter().filter(|module| module.import_count > 0) {
            let (mut address, mut bytes) = (0, 0);
            match cuda!(status cuModuleGetGlobal_v2(&mut address, &mut bytes, handle, module.import_table)) {
                // The linker drops a table that no kernel reaches.
                CUresult::CUDA_ERROR_NOT_FOUND => continue,
                status => driver::check("cuModuleGetGlobal", status)?,
            }
            tables.push(ImportTable { module, address, values: Vec::new() });
        }
        let loaded = Box::leak(Box::new(Loaded {
            handle: Handle(handle),
            tables: Mutex::new(tables),
            generation: u64::MAX.into(),
        }));
        images.insert(key, loaded);
        Ok(loaded)
    }

    /// Loads the modules that need no linking. One that fails is reported if a kernel of it is launched.
    pub(super) fn preload(&self) {
        // A `declare` can start the device before the constructors that tell CUDA's runtime of its image have run.
        let is_whole = |module: Constant<Module>| {
            module.need_count == 0 || !module.linked.is_null() && cuda_image(module).is_none()
        };
        for module in program::modules().into_iter().filter(|&module| module.image_count > 0 && is_whole(module)) {
            let _ = self.load(module);
        }
    }

    fn ptx(&self, module: Constant<Module>, images: &[Constant<Image>]) -> Result<Constant<Image>> {
        let capability = self.capability;
        best_image(images, capability, false).ok_or_else(|| {
            Error::new(format!("{} has no code for a GPU of compute capability {capability}", module.file()))
                .help(format!("compile it with -acc=gpu -gpu=cc{capability}"))
        })
    }

    fn load_alone(&self, module: Constant<Module>, images: &[Constant<Image>], log: &mut Log) -> Result<sys::CUmodule> {
        let mut handle = null_mut();
        // A cubin from a toolkit newer than the driver is refused, and then the PTX may still do.
        if let Some(cubin) = best_image(images, self.capability, true)
            && cuda!(cuModuleLoadData(&mut handle, aligned(cubin).as_ptr().cast())).is_ok()
        {
            return Ok(handle);
        }
        let ptx = self.ptx(module, images)?.data.cast();
        cuda!(cuModuleLoadDataEx(&mut handle, ptx, 2, log.options.as_mut_ptr(), log.values.as_mut_ptr()))?;
        Ok(handle)
    }

    fn link(&self, modules: &[Constant<Module>], log: &mut Log) -> Result<sys::CUmodule> {
        let (mut linker, mut cubin, mut bytes, mut handle) = (null_mut(), null_mut(), 0, null_mut());
        cuda!(cuLinkCreate_v2(2, log.options.as_mut_ptr(), log.values.as_mut_ptr(), &mut linker))?;
        for &module in modules {
            let (ptx, input) =
                (self.ptx(module, &module.images().collect::<Vec<_>>())?.data, sys::CUjitInputType::CU_JIT_INPUT_PTX);
            // SAFETY: PTX is constant and NUL-terminated.
            let bytes = unsafe { text(ptx.cast()) }.len() + 1;
            cuda!(cuLinkAddData_v2(
                linker,
                input,
                ptx.cast_mut().cast(),
                bytes,
                module.file,
                0,
                null_mut(),
                null_mut()
            ))?;
        }
        cuda!(cuLinkComplete(linker, &mut cubin, &mut bytes))?;
        cuda!(cuModuleLoadData(&mut handle, cubin))?;
        cuda!(cuLinkDestroy(linker))?;
        Ok(handle)
    }
}

/// A copy of a cubin with the alignment of an ELF file. It is kept, since the driver may load kernels from it lazily.
fn aligned(image: Constant<Image>) -> &'static [u64] {
    let words = vec![0u64; (image.bytes as usize).div_ceil(8)].leak();
    // SAFETY: the cubin has that many bytes, and `words` has room for them.
    unsafe { move_bytes(words.as_mut_ptr() as usize, image.data as usize, image.bytes as usize) };
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cubin_serves_its_own_generation_and_ptx_all_later_ones() {
        let images = [(70, 0), (80, 0), (80, 1), (86, 1)].map(|(capability, binary)| Image {
            capability,
            binary,
            data: std::ptr::null(),
            bytes: 0,
        });
        // SAFETY: the records are leaked, and have no data to lead to.
        let images = images.map(|image| unsafe { Constant::new(Box::leak(Box::new(image))) });
        let best = |capability, binary| best_image(&images, capability, binary).map(|image| image.capability);
        assert_eq!([best(80, true), best(89, true), best(90, true)], [Some(80), Some(86), None]);
        assert_eq!([best(61, false), best(75, false), best(90, false)], [None, Some(70), Some(80)]);
    }
}
