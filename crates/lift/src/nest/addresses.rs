//! Turns addresses into a base and an offset, and instructions into accesses.

use super::{Effect, Lifter, counting, effect, name_of};
use crate::{intrinsic, span_of};
use accc_ir::nest::{Access, AccessKind, Base, Class, Origin};
use accc_ir::types::Shape;
use accc_ir::{BaseId, LoopId, Polynomial};
use accc_llvm::{Block, IntPredicate, Opcode, Place, Type, Value};

impl Lifter<'_> {
    pub(super) fn address(&mut self, pointer: Value) -> (BaseId, Polynomial) {
        if let Some(known) = self.memo.addresses.get(&pointer) {
            return known.clone();
        }
        let found = if pointer.is(Opcode::GetElementPtr) {
            let ((base, offset), (constant, scaled)) = (self.address(pointer.operand(0)), self.module.offsets(pointer));
            (
                base,
                scaled
                    .into_iter()
                    .fold(&offset + constant, |sum, (index, stride)| &sum + &(&self.polynomial(index) * stride)),
            )
        } else if let Some(inner) = self.left_unchanged(pointer) {
            self.address(inner)
        } else if let Some((start, moved)) = pointer.is(Opcode::Phi).then(|| self.closed_form(pointer)).flatten() {
            let (base, offset) = self.address(start);
            (base, &offset + &moved)
        } else {
            (self.base(pointer), Polynomial::default())
        };
        self.memo.addresses.insert(pointer, found.clone());
        found
    }

    fn base(&mut self, pointer: Value) -> BaseId {
        if !(pointer.is(Opcode::Load) && self.is_stable(pointer)) {
            let origin = match self.handles.locals.iter().find(|&&(local, _)| local == pointer) {
                Some(&(_, scope)) => Origin::Local { scope },
                None if pointer.is_variable() => Origin::Global,
                None => self.variable_at(pointer).unwrap_or(Origin::Unknown),
            };
            let name = if pointer.is_variable() { accc_device::demangle(&pointer.name()) } else { name_of(pointer) };
            return self.add_base(pointer, name, origin);
        }
        let (from, offset) = self.address(pointer.operand(0));
        if let Some(&known) = self.memo.loaded_bases.get(&(from, offset.clone())) {
            return known;
        }
        let base = self.add_base(
            pointer,
            self.describe_place(from, &offset, 8),
            Origin::Loaded { from, offset: offset.clone() },
        );
        self.memo.loaded_bases.insert((from, offset), base);
        base
    }

    fn add_base(&mut self, pointer: Value, name: String, origin: Origin) -> BaseId {
        let (restrict, varies_in) = (self.is_restrict(pointer, &origin), self.variance(pointer));
        let on_host = self.is_on_host(pointer);
        self.handles.bases.push(pointer);
        self.nest.bases.push(Base { name, origin, varies_in, restrict, on_host, escapes: false })
    }

    fn is_restrict(&self, pointer: Value, origin: &Origin) -> bool {
        let qualified = |shape: &Shape| matches!(shape, Shape::Pointer { restrict: true, .. });
        match (origin, self.region) {
            (&Origin::Target(id), Some(region)) => qualified(&region.variables[id].ty.shape),
            (Origin::Loaded { from, offset }, Some(region)) => match (&self.nest.bases[*from], offset.as_constant()) {
                (&Base { origin: Origin::Object(id), .. }, Some(offset)) => {
                    region.variables[id].ty.member_at(offset as u64).is_some_and(|(_, member)| qualified(&member.shape))
                }
                // As nvc reads it, `restrict` on a table of rows covers the rows.
                (table, _) => table.restrict && offset.as_constant().is_none(),
            },
            _ => {
                let position = self.function.parameters().iter().position(|&parameter| parameter == pointer);
                position.is_some_and(|index| self.function.has_attribute(Place::Parameter(index), "noalias"))
            }
        }
    }

    /// Finds the scope of each piece of private memory.
    pub(super) fn read_locals(&mut self) {
        for local in self.instructions() {
            let scope = match () {
                () if local.calls_named(intrinsic::STORAGE) => {
                    self.innermost_governed(local.operand(0)).or(self.loop_of(local))
                }
                () if local.is(Opcode::Alloca) && local.block() == self.function.entry() => self.scope_of(local),
                () if local.is(Opcode::Alloca) => self.loop_of(local),
                () => continue,
            };
            self.handles.locals.push((local, scope));
        }
    }

    fn innermost_governed(&self, token: Value) -> Option<LoopId> {
        let markers = token.users().into_iter().filter(|user| user.calls_named(intrinsic::ITERATION));
        markers.filter_map(|marker| self.loop_of(marker)).filter(|&id| self.nest.loops[id].directive.is_some()).max()
    }

    /// The innermost loop that holds the start of a slot's life, or if that is not marked, all its uses.
    fn scope_of(&self, slot: Value) -> Option<LoopId> {
        let (mut users, mut pending) = (Vec::new(), slot.users());
        while let Some(user) = pending.pop() {
            if user.is(Opcode::GetElementPtr) { pending.extend(user.users()) } else { users.push(user) }
        }
        // A reduction's private copy is combined after its loop, but each thread of that loop has its own.
        let reduced = |user: Value| match user.calls_named(intrinsic::REDUCE) {
            true => (super::variance::stripped(user.operand(3)) == slot).then(|| user.operand(0)),
            false => user
                .users()
                .into_iter()
                .filter_map(intrinsic::as_combine)
                .find(|combine| combine.partial == user)
                .map(|combine| combine.token),
        };
        if let Some(token) = users.iter().find_map(|&user| reduced(user)) {
            return self.innermost_governed(token).or(self.loop_of(token));
        }
        if users.iter().any(|&user| intrinsic::is(user, "llvm.lifetime.start")) {
            users.retain(|&user| intrinsic::is(user, "llvm.lifetime.start"));
        }
        let holds_all = |&outer: &LoopId| users.iter().all(|&user| self.natural(outer).defines(user));
        self.nest.around(self.loop_of(*users.first()?)).find(holds_all)
    }

    pub(super) fn read_accesses(&mut self) {
        for user in self.instructions() {
            if is_distance(user) {
                let [(to, _), (from, _)] = [0, 1].map(|side| self.address(user.operand(side).operand(0)));
                self.distance(from, to);
            }
            let mut followed = Vec::new();
            for (operand, kind, bytes) in self.touched(user) {
                followed.push(operand);
                self.add_access(user, user.operand(operand), kind, bytes);
            }
            let unseen = user.is_call() && followed.is_empty() && effect(user) != Effect::None;
            // A failed `assert` or a `throw` ends the program, so what it reads and the order do not matter.
            if unseen && !user.block().terminator().is(Opcode::Unreachable) {
                self.add_call(user);
            }
            let harmless = matches!(user.opcode(), Some(Opcode::GetElementPtr | Opcode::ICmp))
                || (user.is(Opcode::PtrToInt) && is_only_measured(user))
                || intrinsic::is_annotation(user)
                || intrinsic::is_any(user)
                || (user.ty().is_ptr() && self.left_unchanged(user).is_some())
                || self
                    .memo
                    .addresses
                    .get(&user)
                    .is_some_and(|&(base, _)| self.handles.bases[base] != user && user.is(Opcode::Phi));
            for (operand, pointer) in user.operands().into_iter().enumerate() {
                if !harmless && pointer.ty().is_ptr() && !pointer.is_function() && !followed.contains(&operand) {
                    let (base, _) = self.address(pointer);
                    self.nest.bases[base].escapes = true;
                }
            }
        }
    }

    /// The operands that an instruction reads or writes through, each with a number of bytes.
    fn touched(&mut self, user: Value) -> Vec<(usize, AccessKind, Polynomial)> {
        if let Some((_, ty)) = user.accessed() {
            let kind = match user.opcode() {
                Some(Opcode::Load) => AccessKind::Read,
                _ if user.is_atomic() => AccessKind::Atomic,
                _ => AccessKind::Write,
            };
            return vec![(usize::from(user.is(Opcode::Store)), kind, (self.module.size_of(ty) as i64).into())];
        }
        let (operands, length): (&[(usize, AccessKind)], usize) = match () {
            () if intrinsic::is(user, "llvm.memset") => (&[(0, AccessKind::Write)], 2),
            () if intrinsic::is(user, "llvm.memcpy") || intrinsic::is(user, "llvm.memmove") => {
                (&[(1, AccessKind::Read), (0, AccessKind::Write)], 2)
            }
            () if user.calls_named(intrinsic::REDUCE) => (&[(4, AccessKind::Write)], 5),
            () => return Vec::new(),
        };
        let bytes = self.polynomial(user.operand(length));
        operands.iter().map(|&(operand, kind)| (operand, kind, bytes.clone())).collect()
    }

    fn add_access(&mut self, user: Value, pointer: Value, kind: AccessKind, bytes: Polynomial) {
        let (base, offset) = self.address(pointer);
        let class = user.accessed().filter(|_| user.metadata("tbaa").is_some()).and_then(|(_, ty)| self.class(ty));
        let (inside, conditions) = (self.loop_of(user), self.conditions(user.block()));
        self.handles.accesses.push(user);
        let (sure_in, span) = (self.sure_in(user), span_of(user));
        self.nest.accesses.push(Access { inside, kind, base, offset, bytes, class, conditions, sure_in, span });
    }

    fn sure_in(&self, user: Value) -> usize {
        let mut block = user.block();
        let is_sure = |&id: &LoopId| {
            let (natural, inner) = (self.natural(id), std::mem::replace(&mut block, self.natural(id).header));
            self.handles.loops[id].counting.as_ref().is_some_and(|counting| {
                let body = counting.exit.successors()[counting.stay];
                self.flow.dominates(body, inner) && self.flow.dominates(inner, natural.latches[0])
            })
        };
        self.nest.around(self.loop_of(user)).take_while(is_sure).count()
    }

    fn class(&self, ty: Type) -> Option<Class> {
        match self.module.size_of(ty) {
            _ if ty.is_ptr() => Some(Class::Pointer),
            size if ty.is_float() => Some(Class::Float(size)),
            size => (ty.is_int() && size > 1).then_some(Class::Integer(size)),
        }
    }

    /// What the branches on the way to `block` say about integers, each as a value that is at least zero.
    fn conditions(&mut self, mut block: Block) -> Vec<Polynomial> {
        let mut found = Vec::new();
        while block != self.function.entry() {
            let branch = self.flow.dominator(block).terminator();
            let is_test = self
                .handles
                .loops
                .values()
                .any(|handles| handles.counting.as_ref().is_some_and(|counting| counting.exit == branch));
            if let Some(condition) = branch.condition().filter(|_| !is_test && block.predecessors().len() == 1) {
                self.add_facts(condition, branch.successors()[0] == block, &mut found);
            }
            block = branch.block();
        }
        found
    }

    fn add_facts(&mut self, condition: Value, holds: bool, found: &mut Vec<Polynomial>) {
        let parts = match condition.opcode() {
            Some(Opcode::And) if holds => vec![0, 1],
            Some(Opcode::Or) if !holds => vec![0, 1],
            Some(Opcode::Select) if holds && condition.operand(2).is_zero() => vec![0, 1],
            Some(Opcode::Select) if !holds && condition.operand(1).as_int() == Some(-1) => vec![0, 2],
            _ => Vec::new(),
        };
        for part in parts {
            self.add_facts(condition.operand(part), holds, found);
        }
        let Some(predicate) = condition.int_predicate().filter(|_| condition.operand(0).ty().is_int()) else { return };
        let excess = &self.polynomial(condition.operand(0)) - &self.polynomial(condition.operand(1));
        match if holds { predicate } else { counting::inverse(predicate) } {
            IntPredicate::SGE | IntPredicate::UGE => found.push(excess),
            IntPredicate::SGT | IntPredicate::UGT => found.push(&excess + -1),
            IntPredicate::SLE | IntPredicate::ULE => found.push(-&excess),
            IntPredicate::SLT | IntPredicate::ULT => found.push(&-&excess + -1),
            IntPredicate::EQ => found.extend([-&excess, excess]),
            // `i != 0` excludes one end of the range of `i`, if it is an end.
            IntPredicate::NE => found.extend(self.beyond_an_end(&excess).or_else(|| self.beyond_an_end(&-&excess))),
        }
    }

    /// If `excess` is an index less one of its bounds, the fact that it is not zero as an inequality.
    fn beyond_an_end(&self, excess: &Polynomial) -> Option<Polynomial> {
        self.nest.loops.values().filter_map(|inner| inner.range.as_ref()).find_map(|range| {
            let (index, (low, high)) = (Polynomial::from(range.index), range.bounds());
            (*excess == &index - low || *excess == high - &index).then(|| excess + -1)
        })
    }
}

fn is_distance(value: Value) -> bool {
    value.is(Opcode::Sub) && value.operands().iter().all(|operand| operand.is(Opcode::PtrToInt))
}

/// Whether an address that became an integer cannot become a pointer again.
fn is_only_measured(address: Value) -> bool {
    address.users().into_iter().all(|user| match user.opcode() {
        Some(Opcode::ICmp | Opcode::Trunc) => true,
        Some(Opcode::And | Opcode::URem) => is_only_measured(user),
        _ => is_distance(user),
    })
}
