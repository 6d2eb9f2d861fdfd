//! Bounds a polynomial over the ranges of loops, and proves it not negative.
//!
//! A symbolic stride is taken to have the sign that it is written with. Each such assumption is handed back, to be proved
//! or checked at launch.

use super::{Answer, Facts};
use accc_ir::check::Check;
use accc_ir::nest::{Nest, SymbolKind};
use accc_ir::{LoopId, Polynomial, SymbolId};

impl Facts<'_> {
    /// Whether a loop's index takes the values of its range, and does not wrap around on its way.
    pub fn counts_as_written(&self, id: LoopId) -> Answer {
        self.answer(self.checks_of_count(id), Some(id))
    }

    /// Whether a loop is counted, and its count assumes nothing.
    pub fn counts_plainly(&self, id: LoopId) -> bool {
        self.nest.loops[id].range.as_ref().is_some_and(|range| range.assumes.is_empty())
    }

    pub(super) fn checks_of_count(&self, id: LoopId) -> Option<Vec<Check>> {
        let claims = self.nest.loops[id].range.as_ref()?.assumes.clone();
        Some(discharge(self.nest, claims, &[])?.into_iter().map(Check::NotNegative).collect())
    }

    /// Whether nothing speaks against a loop's count: a directive may be believed that a wide index does not wrap.
    pub fn has_likely_count(&self, id: LoopId) -> bool {
        self.nest.loops[id].range.as_ref().is_some_and(|range| {
            let is_wide = self.nest.symbols[range.index].limits[1] >= i32::MAX.into();
            is_wide && range.assumes.iter().all(|assumption| assumption.as_constant().is_none())
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Least,
    Greatest,
}

pub struct Bounder<'a> {
    nest: &'a Nest,
    /// Each must be at least zero for the bounds found so far to hold.
    pub assumed: Vec<Polynomial>,
}

impl<'a> Bounder<'a> {
    pub fn new(nest: &'a Nest) -> Self {
        Self { nest, assumed: Vec::new() }
    }

    /// `value` without the indices of the loops that `over` picks, which may be rounded outwards.
    pub fn bound(&mut self, value: &Polynomial, side: Side, over: impl Fn(LoopId) -> bool) -> Option<Polynomial> {
        let (nest, mut value) = (self.nest, value.clone());
        let indexed = |symbol| nest.indexed_loop(symbol);
        while let Some(id) = value.symbols().filter_map(indexed).filter(|&id| over(id)).max() {
            let range = nest.loops[id].range.as_ref()?;
            let (factor, rest) = value.split(range.index)?;
            let upwards = self.is_positive(&factor) == (side == Side::Greatest);
            let limit = if upwards == range.ascending { &range.last } else { &range.first };
            if limit.symbols().filter_map(indexed).any(|other| other >= id) {
                return None;
            }
            range.assumes.iter().for_each(|assumption| self.assume(assumption.clone()));
            value = &(&factor * limit) + &rest;
        }
        Some(value)
    }

    fn assume(&mut self, assumption: Polynomial) {
        if !is_never_negative(self.nest, &assumption) && !self.assumed.contains(&assumption) {
            self.assumed.push(assumption);
        }
    }

    /// The sign that `factor` is taken to have.
    pub fn is_positive(&mut self, factor: &Polynomial) -> bool {
        let positive = factor.magnitude().1 > 0;
        self.assume(if positive { factor.clone() } else { -factor });
        positive
    }
}

/// Whether the types of its symbols, and the bounds of its indices, keep a value from being negative.
pub fn is_never_negative(nest: &Nest, value: &Polynomial) -> bool {
    interval(nest, value)[0] >= 0
}

/// The greatest that the same let it be, if it is never negative.
pub fn greatest(nest: &Nest, value: &Polynomial) -> Option<u64> {
    let [least, most] = interval(nest, value);
    most.try_into().ok().filter(|_| least >= 0)
}

fn interval(nest: &Nest, value: &Polynomial) -> [i128; 2] {
    let times = |a: [i128; 2], b: [i128; 2]| {
        let corners = [
            a[0].saturating_mul(b[0]),
            a[0].saturating_mul(b[1]),
            a[1].saturating_mul(b[0]),
            a[1].saturating_mul(b[1]),
        ];
        corners.into_iter().fold([i128::MAX, i128::MIN], |[least, most], corner| [least.min(corner), most.max(corner)])
    };
    value.terms().fold([0; 2], |[least, most], (symbols, coefficient)| {
        let term = symbols.iter().map(|&symbol| symbol_interval(nest, symbol)).fold([coefficient.into(); 2], times);
        [least.saturating_add(term[0]), most.saturating_add(term[1])]
    })
}

fn symbol_interval(nest: &Nest, symbol: SymbolId) -> [i128; 2] {
    let [least, most] = nest.symbols[symbol].limits.map(i128::from);
    let range = match nest.symbols[symbol].kind {
        SymbolKind::Index(id) => nest.loops[id].range.as_ref().filter(|range| range.assumes.is_empty()),
        SymbolKind::LastTaken(id) => nest.loops[id].range.as_ref(),
        SymbolKind::Distance(..) | SymbolKind::Value => None,
    };
    let Some((low, high)) = range.map(|range| range.bounds()) else { return [least, most] };
    [interval(nest, low)[0].max(least), interval(nest, high)[1].min(most)]
}

/// What must be checked at launch for each of `claims` to be at least zero while the loops in `running` iterate.
///
/// `None` if a claim is false, unlikely, or beyond the host's knowledge.
pub fn discharge(nest: &Nest, claims: Vec<Polynomial>, running: &[LoopId]) -> Option<Vec<Polynomial>> {
    let not_empty = |&id: &LoopId| {
        let (low, high) = nest.loops[id].range.as_ref().filter(|range| range.starts_within_bounds())?.bounds();
        let mut bounder = Bounder::new(nest);
        bounder.bound(&(high - low), Side::Greatest, |_| true).filter(|_| bounder.assumed.is_empty())
    };
    let facts: Vec<Polynomial> = running.iter().filter_map(not_empty).collect();
    let (mut bounder, mut checks, mut done) = (Bounder::new(nest), Vec::new(), 0);
    bounder.assumed = claims;
    while let Some(claim) = bounder.assumed.get(done).cloned() {
        done += 1;
        if is_never_negative(nest, &claim) {
            continue;
        }
        let least = bounder.bound(&claim, Side::Least, |_| true)?;
        if follows(&least, &facts, 2) {
            continue;
        }
        let degree = least.magnitude().0;
        let grows = least.terms().any(|(monomial, coefficient)| monomial.len() == degree && coefficient > 0);
        let is_of_count =
            || nest.loops.values().flat_map(|inner| &inner.range).any(|range| range.assumes.contains(&claim));
        let likely = degree > 0 && (grows || is_of_count());
        if !likely || !nest.is_on_host(&least) || follows(&(&-&least + -1), &facts, 2) {
            return None;
        }
        checks.push(least);
    }
    Some(checks)
}

/// Whether `claim` is a constant of at least zero plus multiples of at most `steps` of `facts`.
fn follows(claim: &Polynomial, facts: &[Polynomial], steps: usize) -> bool {
    if let Some(constant) = claim.as_constant() {
        return constant >= 0;
    }
    let Some((lead, coefficient)) = claim.leading().filter(|_| steps > 0) else { return false };
    facts.iter().any(|fact| {
        let scale = fact.coefficient(lead);
        scale.signum() == coefficient.signum()
            && follows(&(&(claim * scale.abs()) - &(fact * coefficient.abs())), facts, steps - 1)
    })
}
