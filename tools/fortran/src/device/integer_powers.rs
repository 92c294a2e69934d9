//! Calls the runtime for the powers with an integer exponent that flang cannot compile for a GPU.
//!
//! ```text
//! math.ipowi %k, %n          =>   fir.call @__devicertl_ipowi(%k, %n)
//! math.fpowi %x, %n : i64    =>   fir.call @__devicertl_powi(%x, %n)
//! ```
//!
//! Legal since both compute in a type that is at least as wide. A real to a default integer stays, and
//! so does an integer's power with flang 22.

use anyhow::Result;

use crate::mlir::{Module, Op};
use crate::scope::rewrite;

pub fn run(module: &mut Module) -> Result<()> {
    rewrite(
        module,
        &["math.ipowi", "math.fpowi"],
        |op, builder, scope| {
            let call = match [0, 1].map(|it| op.operands[it].ty.text()) {
                ["i8" | "i16" | "i32" | "i64", _] if scope.is_after_22() => {
                    Some(("__devicertl_ipowi", "i64"))
                }
                ["f32" | "f64", "i8" | "i16" | "i64"] => Some(("__devicertl_powi", "f64")),
                _ => None,
            };
            let Some((routine, ty)) = call else {
                builder.push(op);
                return Ok(());
            };
            let base = builder.convert(&op.operands[0], ty);
            let exponent = builder.convert(&op.operands[1], "i64");
            let power = builder.call(routine, &[&base, &exponent], &[ty.into()]);
            builder.push(Op {
                results: op.results,
                ..Op::new("fir.convert", &power)
            });
            Ok(())
        },
    )
}
