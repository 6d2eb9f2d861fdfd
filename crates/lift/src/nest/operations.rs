//! Turns each instruction into an operation of the IR.

use super::{Effect, Lifter, effect, is_pure, name_of};
use crate::intrinsic;
use accc_ir::statement::{self, Action, Comparison, Mark, Operation, Source, ValueKind};
use accc_ir::{InstructionId, Table, ValueId};
use accc_llvm::{IntPredicate, Opcode, Value};
use std::collections::HashMap;

/// What the statements and values of a nest were read from.
#[derive(Clone, Default)]
pub struct Sources {
    pub instructions: Table<InstructionId, Value>,
    /// A value that the lifter or a pass has made has no entry.
    pub values: HashMap<ValueId, Value>,
}

impl Lifter<'_> {
    pub(super) fn value(&mut self, value: Value) -> ValueId {
        if let Some(&known) = self.memo.values.get(&value) {
            return known;
        }
        let kind = match value.as_int() {
            Some(number) => ValueKind::Integer { value: number, bits: value.ty().bits() },
            None if value.is_instruction() => ValueKind::Defined,
            None => ValueKind::Input,
        };
        let name = match value.as_real() {
            Some(real) => real.to_string(),
            None if value.name().is_empty() => String::new(),
            None => name_of(value),
        };
        let id = self.nest.values.push(statement::Value { name, kind });
        self.memo.values.insert(value, id);
        self.handles.sources.values.insert(id, value);
        id
    }

    pub(super) fn values(&mut self, values: impl IntoIterator<Item = Value>) -> Vec<ValueId> {
        values.into_iter().map(|value| self.value(value)).collect()
    }

    pub(super) fn source(&mut self, instruction: Value) -> Source {
        Some(self.handles.sources.instructions.push(instruction))
    }

    pub(super) fn operation(&mut self, instruction: Value) -> Operation {
        let is_direct_call = instruction.callee().is_some_and(Value::is_function);
        Operation {
            operands: self.values(if is_direct_call { instruction.arguments() } else { instruction.operands() }),
            result: (!instruction.ty().is_void()).then(|| self.value(instruction)),
            action: self.action(instruction),
            source: self.source(instruction),
        }
    }

    fn action(&self, instruction: Value) -> Action {
        match self.memo.accesses.get(&instruction).map(Vec::as_slice) {
            Some(&[access]) => return Action::Access(access),
            Some(&[read, write]) => return Action::Copy([read, write]),
            _ => {}
        }
        if let Some(&call) = self.memo.calls.get(&instruction) {
            Action::Call(call)
        } else if let Some(&scope) = self.memo.scopes.get(&instruction) {
            Action::Allocate(scope)
        } else if let Some(mark) = mark(instruction) {
            Action::Mark(mark)
        } else if is_pure(instruction) {
            Action::Compute(opcode(instruction))
        } else {
            Action::Opaque
        }
    }
}

fn mark(instruction: Value) -> Option<Mark> {
    let name = instruction.callee_name()?;
    Some(match name.as_str() {
        intrinsic::LOOP | intrinsic::REGION => Mark::Token,
        intrinsic::ITERATION => Mark::Iteration,
        intrinsic::RELEASE => Mark::Release,
        _ if name.starts_with(intrinsic::COMBINE) => Mark::Combine,
        _ if effect(instruction) == Effect::None && name.starts_with("llvm.stack") => Mark::Note,
        _ if intrinsic::is_any(instruction) || intrinsic::is_annotation(instruction) => Mark::Note,
        _ => return None,
    })
}

fn opcode(instruction: Value) -> statement::Opcode {
    use statement::Opcode::*;
    let is_root = |name: String| matches!(name.as_str(), "sqrt" | "sqrtf") || name.starts_with("llvm.sqrt");
    match instruction.opcode() {
        Some(Opcode::Add) if instruction.has_no_signed_wrap() => Add,
        Some(Opcode::Sub) if instruction.has_no_signed_wrap() => Subtract,
        Some(Opcode::And) => And,
        Some(Opcode::Or) => Or,
        Some(Opcode::Xor) => Xor,
        Some(Opcode::Select) => Select,
        Some(Opcode::Mul) => Multiply,
        Some(Opcode::SDiv) => Quotient,
        Some(Opcode::SRem) => Remainder,
        Some(Opcode::UDiv) => UnsignedQuotient,
        Some(Opcode::URem) => UnsignedRemainder,
        Some(Opcode::ICmp) if instruction.operand(0).ty().is_int() => comparison(instruction),
        Some(Opcode::FDiv) => RoundedExactly,
        _ if instruction.callee_name().is_some_and(is_root) => RoundedExactly,
        _ if instruction.is_call() && !is_cheap_intrinsic(instruction) => Library,
        _ => Other,
    }
}

fn comparison(instruction: Value) -> statement::Opcode {
    statement::Opcode::Compare(match instruction.int_predicate() {
        Some(IntPredicate::EQ) => Comparison::Equal,
        Some(IntPredicate::NE) => Comparison::Unequal,
        Some(IntPredicate::SLT) => Comparison::Less,
        Some(IntPredicate::SLE) => Comparison::AtMost,
        Some(IntPredicate::SGT) => Comparison::Greater,
        Some(IntPredicate::SGE) => Comparison::AtLeast,
        Some(IntPredicate::ULT) => return statement::Opcode::Below,
        Some(IntPredicate::ULE) => return statement::Opcode::NotAbove,
        _ => return statement::Opcode::Other,
    })
}

/// An intrinsic that becomes an instruction or two.
fn is_cheap_intrinsic(call: Value) -> bool {
    let slow = ["llvm.exp", "llvm.log", "llvm.pow", "llvm.sin", "llvm.cos", "llvm.tan", "llvm.a", "llvm.mem"];
    intrinsic::is(call, "llvm.")
        && (intrinsic::is(call, "llvm.abs") || !slow.iter().any(|name| intrinsic::is(call, name)))
}
