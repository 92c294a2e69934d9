//! Building the runtime and the simulator from the project's sources.

use crate::{Runtime, RuntimeKind, Simulator, Tools, Vendor, cache, output, step};
use anyhow::Result;
use devicertl_lower::Toolchain;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The project's sources, and the folder that cargo builds them in.
#[derive(Clone, Debug)]
pub struct Project {
    root: PathBuf,
    target: PathBuf,
}

impl Project {
    /// The variable that names a ready link step.
    pub const LINK_STEP_SETTING: &str = "DEVICERTL_LINK_STEP";

    /// The checkout at `root`.
    pub fn at(root: &Path) -> Self {
        let target = cache::path_setting("CARGO_TARGET_DIR");
        Self::with_target(root, &target.unwrap_or_else(|| root.join("target")))
    }

    /// The sources at `root`, built in `target`.
    pub fn with_target(root: &Path, target: &Path) -> Self {
        Self {
            root: root.to_owned(),
            target: target.to_owned(),
        }
    }

    /// The folder of the root `Cargo.toml`.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Cargo's target folder.
    pub fn target(&self) -> &Path {
        &self.target
    }

    /// Cargo's target folder for device code. All builds share it, so `core` is compiled once.
    pub fn device_target(&self) -> PathBuf {
        self.target.join("device")
    }

    /// `target/devicertl`, which holds everything that the commands make.
    pub fn products(&self) -> PathBuf {
        self.target.join("devicertl")
    }

    /// `cargo`, in the project.
    pub fn cargo(&self) -> Command {
        let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo
            .current_dir(&self.root)
            .env("CARGO_TARGET_DIR", &self.target);
        cargo
    }

    /// Our runtime for `vendor` and the link step, brought up to date. `DEVICERTL_RUNTIME` names a
    /// ready runtime.
    pub fn runtime(&self, vendor: Vendor) -> Result<Runtime> {
        if vendor == Vendor::Amd {
            crate::ocml::set_up()?;
        }
        let ready = cache::path_setting("DEVICERTL_RUNTIME");
        let folder = ready
            .clone()
            .unwrap_or(self.products())
            .join(vendor.triple());
        if ready.is_none() {
            step("building the device runtime", || {
                self.build_runtime(vendor, &folder)
            })?;
        }
        Runtime::at(&folder, vendor, &self.link_step()?)?.with_link_step()
    }

    /// A copy of the link step, which cargo does not replace while clang is running it.
    pub fn link_step(&self) -> Result<PathBuf> {
        const NAME: &str = "devicertl-link";
        if let Some(ready) = cache::path_setting(Self::LINK_STEP_SETTING) {
            return Ok(ready);
        }
        let copy = self.products().join(NAME);
        let _turn = cache::lock(&copy.with_extension("lock"))?;
        step("building the link step", || {
            output(self.cargo().args(["build", "--package", NAME]))
        })?;
        let built = self.target.join("debug").join(NAME);
        if fs::read(&copy).ok() != Some(fs::read(&built)?) {
            let draft = copy.with_extension("new");
            fs::copy(built, &draft)?;
            fs::rename(draft, &copy)?;
        }
        Ok(copy)
    }

    /// Builds our runtime for `vendor` into `folder`.
    pub fn build_runtime(&self, vendor: Vendor, folder: &Path) -> Result<()> {
        Ok(Toolchain::find()?.build_runtime(&devicertl_lower::Runtime {
            crate_dir: &self.root,
            target: vendor.target(),
            build_dir: &self.device_target(),
            out_dir: folder,
        })?)
    }

    /// The runtime of the given `kind` for `vendor`.
    pub fn runtime_of(&self, kind: RuntimeKind, vendor: Vendor, tools: &Tools) -> Result<Runtime> {
        match kind {
            RuntimeKind::Devicertl => self.runtime(vendor),
            RuntimeKind::Upstream if vendor == Vendor::Amd => {
                Runtime::upstream_for_amd(tools, &self.link_step()?)
            }
            RuntimeKind::Upstream => Runtime::upstream(tools, &self.link_step()?),
        }
    }

    /// The PTX simulator, brought up to date.
    pub fn simulator(&self) -> Result<Simulator> {
        self.simulator_of(Vendor::Nvidia)
    }

    /// The simulator for `vendor`, brought up to date. `DEVICERTL_SIMULATOR` names a ready one.
    pub fn simulator_of(&self, vendor: Vendor) -> Result<Simulator> {
        if let Some(folder) = cache::path_setting("DEVICERTL_SIMULATOR") {
            return Simulator::at(&folder, vendor);
        }
        step("building the simulator", || {
            Simulator::build(&mut self.cargo(), &self.target, vendor)
        })
    }
}
