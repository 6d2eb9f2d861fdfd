//! Reading and editing instructions.

use crate::sys::prelude::LLVMMetadataRef;
use crate::sys::{core::*, debuginfo::*};
use crate::{
    AtomicOrdering, Block, Builder, FloatPredicate, IntPredicate, Node, Opcode, Type, Value, context, raw_context,
};
use inkwell::values::{AsValueRef, FastMathFlags};

/// Bits for [`Value::add_fast_math`].
pub mod fast_math {
    pub const REASSOCIATE: u32 = 1;
    pub const NO_NANS: u32 = 2;
    pub const NO_INFINITIES: u32 = 4;
    pub const NO_SIGNED_ZEROS: u32 = 8;
    pub const RECIPROCAL: u32 = 16;
    pub const CONTRACT: u32 = 32;
    pub const APPROXIMATE: u32 = 64;
}

impl Value {
    /// The operation of an instruction or constant expression.
    pub fn opcode(self) -> Option<Opcode> {
        if self.is_instruction() {
            return Some(self.instruction().get_opcode());
        }
        // SAFETY: it is a live constant expression.
        self.is_constant_expression().then(|| unsafe { LLVMGetConstOpcode(self.0) }.into())
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn block(self) -> Block {
        Block::of(self.instruction().get_parent().expect("the instruction is not erased"))
    }

    /// The function that holds an instruction or argument.
    pub fn function(self) -> Value {
        // SAFETY: it is a live argument.
        if self.is_argument() { Self(unsafe { LLVMGetParamParent(self.0) }) } else { self.block().function() }
    }

    pub fn next(self) -> Option<Value> {
        self.instruction().get_next_instruction().map(Self::of)
    }

    pub fn previous(self) -> Option<Value> {
        self.instruction().get_previous_instruction().map(Self::of)
    }

    /// Takes an instruction out of its function for good. Whatever still uses it gets an undefined value.
    ///
    /// Its memory is kept, so a list that was made earlier may still ask what it is: it has no users, and its operands are
    /// undefined.
    pub fn erase(self) {
        if self.is_erased() {
            return;
        }
        if !self.ty().is_void() {
            self.replace_uses(self.ty().undefined());
        }
        for (index, operand) in self.operands().into_iter().enumerate() {
            self.set_operand(index, operand.ty().undefined());
        }
        self.instruction().remove_from_basic_block();
    }

    pub fn is_erased(self) -> bool {
        self.instruction().get_parent().is_none()
    }

    /// Deletes an instruction, giving its users `value`.
    pub fn replace_with(self, value: Value) {
        self.replace_uses(value);
        self.erase();
    }

    pub fn move_before(self, other: Value) {
        Builder::before(other).take(self);
    }

    pub fn is_call(self) -> bool {
        matches!(self.opcode(), Some(Opcode::Call | Opcode::Invoke))
    }

    /// What a call calls: a function, a pointer or inline assembly.
    pub fn callee(self) -> Option<Value> {
        // SAFETY: it is a live call or invoke.
        self.is_call().then(|| Self(unsafe { LLVMGetCalledValue(self.0) }))
    }

    /// The name of the function that this calls directly.
    pub fn callee_name(self) -> Option<String> {
        self.callee().filter(|callee| callee.is_function()).map(Self::name)
    }

    pub fn calls_named(self, name: &str) -> bool {
        self.callee_name().is_some_and(|callee| callee == name)
    }

    pub fn call_type(self) -> Type {
        Type::of(self.call_site().get_called_fn_type())
    }

    pub fn arguments(self) -> Vec<Value> {
        (0..self.call_site().count_arguments() as usize).map(|index| self.operand(index)).collect()
    }

    pub fn allocated_type(self) -> Type {
        Type::of(self.instruction().get_allocated_type().expect("it is an alloca"))
    }

    /// The type that a `getelementptr` indexes.
    pub fn indexed_type(self) -> Type {
        assert!(self.is(Opcode::GetElementPtr), "{self} is no getelementptr");
        // SAFETY: it is a live `getelementptr`. inkwell takes only the instruction, not the constant expression.
        Type(unsafe { LLVMGetGEPSourceElementType(self.0) })
    }

    /// The address and the type of what a load, store or atomic operation touches.
    pub fn accessed(self) -> Option<(Value, Type)> {
        match self.opcode()? {
            Opcode::Load => Some((self.operand(0), self.ty())),
            Opcode::Store => Some((self.operand(1), self.operand(0).ty())),
            Opcode::AtomicRMW | Opcode::AtomicCmpXchg => Some((self.operand(0), self.operand(1).ty())),
            _ => None,
        }
    }

    pub fn is_volatile(self) -> bool {
        self.is_instruction() && self.instruction().get_volatile().unwrap_or(false)
    }

    pub fn set_volatile(self, volatile: bool) {
        self.instruction().set_volatile(volatile).expect("it accesses memory");
    }

    pub fn ordering(self) -> AtomicOrdering {
        if self.is(Opcode::AtomicCmpXchg) {
            // SAFETY: it is a live `cmpxchg`.
            return unsafe { LLVMGetCmpXchgSuccessOrdering(self.0) }.into();
        }
        self.instruction().get_atomic_ordering().expect("it accesses memory")
    }

    pub fn is_atomic(self) -> bool {
        match self.opcode() {
            Some(Opcode::AtomicRMW | Opcode::AtomicCmpXchg) => true,
            Some(Opcode::Load | Opcode::Store) => self.ordering() != AtomicOrdering::NotAtomic,
            _ => false,
        }
    }

    /// Whether an atomic access orders other accesses too.
    pub fn is_ordered(self) -> bool {
        assert!(self.is_atomic());
        self.ordering() != AtomicOrdering::Monotonic
    }

    /// Makes a load or store atomic, with no ordering.
    pub fn set_atomic(self) {
        assert!(self.is(Opcode::Load) || self.is(Opcode::Store));
        self.instruction().set_atomic_ordering(AtomicOrdering::Monotonic).expect("any access may be monotonic");
    }

    /// Limits an atomic operation or fence to a synchronisation scope such as NVPTX's `device`.
    pub fn set_scope(self, scope: &str) {
        assert!(self.is_atomic() || self.is(Opcode::Fence));
        // SAFETY: it is a live atomic instruction, and LLVM copies `scope.len()` bytes.
        unsafe {
            let scope = LLVMGetSyncScopeID(raw_context(), scope.as_ptr().cast(), scope.len());
            LLVMSetAtomicSyncScopeID(self.0, scope);
        }
    }

    pub fn atomic_operation(self) -> crate::AtomicRMWBinOp {
        self.instruction().get_atomic_rmw_bin_op().expect("it is an atomicrmw")
    }

    pub fn int_predicate(self) -> Option<IntPredicate> {
        if self.is_instruction() { self.instruction().get_icmp_predicate() } else { None }
    }

    pub fn float_predicate(self) -> Option<FloatPredicate> {
        if self.is_instruction() { self.instruction().get_fcmp_predicate() } else { None }
    }

    fn can_wrap(self) -> bool {
        self.is_instruction() && matches!(self.opcode(), Some(Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::Shl))
    }

    pub fn has_no_signed_wrap(self) -> bool {
        self.can_wrap() && self.instruction().get_no_signed_wrap_flag().expect("it can wrap")
    }

    /// Sets `nsw` if this is arithmetic that can have it.
    pub fn set_no_signed_wrap(self, promised: bool) -> Self {
        if self.can_wrap() {
            self.instruction().set_no_signed_wrap_flag(promised).expect("it can wrap");
        }
        self
    }

    /// Adds [`fast_math`] flags if this instruction can have them. The C API cannot take one away.
    pub fn add_fast_math(self, flags: u32) {
        if self.is_instruction() && self.instruction().can_use_fast_math_flags() {
            self.instruction().set_fast_math_flags(FastMathFlags::from_bits_retain(flags)).expect("it can have them");
        }
    }

    /// A phi's values, each with the block that it comes from, in the order of its operands.
    pub fn incoming(self) -> Vec<(Value, Block)> {
        // SAFETY: it is a live phi with that many edges. inkwell would read the block, which an erased phi may outlive.
        let from = |index| Block(unsafe { LLVMGetIncomingBlock(self.0, index) });
        (0..self.phi().count_incoming()).map(|index| (self.operand(index as usize), from(index))).collect()
    }

    pub fn incoming_from(self, block: Block) -> Option<Value> {
        self.incoming().into_iter().find(|&(_, from)| from == block).map(|(value, _)| value)
    }

    pub fn add_incoming(self, value: Value, block: Block) {
        self.phi().add_incoming(&[(&value.basic(), block.basic())]);
    }

    pub fn successors(self) -> Vec<Block> {
        assert!(self.instruction().is_terminator(), "{self} is no terminator");
        // SAFETY: it is a live terminator, and each index is below its count.
        unsafe { (0..LLVMGetNumSuccessors(self.0)).map(|index| Block(LLVMGetSuccessor(self.0, index))).collect() }
    }

    /// Whether it is a stack slot whose size is a constant.
    pub fn is_fixed_slot(self) -> bool {
        self.is(Opcode::Alloca) && self.operand(0).is_constant()
    }

    /// Each case of a `switch` with its target. The default is the first of its successors.
    pub fn cases(self) -> Vec<(Value, Block)> {
        assert!(self.is(Opcode::Switch), "{self} is no switch");
        // SAFETY: it is a live `switch`, and each successor but the first has a value.
        let value = |index: u32| Self(unsafe { LLVMGetSwitchCaseValue(self.0, index) });
        (1..).map(value).take(self.successors().len() - 1).zip(self.successors().into_iter().skip(1)).collect()
    }

    /// The condition of a two-way branch, whose first successor is taken when it holds.
    pub fn condition(self) -> Option<Value> {
        let conditional = self.is_instruction() && self.instruction().is_conditional().unwrap_or(false);
        conditional.then(|| self.operand(0))
    }

    pub fn metadata(self, kind: &str) -> Option<Node> {
        self.instruction().get_metadata(context().get_kind_id(kind)).map(|node| Node(Self::of(node)))
    }

    pub fn set_metadata(self, kind: &str, node: Option<Node>) {
        let (instruction, kind) = (self.instruction(), context().get_kind_id(kind));
        match node {
            Some(node) => {
                instruction.set_metadata(node.0.basic_or_metadata().into_metadata_value(), kind).expect("it is a node")
            }
            // SAFETY: it is a live instruction, and null stands for no node.
            None => unsafe { LLVMSetMetadata(instruction.as_value_ref(), kind, std::ptr::null_mut()) },
        }
    }

    /// Gives a loop's back edge hints such as `llvm.loop.unroll.count`, in place of any that it had.
    pub fn set_loop_hints(self, hints: &[Node]) {
        let mut operands: Vec<LLVMMetadataRef> = hints.iter().map(|hint| hint.raw()).collect();
        // SAFETY: the operands are metadata of this context. The placeholder is freed as it is replaced, and not used
        // after that.
        let node = unsafe {
            let placeholder = LLVMTemporaryMDNode(raw_context(), std::ptr::null_mut(), 0);
            operands.insert(0, placeholder);
            let node = LLVMMDNodeInContext2(raw_context(), operands.as_mut_ptr(), operands.len());
            LLVMMetadataReplaceAllUsesWith(placeholder, node);
            Node::from_raw(node)
        };
        self.set_metadata("llvm.loop", node);
    }
}
