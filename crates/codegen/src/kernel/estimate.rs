//! What the host works out just before a launch: sizes, trip counts, and the checks that parallelism rests on.

use super::checks::all_hold;
use super::pieces::Piece;
use crate::evaluate::{Evaluator, View};
use crate::outline::Template;
use accc_ir::LoopId;
use accc_ir::nest::Nest;
use accc_ir::schedule::{Bins, Extent, Kernel, Plan, PrivatizedAtomics, Size, TripLimit};
use accc_lift::intrinsic;
use accc_lift::nest::{Handles, Parameter};
use accc_llvm::{Builder, Flow, IntPredicate, Module, Opcode, Type, Value, ValueMap};
use accc_machine::atomics::MOST_COPIES;
use std::collections::HashSet;

/// The fields of an [`accc_abi::Launch`] that follow from the schedule.
pub struct Estimate {
    pub gangs: [Value; 3],
    pub workers: Value,
    pub lanes: Value,
    pub extents: [Value; 3],
    pub inner_extent: Value,
    /// Whether the version's checks and limits hold.
    pub applies: Value,
}

const UNKNOWN: i64 = -1;

/// `(i32 version, i32 index, i32 usable, i64 elements, i64 copies)`, at the start of a kernel: what the launch found for
/// one of its privatised atomics.
pub const BINS_AT_LAUNCH: &str = "accc.bins_at_launch";

impl Estimate {
    pub fn one_thread() -> Self {
        let one = Value::i64(1);
        let applies = Value::bool(true);
        Self { gangs: [one; 3], workers: one, lanes: one, extents: [one; 3], inner_extent: one, applies }
    }
}

/// A launcher whose pieces are known, and still in place.
pub struct Launcher<'a> {
    pub module: &'a Module,
    pub template: &'a Template,
    pub nest: &'a Nest,
    pub handles: &'a Handles,
    pub flow: Flow,
    /// The loads that an estimate may repeat.
    pub estimable: HashSet<Value>,
}

impl Launcher<'_> {
    /// One for each version of the piece's plan, or with none, for one thread.
    pub fn estimate(&self, plan: Option<&Plan>, piece: &Piece) -> Vec<Estimate> {
        let builder = Builder::before(piece.blocks[0].predecessors()[0].terminator());
        let arguments = builder.function().parameters();
        let available = |value: Value| self.is_computed_before(value, piece);
        let evaluator =
            |view| Evaluator::new(self.module, &builder, self.nest, self.handles, view).with_available(&available);
        let mut on_host =
            evaluator(View::Estimate(&self.estimable)).with_parameters(host_view(&builder, self.template, &arguments));
        size_private_memory(&mut on_host, piece);
        let Some(plan) = plan else { return vec![Estimate::one_thread()] };
        let is_inside = |id: LoopId| plan.root.is_none_or(|root| self.nest.within(Some(id), root));
        let holders =
            self.nest.loops.ids().filter(|&id| is_inside(id) && self.nest.children(Some(id)).next().is_some());
        holders.for_each(|id| on_host.assume_middle_iteration(id));

        let on_device = evaluator(View::Device(arguments[0]));
        let mut estimator = Estimator { builder: &builder, nest: self.nest, on_host, on_device };
        for (version, kernel) in plan.versions.iter().enumerate() {
            for (index, atomics) in kernel.atomics.iter().enumerate() {
                let operands =
                    [&[version, index].map(|it| Value::i32(it as i64))[..], &estimator.bins(atomics)].concat();
                Builder::before(piece.blocks[0].start()).call_named(BINS_AT_LAUNCH, Type::void(), &operands);
            }
        }
        plan.versions.iter().map(|kernel| estimator.version(kernel)).collect()
    }

    /// Whether a value exists when a piece starts. One from inside an earlier loop does not.
    fn is_computed_before(&self, value: Value, piece: &Piece) -> bool {
        let (flow, entry) = (&self.flow, piece.blocks[0]);
        let is_before = |block| {
            let is_around = |index: usize| flow.loops[index].contains(entry);
            block != entry
                && flow.reaches(block)
                && flow.dominates(block, entry)
                && flow.loop_of(block).is_none_or(is_around)
        };
        value.is_argument() || (value.is_instruction() && is_before(value.block()))
    }
}

/// Takes each device address among the launcher's parameters to its host address.
fn host_view(builder: &Builder, template: &Template, arguments: &[Value]) -> ValueMap {
    let host = |id| {
        arguments[template.parameters.iter().position(|&found| found == Parameter::Host(id)).expect("it is passed")]
    };
    let mut view = ValueMap::default();
    for (&parameter, &argument) in template.parameters.iter().zip(arguments) {
        match parameter {
            Parameter::Device(id) => view.insert(argument, host(id)),
            Parameter::Value(id, _) if argument.ty().is_ptr() => {
                view.insert(argument, builder.load(Type::ptr(), host(id)))
            }
            _ => {}
        }
    }
    view
}

/// Makes the sizes of private memory arguments of the kernel, so that the launch can allocate it.
fn size_private_memory(evaluator: &mut Evaluator<'_>, piece: &Piece) {
    for user in piece.instructions() {
        let index = match () {
            () if user.is(Opcode::Alloca) => 0,
            () if user.calls_named(intrinsic::STORAGE) => 1,
            () if user.calls_named(intrinsic::REDUCE) => 5,
            () => continue,
        };
        let size = user.operand(index);
        if piece.defines(size) && evaluator.can_estimate(size) {
            user.set_operand(index, evaluator.value(size));
            // The host read its own copies, which may be out of date.
            let builder = Builder::before(user);
            builder.call_named(SAME_SIZE, Type::void(), &[builder.equal(size, user.operand(index))]);
        }
    }
}

/// `(i1)`: stops the kernel unless the size that the host worked out is right.
pub const SAME_SIZE: &str = "accc.same_size";

struct Estimator<'a> {
    /// Stands in the launcher, before the piece.
    builder: &'a Builder,
    nest: &'a Nest,
    on_host: Evaluator<'a>,
    on_device: Evaluator<'a>,
}

impl Estimator<'_> {
    fn version(&mut self, kernel: &Kernel) -> Estimate {
        let (builder, launch) = (self.builder, &kernel.launch);
        let passes = all_hold(builder, &mut self.on_device, &kernel.checks);
        Estimate {
            gangs: launch.gangs.map(|size| self.size(size)),
            workers: self.size(launch.workers),
            lanes: self.size(launch.lanes),
            extents: launch.extents.each_ref().map(|extent| self.extent(extent)),
            inner_extent: self.extent(&launch.inner_extent),
            applies: kernel.limits.iter().fold(passes, |all, limit| builder.and(all, self.is_within(limit))),
        }
    }

    fn size(&self, size: Size) -> Value {
        let builder = self.builder;
        match size {
            Size::Free => Value::i64(0),
            Size::Constant(size) => Value::i64(size.max(1)),
            Size::Operand(operand) => {
                let address = builder.field(builder.function().parameters()[1], 8 * operand.0 as usize);
                builder.pick(IntPredicate::SGT, builder.load(Type::i64(), address), Value::i64(1))
            }
        }
    }

    fn trips(&mut self, loops: &[LoopId]) -> Option<Value> {
        let multiply = |product, &id| Some(self.builder.mul(product, self.on_host.trip_count(id)?));
        loops.iter().try_fold(Value::i64(1), multiply)
    }

    fn extent(&mut self, extent: &Extent) -> Value {
        let (builder, mut largest) = (self.builder, None);
        for share in extent {
            let Some(trips) = self.trips(&share.loops) else { return Value::i64(UNKNOWN) };
            let unit = share.unit as i64;
            let units = builder.udiv(builder.add(trips, Value::i64(unit - 1)), Value::i64(unit));
            largest = Some(largest.map_or(units, |other| builder.pick(IntPredicate::UGT, other, units)));
        }
        largest.unwrap_or(Value::i64(UNKNOWN))
    }

    fn is_within(&mut self, limit: &TripLimit) -> Value {
        let Some(trips) = self.trips(&limit.counted) else { return Value::bool(false) };
        let [least, most] = [limit.least, limit.most].map(|bound| Value::i64(bound as i64));
        self.builder.not(self.builder.or(self.builder.below(trips, least), self.builder.below(most, trips)))
    }

    /// The last three operands of [`BINS_AT_LAUNCH`].
    fn bins(&mut self, atomics: &PrivatizedAtomics) -> [Value; 3] {
        let (builder, number) = (self.builder, |value: u64| Value::i64(value as i64));
        let usable = builder.resize(all_hold(builder, &mut self.on_device, &atomics.checks), Type::i32(), false);
        let slots = match atomics.bins {
            Bins::Fixed { elements, copies } => return [usable, number(elements), number(copies)],
            Bins::AtLaunch { slots } => number(slots),
        };
        let target = self.on_device.base(self.nest.accesses[atomics.accesses[0]].base);
        let bytes =
            builder.call_named(accc_abi::BYTES_LEFT, Type::i64(), &[builder.function().parameters()[0], target]);
        let elements =
            builder.pick(IntPredicate::ULT, builder.udiv(bytes, number(atomics.element_bytes(self.nest))), slots);
        let more = |fewer: Value, copies: Value| {
            builder.select(builder.below(slots, builder.mul(elements, copies)), fewer, copies)
        };
        [usable, elements, (1..=MOST_COPIES.ilog2()).map(|power| number(1 << power)).fold(number(1), more)]
    }
}
