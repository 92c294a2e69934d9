//! A device with a module of kernels.

use core::any::type_name;
use std::collections::HashMap;
use std::format;
use std::sync::{Arc, Mutex, PoisonError};
use std::vec::Vec;

use bytemuck::{NoUninit, Zeroable};
use cudarc::driver::sys::{CUlimit, CUresult};
use cudarc::driver::{
    CudaContext, CudaFunction, CudaModule, CudaStream, DevicePtr, DevicePtrMut, result,
};

use super::ledger::{Ledger, Mode, Use};
use super::{Buffer, Error, Result};
use crate::Constant;
use crate::kernel::signature::Signature;

/// A stream of a GPU, and the kernels that can be launched in it.
///
/// Its buffers hold types that are `bytemuck`'s `NoUninit`: they have no pointers and no padding,
/// and the same layout for the host and the device. A buffer that `cudarc` made serves as well.
#[derive(Clone, Debug)]
pub struct Gpu {
    stream: Arc<CudaStream>,
    loaded: Arc<Loaded>,
    ledger: Arc<Ledger>,
}

/// A signature's name, digest and types.
type Key = (&'static str, u64, &'static str);

/// What the forks of a [`Gpu`] share.
#[derive(Debug)]
struct Loaded {
    context: Arc<CudaContext>,
    module: Arc<CudaModule>,
    /// The kernels that have been found to have these signatures.
    functions: Mutex<HashMap<Key, CudaFunction>>,
}

/// The driver does not promise to keep a module for the launches that are still in a stream.
impl Drop for Loaded {
    fn drop(&mut self) {
        self.context.record_err(self.context.synchronize());
    }
}

impl Gpu {
    /// Loads `ptx` on the GPU with that number, and uses its default stream.
    pub fn open(ordinal: usize, ptx: &str) -> Result<Self> {
        // SAFETY: loading the driver's library runs only that library's own set-up.
        if !unsafe { cudarc::driver::sys::is_culib_present() } {
            return Err(Error::Refused(
                "there is no NVIDIA driver; `devicertl run --device sim PROGRAM` runs a program without one".into(),
            ));
        }
        Self::new(CudaContext::new(ordinal)?.default_stream(), ptx)
    }

    /// Loads `ptx` in the context of `stream`.
    pub fn new(stream: Arc<CudaStream>, ptx: &str) -> Result<Self> {
        let context = stream.context().clone();
        // The ledger knows nothing of what came before.
        context.synchronize()?;
        let loaded = Loaded {
            module: context.load_module(ptx.into())?,
            context,
            functions: Mutex::default(),
        };
        Ok(Self {
            stream,
            loaded: Arc::new(loaded),
            ledger: Ledger::of_process(),
        })
    }

    /// The same kernels in a new stream, which starts after what this one holds now.
    ///
    /// Launches and copies in different streams run in the order of their calls if they share memory
    /// that one of them writes. A buffer's own stream, which made it and will free it, also waits
    /// for each use in another.
    pub fn fork(&self) -> Result<Self> {
        Ok(Self {
            stream: self.stream.fork()?,
            ..self.clone()
        })
    }

    /// The stream, for what else `cudarc` offers.
    pub fn stream(&self) -> &Arc<CudaStream> {
        &self.stream
    }

    /// The module, for its statics.
    pub fn module(&self) -> &Arc<CudaModule> {
        &self.loaded.module
    }

    /// Waits for all that is in the stream.
    pub fn synchronize(&self) -> Result<()> {
        Ok(self.stream.synchronize()?)
    }

    /// A buffer of `length` zeros.
    pub fn zeros<T: NoUninit + Zeroable>(&self, length: usize) -> Result<Buffer<T>> {
        let bytes = length.saturating_mul(size_of::<T>());
        // SAFETY: the allocation has that many elements, and the zeros below are valid ones.
        let mut buffer = unsafe { self.allocate(length, bytes) }?;
        let (address, record) = buffer.device_ptr_mut(&self.stream);
        let used = Use::of::<T>(address, length, Mode::Write, self.stream.clone());
        self.submit(&[used], || {
            // SAFETY: the buffer has that many bytes.
            Ok(unsafe { result::memset_d8_async(address, 0, bytes, self.stream.cu_stream()) }?)
        })?;
        drop(record);
        Ok(buffer)
    }

    /// # Safety
    /// `length` elements have that many `bytes`, and each gets a value before anything reads it.
    unsafe fn allocate<T>(&self, length: usize, bytes: usize) -> Result<Buffer<T>> {
        // SAFETY: the caller's promise. The driver has no empty allocations.
        unsafe {
            let address = self.stream.alloc::<u8>(bytes.max(1))?.leak();
            Ok(self.stream.upgrade_device_ptr(address, length))
        }
    }

    /// Has `operation` put its work in the stream, ordered with other streams' work by its `uses`.
    pub(super) fn submit(
        &self,
        uses: &[Use],
        operation: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.ledger.submit(&self.stream, uses, operation)
    }

    /// A buffer with a copy of `values`.
    pub fn upload<T: NoUninit>(&self, values: &[T]) -> Result<Buffer<T>> {
        // SAFETY: the copy below gives every element its value before anything can read it.
        let mut buffer = unsafe { self.allocate(values.len(), size_of_val(values)) }?;
        let (address, _) = buffer.device_ptr_mut(&self.stream);
        // SAFETY: the buffer is as long as `values`, which stays borrowed until the copy is done.
        unsafe { result::memcpy_htod_async(address, values, self.stream.cu_stream()) }?;
        self.synchronize()?;
        Ok(buffer)
    }

    /// The contents of a buffer, once all that is in the stream has finished.
    pub fn download<T: NoUninit>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        let mut values = Vec::with_capacity(buffer.len());
        let (address, _record) = buffer.device_ptr(&self.stream);
        let used = Use::of::<T>(address, buffer.len(), Mode::Read, buffer.stream().clone());
        let room = &mut values.spare_capacity_mut()[..buffer.len()];
        let submitted = self.submit(&[used], || {
            // SAFETY: the vector has room for the buffer, and lives until the wait below.
            Ok(unsafe { result::memcpy_dtoh_async(room, address, self.stream.cu_stream()) }?)
        });
        submitted.and(self.synchronize())?;
        // SAFETY: the buffer's elements are valid, and mean the same here.
        unsafe { values.set_len(buffer.len()) };
        Ok(values)
    }

    /// Gives a [`constant!`](crate::constant!) a new value for the launches that follow, in this
    /// stream and its forks. It waits for all earlier launches, which keep the old one.
    pub fn set_constant<T: NoUninit + Sync>(
        &self,
        constant: &Constant<T>,
        value: &T,
    ) -> Result<()> {
        let signature = constant.signature();
        self.require_signature::<T>(signature, "constant", "another type")?;
        let _no_launches = self.ledger.lock();
        self.loaded.context.synchronize()?;
        let mut variable = self.module().get_global(signature.name, &self.stream)?;
        let bytes = bytemuck::bytes_of(value);
        self.stream.memcpy_htod(bytes, &mut variable)?;
        self.synchronize()
    }

    /// Fails unless the module has a `kind` of thing with that signature, and the types `P`.
    fn require_signature<P>(&self, signature: Signature, kind: &str, other: &str) -> Result<()> {
        const ADVICE: &str = "build it from the same sources and features as this program";
        let name = signature.name;
        let Some(built) = self.number(crate::__signature_prefix!(), name)? else {
            return Err(Error::Refused(format!(
                "the PTX has no {kind} `{name}`; {ADVICE}"
            )));
        };
        match built == signature.with_types(type_name::<P>()).digest {
            true => Ok(()),
            false => Err(Error::Refused(format!(
                "the PTX has {other} for `{name}`; {ADVICE}"
            ))),
        }
    }

    /// The number that the build has left for `name` in the module, if any.
    fn number(&self, prefix: &str, name: &str) -> Result<Option<u64>> {
        self.stream.context().bind_to_thread()?;
        let variable = format!("{prefix}{name}");
        let bytes = match self.module().get_global(&variable, &self.stream) {
            Err(error) if error.0 == CUresult::CUDA_ERROR_NOT_FOUND => return Ok(None),
            variable => self.stream.clone_dtoh(&variable?)?,
        };
        self.synchronize()?;
        Ok(bytes.try_into().ok().map(u64::from_le_bytes))
    }

    /// The driver sizes a kernel's stack without the functions that it calls through pointers.
    fn provide_stack(&self, kernel: &str) -> Result<()> {
        let Some(bytes) = self.number("__devicertl_stack_bytes_", kernel)? else {
            return Ok(());
        };
        let (context, limit) = (&self.loaded.context, CUlimit::CU_LIMIT_STACK_SIZE);
        let _no_other_change = self.ledger.lock();
        if context.get_limit(limit)? < bytes as usize {
            context.set_limit(limit, bytes as usize).map_err(|error| {
                Error::Refused(format!(
                    "cannot give each thread of `{kernel}` its {bytes} bytes of stack: {error}"
                ))
            })?;
        }
        Ok(())
    }

    /// The kernel, if the module has it with that signature and the parameter types `P`.
    pub(super) fn function<P>(&self, signature: Signature) -> Result<CudaFunction> {
        let key = (signature.name, signature.digest, type_name::<P>());
        let functions = self.loaded.functions.lock();
        let mut functions = functions.unwrap_or_else(PoisonError::into_inner);
        if let Some(function) = functions.get(&key) {
            return Ok(function.clone());
        }
        self.require_signature::<P>(signature, "kernel", "other parameters or blocks")?;
        self.provide_stack(signature.name)?;
        let function = self.module().load_function(signature.name)?;
        functions.insert(key, function.clone());
        Ok(function)
    }
}
