//! The `devicertl` command.

mod arguments;
mod cc;
mod doctor;
mod libraries;
mod link;
mod messages;
mod mpi;
mod prefix;
mod preprocess;
mod profile;
mod rust;

use anyhow::{Context, Result};
use clap::Parser;
use devicertl_toolkit::{Device, Language, Program, RunOptions, quote};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

/// Compiles, runs and inspects programs that offload to GPUs with OpenMP or Rust.
#[derive(Parser)]
#[command(name = "devicertl", version)]
enum Task {
    /// Run clang with the flags for offloading
    #[command(disable_help_flag = true)]
    Cc(ClangArguments),
    /// Run clang++ with the flags for offloading
    #[command(name = "c++", disable_help_flag = true)]
    Cxx(ClangArguments),
    /// Run flang with the flags for offloading
    #[command(disable_help_flag = true)]
    Fc(ClangArguments),
    /// Print the flags that `cc` would give clang
    Flags {
        /// Print those that `fc` would give flang instead
        #[arg(long)]
        fortran: bool,
        /// Print the one folder that plain clang needs in LIBRARY_PATH instead
        #[arg(long)]
        library_path: bool,
        #[command(flatten)]
        clang: ClangArguments,
    },
    /// Print the folder with the CMake package and the pkg-config file
    Prefix {
        /// Write a relocatable copy with all libraries to this folder instead
        #[arg(long, value_name = "FOLDER")]
        export: Option<PathBuf>,
    },
    /// Run a built program on a GPU or the simulator, never on the host
    Run {
        #[command(flatten)]
        options: RunOptions,
        /// The program and its arguments
        #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
        command: Vec<OsString>,
    },
    /// Show where the cost of a program's kernels is, by counting on the simulator
    Profile(profile::Options),
    /// Compile a Rust crate to PTX, or to a library that target regions call
    Build(rust::Options),
    /// Check this machine's set-up, or list a program's device code and what is wrong with it
    Doctor {
        /// A program or a shared library
        program: Option<PathBuf>,
    },
}

#[derive(clap::Args)]
struct ClangArguments {
    /// Arguments for the compiler
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

fn main() -> ExitCode {
    if devicertl_link::is_invoked() {
        return devicertl_link::main();
    }
    perform(Task::parse()).unwrap_or_else(|error| {
        eprintln!("devicertl: error: {error:#}");
        ExitCode::FAILURE
    })
}

fn perform(task: Task) -> Result<ExitCode> {
    match task {
        Task::Cc(clang) => return cc::run(Language::C, &clang.arguments),
        Task::Cxx(clang) => return cc::run(Language::Cxx, &clang.arguments),
        Task::Fc(flang) => return cc::run(Language::Fortran, &flang.arguments),
        Task::Flags {
            library_path: true,
            clang,
            ..
        } => {
            println!("{}", cc::library_path(&clang.arguments)?.display());
        }
        Task::Flags { clang, fortran, .. } => {
            let language = if fortran {
                Language::Fortran
            } else {
                Language::C
            };
            println!("{}", quote(cc::printed_flags(language, &clang.arguments)?));
        }
        Task::Prefix {
            export: Some(folder),
        } => prefix::export(&folder)?,
        Task::Prefix { export: None } => println!("{}", prefix::local()?.display()),
        Task::Run { options, command } => {
            let (device, mut command) = prepare(&options, &command, None)?;
            return Ok(device.run(&mut command)?.pass_on());
        }
        Task::Profile(options) => return Ok(profile::run(options)?.pass_on()),
        Task::Build(options) => rust::build(options)?,
        Task::Doctor {
            program: Some(program),
        } => doctor::examine(&locate(&program)?)?,
        Task::Doctor { program: None } => doctor::check_machine()?,
    }
    Ok(ExitCode::SUCCESS)
}

/// The device and the command for `words`, which are a program and its arguments. The simulator
/// writes its counts to the `profile` folder, if there is one.
fn prepare(
    options: &RunOptions,
    words: &[OsString],
    profile: Option<&Path>,
) -> Result<(Device, Command)> {
    let program = Program::read(&locate(words[0].as_ref())?)?;
    let mut device = options.device_of(&program.vendors(), libraries::simulator)?;
    if let Device::Simulator(_, simulation) = &mut device {
        simulation.profile = profile.map(Path::to_owned);
    }
    let mut command = program.command(device.clone(), &std::env::current_exe()?)?;
    command.args(&words[1..]);
    Ok((device, command))
}

/// The file `program`, else the program of that name on the path.
fn locate(program: &Path) -> Result<PathBuf> {
    match program.is_file() {
        true => Ok(program.to_owned()),
        false => which::which(program)
            .ok()
            .with_context(|| format!("there is no program {}", program.display())),
    }
}
