//! Makes `copyin` copy from the primary thread.
//!
//! ```text
//! %x = load @variable   =>   %copy = call @__devicertl_primary_copy(@variable, bytes)
//!                            %x = load %copy
//! ```
//!
//! clang reads the variable itself, which on the host is the primary thread's copy. On a GPU it only
//! keeps the initial value. Legal since all other code reaches a `threadprivate` variable through the runtime.

use anyhow::Result;
use devicertl_llvm::{Builder, Value};

use crate::ir::code::Program;
use crate::ir::marks::is_raw;

const THREAD_COPY: &str = "__kmpc_threadprivate_cached";
const PRIMARY_COPY: &str = "__devicertl_primary_copy";
// The arguments of the former.
const VARIABLE: usize = 2;
const BYTES: usize = 3;

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    let code = &program.code;
    for request in code.calls_of(THREAD_COPY) {
        let (function, address) = (request.function(), request.operand(VARIABLE));
        let Some(variable) = address.without_casts().as_variable() else {
            continue;
        };
        // Only `copyin` names the variable other than to ask the runtime for a copy.
        let is_request = |user: Value| {
            user.as_call()
                .is_some_and(|call| [THREAD_COPY, PRIMARY_COPY].contains(&&*call.target_name()))
        };
        let users = variable
            .final_users()
            .into_iter()
            .filter_map(Value::as_instruction);
        let readers: Vec<_> = users
            .filter(|user| user.function() == function && !is_request(user.value()))
            .collect();
        if is_raw(function) && !readers.is_empty() {
            let builder = Builder::at_start(function);
            let copy = code.call(&builder, PRIMARY_COPY, &[address, request.operand(BYTES)]);
            readers
                .into_iter()
                .for_each(|reader| reader.replace_variable(variable, copy.value(), &builder));
        }
    }
    Ok(())
}
