//! Keeps `ptxas` from delaying a write that another lane [spins](crate::spins) for.

use std::path::{Path, PathBuf};

use devicertl_llvm::{Builder, Call, Instruction, Module};
use rustc_hash::FxHashSet;

use super::lowering::rust_path;

/// The library's modules that wait, but never for a lane that is on its way to a barrier: the
/// collectives wait for other blocks, and a panic for the kernel's end.
const OWN_WAITS: [&str; 2] = ["devicertl::collective::", "devicertl::kernel::panic::"];

/// The source files of those modules, which tell their code once it is inlined.
pub(super) struct OwnWaits(FxHashSet<PathBuf>);

impl OwnWaits {
    /// Finds them in a `module` in which nothing is inlined yet.
    pub fn of(module: &Module<'_>) -> Self {
        let is_listed = |path: String| {
            (OWN_WAITS.iter()).any(|start| path.trim_start_matches('<').starts_with(start))
        };
        let mut functions = module.definitions();
        functions.retain(|function| rust_path(&function.name()).is_some_and(is_listed));
        let calls = functions.into_iter().flat_map(|function| function.calls());
        let places = calls.filter_map(|call| call.source_lines().pop());
        Self(places.map(|(file, _)| file).collect())
    }

    /// Whether `access` is the library's own, and not in a closure that the crate has given it.
    fn include(&self, access: Instruction<'_>, crate_dir: &Path) -> bool {
        let mut files = access.source_lines().into_iter().map(|(file, _)| file);
        let owner = files.find(|file| self.0.contains(file) || file.starts_with(crate_dir));
        owner.is_some_and(|file| self.0.contains(&file))
    }

    /// Has the thread sleep for no time after each other write that may end a spin. `ptxas` moves
    /// nothing past that.
    pub fn wake_others(&self, module: &Module<'_>, crate_dir: &Path) {
        for write in crate::wake_sites(module, |access| !self.include(access, crate_dir)) {
            let sleep = module.intrinsic("llvm.nvvm.nanosleep", &[]);
            let next = write.next().and_then(|next| next.as_call());
            if next.and_then(Call::target) != Some(sleep) {
                Builder::after(write).call(sleep, &[module.context().integer(32).zero()]);
            }
        }
    }
}
