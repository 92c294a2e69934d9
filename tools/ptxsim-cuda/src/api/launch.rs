//! A kernel's attributes, and launching it.

use std::ffi::c_void;
use std::io::Write;

use ptxsim::{Kernel, Launch, LaunchError, MAX_SHARED_BYTES, Report, ReportKind};

use super::device::{BLOCKS_PER_MULTIPROCESSOR, THREADS_PER_MULTIPROCESSOR};
use super::{Out, give, offer};
use crate::driver::{Driver, Function, MULTIPROCESSORS, WARP_SIZE};
use crate::error::{Error, Status, flush_host_output, stop};
use crate::handles::Handle;

const MAX_DYNAMIC_SHARED: i32 = 8;
const PREFERRED_CARVEOUT: i32 = 9;

#[unsafe(no_mangle)]
extern "C" fn cuFuncGetAttribute(value: Out<'_, u32>, attribute: i32, function: Handle) -> Status {
    let Driver { functions, sm, .. } = &mut *Driver::lock()?;
    let function = functions.get(function)?;
    let answer = match attribute {
        0 => function.max_threads(),
        1 => function.kernel.static_shared_bytes(),
        3 => function.kernel.local_bytes(),
        4 => function.registers.unwrap_or(0),
        5 | 6 => *sm, // the architecture of the PTX, and of the machine code
        MAX_DYNAMIC_SHARED => function.max_dynamic_shared,
        // Constant memory, caches and clusters.
        2.. => 0,
        _ => return Err(Error::INVALID_VALUE),
    };
    give(value, answer)
}

#[unsafe(no_mangle)]
extern "C" fn cuFuncSetAttribute(function: Handle, attribute: i32, value: u32) -> Status {
    let functions = &mut Driver::lock()?.functions;
    let function = functions.get(function)?;
    let room = MAX_SHARED_BYTES.saturating_sub(function.kernel.static_shared_bytes());
    match attribute {
        MAX_DYNAMIC_SHARED if value <= room => function.max_dynamic_shared = value,
        PREFERRED_CARVEOUT => {}
        _ => return Err(Error::INVALID_VALUE),
    }
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuFuncGetParamInfo(
    function: Handle,
    index: usize,
    offset: Out<'_, usize>,
    size: Out<'_, usize>,
) -> Status {
    let functions = &mut Driver::lock()?.functions;
    let parameters = functions.get(function)?.kernel.parameters();
    let parameter = parameters.get(index).ok_or(Error::INVALID_VALUE)?;
    offer(size, parameter.size);
    give(offset, parameter.offset)
}

fn resident_blocks(function: &Function, threads: u32, dynamic_shared: usize) -> u32 {
    if threads > function.max_threads() {
        return 0;
    }
    let shared = dynamic_shared.saturating_add(function.kernel.static_shared_bytes() as usize);
    let by_shared = MAX_SHARED_BYTES as usize / shared.max(1);
    let by_threads = THREADS_PER_MULTIPROCESSOR / threads.max(1).next_multiple_of(WARP_SIZE);
    by_threads
        .min(by_shared as u32)
        .min(BLOCKS_PER_MULTIPROCESSOR)
}

#[unsafe(no_mangle)]
extern "C" fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
    blocks: Out<'_, u32>,
    function: Handle,
    threads: u32,
    dynamic_shared: usize,
) -> Status {
    give(
        blocks,
        resident_blocks(
            Driver::lock()?.functions.get(function)?,
            threads,
            dynamic_shared,
        ),
    )
}

#[unsafe(no_mangle)]
extern "C" fn cuOccupancyMaxPotentialBlockSize(
    grid: Out<'_, u32>,
    block: Out<'_, u32>,
    function: Handle,
    shared_for_block: Option<extern "C" fn(u32) -> usize>,
    dynamic_shared: usize,
    block_limit: u32,
) -> Status {
    let most = Driver::lock()?.functions.get(function)?.max_threads();
    let most = if block_limit == 0 {
        most
    } else {
        most.min(block_limit)
    };
    let mut best = (0, 0);
    for threads in (1..=most)
        .rev()
        .filter(|&threads| threads == most || threads % WARP_SIZE == 0)
    {
        // The callback is the program's, so it runs outside the lock.
        let shared = shared_for_block.map_or(dynamic_shared, |callback| callback(threads));
        let blocks = resident_blocks(Driver::lock()?.functions.get(function)?, threads, shared);
        if blocks * threads > best.0 * best.1 {
            best = (blocks, threads);
        }
    }
    give(grid, best.0 * MULTIPROCESSORS)?;
    give(block, best.1)
}

/// Packs the arguments, which come as one pointer each or as a buffer described by `extra`.
///
/// # Safety
/// `pointers` and `extra` are as `cuLaunchKernel` takes them, for `kernel`.
unsafe fn arguments(
    kernel: &Kernel,
    pointers: *const *const u8,
    extra: *const *const c_void,
) -> Result<Vec<u8>, Error> {
    let parameters = kernel.parameters();
    let mut packed = vec![0; parameters.last().map_or(0, |last| last.offset + last.size)];
    match (pointers.is_null(), extra.is_null()) {
        (true, true) => packed.clear(),
        (false, true) => {
            for (index, parameter) in parameters.iter().enumerate() {
                // SAFETY: there is a pointer for each parameter, to a value of its size.
                let value =
                    unsafe { std::slice::from_raw_parts(*pointers.add(index), parameter.size) };
                packed[parameter.offset..][..parameter.size].copy_from_slice(value);
            }
        }
        // SAFETY: passed on from the caller.
        (true, false) => packed = unsafe { argument_buffer(extra) }?,
        (false, false) => return Err(Error::INVALID_VALUE),
    }
    Ok(packed)
}

/// # Safety
/// `extra` points to pairs of a key and a value, and then to a null key.
unsafe fn argument_buffer(mut extra: *const *const c_void) -> Result<Vec<u8>, Error> {
    const END: usize = 0;
    const BUFFER: usize = 1;
    const SIZE: usize = 2;
    let (mut buffer, mut size) = (std::ptr::null::<u8>(), 0);
    // SAFETY: each key but the last has a value after it, and the size is that of the buffer.
    unsafe {
        loop {
            match *extra as usize {
                END if size == 0 => return Ok(Vec::new()),
                END if !buffer.is_null() => {
                    return Ok(std::slice::from_raw_parts(buffer, size).to_vec());
                }
                BUFFER => buffer = (*extra.add(1)).cast(),
                SIZE => size = *(*extra.add(1)).cast::<usize>(),
                _ => return Err(Error::INVALID_VALUE),
            }
            extra = extra.add(2);
        }
    }
}

/// Refuses what a GPU would refuse and the simulator could run.
fn check_resources(function: &Function, launch: &Launch<'_>) -> Status {
    let name = function.kernel.name();
    let threads = launch
        .block
        .iter()
        .fold(1, |product: u32, &side| product.saturating_mul(side));
    if threads > function.max_threads() && threads <= function.kernel.max_threads() {
        return Err(Error::OUT_OF_RESOURCES.because(format_args!(
            "{name} has registers for blocks of {} threads, not {threads}",
            function.max_threads()
        )));
    }
    if launch.dynamic_shared > function.max_dynamic_shared {
        return Err(Error::INVALID_VALUE.because(format_args!(
            "{name} was launched with {} bytes of dynamic shared memory, but its limit is {}",
            launch.dynamic_shared, function.max_dynamic_shared
        )));
    }
    Ok(())
}

fn with_advice(report: &Report) -> String {
    let text = report.to_string();
    let advice = "\n  Copy that data to the device. PTXSIM_UNIFIED=1 simulates a GPU that can use it in place.";
    let is_stray = report.kind == ReportKind::OutOfBounds && text.contains("which is host memory");
    text.trim_end().to_owned() + if is_stray { advice } else { "" }
}

fn print_device_output(output: &[u8]) {
    if !output.is_empty() {
        flush_host_output();
        let mut stdout = std::io::stdout().lock();
        // As with `printf` on a GPU, output that nobody can receive does not fail the kernel.
        let _ = stdout.write_all(output).and_then(|()| stdout.flush());
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchKernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    dynamic_shared: u32,
    stream: Handle,
    pointers: *const *const u8,
    extra: *const *const c_void,
) -> Status {
    let Driver {
        device,
        functions,
        stats,
        clock,
        ..
    } = &mut *Driver::on(stream)?;
    let function = functions.get(function)?;
    let kernel = &function.kernel;
    // SAFETY: passed on from the caller.
    let arguments = &unsafe { arguments(kernel, pointers, extra) }?;
    let launch = Launch {
        grid: [grid_x, grid_y, grid_z],
        block: [block_x, block_y, block_z],
        dynamic_shared,
        arguments,
    };
    check_resources(function, &launch)?;
    let outcome = device.launch(kernel, &launch);
    print_device_output(&device.take_output());
    let counts = match outcome {
        Ok(counts) => counts,
        Err(LaunchError::Invalid(cause)) => return Err(Error::INVALID_VALUE.because(cause)),
        Err(LaunchError::Stopped(report)) => stop(with_advice(&report)),
    };
    *clock += counts.nanoseconds;
    if let Some(Err(error)) = stats
        .as_mut()
        .map(|file| file.record(kernel.name(), &launch, &counts))
    {
        stop(format_args!("ptxsim: cannot write the statistics: {error}"));
    }
    Ok(())
}
