//! Finding or downloading the parts of CUDA that clang needs.

use crate::{apt, cache, output, step};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

const WHEELS: [&str; 7] = [
    "nvidia-cuda-nvcc==13.0.*",
    "nvidia-nvvm==13.0.*",
    "nvidia-cuda-crt==13.0.*",
    "nvidia-cuda-runtime==13.0.*",
    "nvidia-cuda-cccl==13.0.*",
    "nvidia-cuda-cuobjdump==13.2.51",
    "nvidia-cuda-nvdisasm==13.2.51",
];
const NEEDED: [&str; 4] = [
    "bin/ptxas",
    "bin/nvlink",
    "include/cuda.h",
    "nvvm/libdevice/libdevice.10.bc",
];

/// A CUDA toolkit.
#[derive(Clone, Debug)]
pub struct Cuda {
    root: PathBuf,
}

impl Cuda {
    /// The user's toolkit, else NVIDIA's wheels, which are downloaded once.
    pub fn find() -> Result<Self> {
        let root = match installed()? {
            Some(root) => root,
            None => download()?,
        };
        // `cargo xtask env` puts a view on the path.
        let root = Self::original(&root);
        Ok(Self { root })
    }

    /// The toolkit that `folder` is a [view](Self::view) of, or else `folder`.
    pub fn original(folder: &Path) -> PathBuf {
        folder
            .join("original")
            .canonicalize()
            .unwrap_or(folder.to_owned())
    }

    /// Such as 13.
    pub fn major_version(&self) -> Result<u32> {
        let header = fs::read_to_string(self.root.join("include/cuda.h"))?;
        let number = header
            .lines()
            .find_map(|line| line.strip_prefix("#define CUDA_VERSION "));
        Ok(number
            .context("cuda.h has no version")?
            .trim()
            .parse::<u32>()?
            / 1000)
    }

    /// The toolkit's own folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The same toolkit, in which `program` stands in for `ptxas` and leaves the PTX in its output.
    /// Plain clang needs that for the simulator.
    pub fn view(&self, program: &Path) -> Result<PathBuf> {
        let name = format!("cuda-{}", cache::key((&self.root, program)));
        cache::entry(&name, |view| make_view(&self.root, program, view))
    }

    /// A [view](Self::view) that clang finds by the path alone. It looks for the toolkit around the
    /// file that `ptxas` leads to, so that must be no link.
    pub fn view_for_path(&self, program: &Path) -> Result<PathBuf> {
        let name = format!("cuda-{}", cache::key((&self.root, fs::read(program)?)));
        cache::entry(&name, |view| {
            make_view(&self.root, program, view)?;
            let ptxas = view.join("bin/ptxas");
            fs::remove_file(&ptxas)?;
            Ok(fs::copy(program, ptxas).map(drop)?)
        })
    }
}

fn missing_part(root: &Path) -> Option<&'static str> {
    NEEDED.into_iter().find(|part| !root.join(part).exists())
}

fn installed() -> Result<Option<PathBuf>> {
    if let Some(root) = cache::path_setting("DEVICERTL_CUDA") {
        let missing = missing_part(&root);
        ensure!(
            missing.is_none(),
            "DEVICERTL_CUDA is {}, which lacks {}. Name a CUDA toolkit, or unset it to download one.",
            root.display(),
            missing.unwrap_or_default()
        );
        return Ok(Some(root));
    }
    let ptxas = which::which("ptxas")
        .ok()
        .and_then(|path| path.canonicalize().ok());
    let candidates = [
        cache::path_setting("CUDA_HOME"),
        cache::path_setting("CUDA_PATH"),
        ptxas.and_then(|ptxas| Some(ptxas.parent()?.parent()?.to_owned())),
        Some("/usr/local/cuda".into()),
    ];
    Ok(candidates
        .into_iter()
        .flatten()
        .find(|root| missing_part(root).is_none()))
}

fn download() -> Result<PathBuf> {
    let wheels = cache::entry(&format!("wheels-{}", cache::key(WHEELS)), |folder| {
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "install", "--no-deps", "--no-compile"]);
        pip.args(["--only-binary=:all:", "--target"])
            .arg(folder)
            .args(WHEELS);
        // Behind a firewall, pip takes minutes to give up.
        eprintln!(
            "devicertl: note: there is no CUDA toolkit, so pip downloads NVIDIA's compiler tools, once. \
             Without a network, load your CUDA module or set CUDA_HOME. Or run `devicertl doctor` \
             where there is one, with the same DEVICERTL_CACHE."
        );
        output(Command::new("python3").args(["-m", "pip", "--version"])).map_err(|_| {
            anyhow::anyhow!(
                "there is no pip for python3.{}",
                apt::advice(&["python3-pip"])
            )
        })?;
        step("downloading NVIDIA's compiler tools", || {
            output(pip.arg("--disable-pip-version-check")).map(drop)
        })
    })?;
    Ok(wheels.join("nvidia/cu13"))
}

fn make_view(root: &Path, program: &Path, view: &Path) -> Result<()> {
    symlink(root, view.join("original"))?;
    fs::create_dir(view.join("bin"))?;
    let tools = [
        "bin/nvlink",
        "bin/fatbinary",
        "bin/cuobjdump",
        "bin/nvdisasm",
    ];
    for part in tools.into_iter().chain(["include", "lib", "lib64", "nvvm"]) {
        if root.join(part).exists() {
            symlink(root.join(part), view.join(part))?;
        }
    }
    Ok(symlink(program, view.join("bin/ptxas"))?)
}
