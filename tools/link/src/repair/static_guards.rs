//! Lets only one thread initialise a local static.
//!
//! ```text
//! %done = load i8 @_ZGVZ…   =>   %done = (call @__cxa_guard_acquire(@guard)) == 0
//! store i8 1, @_ZGVZ…       =>   call @__cxa_guard_release(@guard)
//! ```
//!
//! For NVIDIA, clang tests and sets the guard with plain accesses, as if there were one thread. Legal if
//! those are the guard's only uses.

use anyhow::Result;
use devicertl_llvm::{AddressSpace, Builder, Linkage, Opcode, Predicate, Value, Variable};

use crate::ir::code::{Code, Program};
use crate::ir::marks::is_raw;

/// The start of the mangled name of a local static's guard.
const GUARD: &str = "_ZGVZ";

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    let code = &program.code;
    let is_plain_access = |user: Value<'_>| {
        user.as_instruction().is_some_and(|user| {
            let is_access = matches!(user.opcode(), Opcode::LLVMLoad | Opcode::LLVMStore);
            is_raw(user.function()) && is_access && user.is_plain_access()
        })
    };
    for guard in code.variables() {
        if guard.name().starts_with(GUARD) && guard.users().into_iter().all(is_plain_access) {
            call_runtime(code, guard);
        }
    }
    Ok(())
}

fn call_runtime(code: &Code<'_, '_>, old: Variable<'_>) {
    // That of an internal static has only one byte.
    let guard = code.declare(code.context().integer(64), 8, AddressSpace::Generic);
    guard.define_as_zero();
    guard.set_linkage(Linkage::Internal);
    guard.set_name("guard");
    for access in old.users().into_iter().filter_map(Value::as_instruction) {
        let builder = Builder::before(access);
        if access.opcode() == Opcode::LLVMLoad {
            let is_first = code.call(&builder, "__cxa_guard_acquire", &[guard.value()]);
            let is_done =
                builder.compare(Predicate::LLVMIntEQ, is_first.value(), is_first.ty().zero());
            access.replace_with(builder.cast(Opcode::LLVMZExt, is_done, access.ty()));
        } else {
            code.call(&builder, "__cxa_guard_release", &[guard.value()]);
            access.erase();
        }
    }
}
