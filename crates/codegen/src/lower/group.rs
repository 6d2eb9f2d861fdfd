//! Replaces the loops of one group by the loops that share its iterations out, and merges what they carry.

use super::batch::Batch;
use super::combiner::Combiner;
use super::distribute::Distribution;
use super::open::Opened;
use super::team::Team;
use accc_ir::LoopId;

use super::{Lowering, Role, Target};
use crate::operator::{MemoryReduction, Operator, alone};
use crate::sequential;
use accc_ir::directive::ReductionOperator;
use accc_ir::nest::{Carried, CarriedKind};
use accc_ir::schedule::{Group, Mapping, PrivatizedAtomics};
use accc_lift::intrinsic;
use accc_lift::nest::{chain, is_pure};
use accc_llvm::{Builder, Flow, NaturalLoop, Opcode, Value, ValueMap, fast_math};

impl Lowering<'_> {
    /// The groups inside this one are already lowered. `binned` has the atomics that its gangs collect, with their targets.
    pub(super) fn lower_group(&mut self, group: &Group, binned: &[(&PrivatizedAtomics, Value)]) {
        let (outermost, handles) = (group.loops[0], self.handles);
        for token in group.loops[1..].iter().filter_map(|&member| handles.loops[member].token) {
            sequential::lower_token(self.program, token);
        }
        let has_result = self.nest.loops[outermost].carried.iter().any(|carried| carried.live_out);
        let row_end = self.split.filter(|_| !group.levels.gang && has_result).map(|_| self.end_of_row());
        let flow = Flow::new(self.function);
        let members: Vec<_> = group.loops.iter().map(|&member| &handles.loops[member]).collect();
        self.allow_regrouping(outermost, flow.loop_at(members[0].header));
        let mut opened = Opened::new(&flow, &members);
        let (builder, count, combiners) =
            (&opened.builder, opened.axes[0].count, self.combiners(outermost, &opened.starts));
        for (index, _) in combiners.iter().enumerate().filter(|(_, combiner)| matches!(combiner, Combiner::Only(_))) {
            opened.body.keep_only_from(index, builder.sub(count, Value::i64(1)));
        }
        if group.levels.gang {
            self.decide_split(builder, &opened.axes);
        }
        self.start_reductions(builder, group);
        let clear = |(index, &(plan, target))| self.clear_bins(builder, index, plan, target);
        let bins: Vec<_> = binned.iter().enumerate().map(clear).collect();
        let distribution = Distribution {
            module: self.module,
            builder,
            body: &opened.body,
            axes: &opened.axes,
            combiners: &combiners,
        };
        let parts = self.distribute(
            &distribution,
            group,
            &combiners.iter().map(|combiner| combiner.identity()).collect::<Vec<_>>(),
        );
        bins.iter().for_each(|bins| self.empty_bins(builder, bins));

        let wanted: Vec<usize> =
            (0..parts.len()).filter(|&index| self.nest.loops[outermost].carried[index].live_out).collect();
        let wanted_parts = || wanted.iter().map(|&index| (parts[index], combiners[index]));
        let mut totals = self.finish_reductions(builder, group, wanted_parts().collect());
        if let Some(row_end) = row_end {
            let of_slice: Vec<_> = totals.into_iter().zip(wanted_parts().map(|(_, combiner)| combiner)).collect();
            totals = self.join_slices(builder, &of_slice, row_end);
        }
        let last = |(index, total): (usize, Value)| match combiners[index] {
            Combiner::Reduce(operator) => (index, operator.apply(builder, opened.starts[index], total)),
            Combiner::Only(_) => (index, builder.select(builder.is_zero(count), opened.starts[index], total)),
            Combiner::Changed(_) => (index, total),
        };
        let last_values: Vec<(usize, Value)> = wanted.into_iter().zip(totals).map(last).collect();
        opened.close(last_values);
        handles.loops[outermost].token.inspect(|&token| sequential::lower_token(self.program, token));
    }

    /// Regrouping is the point of a reduction, and lets a CPU run it in SIMD lanes.
    fn allow_regrouping(&self, id: LoopId, natural: &NaturalLoop) {
        for (carried, &phi) in self.nest.loops[id].carried.iter().zip(&self.handles.loops[id].carried) {
            let rounds = matches!(
                carried.kind,
                CarriedKind::Reduction { operator: ReductionOperator::Add | ReductionOperator::Multiply, .. }
            );
            if rounds && self.target == Target::Cpu {
                chain(phi, |user| natural.defines(user))
                    .into_iter()
                    .for_each(|step| step.add_fast_math(fast_math::REASSOCIATE));
            }
        }
    }

    fn combiners(&self, id: LoopId, starts: &[Value]) -> Vec<Combiner> {
        let combiner = |(carried, &start): (&Carried, &Value)| match carried.kind {
            // With no clause, each thread must skip what the first value lets the loop skip, as in `ok = ok && p[i]`.
            CarriedKind::Reduction {
                operator: ReductionOperator::And | ReductionOperator::Or, written: false, ..
            } if start.ty().is_int() => Combiner::Changed(start),
            CarriedKind::Reduction { operator, signed, .. } => {
                Combiner::Reduce(Operator { kind: operator, signed, ty: start.ty() })
            }
            CarriedKind::Last => Combiner::Only(start.ty()),
            CarriedKind::Flag | CarriedKind::Recurrence => Combiner::Changed(start),
        };
        self.nest.loops[id].carried.iter().zip(starts).map(combiner).collect()
    }

    /// The team that enters the group, and the teams that it falls into there.
    fn teams_of(&self, group: &Group) -> (Team, Team) {
        (self.team_in(self.nest.loops[group.loops[0]].parent), self.team_in(Some(group.loops[0])))
    }

    fn distribute(&self, distribution: &Distribution<'_>, group: &Group, state: &[Value]) -> Vec<Value> {
        let (threads, builder) = (&self.threads, distribution.builder);
        let gangs = match (self.split, group.levels.gang) {
            (Some(slices), true) => self.gangs_of_rows(builder, slices),
            (Some(slices), false) => [builder.urem(threads.gang[1], slices), slices],
            (None, true) => [threads.gang[group.gang_dimension], threads.gangs[group.gang_dimension]],
            (None, false) => alone(),
        };
        let share = match self.teams_of(group) {
            (outer, Team::Thread) => threads.place(builder, outer),
            (Team::Gang, Team::Worker) => [threads.worker, threads.workers],
            _ => alone(),
        };
        match (self.target, self.mapping) {
            (Target::Cpu, _) if group.chunk.is_none() => distribution.blocked(gangs, state),
            (Target::Simt, Mapping::Threads(tiling)) => self.on_grid(distribution, group, tiling, state),
            (Target::Simt, _) if group.batch > 1 => {
                let thread = builder.add(builder.mul(gangs[0], share[1]), share[0]);
                let threads = builder.mul(gangs[1], share[1]);
                let (done, state) = distribution.in_whole_batches([thread, threads], group.whole_batch, state);
                distribution.batched([builder.add(done, thread), threads], group.batch, &state)
            }
            _ => distribution.cyclic(gangs, share, group.chunk.filter(|_| group.levels.gang), state),
        }
    }

    /// The group's reductions whose private copies stayed in memory: whole arrays, and single values.
    fn reductions_in_memory(&self, group: &Group) -> (Vec<Value>, Vec<Value>) {
        let users = self.handles.loops[group.loops[0]].token.map(Value::users).unwrap_or_default();
        let arrays = users.iter().copied().filter(|call| call.calls_named(intrinsic::REDUCE)).collect();
        (arrays, users.into_iter().filter(|call| self.unpromoted.contains(call)).collect())
    }

    fn start_reductions(&self, builder: &Builder, group: &Group) {
        let ((outer, inner), (arrays, values)) = (self.teams_of(group), self.reductions_in_memory(group));
        if arrays.is_empty() && values.is_empty() {
            return;
        }
        self.threads.barrier(builder, outer);
        for call in arrays {
            MemoryReduction::read(self.program, call).initialize(builder, self.threads.place(builder, inner));
        }
        for combine in values.into_iter().filter_map(intrinsic::as_combine) {
            builder.store(Operator::from(&combine).identity(), private_address(builder, combine.partial));
        }
        self.threads.barrier(builder, inner);
    }

    /// Merges the threads' `parts` and the reductions in memory. Returns the totals of `parts`.
    fn finish_reductions(&mut self, builder: &Builder, group: &Group, mut parts: Vec<(Value, Combiner)>) -> Vec<Value> {
        let ((outer, inner), (arrays, values)) = (self.teams_of(group), self.reductions_in_memory(group));
        let in_memory = !arrays.is_empty() || !values.is_empty();
        if in_memory {
            self.threads.barrier(builder, outer);
        }
        let carried = parts.len();
        for combine in values.iter().filter_map(|&call| intrinsic::as_combine(call)) {
            parts.push((
                builder.load(combine.partial.ty(), private_address(builder, combine.partial)),
                Combiner::Reduce(Operator::from(&combine)),
            ));
        }
        let ends_kernel = matches!(self.role, Role::Kernel { ends_with_loop: true, .. });
        let across_gangs = group.levels.gang && ends_kernel && (in_memory || carried > 0);
        let mut deposited = Vec::new();
        for call in arrays {
            // The address of a section is worked out after the loop.
            call.set_operand(4, builder.repeat_value(call.operand(4), &mut ValueMap::default(), &is_pure));
            let reduction = MemoryReduction::read(self.program, call);
            let own = across_gangs.then(|| self.reserve_parts(builder, call)).flatten();
            reduction.each(builder, alone(), |at, operator| {
                let part = builder.load(operator.ty, builder.offset(reduction.private, at));
                let total = self.merge(builder, [outer, inner], part, Combiner::Reduce(operator));
                builder.when(self.threads.is_leader(builder, outer), || match &own {
                    Some((_, own)) => drop(builder.store(total, builder.offset(*own, at))),
                    None => operator.update(builder, builder.offset(reduction.target, at), total),
                });
            });
            deposited.extend(own.map(|(parts, _)| parts));
            call.erase();
        }
        if in_memory {
            self.threads.barrier(builder, outer);
        }
        if outer != inner {
            let merge = |_, part, combiner| self.merge(builder, [outer, inner], part, combiner);
            let merged = Batch::ungroup(&Batch::group(&parts), |_, batch| batch.map(builder, merge));
            parts.iter_mut().zip(merged).for_each(|((part, _), merged)| *part = merged);
        }
        let mut totals = if across_gangs {
            self.gather(builder, &parts, &deposited)
        } else {
            parts.into_iter().map(|(total, _)| total).collect()
        };
        values.iter().zip(totals.split_off(carried)).for_each(|(call, total)| call.set_operand(2, total));
        totals
    }

    /// Combines one `part` from each `inner` team of the `outer` one.
    fn merge(&self, builder: &Builder, [outer, inner]: [Team; 2], part: Value, combiner: Combiner) -> Value {
        if outer == inner {
            return part;
        }
        let once = builder.select(self.threads.is_leader(builder, inner), part, combiner.identity());
        self.threads.merge(builder, outer, once, combiner)
    }
}

/// The address that `load`, which comes after the loop, reads.
fn private_address(builder: &Builder, load: Value) -> Value {
    builder.repeat_value(load.operand(0), &mut ValueMap::default(), &|value| value.is(Opcode::GetElementPtr))
}
