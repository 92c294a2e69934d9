//! Gives each `Tile` and `Pipeline` shared memory of its own.
//!
//! ```text
//! %tile = call ptr @devicertl_shared_memory(i64 1024, i64 16)
//!   =>   @tile = internal addrspace(3) global [1024 x i8] poison, align 16
//! ```
//!
//! No two handles may get the same memory. So every call is first inlined into its kernel, and must
//! then be outside all loops, where a thread makes it at most once.

use devicertl_llvm::{AddressSpace, Linkage, Machine, Module, Unrolling};

use super::loops;
use super::lowering::{Places, dependents};
use crate::error::{Error, Result};
use crate::rewrite;

const ALLOCATE: &str = "devicertl_shared_memory";

pub(super) fn allocate(module: &mut Module<'_>, places: Places<'_>) -> Result<()> {
    let Some(marker) = module.function(ALLOCATE) else {
        return Ok(());
    };
    let callers = dependents([marker.value()]);
    rewrite::force_inlining(module, |each| {
        each.is_defined() && !each.is_kernel() && callers.contains(&each.value())
    });
    module.run("always-inline,globaldce", &Machine::none(), Unrolling::Off)?;

    let (context, mut faults) = (module.context(), Vec::new());
    let marker = module.function(ALLOCATE);
    for call in marker.into_iter().flat_map(|it| it.call_sites()) {
        let place = places.of(*call);
        if !call.function().is_kernel() {
            faults.push(format!(
                "{place}: it is outside a kernel, or behind recursion or a function pointer"
            ));
        } else if loops::repeats(call.block()) {
            faults.push(format!("{place}: it is in a loop"));
        }
        let [bytes, alignment] = [0, 1].map(|index| {
            call.operand(index)
                .as_integer()
                .expect("both are constants")
        });
        let ty = context.integer(8).array(bytes as u64);
        let memory = module.declare(ty, alignment as u32, AddressSpace::Shared);
        memory.define_as_poison();
        memory.set_linkage(Linkage::Internal);
        memory.set_name(&format!("__devicertl_tile_{}", module.variables().len()));
        call.replace_with(memory.cast_to(context.pointer()));
    }
    faults.dedup();
    Error::unless_empty(
        "a `Tile` or `Pipeline` may be made more than once, and would then share its memory. Make \
         it at the start of the kernel, and pass it on",
        &faults,
    )
}
