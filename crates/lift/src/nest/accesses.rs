//! Turns instructions into accesses.

use super::{Effect, Lifter, effect, stores};
use crate::{intrinsic, span_of};
use accc_ir::directive::ReductionOperator;
use accc_ir::nest::{Access, AccessKind, Class, Form};
use accc_ir::{LoopId, Polynomial};
use accc_llvm::{AtomicRMWBinOp, Opcode, Type, Value};
use std::collections::HashSet;

impl Lifter<'_> {
    pub(super) fn read_accesses(&mut self) {
        let (steering, closing) = (self.steering_values(), self.closing_instructions());
        for user in self.instructions() {
            if is_distance(user) {
                let [(to, _), (from, _)] = [0, 1].map(|side| self.address(user.operand(side).operand(0)));
                self.distance(from, to);
            }
            let mut followed = Vec::new();
            for (operand, kind, bytes) in self.touched(user) {
                followed.push(operand);
                let access = self.access(user, user.operand(operand), kind, bytes);
                let (steers, closing) = (steering.contains(&user), closing.contains(&user));
                let id = self.nest.accesses.push(Access { steers, closing, ..access });
                self.memo.accesses.entry(user).or_default().push(id);
                self.handles.accesses.push(user);
            }
            let unseen = user.is_call() && followed.is_empty() && effect(user) != Effect::None;
            // A failed `assert` or a `throw` ends the program, so what it reads and the order do not matter.
            if unseen && !user.block().terminator().is(Opcode::Unreachable) {
                self.add_call(user);
            }
            let harmless = matches!(user.opcode(), Some(Opcode::GetElementPtr | Opcode::ICmp))
                || (user.is(Opcode::PtrToInt) && is_only_measured(user))
                || intrinsic::is_annotation(user)
                || intrinsic::is_any(user)
                || (user.ty().is_ptr() && self.left_unchanged(user).is_some())
                || self
                    .memo
                    .addresses
                    .get(&user)
                    .is_some_and(|&(base, _)| self.handles.bases[base] != user && user.is(Opcode::Phi));
            for (operand, pointer) in user.operands().into_iter().enumerate() {
                if !harmless && pointer.ty().is_ptr() && !pointer.is_function() && !followed.contains(&operand) {
                    let (base, _) = self.address(pointer);
                    self.nest.bases[base].escapes = true;
                }
            }
        }
    }

    /// The operands that an instruction reads or writes through, each with a number of bytes.
    fn touched(&mut self, user: Value) -> Vec<(usize, AccessKind, Polynomial)> {
        if let Some((_, ty)) = user.accessed() {
            let kind = match user.opcode() {
                Some(Opcode::Load) => AccessKind::Read,
                _ if user.is_atomic() => AccessKind::Atomic,
                _ => AccessKind::Write,
            };
            return vec![(usize::from(user.is(Opcode::Store)), kind, (self.module.size_of(ty) as i64).into())];
        }
        let (operands, length): (&[(usize, AccessKind)], usize) = match () {
            () if intrinsic::is(user, "llvm.memset") => (&[(0, AccessKind::Write)], 2),
            () if intrinsic::is(user, "llvm.memcpy") || intrinsic::is(user, "llvm.memmove") => {
                (&[(1, AccessKind::Read), (0, AccessKind::Write)], 2)
            }
            () if user.calls_named(intrinsic::REDUCE) => (&[(4, AccessKind::Write)], 5),
            () => return Vec::new(),
        };
        let bytes = self.polynomial(user.operand(length));
        operands.iter().map(|&(operand, kind)| (operand, kind, bytes.clone())).collect()
    }

    fn access(&mut self, user: Value, pointer: Value, kind: AccessKind, bytes: Polynomial) -> Access {
        let ((base, offset), branches) = (self.address(pointer), self.branches_to(user.block()));
        let class = user.accessed().and_then(|(_, ty)| self.class(ty));
        let mut access = Access {
            form: form(user, class),
            class: class.filter(|_| has_own_type(user)),
            member: stores::member(self.module, user),
            conditions: branches.conditions,
            guarded: branches.guarded,
            in_test: self.is_in_test(user),
            stable: user.is(Opcode::Load) && self.is_stable(user),
            sure_in: self.sure_in(user),
            span: span_of(user),
            ..Access::new(self.loop_of(user), kind, base, offset, bytes)
        };
        if user.is(Opcode::Store) {
            (access.value_varies_in, access.folds) = (self.variance(user.operand(0)), folding(user.operand(0)));
        }
        access
    }

    /// The values that go into an address or an integer's divisor.
    fn steering_values(&self) -> HashSet<Value> {
        let steered = |user: Value| match user.opcode() {
            Some(Opcode::SDiv | Opcode::UDiv | Opcode::SRem | Opcode::URem) => vec![user.operand(1)],
            _ if intrinsic::is(user, "llvm.mem") => user.arguments(),
            _ => user.accessed().map(|(address, _)| address).into_iter().collect(),
        };
        let (mut found, mut pending) =
            (HashSet::new(), self.instructions().into_iter().flat_map(steered).collect::<Vec<_>>());
        while let Some(value) = pending.pop() {
            if value.is_instruction() && found.insert(value) {
                pending.extend(value.operands());
            }
        }
        found
    }

    /// What a region does once its gangs have started to combine their reductions.
    fn closing_instructions(&self) -> HashSet<Value> {
        let end = self.instructions().into_iter().find(|end| end.is(Opcode::Return));
        let first = end.and_then(|end| intrinsic::first_region_reduction(end.block()));
        std::iter::successors(first, |instruction| instruction.next()).collect()
    }

    fn is_in_test(&self, user: Value) -> bool {
        let counting = self.loop_of(user).and_then(|id| self.handles.loops[id].counting.as_ref());
        counting.is_some_and(|counting| self.flow.dominates(user.block(), counting.exit.block()))
    }

    fn sure_in(&self, user: Value) -> usize {
        let mut block = user.block();
        let is_sure = |&id: &LoopId| {
            let (natural, inner) = (self.natural(id), std::mem::replace(&mut block, self.natural(id).header));
            self.handles.loops[id].counting.as_ref().is_some_and(|counting| {
                let body = counting.exit.successors()[counting.stay];
                self.flow.dominates(body, inner) && self.flow.dominates(inner, natural.latches[0])
            })
        };
        self.nest.around(self.loop_of(user)).take_while(is_sure).count()
    }

    fn class(&self, ty: Type) -> Option<Class> {
        match self.module.size_of(ty) {
            _ if ty.is_ptr() => Some(Class::Pointer),
            size if ty.is_float() => Some(Class::Float(size)),
            size => (ty.is_int() && u64::from(ty.bits()) == 8 * size).then_some(Class::Integer(size)),
        }
    }
}

fn form(access: Value, class: Option<Class>) -> Form {
    match class {
        _ if access.accessed().is_some() && access.is_volatile() => Form::Volatile,
        Some(class) if !access.is_atomic() => Form::Plain(class),
        Some(class) if access.is(Opcode::AtomicRMW) && access.users().is_empty() => match access.atomic_operation() {
            AtomicRMWBinOp::Add | AtomicRMWBinOp::FAdd => Form::Update(class, ReductionOperator::Add),
            AtomicRMWBinOp::And => Form::Update(class, ReductionOperator::BitAnd),
            AtomicRMWBinOp::Or => Form::Update(class, ReductionOperator::BitOr),
            AtomicRMWBinOp::Xor => Form::Update(class, ReductionOperator::BitXor),
            _ => Form::Other,
        },
        _ if access.accessed().is_some() && access.is_atomic() => Form::Other,
        _ if access.calls_named(intrinsic::REDUCE) => Form::Fold,
        _ => Form::Block,
    }
}

/// Whether C lets an access touch only objects of its own type. Clang tags any other as one of a `char`.
fn has_own_type(access: Value) -> bool {
    let accessed_type = access.metadata("tbaa").and_then(|tag| tag.operand(1));
    accessed_type.and_then(|ty| ty.operand(0)).is_some_and(|name| name.as_text() != "omnipotent char")
}

/// The operator that gives `value`, if a `reduction` clause has one like it.
fn folding(value: Value) -> Option<ReductionOperator> {
    Some(match value.opcode()? {
        Opcode::Trunc | Opcode::FPTrunc => return folding(value.operand(0)),
        Opcode::Add | Opcode::FAdd | Opcode::Sub | Opcode::FSub => ReductionOperator::Add,
        Opcode::Mul | Opcode::FMul => ReductionOperator::Multiply,
        Opcode::And => ReductionOperator::BitAnd,
        Opcode::Or => ReductionOperator::BitOr,
        Opcode::Xor => ReductionOperator::BitXor,
        _ if intrinsic::is(value, "llvm.fmuladd") => ReductionOperator::Add,
        _ => intrinsic::as_combine(value)?.operator,
    })
}

fn is_distance(value: Value) -> bool {
    value.is(Opcode::Sub) && value.operands().iter().all(|operand| operand.is(Opcode::PtrToInt))
}

/// Whether an address that became an integer cannot become a pointer again.
fn is_only_measured(address: Value) -> bool {
    address.users().into_iter().all(|user| match user.opcode() {
        Some(Opcode::ICmp | Opcode::Trunc) => true,
        Some(Opcode::And | Opcode::URem) => is_only_measured(user),
        _ => is_distance(user),
    })
}
