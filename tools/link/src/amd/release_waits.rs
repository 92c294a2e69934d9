//! Makes each release wait for the write-back of the cache that it starts.
//!
//! ```text
//! store atomic i32 1, ptr %flag release   =>   fence release
//!                                              call void @llvm.amdgcn.s.waitcnt(i32 0)
//!                                              store atomic i32 1, ptr %flag monotonic
//! ```
//!
//! A release beyond the block starts with `buffer_wbl2`. LLVM 22 does not count that as pending, and so
//! drops the wait behind it if no load or store is pending either. It keeps a wait that the IR asks for.
//!
//! Legal since the back end makes the same instructions of a release and of a fence before the weaker
//! access, and no optimizer runs after this pass.

use anyhow::Result;
use devicertl_llvm::{Builder, Instruction};

use crate::ir::code::Code;

const WAIT: &str = "llvm.amdgcn.s.waitcnt";
/// A compute unit has one cache, so a release within these needs no write-back.
const NARROW_SCOPES: [&str; 5] = [
    "singlethread",
    "wavefront",
    "workgroup",
    "wavefront-one-as",
    "workgroup-one-as",
];

pub fn run(code: &mut Code<'_, '_>) -> Result<()> {
    let is_wide = |each: &Instruction| !NARROW_SCOPES.iter().any(|scope| each.has_scope(scope));
    let is_wait = |each: Instruction| each.as_call().is_some_and(|call| call.is_intrinsic(WAIT));
    for function in code.definitions() {
        let releases = function.instructions().filter(|each| each.releases());
        for release in Vec::from_iter(releases.filter(is_wide)) {
            let fence = release.split_off_release();
            if !fence.next().is_some_and(is_wait) {
                Builder::after(fence).call(code.intrinsic(WAIT, &[]), &[code.number(0u32)]);
            }
        }
    }
    Ok(())
}
