//! Turns the test of each counted loop into the range of its index, with what that range assumes.

use super::conditions::limits;
use super::{Counting, Lifter, chain, name_of, reduction};
use accc_ir::nest::{Range, Symbol, SymbolKind};
use accc_ir::{LoopId, Polynomial, SymbolId};
use accc_llvm::{IntPredicate, Opcode, Value};

impl Lifter<'_> {
    pub(super) fn read_ranges(&mut self) {
        for id in self.nest.loops.ids() {
            let Some(mut counting) = self.handles.loops[id].counting.clone() else { continue };
            // A step that the loop itself changes makes a recurrence, not an induction.
            let (index, natural) = (counting.inductions[0].phi, self.natural(id));
            let mut is_steady = |term: Value| {
                let varies_in = self.variance(term);
                !self.nest.within(varies_in, id)
            };
            // A mere count is a sum, of which each gang must hold only its own part.
            let only_counts =
                |phi: Value| reduction::recognise(phi, &chain(phi, |user| natural.defines(user))).is_some();
            counting.inductions.retain(|induction| {
                induction.phi == index
                    || (!only_counts(induction.phi) && induction.terms.iter().all(|&(term, _)| is_steady(term.get())))
            });
            self.nest.loops[id].range = Some(self.range(id, &counting));
            self.handles.loops[id].counting = Some(counting);
        }
    }

    fn range(&mut self, id: LoopId, counting: &Counting) -> Range {
        let (phi, ascending) = (counting.inductions[0].phi, counting.is_ascending());
        let signed = counting.index_is_signed().unwrap_or(counting.is_signed());
        let index = self.add_symbol(Symbol::new(name_of(phi), SymbolKind::Index(id), Some(id)), phi, signed);
        let (first, limit) = match phi.ty().is_ptr() {
            true => self.pointer_ends(id, counting, index),
            false => self.integer_ends(id, counting, index),
        };
        let limit = limit.unwrap_or_else(|| {
            let unknown = Symbol::new("?".into(), SymbolKind::Value, self.variance(counting.bound.get()));
            self.add_symbol(unknown, counting.bound.get(), signed).into()
        });
        let direction = if ascending { 1 } else { -1 };
        let step = &self.step(&counting.inductions[0]) * direction;
        let meets_bound = counting.predicate == IntPredicate::NE;
        let short = if meets_bound { step.clone() } else { i64::from(!counting.is_inclusive()).into() };
        let last = &limit - &(&short * direction);
        let (assumes, caps) = (Vec::new(), self.caps(counting));
        let mut range = Range { index, first, last_taken: last.clone(), last, step, ascending, assumes, caps };
        if range.step.as_constant() != Some(1) && (!meets_bound || may_pass_bound(counting)) {
            range.last_taken = self.last_taken(id, phi, &range).into();
        }
        range.assumes = self.assumptions(counting, &range);
        range
    }

    fn caps(&mut self, counting: &Counting) -> Vec<Polynomial> {
        let (phi, signed) = (counting.inductions[0].phi, counting.is_signed());
        let is_plain = counting.is_ascending()
            && counting.predicate != IntPredicate::NE
            && counting.tested == phi
            && phi.ty().is_int()
            && phi.ty().bits() >= 32;
        let bounds = lesser_of(counting.bound.get(), signed).filter(|_| is_plain).into_iter().flatten();
        bounds.map(|bound| &self.end_of_range(bound, signed, !signed) + -i64::from(!counting.is_inclusive())).collect()
    }

    /// The index of a pointer loop is its offset from the base.
    fn pointer_ends(&mut self, id: LoopId, counting: &Counting, index: SymbolId) -> (Polynomial, Option<Polynomial>) {
        let phi = counting.inductions[0].phi;
        let (base, first) = self.address(self.first_value(id, phi));
        let (other, bound) = self.address(counting.bound.get());
        self.memo.addresses.insert(phi, (base, index.into()));
        (first, Some(&bound + &self.distance(base, other)))
    }

    /// The first value of an integer index, and the value that its test compares it with.
    fn integer_ends(&mut self, id: LoopId, counting: &Counting, index: SymbolId) -> (Polynomial, Option<Polynomial>) {
        let (phi, bound, signed) = (counting.inductions[0].phi, counting.bound.get(), self.handles.symbols[index].1);
        // A narrow index that is widened the other way is another number.
        let readings = if phi.ty().bits() < 32 { vec![signed] } else { vec![true, false] };
        self.memo.polynomials.extend(readings.into_iter().map(|signed| ((phi, signed), index.into())));
        self.memo.indices.insert(phi);
        let limit = bound.ty().is_int().then(|| {
            // A widened index is compared with a bound that may be negative, whatever its own type.
            let is_widened = bound.ty() != phi.ty();
            let bound_is_signed = counting.is_signed() || (is_widened && counting.predicate == IntPredicate::NE);
            let lead = &self.extended(counting.tested, bound_is_signed) - &index.into();
            &self.end_of_range(bound, bound_is_signed, !bound_is_signed) - &lead
        });
        let first = self.end_of_range(self.first_value(id, phi), signed, !signed);
        (first, limit.filter(|limit| limit.symbols().all(|it| it != index)))
    }

    /// Elsewhere a constant with its top bit set is a step back. At the end of an unsigned range it is a large number.
    fn end_of_range(&mut self, value: Value, signed: bool, is_unsigned: bool) -> Polynomial {
        match value.as_int() {
            Some(constant) if is_unsigned && value.ty().bits() < 64 => {
                (constant & ((1 << value.ty().bits()) - 1)).into()
            }
            _ => self.extended(value, signed),
        }
    }

    fn last_taken(&mut self, id: LoopId, phi: Value, range: &Range) -> SymbolId {
        let parts = [&range.first, &range.last, &range.step];
        let symbols = parts.iter().flat_map(|part| part.symbols());
        let varies_in = symbols.filter_map(|symbol| self.nest.symbols[symbol].varies_in).max();
        let symbol = Symbol {
            on_host: parts.iter().all(|part| self.nest.is_on_host(part)),
            ..Symbol::new(format!("last({})", name_of(phi)), SymbolKind::LastTaken(id), varies_in)
        };
        self.handles.symbols.push((phi, true));
        self.nest.symbols.push(symbol)
    }

    /// What keeps the index from wrapping around, where C defines that it does.
    fn assumptions(&self, counting: &Counting, range: &Range) -> Vec<Polynomial> {
        let index = &counting.inductions[0];
        if index.phi.ty().is_ptr() || (index.no_wrap && counting.is_signed()) {
            return Vec::new();
        }
        let (direction, mut assumes) = (if range.ascending { 1 } else { -1 }, Vec::new());
        if range.step.as_constant().is_none() {
            assumes.push(&range.step + -1);
        }
        if counting.predicate == IntPredicate::NE {
            if may_pass_bound(counting) {
                // It starts before its bound, and then hits it.
                assumes.push(&(&(&range.last - &range.first) * direction) + &range.step);
                assumes.push(&(&range.last_taken - &range.last) * direction);
            }
        } else if range.step.as_constant() != Some(1)
            || counting.index_is_signed() == Some(true) && !counting.is_signed()
        {
            // The step after the last iteration stays in the type.
            let signed = counting.index_is_signed().unwrap_or(true) && counting.is_signed();
            let [least, most] = limits(index.phi.ty().bits(), self.index_is_signed(index.phi));
            match range.ascending {
                true if index.phi.ty().bits() < 64 => assumes.push(&-&(&range.last_taken + &range.step) + most),
                false if !signed => assumes.push(&range.last_taken - &range.step),
                false if index.phi.ty().bits() < 64 => assumes.push(&(&range.last_taken - &range.step) + -least),
                _ => {}
            }
        }
        assumes.retain(|assumption| assumption.as_constant().is_none_or(|constant| constant < 0));
        assumes
    }

    pub(super) fn index_is_signed(&self, phi: Value) -> bool {
        let counting = self.loop_of(phi).and_then(|id| self.handles.loops[id].counting.as_ref());
        counting.is_none_or(|counting| counting.index_is_signed().unwrap_or(counting.is_signed()))
    }
}

/// The two integers of which `value` is the lesser.
fn lesser_of(value: Value, signed: bool) -> Option<[Value; 2]> {
    use IntPredicate::*;
    let [test, a, b] = value.is(Opcode::Select).then(|| [0, 1, 2].map(|index| value.operand(index)))?;
    let sides = match (test.is(Opcode::ICmp).then(|| test.int_predicate())??, signed) {
        (SLT | SLE, true) | (ULT | ULE, false) => [a, b],
        (SGT | SGE, true) | (UGT | UGE, false) => [b, a],
        _ => return None,
    };
    (test.operands() == sides).then_some(sides)
}

/// Whether an index that is tested with `!=` can wrap around on its way. A 64-bit one would take centuries.
fn may_pass_bound(counting: &Counting) -> bool {
    let index = &counting.inductions[0];
    !index.no_wrap && index.phi.ty().is_int() && index.phi.ty().bits() < 64
}
