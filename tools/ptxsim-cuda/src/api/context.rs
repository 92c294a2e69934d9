//! The primary context and its limits.

use std::cell::Cell;

use super::{Out, give};
use crate::driver::Driver;
use crate::error::{Error, Status};
use crate::handles::Handle;

const STACK_SIZE: u32 = 0;
const HEAP_SIZE: u32 = 2;

thread_local! {
    static CURRENT: Cell<Handle> = const { Cell::new(Handle::NULL) };
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRetain(context: Out<'_, Handle>, device: i32) -> Status {
    Driver::check_device(device)?;
    give(context, Handle::CONTEXT)?;
    Driver::lock()?.context_users += 1;
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRelease_v2(device: i32) -> Status {
    Driver::check_device(device)?;
    let users = &mut Driver::lock()?.context_users;
    *users = users.checked_sub(1).ok_or(Error::INVALID_CONTEXT)?;
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxGetState(
    device: i32,
    flags: Out<'_, u32>,
    active: Out<'_, i32>,
) -> Status {
    Driver::check_device(device)?;
    let driver = Driver::lock()?;
    give(flags, driver.context_flags)?;
    give(active, (driver.context_users > 0).into())
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxSetFlags_v2(device: i32, flags: u32) -> Status {
    Driver::check_device(device)?;
    cuCtxSetFlags(flags)
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSetFlags(flags: u32) -> Status {
    Driver::lock()?.context_flags = flags;
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSetCurrent(context: Handle) -> Status {
    Driver::check_device(0)?;
    if context != Handle::NULL && context != Handle::CONTEXT {
        return Err(Error::INVALID_CONTEXT);
    }
    CURRENT.set(context);
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetCurrent(context: Out<'_, Handle>) -> Status {
    Driver::check_device(0)?;
    give(context, CURRENT.get())
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetDevice(device: Out<'_, i32>) -> Status {
    if CURRENT.get() == Handle::NULL {
        return Err(Error::INVALID_CONTEXT);
    }
    give(device, 0)
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSynchronize() -> Status {
    // Taking the lock waits for a kernel that another thread launched.
    Driver::lock().map(drop)
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxEnablePeerAccess(_peer: Handle, _flags: u32) -> Status {
    Err(Error::PEER_ACCESS_UNSUPPORTED)
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetLimit(bytes: Out<'_, usize>, limit: u32) -> Status {
    let device = &Driver::lock()?.device;
    match limit {
        STACK_SIZE => give(bytes, device.stack_limit()),
        HEAP_SIZE => give(bytes, device.heap_limit()),
        _ => Err(Error::UNSUPPORTED_LIMIT),
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSetLimit(limit: u32, bytes: usize) -> Status {
    let device = &mut Driver::lock()?.device;
    match limit {
        STACK_SIZE => device.set_stack_limit(bytes),
        HEAP_SIZE => device.set_heap_limit(bytes),
        _ => return Err(Error::UNSUPPORTED_LIMIT),
    }
    Ok(())
}
