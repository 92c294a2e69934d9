//! Keeps the flag of a `distribute` loop's last iteration on the stack.
//!
//! ```text
//! %.omp.is_last = alloca i32   =>   the same, with !devicertl.runtime_local
//! call @__kmpc_distribute_static_init_4(…, %.omp.is_last, …)
//! ```
//!
//! The runtime stores the low bits of its address, and takes the rest from the stack. To an analysis that looks
//! like an escape. Legal since the flag is clang's own, and a thread finds only its own by those bits.

use anyhow::Result;
use devicertl_llvm::{Function, Opcode};

use crate::ir::code::Code;
use crate::ir::marks::Tag;
use crate::ir::static_loop::{Construct, StaticInit};

pub fn run<'m>(_: &'m Code<'_, '_>, function: Function<'m>) -> Result<()> {
    for init in StaticInit::all_in(function, Construct::Distribute) {
        let mut flag = init.bounds().is_last;
        // AMD's stack has an address space of its own.
        flag = flag.source(Opcode::LLVMAddrSpaceCast).unwrap_or(flag);
        if let Some(local) = flag
            .as_instruction()
            .filter(|it| it.opcode() == Opcode::LLVMAlloca)
        {
            Tag::RuntimeLocal.put_on(local);
        }
    }
    Ok(())
}
