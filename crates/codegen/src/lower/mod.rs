//! Makes a kernel or routine, written as sequential code, into what each of its threads runs.
//!
//! Gang is a block, worker is `threadIdx.y` and vector is `threadIdx.x`. A CPU core runs the same lowering as a gang of one
//! thread.

mod atomics;
mod batch;
mod body;
mod cache;
mod combiner;
mod distribute;
mod divergence;
mod gather;
mod grid;
mod group;
mod lock_step;
mod long_rows;
mod memory;
mod merge;
mod open;
mod path;
mod prefetch;
mod scratch;
mod single;
mod split;
mod stage;
mod team;
mod tile;
mod trips;

use crate::kernel::{BINS_AT_LAUNCH, SAME_SIZE};
use crate::sequential;
use accc_diagnostics::Diagnostics;
use accc_ir::LoopId;
use accc_ir::nest::Nest;
use accc_ir::program::Program;
use accc_ir::schedule::{Kernel, Mapping, Placement};
use accc_lift::intrinsic;
use accc_lift::nest::{Handles, stripped};
use accc_llvm::{Block, Builder, Flow, Machine, Module, Opcode, Place, Type, Value};
use scratch::Scratch;
use std::collections::HashMap;
use team::{Team, Threads};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Simt,
    Cpu,
}

#[derive(Clone, Copy)]
pub enum Role<'a> {
    Kernel {
        plan: &'a Kernel,
        /// The kernel is one loop of its region, so that loop's reductions end it.
        ends_with_loop: bool,
        /// The parameters that lead to [`Kernel::contended`].
        contended: &'a [usize],
    },
    Routine(&'a Placement),
}

/// A function with its part of the typed IR.
pub struct Unit<'a> {
    pub function: Value,
    pub role: Role<'a>,
    pub nest: &'a Nest,
    pub handles: &'a Handles,
}

/// What a launch must know of a lowered kernel.
pub struct Lowered {
    pub(crate) scratch: Scratch,
}

struct Lowering<'a> {
    module: &'a Module,
    program: &'a Program,
    nest: &'a Nest,
    placement: &'a Placement,
    handles: &'a Handles,
    diagnostics: &'a mut Diagnostics,
    function: Value,
    target: Target,
    mapping: &'a Mapping,
    role: Role<'a>,
    threads: Threads<'a>,
    /// Emits into the entry block.
    entry: Builder,
    scratch: Scratch,
    /// The [`intrinsic::COMBINE`] calls whose private copy could not leave memory.
    unpromoted: Vec<Value>,
    /// The kernel's plan, where the target has shared memory and wide accesses.
    tuned: Option<&'a Kernel>,
    /// Where the plan splits rows, how many gangs share each.
    split: Option<Value>,
}

pub fn lower(
    module: &Module,
    program: &Program,
    unit: &Unit<'_>,
    target: Target,
    machine: &Machine,
    diagnostics: &mut Diagnostics,
) -> Lowered {
    let Unit { function, role, nest, handles } = *unit;
    let (kernel, placement) = match role {
        Role::Kernel { plan, .. } => (Some(plan), &plan.placement),
        Role::Routine(placement) => (None, placement),
    };
    let body = function
        .entry()
        .instructions()
        .into_iter()
        .find(|first| !first.is(Opcode::Alloca))
        .expect("a block has a terminator");
    Block::split_before(body);
    let entry = Builder::before(function.entry().terminator());
    let threads = match target {
        Target::Simt => Threads::simt(module, &entry, placement.uses.worker, placement.uses.vector),
        Target::Cpu if placement.uses.gang || kernel.is_some() => Threads::cpu(module, &entry),
        Target::Cpu => Threads::alone(module),
    };
    let mut lowering = Lowering {
        module,
        program,
        nest,
        placement,
        handles,
        diagnostics,
        function,
        target,
        mapping: kernel.map_or(&Mapping::General, |kernel| &kernel.mapping),
        role,
        threads,
        entry,
        scratch: Scratch::default(),
        unpromoted: Vec::new(),
        tuned: kernel.filter(|_| target == Target::Simt),
        split: None,
    };
    lowering.run();
    module.run_on(function, "unreachableblockelim", machine);
    if lowering.tuned.and_then(|kernel| kernel.mapping.tiling()).is_some_and(|it| !it.path.unrolled.is_empty()) {
        // Merged loads leave most of their addresses unused, which would make the kernel seem too long to stay whole.
        module.run_on(function, "early-cse,dce", machine);
    }
    Lowered { scratch: lowering.scratch }
}

impl Lowering<'_> {
    fn run(&mut self) {
        let (tokens, groups) = (sequential::tokens(self.function), &self.placement.groups);
        let region = tokens.iter().copied().find(|token| token.calls_named(intrinsic::REGION));
        let members = groups.iter().flat_map(|group| &group.loops);
        let in_groups: Vec<Value> = members.filter_map(|&member| self.handles.loops[member].token).collect();
        let is_sequential = |token: &Value| Some(*token) != region && !in_groups.contains(token);
        let has_one_gang = matches!(self.role, Role::Kernel { plan, .. } if !plan.launch.may_have_several_gangs());
        for token in tokens.iter().copied().filter(is_sequential).chain(region.filter(|_| has_one_gang)) {
            sequential::lower_reductions(self.program, token);
        }
        let is_unpromoted = |call: &Value| {
            intrinsic::as_combine(*call).is_some_and(|combine| {
                combine.partial.is(Opcode::Load) && stripped(combine.partial.operand(0)).is(Opcode::Alloca)
            })
        };
        self.unpromoted = tokens.iter().flat_map(|token| token.users()).filter(is_unpromoted).collect();

        let flow = Flow::new(self.function);
        let teams = self.teams(&flow);
        let copied = self.place_memory();
        tokens.iter().for_each(|&token| sequential::lower_storage(token));
        self.guard_single_code(&flow, &teams, &copied);
        self.check_sizes();
        if let (Role::Kernel { contended, .. }, Target::Simt) = (self.role, self.target) {
            // `noalias` would let the optimiser move an access across a barrier.
            contended.iter().for_each(|&index| self.function.remove_attribute(Place::Parameter(index), "noalias"));
        }

        tokens.iter().copied().filter(is_sequential).for_each(|token| sequential::lower_token(self.program, token));
        self.tuned.iter().flat_map(|kernel| &kernel.prefetches).for_each(|plan| self.prefetch(plan));
        self.split = self.tuned.filter(|kernel| kernel.splits_rows()).map(|_| self.undecided_split());
        let privatized = self.tuned.iter().flat_map(|kernel| &kernel.atomics);
        let binned: Vec<_> = privatized.map(|plan| (plan, self.fix_target(&groups[0], plan))).collect();
        for (index, group) in groups.iter().enumerate().rev() {
            self.lower_group(group, if index == 0 { &binned } else { &[] });
        }
        if let Some(token) = region {
            let order = Flow::new(self.function).order.into_iter().flat_map(Block::instructions);
            self.gather_region(
                token,
                &order.filter(|call| call.is_call() && call.operands().contains(&token)).collect::<Vec<_>>(),
            );
            token.erase();
        }
        let markers = self.module.calls_to(BINS_AT_LAUNCH).into_iter();
        markers.filter(|call| call.function() == self.function).for_each(Value::erase);
        self.function.remove_attribute(Place::Function, "alwaysinline");
    }

    /// The team that runs the body of the loop `inside`.
    fn team_in(&self, inside: Option<LoopId>) -> Team {
        self.threads.simplest(self.placement.team_in(self.nest, inside))
    }

    fn is_kernel(&self) -> bool {
        matches!(self.role, Role::Kernel { .. })
    }

    fn teams(&self, flow: &Flow) -> HashMap<Block, Team> {
        let ids: HashMap<Block, LoopId> = self.handles.loops.iter().map(|(id, handles)| (handles.header, id)).collect();
        let innermost =
            |block: Block| flow.loops_around(block).find_map(|index| ids.get(&flow.loops[index].header).copied());
        flow.order.iter().map(|&block| (block, self.team_in(innermost(block)))).collect()
    }

    fn check_sizes(&self) {
        for call in self.function.instructions().into_iter().filter(|call| call.calls_named(SAME_SIZE)) {
            let builder = Builder::before(call);
            builder.when(builder.not(call.operand(0)), || {
                let reason = "the length of a private or reduced array differs between the host and the device";
                builder.call_named("puts", Type::i32(), &[self.module.string(reason)]);
                builder.call_named("abort", Type::void(), &[]);
            });
            call.erase();
        }
    }
}
