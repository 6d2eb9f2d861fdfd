//! Lowers the kernels once for SIMT devices and once for CPU cores, and finishes each target's copy.

use crate::{Emit, Unit, clean, succeeded};
use accc_abi::{ImportKind, kernel_flags, targets};
use accc_codegen::host::{DeviceCode, KernelCode, ReachedGlobal, add_entry};
use accc_codegen::kernel::{KernelFunction, Version, emit_launch};
use accc_codegen::lower::{self, Lowered, Role, Target};
use accc_device::{Interface, Nvptx, Root};
use accc_diagnostics::Diagnostics;
use accc_ir::directive::Level;
use accc_ir::options::Options;
use accc_ir::program::Region;
use accc_ir::schedule::Kernel;
use accc_lift::nest::Handles;
use accc_llvm::{Linkage, Module, ValueMap};
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

#[derive(Default)]
pub struct Built {
    pub code: DeviceCode,
    /// To be linked into the host module, each with the names that are then internal.
    pub cpu_modules: Vec<(Module, Vec<String>)>,
    /// For each region.
    pub globals: Vec<Vec<ReachedGlobal>>,
    /// What `--emit=llvm` shows, unless there is GPU code.
    pub listing: String,
    pub gpu: Option<Nvptx>,
}

/// A `routine gang` that another file's multicore kernel calls has this before its name.
const MULTICORE_PREFIX: &str = "__accc_multicore_";

pub fn build(unit: &Unit<'_>, device: Module, emit: Emit, diagnostics: &mut Diagnostics) -> Option<Built> {
    let wants_simt = unit.options.targets & (targets::GPU | targets::EMULATED) != 0 || emit != Emit::Host;
    let simt = wants_simt.then(|| device.duplicate());
    let simt_kernels = simt.as_ref().map(|simt| lower_all(unit, &device, simt, Target::Simt, diagnostics));
    let cpu_kernels = lower_all(unit, &device, &device, Target::Cpu, diagnostics);
    clean(diagnostics)?;

    let mut built = Built::default();
    built.globals.resize_with(unit.regions.len(), Vec::new);
    for (_, region, kernel) in kernels(unit) {
        let on_cpu = stand_in_on_cpu(unit, kernel).unwrap_or(kernel);
        let on_simt = simt_kernels.iter().map(|lowered| &lowered[&kernel.name]);
        emit_launch(&device, kernel, &on_simt.chain([&cpu_kernels[&on_cpu.name]]).collect::<Vec<_>>());
        built.code.kernels.push(describe(region, kernel, on_cpu));
    }
    if let Some(simt) = simt {
        succeeded(simt.verify(), unit.input, diagnostics)?;
        finish_simt(unit, simt, emit, &mut built, diagnostics)?;
    }
    succeeded(device.verify(), unit.input, diagnostics)?;
    let cpu = finish_cpu(unit, device, &built.code.kernels);
    if emit == Emit::Llvm && unit.options.targets & (targets::GPU | targets::EMULATED) == 0 {
        built.listing = cpu.0.text();
    }
    built.cpu_modules.push(cpu);
    Some(built)
}

fn kernels<'a>(unit: &Unit<'a>) -> impl Iterator<Item = (usize, &'a Region, &'a KernelFunction)> {
    let regions = unit.program.regions.iter().zip(unit.regions).enumerate();
    regions.flat_map(|(index, (region, code))| code.kernels.iter().map(move |kernel| (index, region, kernel)))
}

/// Lowers the kernels and routines in `module`, which is `original` or a duplicate of it.
fn lower_all(
    unit: &Unit<'_>,
    original: &Module,
    module: &Module,
    target: Target,
    diagnostics: &mut Diagnostics,
) -> HashMap<String, Lowered> {
    let no_loops = Default::default();
    let mut lower = |name: &str, role: Role<'_>, nest, handles: &Handles| {
        let [twin, function] =
            [original, module].map(|module| module.function(name).expect("the function is in the module"));
        let handles = &handles.mapped(&ValueMap::between(twin, function));
        lower::lower(
            module,
            unit.program,
            &lower::Unit { function, role, nest, handles },
            target,
            unit.machine,
            diagnostics,
        )
    };
    for (index, handles) in &unit.routines.lifted {
        let routine = &unit.program.routines[*index];
        lower(&routine.symbol, Role::Routine(&routine.schedule.routine), &routine.nest, handles);
    }
    let mut lowered = HashMap::new();
    for (index, region, kernel) in kernels(unit) {
        if target == Target::Cpu && stand_in_on_cpu(unit, kernel).is_some() {
            module.function(&kernel.name).into_iter().for_each(|unused| unused.erase_body());
            continue;
        }
        let (plan, of_region) = (plan_of(region, kernel), &unit.regions[index].handles);
        let alone = Role::Kernel { plan, ends_with_loop: false, contended: &[] };
        let result = match &kernel.version {
            Version::Single => lower(&kernel.name, alone, &region.nest, of_region),
            Version::Fallback(handles) => lower(&kernel.name, alone, &no_loops, handles),
            Version::Planned(planned) => {
                let ends_with_loop = region.schedule.plans[planned.plan].root.is_some();
                let role = Role::Kernel { plan, ends_with_loop, contended: &planned.contended };
                lower(&kernel.name, role, &region.nest, planned.handles.as_ref().unwrap_or(of_region))
            }
        };
        lowered.insert(kernel.name.clone(), result);
    }
    lowered
}

fn plan_of<'a>(region: &'a Region, kernel: &KernelFunction) -> &'a Kernel {
    static ONE_THREAD: LazyLock<Kernel> = LazyLock::new(Kernel::one_thread);
    match &kernel.version {
        Version::Planned(planned) => &region.schedule.plans[planned.plan].versions[planned.version],
        Version::Single | Version::Fallback(_) => &ONE_THREAD,
    }
}

/// Versions differ in their lanes, of which a CPU has none. So it runs the usual one in place of those before it.
fn stand_in_on_cpu<'a>(unit: &Unit<'a>, kernel: &KernelFunction) -> Option<&'a KernelFunction> {
    let is_tuned = |region, kernel| !plan_of(region, kernel).limits.is_empty();
    let mut from_here = kernels(unit).skip_while(|(.., other)| !std::ptr::eq(*other, kernel));
    from_here.next().filter(|&(_, region, kernel)| is_tuned(region, kernel))?;
    from_here.find(|&(_, region, kernel)| !is_tuned(region, kernel)).map(|(.., usual)| usual)
}

fn describe(region: &Region, kernel: &KernelFunction, on_cpu: &KernelFunction) -> KernelCode {
    let launch = &plan_of(region, kernel).launch;
    KernelCode {
        name: kernel.name.clone(),
        construct: region.construct,
        line: kernel.line,
        layout: launch.layout,
        flags: launch.flags,
        max_threads: launch.bounds.threads,
        per_thread: launch.per_thread,
        cpu: format!("accc.cpu.{}", on_cpu.name),
        emulated: format!("accc.emulated.{}", kernel.name),
    }
}

fn finish_simt(
    unit: &Unit<'_>,
    module: Module,
    emit: Emit,
    built: &mut Built,
    diagnostics: &mut Diagnostics,
) -> Option<()> {
    let (routines, code) = (unit.routines, &mut built.code);
    let function = |name: &str| module.function(name).expect("the function is in the module");
    for (name, target) in &routines.bound {
        let Some(routine) = module.function(name) else { continue };
        let target = module.function(target).unwrap_or_else(|| module.add_function(target, routine.value_type()));
        crate::routines::redirect_calls(routine, target);
    }
    let span = |symbol: &str| {
        unit.program.routines.iter().find(|routine| routine.symbol == symbol).map(|routine| routine.span.clone())
    };
    let exported: Vec<Root> = routines
        .exported
        .iter()
        .map(|name| Root { function: function(name), span: span(name).unwrap_or_default() })
        .collect();
    let root = |kernel: &KernelCode| Root {
        function: function(&kernel.name),
        span: unit.program.constructs[kernel.construct].directive.span.clone(),
    };
    let roots: Vec<Root> = code.kernels.iter().map(root).collect();
    for (_, region, kernel) in kernels(unit) {
        let bounds = plan_of(region, kernel).launch.bounds;
        function(&kernel.name).set_property("nvvm.maxntid", &bounds.threads.to_string());
        if bounds.resident_gangs > 1 {
            function(&kernel.name).set_property("nvvm.minctasm", &bounds.resident_gangs.to_string());
        }
    }
    let names: Vec<String> = code.kernels.iter().map(|kernel| kernel.name.clone()).collect();
    if names.is_empty() && exported.is_empty() {
        return Some(());
    }

    let mut hasher = DefaultHasher::new();
    (unit.input.file, &names, &routines.exported).hash(&mut hasher);
    code.import_table = format!("accc_imports_{:016x}", hasher.finish());
    let interface = Interface {
        kernels: &roots,
        routines: &exported,
        external_routines: &routines.external,
        import_table: &code.import_table,
    };
    let prepared = accc_device::prepare(&module, &interface, diagnostics)?;
    for ((region, ..), reached) in kernels(unit).zip(&prepared.globals) {
        for (import, written) in reached.iter().map(|&(index, written)| (&prepared.imports[index], written)) {
            match built.globals[region].iter_mut().find(|known| known.symbol == import.symbol) {
                Some(known) => known.written |= written,
                None if import.kind == ImportKind::DeviceAddress => {
                    built.globals[region].push(ReachedGlobal {
                        symbol: import.symbol.clone(),
                        name: import.name.clone(),
                        bytes: import.bytes,
                        written,
                    });
                }
                None => {}
            }
        }
    }

    let (on_gpu, emulates) = (unit.options.targets & targets::GPU != 0, unit.options.targets & targets::EMULATED != 0);
    if emulates {
        let emulated = accc_device::emulated(
            module.duplicate(),
            &names,
            &routines.exported,
            &prepared,
            &code.import_table,
            unit.options,
        );
        for (kernel, synchronises) in code.kernels.iter_mut().zip(emulated.synchronises) {
            kernel.flags |= if synchronises { kernel_flags::SYNCHRONISES } else { 0 };
            add_entry(&emulated.module, &kernel.name, &kernel.emulated);
        }
        let entries = code.kernels.iter().map(|kernel| kernel.emulated.clone());
        let private = entries.chain(emulated.ranges.clone()).chain([code.import_table.clone()]).collect();
        code.emulated_ranges = emulated.ranges;
        if emit == Emit::Llvm {
            built.listing = emulated.module.text();
        }
        built.cpu_modules.push((emulated.module, private));
    }
    if on_gpu || emit == Emit::Ptx {
        let (exported, scratch) = (&routines.exported, unit.input.scratch);
        let mut gpu = accc_device::nvptx(module, &names, exported, &prepared, unit.options, scratch, diagnostics)?;
        (code.image_count, code.carried) = (gpu.plan.most(), gpu.carried.take());
        built.gpu = Some(gpu);
    }
    (code.imports, code.needs, code.provides) = (prepared.imports, prepared.needs, routines.exported.clone());
    Some(())
}

/// Whether the CPU's kernels may call the host's own `seq` routines, which spares compiling a copy of each. They are then
/// only a stand-in for a GPU's, and the host's code is optimised.
fn calls_hosts_routines(options: &Options) -> bool {
    options.optimization >= 2 && options.targets & targets::MULTICORE == 0
}

/// The launchers and the kernels for CPU cores.
fn finish_cpu(unit: &Unit<'_>, module: Module, kernels: &[KernelCode]) -> (Module, Vec<String>) {
    let has_code = |kernel: &&KernelCode| module.function(&kernel.name).is_some_and(|it| !it.is_declaration());
    let kernels: Vec<&KernelCode> = kernels.iter().filter(has_code).collect();
    kernels.iter().for_each(|kernel| add_entry(&module, &kernel.name, &kernel.cpu));
    for routine in &unit.program.routines {
        let Some(function) = module.function(&routine.symbol) else { continue };
        let shared = function.is_declaration() || unit.routines.exported.contains(&routine.symbol);
        if routine.level == Level::Gang && shared {
            function.set_name(&format!("{MULTICORE_PREFIX}{}", routine.symbol));
            function.set_linkage(if function.is_declaration() { Linkage::External } else { Linkage::WeakODR });
        } else if routine.level == Level::Seq && shared && calls_hosts_routines(unit.options) {
            function.erase_body();
        } else if !function.is_declaration() {
            function.set_linkage(Linkage::Internal);
        }
    }
    accc_device::share_with_host(&module);
    if !unit.options.debug_info {
        module.strip_debug_info();
    }
    module.run("globaldce", unit.machine);
    accc_device::partition_long_functions(&module);
    // With the user's own `-O2`, the host's compilation optimises this too.
    if unit.options.optimization < 2 {
        module.run("default<O2>", unit.machine);
    }
    let launchers = unit.regions.iter().flat_map(|code| [code.template.name.clone(), code.launcher().to_owned()]);
    (module, launchers.chain(kernels.iter().map(|kernel| kernel.cpu.clone())).collect())
}
