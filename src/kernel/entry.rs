//! Kernel entry points.

/// Defines a kernel. On the host it is an ordinary function, for [`Launch`](crate::host::Launch).
///
/// The host passes a slice as two arguments, an address that is not null and a `usize` length. It
/// passes a reference or pointer as an address, and anything else by value.
///
/// ```
/// use devicertl::{Slot, kernel, work};
///
/// kernel! {
///     /// # Safety
///     /// Nothing else uses `y` during the launch.
///     pub unsafe fn axpy(a: f32, x: &[f32], y: &[Slot<f32>]) {
///         for i in work::grid_stride(0..y.len()) {
///             unsafe { y[i].write(a * x[i] + y[i].read()) };
///         }
///     }
/// }
///
/// let mut y = [1.0, 1.0];
/// let slots = Slot::from_mut_slice(&mut y);
/// devicertl::host::Launch::new(1, 32).run(|| unsafe { axpy(2.0, &[3.0, 4.0], slots) });
/// assert_eq!(y, [7.0, 9.0]);
/// ```
///
/// Every thread gets the same parameters, so none can be a `&mut`, or anything else that is not
/// `Copy` and `Sync`. Raw pointers are allowed.
///
/// ```compile_fail,E0277
/// devicertl::kernel! { fn fill(values: &mut [u32]) {} }
/// ```
///
/// ```compile_fail,E0277
/// devicertl::kernel! { fn fill(values: &[core::cell::Cell<u32>]) {} }
/// ```
#[macro_export]
macro_rules! kernel {
    ($(#[$attribute:meta])* $visibility:vis fn $name:ident($($parameter:tt)*) $body:block) => {
        $(#[$attribute])*
        #[inline(always)]
        $visibility fn $name($($parameter)*) $body
        $crate::__entry!($name [] [] $($parameter)*);
    };
    ($(#[$attribute:meta])* $visibility:vis unsafe fn $name:ident($($parameter:tt)*) $body:block) => {
        $(#[$attribute])*
        #[inline(always)]
        $visibility unsafe fn $name($($parameter)*) $body
        $crate::__entry!($name [] [] $($parameter)*);
    };
}

/// Turns the parameters, one at a time, into those of the entry point and the arguments of its call.
#[doc(hidden)]
#[macro_export]
macro_rules! __entry {
    ($name:ident [$($done:tt)*] [$($call:tt)*] $($_:ident)+: &[$element:ty] $(, $($rest:tt)*)?) => {
        $crate::__entry!($name [$($done)* start: *const $element, length: usize,]
            [$($call)* $crate::__private::parameter(::core::slice::from_raw_parts(start, length)),] $($($rest)*)?);
    };
    ($name:ident [$($done:tt)*] [$($call:tt)*] $($_:ident)+: *$kind:ident $target:ty $(, $($rest:tt)*)?) => {
        $crate::__entry!($name [$($done)* pointer: *$kind $target,] [$($call)* pointer,] $($($rest)*)?);
    };
    ($name:ident [$($done:tt)*] [$($call:tt)*] $($_:ident)+: $type:ty $(, $($rest:tt)*)?) => {
        $crate::__entry!($name [$($done)* value: $type,]
            [$($call)* $crate::__private::parameter(value),] $($($rest)*)?);
    };
    ($name:ident [$($done:tt)*] [$($call:tt)*]) => {
        const _: () = {
            $crate::__exported_kernel! { $name($($done)*) {
                #[allow(unused_unsafe)]
                // SAFETY: whoever launches the kernel answers for its arguments.
                unsafe { $name($($call)*) }
            } }
        };
    };
}

/// Accepts what all threads may have at once.
#[doc(hidden)]
#[inline(always)]
pub fn parameter<T: Copy + Sync>(value: T) -> T {
    value
}

#[cfg(devicertl_lowered)]
mod for_device {
    #[doc(hidden)]
    #[macro_export]
    #[allow_internal_unstable(abi_gpu_kernel)]
    macro_rules! __exported_kernel {
        ($name:ident($($parameter:tt)*) $body:block) => {
            #[unsafe(export_name = ::core::stringify!($name))]
            #[allow(improper_gpu_kernel_arg, improper_ctypes_definitions)]
            unsafe extern "gpu-kernel" fn __devicertl_entry($($parameter)*) $body
        };
    }

    #[doc(hidden)]
    #[macro_export]
    macro_rules! __on_device {
        ($item:item) => {
            $item
        };
    }
}

#[cfg(not(devicertl_lowered))]
mod for_host {
    /// Nothing calls the function. It is there to have its types checked.
    #[doc(hidden)]
    #[macro_export]
    macro_rules! __exported_kernel {
        ($name:ident($($parameter:tt)*) $body:block) => {
            #[allow(dead_code, clippy::too_many_arguments)]
            unsafe fn __devicertl_entry($($parameter)*) $body
        };
    }

    #[doc(hidden)]
    #[macro_export]
    macro_rules! __on_device {
        ($item:item) => {};
    }
}
