//! Brings the IR of clang 19 to 23 and of flang into one form, that of clang 22.

pub mod clang_21;
pub mod clang_23;
pub mod flang;
pub mod packager;
pub mod pointer_differences;
pub mod wrapper;

use anyhow::{Result, ensure};
use devicertl_llvm::Module;
use devicertl_toolkit::Release;

use crate::ir::libdevice;
use crate::ir::marks::{Mark, Origin};
use crate::options::Options;

pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde")
}

/// Prepares one object for linking, and marks who wrote each of its functions.
pub fn adopt(object: &Module<'_>, options: &Options) -> Result<()> {
    check_release(object, options.release)?;
    let mut own = Vec::new();
    for function in object.definitions() {
        if libdevice::owns(function) {
            Origin::Libdevice.put_on(function);
        } else if Origin::is_from_front_end(function) {
            Origin::Clang.put_on(function);
            own.push(function);
        }
    }
    ensure!(
        own.is_empty() || own.iter().any(|it| !it.entry().value().name().is_empty()),
        "it was compiled with the flags of an earlier devicertl, or with -fdiscard-value-names. \
         Compile it again, with the flags of this release."
    );
    packager::forget_command_line(object);
    if object.has_lines_for_messages_only() && options.makes_cubin() {
        object.keep_only_lines()?;
    }
    flang::adopt(object)
}

/// Fails unless `object` is from the `release` that links the program, or from no clang or flang.
fn check_release(object: &Module<'_>, release: Release) -> Result<()> {
    // NVIDIA's library, which clang links into each object, names a clang of its own after that.
    let producer = object.producers().into_iter().next();
    let own = producer.as_deref().and_then(Release::named_in);
    ensure!(
        own.is_none_or(|own| own == release.number()),
        "it was compiled by LLVM {}, and the program is linked by LLVM {release}. Use one release \
         for all device code.",
        own.unwrap_or_default()
    );
    Ok(())
}
