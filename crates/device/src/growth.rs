//! Limits how much inlining may add to a function, since LLVM and `ptxas` take more than linear time in its size.
//!
//! A call beyond the budget is marked `noinline`, which every later inliner obeys. Nothing is inlined here.

use crate::graph::{direct_callee, origin};
use crate::partition::LONG_FUNCTION;
use accc_llvm::{Flow, Module, Opcode, Place, Value};
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

/// The operations that inlining may add to one function or kernel.
const BUDGET: usize = 6000;
/// An accessor has no loop and no more operations than this, and is about as cheap to compile as its call.
const SMALL: usize = 32;
/// A function of more operations gains too little from being copied, unless it is marked `alwaysinline`.
const LARGE: usize = 1000;

/// The functions to which the usual rule does not apply.
#[derive(Default)]
pub struct Exceptions {
    /// Inlined whatever it costs.
    pub required: HashSet<Value>,
    /// Each outermost loop of these becomes a kernel, and so has a budget of its own.
    pub split: HashSet<Value>,
}

/// Marks the calls that must stay calls.
pub fn limit_growth(module: &Module, exceptions: &Exceptions) {
    let mut limiter = Limiter { module, exceptions, summaries: HashMap::new() };
    for function in module.definitions() {
        limiter.summarize(function);
    }
}

/// Lets the next [`limit_growth`] decide afresh, when functions have lost their code for the host.
pub(crate) fn forget_limits(module: &Module) {
    for call in module.definitions().into_iter().flat_map(Value::calls) {
        call.remove_attribute(Place::Function, "noinline");
    }
}

struct Limiter<'a> {
    module: &'a Module,
    exceptions: &'a Exceptions,
    summaries: HashMap<Value, Summary>,
}

/// A function as it is once the calls that may be inlined into it are.
#[derive(Clone, Copy)]
struct Summary {
    operations: usize,
    has_loops: bool,
    /// A call in it is over the budget. Copies of it would only multiply such calls.
    is_saturated: bool,
}

impl Summary {
    fn is_accessor(self) -> bool {
        self.operations <= SMALL && !self.has_loops && !self.is_saturated
    }

    fn absorb(&mut self, callee: Self, copies: usize) {
        self.operations = self.operations.saturating_add(callee.operations.saturating_mul(copies));
        self.has_loops |= callee.has_loops;
        self.is_saturated |= callee.is_saturated;
    }
}

/// Calls of one function at one depth of loops. Inlining only some of them would gain little.
struct Candidate {
    callee: Value,
    calls: Vec<Value>,
    depth: usize,
    /// The outermost loop around the calls, if it has a budget of its own.
    nest: Option<usize>,
}

impl Candidate {
    fn keep_calls(&self) {
        self.calls.iter().for_each(|call| call.add_attribute(Place::Function, "noinline"));
    }
}

impl Limiter<'_> {
    /// Settles the calls in `function`, and first those in its callees.
    fn summarize(&mut self, function: Value) -> Summary {
        if let Some(&known) = self.summaries.get(&function) {
            return known;
        }
        let (flow, operations) = (Flow::new(function), operations(self.module, function));
        let own = Summary { operations, has_loops: !flow.loops.is_empty(), is_saturated: false };
        // A recursive call finds this one.
        self.summaries.insert(function, own);
        let candidates = self.candidates(function, &flow);
        let whole = self.spend_budget(own, candidates);
        self.summaries.insert(function, whole);
        whole
    }

    /// Serves the deepest loops first, and there the cheapest candidates.
    fn spend_budget(&mut self, mut caller: Summary, mut candidates: Vec<Candidate>) -> Summary {
        candidates.sort_by_cached_key(|candidate| (Reverse(candidate.depth), self.cost(candidate)));
        let mut budgets = HashMap::new();
        for candidate in candidates {
            let (callee, cost) = (self.summarize(candidate.callee), self.cost(&candidate));
            let left = budgets.entry(candidate.nest).or_insert(BUDGET);
            let moves = is_moved(candidate.callee, callee);
            let fits = if moves { *left > 0 } else { cost <= *left && !callee.is_saturated };
            let is_asked = candidate.callee.has_attribute(Place::Function, "alwaysinline");
            if callee.is_accessor() || self.exceptions.required.contains(&candidate.callee) {
                caller.absorb(callee, candidate.calls.len());
            } else if callee.operations > LARGE && !moves && !is_asked {
                candidate.keep_calls();
            } else if fits {
                *left = left.saturating_sub(cost);
                caller.absorb(callee, candidate.calls.len());
            } else {
                candidate.keep_calls();
                caller.is_saturated = true;
            }
        }
        caller
    }

    fn cost(&mut self, candidate: &Candidate) -> usize {
        self.summarize(candidate.callee).operations.saturating_mul(candidate.calls.len())
    }

    fn candidates(&self, function: Value, flow: &Flow) -> Vec<Candidate> {
        let (mut candidates, mut indices) = (Vec::new(), HashMap::new());
        for &block in &flow.order {
            let depth = flow.loops_around(block).count();
            let nest = flow.loops_around(block).last().filter(|_| self.exceptions.split.contains(&function));
            for call in block.instructions() {
                let Some(callee) = inlinable_callee(call) else { continue };
                let index = *indices.entry((callee, depth, nest)).or_insert_with(|| {
                    candidates.push(Candidate { callee, calls: Vec::new(), depth, nest });
                    candidates.len() - 1
                });
                candidates[index].calls.push(call);
            }
        }
        candidates
    }
}

/// A function's only call moves code and copies none, as when a lambda is the whole body of a loop. The body of an exported
/// routine stays behind, which is worth a copy unless it is so long that it will be cut into parts.
fn is_moved(function: Value, summary: Summary) -> bool {
    function.calls().len() == 1 && (function.is_local() || summary.operations <= LONG_FUNCTION)
}

fn inlinable_callee(call: Value) -> Option<Value> {
    let is_kept = |holder: Value| holder.has_attribute(Place::Function, "noinline");
    direct_callee(call).filter(|&callee| !callee.is_declaration() && !is_kept(callee) && !is_kept(call))
}

pub(crate) fn operations(module: &Module, function: Value) -> usize {
    function.instructions().into_iter().filter(|&instruction| is_operation(module, instruction)).count()
}

/// Whether an instruction is likely to outlast optimisation. Most of unoptimised code only moves local variables.
pub(crate) fn is_operation(module: &Module, instruction: Value) -> bool {
    if let Some((address, _)) = instruction.accessed() {
        let (base, offset) = origin(module, address);
        return !base.is(Opcode::Alloca) || offset.is_none();
    }
    match instruction.opcode() {
        Some(Opcode::Alloca | Opcode::Return | Opcode::Phi | Opcode::BitCast | Opcode::ExtractValue) => false,
        Some(Opcode::Br) => instruction.condition().is_some(),
        Some(Opcode::GetElementPtr) => !module.offsets(instruction).1.is_empty(),
        _ => !instruction.callee_name().is_some_and(|name| name.starts_with("llvm.lifetime.")),
    }
}
