//! `cargo xtask env`

use anyhow::Result;
use devicertl_toolkit::{RuntimeKind, Tools, Vendor, quote};

#[derive(clap::Args)]
pub struct Options {
    /// The device runtime to link
    #[arg(long, value_enum, default_value_t)]
    runtime: RuntimeKind,
}

pub fn run(options: &Options) -> Result<()> {
    let tools = Tools::set_up()?;
    let runtime = crate::project().runtime_of(options.runtime, Vendor::Nvidia, &tools)?;
    for (name, folder) in [
        ("PATH", &*tools.cuda.view(runtime.program())?.join("bin")),
        ("LIBRARY_PATH", runtime.folder()),
        ("LD_LIBRARY_PATH", tools.clang.libraries()),
    ] {
        println!("export {name}={}\"${{{name}:+:${name}}}\"", quote([folder]));
    }
    Ok(())
}
