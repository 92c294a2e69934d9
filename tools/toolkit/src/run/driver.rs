//! Asking the NVIDIA driver which GPUs there are.

use anyhow::{Context, Result, bail, ensure};
use cudarc::driver::result::{self, DriverError, device};
use cudarc::driver::sys::{self, CUdevice_attribute::*, CUresult};
use std::ffi::{CStr, OsStr, c_void};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// A GPU that the driver offers.
#[derive(Clone, Debug)]
pub struct Gpu {
    /// Its product name.
    pub name: String,
    /// Its compute capability, 90 for sm_90.
    pub sm: u32,
}

/// An NVIDIA driver with at least one GPU.
#[derive(Clone, Debug)]
pub struct Driver {
    /// Its library.
    pub library: PathBuf,
    /// Its GPUs, the default device first.
    pub gpus: Vec<Gpu>,
}

impl Driver {
    /// Loads the driver, or says why there is no GPU.
    pub fn probe() -> Result<Self> {
        // SAFETY: the driver's initialisers have no preconditions.
        let is_present = unsafe { sys::is_culib_present() };
        ensure!(is_present, "there is no NVIDIA driver");
        let library = library_path()?;
        let gpus = match list_gpus() {
            Ok(gpus) => gpus,
            Err(DriverError(CUresult::CUDA_ERROR_STUB_LIBRARY)) => bail!(
                "{} is only the toolkit's stub of a driver; take its folder out of LD_LIBRARY_PATH",
                library.display()
            ),
            Err(DriverError(code)) => bail!("the NVIDIA driver found no usable GPU ({code:?})"),
        };
        ensure!(!gpus.is_empty(), "the NVIDIA driver found no GPU");
        Ok(Self { library, gpus })
    }
}

fn list_gpus() -> Result<Vec<Gpu>, DriverError> {
    result::init()?;
    let describe = |ordinal| {
        let gpu = device::get(ordinal)?;
        // SAFETY: the driver has just returned this device.
        let attribute = |which| unsafe { device::get_attribute(gpu, which) };
        let major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        Ok(Gpu {
            name: device::get_name(gpu)?,
            sm: (10 * major + minor).unsigned_abs(),
        })
    };
    (0..device::get_count()?).map(describe).collect()
}

/// The file from which the driver was loaded.
fn library_path() -> Result<PathBuf> {
    // SAFETY: the library is present, and the symbol is taken only for its address.
    let init = unsafe { sys::culib().get::<*const c_void>(b"cuInit") };
    library_of(*init.context("libcuda is no NVIDIA driver")?)
}

/// The file of the library that holds `function`, and that stays loaded.
pub(crate) fn library_of(function: *const c_void) -> Result<PathBuf> {
    let mut origin = MaybeUninit::uninit();
    // SAFETY: `origin` has room for the answer.
    let found = unsafe { libc::dladdr(function, origin.as_mut_ptr()) };
    ensure!(found != 0, "cannot tell where the driver is");
    // SAFETY: `dladdr` has filled it in, with the name of a library that stays loaded.
    let path = unsafe { CStr::from_ptr(origin.assume_init().dli_fname) };
    Ok(std::path::absolute(OsStr::from_bytes(path.to_bytes()))?)
}
