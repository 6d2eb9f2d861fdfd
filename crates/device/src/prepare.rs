//! The steps that are the same for every device.

use crate::check::{Checker, Problem};
use crate::dispatch::{self, Choice};
use crate::graph::{call_instead, called_from, closure, direct_callee, host_machine, prune, replace};
use crate::imports::{self, Import};
use crate::indirect::{Targets, fits, is_indirect_call};
use crate::report::{Chains, Reporter};
use crate::source::is_users;
use crate::{extract, failure, growth, library, numbers, print, threads, x86};
use accc_diagnostics::{Diagnostic, Diagnostics, Span};
use accc_llvm::{Builder, Machine, Module, Place, Value};
use std::collections::{HashMap, HashSet};

/// A kernel or an exported routine.
pub struct Root {
    pub function: Value,
    /// Its directive.
    pub span: Span,
}

/// How a module's device code meets the rest of the program.
pub struct Interface<'a> {
    pub kernels: &'a [Root],
    /// Routines defined here, for other files.
    pub routines: &'a [Root],
    /// Bodiless functions that have a `routine` directive.
    pub external_routines: &'a HashSet<String>,
    /// The name for the table of [`Prepared::imports`].
    pub import_table: &'a str,
}

pub struct Prepared {
    pub imports: Vec<Import>,
    /// The host names of the external routines that are really called.
    pub needs: Vec<String>,
    /// For each kernel, the imports that are variables it can reach, each with whether it may be written.
    pub globals: Vec<Vec<(usize, bool)>>,
}

/// Makes a module from [`extract::extract`] stand alone, or reports why it cannot.
///
/// Afterwards all calls are direct, and the only bodiless functions are intrinsics, primitives, libm and
/// [`Prepared::needs`]. Host symbols are reached through the import table.
pub fn prepare(module: &Module, interface: &Interface<'_>, diagnostics: &mut Diagnostics) -> Option<Prepared> {
    let machine = host_machine(module);
    let kernels: Vec<Value> = interface.kernels.iter().map(|root| root.function).collect();
    let roots: Vec<Value> = interface.kernels.iter().chain(interface.routines).map(|root| root.function).collect();
    prune(module, &roots, &machine);
    simplify(module, &machine);

    let checker = Checker { module, external_routines: interface.external_routines };
    let mut survey = Survey { checker: &checker, problems: HashMap::new() };
    let targets = Targets::new(module);
    let (functions, choices) = survey.follow_calls(&roots, &targets);
    let mut reporter = Reporter::new(diagnostics);
    for (roots, kind) in [(interface.kernels, "compute region"), (interface.routines, "routine")] {
        for root in roots {
            survey.report(&Chains::new(root, kind), &choices, &mut reporter);
        }
    }
    if reporter.has_failed() {
        return None;
    }

    dispatch::lower(module, &functions, &targets, &choices);
    let functions = called_from(&roots);
    let needs: Vec<Value> = functions.iter().copied().filter(|&to| checker.is_external_routine(to)).collect();
    threads::protect(module, &kernels, &needs);
    let (imports, globals) = imports::lower(module, &functions, &kernels, interface.import_table);
    extract::forget_indirect_targets(module);
    prune(module, &roots, &machine);
    library::link(module);
    numbers::lower(module);
    library::link(module);
    module.definitions().into_iter().for_each(forget_host_processor);
    debug_assert_eq!(module.verify(), Ok(()));
    Some(Prepared { imports, needs: needs.into_iter().map(Value::name).collect(), globals })
}

/// Drops the code that a device never runs, so that it causes no errors.
fn simplify(module: &Module, machine: &Machine) {
    module.run("function(sroa,lower-constant-intrinsics,instsimplify)", machine);
    let asking = library::fold_device_tests(module);
    if !asking.is_empty() {
        // The answer often comes through a helper of the user's.
        let small = |function: &Value| function.is_local() && function.blocks().len() == 1;
        let helpers: Vec<Value> = asking.iter().copied().filter(small).collect();
        helpers.iter().for_each(|helper| helper.add_attribute(Place::Function, "alwaysinline"));
        // A load for the host may have been moved out of its branch.
        module.run("always-inline,function(sccp,instsimplify,dce)", machine);
        growth::forget_limits(module);
    }
    x86::lower(module);
    failure::lower(module);
    print::lower(module);
    module.run("function(unreachableblockelim)", machine);
    for function in module.functions().into_iter().filter(|function| function.is_declaration()) {
        add_prototype(module, function);
    }
    for function in module.functions() {
        for call in function.calls().into_iter().filter(|call| call.call_type() != function.value_type()) {
            if fits(call, function) {
                replace(call, call_instead(&Builder::before(call), call, function));
            }
        }
    }
}

/// Gives a function that C declared as `f()` the parameters that its calls pass, as a GPU passes `...` differently.
fn add_prototype(module: &Module, function: Value) {
    let (ty, calls) = (function.value_type(), function.calls());
    let Some(&first) = calls.first().filter(|_| ty.is_variadic() && ty.parameter_types().is_empty()) else { return };
    let parameters: Vec<_> = first.arguments().into_iter().map(Value::ty).collect();
    let new = module.add_function("", ty.return_type().function(&parameters));
    first.places().into_iter().for_each(|place| new.copy_attributes(first, place));
    let name = function.name();
    function.replace_uses(new);
    function.erase_global();
    new.set_name(&name);
}

fn forget_host_processor(function: Value) {
    for property in ["target-cpu", "target-features", "tune-cpu", "frame-pointer", "probe-stack", "no-builtins"] {
        function.remove_property(property);
    }
    function.remove_attribute(Place::Function, "uwtable");
    function.add_attribute(Place::Function, "nounwind");
}

/// Works out which functions device code reaches, and what is wrong in them.
struct Survey<'a> {
    checker: &'a Checker<'a>,
    problems: HashMap<Value, Vec<Problem>>,
}

impl Survey<'_> {
    fn problems(&mut self, function: Value) -> &[Problem] {
        self.problems.entry(function).or_insert_with(|| self.checker.problems(function))
    }

    fn can_run(&mut self, function: Value) -> bool {
        if function.is_declaration() {
            return self.checker.is_supplied(function);
        }
        called_from(&[function]).into_iter().all(|reached| self.problems(reached).is_empty())
    }

    /// The functions that `roots` reach by any call, and the targets of each indirect call in them.
    fn follow_calls(&mut self, roots: &[Value], targets: &Targets) -> (Vec<Value>, Vec<Choice>) {
        let (mut choices, mut verdicts) = (Vec::new(), HashMap::new());
        let functions = closure(roots, |function| {
            let mut next = Vec::new();
            for call in function.instructions() {
                next.extend(direct_callee(call));
                if is_indirect_call(call) {
                    let candidates = targets.of(self.checker.module, call);
                    let can_run = |&target: &Value| *verdicts.entry(target).or_insert_with(|| self.can_run(target));
                    let (runnable, host_only): (Vec<_>, _) = candidates.into_iter().partition(can_run);
                    next.extend(&runnable);
                    choices.push(Choice { call, runnable, host_only });
                }
            }
            next
        });
        (functions, choices)
    }

    fn report(&mut self, chains: &Chains<'_>, choices: &[Choice], reporter: &mut Reporter<'_>) {
        for &function in &chains.functions {
            for problem in self.problems(function) {
                reporter.error(chains, problem);
            }
        }
        if reporter.has_failed() {
            return;
        }
        let instructions: Vec<Value> = chains.functions.iter().flat_map(|function| function.instructions()).collect();
        // Headers such as <random> work out their constants in `long double`, which is not the user's doing.
        let is_long = |&&at: &&Value| numbers::computes_long_double(at) && at.location().is_none_or(|it| is_users(&it));
        if let Some(&first) = instructions.iter().find(is_long) {
            let warning =
                Diagnostic::warning("`long double` has only the precision and range of `double` in device code");
            reporter.push(
                warning
                    .label(&chains.span(first), "computed in `double`")
                    .help("declare it `double`, which is also faster"),
            );
        }
        let hopeless =
            |choice: &&Choice| choice.runnable.is_empty() && chains.functions.contains(&choice.call.function());
        for choice in choices.iter().filter(hopeless) {
            let warning = Diagnostic::warning("this call through a pointer has no target that can run on the device");
            let mut warning = chains.locate(warning, choice.call, "the kernel stops if it gets here");
            for function in &choice.host_only {
                let name = crate::demangle(&function.name());
                let first = called_from(&[*function]).into_iter().find_map(|to| self.problems(to).first().cloned());
                let reason =
                    first.map_or("it has no body in this file and no `routine` directive".into(), |it| it.title);
                warning = warning.note(format!("`{name}` is left out: {reason}"));
            }
            reporter.push(
                warning.help("a target must be defined in this file, or be a `routine` whose address this file takes"),
            );
        }
    }
}
