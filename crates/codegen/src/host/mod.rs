//! The host's side: calls of the runtime in place of markers, and the records that register the device code.

mod actions;
mod construct;
mod implicit;
mod lazy;
mod link;
mod linked;
mod reach;
mod region;
mod register;
mod repetition;

pub use lazy::{Report, put_off_debts};
pub use link::{add_entry, link_back};
pub use linked::{define_linked, define_linked_with_cuda};
pub use region::{Outlined, ReachedGlobal};
pub use register::{DeviceCode, KernelCode, define_images, register};

use crate::outline::lower_atomics;
use crate::sequential;
use accc_diagnostics::Diagnostics;
use accc_ir::directive::Kind;
use accc_ir::program::Program;
use accc_ir::{ConstructId, marker};
use accc_lift::{Sites, intrinsic};
use accc_llvm::{Machine, Module, Value};
use std::collections::HashMap;

/// What [`register`] needs of the lowered directives.
#[derive(Default)]
pub struct Stubs<'a> {
    /// The [`accc_abi::Site`] of each construct.
    pub sites: HashMap<ConstructId, Value>,
    /// The functions that run once the object is registered: its deep copies' and the `declare` directives outside functions.
    start_up: Vec<Value>,
    pub regions: Vec<lazy::Lowered<'a>>,
}

/// Afterwards no marker or intrinsic is left in the host module.
pub fn lower_directives<'a>(
    module: &Module,
    program: &Program,
    sites: &Sites,
    regions: &'a [Outlined<'a>],
    machine: &Machine,
    diagnostics: &mut Diagnostics,
) -> Stubs<'a> {
    let mut stubs = Stubs::default();
    let regions: HashMap<ConstructId, &'a Outlined<'a>> =
        regions.iter().map(|outlined| (outlined.region.construct, outlined)).collect();
    let on_host = |&id: &ConstructId| {
        let in_region = program.constructs[id].parent.is_some_and(|parent| program.compute_construct(parent).is_some());
        !matches!(program.kind(id), Kind::Loop | Kind::Cache) && !in_region
    };
    // An inner construct goes first, so that a `host_data` around it also redirects what it reads.
    let ids: Vec<ConstructId> = program.constructs.ids().rev().filter(on_host).collect();
    let declared = actions::declared_variables(program, sites);
    let mut repetitions = repetition::Repetitions::default();
    let loops: Vec<_> = ids.iter().map(|&id| repetitions.loop_around(sites[id].begin)).collect();
    for (id, host_loop) in ids.into_iter().zip(loops) {
        let emitter = construct::Emitter::new(module, program, id, &sites[id], regions.get(&id).copied(), &declared);
        stubs.sites.insert(id, emitter.describe(host_loop.as_ref()));
        match regions.get(&id) {
            Some(outlined) => stubs.regions.push(emitter.run_region(outlined)),
            None => emitter.run_directive(),
        }
        if program.kind(id) == Kind::DeclareGlobal {
            stubs.start_up.insert(0, sites[id].begin.function());
        }
    }
    stubs.start_up.extend(reach::registration(module, &program.reaches));
    let names = [marker::BEGIN, marker::END, marker::ITEM, marker::VALUE];
    names.into_iter().flat_map(|name| module.calls_to(name)).for_each(Value::erase);
    module.calls_to(intrinsic::LOOP).into_iter().for_each(|token| sequential::lower_token(program, token));
    lower_atomics(module, machine, diagnostics);
    stubs
}
