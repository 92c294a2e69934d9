//! Each device's primary context, and its limits.

use super::{Out, give};
use crate::driver::{CURRENT, Driver, Gpu, Ordinal};
use crate::error::{Error, Status};
use crate::handles::Handle;

const STACK_SIZE: u32 = 0;
const HEAP_SIZE: u32 = 2;

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRetain(context: Out<'_, Handle>, device: i32) -> Status {
    let mut driver = Driver::lock()?;
    let gpu = driver.gpu(device)?;
    give(context, Handle::context_of(device as Ordinal))?;
    gpu.context_users += 1;
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRelease_v2(device: i32) -> Status {
    let mut driver = Driver::lock()?;
    let users = &mut driver.gpu(device)?.context_users;
    *users = users.checked_sub(1).ok_or(Error::INVALID_CONTEXT)?;
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxGetState(
    device: i32,
    flags: Out<'_, u32>,
    active: Out<'_, i32>,
) -> Status {
    let mut driver = Driver::lock()?;
    let gpu = driver.gpu(device)?;
    give(flags, gpu.context_flags)?;
    give(active, (gpu.context_users > 0).into())
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxSetFlags_v2(device: i32, flags: u32) -> Status {
    Driver::lock()?.gpu(device)?.context_flags = flags;
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSetFlags(flags: u32) -> Status {
    let (mut driver, gpu) = Driver::current()?;
    driver.gpus[gpu].context_flags = flags;
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSetCurrent(context: Handle) -> Status {
    let count = Driver::lock()?.gpus.len();
    let gpu = (context != Handle::NULL).then(|| context.gpu_of_context(count));
    CURRENT.set(gpu.transpose()?);
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetCurrent(context: Out<'_, Handle>) -> Status {
    drop(Driver::lock()?);
    give(
        context,
        CURRENT.get().map_or(Handle::NULL, Handle::context_of),
    )
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetDevice(device: Out<'_, i32>) -> Status {
    give(device, CURRENT.get().ok_or(Error::INVALID_CONTEXT)? as i32)
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSynchronize() -> Status {
    let (mut driver, gpu) = Driver::current()?;
    driver.finish_device(gpu)
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxEnablePeerAccess(_peer: Handle, _flags: u32) -> Status {
    Err(Error::PEER_ACCESS_UNSUPPORTED)
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetLimit(bytes: Out<'_, usize>, limit: u32) -> Status {
    let (driver, gpu) = Driver::current()?;
    let device = &driver.gpus[gpu].device;
    match limit {
        STACK_SIZE => give(bytes, device.stack_limit()),
        HEAP_SIZE => give(bytes, device.heap_limit()),
        _ => Err(Error::UNSUPPORTED_LIMIT),
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSetLimit(limit: u32, bytes: usize) -> Status {
    let (mut driver, gpu) = Driver::current()?;
    driver.finish_device(gpu)?;
    let Gpu {
        device, has_heap, ..
    } = &mut driver.gpus[gpu];
    match limit {
        HEAP_SIZE if *has_heap => {
            let cause = "the heap's size must be set before the first kernel that calls malloc";
            return Err(Error::INVALID_VALUE.because(cause));
        }
        STACK_SIZE if bytes > ptxsim::MAX_LOCAL_BYTES as usize => {
            return Err(Error::INVALID_VALUE.because(format_args!(
                "a stack of {bytes} bytes is more than the limit of {}",
                ptxsim::MAX_LOCAL_BYTES
            )));
        }
        STACK_SIZE => device.set_stack_limit(bytes),
        HEAP_SIZE => device.set_heap_limit(bytes),
        _ => return Err(Error::UNSUPPORTED_LIMIT),
    }
    Ok(())
}
