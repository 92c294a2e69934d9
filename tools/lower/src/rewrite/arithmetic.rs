//! Arithmetic that the NVPTX back end gets wrong, done by `compiler_builtins` instead.
//!
//! It computes `x % y` as `x - trunc(x / y) * y`, which is garbage for a large quotient, and it
//! aborts on a cast between a float and a 128-bit integer.

use crate::error::{Error, Result};
use crate::llvm::{Arithmetic, Module, Operation};

/// Must come before unused functions are deleted.
pub(crate) fn call_builtins(module: &Module<'_>) -> Result<()> {
    for function in module.functions() {
        for operation in function.operations() {
            if let Some(name) = builtin(&operation) {
                let missing = || Error::new(format!("compiler_builtins lacks `{name}`"));
                operation.replace_with_call(module.function(name).ok_or_else(missing)?);
            }
        }
    }
    Ok(())
}

/// Those that give an integer saturate, as `as` does.
fn builtin(operation: &Operation<'_>) -> Option<&'static str> {
    use Arithmetic::{FloatRemainder, ToFloat, ToInteger};
    let (operand, result) = (operation.operand_type(), operation.result_type());
    Some(match (operation.kind, &*operand, &*result) {
        (FloatRemainder, "float", _) => "fmodf",
        (FloatRemainder, "double", _) => "fmod",
        (ToFloat { is_signed: true }, "i128", "float") => "__floattisf",
        (ToFloat { is_signed: true }, "i128", "double") => "__floattidf",
        (ToFloat { is_signed: false }, "i128", "float") => "__floatuntisf",
        (ToFloat { is_signed: false }, "i128", "double") => "__floatuntidf",
        (ToInteger { is_signed: true }, "float", "i128") => "__fixsfti",
        (ToInteger { is_signed: true }, "double", "i128") => "__fixdfti",
        (ToInteger { is_signed: false }, "float", "i128") => "__fixunssfti",
        (ToInteger { is_signed: false }, "double", "i128") => "__fixunsdfti",
        _ => return None,
    })
}
