//! Nests whose threads share the operands of an inner sum, which suits tiles in registers and staging in shared memory.

use super::stream::branching;
use crate::differential::shaped::array::{Array, Role};
use crate::differential::shaped::draft::{Draft, Extent};
use crate::differential::shaped::element::Element;
use crate::differential::shaped::frame::Code;
use crate::differential::shaped::hazard::Hazard;
use crate::differential::shaped::loops::Loop;

pub fn matrix_product(draft: &mut Draft<'_>) -> Code {
    draft.choose_element(Element::USUAL);
    // The larger sides fill a gang's whole tile.
    let sides = if draft.dice.chance(15) { 128..=140 } else { 44..=72 };
    let (rows, columns, depth) = (draft.extent(sides.clone()), draft.extent(sides), draft.extent(32..=68));
    let c = draft.output("c", &[&rows, &columns]);
    let left = factor(draft, "a", ("i", &rows), ("k", &depth));
    let right = factor(draft, "b", ("k", &depth), ("j", &columns));
    let (i, j, k) = (draft.counted("i", 0, &rows), draft.counted("j", 0, &columns), draft.counted("k", 0, &depth));
    let body = inner_sum(draft, &c, &["i", "j"], (&k, ""), &format!("{left} * {right}"));
    let body = sometimes_guarded(draft, &c, &[("i", &rows), ("j", &columns)], body);
    Code::Nest(draft.nest(&[&i, &j], "", &body))
}

/// Half of a product, as in a covariance matrix.
pub fn triangular_product(draft: &mut Draft<'_>) -> Code {
    draft.choose_element(Element::USUAL);
    let (side, depth) = (draft.extent(60..=140), draft.extent(32..=40));
    let c = draft.output("c", &[&side, &side]);
    let left = factor(draft, "a", ("i", &side), ("k", &depth));
    let right = factor(draft, "b", ("k", &depth), ("j", &side));
    let (i, k) = (draft.counted("i", 0, &side), draft.counted("k", 0, &depth));
    let (first, end) = draft.dice.pick(&[("0", "i"), ("0", "i + 1"), ("i", &side.text), ("i + 1", &side.text)]);
    let mut j = draft.between("j", first, end, &side);
    if end == "i + 1" && draft.dice.chance(60) {
        j.opening = j.opening.replace("< i + 1", "<= i");
    }
    let body = inner_sum(draft, &c, &["i", "j"], (&k, ""), &format!("{left} * {right}"));
    Code::Nest(draft.nest_in_order(&[&i, &j], "", &body))
}

/// A product in one loop, which takes its index apart and may stop in the last row.
pub fn flat_product(draft: &mut Draft<'_>) -> Code {
    draft.choose_element(Element::USUAL);
    let (rows, columns, depth) = (draft.extent(44..=72), draft.extent(44..=72), draft.extent(32..=40));
    let mut cells = rows.times(&columns);
    let c = draft.output("c", &[&cells]);
    let left = factor(draft, "a", ("i", &rows), ("k", &depth));
    let right = factor(draft, "b", ("k", &depth), ("j", &columns));
    draft.needs_clauses = true;
    if draft.dice.chance(40) {
        cells.value -= draft.dice.below(columns.value);
        cells.text = draft.hidden(draft.index_type, "total", cells.value as i64);
    }
    let (x, k) = (draft.counted("x", 0, &cells), draft.counted("k", 0, &depth));
    let (ty, width) = (draft.index_type, &columns.text);
    let column = if draft.dice.chance(25) { format!("x - i * {width}") } else { format!("x % {width}") };
    let sum = inner_sum(draft, &c, &["x"], (&k, ""), &format!("{left} * {right}"));
    Code::Nest(draft.nest(&[&x], "", &format!("{ty} i = x / {width}, j = {column};\n{sum}")))
}

/// A batch of products, which may each be too small for tiles.
pub fn small_products(draft: &mut Draft<'_>) -> Code {
    draft.choose_element(Element::USUAL);
    let (count, side, depth) = (draft.extent(3..=12), draft.extent(6..=34), draft.extent(8..=40));
    let (row, inner_row) = (format!("e * {} + i", side.text), format!("e * {} + k", depth.text));
    let c = draft.output("c", &[&count.times(&side), &side]);
    let left = draft.input("a", &[&count.times(&side), &depth]).read(&[&row, "k"]);
    let right = draft.input("b", &[&count.times(&depth), &side]).read(&[&inner_row, "j"]);
    let [e, i, j, k] =
        [("e", &count), ("i", &side), ("j", &side), ("k", &depth)].map(|it| draft.counted(it.0, 0, it.1));
    let body = inner_sum(draft, &c, &[&row, "j"], (&k, ""), &format!("{left} * {right}"));
    let body = sometimes_guarded(draft, &c, &[(&format!("({row})"), &count.times(&side)), ("j", &side)], body);
    Code::Nest(draft.nest(&[&e, &i, &j], "", &body))
}

/// May put the body under a condition that skips single iterations, or whole rows, columns and patches.
fn sometimes_guarded(draft: &mut Draft<'_>, output: &Array, loops: &[(&str, &Extent)], body: String) -> String {
    if draft.dice.chance(60) {
        return body;
    }
    let (at, extents): (Vec<&str>, Vec<&Extent>) = loops.iter().copied().unzip();
    let (first, last) = (at[0], at[at.len() - 1]);
    let condition = match draft.dice.below(4) {
        0 => format!("(unsigned){} % 4 != 1", draft.separate(Role::Input, "mask", &extents).read(&at)),
        1 => format!("{last} % 80 < {first} % 90 / 2"),
        2 => format!("{} / 7 % 3 == 1", draft.dice.pick(&at)),
        _ => format!("({first} * 5 + {last}) % 601 == 77"),
    };
    let otherwise = if draft.dice.chance(35) { draft.store(output, &at, "+", "3") } else { String::new() };
    match draft.dice.chance(50) {
        true => format!("if ({condition}) {{\n{body}}} else {{\n{otherwise}}}\n"),
        false => format!("if (!({condition})) {{\n{otherwise}continue;\n}}\n{body}"),
    }
}

/// An element of a matrix that may be stored transposed.
fn factor(draft: &mut Draft<'_>, stem: &str, row: (&str, &Extent), column: (&str, &Extent)) -> String {
    let (major, minor) = if draft.dice.chance(25) { (column, row) } else { (row, column) };
    draft.input(stem, &[major.1, minor.1]).read(&[major.0, minor.0])
}

/// Each of many points meets each of a few others, as in an N-body step.
pub fn all_pairs(draft: &mut Draft<'_>) -> Code {
    draft.choose_element(Element::USUAL);
    let (points, others) = (draft.extent(900..=1600), draft.extent(32..=140));
    let force = draft.output("force", &[&points]);
    let (x, y) = (draft.input("x", &[&points]).read(&["i"]), draft.input("y", &[&others]).read(&["k"]));
    let term = match draft.dice.below(3) {
        0 => format!("({x} - {y}) * {}", draft.input("mass", &[&others]).read(&["k"])),
        1 => format!("({x} - {y}) * ({x} - {y})"),
        _ => format!("{x} * {y}"),
    };
    let (i, k) = (draft.counted("i", 0, &points), draft.counted("k", 0, &others));
    let guard = draft.dice.pick(&["", "", "", "", "if (k != i) ", "if (k == i - 3) continue;\n", "if (k != 2 * i) "]);
    let body = inner_sum(draft, &force, &["i"], (&k, guard), &term);
    let body = sometimes_guarded(draft, &force, &[("i", &points)], body);
    Code::Nest(draft.nest(&[&i], "", &body))
}

/// Adds up `term` over `k` for one element of the output, in a scalar or in the element itself. `guard` comes before
/// each addition.
fn inner_sum(draft: &mut Draft<'_>, output: &Array, at: &[&str], (k, guard): (&Loop, &str), term: &str) -> String {
    let (ty, gain) = (draft.element.arithmetic().name(), draft.coefficient());
    if !draft.wants(Hazard::Lookup) && draft.dice.chance(35) {
        let start = if draft.dice.chance(50) { draft.store(output, at, "*", &gain) } else { String::new() };
        let addition = draft.store(output, at, "+", &format!("{gain} * {term}"));
        return start + &draft.sequential(k, &format!("{guard}{addition}"));
    }
    let mut result = format!("{gain} * sum");
    if draft.takes(Hazard::Lookup) {
        result += &format!(" + {}", lookup(draft, &output.read(at)));
    }
    let mut store = draft.store(output, at, draft.dice.pick(&["", "+"]), &result);
    if draft.dice.chance(30) && !draft.taken.contains(&Hazard::Lookup) {
        store = branching(draft, "sum", &store);
    }
    format!("{ty} sum = 0;\n{}{store}", draft.sequential(k, &format!("{guard}sum += {term};\n")))
}

/// The entry of a table for an element of the output, which is below 16 only until it is overwritten.
fn lookup(draft: &mut Draft<'_>, old: &str) -> String {
    let has_feedback = draft.target.is_some();
    draft.needs_clauses = true;
    let subscript = if has_feedback { format!("(unsigned){old} % 16") } else { format!("(int){old}") };
    draft.separate(Role::Input, "bias", &[&Extent::constant(16)]).read(&[&subscript])
}
