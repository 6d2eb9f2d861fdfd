//! What a program can tell of the threads that run it, and what they hand to each other.

use super::lock_step::before;
use super::ranges::{Bounder, Side};
use super::{Answer, Facts, Footprint};
use accc_ir::nest::{Access, AccessKind, CarriedKind, Form, Origin};
use accc_ir::schedule::{Group, Placement, Verdict};
use accc_ir::statement::{Statement, is_structured, operations};
use accc_ir::{BaseId, LoopId, Table};

impl Facts<'_> {
    /// Whether all that a `parallel` region does is in independent loops that its gangs share. Its results are then the
    /// same for any number of gangs, workers and lanes.
    pub fn is_only_gang_loops(&self, verdicts: &Table<LoopId, Verdict>) -> bool {
        let nest = self.nest;
        let is_shared = |id: LoopId| {
            verdicts[id].is_parallel()
                && self.is_for_gangs(id)
                && !nest.loops[id].carried.iter().any(|carried| carried.needed_whole)
                && self.overwritten_reads(id, |read| read.inside.is_none() && !read.closing).is_empty()
        };
        let acts_outside = nest.accesses.values().any(|it| it.inside.is_none() && it.writes() && !it.closing)
            || nest.calls.iter().any(|call| call.inside.is_none())
            || nest.contributions.contains(&None);
        let changes_gangs_memory =
            nest.bases.iter().any(|(id, base)| base.origin == Origin::Local { scope: None } && nest.is_written(id));
        let counts_per_thread = nest.loops.iter().any(|(id, found)| {
            verdicts[id].is_parallel() && found.carried.iter().any(|carried| carried.kind == CarriedKind::Recurrence)
        });
        nest.children(None).next().is_some()
            && nest.children(None).all(is_shared)
            && !(acts_outside || changes_gangs_memory || counts_per_thread)
    }

    /// Whether threads may wait for each other in ways of the program's own, as with a lock, or may divide the work
    /// by their places.
    pub fn may_synchronise_itself(&self) -> bool {
        let is_signal = |access: &Access| {
            access.form == Form::Volatile || (access.kind == AccessKind::Atomic && access.form == Form::Other)
        };
        self.nest.accesses.values().any(is_signal) || self.nest.calls.iter().any(|call| call.name.starts_with("__pgi_"))
    }

    /// Whether one thread may touch, through `base`, what another has written in the same kernel.
    pub fn is_contended(&self, base: BaseId, root: Option<LoopId>, placement: &Placement) -> bool {
        let nest = self.nest;
        // A kernel takes in the code next to its loop.
        let is_near =
            |it: &&Access| root.is_none_or(|root| nest.within(it.inside, root) || it.inside == nest.loops[root].parent);
        let accesses: Vec<&Access> = nest.accesses.values().filter(|it| it.base == base).filter(is_near).collect();
        if !(placement.uses.worker || placement.uses.vector) || !accesses.iter().any(|access| access.writes()) {
            return false;
        }
        let owner = |access: &Access| nest.around(access.inside).find(|&id| placement.group_of(id).is_some());
        // Only independent iterations are sure to keep apart, so each access must be in the same ones.
        let Some(id) = owner(accesses[0]).filter(|&id| accesses.iter().all(|&it| owner(it) == Some(id))) else {
            return true;
        };
        let mut around = nest.around(Some(id)).filter(|&outer| root.is_none_or(|root| nest.within(Some(outer), root)));
        let is_one_threads = placement.group_of(id).is_some_and(|group| group.levels.vector)
            || accesses.iter().all(|access| access.writes() && access.is_plain());
        !is_one_threads || around.any(|outer| placement.group_of(outer).is_none())
    }

    /// Whether several gangs may each run an iteration of `rows` as far as the end of `shared`, dividing only that loop, and
    /// leave the rest of it to one of them. The two are all the groups of the kernel of `root`.
    pub fn can_split_rows(&self, root: Option<LoopId>, rows: &Group, shared: &Group) -> Answer {
        let (nest, outer, inner) = (self.nest, rows.loops[0], shared.loops[0]);
        let innermost = *rows.loops.last().expect("a group has a loop");
        let (body, carried) = (&nest.repeat(innermost).body, &nest.loops[inner].carried);
        let acts = |list: &[Statement]| operations(list).filter(|operation| nest.acts(operation)).count();
        // Only a result gives the gangs cause to meet. Without one, they all run all the rest.
        let repeats_no_act = match carried.iter().any(|it| it.live_out) {
            true => before(body, inner).is_some_and(|head| acts(head) == 0),
            false => acts(body) == acts(&nest.repeat(inner).body),
        };
        let is_whole_kernel = root.map_or(nest.loops[outer].parent.is_none(), |root| root == outer)
            && nest.accesses_under(root).all(|(_, it)| !it.writes() || nest.within(it.inside, outer));
        let is_plain = is_whole_kernel
            && repeats_no_act
            && nest.loops[inner].parent == Some(innermost)
            && rows.loops.iter().all(|&id| nest.loops[id].carried.is_empty())
            && carried.iter().all(|it| matches!(it.kind, CarriedKind::Reduction { .. }))
            && nest.locals.is_empty()
            && nest.calls_under(root).next().is_none()
            && !self.may_synchronise_itself()
            && is_structured(body);
        let outside: Footprint<'_> = nest.accesses_in(outer).filter(|it| !nest.within(it.inside, inner)).collect();
        if is_plain { self.stay_apart(&outside, &self.writes_under(Some(inner)), Some(outer)) } else { Answer::No }
    }

    /// Whether each iteration of one of `loops` has memory of its own.
    pub fn has_private_arrays(&self, loops: &[LoopId]) -> bool {
        let is_theirs = |origin: &Origin| matches!(origin, Origin::Local { scope: Some(id) } if loops.contains(id));
        self.nest.bases.values().any(|base| is_theirs(&base.origin))
    }

    /// The most iterations that a loop seems to have, if the loops around it bound them. This is only an estimate.
    pub fn most_trips(&self, id: LoopId) -> Option<i64> {
        let range = self.nest.loops[id].range.as_ref()?;
        let (low, high) = range.bounds();
        let distance = Bounder::new(self.nest).bound(&(high - low), Side::Greatest, |_| true)?.as_constant()?;
        Some(distance.checked_div(range.step.as_constant()?)?.saturating_add(1))
    }

    /// Whether the host can estimate how often a loop runs.
    pub fn is_counted_by_host(&self, id: LoopId) -> bool {
        let range = self.nest.loops[id].range.as_ref();
        range.is_some_and(|range| [&range.first, &range.last, &range.step].iter().all(|value| self.can_estimate(value)))
    }
}
