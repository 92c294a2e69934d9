//! NVIDIA's mathematical library. AMD's functions are the runtime's.

use anyhow::{Context, Result};
use devicertl_llvm::{Function, Linkage};

use super::code::Code;
use super::marks::{Mark, Origin};
use super::runtime::make_internal;

const PUBLIC_PREFIX: &str = "__nv_";

/// Whether `function` is one that programs can call.
pub fn is_public(function: Function<'_>) -> bool {
    function.name().starts_with(PUBLIC_PREFIX)
}

/// Whether `function` has one of the library's reserved names. clang links those into each object.
pub fn owns(function: Function<'_>) -> bool {
    is_public(function) || function.name().starts_with("__internal_")
}

/// Defines the functions of the library that `code` declares.
pub fn link(code: &mut Code<'_, '_>) -> Result<()> {
    let mut functions = code.functions().into_iter();
    if !functions.any(|each| is_public(each) && !each.is_defined()) {
        return Ok(());
    }
    let path = code.options.cuda_file("nvvm/libdevice/libdevice.10.bc")?;
    let bitcode =
        std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let library = code.context().parse(bitcode)?;
    library.target_like(code);
    let mut names = Vec::new();
    for function in library.definitions() {
        Origin::Libdevice.put_on(function);
        if !function.is_local() {
            function.set_linkage(Linkage::LinkOnceAlike);
            names.push(function.name());
        }
    }
    code.module.absorb(library)?;
    let linked = names.iter().filter_map(|name| code.function(name));
    linked
        .filter(|each| each.has_linkage(Linkage::LinkOnceAlike))
        .for_each(|each| make_internal(*each));
    Ok(())
}
