//! The records that describe an object's device code, and the constructor that registers them.

use super::{Stubs, linked};
use crate::kernel::descriptor_name;
use crate::record::{self, fields, word};
use accc_abi::{Image, Import, Kernel, Layout, Range, targets};
use accc_ir::ConstructId;
use accc_ir::options::Options;
use accc_llvm::{Builder, Linkage, Module, Type, Value};
use std::mem::offset_of;

pub struct KernelCode {
    pub name: String,
    pub construct: ConstructId,
    pub line: u32,
    pub layout: Layout,
    pub flags: u64,
    pub max_threads: u64,
    pub per_thread: [u64; 3],
    /// The names of its entries in the host module.
    pub cpu: String,
    pub emulated: String,
}

#[derive(Default)]
pub struct DeviceCode {
    pub kernels: Vec<KernelCode>,
    /// How many [`define_images`] will be asked for.
    pub image_count: usize,
    pub carried: Option<accc_device::Carried>,
    pub imports: Vec<accc_device::Import>,
    pub import_table: String,
    /// The host names of the routines that this file defines for others, and of those that it needs.
    pub provides: Vec<String>,
    pub needs: Vec<String>,
    pub emulated_ranges: Vec<String>,
}

/// Stands for a routine's GPU code when objects are linked, so that a missing one is a link error.
const ROUTINE_PREFIX: &str = "__accc_routine_";

/// The list of a module's images, which another module defines.
const IMAGES: &str = "accc.images";

fn routine_marker(module: &Module, name: &str) -> Value {
    module.add_variable(&format!("{ROUTINE_PREFIX}{name}"), Type::i8(), 0)
}

pub(super) fn define_routine_marker(module: &Module, name: &str) {
    let marker = routine_marker(module, name);
    marker.set_initializer(Some(Type::i8().zero()));
    marker.set_linkage(Linkage::WeakODR);
}

pub fn register(module: &Module, file: &str, code: &DeviceCode, stubs: &Stubs<'_>, options: &Options) {
    let find = |name: &str| module.function(name).or_else(|| module.variable(name)).unwrap_or(Value::null());
    let array = |entries: Vec<Value>| module.define("accc.list", Value::structure(&entries), true);
    let import = |import: &accc_device::Import| {
        let (host, name) = (find(&import.symbol), module.string(&import.name));
        record::constant::<Import>(fields!(Import {
            kind: word(import.kind as u64),
            host: host,
            bytes: word(import.bytes),
            name: name
        }))
    };
    let range = |name: &String| {
        record::constant::<Range>(fields!(Range {
            start: find(name).in_address_space(0),
            bytes: word(module.size_of(find(name).value_type()))
        }))
    };
    let on_gpu = |names: &[String]| if options.targets & targets::GPU == 0 { Vec::new() } else { names.to_vec() };
    let (provides, needs) = (on_gpu(&code.provides), on_gpu(&code.needs));
    let symbols = |names: &[String]| {
        names.iter().map(|name| module.string(&accc_device::routine_symbol(name))).collect::<Vec<_>>()
    };
    provides.iter().for_each(|name| define_routine_marker(module, name));
    let descriptor = record::constant::<accc_abi::Module>(fields!(accc_abi::Module {
        version: word(accc_abi::VERSION),
        file: module.string(file),
        targets: word(options.targets),
        flags: word(options.module_flags),
        images: if code.image_count == 0 { Value::null() } else { declare_images(module) },
        image_count: word(code.image_count),
        provides: array(symbols(&provides)),
        provide_count: word(provides.len()),
        needs: array([symbols(&needs), needs.iter().map(|name| routine_marker(module, name)).collect()].concat()),
        need_count: word(needs.len()),
        imports: array(code.imports.iter().map(import).collect()),
        import_count: word(code.imports.len()),
        import_table: module.string(&code.import_table),
        emulated_import_table: find(&code.import_table),
        emulated_ranges: array(code.emulated_ranges.iter().map(range).collect()),
        emulated_range_count: word(code.emulated_ranges.len()),
        linked: code.carried.as_ref().map_or(Value::null(), |carried| linked::reference(module, carried)),
        carried: code.carried.as_ref().map_or(Value::null(), |carried| linked::carry(module, carried)),
    }));
    let descriptor = module.define("accc.module", descriptor, false);
    code.carried.iter().for_each(|carried| linked::publish(module, carried, descriptor));
    for kernel in &code.kernels {
        let fixed = fields!(Kernel {
            module: descriptor,
            site: stubs.sites[&kernel.construct],
            name: module.string(&kernel.name),
            line: word(kernel.line),
            layout: word(kernel.layout as u64),
            flags: word(kernel.flags),
            max_threads: word(kernel.max_threads),
            emulated: find(&kernel.emulated),
            cpu: find(&kernel.cpu),
        });
        let per_thread = kernel
            .per_thread
            .into_iter()
            .enumerate()
            .map(|(axis, size)| (offset_of!(Kernel, per_thread) + 8 * axis, word(size)));
        let record = module.define(
            "accc.kernel",
            record::constant::<Kernel>(&fixed.iter().copied().chain(per_thread).collect::<Vec<_>>()),
            false,
        );
        if let Some(declared) = module.variable(&descriptor_name(&kernel.name)) {
            declared.replace_uses(record);
            declared.erase_global();
        }
    }
    run_at(module, "llvm.global_ctors", accc_abi::REGISTER, descriptor, &stubs.start_up);
    run_at(module, "llvm.global_dtors", accc_abi::UNREGISTER, descriptor, &[]);
}

fn declare_images(module: &Module) -> Value {
    module.add_variable(IMAGES, Type::i8(), 0)
}

/// Defines the list that [`register`] declared. Empty cubins, which suit no GPU, fill it up to `count`.
pub fn define_images(module: &Module, mut images: Vec<accc_device::Image>, count: usize) {
    let empty = || accc_device::Image { capability: 0, binary: true, bytes: Vec::new(), spills: Vec::new() };
    images.resize_with(count, empty);
    let list = image_records(module, &images);
    list.set_name(IMAGES);
    list.set_linkage(Linkage::External);
}

pub(super) fn image_records(module: &Module, images: &[accc_device::Image]) -> Value {
    let image = |image: &accc_device::Image| {
        let data = module.define("accc.image", Value::bytes(&image.bytes), true);
        data.set_alignment(16);
        record::constant::<Image>(fields!(Image {
            capability: word(image.capability),
            binary: word(image.binary),
            data: data,
            bytes: word(image.bytes.len())
        }))
    };
    module.define("accc.list", Value::structure(&images.iter().map(image).collect::<Vec<_>>()), true)
}

/// Adds a constructor that runs before the program's own, or a destructor that runs after them.
fn run_at(module: &Module, list: &str, entry_point: &str, descriptor: Value, then: &[Value]) {
    const EARLIEST: i64 = 101;
    let function = module.add_function(&format!("accc.{entry_point}"), Type::void().function(&[]));
    function.set_linkage(Linkage::Internal);
    let builder = Builder::at_end(function.append_block(""));
    builder.call_named(entry_point, Type::void(), &[descriptor]);
    for &step in then {
        builder.call(step, &[]);
    }
    builder.finish(None);

    let own = Value::structure(&[Value::i32(EARLIEST), function, Value::null()]);
    let mut entries = module.variable(list).and_then(Value::initializer).map(Value::operands).unwrap_or_default();
    entries.insert(0, own);
    module.variable(list).into_iter().for_each(Value::erase_global);
    module.define(list, own.ty().constant_array(&entries), false).set_linkage(Linkage::Appending);
}
