//! The text of `-Minfo=accel`, in nvc++'s layout.

mod inlined;

use crate::advice::advice;
use crate::facts::Facts;
use crate::tiling;
use accc_abi::{Clause, targets};
use accc_ir::check::Check;
use accc_ir::directive::{Item, Kind, Level, Role};
use accc_ir::nest::{CarriedKind, Nest};
use accc_ir::options::Options;
use accc_ir::program::{Construct, ItemId, Program, Region, Routine, Variable};
use accc_ir::schedule::{Group, Kernel, Launch, Mapping, Placement, Plan, Schedule, TripLimit, Verdict};
use accc_ir::tiling::Tiling;
use accc_ir::{ConstructId, LoopId};
use std::fmt::Write;

/// A line number, a remark, and the numbered lines under it.
type Remark = (u32, String, Vec<(u32, String)>);

pub fn remarks(program: &Program, options: &Options) -> String {
    let mut functions: Vec<(&str, Vec<Remark>)> = Vec::new();
    let mut add = |name, remarks: Vec<Remark>| match functions.iter_mut().find(|(other, _)| *other == name) {
        Some((_, list)) if !remarks.iter().all(|remark| list.contains(remark)) => list.extend(remarks),
        None if !remarks.is_empty() => functions.push((name, remarks)),
        _ => {}
    };
    let report = Report { program, options };
    let mut inlined = inlined::Inlined::default();
    for (id, construct) in program.constructs.iter() {
        let mut remarks = report.construct(id, construct);
        inlined.take_from(program, id, &mut remarks);
        add(construct.function.as_str(), remarks);
    }
    let is_librarys = |routine: &Routine| routine.implicit && routine.span.is_in_system_header();
    for routine in program.routines.iter().filter(|routine| routine.defined && !is_librarys(routine)) {
        add(routine.name.as_str(), report.routine(routine).into_iter().chain(inlined.of(routine)).collect());
    }
    functions.sort_by_key(|(_, remarks)| remarks[0].0);
    let mut text = String::new();
    for (name, remarks) in functions {
        let _ = writeln!(text, "{}:", if name.is_empty() { "(file scope)" } else { name });
        let mut last = None;
        for (line, remark, under) in remarks {
            let _ = writeln!(text, "{} {remark}", number(line, &mut last, 7));
            last = last.filter(|_| under.is_empty());
            let mut last_under = None;
            for (line, remark) in under {
                let _ = writeln!(text, "{} {remark}", number(line, &mut last_under, 11));
            }
        }
    }
    text
}

/// A line's number and comma, or blanks if it repeats the last.
fn number(line: u32, last: &mut Option<u32>, width: usize) -> String {
    if last.replace(line) == Some(line) { " ".repeat(width + 1) } else { format!("{line:>width$},") }
}

struct Report<'a> {
    program: &'a Program,
    options: &'a Options,
}

fn data_remark(prefix: &str, clause: Clause, names: &str, structured: bool) -> String {
    let conditional = structured && clause.creates();
    format!(
        "Generating {prefix}{}({names}){}",
        Role::Data(clause),
        if conditional { " [if not already present]" } else { "" }
    )
}

/// How a path from a variable starts.
fn object_of(variable: &Variable) -> String {
    match variable.name.as_str() {
        "this" => String::new(),
        name if variable.ty.is_array() || (variable.ty.is_pointer() && variable.aliasing.indexed) => {
            format!("{name}[:]")
        }
        name if variable.ty.is_pointer() && !variable.member => format!("{name}->"),
        name => name.to_owned(),
    }
}

impl Report<'_> {
    fn has_gpu_code(&self) -> bool {
        self.options.targets & (targets::GPU | targets::EMULATED) != 0
    }

    fn generating(&self) -> &'static str {
        match self.options.targets {
            all if all & targets::GPU != 0 => "Generating NVIDIA GPU code",
            all if all & targets::EMULATED != 0 => "Generating emulated GPU code",
            all if all & targets::MULTICORE != 0 => "Generating Multicore code",
            _ => "Generating host code",
        }
    }

    fn construct(&self, id: ConstructId, construct: &Construct) -> Vec<Remark> {
        let directive = &construct.directive;
        let standalone = matches!(directive.kind, Kind::EnterData | Kind::ExitData | Kind::Update);
        let prefix = if standalone { format!("{} ", directive.kind) } else { String::new() };
        let mut clauses: Vec<(Clause, Vec<&str>)> = Vec::new();
        for item in directive.items.iter().filter(|_| self.has_gpu_code()) {
            let Role::Data(clause) = item.role else { continue };
            match clauses.iter_mut().find(|(other, _)| *other == clause) {
                Some((_, names)) => names.push(&item.text),
                None => clauses.push((clause, vec![&item.text])),
            }
        }
        let remark = |(clause, names): (Clause, Vec<&str>)| {
            (directive.span.line, data_remark(&prefix, clause, &names.join(","), !standalone), Vec::new())
        };
        let mut remarks: Vec<Remark> = clauses.into_iter().map(remark).collect();
        let cached = self.program.items(id).filter(|(_, item)| item.role == Role::Cache && self.has_gpu_code());
        remarks.extend(
            cached.flat_map(|(id, item)| self.cached(id, item)).map(|text| (directive.span.line, text, Vec::new())),
        );
        let versions: Vec<&Region> = self.program.regions.iter().filter(|region| region.construct == id).collect();
        versions.last().inspect(|general| self.implicit_data(general, directive.span.line, &mut remarks));
        for (index, region) in versions.into_iter().enumerate() {
            remarks
                .extend((index > 0).then(|| (directive.span.line, "In the general version:".to_owned(), Vec::new())));
            remarks.extend(region.remarks.iter().map(|(line, text)| (*line, text.clone(), Vec::new())));
            self.region(region, directive.span.line, &mut remarks);
        }
        remarks
    }

    /// What became of an item of a `cache` directive.
    fn cached(&self, id: ItemId, item: &Item) -> Vec<String> {
        let kernels = self.program.regions.iter().flat_map(|region| region.schedule.kernels());
        let plans = kernels.filter_map(|kernel| kernel.mapping.tiling());
        let blocks: Vec<String> = plans.flat_map(|plan| tiling::cache_remarks(plan, id, item)).collect();
        match blocks.is_empty() {
            true => {
                vec![format!("Cached references to {} use L1, or shared memory where analysis chooses it", item.text)]
            }
            false => blocks,
        }
    }

    fn implicit_data(&self, region: &Region, line: u32, remarks: &mut Vec<Remark>) {
        for action in region
            .implicit
            .iter()
            .filter(|action| self.has_gpu_code() && !action.covered && action.clause != Clause::Translate)
        {
            let prefix = if action.clause == Clause::Present { "default " } else { "implicit " };
            remarks.push((line, data_remark(prefix, action.clause, &action.text(region), true), Vec::new()));
        }
        let paths = |(id, variable): (_, &Variable)| {
            let reach = self.program.reaches.variables.get(&(region.construct, id)).filter(|reach| reach.is_deep());
            reach.map_or(Vec::new(), |reach| reach.paths(&object_of(variable)))
        };
        let followed: Vec<String> = region.variables.iter().flat_map(paths).collect();
        if !followed.is_empty() {
            remarks.push((line, format!("Following pointers to {}", followed.join(", ")), Vec::new()));
        }
    }

    fn region(&self, region: &Region, line: u32, remarks: &mut Vec<Remark>) {
        if let Some(guard) = &region.guard {
            let text = |check: &Check| {
                format!("Checking at launch that {}; one thread runs the region if not", check.text(&guard.nest))
            };
            remarks.extend(guard.checks.iter().map(|check| (line, text(check), Vec::new())));
        }
        let (nest, schedule) = (&region.nest, &region.schedule);
        let in_kernels = self.program.kind(region.construct) == Kind::Kernels;
        if in_kernels {
            remarks.extend(verdicts(nest, schedule, true));
        }
        if self.program.kind(region.construct) == Kind::Serial || schedule.plans.is_empty() {
            remarks.push((line, "Accelerator serial kernel generated".to_owned(), Vec::new()));
        }
        for plan in &schedule.plans {
            remarks.extend(self.plan(region, plan, plan.root.map_or(line, |root| nest.loops[root].span.line)));
        }
        if !in_kernels {
            remarks.extend(verdicts(nest, schedule, false));
        }
    }

    /// The usual version, and then any that a launch may take in its place.
    fn plan(&self, region: &Region, plan: &Plan, line: u32) -> Vec<Remark> {
        let (nest, usual) = (&region.nest, plan.usual());
        let plain = |text: String| (line, text, Vec::new());
        let version = |title: String, kernel: &Kernel| {
            let loops = nest.loops.ids().filter(|&id| plan.root.is_none_or(|root| nest.within(Some(id), root)));
            let lines = loops.flat_map(|id| self.loop_lines(nest, &kernel.placement, Some(kernel), id)).collect();
            let tuning = tuning(nest, kernel).into_iter().filter(|_| self.has_gpu_code());
            [(line, title, lines)].into_iter().chain(tuning.map(plain)).collect::<Vec<Remark>>()
        };
        let mut remarks = version(self.generating().to_owned(), usual);
        let checked =
            |it: &Check| format!("Checking at launch that {}; one thread runs the kernel if not", it.text(nest));
        remarks.extend(usual.checks.iter().map(checked).map(plain));
        if self.has_gpu_code() {
            remarks.extend(ignored_sizes(plan).map(plain));
            for tuned in &plan.versions[..plan.usual_index()] {
                remarks.extend(version(title_of_version(nest, tuned, usual), tuned));
            }
            let facts = Facts::of_region(self.program, region, self.options);
            let advice = advice(&facts, &region.schedule.verdicts, usual);
            remarks.extend(advice.into_iter().map(|(line, text)| (line, text, Vec::new())));
        }
        remarks
    }

    fn routine(&self, routine: &Routine) -> Vec<Remark> {
        let (line, nest, schedule) = (routine.span.line, &routine.nest, &routine.schedule);
        let implicit = routine.implicit.then(|| "Generating implicit acc routine seq".to_owned());
        let texts = implicit.into_iter().chain([format!("Generating acc routine {}", routine.level)]);
        let mut remarks: Vec<Remark> = texts.map(|text| (line, text, Vec::new())).collect();
        remarks.push((
            line,
            self.generating().to_owned(),
            nest.loops.ids().flat_map(|id| self.loop_lines(nest, &schedule.routine, None, id)).collect(),
        ));
        remarks.extend(verdicts(nest, schedule, false));
        remarks
    }

    fn loop_lines(
        &self,
        nest: &Nest,
        placement: &Placement,
        kernel: Option<&Kernel>,
        id: LoopId,
    ) -> Vec<(u32, String)> {
        let line = nest.loops[id].span.line;
        let Some(group) = placement.group_of(id) else { return vec![(line, "#pragma acc loop seq".to_owned())] };
        let place = if self.has_gpu_code() { hardware(group, kernel, id) } else { String::new() };
        if group.loops[0] != id {
            return vec![(line, format!("  /* {place}collapsed */"))];
        }
        let levels = match kernel.filter(|_| self.has_gpu_code()) {
            Some(kernel) => sized_levels(group, &kernel.launch),
            None => group.levels.to_string(),
        };
        let collapse = if group.loops.len() > 1 { format!(" collapse({})", group.loops.len()) } else { String::new() };
        let comment = if place.is_empty() { place } else { format!(" /* {place}*/") };
        let reductions = nest.loops[id].carried.iter().filter_map(|carried| match carried.kind {
            CarriedKind::Reduction { operator, written, .. } => Some(format!(
                "Generating {}reduction({operator}:{})",
                if written { "" } else { "implicit " },
                carried.name
            )),
            _ => None,
        });
        [format!("#pragma acc loop {levels}{collapse}{comment}")]
            .into_iter()
            .chain(reductions)
            .map(|text| (line, text))
            .collect()
    }
}

/// A group's levels, each with its size if every launch has that.
fn sized_levels(group: &Group, launch: &Launch) -> String {
    let sized = |level: Level| {
        let size = match level {
            Level::Gang => launch.gangs[group.gang_dimension].constant(),
            Level::Worker => launch.exact_workers(),
            _ => launch.exact_lanes(),
        };
        size.map_or_else(|| level.to_string(), |size| format!("{level}({size})"))
    };
    group.levels.iter().map(sized).collect::<Vec<_>>().join(", ")
}

fn ignored_sizes(plan: &Plan) -> Option<String> {
    let name = |level| ["gangs", "workers", "lanes"][level as usize];
    let names: Vec<&str> = plan.ignored_sizes.iter().map(name).collect();
    let listed = match names.split_last()? {
        (only, []) => only.to_string(),
        (last, others) => format!("{} and {last}", others.join(", ")),
    };
    Some(format!("Ignoring the given number of {listed}, on which the results do not depend"))
}

fn title_of_version(nest: &Nest, tuned: &Kernel, usual: &Kernel) -> String {
    let limit = |limit: &TripLimit| {
        let mut lines: Vec<String> = limit.counted.iter().map(|&id| nest.loops[id].span.line.to_string()).collect();
        lines.dedup();
        match &lines[..] {
            [line] => format!("the loop at line {line} has {limit}"),
            _ => format!("the loops at lines {} together have {limit}", lines.join(" and ")),
        }
    };
    let checks = tuned.checks.iter().filter(|check| !usual.checks.contains(check)).map(|check| check.text(nest));
    format!(
        "Generating another version for when {}",
        tuned.limits.iter().map(limit).chain(checks).collect::<Vec<_>>().join(" and ")
    )
}

/// The CUDA indices that a loop runs along, each with a blank after it.
fn hardware(group: &Group, kernel: Option<&Kernel>, id: LoopId) -> String {
    if let Some(Mapping::Threads(Tiling { order, .. })) = kernel.map(|kernel| &kernel.mapping) {
        let axis = order.iter().position(|&member| member == id).unwrap_or(0);
        return ["blockIdx.x threadIdx.x ", "blockIdx.y threadIdx.y ", "blockIdx.z "][axis.min(2)].to_owned();
    }
    let block = ["blockIdx.x ", "blockIdx.y ", "blockIdx.z "][group.gang_dimension];
    let all =
        [(group.levels.gang, block), (group.levels.worker, "threadIdx.y "), (group.levels.vector, "threadIdx.x ")];
    all.into_iter().filter_map(|(used, name)| used.then_some(name)).collect()
}

/// Outside `kernels`, nvc++ speaks only of the loops that are not gang loops by directive.
fn verdicts(nest: &Nest, schedule: &Schedule, all: bool) -> Vec<Remark> {
    let remark = |(id, verdict): (LoopId, &Verdict)| {
        let text = match verdict {
            Verdict::Asserted(_) if !all && schedule.group_of(id).is_some_and(|group| group.levels.gang) => {
                return None;
            }
            Verdict::Asserted(_) | Verdict::Proven(_) => "Loop is parallelizable".to_owned(),
            Verdict::Dependent(reason) => reason.clone(),
            Verdict::Sequential => return None,
        };
        Some((nest.loops[id].span.line, text, Vec::new()))
    };
    schedule.verdicts.iter().filter_map(remark).collect()
}

/// What a kernel keeps in registers and in shared memory.
fn tuning(nest: &Nest, kernel: &Kernel) -> Vec<String> {
    let name = |access| &nest.bases[nest.accesses[access].base].name;
    let mut lines = Vec::new();
    if let Mapping::Threads(plan) = &kernel.mapping {
        lines.extend(tiling::remarks(nest, plan));
    }
    lines.extend(
        kernel
            .atomics
            .iter()
            .map(|atomics| format!("CUDA shared memory used for atomic updates of {}", name(atomics.accesses[0]))),
    );
    lines.extend(kernel.splits_rows().then(|| "Several gangs share the inner loop of each iteration".to_owned()));
    for prefetch in &kernel.prefetches {
        let (reads, line) = (prefetch.reads.len(), nest.loops[prefetch.along].span.line);
        lines.push(format!("Prefetching {reads} of the reads in the loop at line {line}, if threads are few"));
    }
    lines.dedup();
    lines
}
