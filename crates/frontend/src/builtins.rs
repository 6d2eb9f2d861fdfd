//! Declares those of nvc's built-in functions that a file calls. A program that has its own `atomicAdd` keeps it.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;

use accc_syntax::Tokens;
use accc_syntax::scope::{Scope, opened_by};

/// One of accc's headers. It defines each group of functions if the macro [`WANTS`] and the group's name is defined.
const HEADER: &str = "accc_builtins.h";
const WANTS: &str = "__ACCC_WANTS_";

/// Each of these is a group of its own.
const FUNCTIONS: &str = "__builtin_is_device_code atomicAdd atomicSub atomicExch atomicMin atomicMax atomicInc atomicDec \
    atomicCAS atomicAnd atomicOr atomicXor __threadfence __popc __popcll __clz __clzll __ffs __ffsll __brev __brevll \
    __float_as_int __int_as_float __float_as_uint __uint_as_float __double_as_longlong __longlong_as_double rsqrt rsqrtf";

/// PGI's atomic functions for C, such as `atomicaddf`, are one group.
const TYPED_ATOMICS: &str = "typed_atomics";

/// nvc++ lets a header call this before anything has included `<stdio.h>`. C allows that for any function.
const PRINTF: &str = "printf";

fn group(name: &str) -> Option<&str> {
    if !(name.starts_with("atomic") || name.starts_with("__") || name.starts_with("rsqrt")) {
        return None;
    }
    let is_typed = |rest: &str| {
        let mut operations = "add sub max min exch cas and or xor inc dec".split(' ');
        operations.any(|operation| matches!(rest.strip_prefix(operation), Some("i" | "u" | "ul" | "f" | "d")))
    };
    match name.strip_prefix("atomic") {
        Some(rest) if is_typed(rest) => Some(TYPED_ATOMICS),
        _ => FUNCTIONS.split(' ').find(|&known| known == name),
    }
}

/// Clang's flags that declare them; none if there is no such call. The brackets of `tokens` are paired.
pub fn flags(tokens: &Tokens) -> Vec<OsString> {
    let mut groups: HashMap<&str, Option<&str>> = HashMap::new();
    let (mut called, mut own) = (BTreeSet::new(), BTreeSet::new());
    for at in tokens.all().filter(|&at| matches!(tokens.bytes(at), [b'a' | b'_' | b'r', ..])) {
        let name = tokens.word(at);
        let Some(group) = *groups.entry(name).or_insert_with(|| group(name)) else { continue };
        let is_qualified = tokens.word_before(at) == "::" && at > 1 && tokens.is_identifier(at - 2);
        if !matches!(tokens.word_before(at), "." | "->") && (!is_qualified || tokens.word(at - 2) == "return") {
            if is_call(tokens, at) { &mut called } else { &mut own }.insert(group);
        }
    }
    let wanted = called.difference(&own).copied().chain(is_called_before_declared(tokens, PRINTF).then_some(PRINTF));
    let mut flags: Vec<OsString> = wanted.map(|group| format!("-D{WANTS}{group}").into()).collect();
    if !flags.is_empty() {
        flags.extend(["-include".into(), HEADER.into()]);
    }
    flags
}

fn is_called_before_declared(tokens: &Tokens, name: &str) -> bool {
    let first = || tokens.all().find(|&at| tokens.bytes(at) == name.as_bytes());
    tokens.is_cxx && first().is_some_and(|at| is_call(tokens, at))
}

fn is_call(tokens: &Tokens, at: usize) -> bool {
    let mut around = std::iter::successors(tokens.enclosing(at), |&open| tokens.enclosing(open));
    let follows_type =
        at > 0 && tokens.is_identifier(at - 1) && !matches!(tokens.word(at - 1), "return" | "else" | "do");
    tokens.word(at + 1) == "(" && !follows_type && around.any(|open| opened_by(tokens, open) == Some(Scope::Code))
}
