//! Lets the threads of `target parallel` share an unmapped scalar.
//!
//! ```text
//! define @kernel(i64 %x) { …                  store %x, @shared       ; before the region
//! define @region(…, i64 %x) {
//!   %x.addr = alloca; store %x, %x.addr  =>   nothing, and @shared for each use of %x.addr
//! ```
//!
//! Such a scalar is private to the target region, and shared within it. On a combined construct clang
//! gives each thread a copy instead, in the very IR that it writes for `firstprivate`. Legal for the
//! scalars for which the packager has read in the directive that no clause makes them private. Sharing
//! among several teams would need memory for each launch, so it is refused.

use anyhow::{Result, ensure};
use devicertl_llvm::{Builder, Opcode};
use rustc_hash::FxHashMap;

use crate::analysis::scalars::{Exchange, Level, ScalarCopy, exchanges, has_several_teams};
use crate::ir::code::Program;
use crate::ir::kernel::parts_from;
use crate::ir::local::{enter_user_code, team_variable};
use crate::ir::names::clang;
use crate::ir::naming::locate;
use crate::ir::source_facts::SourceFact;

/// clang passes every scalar in this many bytes.
const SCALAR_BYTES: u32 = 8;

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    let facts = [SourceFact::LeagueScalar, SourceFact::SharedScalar];
    let pairs = facts.map(|fact| fact.read(program).into_iter().map(move |pair| (fact, pair)));
    let mut found = FxHashMap::default();
    for (fact, (kernel, name)) in pairs.into_iter().flatten() {
        let Some(kernel) = program.function(&kernel) else {
            continue;
        };
        let is_in_region = matches!(fact, SourceFact::SharedScalar);
        let all = found
            .entry(kernel)
            .or_insert_with(|| exchanges(program, kernel));
        let is_it =
            |it: &mut Exchange| (it.level == Level::Parallel) == is_in_region && it.name == name;
        let mut copies = Vec::from_iter(all.extract_if(.., is_it));
        for exchange in &copies {
            ensure!(
                !exchange.reaches_other_teams || !has_several_teams(program, kernel),
                "the teams of {} share `{name}`, a scalar that is not mapped, and clang gives each \
                 its own copy. Name it in a `map` or `firstprivate` clause.",
                locate(exchange.copy.first_store)
            );
        }
        copies.retain(|_| is_in_region);
        let mut calls = parts_from(kernel, kernel)
            .into_iter()
            .flat_map(|it| it.calls());
        let start = calls.find(|call| call.target_name() == clang::KERNEL_START);
        let (Some(start), false) = (start, copies.is_empty()) else {
            continue;
        };
        let parameters = start.function().parameters();
        let first_value = parameters.into_iter().find(|it| it.name() == name);
        let (Some(first_value), Some(user_code)) = (first_value, enter_user_code(start)) else {
            continue;
        };
        let shared = team_variable(program, SCALAR_BYTES.into(), SCALAR_BYTES, "shared");
        // Where all threads run the serial code, they all store the same value.
        let store = Builder::before(user_code).store(first_value, shared);
        store.make_relaxed();
        for ScalarCopy { home, first_store } in copies.into_iter().map(|it| it.copy) {
            first_store.erase();
            if home.opcode() == Opcode::LLVMAlloca {
                home.replace_local(shared)?;
                continue;
            }
            let calls = home.users().into_iter().filter_map(|user| user.as_call());
            (calls.filter(|it| it.target_name() == clang::FREE_SHARED)).for_each(|it| it.erase());
            home.replace_with(shared);
        }
    }
    Ok(())
}
