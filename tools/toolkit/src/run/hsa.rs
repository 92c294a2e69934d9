//! Asking AMD's HSA runtime which GPUs there are.

use super::driver;
use crate::ocml;
use anyhow::{Context, Result, ensure};
use libloading::Library;
use std::ffi::{CStr, c_void};
use std::mem::ManuallyDrop;
use std::path::PathBuf;

/// The names of the library, without and with ROCm's development files.
const NAMES: [&str; 2] = ["libhsa-runtime64.so.1", "libhsa-runtime64.so"];
const SUCCESS: u32 = 0;
const AGENT_NAME: u32 = 0;

type Visitor = extern "C" fn(u64, &mut Vec<u64>) -> u32;

/// An HSA runtime with at least one GPU.
#[derive(Clone, Debug)]
pub struct HsaDriver {
    /// Its library.
    pub library: PathBuf,
    /// The architecture of each GPU, such as `gfx90a`, the default device first.
    pub archs: Vec<String>,
}

impl HsaDriver {
    /// Loads the runtime from the loader's path or from ROCm's folder, or says why there is no GPU.
    pub fn probe() -> Result<Self> {
        let folders = [PathBuf::new(), ocml::rocm().join("lib")];
        let mut paths = folders
            .iter()
            .flat_map(|it| NAMES.map(|name| it.join(name)));
        // SAFETY: the runtime's initialisers have no preconditions.
        let library = paths.find_map(|path| unsafe { Library::new(path) }.ok());
        // Its threads run until the process ends.
        let library = ManuallyDrop::new(library.context("there is no HSA runtime for AMD GPUs")?);
        // SAFETY: these are the types that the HSA specification gives the three functions.
        let (init, iterate, describe) = unsafe {
            (
                *library.get::<extern "C" fn() -> u32>(b"hsa_init")?,
                *library
                    .get::<extern "C" fn(Visitor, &mut Vec<u64>) -> u32>(b"hsa_iterate_agents")?,
                *library
                    .get::<unsafe extern "C" fn(u64, u32, *mut u8) -> u32>(b"hsa_agent_get_info")?,
            )
        };
        let status = init();
        ensure!(
            status == SUCCESS,
            "the HSA runtime found no usable GPU (status {status:#x})"
        );
        extern "C" fn collect(agent: u64, agents: &mut Vec<u64>) -> u32 {
            agents.push(agent);
            SUCCESS
        }
        let mut agents = Vec::new();
        iterate(collect, &mut agents);
        let arch = |agent| {
            let mut name = [0; 64];
            // SAFETY: the runtime has just named this agent, and a name has 64 bytes.
            unsafe { describe(agent, AGENT_NAME, name.as_mut_ptr()) };
            let name = CStr::from_bytes_until_nul(&name).ok()?.to_str().ok()?;
            name.starts_with("gfx").then(|| name.to_owned())
        };
        let archs: Vec<_> = agents.into_iter().filter_map(arch).collect();
        ensure!(!archs.is_empty(), "the HSA runtime found no GPU");
        let library = driver::library_of(init as *const c_void)?;
        Ok(Self { library, archs })
    }
}
