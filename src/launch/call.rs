//! One launch, while its arguments are gathered.

use core::ffi::c_void;
use core::fmt::Display;
use std::format;
use std::vec::Vec;

use bytemuck::NoUninit;
use cudarc::driver::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
use cudarc::driver::{CudaFunction, CudaStream, DevicePtrMut, SyncOnDrop, result};

use super::ledger::Use;
use super::{Buffer, Error, Gpu, Result, Size};
use crate::gpu::Dim3;
use crate::kernel::signature::Signature;

/// A kernel gets this much shared memory without asking for more.
const USUAL_SHARED_BYTES: usize = 48 * 1024;

/// What a launcher hands to each [`Argument`](super::Argument).
pub struct Call<'a> {
    gpu: &'a Gpu,
    kernel: &'static str,
    function: CudaFunction,
    pub(super) grid: Dim3,
    pub(super) block: Dim3,
    dynamic_shared_bytes: usize,
    /// The parameter whose argument is being passed.
    parameter: &'static str,
    words: Vec<Vec<u8>>,
    /// The memory of the arguments so far, and their parameters.
    uses: Vec<Use>,
    users: Vec<&'static str>,
    /// Dropped after the launch, each tells `cudarc`'s own operations that its buffer is in use.
    records: Vec<SyncOnDrop<'a>>,
    scratches: Vec<Buffer<u64>>,
}

fn refusal(kernel: &str, reason: impl Display) -> Error {
    Error::Refused(format!("cannot launch `{kernel}`: {reason}"))
}

impl<'a> Call<'a> {
    /// Finds the kernel whose parameters have the types in the tuple `P`, and checks the size.
    pub fn new<P>(gpu: &'a Gpu, signature: Signature, size: Size) -> Result<Self> {
        let resolved = size.resolve(signature.block);
        let (grid, block) = resolved.map_err(|reason| refusal(signature.name, reason))?;
        Ok(Self {
            gpu,
            kernel: signature.name,
            function: gpu.function::<P>(signature)?,
            grid,
            block,
            dynamic_shared_bytes: size.dynamic_shared_bytes,
            parameter: "",
            words: Vec::new(),
            uses: Vec::new(),
            users: Vec::new(),
            records: Vec::new(),
            scratches: Vec::new(),
        })
    }

    /// Names the next parameter, for messages.
    pub fn parameter(&mut self, name: &'static str) -> &mut Self {
        self.parameter = name;
        self
    }

    pub(super) fn stream(&self) -> &'a CudaStream {
        self.gpu.stream()
    }

    /// Refuses the launch unless the parameter gets what it `needs`.
    pub(super) fn require(&self, is_met: bool, needs: impl Display) -> Result<()> {
        match is_met {
            true => Ok(()),
            false => Err(refusal(
                self.kernel,
                format_args!("`{}` needs {needs}", self.parameter),
            )),
        }
    }

    /// Refuses a launch that extends along more than the first `count` axes.
    pub(super) fn require_dimensions(&self, count: usize) -> Result<()> {
        let (grid, block) = (self.grid, self.block);
        let is_flat = |size: Dim3| {
            [size.x, size.y, size.z][count..]
                .iter()
                .all(|&side| side == 1)
        };
        self.require(
            is_flat(grid) && is_flat(block),
            format_args!("a {count}-dimensional launch, not {grid} blocks of {block}"),
        )
    }

    pub(super) fn push<T: NoUninit>(&mut self, value: T) {
        // An entry point has no parameter for a value without a size.
        if size_of::<T>() > 0 {
            self.words.push(bytemuck::bytes_of(&value).to_vec());
        }
    }

    /// Passes the address of a buffer of `T`.
    pub(super) fn push_address<T>(&mut self, used: Use, record: SyncOnDrop<'a>) -> Result<()> {
        let (address, alignment) = (used.addresses.start, align_of::<T>() as u64);
        let is_on_this_gpu = used.home.context() == self.stream().context();
        self.require(is_on_this_gpu, "a buffer of this GPU's context")?;
        self.require(
            address.is_multiple_of(alignment),
            format_args!("an address that is aligned to {alignment} bytes"),
        )?;
        // Borrows do not rule this out: `cudarc` gives any number of views of a module's variable.
        if let Some(other) = self.uses.iter().position(|it| it.conflicts_with(&used)) {
            let other = self.users[other];
            self.require(
                false,
                format_args!("memory that does not overlap `{other}`"),
            )?;
        }
        self.uses.push(used);
        self.users.push(self.parameter);
        self.records.push(record);
        // An empty buffer's address may be null, which no reference is.
        self.push(address.max(alignment));
        Ok(())
    }

    /// Passes the address of that many zeroed words.
    pub(super) fn push_scratch(&mut self, words: usize) -> Result<()> {
        let mut scratch = self.gpu.stream().alloc_zeros(words)?;
        let address = scratch.device_ptr_mut(self.stream()).0;
        self.push(address);
        self.scratches.push(scratch);
        Ok(())
    }

    /// # Safety
    /// Each parameter has had its argument, and the kernel's own requirements are met.
    pub unsafe fn launch(self) -> Result<()> {
        let (grid, block, shared) = (self.grid, self.block, self.dynamic_shared_bytes);
        self.stream().context().bind_to_thread()?;
        if shared > 0 && shared > USUAL_SHARED_BYTES - self.function.shared_size_bytes()? as usize {
            let attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            let bytes = i32::try_from(shared).unwrap_or(i32::MAX);
            self.function.set_attribute(attribute, bytes).map_err(|_| {
                let reason =
                    format!("this GPU has no {shared} bytes of dynamic shared memory for it");
                refusal(self.kernel, reason)
            })?;
        }
        let address = |word: &Vec<u8>| word.as_ptr().cast::<c_void>().cast_mut();
        let mut words: Vec<_> = self.words.iter().map(address).collect();
        self.gpu.submit(&self.uses, || {
            // SAFETY: the words are the entry point's parameters, and the driver only reads them.
            let outcome = unsafe {
                result::launch_kernel(
                    self.function.cu_function(),
                    (grid.x, grid.y, grid.z),
                    (block.x, block.y, block.z),
                    shared as u32,
                    self.stream().cu_stream(),
                    &mut words,
                )
            };
            outcome.map_err(|error| self.explain(error))
        })
    }

    /// The driver's errors for a block that a kernel cannot have do not say so.
    fn explain(&self, error: cudarc::driver::DriverError) -> Error {
        use cudarc::driver::sys::CUresult::{
            CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
        };
        match (error.0, self.function.max_threads_per_block()) {
            (CUDA_ERROR_INVALID_VALUE | CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, Ok(most)) => refusal(
                self.kernel,
                format_args!(
                    "it assumes other blocks than {}, or has too many registers for them; its largest has {most} threads",
                    self.block
                ),
            ),
            _ => error.into(),
        }
    }
}
