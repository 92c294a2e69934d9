//! Where the installed command gets the runtime and the simulator.
//!
//! An unpacked archive has them beside the command. After `cargo install`, they are built from the
//! embedded sources on first use, with the pinned Rust, and kept in the cache.

use anyhow::Result;
use devicertl_lower::{RUST_VERSION, Toolchain};
use devicertl_toolkit::{Project, Runtime, Simulator, Vendor, cache, step};
use std::fs;
use std::path::{Path, PathBuf};

/// The libraries' folder in an archive.
pub const SHIPPED: &str = "lib/devicertl";
/// The simulator's folder among the libraries.
pub const SIMULATOR: &str = "simulator";

const SOURCES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/sources.rs"));

/// The root of the unpacked archive that this command is part of, if any.
pub fn archive() -> Option<PathBuf> {
    let root = std::env::current_exe().ok()?.parent()?.parent()?.to_owned();
    root.join(SHIPPED).is_dir().then_some(root)
}

pub fn runtime(vendor: Vendor) -> Result<Runtime> {
    let ready = cache::path_setting("DEVICERTL_RUNTIME").or_else(|| Some(archive()?.join(SHIPPED)));
    let folder = match ready {
        Some(folder) => folder.join(vendor.triple()),
        None => built(vendor.triple(), "the device runtime", |project, folder| {
            project.build_runtime(vendor, folder)
        })?,
    };
    Runtime::at(&folder, vendor, &std::env::current_exe()?)?.with_link_step()
}

pub fn simulator(vendor: Vendor) -> Result<Simulator> {
    let ready = cache::path_setting("DEVICERTL_SIMULATOR");
    let name = format!("{SIMULATOR}-{}", vendor.triple());
    let folder = match ready.or_else(|| Some(archive()?.join(SHIPPED).join(SIMULATOR))) {
        Some(folder) => folder,
        None => built(&name, "the simulator", |project, folder| {
            let mut cargo = Toolchain::find()?.cargo();
            cargo
                .current_dir(project.root())
                .env("CARGO_INCREMENTAL", "0");
            let library = Simulator::build(&mut cargo, project.target(), vendor)?.library();
            fs::copy(library, folder.join(Simulator::file_name(vendor)))?;
            Ok(())
        })?,
    };
    Simulator::at(&folder, vendor)
}

fn built(
    name: &str,
    title: &str,
    build: impl FnOnce(&Project, &Path) -> Result<()>,
) -> Result<PathBuf> {
    cache::entry(&format!("{name}-{}", env!("SOURCES_KEY")), |folder| {
        // Behind a firewall, cargo takes minutes to give up.
        eprintln!(
            "devicertl: note: building {title}, once. That needs Rust {RUST_VERSION} with rust-src, and \
             a network for cargo. Without them, use the folder that `devicertl prefix --export` \
             writes on another machine."
        );
        // Inside the draft, so that the next attempt clears away an interrupted build.
        let root = folder.join("sources");
        for (name, bytes) in SOURCES {
            let path = root.join(name);
            fs::create_dir_all(path.parent().unwrap_or(&root))?;
            fs::write(path, bytes)?;
        }
        let project = Project::with_target(&root, &root.join("target"));
        step(&format!("building {title} for first use"), || {
            build(&project, folder)
        })?;
        Ok(fs::remove_dir_all(root)?)
    })
}
