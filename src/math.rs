//! Float functions, which `core` lacks.
//!
//! Those that the hardware computes exactly are one instruction. The others come from `libm`, and
//! give the same bits on every GPU and on the host back end.

/// Implements one function, by the hardware's instruction if one is named and by `libm` otherwise.
macro_rules! method {
    ($name:ident($($operand:ident),*) $libm:ident) => {
        #[inline]
        fn $name(self $(, $operand: Self)*) -> Self {
            libm::$libm(self $(, $operand)*)
        }
    };
    ($name:ident($($operand:ident),*) $libm:ident $instruction:ident) => {
        #[cfg(not(devicertl_lowered))]
        method!($name($($operand),*) $libm);

        #[cfg(devicertl_lowered)]
        #[inline]
        fn $name(self $(, $operand: Self)*) -> Self {
            core::intrinsics::$instruction(self $(, $operand)*)
        }
    };
}

/// Defines the trait, its examples and both implementations from one list.
macro_rules! float_functions {
    ($(
        #[doc = $doc:literal]
        $name:ident $operands:tt = [$($single:ident)+], [$($double:ident)+], $example:tt => $result:literal;
    )*) => {
        /// The methods that `std` gives `f32` and `f64`, under the same names, and a few of C's.
        ///
        /// ```
        /// use devicertl::math::Float;
        ///
        /// fn gaussian(x: f32) -> f32 {
        ///     (-x * x / 2.0).exp() / core::f32::consts::TAU.sqrt()
        /// }
        /// # assert!((gaussian(0.0) - 0.3989).abs() < 1e-4);
        /// ```
        pub trait Float: Copy {
            $(declare!($doc $name $operands $example $result);)*
        }

        impl Float for f32 {
            $(method!($name $operands $($single)+);)*
        }

        impl Float for f64 {
            $(method!($name $operands $($double)+);)*
        }
    };
}

macro_rules! declare {
    ($doc:literal $name:ident($($operand:ident),*) $example:tt $result:literal) => {
        #[doc = $doc]
        #[doc = ""]
        #[doc = " ```"]
        #[doc = " # use devicertl::math::Float;"]
        #[doc = concat!(" assert!((<f32 as Float>::", stringify!($name), stringify!($example), " - ", stringify!($result), ").abs() < 1e-3);")]
        #[doc = concat!(" assert!((<f64 as Float>::", stringify!($name), stringify!($example), " - ", stringify!($result), ").abs() < 1e-3);")]
        #[doc = " ```"]
        fn $name(self $(, $operand: Self)*) -> Self;
    };
}

float_functions! {
    /// The square root. One instruction.
    sqrt() = [sqrtf sqrtf32], [sqrt sqrtf64], (6.25) => 2.5;
    /// `self * factor + addend`, rounded once. One instruction.
    mul_add(factor, addend) = [fmaf fmaf32], [fma fmaf64], (2.0, 3.0, 4.0) => 10.0;
    /// Rounds down. One instruction.
    floor() = [floorf floorf32], [floor floorf64], (-1.5) => -2.0;
    /// Rounds up. One instruction.
    ceil() = [ceilf ceilf32], [ceil ceilf64], (1.25) => 2.0;
    /// Rounds toward zero. One instruction.
    trunc() = [truncf truncf32], [trunc truncf64], (-1.75) => -1.0;
    /// Rounds to the nearest integer, and a half to the even one. One instruction.
    round_ties_even() = [roundevenf round_ties_even_f32], [roundeven round_ties_even_f64], (2.5) => 2.0;
    /// Rounds to the nearest integer, and a half away from zero.
    round() = [roundf], [round], (2.5) => 3.0;
    /// The cube root.
    cbrt() = [cbrtf], [cbrt], (27.0) => 3.0;
    /// The length of the vector (`self`, `other`).
    hypot(other) = [hypotf], [hypot], (3.0, 4.0) => 5.0;
    /// `self` to the power `exponent`.
    powf(exponent) = [powf], [pow], (4.0, 1.5) => 8.0;
    /// e to the power `self`.
    exp() = [expf], [exp], (1.0) => 2.718;
    /// 2 to the power `self`.
    exp2() = [exp2f], [exp2], (3.0) => 8.0;
    /// `exp() - 1`, accurate near zero.
    exp_m1() = [expm1f], [expm1], (1.0) => 1.718;
    /// The natural logarithm.
    ln() = [logf], [log], (2.0) => 0.693;
    /// `(1 + self).ln()`, accurate near zero.
    ln_1p() = [log1pf], [log1p], (1.0) => 0.693;
    /// The logarithm to base 2.
    log2() = [log2f], [log2], (8.0) => 3.0;
    /// The logarithm to base 10.
    log10() = [log10f], [log10], (100.0) => 2.0;
    /// The sine of an angle in radians.
    sin() = [sinf], [sin], (1.0) => 0.841;
    /// The cosine of an angle in radians.
    cos() = [cosf], [cos], (1.0) => 0.54;
    /// The tangent of an angle in radians.
    tan() = [tanf], [tan], (1.0) => 1.557;
    /// The inverse sine.
    asin() = [asinf], [asin], (0.5) => 0.524;
    /// The inverse cosine.
    acos() = [acosf], [acos], (0.5) => 1.047;
    /// The inverse tangent.
    atan() = [atanf], [atan], (1.0) => 0.785;
    /// The angle of the point (`x`, `self`).
    atan2(x) = [atan2f], [atan2], (1.0, -1.0) => 2.356;
    /// The hyperbolic sine.
    sinh() = [sinhf], [sinh], (1.0) => 1.175;
    /// The hyperbolic cosine.
    cosh() = [coshf], [cosh], (1.0) => 1.543;
    /// The hyperbolic tangent.
    tanh() = [tanhf], [tanh], (1.0) => 0.762;
    /// The inverse hyperbolic sine.
    asinh() = [asinhf], [asinh], (1.0) => 0.881;
    /// The inverse hyperbolic cosine.
    acosh() = [acoshf], [acosh], (2.0) => 1.317;
    /// The inverse hyperbolic tangent.
    atanh() = [atanhf], [atanh], (0.5) => 0.549;
    /// The error function.
    erf() = [erff], [erf], (1.0) => 0.843;
    /// `1 - erf()`, accurate for large arguments.
    erfc() = [erfcf], [erfc], (1.0) => 0.157;
    /// The gamma function.
    gamma() = [tgammaf], [tgamma], (5.0) => 24.0;
}
