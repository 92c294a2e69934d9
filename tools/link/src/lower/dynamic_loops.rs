//! Lets the threads of `distribute parallel for schedule(dynamic)` keep the loop in their registers.
//!
//! ```text
//! call @__kmpc_dispatch_init_4(…, 35, %lb, %ub, 1, %chunk)   =>   call @__devicertl_dynamic_begin_4(%loop, %lb, %ub, %chunk)
//! call @__kmpc_dispatch_next_4(…)                            =>   call @__devicertl_dynamic_next_4(%loop, …)
//! ```
//!
//! The threads then share only a counter. Legal if the region runs once for its team, with a range that
//! has iterations, and has no other such loop.

use anyhow::Result;
use devicertl::protocol::{DYNAMIC_LOOP_WORDS, schedule};
use devicertl_llvm::{Builder, Function};

use crate::ir::calls::DispatchInit;
use crate::ir::code::Code;
use crate::ir::marks::{CombinedLoop, Mark};

pub fn run<'m>(code: &'m Code<'_, '_>, region: Function<'m>) -> Result<()> {
    if CombinedLoop::of(region) != Some(CombinedLoop::DynamicOnce) {
        return Ok(());
    }
    let [init] = DispatchInit::all_in(region)[..] else {
        return Ok(());
    };
    if init.schedule() != Some(schedule::DYNAMIC) {
        return Ok(());
    }
    let words = code.context().integer(64).array(DYNAMIC_LOOP_WORDS as u64);
    let builder = Builder::before(*init.call);
    let state = builder.generic(region.add_local(words).value());
    let begin = init.ty.entry("__devicertl_dynamic_begin_");
    code.call(
        &builder,
        &begin,
        &[&[state], &init.bounds_and_chunk()[..]].concat(),
    );
    for old in init.requests() {
        let arguments = [&[state], &old.arguments()[2..]].concat();
        let next = init.ty.entry("__devicertl_dynamic_next_");
        old.replace_with(code.call(&Builder::before(*old), &next, &arguments).value());
    }
    init.call.erase();
    CombinedLoop::Static.put_on(region);
    Ok(())
}
