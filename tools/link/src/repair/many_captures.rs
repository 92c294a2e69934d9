//! Lets a region capture more variables than the runtime can pass.
//!
//! ```text
//! call @__kmpc_parallel_60(…, @body, …, %captures, 300)
//!   =>   call @__kmpc_parallel_60(…, @body_unpacking, …, [%captures[0], %captures[1], %captures], 3)
//! ```
//!
//! The new function loads the other captures and calls the old. Legal since the array lives until the
//! region has ended. The first two stay apart, since the runtime may step the bounds of a combined loop.

use anyhow::Result;
use devicertl::protocol::MAX_CAPTURES;
use devicertl_llvm::{Builder, Function};

use crate::ir::calls::{Fork, SLOT_BYTES, adopt_helper, load_captures};
use crate::ir::code::Code;

const KEPT: usize = 2;

pub fn run<'m>(code: &'m Code<'_, '_>, function: Function<'m>) -> Result<()> {
    let is_long = |body: &Function| body.parameters().len() > Fork::FIXED_PARAMETERS + MAX_CAPTURES;
    for fork in Fork::all_in(function) {
        let Some(body) = fork.body().filter(is_long) else {
            continue;
        };
        let pointer = code.context().pointer();
        let builder = Builder::before(*fork.0);
        let short = builder.generic(function.add_local(pointer.array(KEPT as u64 + 1)).value());
        builder.copy(
            short,
            fork.captures(),
            KEPT as u64 * SLOT_BYTES,
            SLOT_BYTES as u32,
        );
        builder.store(
            fork.captures(),
            builder.offset(short, KEPT as u64 * SLOT_BYTES),
        );
        fork.set_region(unpacking(code, body), short);
        if fork.wrapper().is_some() {
            fork.add_wrapper(code);
        }
    }
    Ok(())
}

/// A region that takes the first captures of `body` and the array of all.
fn unpacking<'m>(code: &'m Code<'_, '_>, body: Function<'m>) -> Function<'m> {
    let own = &body.parameters()[..Fork::FIXED_PARAMETERS + KEPT];
    let types = own.iter().map(|parameter| parameter.ty());
    let types = Vec::from_iter(types.chain([code.context().pointer()]));
    let name = format!("{}_unpacking", body.name());
    let function = code.add_function(&name, code.context().void().function(&types));
    adopt_helper(function, body);
    let mut arguments = function.parameters();
    let captures = arguments.pop().expect("it was given one");
    (arguments.iter().zip(own)).for_each(|(new, old)| new.set_name(&old.name()));
    let builder = Builder::at_end(function.add_block());
    arguments.extend(load_captures(&builder, captures, body, KEPT));
    builder.call(body, &arguments);
    builder.finish();
    function
}
