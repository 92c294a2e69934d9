//! The C names. rustc's `extern "C"` passes structs differently from clang on both GPUs, so these
//! spell out clang's IR types and ask for no adjustment.
#![expect(improper_ctypes_definitions, reason = "the audit checks the IR types")]

use super::{Complex, complex};

/// A value as clang passes or returns it.
trait Wire<T> {
    fn read(self) -> T;
}

/// A result as clang expects it.
trait Returned<T> {
    fn new(value: T) -> Self;
}

impl<T> Returned<T> for T {
    fn new(value: T) -> T {
        value
    }
}

impl Returned<f64> for f32 {
    fn new(value: f64) -> f32 {
        value as f32
    }
}

/// Arguments are `byval` pointers, which the export table says.
#[cfg(target_arch = "nvptx64")]
mod layout {
    use super::{Complex, Returned, Wire, complex};

    pub type DoubleIn<'a> = &'a Complex;
    pub type FloatIn<'a> = &'a Complex<f32>;
    pub type FloatOut = (f32, f32);

    impl<T: Copy + Into<f64>> Wire<Complex> for &Complex<T> {
        fn read(self) -> Complex {
            complex(self.re.into(), self.im.into())
        }
    }

    impl Returned<Complex> for FloatOut {
        fn new(value: Complex) -> Self {
            (value.re as f32, value.im as f32)
        }
    }
}

/// Two doubles travel apart, and two floats as an array of integers.
#[cfg(target_arch = "amdgpu")]
mod layout {
    use super::{Complex, Returned, Wire, complex};

    pub type DoubleIn<'a> = (f64, f64);
    pub type FloatIn<'a> = [u32; 2];
    pub type FloatOut = [u32; 2];

    impl Wire<Complex> for DoubleIn<'_> {
        fn read(self) -> Complex {
            complex(self.0, self.1)
        }
    }

    impl Wire<Complex> for FloatIn<'_> {
        fn read(self) -> Complex {
            let [re, im] = self.map(|bits| f32::from_bits(bits).into());
            complex(re, im)
        }
    }

    impl Returned<Complex> for FloatOut {
        fn new(value: Complex) -> Self {
            [value.re, value.im].map(|part| (part as f32).to_bits())
        }
    }
}

use layout::{DoubleIn, FloatIn, FloatOut};
type DoubleOut = (f64, f64);

impl Returned<Complex> for DoubleOut {
    fn new(value: Complex) -> Self {
        (value.re, value.im)
    }
}

/// Exports each function for `double` and for `float`.
macro_rules! export {
    ($double_out:ty, $float_out:ty: $($double:ident $float:ident($($z:ident),+) = $body:expr;)*) => {$(
        #[unsafe(no_mangle)]
        extern "unadjusted" fn $double($($z: DoubleIn<'_>),+) -> $double_out {
            $(let $z: Complex = $z.read();)+
            Returned::new($body)
        }

        #[unsafe(no_mangle)]
        extern "unadjusted" fn $float($($z: FloatIn<'_>),+) -> $float_out {
            $(let $z: Complex = $z.read();)+
            Returned::new($body)
        }
    )*};
}

export! { f64, f32:
    creal crealf(z) = z.re;
    cimag cimagf(z) = z.im;
    cabs cabsf(z) = z.abs();
    carg cargf(z) = z.arg();
}

export! { DoubleOut, FloatOut:
    conj conjf(z) = z.conj();
    cproj cprojf(z) = z.proj();
    cexp cexpf(z) = z.exp();
    clog clogf(z) = z.log();
    cpow cpowf(z, exponent) = z.pow(exponent);
    csqrt csqrtf(z) = z.sqrt();
    csin csinf(z) = z.sin();
    ccos ccosf(z) = z.cos();
    ctan ctanf(z) = z.tan();
    casin casinf(z) = z.asin();
    cacos cacosf(z) = z.acos();
    catan catanf(z) = z.atan();
    csinh csinhf(z) = z.sinh();
    ccosh ccoshf(z) = z.cosh();
    ctanh ctanhf(z) = z.tanh();
    casinh casinhf(z) = z.asinh();
    cacosh cacoshf(z) = z.acosh();
    catanh catanhf(z) = z.atanh();
}

#[unsafe(no_mangle)]
extern "unadjusted" fn __muldc3(a: f64, b: f64, c: f64, d: f64) -> DoubleOut {
    Returned::new(complex(a, b).mul(complex(c, d)))
}

#[unsafe(no_mangle)]
extern "unadjusted" fn __divdc3(a: f64, b: f64, c: f64, d: f64) -> DoubleOut {
    Returned::new(complex(a, b).div(complex(c, d)))
}

#[unsafe(no_mangle)]
extern "unadjusted" fn __mulsc3(a: f32, b: f32, c: f32, d: f32) -> FloatOut {
    Returned::new(complex(f64::from(a), b.into()).mul(complex(c.into(), d.into())))
}

#[unsafe(no_mangle)]
extern "unadjusted" fn __divsc3(a: f32, b: f32, c: f32, d: f32) -> FloatOut {
    Returned::new(complex(f64::from(a), b.into()).div(complex(c.into(), d.into())))
}
