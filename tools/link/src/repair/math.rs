//! Gives the functions of `<math.h>` that nothing defines to the vendor's library.
//!
//! ```text
//! call double @exp(%x)   =>   call double @__nv_exp(%x)
//! ```
//!
//! clang's headers do that for `exp(x)`. They miss `__builtin_exp`, which libstdc++ uses for an integer
//! argument. Legal since the C standard reserves these names, and a program's own definition is kept.

use anyhow::Result;
use devicertl_llvm::Function;
use devicertl_toolkit::Vendor;

use crate::ir::code::Program;
use crate::ir::libdevice;
use crate::ir::math::{INTRINSICS, declare, library_name};

/// The functions of `<math.h>` that have no intrinsic. With `-fmath-errno`, none has.
const FUNCTIONS: [&str; 29] = [
    "asinh",
    "acosh",
    "atanh",
    "cbrt",
    "erf",
    "erfc",
    "expm1",
    "log1p",
    "lgamma",
    "tgamma",
    "j0",
    "j1",
    "y0",
    "y1",
    "jn",
    "yn",
    "hypot",
    "fdim",
    "fmod",
    "remainder",
    "remquo",
    "nextafter",
    "ilogb",
    "logb",
    "scalbn",
    "ldexp",
    "frexp",
    "modf",
    "sqrt",
];

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    let vendor = program.options.vendor();
    let is_supplied =
        |name: &str| program.runtime.defines(name) || program.foreign.offered.contains(name);
    for stem in INTRINSICS.into_iter().chain(FUNCTIONS) {
        for (name, is_single) in [(stem.to_owned(), false), (format!("{stem}f"), true)] {
            let successor = library_name(vendor, stem, is_single);
            let is_missing = |function: &Function| !function.is_defined() && !is_supplied(&name);
            if let Some(function) = program.function(&name).filter(is_missing)
                && (vendor == Vendor::Nvidia || is_supplied(&successor))
            {
                function
                    .replace_uses(declare(program, &successor, function.content_type()).value());
                function.delete();
            }
        }
    }
    libdevice::link(program)
}
