//! The state on which the passes over the whole program work.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Deref, DerefMut};
use std::path::PathBuf;

use devicertl_llvm::{Builder, Call, Function, Module, Value};
use devicertl_toolkit::Vendor;

use super::kernel::KernelInfo;
use super::marks::is_raw;
use super::runtime::Runtime;
use crate::options::Options;

/// A module, with the means to call the runtime from it.
pub struct Code<'a, 'c> {
    pub module: Module<'c>,
    pub runtime: &'a Runtime<'c>,
    pub options: &'a Options,
}

impl<'c> Deref for Code<'_, 'c> {
    type Target = Module<'c>;

    fn deref(&self) -> &Module<'c> {
        &self.module
    }
}

impl Code<'_, '_> {
    /// The entry point of that `name`, as the module has or now declares it.
    pub fn entry(&self, name: &str) -> Function<'_> {
        self.runtime.entry(&self.module, name)
    }

    /// Adds a call of the entry point of that `name`.
    pub fn call<'m>(
        &'m self,
        builder: &Builder<'m>,
        name: &str,
        arguments: &[Value<'_>],
    ) -> Call<'m> {
        builder.call(self.entry(name), arguments)
    }

    /// The calls of the function of that `name`.
    pub fn calls_of(&self, name: &str) -> Vec<Call<'_>> {
        self.function(name).map_or(Vec::new(), Function::call_sites)
    }

    /// The functions that are as a front end wrote them.
    pub fn raw_functions(&self) -> Vec<Function<'_>> {
        Vec::from_iter(self.definitions().into_iter().filter(|&each| is_raw(each)))
    }

    pub fn kernels(&self) -> Vec<Function<'_>> {
        Vec::from_iter(self.definitions().into_iter().filter(|it| it.is_kernel()))
    }

    /// Reads the thread's number in its block.
    pub fn thread_in_block<'m>(&'m self, builder: &Builder<'m>) -> Value<'m> {
        let name = match self.options.vendor() {
            Vendor::Nvidia => "llvm.nvvm.read.ptx.sreg.tid.x",
            Vendor::Amd => "llvm.amdgcn.workitem.id.x",
        };
        builder.call(self.intrinsic(name, &[]), &[]).value()
    }

    /// A constant of 32 bits.
    pub fn number(&self, value: impl Into<u64>) -> Value<'_> {
        self.context().integer(32).constant(value.into())
    }
}

/// Device code that is machine code already: nvcc's, or plain clang's without LTO.
#[derive(Default)]
pub struct Foreign {
    pub files: Vec<PathBuf>,
    /// What it defines, but for the state of its copy of the runtime.
    pub offered: BTreeSet<String>,
    /// Those of `offered` that no other definition may replace.
    pub strong: BTreeSet<String>,
    pub undefined: BTreeSet<String>,
    /// Whether some of it holds a copy of our runtime, and so reads its state.
    pub uses_runtime: bool,
    /// Whether some of it is in a form whose symbols we cannot list, such as a fat binary.
    pub is_opaque: bool,
}

/// All the IR of a link.
pub struct Program<'a, 'c> {
    pub code: Code<'a, 'c>,
    pub foreign: &'a Foreign,
    /// The symbols that the host or foreign code can use. The pass `internalize` finds them.
    pub exports: BTreeSet<String>,
    /// What passes have found out about the kernels, by name.
    pub kernel_info: BTreeMap<String, KernelInfo>,
}

impl<'a, 'c> Program<'a, 'c> {
    pub fn new(code: Code<'a, 'c>, foreign: &'a Foreign) -> Self {
        let names = code.kernels().into_iter().map(|kernel| kernel.name());
        let kernel_info = names.map(|name| (name.clone(), KernelInfo::new(name)));
        Self {
            kernel_info: kernel_info.collect(),
            exports: BTreeSet::new(),
            code,
            foreign,
        }
    }
}

impl<'a, 'c> Deref for Program<'a, 'c> {
    type Target = Code<'a, 'c>;

    fn deref(&self) -> &Code<'a, 'c> {
        &self.code
    }
}

impl DerefMut for Program<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.code
    }
}
