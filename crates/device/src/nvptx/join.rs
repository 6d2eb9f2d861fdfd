//! Rebuilds objects' kernels with the routines that they reach in other objects, inlined.
//!
//! Each module was compiled as if any routine of another file might wait for other threads (see [`crate::threads`]), so
//! none promises what inlining would make false. Each keeps its own import table, under its own name.

use super::{Carried, CudaCode, Emitted, ImagePlan, Target};
use crate::graph::{functions_named, prune};
use accc_diagnostics::{Diagnostic, Diagnostics};
use accc_ir::options::GpuOptions;
use accc_llvm::{Module, Place, Value};
use std::path::Path;

/// `users`, then the objects whose routines they reach; and the routines that are in none of them. As on the host, the
/// first definition of a weak routine counts.
fn reach<'a>(users: Vec<&'a Carried>, all: &'a [Carried]) -> (Vec<&'a Carried>, Vec<&'a String>) {
    let (mut chosen, mut missing, mut next) = (users, Vec::new(), 0);
    while let Some(&object) = chosen.get(next) {
        for name in &object.needs {
            if !chosen.iter().any(|object| object.provides.contains(name)) {
                match all.iter().find(|object| object.provides.contains(name)) {
                    Some(provider) => chosen.push(provider),
                    None => missing.push(name),
                }
            }
        }
        next += 1;
    }
    (chosen, missing)
}

/// `user`, then the objects whose routines it reaches, unless a routine is in none of them.
pub fn with_providers<'a>(user: &'a Carried, all: &'a [Carried]) -> Option<Vec<&'a Carried>> {
    let (chosen, missing) = reach(vec![user], all);
    missing.is_empty().then_some(chosen)
}

/// The objects whose kernels reach CUDA functions. They all go into one image with CUDA's own code, so that there is
/// one copy of each `__device__` variable.
pub struct CudaCallers<'a> {
    /// The callers, then the other objects whose routines they reach.
    pub objects: Vec<&'a Carried>,
    pub count: usize,
    /// The CUDA functions that any object's device code calls.
    pub functions: Vec<&'a str>,
}

impl<'a> CudaCallers<'a> {
    pub fn find(all: &'a [Carried], cuda: &'a CudaCode) -> Self {
        let called = |users| reach(users, all).1.into_iter().filter_map(|name| cuda.function_for(name));
        let calls_cuda = |&user: &&'a Carried| user.calls_other_files() && called(vec![user]).next().is_some();
        let callers: Vec<&Carried> = all.iter().filter(calls_cuda).collect();
        let mut functions: Vec<&str> = called(all.iter().collect()).collect();
        functions.sort_unstable();
        functions.dedup();
        Self { count: callers.len(), objects: reach(callers, all).0, functions }
    }

    /// What follows the names of a caller's kernels in the image. Two files may have kernels of one name.
    pub fn suffix(caller: usize) -> String {
        if caller == 0 { String::new() } else { format!("_{caller}_linked") }
    }

    /// The oldest GPU that the code runs on.
    pub fn capability(&self) -> u32 {
        self.objects.iter().map(|object| object.capability).max().unwrap_or_default()
    }

    /// Relocatable PTX with the callers' kernels.
    pub fn join(&self, cuda: &CudaCode) -> Result<String, String> {
        let (module, kernels) = link(&self.objects, self.count)?;
        cuda.adapt(&module)?;
        let target = Target::new(self.capability(), Vec::new());
        let ptx = finish(&module, &self.objects, &kernels, &target);
        let is_missing = |it: &Value| it.is_declaration() && it.name().starts_with(&crate::routine_symbol(""));
        match module.functions().into_iter().find(is_missing) {
            Some(routine) => Err(format!(
                "kernels that call CUDA functions also call `{}`, which must then be in the same link, and not in a \
                 shared library",
                routine_name(routine)
            )),
            None => Ok(ptx),
        }
    }
}

/// The code of the first object's kernels. `gpu` may ask for more cubins than that object did.
pub fn join(objects: &[&Carried], gpu: &GpuOptions, scratch: &Path, diagnostics: &mut Diagnostics) -> Option<Emitted> {
    let warn = |reason| {
        let warning = Diagnostic::warning("the device routines of other files are called, as they cannot be inlined");
        diagnostics.push(warning.note(reason));
    };
    let (module, kernels) = link(objects, 1).map_err(warn).ok()?;
    let capability = objects.iter().map(|object| object.capability).max()?;
    let requested = objects[0].requested.iter().chain(&gpu.capabilities).copied();
    let target = Target::new(capability, requested.filter(|&wanted| wanted >= capability).collect());
    let ptx = finish(&module, objects, &kernels, &target);
    Some(Emitted { ptx, plan: ImagePlan::new(&target, gpu, true, scratch) })
}

fn finish(module: &Module, objects: &[&Carried], kernels: &[String], target: &Target) -> String {
    for routine in objects.iter().flat_map(|object| functions_named(module, &object.provides)) {
        routine.add_attribute(Place::Function, "inlinehint");
    }
    prune(module, &functions_named(module, kernels), &target.machine);
    target.optimize(module, kernels);
    target.emit(module)
}

/// One module with the routines of all objects and the kernels of the first `users`, and the names of those kernels.
fn link(objects: &[&Carried], users: usize) -> Result<(Module, Vec<String>), String> {
    let mut kernels = Vec::new();
    let mut modules = objects.iter().enumerate().map(|(index, object)| {
        let module = Module::from_bitcode(&object.bitcode)?;
        for kernel in functions_named(&module, &object.kernels) {
            if index < users {
                kernel.set_name(&(kernel.name() + &CudaCallers::suffix(index)));
                kernels.push(kernel.name());
            } else {
                kernel.erase_global();
            }
        }
        Ok::<_, String>(module)
    });
    let module = modules.next().expect("some object has kernels")?;
    modules.try_for_each(|other| module.link(other?))?;
    for routine in objects.iter().flat_map(|object| &object.needs).filter_map(|name| module.function(name)) {
        if routine.calls().into_iter().any(|call| call.call_type() != routine.value_type()) {
            return Err(format!("`{}` is declared with one type and defined with another", routine_name(routine)));
        }
    }
    Ok((module, kernels))
}

fn routine_name(routine: Value) -> String {
    crate::demangle(routine.name().trim_start_matches(&crate::routine_symbol("")))
}
