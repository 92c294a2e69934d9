//! The vendors' mathematical libraries: libdevice, and `ocml`. Without that, AMD's functions are the runtime's.

use std::path::PathBuf;

use anyhow::{Context, Result};
use devicertl_llvm::{Function, Linkage};
use devicertl_toolkit::{Vendor, ocml};

use super::code::Code;
use super::marks::{Mark, Origin};
use super::runtime::make_internal;
use crate::options::Options;

const PUBLIC_PREFIXES: [&str; 2] = ["__nv_", "__ocml_"];

/// Whether `function` is one that programs can call.
pub fn is_public(function: Function<'_>) -> bool {
    let name = function.name();
    PUBLIC_PREFIXES.iter().any(|it| name.starts_with(it))
}

/// Whether `function` has one of the library's reserved names. clang links those into each object.
pub fn owns(function: Function<'_>) -> bool {
    is_public(function) || function.name().starts_with("__internal_")
}

/// The file of the library, if the vendor's is there.
pub fn path(options: &Options) -> Result<Option<PathBuf>> {
    match options.vendor() {
        Vendor::Nvidia => options
            .cuda_file("nvvm/libdevice/libdevice.10.bc")
            .map(Some),
        Vendor::Amd => Ok(ocml::find()),
    }
}

/// Defines the functions of the library that `code` declares.
pub fn link(code: &mut Code<'_, '_>) -> Result<()> {
    let mut functions = code.functions().into_iter();
    if !functions.any(|each| is_public(each) && !each.is_defined()) {
        return Ok(());
    }
    let Some(path) = path(code.options)? else {
        return Ok(());
    };
    let bitcode =
        std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut library = code.context().parse(bitcode)?;
    library.target_like(code);
    if code.options.vendor() == Vendor::Amd {
        let settings = code.context().parse(ocml::settings(&code.options.arch))?;
        settings.target_like(code);
        library.absorb(settings)?;
        // Fortran's `x**n` gets the runtime's, which rounds as the host does.
        for name in ["__ocml_pown_f32", "__ocml_pown_f64"] {
            library
                .function(name)
                .inspect(|it| it.set_name(&format!("{name}.own")));
        }
    }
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
