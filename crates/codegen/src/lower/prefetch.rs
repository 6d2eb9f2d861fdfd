//! Before each read that the plan prefetches, asks for what it will read some iterations later.

use super::Lowering;
use super::team::Team;
use super::trips::Progression;
use accc_device::primitive;
use accc_ir::schedule::Prefetch;
use accc_lift::nest::is_pure;
use accc_llvm::{Builder, Flow, Opcode, Type, Value, ValueMap};

impl Lowering<'_> {
    pub(super) fn prefetch(&self, plan: &Prefetch) {
        let (flow, handles) = (Flow::new(self.function), &self.handles.loops[plan.along]);
        let (natural, counting) = (flow.loop_at(handles.header), handles.counting.as_ref().expect("it is counted"));
        let (entry, [_, gangs]) = (&self.entry, self.threads.grid_place(&self.entry));
        let threads = entry.mul(gangs, self.threads.place(entry, Team::Gang)[1]);
        let is_wanted = entry.resize(entry.below(threads, Value::i64(plan.most_threads as i64)), Type::i32(), false);
        for read in plan.reads.iter().map(|&read| self.handles.accesses[read]) {
            let (builder, mut later) = (Builder::before(read).located_as(read), ValueMap::default());
            let is_repeated = |value: Value| natural.defines(value) && !value.is(Opcode::Phi) && is_pure(value);
            // A step that is computed in the loop may not be there yet.
            let inductions = counting.inductions.iter();
            for induction in inductions.filter(|it| it.terms.iter().all(|(term, _)| !natural.defines(term.get()))) {
                let progression = Progression::new(&builder, induction, induction.phi, |term| term);
                later.insert(induction.phi, progression.at(&builder, Value::i64(plan.distance as i64)));
            }
            let address = builder.repeat_value(read.operand(0), &mut later, &is_repeated);
            builder.call_named(primitive::PREFETCH, Type::void(), &[address, is_wanted]);
        }
    }
}
