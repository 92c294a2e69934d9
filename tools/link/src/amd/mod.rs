//! What only AMD GPUs need: for their lockstep waves, their stack's address space, and the defects of
//! LLVM's back end for them.

pub mod barrier_loads;
pub mod call_scopes;
pub mod dynamic_allocas;
pub mod free_phi_values;
pub mod launch_sizes;
pub mod lds_kernel_id;
pub mod lds_zeros;
pub mod lock_turns;
pub mod long_branches;
pub mod private_arguments;
pub mod private_pointers;
pub mod register_budget;
pub mod release_waits;
pub mod stack_choices;

use devicertl_llvm::{Builder, Call, Opcode, Type, Value};

/// Whether `ty` is an address on the stack, which has 32 bits and means nothing to another thread.
fn is_private(ty: Type<'_>) -> bool {
    const STACK_SPACE: u32 = 5;
    ty.address_space() == Some(STACK_SPACE)
}

/// The arguments of `call`, with a generic address for each that is on the stack.
fn generic_arguments<'m>(call: Call<'m>, builder: &Builder<'m>) -> Vec<Value<'m>> {
    // One that was generic before must not pass through 32 bits, since its object may move.
    let generic = |it: Value<'m>| match is_private(it.ty()) {
        true => builder.generic(it.source(Opcode::LLVMAddrSpaceCast).unwrap_or(it)),
        false => it,
    };
    call.arguments().into_iter().map(generic).collect()
}
