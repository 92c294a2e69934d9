//! Keeps clang from counting the iterations of `for (unsigned i = 0; i < size; i += 2)` wrongly.
//!
//! ```text
//! for (unsigned i = 0; …   =>   for (unsigned i = ((void)(long)(void *)0, 0); …
//! ```
//!
//! If the start is a constant, clang computes `(size - (start - step + 1)) / step`. It has the inner
//! term in 32 bits, where it wraps below zero, and widens it without its sign if `size` has 64. With a
//! constant `size`, only the wrong count reaches the IR. For a start that is no constant expression it
//! has another formula. Legal for any loop, since the start keeps its value and type.

use devicertl_llvm::{Function, Instruction, Module, Opcode, Value, closure};

use super::source::{Edit, LoopHeader, Place, Source, find_outside_brackets};
use crate::ir::kernel::local_named;
use crate::ir::names::is_named;

const NO_CONSTANT: &str = "((void)(long)(void *)0, ";

/// The variables of the loops that may have the defect, each with the place of its increment.
pub struct Suspects(Vec<(String, Place)>);

impl Suspects {
    pub fn in_module(module: &Module<'_>) -> Self {
        let stores = module.definitions().into_iter().flat_map(|function| {
            let counters = counter_updates(function).into_iter();
            counters.filter(move |&store| may_wrap(function, store))
        });
        let name = |store: Instruction| store.operand(1).without_casts().name();
        Self(Vec::from_iter(
            stores.filter_map(|it| Some((name(it), Place::of(it)?))),
        ))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn edits(&self, source: &Source<'_>) -> Vec<Edit> {
        let edits = source.loop_headers().filter_map(|it| self.edit(&it));
        edits.flatten().collect()
    }

    fn edit(&self, header: &LoopHeader<'_, '_>) -> Option<[Edit; 2]> {
        let init = header.init;
        let is_counter = |at: &usize| {
            let is_it = |(name, place): &(String, Place)| {
                header.has(place) && is_named(name, &init[*at].name())
            };
            init[*at].is_word() && self.0.iter().any(is_it)
        };
        let name = match find_outside_brackets(init, "=") {
            Some(equals) => equals.checked_sub(1).filter(is_counter)?,
            None => (0..init.len()).find(is_counter)?,
        };
        let start = &init[name + 1 + usize::from(init.get(name + 1)?.is("="))..];
        let (first, last) = (start.first()?, start.last()?);
        // `unsigned i{0}` becomes an assignment, since braces allow no conversion of what is no constant.
        let (head, tail) = match first.is("{") && start.len() > 2 {
            true => (first.end(), last.start),
            false => (first.start, last.end()),
        };
        Some([
            (init[name].end()..head, format!(" = {NO_CONSTANT}")),
            (tail..last.end(), ")".into()),
        ])
    }
}

/// The stores with which clang computes loops' variables from the number of the iteration.
fn counter_updates(function: Function<'_>) -> Vec<Instruction<'_>> {
    let is_iteration =
        |it: &Instruction| it.opcode() == Opcode::LLVMAlloca && is_named(&it.name(), ".omp.iv");
    let iterations = function.entry().instructions().filter(is_iteration);
    let derived = closure(iterations.map(|it| it.value()), |value| {
        use Opcode::*;
        let mut users = value.users();
        users.retain(|user| {
            matches!(
                user.operation(),
                Some(
                    LLVMAddrSpaceCast
                        | LLVMLoad
                        | LLVMAdd
                        | LLVMSub
                        | LLVMMul
                        | LLVMSDiv
                        | LLVMUDiv
                        | LLVMTrunc
                        | LLVMZExt
                        | LLVMSExt
                )
            )
        });
        users
    });
    let is_update = |store: &Instruction| {
        store
            .source(Opcode::LLVMStore)
            .is_some_and(|it| derived.contains(&it))
            && !store.operand(1).without_casts().name().starts_with('.')
    };
    function.instructions().filter(is_update).collect()
}

/// Whether `store` sets a variable of 32 bits that may be unsigned, starts at a constant, and may be
/// stepped by more than one. With `collapse`, a step of one up to and including a bound can wrap too.
fn may_wrap(function: Function<'_>, store: Instruction<'_>) -> bool {
    let value = store.operand(0);
    let sum = value.source(Opcode::LLVMTrunc).unwrap_or(value);
    let Some(sum) = sum
        .as_instruction()
        .filter(|it| it.opcode() == Opcode::LLVMAdd)
    else {
        return false;
    };
    let is_collapsed = sum.value() != value;
    let step = sum
        .operand(1)
        .source(Opcode::LLVMMul)
        .map(|_| sum.operand(1).operand(1));
    let is_large = |it: Value| {
        it.as_integer()
            .is_some_and(|it| it.unsigned_abs() >> 31 != 0)
    };
    let has_large_constant = || {
        // A `taskloop` counts its iterations in another function.
        local_named(function, ".lb..addr").is_some()
            || function
                .instructions()
                .flat_map(|it| it.operands())
                .any(is_large)
    };
    value.ty().bits() == Some(32)
        && sum.operand(0).is_constant()
        && (is_collapsed || !sum.has_no_signed_wrap())
        && (step.and_then(Value::as_integer) != Some(1) || is_collapsed && has_large_constant())
}
