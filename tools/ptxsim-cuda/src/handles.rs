//! Opaque handles. They are numbers that are never reused, so a stale one is an error.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::driver::Ordinal;
use crate::error::Error;

/// Stands for any of the driver API's pointer-sized handle types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Handle(usize);

impl Handle {
    pub const NULL: Self = Self(0);
    pub const PER_THREAD_STREAM: Self = Self(2);
    const FIRST_CONTEXT: usize = 0x100;

    /// A device's primary context, which is its only one.
    pub fn context_of(gpu: Ordinal) -> Self {
        Self(Self::FIRST_CONTEXT + gpu)
    }

    /// The inverse of [`context_of`](Self::context_of), among `count` devices.
    pub fn gpu_of_context(self, count: usize) -> Result<Ordinal, Error> {
        let gpu = self.0.checked_sub(Self::FIRST_CONTEXT);
        gpu.filter(|&gpu| gpu < count).ok_or(Error::INVALID_CONTEXT)
    }

    /// Whether this is the null stream, `CU_STREAM_LEGACY` or `CU_STREAM_PER_THREAD`.
    pub fn is_default_stream(self) -> bool {
        self.0 <= 2
    }

    fn fresh() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0x1000);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// The live objects of one kind.
pub struct Table<T>(HashMap<Handle, T>);

impl<T> Table<T> {
    pub fn new() -> Self {
        Self(HashMap::new())
    }

    pub fn insert(&mut self, object: T) -> Handle {
        self.insert_with(|_| object)
    }

    /// For an object that knows its own handle.
    pub fn insert_with(&mut self, make: impl FnOnce(Handle) -> T) -> Handle {
        let handle = Handle::fresh();
        self.0.insert(handle, make(handle));
        handle
    }

    pub fn get(&mut self, handle: Handle) -> Result<&mut T, Error> {
        self.0.get_mut(&handle).ok_or(Error::INVALID_HANDLE)
    }

    pub fn remove(&mut self, handle: Handle) -> Result<T, Error> {
        self.0.remove(&handle).ok_or(Error::INVALID_HANDLE)
    }
}
