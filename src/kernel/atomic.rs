//! Atomic operations and fences that take a [`Scope`].
//!
//! `core`'s atomics work among the threads of a device too, but their fences are always system-wide,
//! which is the slowest kind.

use core::cell::UnsafeCell;
pub use core::sync::atomic::Ordering;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

pub use crate::gpu::Scope;
use crate::gpu::extras::Extras;
use crate::gpu::{Access, Gpu, Native, private_32, private_64};
use sealed::Word;

mod sealed {
    use super::{Access, Scope};

    /// A number that the hardware can update atomically.
    pub trait Word: Copy + Send {
        type Bits: Copy + Eq;
        fn bits(self) -> Self::Bits;
        fn from_bits(bits: Self::Bits) -> Self;
        fn add(self) -> Access<Self::Bits>;
        /// # Safety
        /// As for `Gpu::atomic_32`, except that `address` may be private.
        unsafe fn access(
            address: *mut Self,
            access: Access<Self::Bits>,
            scope: Scope,
        ) -> Self::Bits;
    }
}

/// `u32`, `i32`, `u64`, `i64`, `usize`, `f32` or `f64`.
///
/// ```compile_fail,E0277
/// let small = devicertl::atomic::Atomic::new(0u8);
/// ```
pub trait Number: Word {}

/// The integers among the [`Number`]s.
pub trait Integer: Number {
    #[doc(hidden)]
    const IS_SIGNED: bool;
}

macro_rules! numbers {
    ($($number:ty: $bits:ty, $add:ident, $device:ident, $atomic:ident, $private:ident;)*) => {$(
        impl Word for $number {
            type Bits = $bits;

            #[inline]
            fn bits(self) -> $bits {
                <$bits>::from_ne_bytes(self.to_ne_bytes())
            }
            #[inline]
            fn from_bits(bits: $bits) -> Self {
                Self::from_ne_bytes(bits.to_ne_bytes())
            }
            #[inline]
            fn add(self) -> Access<$bits> {
                Access::$add(self.bits())
            }
            #[inline(always)]
            unsafe fn access(address: *mut Self, access: Access<$bits>, scope: Scope) -> $bits {
                // SAFETY: the caller's promise. No other thread can reach a private word.
                unsafe {
                    if scope == Scope::Device && let Some(old) = Native::$device(address.cast(), access) {
                        return old;
                    }
                    match Native::is_private(address.cast()) {
                        true => $private(&mut *address.cast(), access),
                        false => Native::$atomic(address.cast(), access, scope),
                    }
                }
            }
        }

        impl Number for $number {}
    )*};
}

numbers! {
    u32: u32, Add, device_atomic_32, atomic_32, private_32;
    i32: u32, Add, device_atomic_32, atomic_32, private_32;
    f32: u32, AddFloat, device_atomic_32, atomic_32, private_32;
    u64: u64, Add, device_atomic_64, atomic_64, private_64;
    i64: u64, Add, device_atomic_64, atomic_64, private_64;
    usize: u64, Add, device_atomic_64, atomic_64, private_64;
    f64: u64, AddFloat, device_atomic_64, atomic_64, private_64;
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Integer for $integer {
            const IS_SIGNED: bool = <$integer>::MIN != 0;
        }
    )*};
}

integers!(u32, i32, u64, i64, usize);

/// Orders the caller's memory accesses for the threads of `scope`. `Relaxed` orders nothing.
///
/// ```
/// # use devicertl::{atomic::{self, Ordering, Scope}, host::Launch};
/// Launch::new(1, 1).run(|| atomic::fence(Ordering::Release, Scope::Device));
/// ```
#[inline]
pub fn fence(order: Ordering, scope: Scope) {
    match order {
        Relaxed => {}
        SeqCst => Native::fence_sequential(scope),
        _ => Native::fence(scope),
    }
}

/// A number that threads update together. It has the layout of `T`.
///
/// An operation is atomic for the whole device, and with [`Scope::System`] for the host and other
/// devices too. Its scope says for which threads its ordering holds. A kernel gets one as a
/// parameter, as a `static` or from [`Slot::as_atomic`](crate::Slot::as_atomic).
#[derive(Debug)]
#[repr(transparent)]
pub struct Atomic<T: Number>(UnsafeCell<T>);

// SAFETY: every access through a shared reference is atomic.
unsafe impl<T: Number> Sync for Atomic<T> {}

impl<T: Number> Atomic<T> {
    /// For a `static`, or for a test on the host.
    ///
    /// ```
    /// static TICKETS: devicertl::atomic::Atomic<u64> = devicertl::atomic::Atomic::new(0);
    /// ```
    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    /// The value, once no thread can use it any more.
    ///
    /// ```
    /// assert_eq!(devicertl::atomic::Atomic::new(7).into_inner(), 7);
    /// ```
    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }

    #[inline(always)]
    fn access(&self, access: Access<T::Bits>, order: Ordering, scope: Scope) -> T {
        if matches!(order, Release | AcqRel | SeqCst) {
            fence(order, scope);
        }
        // Another block may have this very reference. The wider scope costs an update nothing.
        let reach = match scope {
            Scope::Team | Scope::Device => Scope::Device,
            Scope::System => Scope::System,
        };
        // SAFETY: the cell is aligned, and is only ever accessed here.
        let old = unsafe { T::access(self.0.get(), access, reach) };
        if matches!(order, Acquire | AcqRel | SeqCst) {
            fence(Acquire, scope);
        }
        T::from_bits(old)
    }

    /// Reads the value.
    ///
    /// ```
    /// # use devicertl::atomic::{Atomic, Ordering::*, Scope};
    /// assert_eq!(Atomic::new(1.5).load(Acquire, Scope::Device), 1.5);
    /// ```
    #[inline]
    pub fn load(&self, order: Ordering, scope: Scope) -> T {
        self.access(Access::Load, order, scope)
    }

    /// Writes the value.
    ///
    /// ```
    /// # use devicertl::atomic::{Atomic, Ordering::*, Scope};
    /// let flag = Atomic::new(0);
    /// flag.store(1, Release, Scope::Device);
    /// assert_eq!(flag.into_inner(), 1);
    /// ```
    #[inline]
    pub fn store(&self, value: T, order: Ordering, scope: Scope) {
        self.access(Access::Store(value.bits()), order, scope);
        // It may open a lock for another lane.
        if order != Relaxed {
            Native::wake();
        }
    }

    /// Replaces the value. Returns the previous value.
    ///
    /// ```
    /// # use devicertl::atomic::{Atomic, Ordering::*, Scope};
    /// let cell = Atomic::new(1);
    /// assert_eq!(cell.swap(2, Relaxed, Scope::Device), 1);
    /// assert_eq!(cell.into_inner(), 2);
    /// ```
    #[inline]
    pub fn swap(&self, value: T, order: Ordering, scope: Scope) -> T {
        self.access(Access::Swap(value.bits()), order, scope)
    }

    /// Replaces the value with `new` if it has the bits of `expected`. Either way it returns the
    /// previous value.
    ///
    /// ```
    /// # use devicertl::atomic::{Atomic, Ordering::*, Scope};
    /// let lock = Atomic::new(0);
    /// assert_eq!(lock.compare_exchange(0, 1, Acquire, Scope::Team), Ok(0));
    /// assert_eq!(lock.compare_exchange(0, 2, Acquire, Scope::Team), Err(1));
    /// ```
    #[inline]
    pub fn compare_exchange(
        &self,
        expected: T,
        new: T,
        order: Ordering,
        scope: Scope,
    ) -> Result<T, T> {
        let old = self.access(
            Access::CompareExchange(expected.bits(), new.bits()),
            order,
            scope,
        );
        if old.bits() == expected.bits() {
            Ok(old)
        } else {
            Err(old)
        }
    }

    /// Adds. Integers wrap, and NVIDIA GPUs take a subnormal `f32` in global memory for zero.
    /// Returns the previous value.
    ///
    /// ```
    /// # use devicertl::atomic::{Atomic, Ordering::*, Scope};
    /// let cell = Atomic::new(1.5);
    /// assert_eq!(cell.fetch_add(2.0, Relaxed, Scope::Device), 1.5);
    /// assert_eq!(cell.into_inner(), 3.5);
    /// ```
    #[inline]
    pub fn fetch_add(&self, value: T, order: Ordering, scope: Scope) -> T {
        self.access(value.add(), order, scope)
    }
}

impl<T: Integer> Atomic<T> {
    /// Keeps the bits that `value` has too. Returns the previous value.
    ///
    /// ```
    /// # use devicertl::atomic::{Atomic, Ordering::*, Scope};
    /// let cell = Atomic::new(0b110);
    /// assert_eq!(cell.fetch_and(0b011, Relaxed, Scope::Device), 0b110);
    /// assert_eq!(cell.into_inner(), 0b010);
    /// ```
    #[inline]
    pub fn fetch_and(&self, value: T, order: Ordering, scope: Scope) -> T {
        self.access(Access::And(value.bits()), order, scope)
    }

    /// Sets the bits of `value`. Returns the previous value.
    ///
    /// ```
    /// # use devicertl::atomic::{Atomic, Ordering::*, Scope};
    /// let cell = Atomic::new(0b110);
    /// assert_eq!(cell.fetch_or(0b011, Relaxed, Scope::Device), 0b110);
    /// assert_eq!(cell.into_inner(), 0b111);
    /// ```
    #[inline]
    pub fn fetch_or(&self, value: T, order: Ordering, scope: Scope) -> T {
        self.access(Access::Or(value.bits()), order, scope)
    }

    /// Flips the bits of `value`. Returns the previous value.
    ///
    /// ```
    /// # use devicertl::atomic::{Atomic, Ordering::*, Scope};
    /// let cell = Atomic::new(0b110);
    /// assert_eq!(cell.fetch_xor(0b011, Relaxed, Scope::Device), 0b110);
    /// assert_eq!(cell.into_inner(), 0b101);
    /// ```
    #[inline]
    pub fn fetch_xor(&self, value: T, order: Ordering, scope: Scope) -> T {
        self.access(Access::Xor(value.bits()), order, scope)
    }

    /// Keeps the smaller. Returns the previous value.
    ///
    /// ```
    /// # use devicertl::atomic::{Atomic, Ordering::*, Scope};
    /// let cell = Atomic::new(1);
    /// assert_eq!(cell.fetch_min(-2, Relaxed, Scope::Device), 1);
    /// assert_eq!(cell.into_inner(), -2);
    /// ```
    #[inline]
    pub fn fetch_min(&self, value: T, order: Ordering, scope: Scope) -> T {
        let access = if T::IS_SIGNED {
            Access::MinSigned
        } else {
            Access::Min
        };
        self.access(access(value.bits()), order, scope)
    }

    /// Keeps the larger. Returns the previous value.
    ///
    /// ```
    /// # use devicertl::atomic::{Atomic, Ordering::*, Scope};
    /// let cell = Atomic::new(1);
    /// assert_eq!(cell.fetch_max(-2, Relaxed, Scope::Device), 1);
    /// assert_eq!(cell.into_inner(), 1);
    /// ```
    #[inline]
    pub fn fetch_max(&self, value: T, order: Ordering, scope: Scope) -> T {
        let access = if T::IS_SIGNED {
            Access::MaxSigned
        } else {
            Access::Max
        };
        self.access(access(value.bits()), order, scope)
    }
}
