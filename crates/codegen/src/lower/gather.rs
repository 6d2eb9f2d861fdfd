//! Combines values across gangs in the same launch, with no lock.
//!
//! Each gang leaves its part in scratch memory and takes a ticket. The gang that takes the last one combines the parts, in
//! an order that the launch's shape fixes, and is the only one that goes on.

use super::Lowering;
use super::batch::Batch;
use super::combiner::Combiner;
use super::scratch::Bytes;
use super::team::Team;
use crate::operator::{MemoryReduction, Operator};
use crate::sequential::where_private_starts;
use accc_diagnostics::Diagnostic;
use accc_lift::{intrinsic, span_of};
use accc_llvm::{AtomicRMWBinOp, Builder, IntPredicate, Type, Value};

/// A reduction in memory whose gang's part is already in scratch memory.
pub struct Deposited {
    reduction: MemoryReduction,
    array: Value,
    stride: Value,
}

impl Lowering<'_> {
    /// Reserves room for each gang's part. Returns it with this gang's own address.
    pub(super) fn reserve_parts(&mut self, builder: &Builder, call: Value) -> Option<(Deposited, Value)> {
        let reduction = MemoryReduction::read(self.program, call);
        let Some(bytes) = Bytes::new(reduction.bytes, 1) else {
            let title = "the length of this reduction must be known when the compute region starts";
            self.diagnostics.push(
                Diagnostic::error(title)
                    .label(&span_of(call), "the gangs combine it")
                    .help("use a variable that is set before the region"),
            );
            return None;
        };
        let [array, stride] = self.gang_scratch(builder, bytes);
        Some((
            Deposited { reduction, array, stride },
            builder.offset(array, builder.mul(self.threads.grid_place(builder)[0], stride)),
        ))
    }

    /// `values` are the gang's parts. Returns their totals, and updates the targets of `deposited`.
    pub(super) fn gather(
        &mut self,
        builder: &Builder,
        values: &[(Value, Combiner)],
        deposited: &[Deposited],
    ) -> Vec<Value> {
        let (module, batches) = (self.module, Batch::group(values));
        let size = |batch: &Batch| Bytes::fixed(batch.values().len() as u64 * module.size_of(batch.ty()));
        let arrays: Vec<[Value; 2]> = batches.iter().map(|batch| self.gang_scratch(builder, size(batch))).collect();
        let element = |row: Value, batch: &Batch, index: Value| {
            builder.offset(row, builder.mul(index, Value::i64(module.size_of(batch.ty()) as i64)))
        };
        let threads = &self.threads;
        let ([gang, gangs], share) = (threads.grid_place(builder), threads.place(builder, Team::Gang));
        let ticket = self.function.parameters()[std::mem::offset_of!(accc_abi::ArgumentHeader, ticket) / 8];
        if !deposited.is_empty() {
            builder.fence();
        }
        threads.barrier(builder, Team::Gang);
        let deposit = || {
            for (batch, &[array, stride]) in batches.iter().zip(&arrays) {
                let own = builder.offset(array, builder.mul(gang, stride));
                for (index, value) in (0..).zip(batch.values()) {
                    builder.store(value, element(own, batch, Value::i64(index)));
                }
            }
            vec![take_ticket(builder, ticket, gangs)]
        };
        let is_last = builder.either(threads.is_leader(builder, Team::Gang), deposit, || vec![Value::bool(false)])[0];
        let is_last = threads.broadcast(builder, Team::Gang, is_last);
        let (rest, done) = (builder.open(), builder.block().sibling("done"));
        builder.branch(is_last, rest, done);
        Builder::at_end(done).finish(None);
        builder.resume(rest);
        builder.fence();

        deposited.iter().for_each(|parts| self.add_up(builder, parts));
        Batch::ungroup(&batches, |number, batch| {
            let [array, stride] = arrays[number];
            batch.map(builder, |index, _, combiner| {
                let part =
                    self.sum(builder, [share[0], gangs, share[1]], [element(array, batch, index), stride], combiner);
                threads.merge(builder, Team::Gang, part, combiner)
            })
        })
    }

    /// Combines the parts of the gangs in `range`, which lie `stride` bytes apart.
    pub(super) fn sum(
        &self,
        builder: &Builder,
        range: [Value; 3],
        [array, stride]: [Value; 2],
        combiner: Combiner,
    ) -> Value {
        let add = |gang: Value, total: &[Value]| {
            let part = builder.load(total[0].ty(), builder.offset(array, builder.mul(gang, stride)));
            vec![combiner.apply(self.module, builder, total[0], part)]
        };
        builder.count(range, &[combiner.identity()], add).0[0]
    }

    /// Updates a reduction's target with all gangs' parts. Where the threads outnumber the elements, they form several
    /// rows. Each row first sums its share of the parts into one of them.
    fn add_up(&self, builder: &Builder, Deposited { reduction, array, stride }: &Deposited) {
        let ([_, gangs], [thread, threads]) =
            (self.threads.grid_place(builder), self.threads.place(builder, Team::Gang));
        let one = Value::i64(1);
        let elements = builder.udiv(reduction.bytes, Value::i64(reduction.stride as i64));
        let width = builder.pick(IntPredicate::ULT, builder.pick(IntPredicate::UGT, elements, one), threads);
        let rows = builder.pick(IntPredicate::ULT, builder.udiv(threads, width), gangs);
        let (row, column) = (builder.udiv(thread, width), builder.urem(thread, width));
        let parts = |at: Value| [builder.offset(*array, at), *stride];
        builder.when(builder.below(row, rows), || {
            reduction.each(builder, [column, width], |at, operator| {
                let total = self.sum(builder, [row, gangs, rows], parts(at), Combiner::Reduce(operator));
                builder.store(total, builder.offset(parts(at)[0], builder.mul(row, *stride)));
            });
        });
        self.threads.barrier(builder, Team::Gang);
        reduction.each(builder, [thread, threads], |at, operator| {
            let total = self.sum(builder, [Value::i64(0), rows, one], parts(at), Combiner::Reduce(operator));
            operator.update(builder, builder.offset(reduction.target, at), total);
        });
        self.threads.barrier(builder, Team::Gang);
    }

    /// Lowers the reductions of the region itself, whose private copies belong to whole gangs.
    pub(super) fn gather_region(&mut self, token: Value, markers: &[Value]) {
        let Some(&last) = markers.last() else { return };
        let (builder, mut deposited) = (Builder::before(last), Vec::new());
        for &call in markers.iter().filter(|call| call.calls_named(intrinsic::REDUCE)) {
            let Some((parts, own)) = self.reserve_parts(&builder, call) else { continue };
            let (start, reduction) = (where_private_starts(token, call.operand(3)), &parts.reduction);
            reduction.initialize(&start, self.threads.place(&start, Team::Gang));
            self.threads.barrier(&start, Team::Gang);
            builder.go_before(last);
            self.threads.barrier(&builder, Team::Gang);
            reduction.each(&builder, self.threads.place(&builder, Team::Gang), |at, operator| {
                builder
                    .store(builder.load(operator.ty, builder.offset(reduction.private, at)), builder.offset(own, at));
            });
            deposited.push(parts);
        }
        let combines: Vec<(Value, intrinsic::Combine)> =
            markers.iter().filter_map(|&call| Some((call, intrinsic::as_combine(call)?))).collect();
        let values: Vec<_> =
            combines.iter().map(|(_, combine)| (combine.partial, Combiner::Reduce(Operator::from(combine)))).collect();
        let totals = self.gather(&builder, &values, &deposited);
        combines.iter().zip(totals).for_each(|((call, _), total)| call.replace_uses(total));
        markers.iter().for_each(|call| call.erase());
    }
}

/// Releases what the thread has stored. Returns whether the ticket is the last of `count`, which puts the counter back to zero.
pub(super) fn take_ticket(builder: &Builder, ticket: Value, count: Value) -> Value {
    builder.fence();
    let taken = builder.resize(builder.atomic(AtomicRMWBinOp::Add, ticket, Value::i32(1)), Type::i64(), false);
    let is_last = builder.equal(builder.add(taken, Value::i64(1)), count);
    builder.when(is_last, || {
        // Only a fence in the thread that read the ticket acquires what the other gangs released.
        builder.fence();
        builder.store(Value::i32(0), ticket).set_atomic()
    });
    is_last
}
