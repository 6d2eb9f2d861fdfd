//! The order of the passes, as a list of named steps.

use crate::regions::{Context, RegionCode};
use crate::routines::{self, Routines};
use crate::targets::{self, Built};
use crate::{Emit, Input, Unit, deep, succeeded};
use accc_codegen::host::{self, Outlined};
use accc_codegen::outline::{self, Template};
use accc_diagnostics::{Diagnostics, Severity};
use accc_ir::ConstructId;
use accc_ir::options::Options;
use accc_ir::program::{Program, Region};
use accc_lift::{Captures, Declarations, Sites, reach};
use accc_llvm::{Machine, Module};
use accc_passes::transform::{TRANSFORMS, Transform};

/// A step returns `None` if it cannot go on. Any error that it reports also ends the compilation.
pub struct Step {
    pub name: &'static str,
    pub run: Box<Work>,
}

type Work = dyn Fn(&mut Compilation<'_>) -> Option<()>;

fn step(name: &'static str, run: impl Fn(&mut Compilation<'_>) -> Option<()> + 'static) -> Step {
    Step { name, run: Box::new(run) }
}

/// The last step of [`analysis`].
pub const VERIFY: &str = "verify";

/// From the front end's markers to a verified plan. The IR can be printed after each.
pub fn analysis() -> Vec<Step> {
    let mut steps = vec![
        step("constructs", |it| it.read_constructs()),
        step("privatize", |it| it.privatize()),
        step("variables", |it| it.read_variables()),
        step("attributes", |it| it.assign_attributes()),
        step("outline", |it| it.outline()),
        step("normalize", |it| it.normalize()),
        step("reaches", |it| it.find_reaches()),
        step("lift", |it| it.each_region(|code, context, region, _| code.lift(context, region))),
        step("versions", |it| it.add_versions()),
        step("hold-places", |it| it.each_region(|code, context, region, _| code.hold_fixed_places(context, region))),
    ];
    steps.extend(TRANSFORMS.iter().map(|&pass| step(pass.0.name(), move |it| it.transform(pass))));
    steps.extend([
        step("sections", |it| {
            it.each_region(|_, context, region, _| accc_passes::infer_sections(context.program, region))
        }),
        step("schedule", |it| it.schedule()),
        step(VERIFY, |it| succeeded(accc_ir::verify(&it.program), it.input, it.diagnostics)),
    ]);
    steps
}

pub fn device_code() -> Vec<Step> {
    vec![
        step("generate", |it| it.each_region(|code, context, region, _| code.generate(context, region))),
        step("split", |it| it.split()),
        step("targets", |it| it.build_targets()),
    ]
}

pub fn host_code() -> Vec<Step> {
    vec![step("host", |it| it.lower_host())]
}

/// What the steps hand on to each other. Each part is empty until the step that fills it.
pub struct Compilation<'a> {
    input: &'a Input<'a>,
    options: &'a Options,
    emit: Emit,
    pub diagnostics: &'a mut Diagnostics,
    pub host: Module,
    machine: Machine,
    pub program: Program,
    sites: Sites,
    declarations: Declarations,
    routines: Routines,
    captures: Vec<Captures>,
    regions: Vec<RegionCode>,
    /// Only what a device can reach.
    device: Option<Module>,
    /// The same from before it was split into kernels, from which the host works out sections.
    whole: Option<Module>,
    pub built: Built,
    pub between_kernels: host::Report,
}

impl<'a> Compilation<'a> {
    pub fn new(
        input: &'a Input<'a>,
        options: &'a Options,
        emit: Emit,
        diagnostics: &'a mut Diagnostics,
    ) -> Option<Self> {
        let host = succeeded(Module::read(input.bitcode), input, diagnostics)?;
        let machine = succeeded(Machine::new(&host.triple(), "x86-64", ""), input, diagnostics)?;
        Some(Self {
            input,
            options,
            emit,
            diagnostics,
            host,
            machine,
            program: Program::default(),
            sites: Sites::default(),
            declarations: Declarations::default(),
            routines: Routines::default(),
            captures: Vec::new(),
            regions: Vec::new(),
            device: None,
            whole: None,
            built: Built::default(),
            between_kernels: host::Report::default(),
        })
    }

    fn read_constructs(&mut self) -> Option<()> {
        let directives = self.input.directives;
        outline::name_thread_locals_directly(&self.host);
        (self.program, self.sites, self.declarations) = accc_lift::constructs(&self.host, directives);
        self.routines =
            Routines::find(&self.host, directives, &mut self.program, &self.sites, self.options, self.diagnostics);
        accc_passes::check(&self.program, self.diagnostics);
        Some(())
    }

    fn privatize(&mut self) -> Option<()> {
        outline::mark_lifetimes(&self.sites);
        outline::privatize(&self.host, &self.program, &self.sites, self.diagnostics);
        Some(())
    }

    fn read_variables(&mut self) -> Option<()> {
        let Self { host, program, sites, declarations, .. } = self;
        let constructs = program.constructs.ids().filter(|&id| program.kind(id).is_compute());
        let regions = constructs.map(|construct| accc_lift::region(host, program, sites, declarations, construct));
        (program.regions, self.captures) = regions.unzip();
        accc_lift::find_assigned_pointers(program, sites);
        Some(())
    }

    fn assign_attributes(&mut self) -> Option<()> {
        let mut regions = std::mem::take(&mut self.program.regions);
        for region in &mut regions {
            accc_passes::assign_attributes(&self.program, region, self.options, self.diagnostics);
            outline::span_gangs(&self.program, region, &self.sites[region.construct]);
        }
        self.program.regions = regions;
        accc_passes::find_stale_scalars(&mut self.program);
        Some(())
    }

    /// Makes each region a function, in a module that holds only what a device can reach.
    fn outline(&mut self) -> Option<()> {
        outline::expand_small_reductions(&self.host, &self.program);
        for (region, captures) in self.program.regions.iter().zip(std::mem::take(&mut self.captures)) {
            let template =
                outline::outline(&self.host, &self.program, region, &captures, &self.sites[region.construct]);
            self.regions.push(RegionCode::new(captures, template));
        }
        let launchers: Vec<String> = self.regions.iter().map(|code| code.template.name.clone()).collect();
        let device = accc_device::extract(&self.host, &[launchers.clone(), self.routines.roots()].concat());
        launchers.iter().filter_map(|name| self.host.function(name)).for_each(|template| template.erase_body());
        accc_lift::implicit_routines(&device, &mut self.program);
        self.note_copies(&device, &launchers);
        accc_passes::warn_of_orphans(&self.program, &accc_lift::loop_constructs(&device), self.diagnostics);
        self.device = Some(device);
        Some(())
    }

    fn note_copies(&mut self, device: &Module, launchers: &[String]) {
        let program = &self.program;
        let region_spans = program.regions.iter().map(|region| &program.constructs[region.construct].directive.span);
        let routine_spans =
            program.routines.iter().filter(|routine| !routine.implicit).map(|it| (&it.symbol, &it.span));
        for (name, span) in launchers.iter().zip(region_spans).chain(routine_spans) {
            if let Some(function) = device.function(name) {
                accc_device::note_copies(&accc_device::Root { function, span: span.clone() }, self.diagnostics);
            }
        }
    }

    fn normalize(&mut self) -> Option<()> {
        let templates: Vec<Template> = self.regions.iter().map(|code| code.template.clone()).collect();
        let (device, kept) = (self.device.as_ref()?, self.routines.called_by_name());
        outline::normalize(
            device,
            &self.program,
            &templates,
            self.input.directives,
            &kept,
            &self.machine,
            self.diagnostics,
        );
        Some(())
    }

    /// Finds the pointers that deep copies must follow.
    fn find_reaches(&mut self) -> Option<()> {
        let Self { input, options, diagnostics, host, program, declarations, regions, device, .. } = self;
        let device = device.as_ref()?;
        if !options.shallow_copies && options.has_separate_memory() {
            let regions = regions.iter().map(|code| (code.function(device), &code.template.parameters[..])).collect();
            let code = reach::Code { host, device, declarations, shapes: input.shapes, regions };
            let (reaches, reallocations) = reach::find_reaches(&code, program, options);
            program.reaches = reaches;
            deep::refuse_reallocations(device, &reallocations, options, diagnostics);
        }
        accc_passes::check_rows(program, options, diagnostics);
        Some(())
    }

    fn each_region(
        &mut self,
        pass: impl Fn(&mut RegionCode, &Context<'_>, &mut Region, &mut Diagnostics),
    ) -> Option<()> {
        let mut regions = std::mem::take(&mut self.program.regions);
        let context = Context {
            device: self.device.as_ref()?,
            program: &self.program,
            options: self.options,
            machine: &self.machine,
        };
        for (region, code) in regions.iter_mut().zip(&mut self.regions) {
            pass(code, &context, region, self.diagnostics);
        }
        self.program.regions = regions;
        Some(())
    }

    fn add_versions(&mut self) -> Option<()> {
        let regions = std::mem::take(&mut self.program.regions).into_iter().zip(std::mem::take(&mut self.regions));
        let context = Context {
            device: self.device.as_ref()?,
            program: &self.program,
            options: self.options,
            machine: &self.machine,
        };
        let versions = |(general, mut code): (Region, RegionCode)| {
            code.add_version(&context, &general).into_iter().chain([(general, code)])
        };
        (self.program.regions, self.regions) = regions.flat_map(versions).unzip();
        Some(())
    }

    fn transform(&mut self, pass: Transform) -> Option<()> {
        let input = self.input;
        self.each_region(|code, context, region, diagnostics| {
            succeeded(code.transform(context, region, pass), input, diagnostics);
        })
    }

    fn schedule(&mut self) -> Option<()> {
        let others = self.program.regions.iter().filter(|region| !region.is_general());
        let versioned: Vec<ConstructId> = others.map(|region| region.construct).collect();
        self.each_region(|_, context, region, diagnostics| {
            let mut found = Diagnostics::default();
            accc_passes::schedule_region(context.program, region, context.options, &mut found);
            accc_passes::warn_of_lost_values(context.program, region, &mut found);
            // A warning is about the version that is expected to run.
            let is_spare = region.is_general() && versioned.contains(&region.construct);
            let wanted = found.iter().filter(|it| !is_spare || it.severity == Severity::Error);
            wanted.for_each(|diagnostic| diagnostics.push(diagnostic.clone()));
        })?;
        self.routines.schedule(self.device.as_ref()?, &mut self.program, self.options, self.diagnostics);
        Some(())
    }

    fn split(&mut self) -> Option<()> {
        let device = self.device.as_ref()?;
        let whole = self.whole.insert(device.duplicate());
        self.regions.iter_mut().for_each(|code| code.remember_whole(device, whole));
        for (region, code) in self.program.regions.iter().zip(&mut self.regions) {
            code.split(device, &self.program, region);
        }
        Some(())
    }

    fn build_targets(&mut self) -> Option<()> {
        let Self { input, options, machine, program, regions, routines, .. } = self;
        let unit = Unit { input, options, machine, program, regions, routines };
        self.built = targets::build(&unit, self.device.take()?, self.emit, self.diagnostics)?;
        Some(())
    }

    /// Puts calls of the runtime in place of the markers, and embeds the device code.
    fn lower_host(&mut self) -> Option<()> {
        let Self { input, options, diagnostics, host, machine, program, sites, regions, built, .. } = self;
        let parts = program.regions.iter().zip(&*regions).zip(std::mem::take(&mut built.globals));
        let parts = parts.filter(|((region, _), _)| region.is_general());
        let outlined: Vec<Outlined<'_>> = parts
            .map(|((region, code), globals)| {
                code.outlined(region, globals, accc_passes::laziness(program, region, options))
            })
            .collect();
        let checked = options.module_flags & accc_abi::module_flags::CHECK != 0;
        if checked {
            accc_device::host::mark_users_code(host);
        }
        let stubs = host::lower_directives(host, program, sites, &outlined, machine, diagnostics);
        crate::clean(diagnostics)?;
        routines::forget_annotations(host);
        self.between_kernels = host::put_off_debts(host, program, &stubs.regions, options);
        for (module, private) in std::mem::take(&mut built.cpu_modules) {
            succeeded(host::link_back(host, module, &private), input, diagnostics)?;
        }
        host::register(host, input.file, &built.code, &stubs, options);
        if checked {
            accc_device::host::instrument(host, machine);
        }
        if !options.debug_info {
            host.strip_debug_info();
        }
        succeeded(host.verify(), input, diagnostics)
    }
}
