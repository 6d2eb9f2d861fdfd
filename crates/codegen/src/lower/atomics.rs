//! Privatised atomics: a gang collects its updates of a target in bins in shared memory, and adds them up once at the end.
//!
//! The bins cover the start of the target. An update beyond them goes straight to the target, so its size decides only
//! speed.

use super::Lowering;
use super::team::{Team, shared_memory};
use crate::kernel::BINS_AT_LAUNCH;
use accc_ir::nest::Origin;
use accc_ir::schedule::{Bins, Group, PrivatizedAtomics};
use accc_lift::intrinsic;
use accc_lift::nest::{is_pure, stripped};
use accc_llvm::{AtomicRMWBinOp, Builder, Flow, Opcode, Type, Value, ValueMap};

pub struct OpenBins {
    elements: Value,
    /// A power of two.
    copies: Value,
    target: Value,
    memory: Value,
    operation: AtomicRMWBinOp,
    identity: Value,
    /// False where the launch found that the kernel reaches the target in another way too.
    usable: Value,
}

impl Lowering<'_> {
    /// Clears the kernel's bins with this index, before the loop whose atomics are still in place.
    pub(super) fn clear_bins(
        &self,
        builder: &Builder,
        index: usize,
        plan: &PrivatizedAtomics,
        target: Value,
    ) -> OpenBins {
        let first = self.handles.accesses[plan.accesses[0]];
        let (operation, ty) = (first.atomic_operation(), first.ty());
        let identity = match operation {
            AtomicRMWBinOp::And => ty.constant(-1),
            AtomicRMWBinOp::FAdd => ty.real(-0.0),
            _ => ty.zero(),
        };
        let is_own = |call: &Value| call.function() == self.function && intrinsic::number(*call, 1) == index;
        let marker = self.module.calls_to(BINS_AT_LAUNCH).into_iter().find(is_own).expect("the launch sizes all bins");
        let usable = if plan.checks.is_empty() { Value::bool(true) } else { builder.is_not_zero(marker.operand(2)) };
        let [elements, copies] = match plan.bins {
            Bins::Fixed { elements, copies } => [elements, copies].map(|count| Value::i64(count as i64)),
            Bins::AtLaunch { .. } => [marker.operand(3), marker.operand(4)],
        };
        // Arithmetic on bins takes a third of the instructions in 32 bits.
        let [elements, copies] = [elements, copies].map(|it| narrow(builder, it));
        // Through a generic pointer, LLVM would merge the updates of a bin and of the target into one slow generic atomic.
        let memory = shared_memory(self.module, "accc.bins", plan.bytes(self.nest));
        let [thread, threads] = self.threads.place(builder, Team::Gang).map(|it| narrow(builder, it));
        builder.each([thread, builder.mul(elements, copies), threads], |slot| {
            builder.store(identity, builder.index(ty, memory, &[slot]));
        });
        self.threads.barrier(builder, Team::Gang);
        OpenBins { elements, copies, target, memory, operation, identity, usable }
    }

    /// The target's address. One that the loops would load is loaded before `group`, and the atomics go by that.
    pub(super) fn fix_target(&self, group: &Group, plan: &PrivatizedAtomics) -> Value {
        let base = self.nest.accesses[plan.accesses[0]].base;
        let pointer = stripped(self.handles.accesses[plan.accesses[0]].operand(0));
        if !matches!(self.nest.bases[base].origin, Origin::Loaded { .. }) {
            return pointer;
        }
        let (flow, header) = (Flow::new(self.function), self.handles.loops[group.loops[0]].header);
        let builder = Builder::before(flow.loop_at(header).preheader().expect("the loop is counted").terminator());
        let is_repeated = |value: Value| value.is(Opcode::Load) || is_pure(value);
        let target = builder.repeat_value(pointer, &mut ValueMap::default(), &is_repeated);
        for atomic in plan.accesses.iter().map(|&access| self.handles.accesses[access]) {
            let (there, address) = (Builder::before(atomic), atomic.operand(0));
            atomic.set_operand(0, there.offset(target, self.offset_from(&there, stripped(address), address)));
        }
        target
    }

    /// Sends every copy of the atomics to the bins, and empties those into the target where `builder` stands.
    pub(super) fn empty_bins(&self, builder: &Builder, open: &OpenBins) {
        let OpenBins { elements, copies, target, memory, operation, identity, usable } = *open;
        let ty = identity.ty();
        let size = Value::i64(self.module.size_of(ty) as i64);
        let [thread, threads] = self.threads.place(&self.entry, Team::Gang).map(|it| narrow(&self.entry, it));
        let wrapped = |builder: &Builder, copy: Value| builder.and(copy, builder.sub(copies, Value::i32(1)));
        for atomic in self
            .function
            .instructions()
            .into_iter()
            .filter(|user| user.is(Opcode::AtomicRMW) && stripped(user.operand(0)) == target)
        {
            let there = Builder::after(atomic);
            let element = there.udiv(self.offset_from(&there, target, atomic.operand(0)), size);
            let near = || {
                // Neighbouring lanes have different copies, in different banks.
                let own = wrapped(&there, thread);
                vec![there.atomic(
                    operation,
                    there.index(ty, memory, &[there.add(there.mul(narrow(&there, element), copies), own)]),
                    atomic.operand(1),
                )]
            };
            let far = || vec![there.atomic(operation, atomic.operand(0), atomic.operand(1))];
            let is_near = there.below(element, there.resize(elements, Type::i64(), false));
            there.either(if usable.is_constant() { is_near } else { there.and(usable, is_near) }, near, far);
            atomic.erase();
        }
        self.threads.barrier(builder, Team::Gang);
        builder.each([thread, elements, threads], |element| {
            let add = |turn: Value, total: &[Value]| {
                let copy = wrapped(builder, builder.add(turn, element));
                let part =
                    builder.load(ty, builder.index(ty, memory, &[builder.add(builder.mul(element, copies), copy)]));
                vec![builder.binary(arithmetic(operation), total[0], part)]
            };
            let total = builder.count([Value::i32(0), copies, Value::i32(1)], &[identity], add).0[0];
            let bits =
                |value: Value| builder.cast(Opcode::BitCast, value, Type::int(8 * self.module.size_of(ty) as u32));
            builder.when(builder.not(builder.equal(bits(total), bits(identity))), || {
                builder.atomic(operation, builder.index(ty, target, &[element]), total)
            });
        });
        self.threads.barrier(builder, Team::Gang);
    }

    /// In a form whose range the optimiser can see.
    pub(super) fn offset_from(&self, builder: &Builder, target: Value, address: Value) -> Value {
        if !address.is(Opcode::GetElementPtr) {
            return if address == target {
                Value::i64(0)
            } else {
                builder.sub(builder.address(address), builder.address(target))
            };
        }
        let (constant, scaled) = self.module.offsets(address);
        let start = builder.add(self.offset_from(builder, target, address.operand(0)), Value::i64(constant));
        scaled.into_iter().fold(start, |sum, (index, stride)| {
            builder.add(sum, builder.mul(builder.resize(index, Type::i64(), true), Value::i64(stride)))
        })
    }
}

fn narrow(builder: &Builder, value: Value) -> Value {
    builder.resize(value, Type::i32(), false)
}

fn arithmetic(operation: AtomicRMWBinOp) -> Opcode {
    match operation {
        AtomicRMWBinOp::Or => Opcode::Or,
        AtomicRMWBinOp::Xor => Opcode::Xor,
        AtomicRMWBinOp::And => Opcode::And,
        AtomicRMWBinOp::FAdd => Opcode::FAdd,
        _ => Opcode::Add,
    }
}
