//! Nests as they are written for a CPU or ported from CUDA, which transformations bring into the usual form.

use crate::differential::shaped::array::Role;
use crate::differential::shaped::draft::{Draft, Extent, Wording};
use crate::differential::shaped::element::Element;
use crate::differential::shaped::frame::Code;
use crate::differential::shaped::loops::Loop;
use crate::differential::shaped::nest::Row;

/// A product with its sum in the middle loop, or a row vector times a matrix with its sum outermost.
pub fn cpu_order(draft: &mut Draft<'_>) -> Code {
    draft.avoid_parallel_auto();
    let ty = draft.choose_element(Element::USUAL);
    let (rows, columns, depth) = (draft.extent(20..=50), draft.extent(30..=70), draft.extent(20..=40));
    let c = draft.output("c", &[&rows, &columns]);
    let (a, b) = (draft.input("a", &[&rows, &depth]), draft.input("b", &[&depth, &columns]));
    let (i, j, k) = (draft.counted("i", 0, &rows), draft.counted("j", 0, &columns), draft.counted("k", 0, &depth));
    let (coarse, fine) = draft.dice.pick(&[("", ""), (" gang", " vector")]);
    let (along_row, gain) = (draft.directive(fine, ""), draft.coefficient());
    let (hoisted, left) = match draft.dice.chance(40) {
        true => (format!("{ty} left = {};\n", a.read(&["i", "k"])), "left".to_owned()),
        false => (String::new(), a.read(&["i", "k"])),
    };
    let update = draft.store(&c, &["i", "j"], "+", &format!("{left} * {}", b.read(&["k", "j"])));
    let mut row = draft.sequential(&k, &format!("{hoisted}{along_row}{}", j.around(&update)));
    if draft.dice.chance(60) {
        row =
            format!("{along_row}{}{row}", j.around(&draft.store(&c, &["i", "j"], draft.dice.pick(&["", "*"]), &gain)));
    }
    Code::Nest(draft.directive(coarse, "") + &i.around(&row))
}

/// A nest whose whole body lies under tests of its indices.
pub fn guarded(draft: &mut Draft<'_>) -> Code {
    let ty = draft.choose_element(Element::USUAL);
    draft.index_type = draft.dice.pick(&["int", "int", "long", draft.index_type]);
    let (rows, columns, depth) = (draft.extent(20..=70), draft.extent(40..=100), draft.extent(3..=40));
    let output = draft.output("out", &[&rows, &columns]);
    let (a, x) = (draft.input("a", &[&rows, &columns]), draft.input("x", &[&depth]));
    let (i, j, k) = (draft.counted("i", 0, &rows), draft.counted("j", 0, &columns), draft.counted("k", 0, &depth));
    let work = match draft.dice.chance(50) {
        true => draft.store(&output, &["i", "j"], "+", &a.read(&["i", "j"])),
        false => {
            let sum = draft.sequential(&k, &format!("sum += {} * {};\n", a.read(&["i", "j"]), x.read(&["k"])));
            format!("{ty} sum = 0;\n{sum}{}", draft.store(&output, &["i", "j"], "", "sum"))
        }
    };
    let tests: Vec<[String; 2]> = (0..=draft.dice.below(4)).map(|_| test_of(draft, [&i, &j])).collect();
    let joined = |side: usize, by: &str| tests.iter().map(|test| test[side].as_str()).collect::<Vec<_>>().join(by);
    let body = match draft.dice.chance(50) {
        true => format!("if ({}) {{\n{work}}}\n", joined(0, " && ")),
        false => format!("if ({}) continue;\n{work}", joined(1, " || ")),
    };
    Code::Nest(draft.nest(&[&i, &j], "", &body))
}

/// A test of one of the indices, and its opposite.
fn test_of(draft: &mut Draft<'_>, loops: [&Loop; 2]) -> [String; 2] {
    let tested = draft.dice.pick(&loops);
    let (end, margin) = (&tested.end.text, draft.dice.below(3).min(tested.end.value));
    let (limit, operators) = match draft.dice.below(8) {
        0 => ("0".to_owned(), ["!=", "=="]),
        1 => (format!("{end} - 1"), ["!=", "=="]),
        2 | 3 => (margin.to_string(), draft.dice.pick(&[[">", "<="], [">=", "<"]])),
        4 | 5 => (format!("{end} - {margin}"), draft.dice.pick(&[["<", ">="], ["<=", ">"]])),
        _ => {
            let value =
                draft.dice.pick(&[-3, 0, 7, tested.end.value as i64 - 1, tested.end.value as i64, i32::MAX.into()]);
            let operators = draft.dice.pick(&[["<", ">="], ["<=", ">"], [">", "<="], [">=", "<"], ["!=", "=="]]);
            (draft.hidden(draft.index_type, "limit", value), operators)
        }
    };
    operators.map(|operator| format!("{} {operator} {limit}", tested.index))
}

/// Two nests with one range, of which the second reads what the first wrote.
pub fn pipeline(draft: &mut Draft<'_>) -> Code {
    draft.avoid_parallel_auto();
    let ty = draft.choose_element(Element::USUAL);
    let (rows, columns) = (draft.extent(20..=60), draft.extent(30..=90));
    let is_flat = draft.dice.chance(50);
    let (count, padded) = (rows.times(&columns), rows.plus(1));
    let (extents, at) =
        if is_flat { (vec![count.plus(1)], &["i"][..]) } else { (vec![padded, columns.clone()], &["i", "j"][..]) };
    let extents: Vec<_> = extents.iter().collect();
    let (middle, source) = (draft.output("middle", &extents), draft.input("source", &extents));
    let result = draft.separate(Role::Output, "result", &extents);
    let end = if is_flat { &count } else { &rows };
    let (i, j) = (draft.between("i", "0", &end.text, end), draft.between("j", "0", &columns.text, &columns));

    // Only `kernels` finishes one nest before it starts the next.
    let is_shifted = draft.wording.is_kernels() && draft.dice.chance(25);
    let taken = middle.read(&[&[if is_shifted { "i + 1" } else { "i" }], &at[1..]].concat());
    let value = format!("{} * {}", draft.coefficient(), source.read(at));
    let (first, mut second) = (draft.store(&middle, at, "", &value), draft.store(&result, at, "+", &taken));
    let mut clause = "";
    if draft.dice.chance(30) {
        draft.text.locals += &format!("{ty} largest = 0;\n");
        draft.text.clauses += " copy(largest)";
        draft.show("largest");
        second += &format!("{ty} taken = {taken};\nlargest = taken > largest ? taken : largest;\n");
        clause = " reduction(max:largest)";
    }
    let levels = if is_flat || draft.wording == Wording::Kernels { "" } else { " collapse(2)" };
    let directive = draft.directive(levels, "");
    let nest = |body: &str| i.around(&if is_flat { body.to_owned() } else { j.around(body) });
    let reducing = directive.replace('\n', &format!("{clause}\n"));
    Code::Statements(format!("{directive}{}{reducing}{}", nest(&first), nest(&second)))
}

/// A loop that is cut into chunks for a CPU's cache, of which the last is short.
pub fn chunks(draft: &mut Draft<'_>) -> Code {
    draft.choose_element(Element::USUAL);
    let (length, size) = (draft.extent(500..=3000), draft.dice.pick(&[7, 64, 100, 512]));
    let (y, x) = (draft.output("y", &[&length]), draft.input("x", &[&length]).read(&["i"]));
    let count = Extent::constant(length.value.div_ceil(size) + draft.dice.below(2));
    let (chunk, [full, all]) = (draft.counted("b", 0, &count), [&format!("b * {size} + {size}"), &length.text]);
    let end = match draft.dice.chance(50) {
        true => format!("({full} < {all} ? {full} : {all})"),
        false => format!("({full} >= {all} ? {all} : {full})"),
    };
    let i = draft.between("i", &format!("b * {size}"), &end, &length);
    let gain = draft.coefficient();
    let body = draft.store(&y, &["i"], "+", &format!("{gain} * {x}"));
    Code::Nest(draft.rows(&chunk, &i, &Row { body, ..Row::default() }))
}

/// Planes, of which a test between the loops skips some.
pub fn masked_planes(draft: &mut Draft<'_>) -> Code {
    draft.avoid_parallel_auto();
    let ty = draft.choose_element(Element::USUAL);
    let (planes, rows, columns) = (draft.extent(3..=6), draft.extent(60..=70), draft.extent(69..=80));
    let whole = [&planes.times(&rows), &columns];
    let (output, input, mask) =
        (draft.output("out", &whole), draft.input("in", &whole), draft.input("mask", &[&planes]));
    let [h, i, j] = [("h", &planes), ("i", &rows), ("j", &columns)].map(|(name, end)| draft.counted(name, 0, end));
    let at = [&format!("h * {} + i", rows.text)[..], "j"];
    // Only some paths assign the variable, and only those read it.
    let value = input.read(&at);
    let store = draft.store(&output, &at, "+", "kept");
    let mut work = format!("{ty} kept;\nif ({value} > 1) kept = {value};\nif ({value} > 2) {{\n{store}}}\n");
    let mut clause = "";
    if draft.dice.chance(40) {
        draft.text.locals += &format!("{ty} largest = 0;\n");
        draft.text.clauses += " copy(largest)";
        draft.show("largest");
        work += &format!("{ty} taken = {value} + h;\nlargest = taken > largest ? taken : largest;\n");
        clause = " reduction(max:largest)";
    }
    let inner = [&j, &i].iter().fold(work, |inside, each| draft.directive("", clause) + &each.around(&inside));
    let test = draft.dice.pick(&[&format!("{} > 1", mask.read(&["h"]))[..], "h % 3 != 1"]).to_owned();
    let body = match draft.dice.chance(50) {
        true => format!("if ({test}) {{\n{inner}}}\n"),
        false => format!("if (!({test})) continue;\n{inner}"),
    };
    Code::Nest(draft.directive(draft.dice.pick(&["", " gang"]), clause) + &h.around(&body))
}
