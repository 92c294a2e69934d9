//! Modules, and the kernels and variables in them.

use std::collections::HashMap;
use std::ffi::{CStr, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;

use ptxsim::Source;

use super::{Out, give, offer};
use crate::driver::{DEFAULT_SHARED_BYTES, Driver, Function, Module};
use crate::error::{Error, Status, stop};
use crate::handles::Handle;
use crate::image::Image;

fn load(image: Result<Image, String>) -> Result<Handle, Error> {
    let mut driver = Driver::lock()?;
    let image = image.unwrap_or_else(|error| stop(format_args!("ptxsim: {error}")));
    if let Some(sm) = image.sm
        && !image.runs_on(driver.sm)
    {
        return Err(Error::NO_BINARY_FOR_GPU.because(format_args!(
            "the device image is for sm_{sm}, but the simulated device is sm_{}. Set PTXSIM_SM={sm}",
            driver.sm
        )));
    }
    let names: Vec<_> = (1..=image.units.len())
        .map(|unit| format!("unit{unit}.ptx"))
        .collect();
    let units = names.iter().zip(&image.units);
    let sources: Vec<_> = units.map(|(name, text)| Source { name, text }).collect();
    let code = driver.device.load(&sources);
    let code =
        code.unwrap_or_else(|error| stop(format_args!("ptxsim: cannot load the module: {error}")));
    Ok(driver.modules.insert(Module {
        code,
        registers: image.registers,
        functions: HashMap::new(),
    }))
}

/// # Safety
/// `text` is null or ends in NUL.
unsafe fn c_string<'a>(text: *const c_char) -> Result<&'a CStr, Error> {
    // SAFETY: not null, so it ends in NUL.
    (!text.is_null())
        .then(|| unsafe { CStr::from_ptr(text) })
        .ok_or(Error::INVALID_VALUE)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadData(module: Out<'_, Handle>, image: *const u8) -> Status {
    if image.is_null() {
        return Err(Error::INVALID_VALUE);
    }
    // SAFETY: the driver API asks for a whole image, or for PTX that ends in NUL.
    give(module, load(unsafe { Image::from_pointer(image) })?)
}

/// The options steer a compiler, which does not run here.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadDataEx(
    module: Out<'_, Handle>,
    image: *const u8,
    _option_count: u32,
    _options: *const u32,
    _values: *const *mut c_void,
) -> Status {
    // SAFETY: the contract is the same.
    unsafe { cuModuleLoadData(module, image) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoad(module: Out<'_, Handle>, path: *const c_char) -> Status {
    // SAFETY: the caller passes a C string.
    let path = OsStr::from_bytes(unsafe { c_string(path) }?.to_bytes());
    let bytes = std::fs::read(path).map_err(|_| Error::FILE_NOT_FOUND)?;
    give(module, load(Image::from_bytes(&bytes))?)
}

#[unsafe(no_mangle)]
extern "C" fn cuModuleUnload(module: Handle) -> Status {
    let mut driver = Driver::lock()?;
    let module = driver.modules.remove(module)?;
    for function in module.functions.into_values() {
        driver.functions.remove(function)?;
    }
    driver.device.unload(module.code);
    Ok(())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetGlobal_v2(
    address: Out<'_, u64>,
    bytes: Out<'_, usize>,
    module: Handle,
    name: *const c_char,
) -> Status {
    // SAFETY: the caller passes a C string.
    let name = unsafe { c_string(name) }?.to_string_lossy();
    let range = Driver::lock()?
        .modules
        .get(module)?
        .code
        .global(&name)
        .ok_or(Error::NOT_FOUND)?;
    offer(address, range.start);
    offer(bytes, (range.end - range.start) as usize);
    Ok(())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetFunction(
    function: Out<'_, Handle>,
    module: Handle,
    name: *const c_char,
) -> Status {
    // SAFETY: the caller passes a C string.
    let name = unsafe { c_string(name) }?.to_string_lossy();
    let Driver {
        modules, functions, ..
    } = &mut *Driver::lock()?;
    let module = modules.get(module)?;
    let kernel = module.code.kernel(&name).ok_or(Error::NOT_FOUND)?;
    let registers = module.registers.get(&*name).copied();
    let handle = module
        .functions
        .entry(name.into_owned())
        .or_insert_with(|| {
            let max_dynamic_shared =
                DEFAULT_SHARED_BYTES.saturating_sub(kernel.static_shared_bytes());
            functions.insert(Function {
                kernel,
                registers,
                max_dynamic_shared,
            })
        });
    give(function, *handle)
}
