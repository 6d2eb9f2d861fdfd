//! Loop nests: their directives, and the hazards that surround a body.

use super::array::{Array, Role};
use super::draft::{Draft, Extent, Wording};
use super::hazard::Hazard::*;
use super::loops::Loop;

/// The work of one row, whose inner loop may be shared among lanes.
#[derive(Default)]
pub struct Row {
    pub before: String,
    /// For the inner loop's directive.
    pub clauses: String,
    pub body: String,
    pub after: String,
}

impl Draft<'_> {
    /// The directive of a loop that the shape knows to be independent. It names `levels` only if it vouches for that.
    pub fn directive(&self, levels: &str, clauses: &str) -> String {
        match self.wording {
            Wording::Kernels if self.dice.chance(70) => String::new(),
            Wording::Kernels => format!("#pragma acc loop{}\n", self.dice.pick(&["", " auto"])),
            Wording::ParallelAuto => format!("#pragma acc loop auto{clauses}\n"),
            Wording::KernelsIndependent => format!("#pragma acc loop independent{levels}{clauses}\n"),
            Wording::Parallel => format!("#pragma acc loop{levels}{clauses}\n"),
        }
    }

    /// A tight nest of one to three independent loops, in any order. `clauses` go on each directive.
    pub fn nest(&mut self, loops: &[&Loop], clauses: &str, body: &str) -> String {
        let mut loops = loops.to_vec();
        if self.dice.chance(50) {
            loops.reverse();
        }
        self.nest_in_order(&loops, clauses, body)
    }

    pub fn nest_in_order(&mut self, loops: &[&Loop], clauses: &str, body: &str) -> String {
        let directives = self.levels(loops).into_iter().map(|levels| levels.map(|it| self.directive(&it, clauses)));
        let directives: Vec<String> = directives.map(Option::unwrap_or_default).collect();
        let body = self.with_hazards(loops, body);
        loops.iter().zip(directives).rev().fold(body, |inside, (each, directive)| directive + &each.around(&inside))
    }

    /// For each loop of a tight nest, the clauses that share it out, or `None` for no directive.
    fn levels(&self, loops: &[&Loop]) -> Vec<Option<String>> {
        let (depth, is_rectangular) = (loops.len(), loops.iter().all(|each| each.is_rectangular));
        let each = |levels: &[&str]| levels.iter().map(|&level| Some(level.to_owned())).collect();
        let mut levels: Vec<Option<String>> = match (depth, self.dice.below(10)) {
            _ if self.wording == Wording::ParallelAuto => each(&[""]),
            (1, 0 | 1) => each(&[" gang vector"]),
            (1, 2) => each(&[self.dice.pick(&[" gang worker vector", " gang"])]),
            (2, 0 | 1) => each(&[" gang", " vector"]),
            (2, 2) => each(&[self.dice.pick(&[" gang worker", " gang"]), self.dice.pick(&[" vector", ""])]),
            (3, 0 | 1) => each(&[" gang", " worker", " vector"]),
            (2.., 3..=6) if is_rectangular => each(&[&format!(" collapse({depth})")]),
            (2, 7) if is_rectangular => each(&[self.dice.pick(&[" tile(32, 4)", " tile(8, 8)", " tile(*, *)"])]),
            (_, 8) => each(&[""]),
            _ => vec![Some(String::new()); depth],
        };
        levels.resize(depth, None);
        levels
    }

    /// An independent loop over rows, each with statements around an independent or reducing inner loop.
    pub fn rows(&mut self, outer: &Loop, inner: &Loop, row: &Row) -> String {
        let (coarse, fine) = self.dice.weighted(&[
            (4, (" gang", Some(" vector"))),
            (3, ("", Some(""))),
            (1, (" gang worker", Some(" vector"))),
            (1, (" gang", Some(" worker"))),
            (1, ("", None)),
        ]);
        let fine = fine.filter(|_| self.wording != Wording::ParallelAuto);
        let directive = fine.map(|levels| self.directive(levels, &row.clauses)).unwrap_or_default();
        let body = format!("{}{directive}{}{}", row.before, inner.around(&row.body), row.after);
        let body = self.with_hazards(&[outer], &body);
        self.directive(coarse, "") + &outer.around(&body)
    }

    /// A loop that each thread runs by itself.
    pub fn sequential(&self, each: &Loop, body: &str) -> String {
        let directive = if self.wording.vouches() && self.dice.chance(40) { "#pragma acc loop seq\n" } else { "" };
        format!("{directive}{}", each.around(body))
    }

    /// A nest that stores `value(factor)` at each `output[i][j]`. The factor may be a pivot: an element of the row.
    pub fn scaled_grid(&mut self, [i, j]: [&Loop; 2], output: &Array, value: impl Fn(&str) -> String) -> String {
        let (at, operator) = ([i.index, j.index], self.dice.pick(&["", "", "+", "-"]));
        if !self.takes(MergePivot) {
            let factor = self.coefficient();
            return self.nest(&[i, j], "", &self.store(output, &at, operator, &value(&factor)));
        }
        let column = self.dice.pick(&[j.sample, j.end.value / 2]).to_string();
        let before = format!("{} pivot = {};\n", self.element.arithmetic().name(), output.read(&[i.index, &column]));
        self.rows(i, j, &Row { before, body: self.store(output, &at, operator, &value("pivot")), ..Row::default() })
    }

    fn with_hazards(&mut self, loops: &[&Loop], body: &str) -> String {
        let tests: Vec<String> = loops.iter().map(|each| format!("{} == {}", each.index, each.sample)).collect();
        let body = if loops.len() <= 2 && self.takes(UnsignedGuard) { self.guarded(loops, body) } else { body.into() };
        body + &self.side_counts(&tests.join(" && "))
    }

    /// Runs `body` for a range of one index. On both sides of the range it copies an array that has no clause.
    fn guarded(&mut self, loops: &[&Loop], body: &str) -> String {
        let (extents, at): (Vec<&Extent>, Vec<&str>) = loops.iter().map(|each| (&each.end, each.index)).unzip();
        let (rim, edge) = (self.separate(Role::Output, "rim", &extents), self.input_without_clause("edge", &extents));
        let (tested, margin) = (self.dice.pick(loops), self.dice.within(1..=4));
        let ty = if matches!(self.index_type, "long" | "size_t") { "size_t" } else { "unsigned" };
        let offset = format!("({ty}){} - {margin}", tested.index);
        let width = format!("({ty}){} - {}", tested.end.text, (2 * margin).min(tested.end.value));
        let copy = self.store(&rim, &at, "", &edge.read(&at));
        match self.dice.below(3) {
            0 => format!("if ({offset} >= {width}) {{\n{copy}}} else {{\n{body}}}\n"),
            1 => format!("if ({width} > {offset}) {{\n{body}}} else {{\n{copy}}}\n"),
            _ => format!("if ({offset} < {width}) {{\n{body}}} else {{\n{copy}}}\n"),
        }
    }
}
