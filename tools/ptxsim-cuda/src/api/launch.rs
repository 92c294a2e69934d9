//! Launching a kernel.

use std::ffi::c_void;
use std::io::Write;
use std::num::NonZeroU32;

use ptxsim::{Launch, LaunchError};
use ptxsim_cubin::Occupancy;
use ptxsim_records::Residency;

use super::arguments;
use crate::driver::Driver;
use crate::error::{Error, Status};
use crate::fault::{self, flush_host_output};
use crate::function::threads_of;
use crate::handles::Handle;
use crate::recorder::Finished;

#[unsafe(no_mangle)]
extern "C" fn cuLaunchKernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    dynamic_shared: u32,
    stream: Handle,
    pointers: *const *const c_void,
    extra: *const *const c_void,
) -> Status {
    let (mut driver, stream) = Driver::on(stream)?;
    let loaded = driver.functions.get(function)?;
    if loaded.gpu != stream.gpu {
        return Err(Error::INVALID_HANDLE.because(format_args!(
            "{} was loaded on device {}, but launched on device {}",
            loaded.kernel.name(),
            loaded.gpu,
            stream.gpu
        )));
    }
    let request = Request {
        function,
        grid: [grid_x, grid_y, grid_z],
        block: [block_x, block_y, block_z],
        dynamic_shared,
        arguments: arguments::pack(&loaded.kernel, pointers as u64, extra as u64)?,
    };
    request.admit(&mut driver)?;
    driver.recorder.launch_starts();
    driver.submit(stream, move |driver| {
        request.run(driver);
        Ok(())
    });
    Ok(())
}

/// A launch with its own copy of the arguments.
struct Request {
    function: Handle,
    grid: [u32; 3],
    block: [u32; 3],
    dynamic_shared: u32,
    arguments: Vec<u8>,
}

impl Request {
    fn launch(&self) -> Launch<'_> {
        Launch {
            grid: self.grid,
            block: self.block,
            dynamic_shared: self.dynamic_shared,
            arguments: &self.arguments,
        }
    }

    /// Tells the device how many blocks to keep resident.
    fn set_residency(&self, driver: &mut Driver) -> Result<Occupancy, Error> {
        let (multiprocessors, threads) = (driver.multiprocessors(), threads_of(&self.launch()));
        let function = driver.functions.get(self.function)?;
        let occupancy = function.occupancy(&driver.multiprocessor, threads, self.dynamic_shared);
        let blocks = driver.residency.and_then(|residency| match residency {
            Residency::Blocks(blocks) => Some(blocks),
            Residency::Full => NonZeroU32::new(occupancy.blocks * multiprocessors),
        });
        driver.gpus[function.gpu].device.set_resident_blocks(blocks);
        Ok(occupancy)
    }

    /// Makes the checks whose failure is the call's own error.
    fn admit(&self, driver: &mut Driver) -> Status {
        driver.functions.get(self.function)?.admit(&self.launch())?;
        self.set_residency(driver)?;
        let function = driver.functions.get(self.function)?;
        let gpu = &mut driver.gpus[function.gpu];
        gpu.prepare_for(function);
        let admitted = gpu.device.admit(&function.kernel, &self.launch());
        admitted.map_err(|cause| Error::INVALID_VALUE.because(cause))?;
        Ok(())
    }

    fn run(&self, driver: &mut Driver) {
        const LOADED: &str = "unloading a module finishes its launches";
        let occupancy = self.set_residency(driver).expect(LOADED);
        let function = &*driver.functions.get(self.function).expect(LOADED);
        let (gpu, launch) = (&mut driver.gpus[function.gpu], self.launch());
        let outcome = gpu.device.launch(&function.kernel, &launch);
        print_device_output(&gpu.device.take_output());
        match outcome {
            Ok(stats) => {
                driver.clock += stats.nanoseconds;
                driver.recorder.launch_ends(Finished {
                    function,
                    launch: &launch,
                    occupancy,
                    stats,
                    places: gpu.device.take_profile(),
                });
            }
            Err(LaunchError::Invalid(cause)) => unreachable!("it was admitted, but {cause}"),
            // A GPU runs the kernel after its call has returned, so only later calls fail.
            Err(LaunchError::Stopped(report)) => gpu.status = Err(fault::raise(&report)),
        }
    }
}

/// `CUlaunchConfig`.
#[repr(C)]
struct Configuration {
    grid: [u32; 3],
    block: [u32; 3],
    dynamic_shared: u32,
    stream: Handle,
    attributes: *const Attribute,
    attribute_count: u32,
}

/// `CUlaunchAttribute`.
#[repr(C)]
struct Attribute {
    id: u32,
    value: [u64; 8],
}

impl Attribute {
    fn changes_nothing(&self) -> bool {
        const IGNORE: u32 = 0;
        const COOPERATIVE: u32 = 2;
        self.id == IGNORE || self.id == COOPERATIVE && self.value[0] as u32 == 0
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchKernelEx(
    configuration: Option<&Configuration>,
    function: Handle,
    pointers: *const *const c_void,
    extra: *const *const c_void,
) -> Status {
    let it = configuration.ok_or(Error::INVALID_VALUE)?;
    for index in 0..it.attribute_count as usize {
        // SAFETY: the caller has that many attributes there.
        let attribute = unsafe { &*it.attributes.add(index) };
        if !attribute.changes_nothing() {
            let id = attribute.id;
            return Err(Error::NOT_SUPPORTED
                .because(format_args!("launch attribute {id} is not simulated")));
        }
    }
    let ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]) = (it.grid, it.block);
    cuLaunchKernel(
        function,
        grid_x,
        grid_y,
        grid_z,
        block_x,
        block_y,
        block_z,
        it.dynamic_shared,
        it.stream,
        pointers,
        extra,
    )
}

fn print_device_output(output: &[u8]) {
    if !output.is_empty() {
        flush_host_output();
        let mut stdout = std::io::stdout().lock();
        // As with `printf` on a GPU, output that nobody can receive does not fail the kernel.
        let _ = stdout.write_all(output).and_then(|()| stdout.flush());
    }
}
