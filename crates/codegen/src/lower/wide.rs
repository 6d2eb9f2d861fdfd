//! Merges the accesses of a thread's neighbouring iterations into single ones of up to 16 bytes.

use super::body::{Body, Position};
use accc_llvm::{Builder, Module, Opcode, Type, Value};

/// The loads and stores of a body that move on by their own size in each iteration.
pub struct Streams {
    pub accesses: Vec<Value>,
    /// How many iterations share one access.
    pub run: u64,
}

fn parts(access: Value) -> (Value, Type) {
    access.accessed().expect("it is a load or a store")
}

impl Streams {
    /// `None` unless each access is an ordinary one, of a number.
    pub fn new(accesses: Vec<Value>, run: u64) -> Option<Self> {
        let is_plain = |&access: &Value| {
            let is_number = |(_, ty): (Value, Type)| ty.is_float() || (ty.is_int() && ty.bits() % 8 == 0);
            matches!(access.opcode(), Some(Opcode::Load | Opcode::Store))
                && !access.is_volatile()
                && !access.is_atomic()
                && is_number(parts(access))
        };
        accesses.iter().all(is_plain).then_some(Self { accesses, run })
    }

    /// Whether each merged access is aligned in the run that starts at `positions`, and so in all later runs.
    pub fn are_aligned(&self, module: &Module, builder: &Builder, body: &Body, positions: &[Position]) -> Value {
        let excess = |&access: &Value| {
            let (address, ty) = parts(access);
            let address = builder.address(body.value_at(builder, address, positions));
            builder.and(address, Value::i64((self.run * module.size_of(ty)) as i64 - 1))
        };
        builder.is_zero(self.accesses.iter().map(excess).fold(Value::i64(0), |all, one| builder.or(all, one)))
    }
}

/// Replaces the copies of one access in a run of iterations, which stand together in their order. Returns what the loads
/// have become.
pub fn merge(module: &Module, copies: &[Value]) -> Vec<Value> {
    let (first, (address, ty)) = (copies[0], parts(copies[0]));
    let (builder, vector) = (Builder::before(copies[copies.len() - 1]).located_as(first), ty.vector(copies.len()));
    let (merged, elements) = if first.is(Opcode::Load) {
        let load = builder.load(vector, address);
        // LLVM takes apart a load whose only users pick elements.
        let whole = builder.freeze(load);
        (load, (0..copies.len()).map(|index| builder.element(whole, index)).collect())
    } else {
        let add = |whole, (index, store): (usize, &Value)| builder.with_element(whole, index, store.operand(0));
        (builder.store(copies.iter().enumerate().fold(vector.undefined(), add), address), Vec::new())
    };
    merged.set_alignment(module.size_of(vector) as u32);
    merged.set_metadata("invariant.load", first.metadata("invariant.load"));
    copies.iter().zip(&elements).for_each(|(load, &element)| load.replace_uses(element));
    copies.iter().for_each(|copy| copy.erase());
    elements
}
