//! Thin wrappers over LLVM's C API.
//!
//! A handle borrows its module, and running passes needs the module exclusively, so no handle
//! outlives what a pass deletes. One rule is left to the callers: do not use a copy of a
//! [`Variable`] that was deleted or replaced.

/// Calls a function of the API.
macro_rules! llvm {
    ($name:ident($($argument:expr),*)) => {{
        let function = super::ffi::api().$name;
        // SAFETY: the wrappers of this module pass only live handles of the kind that the function
        // takes, which their types record, and text that outlives the call.
        unsafe { function($($argument),*) }
    }};
}

mod aliasing;
mod ffi;
mod lines;
mod module;
mod operation;
mod ordering;
mod text;
mod value;

pub(crate) use ffi::load;
pub(crate) use module::{Context, Machine, Module, Unrolling};
pub(crate) use operation::{Arithmetic, Operation};
pub(crate) use value::{Attribute, Callee, Function, Linkage, Symbol, Variable, Visibility};

/// The memory spaces that NVPTX and AMDGPU number alike.
#[derive(Clone, Copy)]
pub(crate) enum AddressSpace {
    Shared = 3,
    Constant = 4,
}
