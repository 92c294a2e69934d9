//! Modules, and the kernels and variables in them.

use std::collections::HashMap;
use std::ffi::{CStr, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;

use ptxsim::Source;
use ptxsim_cubin::{Cubin, Multiprocessor};

use super::{Out, give, offer};
use crate::driver::{Driver, Module};
use crate::error::{Error, Status};
use crate::fault::stop;
use crate::function::Function;
use crate::handles::Handle;
use crate::image::Image;

fn load(image: Result<Image, String>) -> Result<Handle, Error> {
    let (mut driver, gpu) = Driver::current()?;
    let image = image.unwrap_or_else(|error| stop(format_args!("ptxsim: {error}")));
    if let Some(Cubin { sm, .. }) = image.cubin
        && !Cubin::fits(sm, driver.sm)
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
    let device = &mut driver.gpus[gpu].device;
    let code = device.load(&sources);
    let code =
        code.unwrap_or_else(|error| stop(format_args!("ptxsim: cannot load the module: {error}")));
    if image.cubin.is_none()
        && let Err(error) = assemble(&code)
    {
        device.unload(code);
        return Err(error);
    }
    Ok(driver.modules.insert(Module {
        gpu,
        code,
        cubin: image.cubin,
        functions: HashMap::new(),
    }))
}

/// Refuses PTX text that the simulator could run, and the driver's assembler would not take.
fn assemble(code: &ptxsim::Module) -> Status {
    const CONSTANT_BYTES: u64 = 64 << 10;
    let refuse = |why| Err(Error::INVALID_PTX.because(why));
    let most = Multiprocessor::STATIC_SHARED_BYTES;
    if let Some(kernel) = code.kernels().find(|it| it.static_shared_bytes() > most) {
        return refuse(format!(
            "{} has {} bytes of static shared memory, and the limit is {most}. \
             Only dynamic shared memory can go beyond that",
            kernel.name(),
            kernel.static_shared_bytes()
        ));
    }
    match code.constant_bytes() {
        ..=CONSTANT_BYTES => Ok(()),
        bytes => refuse(format!(
            "the module has {bytes} bytes of constant memory, and the limit is {CONSTANT_BYTES}"
        )),
    }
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
    // The module goes even after a fault.
    let _ = driver.finish_device(module.gpu);
    for function in module.functions.into_values() {
        driver.functions.remove(function)?;
    }
    driver.gpus[module.gpu].device.unload(module.code);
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
    if let Some(&known) = module.functions.get(&*name) {
        return give(function, known);
    }
    let kernel = module.code.kernel(&name).ok_or(Error::NOT_FOUND)?;
    let handle = functions.insert(Function::new(module.gpu, kernel, module.cubin.as_ref()));
    module.functions.insert(name.into_owned(), handle);
    give(function, handle)
}
