//! Thin wrappers over LLVM's C API. The library is chosen at run time, with [`load`].
//!
//! A handle borrows its module, and running passes needs the module exclusively, so no handle
//! outlives what a pass deletes. Two rules are left to the callers: do not use a copy of a handle
//! whose value was deleted or replaced, and ask a value only what its kind can answer.

/// Calls a function of the API. `llvm-sys` gives its type, and the loaded library its address.
macro_rules! llvm {
    (@any $argument:expr) => { _ };
    ($name:ident($($argument:expr),*)) => { llvm!(core::$name($($argument),*)) };
    ($module:ident::$name:ident($($argument:expr),*)) => {{
        static ADDRESS: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
        let function: unsafe extern "C" fn($(llvm!(@any $argument)),*) -> _ = if false {
            $crate::sys::$module::$name
        } else {
            let address = *ADDRESS.get_or_init(|| $crate::library::address_of(stringify!($name)));
            // SAFETY: the other branch gives this the type that `llvm-sys` declares for the name.
            unsafe { $crate::library::function_at(address) }
        };
        // SAFETY: the wrappers of this crate pass only live handles of the kind that the function
        // takes, and text that outlives the call.
        unsafe { function($($argument),*) }
    }};
}

/// Declares a handle that is a special kind of another.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident: $base:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name<'m>(pub(crate) $base<'m>);

        impl<'m> std::ops::Deref for $name<'m> {
            type Target = $base<'m>;

            fn deref(&self) -> &$base<'m> {
                &self.0
            }
        }
    };
}

/// The modules of `llvm-sys`, each under one name.
mod sys {
    pub use llvm_sys::transforms::pass_builder;
    pub use llvm_sys::*;

    /// Functions whose results have more cases in later releases than `llvm-sys` knows.
    pub mod numbered {
        unsafe extern "C" {
            pub fn LLVMGetInstructionOpcode(instruction: llvm_sys::prelude::LLVMValueRef) -> u32;
        }
    }
}

mod assembly;
mod attribute;
mod block;
mod builder;
mod cloning;
mod function;
mod instruction;
mod library;
mod lines;
mod machine;
mod metadata;
mod module;
mod operation;
mod ordering;
mod pointers;
mod reach;
mod releases;
mod signatures;
mod symbol;
mod text;
mod types;
mod updates;
mod value;

pub use attribute::{Attribute, MemoryUse};
pub use block::Block;
pub use builder::Builder;
pub use cloning::Copies;
pub use function::{Function, Intrinsic};
pub use instruction::{Call, Callee, Instruction};
pub use library::{address_in_library, load, on_fatal_error, set_options};
pub use llvm_sys::{
    LLVMAtomicRMWBinOp as Update, LLVMIntPredicate as Predicate, LLVMOpcode as Opcode,
};
pub use machine::Machine;
pub use module::{Context, Module, Unrolling};
pub use operation::{Arithmetic, Operation};
pub use reach::closure;
pub use symbol::{Linkage, Symbol, Variable, Visibility};
pub use types::{Layout, Type};
pub use value::Value;

/// The memory spaces that NVPTX and AMDGPU number alike.
#[derive(Clone, Copy)]
pub enum AddressSpace {
    /// Any of the others.
    Generic = 0,
    /// The device's memory.
    Global = 1,
    /// A block's.
    Shared = 3,
    /// What only the host writes.
    Constant = 4,
    /// A thread's stack.
    Local = 5,
}

/// What LLVM said when it refused.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// The result of anything that LLVM may refuse.
pub type Result<T> = std::result::Result<T, Error>;
