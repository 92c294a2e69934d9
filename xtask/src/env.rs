//! `cargo xtask env`

use std::process::Command;

use anyhow::Result;
use devicertl_toolkit::{RuntimeKind, Tools, Vendor, output, quote};

#[derive(clap::Args)]
pub struct Options {
    /// The device runtime to link
    #[arg(long, value_enum, default_value_t)]
    runtime: RuntimeKind,
}

pub fn run(options: &Options) -> Result<()> {
    let tools = Tools::set_up()?;
    let runtime = crate::project().runtime_of(options.runtime, Vendor::Nvidia, &tools)?;
    let cuda = tools.cuda.view_for_path(runtime.program())?;
    for (name, folder) in [
        ("PATH", &*cuda.join("bin")),
        ("LIBRARY_PATH", runtime.folder()),
        ("LD_LIBRARY_PATH", tools.clang.libraries()),
    ] {
        println!("export {name}={}\"${{{name}:+:${name}}}\"", quote([folder]));
    }
    Ok(())
}

/// Fails unless plain clang, with those exports, builds a program that the simulator runs.
pub fn trial() -> Result<()> {
    const SCRIPT: &str = r#"eval "$("$0" env)"
        clang-22 -O2 -fopenmp --offload-arch=sm_90 -c examples/dot.c -o "$1/dot.o"
        "$0" run --device sim "$1/dot.o""#;
    let folder = tempfile::tempdir()?;
    let mut shell = Command::new("sh");
    shell.args(["-ec", SCRIPT]).arg(std::env::current_exe()?);
    output(
        shell
            .arg(folder.path())
            .current_dir(crate::project().root()),
    )
    .map(drop)
}
