//! Works out on the host what a region will compute on the device: trip counts, sections and checks.

use crate::record::{self, word};
use accc_ir::check::Bounds;
use accc_ir::nest::{Condition, Nest, SymbolKind};
use accc_ir::{BaseId, LoopId, Polynomial};
use accc_lift::nest::{Handles, is_pure};
use accc_llvm::{Builder, IntPredicate, Module, Opcode, Type, Value, ValueMap};
use std::collections::{HashMap, HashSet};

/// Whose memory an evaluation reads.
#[derive(Clone, Copy)]
pub enum View<'a> {
    /// The host's copies, which may be out of date, and only for these loads.
    Estimate(&'a HashSet<Value>),
    /// The host's, where the construct with this record is about to copy it. Any other memory reads as zero.
    /// The integers of these loads are read all the same.
    Absent(Value, &'a HashSet<Value>),
    /// What the region will find, before the construct with this record has started.
    Current(Value),
    /// What the next kernel will find, at device addresses, inside the construct with this record.
    Device(Value),
}

pub struct Evaluator<'a> {
    module: &'a Module,
    builder: &'a Builder,
    nest: &'a Nest,
    handles: &'a Handles,
    view: View<'a>,
    /// Starts with what stands for the region's parameters in this view.
    known: ValueMap,
    /// Whether a value of the region's is already there where `builder` stands.
    available: &'a dyn Fn(Value) -> bool,
    evaluable: HashMap<Value, bool>,
    polynomials: HashMap<Polynomial, Value>,
}

/// The offsets from a base that [`Bounds`] come to.
pub struct Offsets {
    pub first: Value,
    /// No greater than `first` if nothing is reached.
    pub end: Value,
    /// False if the bounds say nothing for these values.
    pub valid: Value,
}

impl<'a> Evaluator<'a> {
    pub fn new(module: &'a Module, builder: &'a Builder, nest: &'a Nest, handles: &'a Handles, view: View<'a>) -> Self {
        let (known, evaluable, polynomials) = Default::default();
        Self { module, builder, nest, handles, view, known, available: &|_| false, evaluable, polynomials }
    }

    pub fn with_parameters(self, known: ValueMap) -> Self {
        Self { known, ..self }
    }

    pub fn with_available(self, available: &'a dyn Fn(Value) -> bool) -> Self {
        Self { available, ..self }
    }

    /// A pointer that is already there is a device address.
    fn is_available(&self, value: Value) -> bool {
        (!value.ty().is_ptr() || matches!(self.view, View::Device(_))) && (self.available)(value)
    }

    /// Whether [`Self::value`] can do without reading anything that an estimate may not.
    pub fn can_estimate(&mut self, value: Value) -> bool {
        if let Some(&known) = self.evaluable.get(&value) {
            return known;
        }
        let found = match self.view {
            _ if value.is_constant() => value.mentioned_globals().is_empty(),
            _ if self.known.find(value).is_some() || self.is_available(value) => true,
            View::Estimate(loads) if value.is(Opcode::Load) => {
                loads.contains(&value) && self.can_estimate(value.operand(0))
            }
            _ => {
                let mut inputs = value.operands().into_iter().filter(|operand| !operand.is_intrinsic());
                value.is_instruction() && is_pure(value) && inputs.all(|input| self.can_estimate(input))
            }
        };
        self.evaluable.insert(value, found);
        found
    }

    /// The copy may be made in another module, and runs even where the original would not, so it must not trap.
    pub fn value(&mut self, value: Value) -> Value {
        if !value.is_instruction() || self.known.find(value).is_some() || self.is_available(value) {
            return self.known.get(value);
        }
        let builder = self.builder;
        let inputs = if value.is_call() { value.arguments() } else { value.operands() };
        let mut inputs: Vec<Value> = inputs.into_iter().map(|input| self.value(input)).collect();
        let copy = match value.opcode() {
            Some(Opcode::Call) => builder.call_named(&value.callee_name().expect("an intrinsic"), value.ty(), &inputs),
            Some(Opcode::Load) => self.load(value, inputs[0]),
            Some(Opcode::GetElementPtr) => builder.index(value.indexed_type(), inputs[0], &inputs[1..]),
            opcode => {
                if matches!(opcode, Some(Opcode::SDiv | Opcode::UDiv | Opcode::SRem | Opcode::URem)) {
                    inputs[1] = builder.select(builder.is_zero(inputs[1]), value.ty().constant(1), inputs[1]);
                }
                let copy = builder.copy(value).set_no_signed_wrap(false);
                inputs.into_iter().enumerate().for_each(|(index, input)| copy.set_operand(index, input));
                copy.clear_location();
                copy
            }
        };
        self.known.insert(value, copy);
        copy
    }

    fn load(&self, load: Value, address: Value) -> Value {
        match self.view {
            View::Absent(_, loads) if loads.contains(&load) && !load.ty().is_ptr() => {
                self.load_unless(self.is_null(address), load.ty(), address)
            }
            _ => self.read(load.ty(), address),
        }
    }

    /// Reads a value that the region itself has no load of.
    pub fn read(&self, ty: Type, address: Value) -> Value {
        let (builder, bytes) = (self.builder, word(self.module.size_of(ty)));
        let through_runtime = |function: &str, construct: Value| {
            let slot = record::launcher_local(builder, ty);
            builder.call_named(function, Type::void(), &[construct, address, slot, bytes]);
            builder.load(ty, slot)
        };
        match self.view {
            View::Estimate(_) => self.load_unless(self.is_null(address), ty, address),
            View::Absent(construct, _) => {
                self.load_unless(builder.not(is_absent(builder, construct, address)), ty, address)
            }
            View::Current(construct) => through_runtime(accc_abi::READ_CURRENT, construct),
            View::Device(construct) => through_runtime(accc_abi::READ_DEVICE, construct),
        }
    }

    fn is_null(&self, address: Value) -> Value {
        const NULL_PAGE: i64 = 1 << 16;
        self.builder.below(self.builder.address(address), Value::i64(NULL_PAGE))
    }

    fn load_unless(&self, skipped: Value, ty: Type, address: Value) -> Value {
        let load = || {
            let load = self.builder.load(ty, address);
            load.set_alignment(1);
            vec![load]
        };
        self.builder.either(skipped, || vec![ty.zero()], load)[0]
    }

    pub fn base(&mut self, base: BaseId) -> Value {
        self.value(self.handles.bases[base])
    }

    fn can_estimate_all(&mut self, polynomial: &Polynomial) -> bool {
        polynomial.symbols().all(|id| {
            let (symbol, value) = (&self.nest.symbols[id], self.handles.symbols[id].0);
            let is_readable = |&read: &_| self.can_estimate(self.handles.accesses[read]);
            match symbol.on_host {
                true => symbol.reads.iter().all(is_readable),
                false => {
                    matches!(symbol.kind, SymbolKind::Value | SymbolKind::Index(_))
                        && value.ty().is_int()
                        && self.can_estimate(value)
                }
            }
        })
    }

    /// A polynomial whose symbols are on the host, as an `i64`.
    pub fn polynomial(&mut self, polynomial: &Polynomial) -> Value {
        if let Some(&known) = self.polynomials.get(polynomial) {
            return known;
        }
        let value = self.sum_of_terms(polynomial);
        self.polynomials.insert(polynomial.clone(), value);
        value
    }

    fn sum_of_terms(&mut self, polynomial: &Polynomial) -> Value {
        let builder = self.builder;
        polynomial.terms().fold(Value::i64(0), |sum, (monomial, coefficient)| {
            let factors: Vec<Value> = monomial.iter().map(|&id| self.symbol(id)).collect();
            builder.add(
                sum,
                factors.into_iter().fold(Value::i64(coefficient), |product, factor| builder.mul(product, factor)),
            )
        })
    }

    fn symbol(&mut self, id: accc_ir::SymbolId) -> Value {
        let (builder, (value, signed)) = (self.builder, self.handles.symbols[id]);
        if let SymbolKind::Distance(from, to) = self.nest.symbols[id].kind {
            return builder.sub(builder.address(self.base(to)), builder.address(self.base(from)));
        }
        let SymbolKind::LastTaken(counted) = self.nest.symbols[id].kind else {
            return builder.resize(self.value(value), Type::i64(), signed);
        };
        let range = self.nest.loops[counted].range.as_ref().expect("the loop is counted");
        let moved = builder.mul(builder.sub(self.count(counted), Value::i64(1)), self.polynomial(&range.step));
        builder.binary(if range.ascending { Opcode::Add } else { Opcode::Sub }, self.polynomial(&range.first), moved)
    }

    fn count(&mut self, id: LoopId) -> Value {
        let (builder, range) = (self.builder, self.nest.loops[id].range.as_ref().expect("the loop is counted"));
        let (low, high) = range.bounds();
        let step = builder.pick(IntPredicate::SGT, self.polynomial(&range.step), Value::i64(1));
        let covered = builder.add(self.polynomial(&(high - low)), step);
        builder.udiv(builder.pick(IntPredicate::SGT, covered, Value::i64(0)), step)
    }

    /// A loop's number of iterations, if the host can know it.
    pub fn trip_count(&mut self, id: LoopId) -> Option<Value> {
        let range = self.nest.loops[id].range.as_ref()?;
        let (low, high) = range.bounds();
        (self.can_estimate_all(&(high - low)) && self.can_estimate_all(&range.step)).then(|| self.count(id))
    }

    /// From now on, takes a loop's index to be halfway through its range. The inner loop of a triangle then has a count,
    /// which is good only for an estimate.
    pub fn assume_middle_iteration(&mut self, id: LoopId) {
        let Some(range) = &self.nest.loops[id].range else { return };
        let (index, sum) = (self.handles.symbols[range.index].0, &range.first + &range.last);
        if index.ty().is_int() && self.can_estimate_all(&sum) {
            let middle = self.builder.binary(Opcode::AShr, self.polynomial(&sum), Value::i64(1));
            self.known.insert(index, self.builder.resize(middle, index.ty(), true));
            self.evaluable.retain(|_, is_evaluable| *is_evaluable);
        }
    }

    /// Whether each of `values` is at least zero.
    pub fn none_negative<'p>(&mut self, values: impl IntoIterator<Item = &'p Polynomial>) -> Value {
        let builder = self.builder;
        let holds = |value| builder.compare(IntPredicate::SGE, self.polynomial(value), Value::i64(0));
        values.into_iter().map(holds).reduce(|a, b| builder.and(a, b)).unwrap_or(Value::bool(true))
    }

    /// The least (`SLT`) or greatest (`SGT`) of the candidates whose premises hold, and whether there is one.
    fn tightest(&mut self, candidates: &[Condition], predicate: IntPredicate) -> (Value, Value) {
        let (builder, loosest) =
            (self.builder, Value::i64(if predicate == IntPredicate::SLT { i64::MAX } else { i64::MIN }));
        let (mut tightest, mut any) = (None, Value::bool(false));
        for candidate in candidates {
            let holds = self.none_negative(&candidate.provided);
            let value = builder.select(holds, self.polynomial(&candidate.value), loosest);
            tightest = Some(tightest.map_or(value, |other| builder.pick(predicate, other, value)));
            any = builder.or(any, holds);
        }
        (tightest.unwrap_or(loosest), any)
    }

    pub fn bounds(&mut self, bounds: &Bounds) -> Offsets {
        let builder = self.builder;
        let mut all = Offsets {
            first: Value::i64(i64::MAX),
            end: Value::i64(i64::MIN),
            valid: self.none_negative(&bounds.strides),
        };
        for reach in &bounds.reaches {
            let (least_slack, _) = self.tightest(&reach.when, IntPredicate::SLT);
            let happens = builder.compare(IntPredicate::SGE, least_slack, Value::i64(0));
            let (first, has_first) = self.tightest(&reach.first, IntPredicate::SGT);
            let (end, has_end) = self.tightest(&reach.end, IntPredicate::SLT);
            all = Offsets {
                first: builder.select(happens, builder.pick(IntPredicate::SLT, all.first, first), all.first),
                end: builder.select(happens, builder.pick(IntPredicate::SGT, all.end, end), all.end),
                valid: builder.and(all.valid, builder.or(builder.not(happens), builder.and(has_first, has_end))),
            };
        }
        let is_empty = builder.compare(IntPredicate::SGE, all.first, all.end);
        let [first, end] = [all.first, all.end].map(|offset| builder.select(is_empty, Value::i64(0), offset));
        Offsets { first, end, valid: all.valid }
    }
}

/// Whether an address is host memory of which the device has no copy.
pub fn is_absent(builder: &Builder, construct: Value, address: Value) -> Value {
    builder.is_not_zero(builder.call_named(accc_abi::IS_ABSENT, Type::i64(), &[construct, address]))
}
