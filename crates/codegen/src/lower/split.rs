//! Split rows: the gangs along the grid's y each take a slice of a row's inner loop.
//!
//! All run the code before that loop, which only reads. If the loop has results, each gang leaves its part in scratch memory
//! and takes the row's ticket. The last adds the parts up, in the order of the slices, and alone runs the code after the loop.

use super::Lowering;
use super::combiner::Combiner;
use super::gather::take_ticket;
use super::scratch::Bytes;
use super::team::Team;
use super::trips::Axis;
use accc_abi::{ArgumentHeader, TICKETS};
use accc_llvm::{Block, Builder, Flow, Type, Value};
use accc_machine::geometry::MAX_WORKERS;
use std::mem::offset_of;

impl Lowering<'_> {
    /// Stands for the number of slices, until [`Self::decide_split`].
    pub(super) fn undecided_split(&self) -> Value {
        self.entry.load(Type::i64(), Value::null())
    }

    /// The launch's counts were estimates. Rows are split only if each has a worker and a ticket to itself.
    pub(super) fn decide_split(&mut self, builder: &Builder, rows: &[Axis]) {
        let Some(undecided) = self.split else { return };
        let rows = rows.iter().fold(Value::i64(1), |all, axis| builder.mul(all, axis.count));
        let workers = builder.mul(self.threads.gangs[0], self.threads.workers);
        let fits =
            builder.and(builder.not(builder.below(workers, rows)), builder.below(workers, Value::i64(TICKETS as i64)));
        let slices = builder.select(fits, self.threads.gangs[1], Value::i64(1));
        undecided.replace_with(slices);
        self.split = Some(slices);
    }

    /// This gang's index among those that take different rows, and their number.
    pub(super) fn gangs_of_rows(&self, builder: &Builder, slices: Value) -> [Value; 2] {
        let (is_split, all) = (builder.below(Value::i64(1), slices), self.threads.grid_place(builder));
        [(self.threads.gang[0], all[0]), (self.threads.gangs[0], all[1])]
            .map(|(x, all)| builder.select(is_split, x, all))
    }

    /// A block that does nothing but go on to the next row.
    pub(super) fn end_of_row(&self) -> Block {
        let innermost = *self.placement.groups[0].loops.last().expect("a group has a loop");
        let flow = Flow::new(self.function);
        Block::split_before(flow.loop_at(self.handles.loops[innermost].header).latches[0].terminator())
    }

    /// `parts` are those of the worker's slice. Returns the row's totals, and sends all workers but one to `row_end`.
    pub(super) fn join_slices(&mut self, builder: &Builder, parts: &[(Value, Combiner)], row_end: Block) -> Vec<Value> {
        let slices = self.split.expect("the rows are split");
        let columns: Vec<[Value; 2]> = parts.iter().map(|(part, _)| self.room_for_slices(builder, part.ty())).collect();
        let (threads, is_split) = (&self.threads, builder.below(Value::i64(1), slices));
        let deposit = || {
            for (&(part, _), &[first, stride]) in parts.iter().zip(&columns) {
                builder.store(part, builder.offset(first, builder.mul(threads.gang[1], stride)));
            }
            vec![take_ticket(builder, self.ticket_of_row(builder), slices)]
        };
        let is_last = || {
            let is_last =
                builder.either(threads.is_leader(builder, Team::Worker), deposit, || vec![Value::bool(false)]);
            vec![threads.broadcast(builder, Team::Worker, is_last[0])]
        };
        let goes_on = builder.either(is_split, is_last, || vec![Value::bool(true)])[0];
        let rest = builder.open();
        builder.branch(goes_on, rest, row_end);
        builder.resume(rest);
        let total = |(&(_, combiner), &column): (&(Value, Combiner), &[Value; 2])| {
            let part = self.sum(builder, [threads.lane, slices, threads.lanes], column, combiner);
            threads.merge(builder, Team::Worker, part, combiner)
        };
        let totals = || {
            builder.fence();
            parts.iter().zip(&columns).map(total).collect()
        };
        builder.either(is_split, totals, || parts.iter().map(|&(part, _)| part).collect())
    }

    /// The place for the first slice's part of the worker's row, and the distance to the next slice's.
    fn room_for_slices(&mut self, builder: &Builder, ty: Type) -> [Value; 2] {
        let size = self.module.size_of(ty);
        let [array, stride] = self.gang_scratch(builder, Bytes::fixed(MAX_WORKERS * size));
        let own = builder.mul(self.threads.worker, Value::i64(size as i64));
        let first = builder.offset(array, builder.add(builder.mul(self.threads.gang[0], stride), own));
        [first, builder.mul(self.threads.gangs[0], stride)]
    }

    fn ticket_of_row(&self, builder: &Builder) -> Value {
        let row = builder.add(builder.mul(self.threads.gang[0], self.threads.workers), self.threads.worker);
        let tickets = self.function.parameters()[offset_of!(ArgumentHeader, ticket) / 8];
        builder.index(Type::i32(), tickets, &[builder.add(row, Value::i64(1))])
    }
}
