//! `cargo xtask run`

use anyhow::{Result, ensure};
use devicertl_toolkit::{
    Compiler, Language, Program, Release, RunOptions, RuntimeKind, Tools, Vendor, requested_archs,
};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    run: RunOptions,
    /// The device runtime to link
    #[arg(long, value_enum, default_value_t)]
    runtime: RuntimeKind,
    /// Use plain clang with the bitcode library alone, and no link step
    #[arg(long)]
    plain: bool,
    /// The release of clang. Any but 22 is downloaded into the cache, with its own libomptarget
    #[arg(long, value_name = "N", default_value_t)]
    pub clang: Release,
    /// The program's C, C++ or Fortran sources, objects and libraries
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// More arguments for clang, which come after the default -O2
    #[arg(last = true)]
    clang_args: Vec<OsString>,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    for file in &options.files {
        ensure!(file.exists(), "{} does not exist", file.display());
    }
    let project = crate::project();
    let language = Language::of(&options.files);
    let tools = match language {
        Language::Fortran => Tools::set_up_with_flang()?,
        _ => Tools::set_up()?,
    };
    let archs = requested_archs(&options.clang_args);
    let device = (options.run).device_of(&Vendor::all_of(&archs), |it| project.simulator_of(it))?;
    let runtime = project.runtime_of(options.runtime, device.vendor(), &tools)?;
    let default_arch = archs.is_empty().then(|| device.arch());
    let mut compiler = Compiler::new(&tools, &runtime, default_arch.as_slice())?;
    if options.plain {
        compiler = compiler.plain()?;
    }

    let folder = tempfile::tempdir()?;
    let path = folder
        .path()
        .join(options.files[0].file_stem().unwrap_or("program".as_ref()));
    let mut clang = compiler.command(language);
    if language == Language::Fortran {
        clang.arg("-J").arg(folder.path());
    }
    clang.arg("-O2").stdout(std::io::stderr());
    // Line tables let a report name source lines, and do not change the code.
    clang.args(options.run.check.then_some("-gline-tables-only"));
    for file in &options.files {
        clang.args(language.input(file));
    }
    clang
        .args(&options.clang_args)
        .args(["-lm", "-o"])
        .arg(&path);
    ensure!(clang.status()?.success(), "the program did not compile");

    let mut command = Program::read(&path)?.command(device.clone(), runtime.program())?;
    Ok(device.run(&mut command)?.code())
}
