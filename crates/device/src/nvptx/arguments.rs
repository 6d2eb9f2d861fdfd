//! Passes a large struct by its address, and lets the callee make the copy.
//!
//! PTX passes a struct by value a word at a time, so a call with some kilobytes of them is thousands of instructions.

use accc_llvm::{Builder, Linkage, Module, Place, Value};

/// A struct of more bytes is passed by address.
const LARGE_STRUCT: u64 = 512;

/// Gives each function with such parameters a twin for this module's calls. Other files still call the original.
///
/// This must come before LLVM infers attributes, since those of a copy do not hold for the caller's object.
pub(super) fn pass_large_structs_by_address(module: &Module) {
    for function in module.definitions() {
        let large = large_parameters(module, function);
        let calls: Vec<Value> =
            function.calls().into_iter().filter(|call| call.call_type() == function.value_type()).collect();
        if large.is_empty() || calls.is_empty() || function.value_type().is_variadic() {
            continue;
        }
        let twin = move_body_to_twin(module, function);
        for &(index, bytes) in &large {
            copy_on_entry(twin, index, bytes);
        }
        for call in calls.into_iter().chain([forward(function, twin)]) {
            call.set_operand(call.operand_count() - 1, twin);
            large.iter().for_each(|&(index, _)| call.remove_attribute(Place::Parameter(index), "byval"));
            call.remove_attribute(Place::Function, "memory");
        }
        if function.is_local() && function.users().is_empty() {
            function.erase_global();
        }
    }
}

/// The index and the size of each.
fn large_parameters(module: &Module, function: Value) -> Vec<(usize, u64)> {
    let sized = |index| Some((index, module.size_of(function.attribute_type(Place::Parameter(index), "byval")?)));
    (0..function.parameters().len()).filter_map(sized).filter(|&(_, bytes)| bytes > LARGE_STRUCT).collect()
}

fn move_body_to_twin(module: &Module, function: Value) -> Value {
    let twin = module.add_function(&format!("{}__accc_by_address", function.name()), function.value_type());
    twin.set_linkage(Linkage::Internal);
    function.places().into_iter().for_each(|place| twin.copy_attributes(function, place));
    twin.remove_attribute(Place::Function, "memory");
    function.blocks().into_iter().for_each(|block| block.move_to(twin));
    function.parameters().into_iter().zip(twin.parameters()).for_each(|(old, new)| old.replace_uses(new));
    twin.adopt_locations(module, function);
    twin
}

fn copy_on_entry(twin: Value, index: usize, bytes: u64) {
    let (place, original) = (Place::Parameter(index), twin.parameters()[index]);
    let ty = twin.attribute_type(place, "byval").expect("the parameter is a struct by value");
    let alignment = twin.attribute_number(place, "align").unwrap_or(1) as u32;
    twin.remove_attribute(place, "byval");
    let builder = Builder::before(twin.entry().start());
    let copy = builder.local(ty);
    copy.set_alignment(copy.alignment().max(alignment));
    original.replace_uses(copy);
    builder.copy_bytes(copy, original, Value::i64(bytes as i64), alignment);
}

/// Makes the body of `function` a call of `twin`, and returns the call.
fn forward(function: Value, twin: Value) -> Value {
    function.clear_metadata();
    let builder = Builder::at_end(function.append_block("entry"));
    let call = builder.call(twin, &function.parameters());
    for place in (0..function.parameters().len()).map(Place::Parameter).chain([Place::Return]) {
        call.copy_attributes(function, place);
    }
    builder.finish((!call.ty().is_void()).then_some(call));
    call
}
