//! Replaces what the optimizer has left or written, and the back end has no instruction for.
//!
//! ```text
//! call double @llvm.sin.f64(%x)   =>   call double @__nv_sin(%x)
//! frem double %x, %y              =>   call double @__nv_fmod(%x, %y)
//! sitofp i128 %x to double        =>   call double @__floattidf(%x)
//! ```
//!
//! Legal since each function computes the same operation. The back ends would crash on these, or give a
//! rough approximation. The optimizer runs again after each round, and may write more.

use anyhow::Result;
use devicertl_llvm::{Arithmetic, Builder, Call, Function, Instruction, Module, Opcode, Value};
use devicertl_toolkit::Vendor;

use crate::ir::code::Code;
use crate::ir::libdevice;
use crate::ir::math::{INTRINSICS, declare, library_name};
use crate::ir::workspace::Workspace;

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    while lower_conversions(workspace) | lower_math(workspace) {
        libdevice::link(workspace)?;
        workspace.link(&[])?;
        workspace.optimize()?;
    }
    Ok(())
}

/// Replaces the conversions between floats and 128-bit integers. True if there were any.
fn lower_conversions(code: &Code<'_, '_>) -> bool {
    let mut has_changed = false;
    for operation in code
        .definitions()
        .into_iter()
        .flat_map(Function::operations)
    {
        if let Some(name) = operation.routine()
            && !matches!(operation.kind, Arithmetic::FloatRemainder)
            && code.options.vendor() == Vendor::Nvidia
        {
            operation.replace_with_call(code.entry(name));
            has_changed = true;
        }
    }
    has_changed
}

/// Replaces the mathematical intrinsics and instructions. True if there were any.
fn lower_math(code: &Code<'_, '_>) -> bool {
    let lowering = Lowering {
        module: code,
        vendor: code.options.vendor(),
    };
    let instructions = (code.definitions().into_iter()).flat_map(Function::instructions);
    let mut has_changed = false;
    for instruction in instructions.collect::<Vec<_>>() {
        if let Some(successor) = lowering.successor(instruction) {
            instruction.replace_with(successor);
            has_changed = true;
        }
    }
    has_changed
}

struct Lowering<'m, 'c> {
    module: &'m Module<'c>,
    vendor: Vendor,
}

impl<'m> Lowering<'m, '_> {
    /// Computes the result of `instruction` before it, unless the back end can.
    fn successor(&self, instruction: Instruction<'m>) -> Option<Value<'m>> {
        if instruction.opcode() == Opcode::LLVMFRem && self.vendor == Vendor::Nvidia {
            // NVPTX computes `x - trunc(x / y) * y`, which is garbage for a large quotient.
            let operands: Vec<_> = instruction.operands().collect();
            return self.each_lane(&Builder::before(instruction), "fmod", &operands);
        }
        let call = instruction.as_call()?;
        let name = call.target_name();
        let stem = name.strip_prefix("llvm.")?.split('.').next()?;
        // AMDGPU expands these accurately for `float`, and its library functions are slower.
        let is_native = self.vendor == Vendor::Amd
            && name.ends_with("f32")
            && matches!(&stem[..stem.len().min(3)], "exp" | "log");
        let builder = || Builder::before(instruction);
        match stem {
            _ if INTRINSICS.contains(&stem) && !is_native => {
                self.each_lane(&builder(), stem, &call.arguments())
            }
            "lround" | "llround" | "lrint" | "llrint" => {
                let rounded =
                    self.intrinsic(&builder(), stem.trim_start_matches('l'), &call.arguments());
                Some(builder().cast(Opcode::LLVMFPToSI, rounded, call.ty()))
            }
            "sincos" => {
                let [sin, cos] =
                    ["sin", "cos"].map(|stem| self.each_lane(&builder(), stem, &call.arguments()));
                Some(pair(call, sin?, cos?))
            }
            "modf" => Some(self.modf(call)),
            _ => None,
        }
    }

    /// Calls the library for a number, or for each of a vector's.
    fn each_lane(
        &self,
        builder: &Builder<'m>,
        stem: &str,
        operands: &[Value<'m>],
    ) -> Option<Value<'m>> {
        let ty = operands[0].ty();
        let Some((_, lanes)) = ty.as_vector() else {
            return self.scalar(builder, stem, operands);
        };
        (0..lanes).try_fold(ty.poison(), |result, lane| {
            let of_lane = |&each: &Value<'m>| {
                each.ty()
                    .as_vector()
                    .map_or(each, |_| builder.element(each, lane))
            };
            let operands: Vec<_> = operands.iter().map(of_lane).collect();
            Some(builder.with_element(result, lane, self.scalar(builder, stem, &operands)?))
        })
    }

    /// Types of 16 bits are computed as `float`. There is nothing for `long double`.
    fn scalar(
        &self,
        builder: &Builder<'m>,
        stem: &str,
        operands: &[Value<'m>],
    ) -> Option<Value<'m>> {
        let ty = Some(operands[0].ty()).filter(|ty| !ty.is_long_double())?;
        let is_single = ty.to_string() != "double";
        let wide = if is_single {
            self.module.context().float()
        } else {
            ty
        };
        let widen = |&each: &Value<'m>| match each.ty() == ty {
            true => builder.cast(Opcode::LLVMFPExt, each, wide),
            false => each,
        };
        let arguments: Vec<_> = operands.iter().map(widen).collect();
        let result = self.call(
            builder,
            &library_name(self.vendor, stem, is_single),
            &arguments,
        );
        Some(builder.cast(Opcode::LLVMFPTrunc, result, ty))
    }

    /// Calls a function whose result has the type of its first argument.
    fn call(&self, builder: &Builder<'m>, name: &str, arguments: &[Value<'m>]) -> Value<'m> {
        let types: Vec<_> = arguments.iter().map(|each| each.ty()).collect();
        builder
            .call(
                declare(self.module, name, types[0].function(&types)),
                arguments,
            )
            .value()
    }

    fn intrinsic(&self, builder: &Builder<'m>, stem: &str, arguments: &[Value<'m>]) -> Value<'m> {
        let callee = self
            .module
            .intrinsic(&format!("llvm.{stem}"), &[arguments[0].ty()]);
        builder.call(callee, arguments).value()
    }

    /// The fraction and the whole part. An infinity's fraction is zero, and both have its sign.
    fn modf(&self, call: Call<'m>) -> Value<'m> {
        let (builder, number) = (Builder::before(*call), call.operand(0));
        let whole = self.intrinsic(&builder, "trunc", &[number]);
        let difference = builder.binary(Opcode::LLVMFSub, number, whole);
        let fraction = builder.select(
            builder.equal_floats(number, whole),
            number.ty().zero(),
            difference,
        );
        pair(
            call,
            self.intrinsic(&builder, "copysign", &[fraction, number]),
            whole,
        )
    }
}

/// The result of a `call` that gives two values.
fn pair<'m>(call: Call<'m>, first: Value<'m>, second: Value<'m>) -> Value<'m> {
    let builder = Builder::before(*call);
    builder.with_field(builder.with_field(call.ty().poison(), 0, first), 1, second)
}
