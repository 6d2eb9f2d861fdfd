//! Atomic updates of bins, which a gang may collect in shared memory. All updates of a bin commute.

use std::ops::RangeInclusive;

use crate::differential::shaped::array::{Array, Role};
use crate::differential::shaped::draft::{Draft, Extent, Wording};
use crate::differential::shaped::element::Element;
use crate::differential::shaped::frame::Code;
use crate::differential::shaped::hazard::Hazard;
use crate::differential::shaped::nest::Row;

pub fn histogram(draft: &mut Draft<'_>) -> Code {
    draft.rule_out(Hazard::needs_words);
    let is_updated_outside = draft.takes(Hazard::AtomicOutside);
    draft.choose_element(if is_updated_outside { &[Element::Unsigned, Element::Wide] } else { Element::USUAL });
    let operator = if draft.element.is_real() { "+" } else { draft.dice.pick(&["+", "+", "-", "|", "|", "^"]) };
    let samples = draft.extent(1000..=4000);
    let is_read_back = draft.wants(Hazard::AtomicAlias) && draft.dice.chance(70);
    let used = if is_read_back { samples.value } else { draft.dice.pick(&[1, 7, 16, 100, 256, 1000, 5000]) };
    let bins = draft.output("bins", &[&Extent::constant(used + 1)]);
    let bin = if is_read_back { own_bin(draft, &samples) } else { shared_bin(draft, &samples, used) };
    let amount = match draft.dice.chance(50) {
        true => draft.coefficient(),
        false => draft.input("weight", &[&samples]).read(&["i"]),
    };
    let mut body = atomic(&bins, &bin, operator, &amount);
    if draft.takes(Hazard::AtomicAlias) {
        let view = Array { name: draft.second_pointer("view"), ..bins.clone() };
        body += &match is_read_back {
            true => {
                let receipts = draft.separate(Role::Output, "receipt", &[&samples]);
                draft.store(&receipts, &["i"], "", &view.read(&[&bin]))
            }
            false => atomic(&view, &format!("i % {used}"), operator, "3"),
        };
    }
    if is_updated_outside {
        draft.avoid_parallel_auto();
    }
    let nest = if !is_read_back && draft.dice.chance(30) {
        in_rows(draft, &samples, &body)
    } else {
        let i = draft.reducing("i", &samples);
        draft.nest(&[&i], "", &body)
    };
    let commutes = operator == "|" && !is_read_back;
    let first_free = if commutes || draft.wording.is_kernels() { 0 } else { used };
    if is_updated_outside { with_outer_update(draft, &bins, first_free..=used, &nest) } else { Code::Nest(nest) }
}

/// The same by a `reduction` clause on an array.
pub fn reduced(draft: &mut Draft<'_>) -> Code {
    draft.rule_out(|hazard| hazard.needs_analysis() || hazard.needs_kernels() || hazard.reaches_output());
    draft.wording =
        draft.dice.pick(&[Wording::Parallel, Wording::Parallel, Wording::Parallel, Wording::KernelsIndependent]);
    draft.choose_element(Element::USUAL);
    let (samples, used) = (draft.extent(1000..=4000), draft.dice.pick(&[3, 12, 16, 16, 100, 300]));
    let count = if draft.dice.chance(50) { Extent::constant(used) } else { draft.extent(used..=used) };
    let first = draft.dice.pick(&[0, 0, 2]);
    let bins = draft.pointer("", Role::Output, "bins", &[&count.plus(first)], draft.element);
    let bin = format!("{first} + {}", shared_bin(draft, &samples, count.value));
    let (place, weight) = (bins.place(&[&bin]), draft.input("weight", &[&samples]).read(&["i"]));
    let body = match draft.dice.below(5) {
        0 => format!("{place}++;\n"),
        1 => format!("if ({weight} > 2) {place} -= 2;\n{} += 1;\n", bins.place(&[&first.to_string()])),
        2 => format!("{place} = {weight} + {place};\n"),
        _ => format!("{place} += {weight};\n"),
    };
    let clause = format!(" reduction(+:{}[{first}:{}])", bins.name, count.text);
    let i = draft.counted("i", 0, &samples);
    if draft.dice.chance(70) {
        return Code::Nest(draft.nest(&[&i], &clause, &body));
    }
    let [outer, inner] = [" gang", " vector"].map(|level| draft.directive(level, &clause));
    Code::Nest(format!("{outer}for (int round = 0; round < 9; round++) {{\n{inner}{}}}\n", i.around(&body)))
}

/// Runs `body` for each `i`, in rows of different lengths that overlap.
fn in_rows(draft: &mut Draft<'_>, samples: &Extent, body: &str) -> String {
    let rows = draft.extent(20..=60);
    let row = draft.counted("r", 0, &rows);
    let i = draft.between("i", "r", &format!("{} / (r + 2)", samples.text), samples);
    draft.rows(&row, &i, &Row { body: body.to_owned(), ..Row::default() })
}

fn atomic(bins: &Array, bin: &str, operator: &str, amount: &str) -> String {
    format!("#pragma acc atomic update\n{} {operator}= {amount};\n", bins.place(&[bin]))
}

/// A bin that no other iteration has.
fn own_bin(draft: &mut Draft<'_>, samples: &Extent) -> String {
    let last = samples.value - 1 + draft.dice.below(100);
    draft.table("account", samples, &format!("({last} - k) % {}", samples.value)).read(&["i"])
}

fn shared_bin(draft: &mut Draft<'_>, samples: &Extent, used: usize) -> String {
    draft.needs_clauses = true;
    match draft.dice.below(3) {
        0 => format!("mix(i, {}) % {used}", draft.dice.below(100)),
        1 => format!("(unsigned){} * 37 % {used}", draft.input("sample", &[samples]).read(&["i"])),
        _ => draft.table("key", samples, &format!("mix(k, 5) % {used}")).read(&["i"]),
    }
}

/// Every gang of `parallel` repeats the update at a time of its own. So it sets a bit, in one of the bins that are
/// `free`: the spare one at the end, or any if the loop only sets bits too and reads none.
fn with_outer_update(draft: &Draft<'_>, bins: &Array, free: RangeInclusive<usize>, nest: &str) -> Code {
    let bin = if free.start() < free.end() { draft.dice.within(free) } else { *free.end() };
    let update = atomic(bins, &bin.to_string(), "|", &(64 << draft.dice.below(20)).to_string());
    Code::Statements(if draft.dice.chance(70) { format!("{nest}{update}") } else { format!("{update}{nest}") })
}
