//! Split rows: a version in which several gangs share the inner loop of each row, for rows too few to fill the GPU.

use crate::facts::Facts;
use crate::{versions, work};
use accc_abi::kernel_flags;
use accc_ir::LoopId;
use accc_ir::check::add_checks;
use accc_ir::options::Optimization;
use accc_ir::schedule::{Group, Kernel, Mapping, TripLimit};
use accc_machine::latency::{LEAST_TRIPS_TO_SPLIT, MOST_SPLIT_COLUMNS, MOST_SPLIT_ROWS};

/// `whole` is a version of the kernel of `root`, which gives each row to one gang or worker.
pub fn version(facts: &Facts<'_>, root: Option<LoopId>, whole: &Kernel) -> Option<Kernel> {
    let [rows, shared] = &whole.placement.groups[..] else { return None };
    let is_counted = |group: &Group| group.loops.iter().all(|&id| facts.is_counted_by_host(id));
    let is_wanted = facts.options.allows(Optimization::SplitRows)
        && versions::may_choose_at_launch(facts)
        && whole.mapping == Mapping::Workers
        && whole.launch.flags & kernel_flags::FEW_GANGS == 0
        && is_counted(rows);
    let are_adjacent = whole.launch.flags & kernel_flags::ADJACENT_WORKERS != 0;
    let most = if are_adjacent { MOST_SPLIT_COLUMNS } else { MOST_SPLIT_ROWS };
    let may_pay = work::most_iterations(facts, &rows.loops).is_none_or(|count| count <= most)
        && work::most_iterations(facts, &shared.loops).is_none_or(|count| count >= LEAST_TRIPS_TO_SPLIT);
    let checks = (is_wanted && may_pay).then(|| facts.can_split_rows(root, rows, shared))?.checks()?;

    // Few rows whose length only the device knows are taken to be long. If they are short, so is the kernel.
    let few = TripLimit { counted: rows.loops.clone(), least: 0, most };
    let long = TripLimit { counted: shared.loops.clone(), least: LEAST_TRIPS_TO_SPLIT, most: u64::MAX };
    let mut split =
        Kernel { limits: [few].into_iter().chain(is_counted(shared).then_some(long)).collect(), ..whole.clone() };
    add_checks(&mut split.checks, checks);
    split.launch.flags |= kernel_flags::SPLIT_ROWS;
    Some(split)
}
