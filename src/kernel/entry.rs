//! Kernel entry points.

/// Defines a kernel, or several.
///
/// On the host it is an ordinary function, for [`Launch`](crate::host::Launch). With the feature
/// `cuda` there is also a type of the same name, whose `launch` starts it on a GPU.
///
/// ```
/// use devicertl::host::{Launch, Output};
/// use devicertl::{Out, kernel};
///
/// kernel! {
///     pub fn axpy(a: f32, x: &[f32], y: Out<f32>) {
///         for (i, y) in y {
///             *y += a * x[i];
///         }
///     }
/// }
///
/// let mut y = [1.0, 1.0];
/// let output = Output::new(&mut y);
/// Launch::new(1, 32).run(|| axpy(2.0, &[3.0, 4.0], output.out()));
/// assert_eq!(y, [7.0, 9.0]);
/// ```
///
/// `#[block(x)]`, `#[block(x, y)]` or `#[block(x, y, z)]` fixes the size of a block. The code for
/// other sizes is removed, and a launch with another is refused. A call from a kernel with other
/// blocks panics.
///
/// A generic kernel is compiled for each `#[instance]`, which has a name and gives the type and
/// constant parameters in their order:
///
/// ```
/// use devicertl::{Out, kernel, math::Float};
///
/// kernel! {
///     #[block(128)]
///     #[instance(square_f32, T = f32, const POWER: i32 = 2)]
///     #[instance(cube_f64, T = f64, const POWER: i32 = 3)]
///     pub fn power<T: Float, const POWER: i32>(values: Out<T>) {
///         for (_, value) in values {
///             *value = value.powi(POWER);
///         }
///     }
/// }
/// ```
///
/// Every thread gets the same parameters, so each is one of this crate's outputs, a raw pointer, or
/// `Copy` and `Sync`.
///
/// ```compile_fail,E0277
/// devicertl::kernel! { fn fill(values: &mut [u32]) {} }
/// ```
///
/// ```compile_fail,E0277
/// devicertl::kernel! { fn fill(values: &[core::cell::Cell<u32>]) {} }
/// ```
///
/// A value is aligned to at most 16 bytes:
///
/// ```compile_fail,E0080
/// #[derive(Clone, Copy)]
/// #[repr(align(32))]
/// struct Wide(u8);
/// devicertl::kernel! { fn take(value: Wide) {} }
/// ```
///
/// It holds nothing but kernels:
///
/// ```compile_fail
/// devicertl::kernel! { fn first() {} const fn helper() {} }
/// ```
///
/// No GPU has larger blocks than 1024 threads:
///
/// ```compile_fail,E0080
/// devicertl::kernel! { #[block(64, 32)] fn wide() {} }
/// ```
#[macro_export]
macro_rules! kernel {
    () => {};
    ($(#[$($attribute:tt)*])* $visibility:vis fn $name:ident $($rest:tt)*) => {
        $crate::__kernel_attributes! { [] [] [] [] [$([$($attribute)*])*] [$visibility] [] $name $($rest)* }
    };
    ($(#[$($attribute:tt)*])* $visibility:vis unsafe fn $name:ident $($rest:tt)*) => {
        $crate::__kernel_attributes! { [] [] [] [] [$([$($attribute)*])*] [$visibility] [unsafe] $name $($rest)* }
    };
}

/// Sorts the attributes into four lists: the function's own, `cfg`s, the block size and instances.
#[doc(hidden)]
#[macro_export]
macro_rules! __kernel_attributes {
    // Several lines at a time, so that a long comment stays within the recursion limit.
    ([$($own:tt)*] $cfgs:tt $block:tt $instances:tt
        [[doc = $a:literal] [doc = $b:literal] [doc = $c:literal] [doc = $d:literal] $($left:tt)*] $($rest:tt)*) => {
        $crate::__kernel_attributes! {
            [$($own)* #[doc = $a] #[doc = $b] #[doc = $c] #[doc = $d]] $cfgs $block $instances [$($left)*] $($rest)*
        }
    };
    ($own:tt [$($cfgs:tt)*] $block:tt $instances:tt [[cfg $condition:tt] $($left:tt)*] $($rest:tt)*) => {
        $crate::__kernel_attributes! { $own [$($cfgs)* #[cfg $condition]] $block $instances [$($left)*] $($rest)* }
    };
    ($own:tt $cfgs:tt [] $instances:tt [[block($($side:expr),+ $(,)?)] $($left:tt)*] $($rest:tt)*) => {
        $crate::__kernel_attributes! {
            $own $cfgs [const { $crate::__private::block_size(&[$($side as usize),+]) }] $instances [$($left)*] $($rest)*
        }
    };
    ($own:tt $cfgs:tt $block:tt [$($instances:tt)*] [[instance $instance:tt] $($left:tt)*] $($rest:tt)*) => {
        $crate::__kernel_attributes! { $own $cfgs $block [$($instances)* $instance] [$($left)*] $($rest)* }
    };
    ([$($own:tt)*] $cfgs:tt $block:tt $instances:tt [$other:tt $($left:tt)*] $($rest:tt)*) => {
        $crate::__kernel_attributes! { [$($own)* #$other] $cfgs $block $instances [$($left)*] $($rest)* }
    };
    ($own:tt $cfgs:tt $block:tt $instances:tt [] $visibility:tt $safety:tt $name:ident $($rest:tt)*) => {
        $crate::__kernel_function! { @generics $cfgs [$own $block $visibility $safety $name] $instances [] $($rest)* }
    };
}

/// Finds where the generic parameters and the `where` clause end, defines the function, and goes
/// on with the next.
#[doc(hidden)]
#[macro_export]
macro_rules! __kernel_function {
    (@generics $cfgs:tt [$own:tt $block:tt $visibility:tt $safety:tt $name:ident] [] [] ($($parameter:tt)*) $($rest:tt)*) => {
        $crate::__kernel_function! { @bounds $cfgs [$own $block $visibility $safety $name] [($name)] [] ($($parameter)*) [] $($rest)* }
    };
    (@generics $cfgs:tt $kernel:tt $instances:tt $generics:tt ($($parameter:tt)*) $body:block $($rest:tt)*) => {
        $crate::__kernel_function! { @bounds $cfgs $kernel $instances $generics ($($parameter)*) [] $body $($rest)* }
    };
    (@generics $cfgs:tt $kernel:tt $instances:tt $generics:tt ($($parameter:tt)*) where $($rest:tt)*) => {
        $crate::__kernel_function! { @bounds $cfgs $kernel $instances $generics ($($parameter)*) [where] $($rest)* }
    };
    (@generics $cfgs:tt $kernel:tt $instances:tt [$($generics:tt)*] $next:tt $($rest:tt)*) => {
        $crate::__kernel_function! { @generics $cfgs $kernel $instances [$($generics)* $next] $($rest)* }
    };
    // Braces before these are a constant in a bound, and not the body.
    (@bounds $cfgs:tt $kernel:tt $instances:tt $generics:tt $parameters:tt [$($bounds:tt)*] {$($value:tt)*} , $($rest:tt)*) => {
        $crate::__kernel_function! { @bounds $cfgs $kernel $instances $generics $parameters [$($bounds)* {$($value)*} ,] $($rest)* }
    };
    (@bounds $cfgs:tt $kernel:tt $instances:tt $generics:tt $parameters:tt [$($bounds:tt)*] {$($value:tt)*} > $($rest:tt)*) => {
        $crate::__kernel_function! { @bounds $cfgs $kernel $instances $generics $parameters [$($bounds)* {$($value)*} >] $($rest)* }
    };
    (@bounds $cfgs:tt $kernel:tt $instances:tt $generics:tt $parameters:tt [$($bounds:tt)*] {$($value:tt)*} >> $($rest:tt)*) => {
        $crate::__kernel_function! { @bounds $cfgs $kernel $instances $generics $parameters [$($bounds)* {$($value)*} >>] $($rest)* }
    };
    (@bounds [$($cfgs:tt)*] $kernel:tt $instances:tt $generics:tt $parameters:tt $bounds:tt $body:block $($rest:tt)*) => {
        $($cfgs)*
        $crate::__kernel_function! { @items $kernel $instances $generics $parameters $bounds $body }
        $crate::kernel! { $($rest)* }
    };
    (@bounds $cfgs:tt $kernel:tt $instances:tt $generics:tt $parameters:tt [$($bounds:tt)*] $next:tt $($rest:tt)*) => {
        $crate::__kernel_function! { @bounds $cfgs $kernel $instances $generics $parameters [$($bounds)* $next] $($rest)* }
    };
    (@items $kernel:tt [$($instance:tt)*] $generics:tt $parameters:tt $bounds:tt $body:block) => {
        $crate::__kernel_function! { @define $kernel $generics $parameters $bounds $body }
        $($crate::__kernel_instance! { $kernel [] [] $instance $parameters })*
    };
    (@define [[$($own:tt)*] [$($block:expr)?] [$visibility:vis] [$($safety:tt)?] $name:ident]
        [$($generics:tt)*] $parameters:tt [$($bounds:tt)*] $body:block) => {
        $($own)*
        #[inline(always)]
        $visibility $($safety)? fn $name $($generics)* $parameters $($bounds)* {
            $($crate::__private::check_block_size($block);)?
            $body
        }
    };
}

/// Turns an instance's arguments into items of the generic parameters' names, so that the types of
/// the kernel's parameters can be written as they are.
#[doc(hidden)]
#[macro_export]
macro_rules! __kernel_instance {
    ($kernel:tt [$($items:tt)*] [$($generics:tt)*]
        ($export:ident, const $name:ident: $type:ty = $value:expr $(, $($left:tt)*)?) $parameters:tt) => {
        $crate::__kernel_instance! {
            $kernel [$($items)* const $name: $type = $value;] [$($generics)* $name] ($export $(, $($left)*)?) $parameters
        }
    };
    ($kernel:tt [$($items:tt)*] [$($generics:tt)*] ($export:ident, $name:ident = $type:ty $(, $($left:tt)*)?) $parameters:tt) => {
        $crate::__kernel_instance! {
            $kernel [$($items)* type $name = $type;] [$($generics)* $name] ($export $(, $($left)*)?) $parameters
        }
    };
    ($kernel:tt $items:tt $generics:tt ($export:ident $(,)?) ($($parameter:tt)*)) => {
        $crate::__kernel_entry! { $kernel $export $items $generics [] $($parameter)* }
    };
}

/// Names each parameter's three words, and defines the entry point and the launcher.
#[doc(hidden)]
#[macro_export]
macro_rules! __kernel_entry {
    ($kernel:tt $export:ident $items:tt $generics:tt $done:tt mut $name:ident: $($rest:tt)*) => {
        $crate::__kernel_entry! { $kernel $export $items $generics $done $name: $($rest)* }
    };
    ($kernel:tt $export:ident $items:tt $generics:tt [$($done:tt)*] $name:ident: $type:ty $(, $($rest:tt)*)?) => {
        $crate::__kernel_entry! {
            $kernel $export $items $generics
            [$($done)* ($name: $type, { <$crate::__private::Probe<$type>>::FORM }, first second third)] $($($rest)*)?
        }
    };
    ([$own:tt [$($block:expr)?] [$visibility:vis] $safety:tt $function:ident] $export:ident [$($items:tt)*] [$($generics:ident)*]
        [$(($name:ident: $type:ty, $form:tt, $first:ident $second:ident $third:ident))*]) => {
        $crate::__launcher! { @type $visibility $export $function }
        #[allow(clippy::too_many_arguments, clippy::unnecessary_cast, dead_code, unused_imports, unused_unsafe)]
        const _: () = {
            use $crate::__private::{OtherForms as _, Parameter as __Parameter};
            $($items)*
            const __SIGNATURE: $crate::__private::Signature =
                $crate::__private::Signature::new(::core::stringify!($export), ::core::stringify!($($items)* $($name: $type),*))
                $(.with_block($block))?
                $(.with_type::<<$type as __Parameter<$form>>::Element>(
                    <$crate::__private::Probe<<$type as __Parameter<$form>>::Element>>::FIELDS
                ))*;
            $($crate::__private::check_alignment::<<$type as __Parameter<$form>>::First>();)*
            $crate::__exported_signature! { $export __SIGNATURE ($($type,)*) }
            $crate::__exported_kernel! { $export ($(
                $first: <$type as __Parameter<$form>>::First,
                $second: <$type as __Parameter<$form>>::Second,
                $third: <$type as __Parameter<$form>>::Third,
            )*) {
                // SAFETY: whoever launches the kernel answers for its arguments. The assumption
                // becomes the kernel's launch bound, which the driver enforces.
                unsafe {
                    $($crate::thread::assume_block_dim($block);)?
                    $function::<$($generics),*>($(<$type as __Parameter<$form>>::assemble($first, $second, $third)),*)
                }
            } }
            $crate::__launcher! { @function $export __SIGNATURE $safety ($($name: $type),*) }
        };
    };
}

#[cfg(devicertl_lowered)]
mod for_device {
    #[doc(hidden)]
    #[macro_export]
    #[allow_internal_unstable(abi_gpu_kernel)]
    macro_rules! __exported_kernel {
        ($name:ident ($($parameter:tt)*) $body:block) => {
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
        ($name:ident ($($parameter:tt)*) $body:block) => {
            unsafe fn __devicertl_entry($($parameter)*) $body
        };
    }

    #[doc(hidden)]
    #[macro_export]
    macro_rules! __on_device {
        ($item:item) => {};
    }
}

/// How the name starts under which a module keeps the digest of a kernel's signature.
#[doc(hidden)]
#[macro_export]
macro_rules! __signature_prefix {
    () => {
        "__devicertl_signature_"
    };
}

/// Keeps in the PTX the digest of a signature and its types.
#[doc(hidden)]
#[macro_export]
macro_rules! __exported_signature {
    ($name:ident $signature:ident $types:ty) => {
        $crate::__on_device! {
            #[unsafe(export_name = ::core::concat!($crate::__signature_prefix!(), ::core::stringify!($name)))]
            static __DIGEST: u64 = $signature.digest_with::<$types>();
        }
    };
}

#[cfg(not(all(feature = "launch", not(devicertl_lowered))))]
#[doc(hidden)]
#[macro_export]
macro_rules! __launcher {
    ($($anything:tt)*) => {};
}
