//! Device memory that the runtime allocates for one launch, in proportion to its gangs and threads.

use accc_llvm::{Builder, Type, Value};

/// A number of bytes that is known at launch: a constant, times a kernel parameter if there is one.
#[derive(Clone, Copy)]
pub struct Bytes {
    factor: u64,
    parameter: Option<usize>,
}

impl Bytes {
    /// `count` elements of `size` bytes, if `count` is a constant or a parameter.
    pub fn new(count: Value, size: u64) -> Option<Self> {
        match count.as_int() {
            Some(count) => Some(Self::fixed(count as u64 * size)),
            None if count.is_argument() => Some(Self {
                factor: size,
                parameter: count.function().parameters().iter().position(|&other| other == count),
            }),
            None => None,
        }
    }

    pub fn fixed(bytes: u64) -> Self {
        Self { factor: bytes, parameter: None }
    }

    pub fn constant(self) -> Option<u64> {
        self.parameter.is_none().then_some(self.factor)
    }

    /// Rounded up, so that the next array is aligned too.
    pub fn padded(self, builder: &Builder, arguments: &[Value]) -> Value {
        let count = self.parameter.map_or(Value::i64(1), |index| builder.resize(arguments[index], Type::i64(), false));
        builder.and(builder.add(builder.mul(count, Value::i64(self.factor as i64)), Value::i64(15)), Value::i64(-16))
    }
}

/// A row of arrays, each with one element for every gang or for every thread.
#[derive(Default)]
pub struct Scratch {
    arrays: Vec<(Bytes, bool)>,
}

impl Scratch {
    /// Adds an array. Returns its address in the kernel and the distance between its elements.
    pub fn reserve(
        &mut self,
        builder: &Builder,
        bytes: Bytes,
        per_thread: bool,
        [gangs, threads]: [Value; 2],
    ) -> [Value; 2] {
        let parameters = builder.function().parameters();
        let per_gang = builder
            .add(self.total(builder, false, &parameters), builder.mul(self.total(builder, true, &parameters), threads));
        self.arrays.push((bytes, per_thread));
        let start = parameters[std::mem::offset_of!(accc_abi::ArgumentHeader, scratch) / 8];
        [builder.offset(start, builder.mul(per_gang, gangs)), bytes.padded(builder, &parameters)]
    }

    /// What one gang or one thread needs, given the kernel's arguments.
    pub fn total(&self, builder: &Builder, per_thread: bool, arguments: &[Value]) -> Value {
        let sizes = self.arrays.iter().filter(|&&(_, each_thread)| each_thread == per_thread);
        sizes.fold(Value::i64(0), |sum, (bytes, _)| builder.add(sum, bytes.padded(builder, arguments)))
    }
}
