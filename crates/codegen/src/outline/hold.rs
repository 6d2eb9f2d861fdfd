//! Takes fixed places out of memory for as long as a region runs, so that they become values like any scalar.

use super::duplicate;
use super::normalize::{SIMPLIFY, renormalize};
use crate::operator::Operator;
use accc_ir::program::{Holding, Place};
use accc_lift::intrinsic;
use accc_lift::nest::{Handles, chain, recognise_reduction};
use accc_llvm::{Builder, Machine, Module, Opcode, Type, Value, ValueMap};

/// A place with its operator, if it is to be a reduction.
pub struct Held {
    pub place: Place,
    operator: Option<Operator>,
}

/// The start and the end of a region's function.
struct Frame {
    token: Value,
    end: Value,
}

impl Frame {
    fn of(function: Value) -> Option<Self> {
        let instructions = function.instructions();
        let token = *instructions.iter().find(|call| call.calls_named(intrinsic::REGION))?;
        Some(Self { token, end: *instructions.iter().find(|end| end.is(Opcode::Return))? })
    }

    /// Sends the accesses of a place, or their copies in `map`, to a new slot. `start` gives its first value.
    fn move_to_stack(
        &self,
        place: &Place,
        handles: &Handles,
        map: &ValueMap,
        start: impl FnOnce(&Builder) -> Value,
    ) -> Value {
        let builder = Builder::after(self.token);
        let slot = builder.local(type_of(place, handles));
        slot.set_name(&intrinsic::value_name(&place.name));
        builder.store(start(&builder), slot);
        for access in place.accesses.iter().map(|&access| map.get(handles.accesses[access])) {
            access.set_operand(usize::from(access.is(Opcode::Store)), slot);
        }
        slot
    }
}

fn type_of(place: &Place, handles: &Handles) -> Type {
    handles.accesses[place.accesses[0]].accessed().expect("the access is plain").1
}

/// Keeps the places that can be held. Whether one is a reduction shows only once it is a value, so that is tried in a
/// copy of the function.
pub fn try_holding(
    module: &Module,
    function: Value,
    handles: &Handles,
    places: Vec<Place>,
    machine: &Machine,
) -> Vec<Held> {
    if places.is_empty() || Frame::of(function).is_none() {
        return Vec::new();
    }
    let (copy, map) = duplicate(module, function, "accc.trial");
    let frame = Frame::of(copy).expect("the original has a frame");
    let trace = |place: &Place| {
        let (ty, mut first) = (type_of(place, handles), None);
        let unknown = |builder: &Builder| *first.insert(builder.load(ty, map.get(handles.bases[place.base])));
        let slot = frame.move_to_stack(place, handles, &map, unknown);
        let (first, last) = (first.expect("the slot was filled"), Builder::before(frame.end));
        first.set_volatile(true);
        let arguments = [Value::i32(0), last.load(ty, slot)];
        [first, last.call_named(&format!("{}trial.{ty}", intrinsic::RESULT), Type::void(), &arguments)]
    };
    let traces: Vec<[Value; 2]> = places.iter().map(trace).collect();
    module.run_on(copy, SIMPLIFY, machine);
    let held = |(place, [first, result]): (Place, [Value; 2])| match place.holding {
        Holding::Value => Some(Held { place, operator: None }),
        Holding::Reduction => Some(Held { operator: Some(reduction_between(first, result)?), place }),
    };
    let held = places.into_iter().zip(traces).filter_map(held).collect();
    copy.erase_global();
    held
}

/// The operator, if all that is done with `first` is to fold values into it on its way to `result`.
fn reduction_between(first: Value, result: Value) -> Option<Operator> {
    let members = chain(first, |_| true);
    let mut results = members.iter().filter(|&&member| intrinsic::is(member, intrinsic::RESULT));
    let ends_there = members.contains(&result) && results.all(|&other| other == result);
    let (kind, signed) = recognise_reduction(first, &members).filter(|_| ends_there)?;
    Some(Operator { kind, signed, ty: first.ty() })
}

/// Afterwards the function must be lifted again.
pub fn hold(module: &Module, function: Value, handles: &Handles, held: &[Held], machine: &Machine) {
    let frame = Frame::of(function).expect("the places were tried");
    let (last, unchanged) = (Builder::before(frame.end), ValueMap::default());
    let address =
        |builder: &Builder, place: &Place| builder.offset(handles.bases[place.base], Value::i64(place.offset));
    let mut totals = Vec::new();
    for Held { place, operator } in held {
        let ty = type_of(place, handles);
        let start =
            |builder: &Builder| operator.map_or_else(|| builder.load(ty, address(builder, place)), Operator::identity);
        let slot = frame.move_to_stack(place, handles, &unchanged, start);
        match *operator {
            None => drop(last.store(last.load(ty, slot), address(&last, place))),
            Some(operator) => {
                let builder =
                    Builder::before(intrinsic::first_region_reduction(frame.end.block()).unwrap_or(frame.end));
                totals.push((
                    place,
                    operator,
                    operator.combine(&builder, frame.token, builder.load(ty, slot), operator.identity()),
                ));
            }
        }
    }
    for (place, operator, total) in totals {
        // A place that no iteration touched may be behind a null pointer.
        let bits = |value: Value| {
            last.cast(Opcode::BitCast, value, Type::int(operator.ty.float_bits().unwrap_or_else(|| operator.ty.bits())))
        };
        let is_touched = last.not(last.equal(bits(total), bits(operator.identity())));
        last.when(is_touched, || operator.update(&last, address(&last, place), total));
    }
    renormalize(module, function, machine);
}
