//! Runs the trip that an iteration would skip, and drops its results, so that a staged loop has no branch.

use accc_llvm::{Builder, Opcode, Value};

/// The branch on `comparison` skips the work `when` that has this outcome. `held` follows the replacement of the results.
pub fn run_skipped_trips(comparison: Value, when: bool, held: &mut [Value]) {
    let branch = comparison.users().into_iter().find(|user| user.is(Opcode::Br)).expect("the plan found the branch");
    let (mut from, mut join) = (branch.block(), branch.successors()[usize::from(!when)]);
    while join.predecessors().len() == 1 {
        (from, join) = (join, join.successors()[0]);
    }
    let builder = Builder::before(join.start());
    for phi in join.phis() {
        let (users, skipped) = (phi.users(), phi.incoming_from(from).expect("a phi covers each edge"));
        let [first, second] = if when { [skipped, phi] } else { [phi, skipped] };
        let result = builder.select(comparison, first, second);
        for user in users {
            let places = (0..user.operand_count()).filter(|&index| user.operand(index) == phi);
            places.for_each(|index| user.set_operand(index, result));
        }
        held.iter_mut().filter(|held| **held == phi).for_each(|held| *held = result);
    }
    branch.set_operand(0, Value::bool(!when));
}
