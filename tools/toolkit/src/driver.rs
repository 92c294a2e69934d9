//! Asking the NVIDIA driver which GPUs there are.

use anyhow::{Context, Result, ensure};
use libloading::Library;
use std::ffi::{CStr, OsStr, c_char, c_int, c_uint};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

const CAPABILITY_MAJOR: c_int = 75;
const CAPABILITY_MINOR: c_int = 76;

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
        let library =
            unsafe { Library::new("libcuda.so.1") }.context("there is no NVIDIA driver")?;
        // The driver starts threads, so it must stay loaded.
        let library = Box::leak(Box::new(library));
        // SAFETY: the names and signatures are those of the CUDA driver API, and every pointer
        // is to a local of the size that the call writes.
        unsafe {
            type Function<'a, F> = libloading::Symbol<'a, F>;
            let init: Function<unsafe extern "C" fn(c_uint) -> c_int> = library.get(b"cuInit")?;
            let get_count: Function<unsafe extern "C" fn(*mut c_int) -> c_int> =
                library.get(b"cuDeviceGetCount")?;
            let get_device: Function<unsafe extern "C" fn(*mut c_int, c_int) -> c_int> =
                library.get(b"cuDeviceGet")?;
            let get_name: Function<unsafe extern "C" fn(*mut c_char, c_int, c_int) -> c_int> =
                library.get(b"cuDeviceGetName")?;
            let get_attribute: Function<unsafe extern "C" fn(*mut c_int, c_int, c_int) -> c_int> =
                library.get(b"cuDeviceGetAttribute")?;

            let mut count = 0;
            check(init(0))?;
            check(get_count(&mut count))?;
            ensure!(count > 0, "the NVIDIA driver found no GPU");
            let mut gpus = Vec::new();
            for ordinal in 0..count {
                let (mut device, mut major, mut minor, mut name) = (0, 0, 0, [0; 256]);
                check(get_device(&mut device, ordinal))?;
                check(get_name(name.as_mut_ptr(), 255, device))?;
                check(get_attribute(&mut major, CAPABILITY_MAJOR, device))?;
                check(get_attribute(&mut minor, CAPABILITY_MINOR, device))?;
                gpus.push(Gpu {
                    name: CStr::from_ptr(name.as_ptr()).to_string_lossy().into_owned(),
                    sm: (10 * major + minor).try_into()?,
                });
            }

            let mut origin = MaybeUninit::uninit();
            let found = libc::dladdr(*init as *const _, origin.as_mut_ptr());
            ensure!(found != 0, "cannot tell where the NVIDIA driver is");
            let path = CStr::from_ptr(origin.assume_init().dli_fname);
            let library = std::path::absolute(OsStr::from_bytes(path.to_bytes()))?;
            Ok(Self { library, gpus })
        }
    }
}

fn check(result: c_int) -> Result<()> {
    ensure!(
        result == 0,
        "the NVIDIA driver found no usable GPU (CUDA error {result})"
    );
    Ok(())
}
