//! Constant memory.

use core::cell::UnsafeCell;
use core::fmt;
use core::ops::Deref;

#[cfg(not(devicertl_lowered))]
use super::signature::Signature;

/// Declares statics in constant memory, which kernels read and the host sets between launches with
/// `Gpu::set_constant`.
///
/// Its cache is fastest when the threads of a warp read the same address. A crate has 64 KiB of it.
/// A constant has its name in the PTX, so no two share one. CPU threads see the initial value.
///
/// ```
/// devicertl::constant! {
///     pub static WEIGHTS: [f32; 3] = [0.25, 0.5, 0.25];
/// }
///
/// assert_eq!(WEIGHTS[1], 0.5);
/// ```
///
/// No kernel can write it, not even atomically:
///
/// ```compile_fail,E0277
/// # use devicertl::atomic::Atomic;
/// devicertl::constant! { static COUNT: Atomic<u32> = Atomic::new(0); }
/// ```
#[macro_export]
macro_rules! constant {
    ($($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty = $value:expr;)*) => {$(
        $crate::__in_constant_memory! {
            $(#[$attribute])*
            $visibility static $name: $crate::Constant<$type> = {
                #[allow(unused_imports)]
                use $crate::__private::OtherForms as _;
                const __SIGNATURE: $crate::__private::Signature =
                    $crate::__private::Signature::new(::core::stringify!($name), "")
                        .with_type::<$type>(<$crate::__private::Probe<$type>>::FIELDS);
                $crate::__exported_signature! { $name __SIGNATURE $type }
                $crate::Constant::new($value, __SIGNATURE)
            };
        }
    )*};
}

#[cfg(devicertl_lowered)]
#[doc(hidden)]
#[macro_export]
macro_rules! __in_constant_memory {
    ($item:item) => {
        #[unsafe(no_mangle)]
        #[unsafe(link_section = ".devicertl.constant")]
        $item
    };
}

#[cfg(not(devicertl_lowered))]
#[doc(hidden)]
#[macro_export]
macro_rules! __in_constant_memory {
    ($item:item) => {
        $item
    };
}

/// A static that [`constant!`](crate::constant!) declared. It dereferences to its value.
#[repr(C)]
pub struct Constant<T: Copy + Sync> {
    /// The cell keeps the compiler from putting the initial value in the place of a read.
    value: UnsafeCell<T>,
    #[cfg(not(devicertl_lowered))]
    signature: Signature,
}

// SAFETY: it gives out only `&T`, and the host writes it only while no kernel runs.
unsafe impl<T: Copy + Sync> Sync for Constant<T> {}

impl<T: Copy + Sync> Constant<T> {
    #[doc(hidden)]
    pub const fn new(value: T, _signature: super::signature::Signature) -> Self {
        Self {
            value: UnsafeCell::new(value),
            #[cfg(not(devicertl_lowered))]
            signature: _signature,
        }
    }

    #[doc(hidden)]
    #[cfg(not(devicertl_lowered))]
    pub fn signature(&self) -> Signature {
        self.signature
    }
}

impl<T: Copy + Sync> Deref for Constant<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: nothing writes it during a launch.
        unsafe { &*self.value.get() }
    }
}

impl<T: Copy + Sync + fmt::Debug> fmt::Debug for Constant<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, formatter)
    }
}
