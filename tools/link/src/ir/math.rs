//! The names of the vendors' mathematical functions.

use devicertl_llvm::{Function, Module, Type};
use devicertl_toolkit::Vendor;

/// The intrinsics that a back end lacks, or turns into a rough approximation.
pub const INTRINSICS: [&str; 18] = [
    "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "exp", "exp2",
    "exp10", "log", "log2", "log10", "pow", "powi",
];

/// The library's name for the C function `stem`, for `float` or `double`.
pub fn library_name(vendor: Vendor, stem: &str, is_single: bool) -> String {
    match (vendor, stem) {
        (Vendor::Nvidia, _) => format!("__nv_{stem}{}", if is_single { "f" } else { "" }),
        (Vendor::Amd, "powi") => library_name(vendor, "pown", is_single),
        (Vendor::Amd, _) => format!("__ocml_{stem}_f{}", if is_single { 32 } else { 64 }),
    }
}

/// The declaration of a library function.
pub fn declare<'m>(module: &'m Module<'_>, name: &str, ty: Type<'_>) -> Function<'m> {
    // The front end's own copy may have been specialised for its callers.
    let own_copy = module.function(name).filter(|each| each.is_local());
    own_copy.inspect(|each| each.set_name(&format!("{name}.own")));
    module.declare_function(name, ty)
}
