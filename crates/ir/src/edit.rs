//! The edits that transformations are made of.

use crate::nest::{Nest, Origin};
use crate::statement::{Action, Opcode, Operation, Repeat, Statement, Value, ValueKind, walk_mut};
use crate::{LoopId, Polynomial, SymbolId, ValueId};
use std::collections::HashMap;
use std::ops::Range;

impl Nest {
    pub fn new_value(&mut self, name: &str) -> ValueId {
        self.values.push(Value { name: name.to_owned(), kind: ValueKind::Defined })
    }

    pub fn integer(&mut self, value: i64, bits: u32) -> ValueId {
        self.values.push(Value { name: String::new(), kind: ValueKind::Integer { value, bits } })
    }

    pub fn number_like(&mut self, number: i64, model: ValueId) -> ValueId {
        self.values.push(Value { name: String::new(), kind: ValueKind::NumberLike(number, model) })
    }

    pub fn are_equal(&self, a: ValueId, b: ValueId) -> bool {
        a == b || (self.as_integer(a).is_some() && self.values[a].kind == self.values[b].kind)
    }

    pub fn repeat_mut(&mut self, id: LoopId) -> &mut Repeat {
        let (list, position) = self.place_of(id);
        let Statement::Loop(repeat) = &mut list[position] else { unreachable!("it is a loop") };
        repeat
    }

    pub fn as_integer(&self, id: ValueId) -> Option<i64> {
        if let ValueKind::Integer { value, .. } = self.values[id].kind { Some(value) } else { None }
    }

    /// Appends a new computation to `list`.
    pub fn compute(&mut self, list: &mut Vec<Statement>, opcode: Opcode, operands: &[ValueId]) -> ValueId {
        let (result, action) = (self.new_value(""), Action::Compute(opcode));
        list.push(Statement::Operation(Operation {
            result: Some(result),
            action,
            operands: operands.to_vec(),
            source: None,
        }));
        result
    }

    /// Appends a copy of `operation` to `list`. It takes its operands through `copies`, and adds its result there.
    pub fn copy_operation(
        &mut self,
        list: &mut Vec<Statement>,
        operation: &Operation,
        copies: &mut HashMap<ValueId, ValueId>,
    ) {
        let operands = operation.operands.iter().map(|it| copies.get(it).copied().unwrap_or(*it)).collect();
        let result = operation.result.map(|old| *copies.entry(old).insert_entry(self.new_value("")).get());
        let action = match operation.action {
            Action::Access(id) => Action::Access(self.accesses.push(self.accesses[id].clone())),
            action => action,
        };
        list.push(Statement::Operation(Operation { result, action, operands, source: operation.source }));
    }

    /// The list that holds a loop's statement, and its position there.
    pub fn place_of(&mut self, id: LoopId) -> (&mut Vec<Statement>, usize) {
        fn find(list: &mut Vec<Statement>, id: LoopId) -> Option<(&mut Vec<Statement>, usize)> {
            match list.iter().position(|it| it.as_loop().is_some_and(|repeat| repeat.id == id)) {
                Some(position) => Some((list, position)),
                None => list.iter_mut().flat_map(Statement::bodies_mut).find_map(|body| find(body, id)),
            }
        }
        find(&mut self.body, id).expect("a loop has a statement")
    }

    /// Puts the main arm of [`Self::guard_of`] in the guard's place, and returns where its statements now stand.
    pub fn remove_guard(&mut self, id: LoopId, position: usize) -> Range<usize> {
        let body = &mut self.repeat_mut(id).body;
        let Statement::If(mut branch) = body.remove(position) else { unreachable!("the guard is there") };
        let main = branch.main_arm().expect("it is a guard");
        let mut arm = std::mem::take(&mut branch.arms[main]);
        let yielded = arm.pop().expect("an arm ends in a transfer").uses();
        let opened = position..position + arm.len();
        body.splice(position..position, arm);
        self.replace_uses(&branch.results.into_iter().zip(yielded).collect());
        opened
    }

    /// Makes every statement use the replacement of each value that has one.
    pub fn replace_uses(&mut self, replacements: &HashMap<ValueId, ValueId>) {
        let mut replace = |statement: &mut Statement| {
            statement.uses_mut().into_iter().for_each(|it| *it = replacements.get(it).copied().unwrap_or(*it));
        };
        walk_mut(&mut self.body, &mut replace);
    }

    /// Exchanges symbols in every subscript, condition and range.
    pub fn rename_symbols(&mut self, rename: &impl Fn(SymbolId) -> SymbolId) {
        let apply = |polynomial: &mut Polynomial| *polynomial = polynomial.renamed(rename);
        for access in self.accesses.values_mut() {
            let conditions = access.conditions.iter_mut().flat_map(|it| it.provided.iter_mut().chain([&mut it.value]));
            conditions.chain([&mut access.offset, &mut access.bytes]).for_each(apply);
        }
        for range in self.loops.values_mut().flat_map(|inner| &mut inner.range) {
            let parts = [&mut range.first, &mut range.last, &mut range.last_taken, &mut range.step];
            parts.into_iter().chain(&mut range.assumes).chain(&mut range.caps).for_each(apply);
        }
        for base in self.bases.values_mut() {
            if let Origin::Loaded { offset, .. } = &mut base.origin {
                apply(offset);
            }
        }
    }

    /// Says of whatever changed with a loop, or was private to it, that this is so of the loop that `rename` gives.
    pub fn rename_scopes(&mut self, rename: &impl Fn(LoopId) -> LoopId) {
        let apply = |scope: &mut Option<LoopId>| *scope = scope.map(rename);
        self.symbols.values_mut().for_each(|symbol| apply(&mut symbol.varies_in));
        self.accesses.values_mut().for_each(|access| apply(&mut access.value_varies_in));
        for base in self.bases.values_mut() {
            apply(&mut base.varies_in);
            if let Origin::Local { scope } = &mut base.origin {
                apply(scope);
            }
        }
        walk_mut(&mut self.body, &mut |statement| {
            if let Statement::Operation(Operation { action: Action::Allocate(scope), .. }) = statement {
                apply(scope);
            }
        });
    }

    /// Sets the loop around each loop, access and call, from where its statement now stands.
    pub fn relink(&mut self) {
        let body = std::mem::take(&mut self.body);
        self.link(&body, None);
        self.body = body;
    }

    fn link(&mut self, statements: &[Statement], inside: Option<LoopId>) {
        for statement in statements {
            match statement {
                Statement::Operation(Operation { action: Action::Call(id), .. }) => self.calls[id.0].inside = inside,
                Statement::Operation(it) => it.accesses().iter().for_each(|&id| self.accesses[id].inside = inside),
                Statement::Loop(repeat) => {
                    self.loops[repeat.id].parent = inside;
                    self.link(&repeat.body, Some(repeat.id));
                }
                _ => statement.bodies().iter().for_each(|body| self.link(body, inside)),
            }
        }
    }
}
