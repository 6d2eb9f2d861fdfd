//! Lists the optimisations that each region got, as its plan shows them.

use accc_ir::directive::Kind;
use accc_ir::nest::Nest;
use accc_ir::options::{Applied, Optimization};
use accc_ir::program::{Attribute, Program, Region};
use accc_ir::schedule::{Group, Home, Kernel, Mapping, Schedule, Verdict};
use std::collections::BTreeSet;

pub fn applied_optimizations(program: &Program) -> Vec<Applied> {
    let mut all = Vec::new();
    for region in &program.regions {
        let construct = &program.constructs[region.construct];
        all.extend(of_region(program, region).into_iter().map(|optimization| Applied {
            optimization,
            span: construct.directive.span.clone(),
            function: construct.function.clone(),
        }));
    }
    all
}

fn of_region(program: &Program, region: &Region) -> BTreeSet<Optimization> {
    let schedule = &region.schedule;
    let copies_scalars = region.variables.values().any(|variable| variable.attribute == Attribute::CopiedScalar);
    let mut found: BTreeSet<Optimization> = region.rewrites.iter().copied().collect();
    found.extend(copies_scalars.then_some(Optimization::CopiedScalars));
    for group in schedule.groups() {
        found.extend(of_group(&region.nest, schedule, group));
    }
    for plan in &schedule.plans {
        found.extend(those_that_apply([
            (Optimization::ReadOnlyLoads, !plan.constant.is_empty()),
            (Optimization::NoAlias, plan.exclusive.len() > plan.usual().contended.len()),
            (Optimization::FreeLaunchSizes, !plan.ignored_sizes.is_empty()),
            (Optimization::KernelFission, plan.root.is_some() && program.kind(region.construct) == Kind::Parallel),
        ]));
    }
    for kernel in schedule.kernels() {
        found.extend(of_kernel(kernel));
    }
    found
}

fn of_group(nest: &Nest, schedule: &Schedule, group: &Group) -> Vec<Optimization> {
    let is_proven = group.loops.iter().any(|&id| matches!(schedule.verdicts[id], Verdict::Proven(_)));
    let is_merged = group.loops[1..].iter().any(|&id| !nest.loops[id].is_collapsed());
    those_that_apply([
        (Optimization::AutoParallelization, is_proven),
        (Optimization::LoopCollapse, is_merged),
        (Optimization::Batching, group.batch > 1),
    ])
}

fn of_kernel(kernel: &Kernel) -> Vec<Optimization> {
    let shares_reduced =
        kernel.placement.homes.iter().any(|it| matches!(it, Home::Forwarded | Home::SharedByThread(_)));
    let mut found = those_that_apply([
        (Optimization::SharedArrayReductions, shares_reduced),
        (Optimization::LaunchChecks, !kernel.checks.is_empty()),
        (Optimization::PrivatizedAtomics, !kernel.atomics.is_empty()),
        (Optimization::WorkersAsGangs, kernel.mapping == Mapping::Workers),
        (Optimization::SplitRows, kernel.splits_rows()),
        (Optimization::Prefetching, !kernel.prefetches.is_empty()),
        (Optimization::MappingVersions, !kernel.limits.is_empty()),
    ]);
    found.extend(kernel.mapping.tiling().into_iter().flat_map(crate::tiling::optimizations));
    found
}

fn those_that_apply(all: impl IntoIterator<Item = (Optimization, bool)>) -> Vec<Optimization> {
    all.into_iter().filter_map(|(optimization, applies)| applies.then_some(optimization)).collect()
}
