//! Tells the runtime what it needs to choose a kernel's shape, and fixes the rest.

use crate::facts::Facts;
use crate::sizes::Asked;
use crate::work;
use accc_abi::{Layout, kernel_flags};
use accc_ir::LoopId;
use accc_ir::directive::Role;
use accc_ir::schedule::{Extent, Group, Kernel, Launch, Mapping, Share, Size};
use accc_ir::tiling::{LaunchBounds, Tiling};
use accc_machine::geometry::{BLOCK, legalise, thread_bound};
use accc_machine::gpu::{MAX_THREADS, WARP};
use accc_machine::latency::RESIDENT_GANGS_WITH_BATCHES;
use accc_machine::tiles::HEAVY_BODY;

/// `kernel` has all but its launch.
pub fn plan(facts: &Facts<'_>, root: Option<LoopId>, kernel: &Kernel, sizes: Asked, flags: u64) -> Launch {
    let (uses, tiling) = (kernel.placement.uses, kernel.mapping.tiling());
    let layout = match kernel.mapping {
        Mapping::Threads(_) => Layout::Threads,
        Mapping::Workers => Layout::Workers,
        Mapping::General | Mapping::OneThread if uses.gang => Layout::Gangs,
        Mapping::General | Mapping::OneThread => Layout::OneGang,
    };
    let has_fixed_cost = !kernel.atomics.is_empty() || combines_across_gangs(facts, root, &kernel.placement.groups);
    let mut launch = Launch {
        layout,
        flags: flags | if has_fixed_cost { kernel_flags::FEW_GANGS } else { 0 },
        gangs: sizes.gangs,
        workers: if uses.worker { sizes.workers } else { Size::Constant(1) },
        lanes: if uses.vector { sizes.lanes } else { Size::Constant(1) },
        per_thread: tiling.map_or([1; 3], |tiling| tiling.tile),
        ..Launch::one_thread()
    };
    let threads = thread_bound(launch.workers.at_most(1) * launch.lanes.at_most(WARP));
    let has_batches = kernel.placement.groups.iter().any(|group| group.whole_batch > 1);
    let bounds = match has_batches {
        true => LaunchBounds { threads, resident_gangs: RESIDENT_GANGS_WITH_BATCHES },
        false if has_long_light_rows(facts, kernel) => LaunchBounds { threads: MAX_THREADS, resident_gangs: 1 },
        false => LaunchBounds { threads, resident_gangs: 1 },
    };
    launch.bounds = tiling.and_then(|tiling| tiling.bounds).unwrap_or(bounds);
    round_sizes(&mut launch);
    set_extents(&mut launch, kernel);
    launch
}

/// Whether each row is a whole plane or more, so that the rows may be few, and its work fits the registers of the largest gang.
fn has_long_light_rows(facts: &Facts<'_>, kernel: &Kernel) -> bool {
    let Some((top, inner)) = kernel.placement.groups.split_first() else { return false };
    let is_plane = |group: &Group| group.loops.len() > 1 && work::most_iterations(facts, &group.loops).is_none();
    kernel.mapping == Mapping::Workers && inner.iter().any(is_plane) && facts.nest.weight(top.loops[0]) <= HEAVY_BODY
}

/// Does to constant sizes what the runtime would, so that the plan says what is launched.
fn round_sizes(launch: &mut Launch) {
    let Some(lanes) = launch.lanes.constant() else { return };
    let (workers, lanes) =
        legalise(launch.layout, launch.workers.constant().unwrap_or(1), lanes, launch.bounds.threads);
    launch.lanes = Size::Constant(lanes as i64);
    if launch.workers.constant().is_some() {
        launch.workers = Size::Constant(workers as i64);
    }
}

fn set_extents(launch: &mut Launch, kernel: &Kernel) {
    let groups = &kernel.placement.groups;
    if let Some(Tiling { order, .. }) = kernel.mapping.tiling() {
        let second = order.len().min(2);
        launch.extents = [&order[..1], &order[1..second], &order[second..]].map(|loops| vec![Share::whole(loops)]);
        return;
    }
    let share = |group: &Group| Share { loops: group.loops.clone(), unit: iterations_of_a_gang(launch, group) };
    let gangs: Extent = groups.iter().filter(|group| group.levels.gang).map(share).collect();
    launch.extents[0] = gangs;
    launch.inner_extent = groups.iter().filter(|it| it.levels.vector).map(|it| Share::whole(&it.loops)).collect();
}

/// About how many iterations of a gang loop one gang takes at a time.
fn iterations_of_a_gang(launch: &Launch, group: &Group) -> u64 {
    let (workers, lanes) = (launch.workers.constant(), launch.lanes.constant());
    match group.chunk {
        // The runtime knows how many workers it gives such a gang.
        _ if launch.layout == Layout::Workers => 1,
        Some(chunk) => chunk.max(1) as u64,
        None if group.levels.vector => lanes.map_or(BLOCK, |lanes| lanes * workers.unwrap_or(1)) * group.batch,
        None if group.levels.worker => workers.unwrap_or(BLOCK / WARP),
        None => 1,
    }
}

/// Whether each gang ends by combining its results with the others'.
fn combines_across_gangs(facts: &Facts<'_>, root: Option<LoopId>, groups: &[Group]) -> bool {
    let (nest, region) = (facts.nest, facts.region.expect("a kernel is in a region"));
    let reduces = |construct| facts.program.items(construct).any(|(_, item)| matches!(item.role, Role::Reduction(_)));
    let leaves_result = |group: &Group| {
        let outer = &nest.loops[group.loops[0]];
        outer.carried.iter().any(|carried| carried.live_out) || outer.directive.is_some_and(|(id, _)| reduces(id))
    };
    match root {
        Some(_) => groups.iter().any(|group| group.levels.gang && leaves_result(group)),
        None => {
            reduces(region.construct)
                || !(region.gang_reductions.is_empty() && region.implicit_reductions.is_empty())
                || nest.accesses.values().any(|access| access.closing)
        }
    }
}
