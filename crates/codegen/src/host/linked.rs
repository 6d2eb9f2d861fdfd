//! Both halves of inlining across files: the bitcode in an object, and the images that the link adds for it.
//!
//! They meet through hidden symbols. The object's reference is weak, and stays null under any other linker.

use super::register::{define_routine_marker, image_records};
use crate::record::{self, fields, word};
use accc_abi::{CudaImage, Linked};
use accc_device::{CARRIED_SECTION, Carried, CudaCallers, Image};
use accc_llvm::{Linkage, Module, Type, Value};

fn hidden(module: &Module, name: &str, ty: Type) -> Value {
    let variable = module.variable(name).unwrap_or_else(|| module.add_variable(name, ty, 0));
    variable.hide();
    variable
}

/// What [`accc_abi::Module::linked`] holds.
pub(super) fn reference(module: &Module, carried: &Carried) -> Value {
    let linked = hidden(module, &carried.linked_symbol(), Type::i8());
    linked.set_linkage(Linkage::ExternalWeak);
    linked
}

/// Puts the bitcode in its section.
pub(super) fn carry(module: &Module, carried: &Carried) -> Value {
    let data = module.define("accc.carried", Value::bytes(&carried.encode()), true);
    data.set_section(CARRIED_SECTION);
    data.set_alignment(1);
    data
}

/// Lets the link name the module's record. Two objects that carry the same code may both do so.
pub(super) fn publish(module: &Module, carried: &Carried, descriptor: Value) {
    let alias = module.add_alias(&carried.module_symbol(), descriptor);
    alias.set_linkage(Linkage::WeakAny);
    alias.hide();
}

/// Defines the record of `user`, whose `images` hold the routines of `providers`.
pub fn define_linked(module: &Module, user: &Carried, providers: &[&Carried], images: &[Image]) {
    define_record(module, user, providers, image_records(module, images), images.len());
}

/// Defines the records of the objects that call CUDA functions, and what says that those functions exist. `finder` is
/// the symbol of [`CudaImage::find`].
pub fn define_linked_with_cuda(module: &Module, callers: &CudaCallers<'_>, finder: &str) {
    callers.functions.iter().for_each(|function| define_routine_marker(module, function));
    for (index, user) in callers.objects[..callers.count].iter().enumerate() {
        let found = record::constant::<CudaImage>(fields!(CudaImage {
            find: hidden(module, finder, Type::i8()),
            suffix: module.string(&CudaCallers::suffix(index)),
        }));
        let image = record::constant::<accc_abi::Image>(fields!(accc_abi::Image {
            binary: word(accc_abi::CUDA_IMAGE),
            data: module.define("accc.image", found, true),
        }));
        let others: Vec<&Carried> = callers.objects.iter().copied().filter(|other| other != user).collect();
        define_record(module, user, &others, module.define("accc.list", image, true), 1);
    }
}

fn define_record(module: &Module, user: &Carried, providers: &[&Carried], images: Value, image_count: usize) {
    let providers: Vec<Value> = providers.iter().map(|it| hidden(module, &it.module_symbol(), Type::i8())).collect();
    let record = record::constant::<Linked>(fields!(Linked {
        images: images,
        image_count: word(image_count),
        providers: module.define("accc.list", Value::structure(&providers), true),
        provider_count: word(providers.len()),
    }));
    hidden(module, &user.linked_symbol(), record.ty()).set_initializer(Some(record));
}
