//! `<math.h>` on AMD GPUs, where clang's headers call ROCm's `__ocml_*` for what is no instruction.
//!
//! The pointers are to the caller's private memory, and the bitcode step converts them.

use core::ffi::c_int;

use crate::math::Float;

/// Exports each function for `float` and `double`, with the C function of `libm` as its body.
macro_rules! export {
    ($($name:ident $libm_single:ident $operands:tt)*) => {$(
        export!(@one "_f32" f32, $name $libm_single $operands);
        export!(@one "_f64" f64, $name $name $operands);
    )*};
    (@one $suffix:literal $float:ty, $name:ident $libm:ident($($operand:ident),*)) => {
        const _: () = {
            #[unsafe(export_name = concat!("__ocml_", stringify!($name), $suffix))]
            extern "C" fn function($($operand: $float),*) -> $float {
                libm::$libm($($operand),*)
            }
        };
    };
}

export! {
    acos acosf(x) acosh acoshf(x) asin asinf(x) asinh asinhf(x) atan atanf(x) atanh atanhf(x)
    cos cosf(x) cosh coshf(x) sin sinf(x) sinh sinhf(x) tan tanf(x) tanh tanhf(x)
    exp expf(x) exp2 exp2f(x) exp10 exp10f(x) expm1 expm1f(x) cbrt cbrtf(x)
    log logf(x) log2 log2f(x) log10 log10f(x) log1p log1pf(x)
    erf erff(x) erfc erfcf(x) lgamma lgammaf(x) tgamma tgammaf(x)
    j0 j0f(x) j1 j1f(x) y0 y0f(x) y1 y1f(x)
    atan2 atan2f(y, x) hypot hypotf(x, y) pow powf(x, y) fdim fdimf(x, y)
    fmod fmodf(x, y) remainder remainderf(x, y) nextafter nextafterf(x, y)
}

/// Exports the functions of other shapes for one type.
macro_rules! export_irregular {
    ($float:ty, $suffix:literal) => {
        const _: () = {
            type Libm = libm::Libm<$float>;

            #[unsafe(export_name = concat!("__ocml_ilogb", $suffix))]
            extern "C" fn ilogb(x: $float) -> c_int {
                Libm::ilogb(x)
            }

            #[unsafe(export_name = concat!("__ocml_pown", $suffix))]
            extern "C" fn pown(x: $float, exponent: c_int) -> $float {
                // By squaring, as on the host and in libdevice.
                Float::powi(x, exponent)
            }

            #[unsafe(export_name = concat!("__ocml_jn", $suffix))]
            extern "C" fn jn(order: c_int, x: $float) -> $float {
                libm::jn(order, x.into()) as $float
            }

            #[unsafe(export_name = concat!("__ocml_yn", $suffix))]
            extern "C" fn yn(order: c_int, x: $float) -> $float {
                libm::yn(order, x.into()) as $float
            }

            #[unsafe(export_name = concat!("__ocml_rsqrt", $suffix))]
            extern "C" fn rsqrt(x: $float) -> $float {
                1.0 / Float::sqrt(x)
            }

            #[unsafe(export_name = concat!("__ocml_sincos", $suffix))]
            extern "C" fn sincos(x: $float, cos: *mut $float) -> $float {
                // SAFETY: the header passes the address of a local.
                unsafe { second_into(Libm::sincos(x), cos) }
            }

            #[unsafe(export_name = concat!("__ocml_modf", $suffix))]
            extern "C" fn modf(x: $float, whole: *mut $float) -> $float {
                // SAFETY: the header passes the address of a local.
                unsafe { second_into(Libm::modf(x), whole) }
            }

            #[unsafe(export_name = concat!("__ocml_remquo", $suffix))]
            extern "C" fn remquo(x: $float, y: $float, quotient: *mut c_int) -> $float {
                // SAFETY: the header passes the address of a local.
                unsafe { second_into(Libm::remquo(x, y), quotient) }
            }
        };
    };
}

export_irregular!(f32, "_f32");
export_irregular!(f64, "_f64");

/// Stores the second result and returns the first.
///
/// # Safety
/// `out` is writable.
unsafe fn second_into<A, B>((first, second): (A, B), out: *mut B) -> A {
    // SAFETY: by the contract above.
    unsafe { out.write(second) };
    first
}
