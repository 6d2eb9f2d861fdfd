//! Decides whether a loop's iterations are independent, and if not, names what stands in the way.

use crate::bounds::bounds;
use crate::subscripts::{Touch, separate};
use accc_ir::nest::{Access, AccessKind, CarriedKind, Nest, Origin};
use accc_ir::program::{Holder, Region};
use accc_ir::schedule::{Check, Extent, Verdict};
use accc_ir::{AccessId, BaseId, LoopId, Polynomial};

pub struct Analysis<'a> {
    pub nest: &'a Nest,
    /// A routine has none, and so can check nothing at launch.
    pub region: Option<&'a Region>,
    pub safe_pointers: bool,
}

impl Analysis<'_> {
    pub fn verdict(&self, id: LoopId) -> Verdict {
        self.prove(id).map_or_else(Verdict::Dependent, Verdict::Proven)
    }

    fn prove(&self, id: LoopId) -> Result<Vec<Check>, String> {
        let nest = self.nest;
        if let Some(call) = nest.calls_in(id).next() {
            return Err(format!("Call to {} at line {} prevents parallelization", call.name, call.span.line));
        }
        if let Some(carried) = nest.loops[id].carried.iter().find(|carried| carried.kind == CarriedKind::Recurrence) {
            return Err(format!("Loop carried scalar dependence for {} prevents parallelization", carried.name));
        }
        let checks = self.prove_accesses(id, |_| true)?;
        let range = nest.loops[id].range.as_ref().ok_or("Loop is not countable")?;
        let steady = [&range.last, &range.step].iter().all(|value| nest.is_invariant(value, id));
        if steady {
            Ok(checks)
        } else {
            Err("Loop bounds may change inside the loop, which prevents parallelization".to_owned())
        }
    }

    /// Whether the iterations keep out of each other's way in the private memory that they share.
    pub fn shares_locals_safely(&self, id: LoopId) -> bool {
        let is_shared = |base: BaseId| self.nest.is_local_outside(base, id);
        let escapes = self.nest.bases.iter().any(|(base, found)| is_shared(base) && found.escapes);
        let writes_unseen = self.nest.calls_in(id).next().is_some()
            || self
                .nest
                .accesses_in(id)
                .any(|access| access.writes() && self.nest.bases[access.base].origin == Origin::Unknown);
        !(escapes && writes_unseen) && self.prove_accesses(id, is_shared).is_ok_and(|checks| checks.is_empty())
    }

    /// Whether their types or their bases keep two accesses apart, whatever their subscripts are.
    pub fn never_meet(&self, a: &Access, b: &Access) -> bool {
        a.class.zip(b.class).is_some_and(|(a, b)| a != b) || (a.base != b.base && self.are_distinct(a.base, b.base))
    }

    fn under(&self, root: Option<LoopId>) -> impl Iterator<Item = (AccessId, &Access)> {
        self.nest
            .accesses
            .iter()
            .filter(move |(_, access)| root.is_none_or(|root| self.nest.within(access.inside, root)))
    }

    /// The reads under `root` that no write there can reach.
    pub fn constant_reads(&self, root: Option<LoopId>) -> Vec<AccessId> {
        if self.nest.calls.iter().any(|call| root.is_none_or(|root| self.nest.within(call.inside, root))) {
            return Vec::new();
        }

        let is_global =
            |read: &Access| matches!(self.nest.bases[read.base].origin, Origin::Object(_) | Origin::Target(_));
        // A reduction stores its result after its loop, but in the same kernel.
        let is_result = |write: &Access| {
            self.nest.loops.values().any(|inner| inner.directive.is_some())
                && root.is_some_and(|root| write.inside == self.nest.loops[root].parent)
        };
        let in_kernel: Vec<&Access> = self
            .under(root)
            .map(|(_, access)| access)
            .chain(self.nest.accesses.values().filter(|write| is_result(write)))
            .collect();
        let constant = |read: &Access| {
            is_global(read)
                && !read.writes()
                && in_kernel.iter().all(|write| !write.writes() || self.never_meet(read, write))
        };
        self.under(root).filter(|(_, access)| constant(access)).map(|(id, _)| id).collect()
    }

    /// The reads outside a loop of memory that the loop may change. Gangs cannot each repeat these for themselves.
    pub fn overwritten_reads(&self, id: LoopId) -> Vec<AccessId> {
        let has_calls = self.nest.calls_in(id).next().is_some();
        let is_overwritten = |read: &Access| {
            has_calls || self.nest.accesses_in(id).any(|write| write.writes() && !self.never_meet(read, write))
        };
        let outside =
            self.nest.accesses.iter().filter(|(_, read)| !read.writes() && !self.nest.within(read.inside, id));
        outside.filter(|(_, read)| is_overwritten(read)).map(|(read, _)| read).collect()
    }

    pub fn exclusive_bases(&self, root: Option<LoopId>) -> Vec<BaseId> {
        let alone =
            |base: BaseId| self.under(root).all(|(_, other)| other.base == base || self.are_distinct(base, other.base));
        self.nest
            .bases
            .ids()
            .filter(|&base| self.nest.calls.is_empty() && !self.nest.bases[base].escapes && alone(base))
            .collect()
    }

    fn prove_accesses(&self, id: LoopId, considered: impl Fn(BaseId) -> bool) -> Result<Vec<Check>, String> {
        let is_private = |base: BaseId| matches!(self.nest.bases[base].origin, Origin::Local { scope } if self.nest.within(scope, id));
        let accesses: Vec<&Access> =
            self.nest.accesses_in(id).filter(|access| considered(access.base) && !is_private(access.base)).collect();
        let mut checks: Vec<Check> = Vec::new();
        for (position, &write) in accesses.iter().enumerate().filter(|(_, access)| access.writes()) {
            let rivals = accesses.iter().enumerate().filter(|&(other, access)| !access.writes() || other >= position);
            for (_, &other) in rivals.filter(|(_, other)| [write.kind, other.kind] != [AccessKind::Atomic; 2]) {
                let found = self.prove_pair(id, write, other).filter(|found| found.is_empty() || self.region.is_some());
                for check in found.ok_or_else(|| self.explain(write, other))? {
                    add_check(&mut checks, check);
                }
            }
        }
        Ok(checks)
    }

    fn prove_pair(&self, id: LoopId, a: &Access, b: &Access) -> Option<Vec<Check>> {
        let (nest, [base_a, base_b]) = (self.nest, [a, b].map(|access| &self.nest.bases[access.base]));
        let touch = |access: &Access| Touch {
            offset: access.offset.clone(),
            bytes: access.bytes.clone(),
            inside: access.inside,
        };
        let by_subscripts = || separate(nest, id, &[touch(a), touch(b)]);
        let as_checks = |claims: Vec<Polynomial>| claims.into_iter().map(Check::NotNegative).collect();
        if a.class.zip(b.class).is_some_and(|(a, b)| a != b) {
            return Some(Vec::new());
        }
        if a.base == b.base && !nest.within(base_a.varies_in, id) {
            return by_subscripts().map(as_checks);
        }
        if self.are_rows_of_one_table(a.base, b.base) {
            let by_rows = || self.separate_rows(id, [a.base, b.base], [a.inside, b.inside]);
            return by_subscripts().or_else(by_rows).map(as_checks);
        }
        if a.base != b.base && self.are_distinct(a.base, b.base) {
            return Some(Vec::new());
        }
        let extent = |base: BaseId| Extent {
            base,
            bytes: bounds(nest, nest.accesses_in(id).filter(|access| access.base == base)),
        };
        let or_equal = || by_subscripts().is_some_and(|checks| checks.is_empty());
        let [first, second] = [a.base.min(b.base), a.base.max(b.base)];
        (base_a.on_host && base_b.on_host)
            .then(|| vec![Check::Disjoint { extents: [extent(first), extent(second)], or_equal: or_equal() }])
    }

    /// Whether both are loaded from the same place, or from one table whose entries are known to point to separate rows.
    fn are_rows_of_one_table(&self, a: BaseId, b: BaseId) -> bool {
        let [base_a, base_b] = [a, b].map(|base| &self.nest.bases[base]);
        let (Origin::Loaded { from, offset }, Origin::Loaded { from: other, offset: other_offset }) =
            (&base_a.origin, &base_b.origin)
        else {
            return false;
        };
        let indexed = offset.as_constant().is_none() || other_offset.as_constant().is_none();
        indexed
            && (self.safe_pointers || base_a.restrict || base_b.restrict)
            && (from == other || self.are_rows_of_one_table(*from, *other))
    }

    fn separate_rows(&self, id: LoopId, bases: [BaseId; 2], inside: [Option<LoopId>; 2]) -> Option<Vec<Polynomial>> {
        let entry = |index: usize| match &self.nest.bases[bases[index]].origin {
            Origin::Loaded { from, offset } => {
                Some((*from, Touch { offset: offset.clone(), bytes: 8.into(), inside: inside[index] }))
            }
            _ => None,
        };
        let ((from_a, a), (from_b, b)) = (entry(0)?, entry(1)?);
        let further_out =
            || self.are_rows_of_one_table(from_a, from_b).then(|| self.separate_rows(id, [from_a, from_b], inside))?;
        separate(self.nest, id, &[a, b]).or_else(further_out)
    }

    fn are_distinct(&self, a: BaseId, b: BaseId) -> bool {
        let [a, b] = [a, b].map(|base| &self.nest.bases[base]);
        let is_object = |origin: &Origin| match *origin {
            Origin::Object(id) => self.region.is_some_and(|region| region.variables[id].holder == Holder::Named),
            _ => matches!(origin, Origin::Local { .. } | Origin::Global),
        };
        // An unknown pointer may have been derived from any other, a `restrict` one too.
        let rows = [a, b]
            .iter()
            .all(|base| matches!(&base.origin, Origin::Loaded { offset, .. } if offset.as_constant().is_none()));
        let same_table = rows
            && matches!((&a.origin, &b.origin), (Origin::Loaded { from, .. }, Origin::Loaded { from: other, .. }) if from == other);
        let unknown = same_table || [a, b].iter().any(|base| base.origin == Origin::Unknown && !base.restrict);
        let local = [a, b].iter().any(|base| matches!(base.origin, Origin::Local { .. }) && !(base.escapes && unknown));
        let objects = is_object(&a.origin)
            && is_object(&b.origin)
            && (a.origin == Origin::Global) == (b.origin == Origin::Global);
        local || objects || (!unknown && (self.safe_pointers || a.restrict || b.restrict))
    }

    fn explain(&self, write: &Access, other: &Access) -> String {
        let name = |access: &Access| &self.nest.bases[access.base].name;
        let place = |access: &Access| format!("{} at line {}", self.nest.describe(access), access.span.line);
        if std::ptr::eq(write, other) {
            return format!(
                "Loop carried reuse of {} prevents parallelization: two iterations may write {}",
                name(write),
                place(write)
            );
        }
        let verb = if other.writes() { "write" } else { "read" };
        let pair = format!("write of {}, {verb} of {}", place(write), place(other));
        if write.base == other.base {
            format!("Loop carried dependence of {} prevents parallelization: {pair}", name(write))
        } else {
            format!(
                "Complex loop carried dependence of {},{} prevents parallelization: {pair}, which may overlap",
                name(write),
                name(other)
            )
        }
    }
}

/// Keeps one check for each pair of extents: the stricter.
pub fn add_check(checks: &mut Vec<Check>, check: Check) {
    for known in checks.iter_mut() {
        match (known, &check) {
            (Check::Disjoint { extents, or_equal }, Check::Disjoint { extents: new, or_equal: also })
                if extents == new =>
            {
                return *or_equal &= also;
            }
            (known, _) if *known == check => return,
            _ => {}
        }
    }
    checks.push(check);
}
