//! Lifts the loops and accesses of a function that was inlined, promoted to values, and put in loop-closed form.

mod accesses;
mod addresses;
mod carried;
mod comparisons;
mod conditions;
mod counting;
mod effects;
mod host;
mod locals;
mod logical;
mod operations;
mod ranges;
mod reduction;
mod statements;
mod stores;
mod symbols;
mod variance;

pub use counting::{Counting, Induction};
pub use effects::{Effect, effect};
pub use host::inputs;
pub use locals::{Addition, additions_to, reductions_of};
pub use operations::Sources;
pub use reduction::{chain, recognise as recognise_reduction};
pub use stores::stripped;
pub use variance::is_pure;

use crate::{intrinsic, span_of};
use accc_ir::directive::Level;
use accc_ir::nest::{Call, Loop, Nest};
use accc_ir::program::{Program, Region};
use accc_ir::{AccessId, BaseId, CallId, ComparisonId, ConstructId, LoopId, SymbolId, Table, VariableId};
use accc_llvm::{Block, Flow, Module, NaturalLoop, Value, ValueMap};
use std::collections::HashMap;

/// What a parameter of an outlined region brings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// The runtime's record of the construct.
    Construct,
    /// The values of the construct's operands, as an array.
    Operands,
    /// A variable's value, or the part of it at a byte offset.
    Value(VariableId, u64),
    /// The address of a variable's device copy.
    Device(VariableId),
    /// The address of the variable on the host, which the region's own code never uses.
    Host(VariableId),
}

/// The LLVM side of a [`Nest`].
#[derive(Clone, Default)]
pub struct Handles {
    pub loops: Table<LoopId, LoopHandles>,
    /// The value of each symbol, and whether it is signed.
    pub symbols: Table<SymbolId, (Value, bool)>,
    pub bases: Table<BaseId, Value>,
    /// The memory that the function allocates, each with the loop whose iterations have their own.
    pub locals: Vec<(Value, Option<LoopId>)>,
    pub accesses: Table<AccessId, Value>,
    pub comparisons: Table<ComparisonId, Value>,
    pub sources: Sources,
}

#[derive(Clone)]
pub struct LoopHandles {
    pub header: Block,
    /// That of its `loop` directive, if it is the outermost loop that the directive governs.
    pub token: Option<Value>,
    pub counting: Option<Counting>,
    /// The header's phis for [`Loop::carried`].
    pub carried: Vec<Value>,
}

impl Handles {
    /// The handles of a copy of the function, without [`Self::sources`].
    pub fn mapped(&self, map: &ValueMap) -> Self {
        let all = |values: &[Value]| values.iter().map(|&value| map.get(value)).collect();
        let mapped = |old: &LoopHandles| LoopHandles {
            header: map.block(old.header),
            token: old.token.map(|token| map.get(token)),
            counting: old.counting.as_ref().map(|counting| counting.mapped(map)),
            carried: all(&old.carried),
        };
        Self {
            loops: self.loops.values().map(mapped).collect(),
            symbols: self.symbols.values().map(|&(value, signed)| (map.get(value), signed)).collect(),
            bases: self.bases.values().map(|&base| map.get(base)).collect(),
            locals: self.locals.iter().map(|&(local, scope)| (map.get(local), scope)).collect(),
            accesses: self.accesses.values().map(|&user| map.get(user)).collect(),
            comparisons: self.comparisons.values().map(|&test| map.get(test)).collect(),
            sources: Sources::default(),
        }
    }
}

/// `region` is the region that `function` was outlined from, with its parameters; a routine has none.
pub fn lift(
    module: &Module,
    program: &Program,
    function: Value,
    region: Option<(&Region, &[Parameter])>,
) -> (Nest, Handles) {
    let flow = Flow::new(function);
    let parameters =
        function.parameters().into_iter().zip(region.map_or(&[][..], |(_, list)| list).iter().copied()).collect();
    let mut lifter = Lifter {
        module,
        program,
        function,
        flow: &flow,
        region: region.map(|(region, _)| region),
        parameters,
        nest: Nest::default(),
        handles: Handles::default(),
        memo: symbols::Memo::default(),
        stores: stores::Stores::of(module, &flow),
    };
    lifter.read_loops();
    lifter.read_directives();
    lifter.read_locals();
    lifter.describe_locals();
    lifter.read_ranges();
    lifter.read_accesses();
    lifter.read_carried();
    lifter.read_comparisons();
    lifter.link_reads();
    lifter.read_statements();
    (lifter.nest, lifter.handles)
}

struct Lifter<'a> {
    module: &'a Module,
    program: &'a Program,
    function: Value,
    /// A loop's id is its index here.
    flow: &'a Flow,
    region: Option<&'a Region>,
    parameters: HashMap<Value, Parameter>,
    nest: Nest,
    handles: Handles,
    memo: symbols::Memo,
    stores: stores::Stores,
}

/// The user's name for a value that SROA made from a variable.
fn name_of(value: Value) -> String {
    let name = value.name();
    name.split('.').next().filter(|name| !name.is_empty()).unwrap_or("?").replace(intrinsic::DOT, ".")
}

impl<'a> Lifter<'a> {
    fn natural(&self, id: LoopId) -> &'a NaturalLoop {
        &self.flow.loops[id.0]
    }

    fn loop_of(&self, instruction: Value) -> Option<LoopId> {
        self.flow.loop_of(instruction.block()).map(LoopId)
    }

    fn instructions(&self) -> Vec<Value> {
        self.flow.order.iter().flat_map(|block| block.instructions()).collect()
    }

    fn read_loops(&mut self) {
        for natural in &self.flow.loops {
            let counting = counting::recognise(self.module, self.flow, natural);
            let span = span_of(natural.header.terminator());
            self.nest.loops.push(Loop { parent: natural.parent.map(LoopId), span, ..Loop::default() });
            self.handles.loops.push(LoopHandles { header: natural.header, token: None, counting, carried: Vec::new() });
        }
    }

    fn read_directives(&mut self) {
        for marker in self.instructions().into_iter().filter(|call| call.calls_named(intrinsic::ITERATION)) {
            let (token, depth) = (marker.operand(0), intrinsic::number(marker, 1));
            // A body that never repeats is no loop, and leaves its marker in the loop around it.
            let outside = self.loop_of(token);
            let levels = self.nest.around(self.loop_of(marker)).take_while(|&id| Some(id) != outside).count();
            let Some(id) = self.loop_of(marker).filter(|_| levels == depth + 1) else { continue };
            let construct = ConstructId(intrinsic::number(token, 0));
            let clauses =
                self.program.constructs[construct].directive.loop_clauses.as_ref().expect("a loop has clauses");
            let covered = self.program.constructs[construct].constant(clauses.collapse).unwrap_or(1) as usize;
            // With no `collapse`, a deeper loop has a marker only if a pass has split the governed one.
            if depth < covered.max(clauses.tile.len()) || clauses.collapse.is_none() {
                self.nest.loops[id].directive = Some((construct, depth));
                self.handles.loops[id].token = (depth == 0).then_some(token);
            }
        }
    }

    fn add_call(&mut self, call: Value) {
        let symbol = call.callee_name();
        let routine = self.program.routines.iter().find(|routine| Some(&routine.symbol) == symbol.as_ref());
        self.memo.calls.insert(call, CallId(self.nest.calls.len()));
        self.nest.calls.push(Call {
            inside: self.loop_of(call),
            name: symbol.as_deref().map_or("a function pointer".to_owned(), accc_device::demangle),
            level: routine.map_or(Level::Seq, |routine| routine.level),
            touches_program: !symbol.as_deref().is_some_and(accc_device::is_builtin)
                || call.arguments().iter().any(|argument| argument.ty().is_ptr() && !stripped(*argument).is_constant()),
            only_reads: effect(call) == Effect::Reads,
            span: span_of(call),
        });
    }
}
