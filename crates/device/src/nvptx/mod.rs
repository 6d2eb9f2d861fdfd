//! NVIDIA GPUs: retargets a prepared module, optimises it, and emits PTX and cubins.

mod arguments;
mod carried;
mod constants;
mod copies;
mod cuda;
mod early_start;
mod forwarding;
mod images;
mod join;
mod long_double;
mod math;
mod narrow_stores;
mod overlay;
mod primitives;
mod ptxas;
mod spaces;
mod wrapping;

pub use carried::{CARRIED_SECTION, Carried};
pub use cuda::CudaCode;
pub use images::{Image, ImagePlan};
pub use join::{CudaCallers, join, with_providers};
pub use ptxas::Spill;

use crate::Prepared;
use crate::alignment::{Misalignment, version_for_alignment};
use crate::graph::functions_named;
use crate::growth::{Exceptions, limit_growth};
use crate::names::{ptx_characters, routine_symbol};
use crate::partition::{has_parts, partition_long_functions};
use accc_diagnostics::Diagnostics;
use accc_ir::options::{GpuOptions, Optimization, Options};
use accc_llvm::{Linkage, Machine, Module, Place, Value};
use std::path::Path;

const KERNEL_CONVENTION: u32 = 71;

/// For a module so large that two whole runs of the optimiser cost too much.
const FOLD_LOCALLY: &str =
    "always-inline,function(sroa<modify-cfg>,early-cse,instcombine<no-verify-fixpoint>),globaldce";

/// The compute capabilities that LLVM knows, each with the PTX version to name. Version 7.3 brought `alloca`.
const CAPABILITIES: [(u32, u32); 15] = [
    (70, 73),
    (72, 73),
    (75, 73),
    (80, 73),
    (86, 73),
    (87, 74),
    (88, 90),
    (89, 78),
    (90, 78),
    (100, 86),
    (101, 86),
    (103, 88),
    (110, 90),
    (120, 87),
    (121, 88),
];

/// So many instructions take LLVM about ten times as long as a fork takes.
const LONG_MODULE: usize = 1500;

/// A module for the GPU, with its maths library linked in, that has yet to be optimised.
pub struct Nvptx {
    module: Module,
    kernels: Vec<String>,
    target: Target,
    starts_early: bool,
    pub plan: ImagePlan,
    /// For a module that takes part in calls across files.
    pub carried: Option<Carried>,
}

pub struct Emitted {
    pub ptx: String,
    pub plan: ImagePlan,
}

impl Nvptx {
    /// Whether the way from here to the images takes several times as long as starting a process.
    pub fn takes_long(&self) -> bool {
        let length = |function: Value| function.instructions().len();
        self.plan.runs_ptxas() || self.module.definitions().into_iter().map(length).sum::<usize>() > LONG_MODULE
    }

    /// `listing` gets the text of the optimised module.
    pub fn emit(self, listing: Option<&mut String>) -> Emitted {
        self.target.optimize(&self.module, &self.kernels);
        if let Some(listing) = listing {
            *listing = self.module.text();
        }
        let ptx = self.target.emit(&self.module);
        Emitted { ptx: if self.starts_early { early_start::allow(&ptx) } else { ptx }, plan: self.plan }
    }
}

struct Target {
    /// That of the PTX.
    capability: u32,
    /// Those that cubins are wanted for.
    requested: Vec<u32>,
    machine: Machine,
    versions_for_alignment: bool,
}

impl Target {
    /// The PTX runs on GPUs from `oldest` on.
    fn new(oldest: u32, mut requested: Vec<u32>) -> Self {
        requested.iter_mut().for_each(|wanted| *wanted = CAPABILITIES[0].0.max(*wanted));
        requested.sort_unstable();
        requested.dedup();
        let &(capability, version) =
            CAPABILITIES.iter().rfind(|&&(known, _)| known <= oldest).unwrap_or(&CAPABILITIES[0]);
        let machine = Machine::new("nvptx64-nvidia-cuda", &format!("sm_{capability}"), &format!("+ptx{version}"));
        Self {
            capability,
            requested,
            machine: machine.expect("LLVM has the NVPTX target"),
            versions_for_alignment: true,
        }
    }

    fn optimize(&self, module: &Module, kernels: &[String]) {
        overlay::close(module);
        // The routines of libdevice and of other files have only now got their bodies.
        limit_growth(module, &Exceptions::default());
        partition_long_functions(module);
        module.run("default<O3>", &self.machine);
        forwarding::forward_over_long_distances(module, &self.machine);
        if self.versions_for_alignment {
            version_for_alignment(module, &self.machine, Misalignment::Faults);
        }
        spaces::mark_loaded_pointers_global(module, &functions_named(module, kernels));
        if self.capability <= constants::NEWEST_CAPABILITY {
            constants::pool_doubles(module);
        }
        wrapping::keep_wrapping_loops_rolled(module);
        copies::share_long_copies(module);
        primitives::unshare_stack_swaps(module);
        debug_assert_eq!(module.verify(), Ok(()));
    }

    fn emit(&self, module: &Module) -> String {
        tidy(narrow_stores::guard(&module.assembly(&self.machine).expect("the NVPTX target emits assembly")))
    }
}

/// Retargets a prepared module to the GPU. `scratch` is a directory for `ptxas`.
pub fn nvptx(
    module: Module,
    kernels: &[String],
    routines: &[String],
    prepared: &Prepared,
    options: &Options,
    scratch: &Path,
    diagnostics: &mut Diagnostics,
) -> Option<Nvptx> {
    let gpu = &options.gpu;
    let target = Target {
        versions_for_alignment: options.allows(Optimization::VectorizedAccess),
        ..Target::new(gpu.capabilities.iter().copied().min().unwrap_or_default(), gpu.capabilities.clone())
    };
    let (machine, capability) = (&target.machine, target.capability);

    let calls_math = math::first_library_call(&module);
    if gpu.line_info {
        module.run("strip-nonlinetable-debuginfo", machine);
    } else {
        module.strip_debug_info();
    }
    let module = long_double::retype(module);
    module.retarget(machine);
    overlay::open_to_linking(&module);
    name_symbols(&module, kernels, routines, &prepared.needs, gpu);
    arguments::pass_large_structs_by_address(&module);
    primitives::map(&module);
    math::set_rules(&module, gpu);
    if let Some(call) = calls_math {
        limit_growth(&module, &Exceptions::default());
        partition_long_functions(&module);
        // While they are calls, LLVM can fold, merge and hoist the math functions.
        module.run(if has_parts(&module) { FOLD_LOCALLY } else { "thinlto-pre-link<O3>" }, machine);
        if let Err(error) = math::link(&module, gpu, capability, &call) {
            diagnostics.push(error);
            return None;
        }
    }
    let symbols = |names: &[String]| names.iter().map(|name| routine_symbol(name)).collect();
    let carried = (!routines.is_empty() || !prepared.needs.is_empty()).then(|| Carried {
        capability,
        requested: target.requested.clone(),
        kernels: kernels.to_vec(),
        provides: symbols(routines),
        needs: symbols(&prepared.needs),
        bitcode: module.bitcode(),
    });
    let starts_early = capability >= early_start::OLDEST_CAPABILITY && options.allows(Optimization::DeferredWaits);
    let plan = ImagePlan::new(&target, gpu, !kernels.is_empty() && prepared.needs.is_empty(), scratch);
    Some(Nvptx { module, kernels: kernels.to_vec(), target, starts_early, plan, carried })
}

fn name_symbols(module: &Module, kernels: &[String], routines: &[String], needs: &[String], gpu: &GpuOptions) {
    for kernel in functions_named(module, kernels) {
        kernel.set_calling_convention(KERNEL_CONVENTION);
        if let Some(limit) = gpu.max_registers {
            kernel.set_property("nvvm.maxnreg", &limit.to_string());
        }
    }
    for routine in functions_named(module, &[routines, needs].concat()) {
        routine.set_name(&routine_symbol(&routine.name()));
        if !routine.is_declaration() {
            // An inline function or a template is defined by every file that uses it.
            routine.set_linkage(Linkage::WeakODR);
        }
    }
    for global in module.functions().into_iter().chain(module.variables()).filter(|global| global.is_local()) {
        // The prefix keeps a static function from being one of PTX's own words or system calls.
        global.set_name(&format!("local_{}", ptx_characters(&global.name().replace('.', "_"))));
    }
    for function in module.definitions() {
        // A call costs a GPU far more than it costs a CPU, whatever the host's code was optimised for.
        ["optsize", "minsize"].iter().for_each(|size| function.remove_attribute(Place::Function, size));
    }
}

/// Corrects what LLVM's header says of the code.
fn tidy(mut ptx: String) -> String {
    // `debug` would make ptxas stop optimising; line directives need no such mode.
    if let Some(at) = ptx.find(", debug\n") {
        ptx.replace_range(at..at + ", debug".len(), "");
    }
    // A 128-bit parameter needs a newer version than LLVM knows to name.
    if let Some(at) = ptx.find(".version ").filter(|_| ptx.contains(".b128")) {
        let number = at + ".version ".len()..at + ".version 8.3".len();
        if &ptx[number.clone()] < "8.3" {
            ptx.replace_range(number, "8.3");
        }
    }
    ptx
}
