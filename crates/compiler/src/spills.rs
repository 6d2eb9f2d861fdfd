//! The part of `-Minfo` that only `ptxas` knows: which kernels spill registers, and what the user can do about it.

use accc_codegen::host::{DeviceCode, KernelCode};
use accc_device::{Image, Spill};
use accc_ir::options::Options;
use accc_ir::program::Program;

/// A few spilled values cost less than any cure.
const NOTABLE_BYTES: u64 = 32;
const LARGE_BYTES: u64 = 256;
/// Registers are handed out in multiples of this.
const GRANULE: u64 = 8;
/// What a thread can have on any GPU.
const MOST_REGISTERS: u64 = 255;
/// What the threads of a gang share.
const GANG_REGISTERS: u64 = 1 << 16;

/// What the advice needs to know of a file, kept until `ptxas` has ended.
pub struct SpillAdvice {
    kernels: Vec<Kernel>,
    max_registers: Option<u64>,
}

struct Kernel {
    name: String,
    function: String,
    line: u32,
    max_threads: u64,
}

impl SpillAdvice {
    pub fn new(program: &Program, code: &DeviceCode, options: &Options) -> Self {
        let kernel = |kernel: &KernelCode| Kernel {
            name: kernel.name.clone(),
            function: program.constructs[kernel.construct].function.clone(),
            line: kernel.line,
            max_threads: kernel.max_threads,
        };
        let max_registers = options.gpu.max_registers.map(u64::from);
        Self { kernels: code.kernels.iter().map(kernel).collect(), max_registers }
    }

    pub fn remarks(&self, images: &[Image]) -> String {
        let (mut text, mut last_function) = (String::new(), None);
        for kernel @ Kernel { name, function, line, .. } in &self.kernels {
            let spills = images.iter().flat_map(|image| &image.spills).filter(|spill| spill.kernel == *name);
            let worst = spills.filter(|spill| spill.bytes >= NOTABLE_BYTES).max_by_key(|spill| spill.bytes);
            let Some(spill @ Spill { bytes, registers, .. }) = worst else { continue };
            let Some(cure) = cure(kernel, spill, self.max_registers) else { continue };
            if last_function.replace(function) != Some(function) {
                text += &format!("{function}:\n");
            }
            text += &format!(
                "{line:7}, Kernel spills {bytes} bytes to local memory, with {registers} registers a thread\n"
            );
            text += &format!("{:9}Help: {cure}\n", "");
        }
        text
    }
}

/// `None` where `ptxas` could have had more registers, and chose a small spill so that more threads fit.
fn cure(kernel: &Kernel, spill: &Spill, max_registers: Option<u64>) -> Option<&'static str> {
    if max_registers.is_some_and(|limit| spill.registers >= limit) {
        Some("raise or remove `-gpu=maxregcount`")
    } else if spill.registers + GRANULE > GANG_REGISTERS / kernel.max_threads
        && spill.registers + GRANULE < MOST_REGISTERS
    {
        Some("a smaller gang leaves each thread more registers, so lower or remove `vector_length` and `num_workers`")
    } else {
        let is_forced = spill.registers + GRANULE >= MOST_REGISTERS || spill.bytes >= LARGE_BYTES;
        is_forced.then_some(
            "split the loop's body into several loops, or unroll less, so that fewer values are needed at once",
        )
    }
}
