//! From the whole program's IR to an AMD code object, in two runs of `ld.lld`.
//!
//! The first links and optimizes. The last passes of the table then work on the IR that the back end
//! will see, and the second run only generates code.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use devicertl_llvm::Context;
use devicertl_toolkit::{Clang, Compiler};

use super::{amd_stack, tool};
use crate::inputs::Inputs;
use crate::ir::code::Code;
use crate::ir::runtime::Runtime;
use crate::options::Options;
use crate::pipeline;

const ONLY_GENERATE_CODE: &[&str] = &[
    "--lto-newpm-passes=verify",
    // Splitting a `phi` of vectors would make values that the pass `free-phi-values` has not covered.
    "-plugin-opt=-amdgpu-codegenprepare-break-large-phis=false",
    // With registers allocated across calls, a kernel that spills many scalars has lost some at a call.
    "-plugin-opt=-enable-ipra=false",
];

pub fn link(whole: &[u8], runtime: &[u8], inputs: &Inputs, options: &Options) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let [linked, optimized] = ["linked.bc", "optimized.bc"].map(|name| folder.path().join(name));
    let run_lld = |input: &Path, output: &Path, more: &[&str]| {
        let mut lld = Command::new(Clang::find()?.program("ld.lld"));
        lld.arg(format!("-plugin-opt=mcpu={}", options.arch));
        lld.args(options.llvm.iter().map(|it| format!("-plugin-opt={it}")));
        lld.args(&options.linker).args(more);
        lld.arg(input).args(&inputs.foreign.files);
        // The back end may call the runtime's C library.
        lld.arg(options.find(devicertl_toolkit::Runtime::ARCHIVE)?);
        eprint!("{}", tool::run(lld.arg("-o").arg(output))?);
        anyhow::Ok(())
    };
    fs::write(&linked, whole)?;
    run_lld(
        &linked,
        &optimized,
        &["--lto-emit-llvm", Compiler::AMD_LINK_PASSES],
    )?;

    let context = Context::new();
    let (module, runtime) = (
        context.parse(fs::read(&optimized)?)?,
        &Runtime::new(&context, runtime)?,
    );
    let mut code = Code {
        module,
        runtime,
        options,
    };
    pipeline::finish_image(&mut code)?;
    fs::write(&optimized, code.to_bitcode())?;
    run_lld(&optimized, &options.output, ONLY_GENERATE_CODE)?;
    amd_stack::provide(&options.output, &code, options.stack_allowance)
}
