//! The part of flang's runtime that kernels call. Only the link step takes it.
//!
//! flang writes most array operations as loops. What it leaves to a library comes here, with arrays
//! as [descriptors](descriptor). A result is allocated on the device heap, and the caller frees it.
//!
//! # Safety
//! Each entry point is called as flang calls it: with descriptors that describe their objects, and
//! arguments whose types and shapes the Fortran standard allows.
#![allow(clippy::missing_safety_doc)]

/// Defines entry points under flang's names, perhaps with a suffix.
macro_rules! entry_points {
    (suffix = $suffix:literal; $($(#[$doc:meta])* fn $name:ident($($parameters:tt)*) $(-> $result:ty)? $body:block)*) => {$(
        $(#[$doc])*
        #[allow(non_snake_case, unused_unsafe)]
        #[unsafe(export_name = concat!("_FortranA", stringify!($name), $suffix))]
        unsafe extern "C" fn $name($($parameters)*) $(-> $result)? {
            // SAFETY: by the contract of this module.
            unsafe { $body }
        }
    )*};
    ($($functions:tt)*) => { entry_points! { suffix = ""; $($functions)* } };
}

mod allocatable;
mod assign;
mod character;
mod complex;
mod constructor;
mod derived;
mod descriptor;
mod edit;
mod finalize;
mod forall;
mod format;
mod formatted;
mod numeric;
mod power;
mod print;
mod record;
mod reduce;
mod reshape;
mod stop;
mod temporary;

/// The name of a source file, which most entry points get with a line and do not need.
type Source = *const u8;
