//! Inlines calls before the lifter reads the loops, so that it sees what they do.

use super::Template;
use super::lifetimes::promote_locals;
use accc_device::{Exceptions, limit_growth};
use accc_ir::directive::{Kind, Level};
use accc_ir::program::Program;
use accc_lift::intrinsic;
use accc_llvm::{Machine, Module, Place, Value};
use std::collections::{HashMap, HashSet};

/// The functions in `kept` are never inlined. Afterwards scalars are in registers.
pub(super) fn inline_calls(
    module: &Module,
    program: &Program,
    templates: &[Template],
    kept: &[String],
    machine: &Machine,
) {
    let declared = program.routines.iter().filter(|routine| !routine.implicit);
    let levels = declared.filter_map(|routine| Some((module.function(&routine.symbol)?, routine.level))).collect();
    let mut inliner = Inliner { levels, kept, sizes: HashMap::new() };
    for function in module.definitions() {
        inliner.measure(function);
    }
    let regions = program.regions.iter().zip(templates);
    let split = regions.filter(|(region, _)| program.kind(region.construct) == Kind::Kernels);
    let split = split.filter_map(|(_, template)| module.function(&template.name)).collect();
    limit_growth(module, &Exceptions { required: inliner.required(), split });
    module.run("strip-nonlinetable-debuginfo,always-inline,globaldce", machine);
    promote_locals(module, machine);
}

struct Inliner<'a> {
    /// The level of each function that has a `routine` directive.
    levels: HashMap<Value, Level>,
    kept: &'a [String],
    /// `None` while a function is being measured, and afterwards if it stays a call.
    sizes: HashMap<Value, Option<Inlined>>,
}

#[derive(Clone, Copy)]
struct Inlined {
    instructions: usize,
    parallel: bool,
}

impl Inliner<'_> {
    /// Marks `function` for inlining if it is small or holds parallel loops, and does not call itself.
    fn measure(&mut self, function: Value) -> Option<Inlined> {
        const LARGE: usize = 2000;
        if let Some(&known) = self.sizes.get(&function) {
            return known;
        }
        self.sizes.insert(function, None);
        let mut size = Inlined { instructions: 0, parallel: false };
        for instruction in function.instructions() {
            let callee = instruction.callee().filter(|callee| callee.is_function());
            let inlined = callee.filter(|callee| !callee.is_declaration()).and_then(|callee| self.measure(callee));
            size.instructions = size.instructions.saturating_add(inlined.map_or(1, |inlined| inlined.instructions));
            size.parallel |= inlined.is_some_and(|inlined| inlined.parallel)
                || callee.is_some_and(|callee| self.is_parallel(callee));
        }
        let wanted = size.parallel || size.instructions <= LARGE || function.calls().len() == 1;
        let inlines = wanted && !self.kept.contains(&function.name()) && !is_recursive(function);
        if inlines {
            function.add_attribute(Place::Function, "alwaysinline");
        } else {
            function.remove_attribute(Place::Function, "alwaysinline");
        }
        self.sizes.insert(function, inlines.then_some(size));
        inlines.then_some(size)
    }

    fn is_parallel(&self, callee: Value) -> bool {
        callee.name() == intrinsic::LOOP || self.levels.get(&callee).is_some_and(|&level| level != Level::Seq)
    }

    /// The functions whose loops are parallel only once inlined, as no `routine` directive gives them a level.
    fn required(&self) -> HashSet<Value> {
        let parallel = self.sizes.iter().filter(|(_, size)| size.is_some_and(|size| size.parallel));
        parallel.map(|(&function, _)| function).filter(|function| !self.levels.contains_key(function)).collect()
    }
}

fn is_recursive(function: Value) -> bool {
    let (mut callers, mut pending) = (HashSet::new(), vec![function]);
    while let Some(callee) = pending.pop() {
        pending.extend(callee.calls().into_iter().map(Value::function).filter(|&caller| callers.insert(caller)));
    }
    callers.contains(&function)
}
