//! Sums: of a whole array or of each row, in a scalar or in memory.

use crate::differential::shaped::array::Array;
use crate::differential::shaped::draft::{Draft, Extent};
use crate::differential::shaped::element::Element;
use crate::differential::shaped::frame::Code;
use crate::differential::shaped::hazard::Hazard;
use crate::differential::shaped::loops::Loop;
use crate::differential::shaped::nest::Row;

/// A dot product into a scalar, a member or an element. accc finds the reduction where no clause names it.
pub fn total(draft: &mut Draft<'_>) -> Code {
    let ty = draft.choose_element(Element::USUAL);
    let count = draft.extent(1000..=6000);
    let is_overlapped = draft.pending(Hazard::reaches_output).is_some();
    let cell = (is_overlapped || draft.dice.chance(60)).then(|| draft.output("total", &[&Extent::constant(1)]));
    let [x, y] = ["x", "y"].map(|stem| draft.input(stem, &[&count]).read(&["i"]));
    let (i, term) = (draft.reducing("i", &count), format!("{x} * {y} * {}", draft.coefficient()));
    if let Some(cell) = cell {
        return Code::Nest(draft.nest(&[&i], "", &draft.store(&cell, &["0"], "+", &term)));
    }
    let (declaration, place, clause) = match draft.dice.chance(70) {
        true => (format!("struct {{ int count; {ty} sum; }} result = {{0, 5}};\n"), "result.sum", ""),
        false => (format!("{ty} result = 5;\n"), "result", " reduction(+:result)"),
    };
    draft.text.locals += &declaration;
    draft.text.clauses += " copy(result)";
    draft.show(place);
    Code::Nest(draft.nest(&[&i], clause, &format!("{place} += {term};\n")))
}

/// A matrix times a vector, which adds straight into the result.
pub fn in_memory(draft: &mut Draft<'_>) -> Code {
    draft.choose_element(Element::USUAL);
    let (rows, columns) = (draft.extent(60..=300), draft.extent(20..=150));
    let y = draft.output("y", &[&rows]);
    let entry = match draft.dice.chance(60) {
        true => draft.input("a", &[&rows, &columns]).read(&["i", "j"]),
        false => draft.input("a", &[&columns, &rows]).read(&["j", "i"]),
    };
    let term = format!("{entry} * {}", draft.input("x", &[&columns]).read(&["j"]));
    let (i, j) = (draft.counted("i", 0, &rows), draft.reducing("j", &columns));
    let gain = draft.coefficient();
    let before = draft.store(&y, &["i"], draft.dice.pick(&["", "*"]), &gain);
    let body = draft.store(&y, &["i"], "+", &term);
    if !draft.wording.vouches() || draft.takes(Hazard::SumWithoutClause) {
        return Code::Nest(draft.rows(&i, &j, &Row { before, body, ..Row::default() }));
    }
    Code::Nest(draft.nest(&[&i], "", &(before + &draft.sequential(&j, &body))))
}

pub fn dense_rows(draft: &mut Draft<'_>) -> Code {
    draft.choose_element(Element::ANY);
    let widths = draft.dice.pick(&[17..=40, 100..=200, 500..=600]);
    let (rows, columns) = (draft.extent(20..=70), draft.extent(widths));
    let y = draft.output("y", &[&rows]);
    let (a, x) = (draft.input("a", &[&rows, &columns]), draft.input("x", &[&columns]));
    let (i, j) = (draft.counted("i", 0, &rows), draft.reducing("j", &columns));
    row_sums(draft, &y, [&i, &j], &format!("{} * {}", a.read(&["i", "j"]), x.read(&["j"])))
}

/// A few long rows with no sum, whose ends may be in a table.
fn few_patches(draft: &mut Draft<'_>, rows: &Extent, length: &Extent) -> Code {
    let (y, gain) = (draft.output("y", &[rows, length]), draft.input("gain", &[rows]).read(&["i"]));
    let (ty, i) = (draft.element.arithmetic().name(), draft.counted("i", 0, rows));
    let j = match draft.dice.chance(50) {
        true => draft.counted("j", 0, length),
        false => {
            let end = draft.table("end", rows, &format!("{} / (k + 1)", length.value)).read(&["i"]);
            draft.between("j", "i", &end, length)
        }
    };
    let before = format!("{ty} factor = {gain};\n{}", draft.dice.pick(&["", "if (factor == 3) continue;\n"]));
    let body = draft.store(&y, &["i", "j"], "+", "factor");
    Code::Nest(draft.rows(&i, &j, &Row { before, body, ..Row::default() }))
}

/// The sums of a few long rows or columns, each of which several gangs may share.
pub fn few_rows(draft: &mut Draft<'_>) -> Code {
    draft.choose_element(Element::ANY);
    let are_columns = draft.dice.chance(40);
    let (rows, length) = (draft.extent(if are_columns { 2..=5 } else { 1..=3 }), draft.extent(16384..=17000));
    if !are_columns && draft.dice.chance(40) {
        return few_patches(draft, &rows, &length);
    }
    let y = draft.output("y", &[&rows]);
    let term = match are_columns {
        true => draft.input("a", &[&length, &rows]).read(&["j", "i"]),
        false => draft.input("a", &[&rows, &length]).read(&["i", "j"]),
    };
    let (i, j) = (draft.counted("i", 0, &rows), draft.reducing("j", &length));
    row_sums(draft, &y, [&i, &j], &term)
}

/// A matrix in compressed rows times a vector. Some rows are empty.
pub fn sparse_rows(draft: &mut Draft<'_>) -> Code {
    draft.choose_element(Element::USUAL);
    let (rows, width) = (draft.extent(100..=300), draft.dice.pick(&[3, 20, 45]));
    let entries = Extent::constant((rows.value + 1) * width);
    let y = draft.output("y", &[&rows]);
    let (values, x) = (draft.input("value", &[&entries]), draft.input("x", &[&rows]));
    let starts = draft.table("start", &rows.plus(1), &format!("k * {width} + mix(k, 3) % {}", width + 1));
    let columns = draft.table("column", &entries, &format!("mix(k, 9) % {}", rows.value));
    let i = draft.counted("i", 0, &rows);
    let j = draft.between("j", &starts.read(&["i"]), &starts.read(&["i + 1"]), &entries);
    row_sums(draft, &y, [&i, &j], &format!("{} * {}", values.read(&["j"]), x.read(&[&columns.read(&["j"])])))
}

/// Sums over the rows or columns of a triangle.
pub fn triangle(draft: &mut Draft<'_>) -> Code {
    draft.choose_element(Element::USUAL);
    let order = draft.extent(33..=100);
    let y = draft.output("y", &[&order]);
    let (a, triangles) = match draft.takes(Hazard::EmptyRow) {
        true => (
            draft.input_without_clause("a", &[&order, &order]),
            [("0", "i", ["i - 1", "j"]), ("0", "i", ["j", "i - 1"]), ("i + 1", &order.text, ["i + 1", "j"])],
        ),
        false => (
            draft.input("a", &[&order, &order]),
            [("0", "i + 1", ["i", "j"]), ("0", "i + 1", ["j", "i"]), ("i", &order.text, ["i", "j"])],
        ),
    };
    let (first, end, at) = draft.dice.pick(&triangles);
    let (i, j) = (draft.counted("i", 0, &order), draft.between("j", first, end, &order));
    row_sums(draft, &y, [&i, &j], &a.read(&at))
}

/// Reduces `term` over each row, to its sum or its maximum.
fn row_sums(draft: &mut Draft<'_>, output: &Array, [i, j]: [&Loop; 2], term: &str) -> Code {
    let (ty, gain) = (draft.element.arithmetic().name(), draft.coefficient());
    let (operator, body) = match draft.dice.chance(80) {
        true => ("+", format!("row += {term};\n")),
        false => ("max", format!("{ty} term = {term};\nrow = term > row ? term : row;\n")),
    };
    let after = draft.store(output, &["i"], draft.dice.pick(&["", "+"]), &format!("{gain} * row"));
    let row = Row { before: format!("{ty} row = 0;\n"), clauses: format!(" reduction({operator}:row)"), body, after };
    Code::Nest(draft.rows(i, j, &row))
}
