//! Puts private memory where the plan says: on each thread's stack, in shared memory, or in scratch memory.

use super::scratch::Bytes;
use super::team::{Team, overlay, shared_memory};
use super::{Lowering, Target};
use accc_diagnostics::Diagnostic;
use accc_ir::schedule::Home;
use accc_lift::nest::{Addition, additions_to, is_pure, reductions_of};
use accc_lift::span_of;
use accc_llvm::{AtomicRMWBinOp, Builder, Opcode, Type, Value, ValueMap};
use accc_machine::geometry::{MAX_WORKERS, WIDE_BLOCK};
use accc_machine::memory::{SMALL_ARRAY_BYTES, STACK_BYTES};
use std::collections::HashSet;

impl Lowering<'_> {
    /// Returns the stack slots of which every thread of a team keeps an equal copy.
    pub(super) fn place_memory(&mut self) -> HashSet<Value> {
        let (handles, function) = (self.handles, self.function);
        // Slots that the lifter did not see hold the kernel's own arguments.
        let mut copied: HashSet<Value> = function.entry().instructions().into_iter().collect();
        copied.retain(|slot| slot.is(Opcode::Alloca) && !handles.locals.iter().any(|(local, _)| local == slot));
        // A target must still be itself, wherever it then goes.
        let is_forwarded = |index: usize| self.home(index, None) == Home::Forwarded;
        let forwarded = handles.locals.iter().enumerate().filter(|&(index, _)| is_forwarded(index));
        forwarded.for_each(|(_, &(local, _))| self.forward_additions(local));
        for (index, &(local, scope)) in handles.locals.iter().enumerate() {
            if local.is_erased() || local.function() != function {
                continue;
            }
            let (team, bytes) = (self.team_in(scope), self.bytes_of(local));
            match (self.home(index, bytes), bytes) {
                (Home::Copies, _) => _ = copied.insert(local),
                (Home::Stack, _) | (Home::Dynamic, None) => self.keep_on_stack(local, bytes),
                (Home::Shared(stride), _) if team == Team::Worker => {
                    self.move_to(local, shared_memory(self.module, "accc.shared", stride * MAX_WORKERS), 0, stride);
                }
                (Home::Shared(bytes), _) => self.move_to(local, shared_memory(self.module, "accc.shared", bytes), 0, 0),
                (Home::SharedByThread(pitch), _) => {
                    let memory = shared_memory(self.module, "accc.shared", pitch * WIDE_BLOCK).in_address_space(0);
                    let own = self.entry.mul(self.threads.place(&self.entry, Team::Gang)[0], Value::i64(pitch as i64));
                    local.replace_with(self.entry.offset(memory, own));
                }
                (Home::Forwarded, _) => local.replace_with(local.ty().undefined()),
                (Home::Overlay { offset, bytes, stride }, _) => {
                    let room = (offset + bytes).max(stride * MAX_WORKERS);
                    self.move_to(local, overlay(self.module, &stride.to_string(), room), offset, stride);
                }
                (Home::Dynamic, Some(bytes)) if self.is_kernel() && self.target == Target::Simt => {
                    let arrays = self.placement.homes.iter().filter(|&&home| home == Home::Dynamic).count();
                    let room = SMALL_ARRAY_BYTES.min(STACK_BYTES / arrays.max(1) as u64);
                    let near = self.entry.local(Type::i8().array(room));
                    near.set_alignment(16);
                    self.move_if_small(local, near, bytes, room, team);
                }
                (Home::Scratch | Home::Dynamic, Some(bytes)) if self.is_kernel() => {
                    local.replace_with(self.own_scratch(bytes, team));
                }
                (Home::SharedIfSmall(room), Some(bytes)) => {
                    let near = shared_memory(self.module, "accc.shared", room).in_address_space(0);
                    self.move_if_small(local, near, bytes, room, team);
                }
                (Home::Scratch | Home::Dynamic | Home::SharedIfSmall(_), _) => self.refuse(local, bytes),
            }
        }
        copied
    }

    /// Makes each addition to a reduction's private copy an atomic one to the reduction's target.
    fn forward_additions(&self, local: Value) {
        let (reduce, additions) = (reductions_of(local)[0], additions_to(local).expect("the lifter found only these"));
        for Addition { load, sum, store } in additions {
            let builder = Builder::before(store);
            let target = builder.repeat_value(reduce.operand(4), &mut ValueMap::default(), &is_pure);
            let address = builder.offset(target, self.offset_from(&builder, local, store.operand(1)));
            let amount = sum.operand(usize::from(sum.operand(0) == load));
            let amount = if sum.is(Opcode::Sub) { builder.sub(amount.ty().zero(), amount) } else { amount };
            builder.atomic(AtomicRMWBinOp::Add, address, amount);
            [store, sum, load].into_iter().for_each(Value::erase);
        }
        reduce.erase();
    }

    /// `None` unless the size is known at launch.
    fn bytes_of(&self, local: Value) -> Option<Bytes> {
        match local.is(Opcode::Alloca) {
            true => Bytes::new(local.operand(0), self.module.size_of(local.allocated_type())),
            false => Bytes::new(local.operand(1), 1),
        }
    }

    /// The plan's homes are for gangs of many threads, which a CPU does not have.
    fn home(&self, index: usize, bytes: Option<Bytes>) -> Home {
        match self.placement.homes.get(index).filter(|_| self.target == Target::Simt) {
            Some(&home) => home,
            None if self.is_kernel() => Home::of_one_thread(bytes.and_then(Bytes::constant)),
            None => Home::Stack,
        }
    }

    fn keep_on_stack(&self, local: Value, bytes: Option<Bytes>) {
        if let Some(size) = bytes.and_then(Bytes::constant).filter(|_| !local.is(Opcode::Alloca)) {
            let slot = self.entry.local(Type::i8().array(size));
            slot.set_alignment(16);
            local.replace_with(slot);
        }
    }

    /// Puts `local` at `near` if the launch finds that its `bytes` fit the `room` there, and otherwise in scratch memory.
    fn move_if_small(&mut self, local: Value, near: Value, bytes: Bytes, room: u64, team: Team) {
        let (far, builder) = (self.own_scratch(bytes, team), &self.entry);
        let fits = builder.below(bytes.padded(builder, &self.function.parameters()), Value::i64(room as i64 + 1));
        local.replace_with(builder.select(fits, near, far));
    }

    /// Each worker's part of `memory` starts `stride` bytes after the last one's.
    fn move_to(&self, local: Value, memory: Value, offset: u64, stride: u64) {
        let own = self.entry.mul(self.threads.worker, Value::i64(stride as i64));
        local.replace_with(
            self.entry.offset(memory.in_address_space(0), self.entry.add(own, Value::i64(offset as i64))),
        );
    }

    fn own_scratch(&mut self, bytes: Bytes, team: Team) -> Value {
        let builder = &self.entry;
        let ([gang, gangs], [thread, threads]) =
            (self.threads.grid_place(builder), self.threads.place(builder, Team::Gang));
        let [array, stride] = self.scratch.reserve(builder, bytes, team != Team::Gang, [gangs, threads]);
        let index = match team {
            Team::Gang => gang,
            Team::Worker => builder.add(builder.mul(gang, threads), self.threads.worker),
            Team::Thread => builder.add(builder.mul(gang, threads), thread),
        };
        builder.offset(array, builder.mul(index, stride))
    }

    /// An array with an element for each gang: its address, and the distance between elements.
    pub(super) fn gang_scratch(&mut self, builder: &Builder, bytes: Bytes) -> [Value; 2] {
        let counts = [self.threads.grid_place(builder)[1], self.threads.place(builder, Team::Gang)[1]];
        self.scratch.reserve(builder, bytes, false, counts)
    }

    fn refuse(&mut self, local: Value, bytes: Option<Bytes>) {
        let (title, help) = match (self.is_kernel(), bytes) {
            (false, Some(_)) => (
                "a routine cannot have this much memory that its threads share",
                "declare it in the compute region, and pass it in",
            ),
            _ => (
                "the size of this private array must be known when the compute region starts",
                "size it by a variable that is set before the region",
            ),
        };
        let place =
            local.users().into_iter().chain([local]).map(span_of).rfind(|span| span.line != 0).unwrap_or_default();
        self.diagnostics.push(Diagnostic::error(title).label(&place, "several threads use it").help(help));
    }
}
