//! Computes `sin(x)` once where the code asks for it twice or in a loop, and `pow(x, 2)` as a product.
//!
//! ```text
//! %a = call @__nv_sin(%x); %b = call @__nv_sin(%x)   =>   one inlined copy of the function
//! call @__nv_pow(%x, 2.0)                            =>   fmul %x, %x
//! ```
//!
//! Legal for the functions that `hold-math-calls` has kept from inlining, which have no effects. A power
//! is rewritten only for the exponents at which a few instructions are as accurate.

use anyhow::Result;
use devicertl_llvm::{Attribute, Builder, Call, Function, Module, Opcode, Value};

use crate::ir::workspace::Workspace;

const MERGE_AND_HOIST: &str = "function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,\
    simplifycfg,loop-mssa(licm,loop-rotate,licm),gvn)";

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    if held(workspace).is_empty() {
        return Ok(());
    }
    // This lets LLVM move the calls. Any earlier, that would cost them their lines.
    for function in held(workspace) {
        function.add(Attribute::Flag("willreturn"));
    }
    (workspace.code.module).run_keeping_lines_of_calls(MERGE_AND_HOIST, &workspace.machine)?;
    for function in held(workspace) {
        // Each object brings a copy of its own, and LLVM numbers those.
        let name = function.name();
        if matches!(name.split('.').next(), Some("__nv_pow" | "__nv_powf")) {
            let calls = function.call_sites().into_iter();
            for call in calls.filter(|call| !call.function().has("optnone")) {
                simple_power(workspace, call).inspect(|&power| call.replace_with(power));
            }
        }
        function.force_inlining();
    }
    workspace.tidy("always-inline")
}

fn held<'m>(workspace: &'m Workspace<'_, '_>) -> Vec<Function<'m>> {
    let names = workspace.held_math.iter();
    Vec::from_iter(names.filter_map(|name| workspace.function(name)))
}

/// The result of a `call` of `pow`, for the exponents at which a few instructions are as accurate.
fn simple_power<'m>(module: &'m Module<'_>, call: Call<'m>) -> Option<Value<'m>> {
    let (builder, base, ty) = (Builder::before(*call), call.operand(0), call.ty());
    let times_base = |factor| builder.binary(Opcode::LLVMFMul, factor, base);
    let apply = |name, to: &[Value]| builder.call(module.intrinsic(name, &[ty]), to).value();
    Some(match call.operand(1).as_float()? {
        -1.0 => builder.binary(Opcode::LLVMFDiv, ty.float_constant(1.0), base),
        0.5 => {
            // `pow` differs from `sqrt` at -0 and at negative infinity.
            let root = apply("llvm.fabs", &[apply("llvm.sqrt", &[base])]);
            let is_lowest = builder.equal_floats(base, ty.float_constant(f64::NEG_INFINITY));
            builder.select(is_lowest, ty.float_constant(f64::INFINITY), root)
        }
        1.0 => base,
        2.0 => times_base(base),
        3.0 => {
            // What the square has lost in rounding is added back, unless the cube is not finite.
            let square = times_base(base);
            let negated = builder.binary(Opcode::LLVMFMul, square, ty.float_constant(-1.0));
            let lost = apply("llvm.fma", &[base, base, negated]);
            let cube = apply("llvm.fma", &[square, base, times_base(lost)]);
            let rough = times_base(square);
            let difference = builder.binary(Opcode::LLVMFSub, rough, rough);
            builder.select(builder.equal_floats(difference, ty.zero()), cube, rough)
        }
        _ => return None,
    })
}
