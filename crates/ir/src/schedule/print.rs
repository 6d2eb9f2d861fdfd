//! The plan, as `--emit=acc-ir` shows it.

use super::{Kernel, Levels, Mapping, Plan, Schedule, Verdict};
use crate::LoopId;
use crate::nest::Nest;
use crate::tiling::Tiling;
use std::fmt::{self, Display, Formatter};

impl Display for Levels {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iter().map(|level| level.to_string()).collect::<Vec<_>>().join(", "))
    }
}

impl Schedule {
    /// A few lines for each kernel.
    pub fn print_plans(&self, f: &mut Formatter<'_>, nest: &Nest) -> fmt::Result {
        self.plans.iter().try_for_each(|plan| plan.versions.iter().try_for_each(|it| print_version(f, nest, plan, it)))
    }

    /// What follows a loop's header: how it runs, or nothing before it is scheduled.
    pub fn annotation(&self, id: LoopId) -> String {
        match (self.group_of(id), self.verdicts.get(id)) {
            (_, None) => String::new(),
            (Some(group), _) if group.loops[0] != id => format!(": with l{}", group.loops[0].0),
            (Some(group), _) => format!(": {}", group.levels),
            (None, Some(Verdict::Dependent(reason))) => format!(": seq ({reason})"),
            (None, _) => ": seq".to_owned(),
        }
    }
}

fn print_version(f: &mut Formatter<'_>, nest: &Nest, plan: &Plan, kernel: &Kernel) -> fmt::Result {
    let root = plan.root.map_or_else(|| "the region".to_owned(), |root| format!("l{}", root.0));
    match &kernel.mapping {
        Mapping::OneThread => writeln!(f, "  kernel for {root}, on one thread")?,
        Mapping::General => writeln!(f, "  kernel for {root}")?,
        Mapping::Workers if kernel.splits_rows() => writeln!(f, "  kernel for {root}, several gangs for each row")?,
        Mapping::Workers => writeln!(f, "  kernel for {root}, workers as gangs")?,
        Mapping::Threads(Tiling { order, tile: [x, y, z], staging, .. }) => {
            let planes = if *z > 1 { format!(" by {z}") } else { String::new() };
            writeln!(
                f,
                "  kernel for {root}, a tile of {x} by {y}{planes} for each thread, lanes along l{}",
                order[0].0
            )?;
            for read in staging.iter().flat_map(|staging| &staging.reads) {
                writeln!(f, "    stages {}", nest.describe(&nest.accesses[read.access]))?;
            }
        }
    }
    for check in &kernel.checks {
        writeln!(f, "    if {}", check.text(nest))?;
    }
    for limit in &kernel.limits {
        let loops: Vec<String> = limit.counted.iter().map(|id| format!("l{}", id.0)).collect();
        writeln!(f, "    if {} has {limit}", loops.join(" by "))?;
    }
    match kernel.shared_bytes(nest) {
        0 => Ok(()),
        bytes => writeln!(f, "    {bytes} bytes of shared memory"),
    }
}

impl Display for super::TripLimit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.most {
            u64::MAX => write!(f, "at least {} iterations", self.least),
            most => write!(f, "at most {most} iterations"),
        }
    }
}
