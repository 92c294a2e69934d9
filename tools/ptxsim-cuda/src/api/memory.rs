//! Allocation, copies and fills.
//!
//! A call waits only where the driver's "API synchronization behavior" says that it does.

use std::ptr::NonNull;

use ptxsim::MemoryError;

use super::stream::cuStreamSynchronize;
use super::{Out, give};
use crate::driver::Driver;
use crate::error::{Error, Status};
use crate::handles::Handle;

const HOST_ALIGNMENT: usize = 256;
/// Any rate would do: events around a copy only have to differ.
const COPIED_BYTES_PER_NANOSECOND: usize = 128;

fn refuse(error: MemoryError) -> Error {
    Error::INVALID_VALUE.because(error)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAlloc_v2(address: Out<'_, u64>, bytes: usize) -> Status {
    if bytes == 0 {
        return Err(Error::INVALID_VALUE);
    }
    cuMemAllocAsync(address, bytes, Handle::NULL)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAllocAsync(address: Out<'_, u64>, bytes: usize, stream: Handle) -> Status {
    let (mut driver, stream) = Driver::on(stream)?;
    driver.recorder.allocation(stream.gpu);
    let device = &mut driver.gpus[stream.gpu].device;
    let start = if bytes == 0 {
        Ok(0)
    } else {
        device.alloc(bytes)
    };
    give(address, start.map_err(|_| Error::OUT_OF_MEMORY)?)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemHostAlloc(address: Out<'_, u64>, bytes: usize, _flags: u32) -> Status {
    let (mut driver, _) = Driver::current()?;
    if bytes == 0 {
        return give(address, 0);
    }
    // SAFETY: the alignment is a power of two.
    let start = unsafe { libc::memalign(HOST_ALIGNMENT, bytes) };
    let start = NonNull::new(start.cast()).ok_or(Error::OUT_OF_MEMORY)?;
    for gpu in &mut driver.gpus {
        // SAFETY: the block is ours until `cuMemFreeHost`, which unmaps it first.
        unsafe { gpu.device.map_host(start, bytes) }.map_err(refuse)?;
    }
    driver.host_blocks.insert(start.as_ptr() as u64, bytes);
    give(address, start.as_ptr() as u64)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAllocHost_v2(address: Out<'_, u64>, bytes: usize) -> Status {
    cuMemHostAlloc(address, bytes, 0)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAllocManaged(address: Out<'_, u64>, bytes: usize, _flags: u32) -> Status {
    cuMemHostAlloc(address, bytes, 0)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemGetAllocationGranularity(
    bytes: Out<'_, usize>,
    _properties: u64,
    _kind: u32,
) -> Status {
    const PAGE_BYTES: usize = 2 << 20;
    give(bytes, PAGE_BYTES)
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamAttachMemAsync(
    stream: Handle,
    address: u64,
    bytes: usize,
    _flags: u32,
) -> Status {
    require_memory(&mut Driver::on(stream)?.0, address, bytes)
}

fn require_memory(driver: &mut Driver, address: u64, bytes: usize) -> Status {
    let device = driver.owner(address);
    device.bytes(address, bytes).map(drop).map_err(refuse)
}

fn free(driver: &mut Driver, address: u64) -> Result<(), MemoryError> {
    let start = NonNull::new(address as *mut u8);
    let (Some(start), Some(_)) = (start, driver.host_blocks.remove(&address)) else {
        return driver.owner(address).free(address);
    };
    for gpu in &mut driver.gpus {
        gpu.device.unmap_host(start)?;
    }
    // SAFETY: the block came from `memalign`, and has just left the set of live ones.
    unsafe { libc::free(start.as_ptr().cast()) };
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFreeAsync(address: u64, stream: Handle) -> Status {
    let (mut driver, stream) = Driver::on(stream)?;
    if address != 0 {
        if !driver.host_blocks.contains_key(&address) {
            driver.owner(address).can_free(address).map_err(refuse)?;
        }
        driver.submit(stream, move |driver| free(driver, address));
    }
    Ok(())
}

/// Waits for every device that can reach the memory.
#[unsafe(no_mangle)]
extern "C" fn cuMemFree_v2(address: u64) -> Status {
    let (mut driver, _) = Driver::current()?;
    for gpu in 0..driver.gpus.len() {
        if driver.gpus[gpu].device.allocation(address).is_some() {
            driver.finish_device(gpu)?;
        }
    }
    match address {
        0 => Ok(()),
        _ => free(&mut driver, address).map_err(refuse),
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFreeHost(address: u64) -> Status {
    cuMemFree_v2(address)
}

/// Pageable memory is read before the call returns, and pinned memory when the stream comes to it.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyHtoDAsync_v2(
    to: u64,
    from: *const u8,
    bytes: usize,
    stream: Handle,
) -> Status {
    let (mut driver, stream) = Driver::on(stream)?;
    if bytes == 0 {
        return Ok(());
    }
    let from = NonNull::new(from.cast_mut()).ok_or(Error::INVALID_VALUE)?;
    require_memory(&mut driver, to, bytes)?;
    let address = from.as_ptr() as u64;
    // SAFETY: the caller has `bytes` at `from`.
    let read = || unsafe { std::slice::from_raw_parts(from.as_ptr(), bytes) }.to_vec();
    let staged = (driver.defers_work && !driver.is_pinned(address)).then(read);
    driver.submit(stream, move |driver| {
        let from = staged.as_ref().map_or(address as *const u8, Vec::as_ptr);
        let to = driver.owner(to).bytes_mut(to, bytes)?;
        // SAFETY: both have that length. The caller's own memory is read only during the call, or
        // if it is pinned, and freeing that waits for this.
        unsafe { from.copy_to(to.as_mut_ptr(), bytes) };
        driver.recorder.copy_to(stream.gpu, bytes);
        Ok(())
    });
    Ok(())
}

/// Pageable memory may not have arrived when this returns.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyHtoD_v2(to: u64, from: *const u8, bytes: usize) -> Status {
    cuStreamSynchronize(Handle::NULL)?;
    // SAFETY: the contract is the same.
    unsafe { cuMemcpyHtoDAsync_v2(to, from, bytes, Handle::NULL) }?;
    wait_if_pinned(&[to, from as u64])
}

/// The calls without a stream wait if the host could see whether they have finished.
fn wait_if_pinned(addresses: &[u64]) -> Status {
    let (mut driver, stream) = Driver::on(Handle::NULL)?;
    match addresses.iter().any(|&address| driver.is_pinned(address)) {
        true => driver.finish_stream(stream),
        false => Ok(()),
    }
}

/// A copy to pageable memory has finished when this returns.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyDtoHAsync_v2(
    to: *mut u8,
    from: u64,
    bytes: usize,
    stream: Handle,
) -> Status {
    let (mut driver, stream) = Driver::on(stream)?;
    if bytes == 0 {
        return Ok(());
    }
    let to = NonNull::new(to).ok_or(Error::INVALID_VALUE)?.as_ptr() as u64;
    require_memory(&mut driver, from, bytes)?;
    driver.submit(stream, move |driver| {
        let from = driver.owner(from).bytes(from, bytes)?;
        // SAFETY: the caller has room for `bytes` at `to`. That is written only during the call, or
        // if it is pinned, and freeing that waits for this.
        unsafe { from.as_ptr().copy_to(to as *mut u8, bytes) };
        driver.recorder.copy_from(stream.gpu, bytes);
        Ok(())
    });
    match driver.is_pinned(to) {
        true => Ok(()),
        false => driver.finish_stream(stream),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyDtoH_v2(to: *mut u8, from: u64, bytes: usize) -> Status {
    // SAFETY: the contract is the same.
    unsafe { cuMemcpyDtoHAsync_v2(to, from, bytes, Handle::NULL) }?;
    wait_if_pinned(&[to as u64])
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyDtoDAsync_v2(to: u64, from: u64, bytes: usize, stream: Handle) -> Status {
    let (mut driver, stream) = Driver::on(stream)?;
    if bytes > 0 {
        require_memory(&mut driver, from, bytes)?;
        require_memory(&mut driver, to, bytes)?;
        driver.submit(stream, move |driver| {
            let contents = driver.owner(from).contents(from, bytes)?;
            driver.clock += bytes.div_ceil(COPIED_BYTES_PER_NANOSECOND) as u64;
            driver.owner(to).set_contents(to, &contents)
        });
    }
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyDtoD_v2(to: u64, from: u64, bytes: usize) -> Status {
    cuMemcpyDtoDAsync_v2(to, from, bytes, Handle::NULL)?;
    wait_if_pinned(&[to, from])
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyPeerAsync(
    to: u64,
    _to_context: Handle,
    from: u64,
    _from_context: Handle,
    bytes: usize,
    stream: Handle,
) -> Status {
    cuMemcpyDtoDAsync_v2(to, from, bytes, stream)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyPeer(
    to: u64,
    _to_context: Handle,
    from: u64,
    _from_context: Handle,
    bytes: usize,
) -> Status {
    cuMemcpyDtoD_v2(to, from, bytes)
}

/// Sets `width` elements in each of `rows` rows, which start `pitch` bytes apart.
fn fill<const N: usize>(
    start: u64,
    pitch: usize,
    value: [u8; N],
    [width, rows]: [usize; 2],
    stream: Handle,
) -> Status {
    let (mut driver, stream) = Driver::on(stream)?;
    let row_bytes = width.checked_mul(N).ok_or(Error::INVALID_VALUE)?;
    if row_bytes == 0 {
        return Ok(());
    }
    let starts = (0..rows).map(move |row| start.wrapping_add(row.wrapping_mul(pitch) as u64));
    for address in starts.clone() {
        if !address.is_multiple_of(N as u64) {
            return Err(Error::INVALID_VALUE);
        }
        require_memory(&mut driver, address, row_bytes)?;
    }
    driver.submit(stream, move |driver| {
        for address in starts {
            let row = driver.owner(address).bytes_mut(address, row_bytes)?;
            row.as_chunks_mut().0.fill(value);
        }
        Ok(())
    });
    Ok(())
}

macro_rules! fills {
    ($($element:ty: $blocking:ident $linear:ident $pitched:ident;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $blocking(start: u64, value: $element, count: usize) -> Status {
            $linear(start, value, count, Handle::NULL)?;
            wait_if_pinned(&[start])
        }

        #[unsafe(no_mangle)]
        extern "C" fn $linear(start: u64, value: $element, count: usize, stream: Handle) -> Status {
            $pitched(start, 0, value, count, 1, stream)
        }

        #[unsafe(no_mangle)]
        extern "C" fn $pitched(
            start: u64,
            pitch: usize,
            value: $element,
            width: usize,
            rows: usize,
            stream: Handle,
        ) -> Status {
            fill(start, pitch, value.to_le_bytes(), [width, rows], stream)
        }
    )*};
}

fills! {
    u8: cuMemsetD8_v2 cuMemsetD8Async cuMemsetD2D8Async;
    u16: cuMemsetD16_v2 cuMemsetD16Async cuMemsetD2D16Async;
    u32: cuMemsetD32_v2 cuMemsetD32Async cuMemsetD2D32Async;
}
