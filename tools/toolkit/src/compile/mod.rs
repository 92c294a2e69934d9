//! The flags that make clang offload, and the runtime and link step that they name.

pub mod compiler;
pub mod dependencies;
pub mod project;
pub mod runtime;
