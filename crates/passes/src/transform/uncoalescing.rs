//! Undoes loop coalescing: a product that is written as one flat loop becomes a nest again, so that it can be tiled.
//!
//! ```text
//! for (x = 0; x < total; x++)                  for (i = 0; i < rows; i++)
//!     work(x, x / n, x % n);                       for (j = 0; j < n; j++)
//!                                                      if (j < total - i * n) work(i * n + j, i, j);
//! ```
//!
//! This is strip mining, so the iterations and their order stay the same for any `total` and any `n`.

use super::Rewritten;
use super::bounds::keeps_gangs_aligned;
use super::exchange::can_run_early;
use super::hull::{Header, header};
use super::sinking::guard_body;
use crate::facts::Facts;
use accc_ir::flow::{DataFlow, operations_behind};
use accc_ir::nest::{Access, Loop, Nest};
use accc_ir::statement::{Action, Binding, Comparison, Opcode, Operation, Repeat, Statement, operations};
use accc_ir::{LoopId, ValueId};
use accc_machine::tiles::THIN_PRODUCT;
use std::collections::HashMap;

/// A loop from zero whose body takes its index apart.
struct Flat<'a> {
    header: Header<'a>,
    divisor: ValueId,
    quotients: Vec<ValueId>,
    remainders: Vec<ValueId>,
}

/// The values that describe the new nest. Each is worked out before it.
struct Grid {
    total: ValueId,
    rows: ValueId,
    /// From 1 to `total`.
    width: ValueId,
    /// Of a signed divisor.
    sign: Option<ValueId>,
}

pub fn uncoalesce(facts: &Facts<'_>) -> Option<Rewritten> {
    // A CPU has no tiles.
    if !facts.options.has_separate_memory() {
        return None;
    }
    facts.nest.loops.ids().find_map(|id| {
        let mut inside = facts.nest.descendants(id);
        let (Some(sum), None) = (inside.next(), inside.next()) else { return None };
        let flat =
            flat(facts, id).filter(|flat| is_product(facts, flat, sum) && stays_parallel(facts, &flat.header))?;
        let remark = "Flat loop split into rows and columns, so that it can be tiled".to_owned();
        Some(Rewritten { nest: nested(facts, &flat)?, remarks: vec![(facts.nest.loops[id].span.line, remark)] })
    })
}

fn flat<'a>(facts: &Facts<'a>, id: LoopId) -> Option<Flat<'a>> {
    let (nest, header) = (facts.nest, header(facts, id).filter(|it| it.is_strict)?);
    let Binding { value: index, from: first } = header.repeat.state[0];
    let [quotient, remainder] = match header.is_signed() {
        true => [Opcode::Quotient, Opcode::Remainder],
        false => [Opcode::UnsignedQuotient, Opcode::UnsignedRemainder],
    };
    let all = |opcode: Opcode| operations(&header.repeat.body).filter(move |it| it.action == Action::Compute(opcode));
    let divisor = all(quotient).find(|it| it.operands[0] == index)?.operands[1];
    let results = |opcode: Opcode, left: &[ValueId], right: &[ValueId]| {
        let is_among = |value: ValueId, list: &[ValueId]| list.iter().any(|&it| nest.are_equal(it, value));
        let found = all(opcode).filter(|it| is_among(it.operands[0], left) && is_among(it.operands[1], right));
        Vec::from_iter(found.filter_map(|it| it.result))
    };
    let quotients = results(quotient, &[index], &[divisor]);
    // `x - x / n * n` is a remainder too.
    let starts = [results(Opcode::Multiply, &quotients, &[divisor]), results(Opcode::Multiply, &[divisor], &quotients)];
    let remainders = [results(remainder, &[index], &[divisor]), results(Opcode::Subtract, &[index], &starts.concat())];
    (nest.as_integer(first) == Some(0)).then(|| Flat { header, divisor, quotients, remainders: remainders.concat() })
}

/// Whether the operands of `sum` are each shared by a row or by a column, and rows may be long enough for tiles.
fn is_product(facts: &Facts<'_>, flat: &Flat<'_>, sum: LoopId) -> bool {
    let (nest, repeat) = (facts.nest, flat.header.repeat);
    let flow = DataFlow::of(&repeat.body).cut_before(&[&flat.quotients[..], &flat.remainders].concat());
    let [of_row, of_column, of_both, of_step] =
        [&flat.quotients[..], &flat.remainders, &[repeat.state[0].value], &[nest.repeat(sum).state[0].value]]
            .map(|seeds| flow.dependents(seeds.iter().copied()));
    let reads = operations(&nest.repeat(sum).body).filter(|it| matches!(it.action, Action::Access(_)));
    let operands = Vec::from_iter(reads.filter_map(|it| it.operands.last()).filter(|it| of_step.contains(it)));
    let is_shared = |at: &&ValueId| !(of_both.contains(at) || (of_row.contains(at) && of_column.contains(at)));
    let is_thin = nest.as_integer(flat.divisor).is_some_and(|width| width.unsigned_abs() <= THIN_PRODUCT);
    !is_thin
        && operands.iter().all(is_shared)
        && [&of_row, &of_column].iter().all(|side| operands.iter().any(|at| side.contains(at)))
        && facts.written(sum).is_empty()
        && nest.has_fixed_bounds(sum, repeat.id)
        && nest.calls_in(repeat.id).next().is_none()
        && !facts.has_private_arrays(&[repeat.id])
}

/// The two loops share the flat one's directive. With no directive to vouch for them, they must be proved independent again.
fn stays_parallel(facts: &Facts<'_>, header: &Header<'_>) -> bool {
    let (nest, id) = (facts.nest, header.repeat.id);
    let steps_evenly = |write: &Access| {
        write.offset.split(header.range.index).is_some_and(|(stride, _)| stride.as_constant().is_some())
    };
    let is_provable = || nest.accesses_in(id).filter(|it| it.writes()).all(steps_evenly) && facts.may_be_parallel(id);
    let is_alone = facts.governor(id).is_none_or(|(_, it)| it.collapse.is_none() && it.tile.is_empty());
    is_alone && keeps_gangs_aligned(facts, id) && (facts.is_vouched_for(id) || is_provable())
}

/// The rows keep the flat loop's id, and the columns its statements.
fn nested(facts: &Facts<'_>, flat: &Flat<'_>) -> Option<Nest> {
    let (old, mut nest, mut early) = (flat.header.repeat, facts.nest.clone(), Vec::new());
    let row_mark = facts.nest.marks_of(old.id)?.pop();
    let sizes = sizes_before(facts, flat, &mut nest, &mut early)?;
    let grid = grid(&mut nest, &mut early, flat, sizes);
    let (row, column) = (nest.new_value("row"), nest.new_value("column"));
    let mut body = Vec::new();
    let start = nest.compute(&mut body, Opcode::Multiply, &[row, grid.width]);
    let length = nest.compute(&mut body, Opcode::Subtract, &[grid.total, start]);
    let quotient = grid.sign.map_or(row, |sign| nest.compute(&mut body, Opcode::Multiply, &[row, sign]));

    let (mut work, old_index) = (Vec::new(), old.state[0].value);
    let index = nest.compute(&mut work, Opcode::Add, &[start, column]);
    let exists = nest.compute(&mut work, less(&flat.header), &[column, length]);
    let guard = guard_body(&mut nest, old.id, exists, 0)?;
    let parts = flat.quotients.iter().map(|&it| (it, quotient)).chain(flat.remainders.iter().map(|&it| (it, column)));
    nest.replace_uses(&parts.chain([(old_index, index)]).collect());
    let guarded = nest.repeat(old.id).body[..=guard].iter().filter(|it| !is_control(it, row_mark.as_ref()));
    work.extend(guarded.cloned());

    let depth = nest.integer(1, 32);
    let column_mark = row_mark.clone().map(|it| Operation { operands: vec![it.operands[0], depth], ..it });
    let id = nest.loops.push(Loop { parent: Some(old.id), ..nest.loops[old.id].clone() });
    let columns = counted(&mut nest, &flat.header, [column, grid.width], column_mark, work);
    body.push(Statement::Loop(Repeat { id, ..columns }));
    early.push(Statement::Loop(counted(&mut nest, &flat.header, [row, grid.rows], row_mark, body)));
    let (list, position) = nest.place_of(old.id);
    list.splice(position..=position, early);
    nest.relink();
    Some(nest)
}

fn is_control(statement: &Statement, mark: Option<&Operation>) -> bool {
    let is_mark = |it: &Operation| mark.is_some_and(|mark| it.action == mark.action && it.operands == mark.operands);
    matches!(statement, Statement::Test { .. }) || statement.as_operation().is_some_and(is_mark)
}

/// The loop's own `<`, which knows whether the index is signed.
fn less(header: &Header<'_>) -> Opcode {
    if header.is_signed() { Opcode::Compare(Comparison::Less) } else { Opcode::Below }
}

/// Works out the bound and the divisor ahead of the loop, unless they may change in it.
fn sizes_before(
    facts: &Facts<'_>,
    flat: &Flat<'_>,
    nest: &mut Nest,
    early: &mut Vec<Statement>,
) -> Option<[ValueId; 2]> {
    let (repeat, sizes) = (flat.header.repeat, [flat.header.comparison.operands[1], flat.divisor]);
    let changing = facts.nest.changing_values(repeat.id, &[]);
    DataFlow::of(&repeat.body).inputs(sizes).is_disjoint(&changing).then_some(())?;
    let (constant, mut copies) = (facts.constant_reads(Some(repeat.id)), HashMap::new());
    for operation in operations_behind(&repeat.body, &sizes) {
        let is_fixed = operation.accesses().iter().all(|read| constant.contains(read));
        (is_fixed && can_run_early(facts.nest, operation))
            .then(|| nest.copy_operation(early, operation, &mut copies))?;
    }
    Some(sizes.map(|size| copies.get(&size).copied().unwrap_or(size)))
}

/// A divisor of zero, or one beyond the bound, gives a single row. No step here overflows.
fn grid(nest: &mut Nest, early: &mut Vec<Statement>, flat: &Flat<'_>, [total, divisor]: [ValueId; 2]) -> Grid {
    use Opcode::{Add, Below, Select, Subtract, UnsignedQuotient};
    let (zero, less) = (flat.header.repeat.state[0].from, less(&flat.header));
    let [one, minus_one] = [1, -1].map(|number| nest.number_like(number, zero));
    let mut compute = |opcode: Opcode, operands: &[ValueId]| nest.compute(early, opcode, operands);
    let is_negative = flat.header.is_signed().then(|| compute(less, &[divisor, zero]));
    let sign = is_negative.map(|is_negative| compute(Select, &[is_negative, minus_one, one]));
    let size = sign.map_or(divisor, |sign| compute(Opcode::Multiply, &[divisor, sign]));
    let has_work = compute(less, &[zero, total]);
    let count = compute(Select, &[has_work, total, one]);
    let [last_column, last] = [size, count].map(|it| compute(Subtract, &[it, one]));
    let fits = compute(Below, &[last_column, count]);
    let width = compute(Select, &[fits, size, count]);
    let last_row = compute(UnsignedQuotient, &[last, width]);
    let rows = compute(Add, &[last_row, one]);
    let rows = compute(Select, &[has_work, rows, zero]);
    for (value, name) in [(rows, "rows"), (width, "width")].into_iter().chain(sign.zip(Some("sign"))) {
        nest.values[value].name = name.to_owned();
    }
    Grid { total, rows, width, sign }
}

/// `for (index = 0; index < bound; index++) work`, with the place in the source and the hints of `model`.
fn counted(
    nest: &mut Nest,
    model: &Header<'_>,
    [index, bound]: [ValueId; 2],
    mark: Option<Operation>,
    work: Vec<Statement>,
) -> Repeat {
    let (old, mut body) = (model.repeat, Vec::new());
    let condition = nest.compute(&mut body, less(model), &[index, bound]);
    let one = nest.number_like(1, index);
    for statement in &old.body {
        if let &Statement::Test { source, .. } = statement {
            body.push(Statement::Test { condition, stays_if: true, source });
        }
    }
    body.extend(mark.map(Statement::Operation).into_iter().chain(work));
    let next = nest.compute(&mut body, Opcode::Add, &[index, one]);
    let source = if let Some(&Statement::Next(_, source)) = old.body.last() { source } else { None };
    body.push(Statement::Next(vec![next], source));
    Repeat { id: old.id, state: vec![Binding { value: index, from: old.state[0].from }], body, results: Vec::new() }
}
