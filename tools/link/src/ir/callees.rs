//! The table of what each callee may do. What it does not list may do anything.

use std::sync::LazyLock;

use bitflags::bitflags;
use devicertl_llvm::{Call, Callee, Function, Intrinsic};
use rustc_hash::FxHashMap;

use super::marks::Role;
use super::names::{self, clang, entry};

bitflags! {
    /// What code can learn of its launch, or do beyond reading and writing memory.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Abilities: u8 {
        /// It can tell a block's threads apart, or meets them.
        const TELL_THREADS = 1;
        /// It can learn how many threads a block has.
        const TELL_BLOCK_SIZE = 1 << 1;
        /// It can tell teams apart, or learn how many there are.
        const TELL_TEAMS = 1 << 2;
        /// It uses shared memory, or the runtime's state of its thread.
        const USE_TEAM_STATE = 1 << 3;
        /// It takes memory from a heap.
        const ALLOCATE = 1 << 4;
        /// It opens a parallel region, starts a task or sets a control variable.
        const DIRECT_TEAM = 1 << 5;
        /// It runs code that the analysis cannot see, which may have any of the others.
        const RUN_UNSEEN = 1 << 6;
    }
}

impl Abilities {
    /// Whether code that has these may have one of `others`.
    pub fn may(self, others: Self) -> bool {
        self.intersects(others | Self::RUN_UNSEEN)
    }
}

/// What a call does.
#[derive(Clone, Copy, PartialEq)]
pub enum Behaviour<'m> {
    /// What this function's body says.
    Defined(Function<'m>),
    /// One of the runtime's typed reductions. It hands the contents of its record to other threads,
    /// and keeps no pointer.
    Reduce,
    /// An entry point that only compilers call, and that is not linked in yet.
    CompilerEntry,
    /// Copies from its second argument to its first.
    Copy,
    /// Writes bytes that hold no address to its first argument.
    Fill,
    /// Points the list in its first argument at the variable arguments.
    StartArguments,
    /// Nothing that the program can observe.
    Hint,
    /// Computes its result from its arguments alone.
    Pure,
    /// Reads a special register.
    Register(Abilities),
    /// Moves the stack pointer, or ends the kernel.
    Control,
    /// Reads what its arguments lead to, and prints.
    Print,
    /// The driver's `malloc` or `free`. They keep no pointer.
    Heap,
    /// An instruction of the GPU that the table does not know. It calls nothing.
    Instruction,
    /// Code that the module does not have.
    Unseen,
}

const THREADS: Behaviour<'_> = Behaviour::Register(Abilities::TELL_THREADS);
const BLOCK_SIZE: Behaviour<'_> = Behaviour::Register(Abilities::TELL_BLOCK_SIZE);
const TEAMS: Behaviour<'_> = Behaviour::Register(Abilities::TELL_TEAMS);
const LAUNCH: Behaviour<'_> =
    Behaviour::Register(Abilities::TELL_BLOCK_SIZE.union(Abilities::TELL_TEAMS));

const ANY_REGISTER: Abilities = Abilities::TELL_THREADS
    .union(Abilities::TELL_BLOCK_SIZE)
    .union(Abilities::TELL_TEAMS);

/// Without `llvm.`. A name that ends in a dot stands for one with each of `x`, `y` and `z`.
const INTRINSICS: &[(Behaviour<'_>, &[&str])] = &[
    (
        Behaviour::Copy,
        &["memcpy", "memcpy.inline", "memmove", "va_copy"],
    ),
    (Behaviour::Fill, &["memset", "memset.inline"]),
    (Behaviour::StartArguments, &["va_start"]),
    (
        Behaviour::Hint,
        &[
            "lifetime.start",
            "lifetime.end",
            "invariant.start",
            "invariant.end",
            "assume",
            "experimental.noalias.scope.decl",
            "va_end",
        ],
    ),
    (
        Behaviour::Pure,
        &[
            "is.constant",
            "nvvm.reflect",
            "nvvm.read.ptx.sreg.warpsize",
            "amdgcn.wavefrontsize",
        ],
    ),
    (
        Behaviour::Control,
        &[
            "stacksave",
            "stackrestore",
            "trap",
            "ubsantrap",
            "debugtrap",
        ],
    ),
    (
        THREADS,
        &[
            "nvvm.read.ptx.sreg.tid.",
            "nvvm.read.ptx.sreg.laneid",
            "amdgcn.workitem.id.",
            "amdgcn.mbcnt.lo",
            "amdgcn.mbcnt.hi",
        ],
    ),
    (BLOCK_SIZE, &["nvvm.read.ptx.sreg.ntid."]),
    (
        TEAMS,
        &[
            "nvvm.read.ptx.sreg.ctaid.",
            "nvvm.read.ptx.sreg.nctaid.",
            "amdgcn.workgroup.id.",
        ],
    ),
    (LAUNCH, &["amdgcn.implicitarg.ptr", "amdgcn.dispatch.ptr"]),
];

/// What the driver or the back end supplies.
const SUPPLIED: [(&str, Behaviour<'_>); 5] = [
    ("vprintf", Behaviour::Print),
    ("__assertfail", Behaviour::Print),
    ("malloc", Behaviour::Heap),
    ("free", Behaviour::Heap),
    ("__nvvm_reflect", Behaviour::Pure),
];

/// Whether a function of that `name` needs no definition in the image.
pub fn is_supplied(name: &str) -> bool {
    SUPPLIED.iter().any(|&(supplied, _)| supplied == name)
}

/// Whether only compilers and the step call the function of that `name`. Such an entry point tells
/// the program nothing, and calls back only the functions that it is given.
pub fn is_compiler_entry(name: &str) -> bool {
    // Programs declare this one themselves.
    (name.starts_with(clang::PREFIX) || name.starts_with(names::PREFIX))
        && name != "__kmpc_get_hardware_num_blocks"
}

impl<'m> Behaviour<'m> {
    pub fn of(call: Call<'m>) -> Self {
        match call.callee() {
            Callee::Function(callee) => Self::of_function(callee),
            Callee::Assembly { .. } => Self::Instruction,
            Callee::Pointer => Self::Unseen,
        }
    }

    pub fn of_function(callee: Function<'m>) -> Self {
        if let Some(intrinsic) = callee.intrinsic() {
            return Self::of_intrinsic(callee, intrinsic);
        }
        if callee.is_defined() {
            return match Role::is_reduction(callee) {
                true => Self::Reduce,
                false => Self::Defined(callee),
            };
        }
        let name = callee.name();
        match SUPPLIED.iter().find(|&&(supplied, _)| supplied == name) {
            Some(&(_, behaviour)) => behaviour,
            None if [entry::REDUCE_TEAM, entry::REDUCE_LEAGUE].contains(&&*name) => Self::Reduce,
            None if is_compiler_entry(&name) => Self::CompilerEntry,
            None => Self::Unseen,
        }
    }

    fn of_intrinsic(callee: Function<'m>, intrinsic: Intrinsic) -> Self {
        static TABLE: LazyLock<FxHashMap<Intrinsic, usize>> = LazyLock::new(|| {
            let mut table = FxHashMap::default();
            for (row, (_, names)) in INTRINSICS.iter().enumerate() {
                for name in *names {
                    let axes = match name.ends_with('.') {
                        true => &["x", "y", "z"][..],
                        false => &[""],
                    };
                    for axis in axes {
                        let found = Intrinsic::named(&format!("llvm.{name}{axis}"));
                        table.extend(found.map(|intrinsic| (intrinsic, row)));
                    }
                }
            }
            table
        });
        let memory = callee.memory_use();
        match TABLE.get(&intrinsic) {
            Some(&row) => INTRINSICS[row].0,
            None if memory.reads || memory.writes || callee.has("convergent") => Self::Instruction,
            // It has nothing else to compute a result from.
            None if callee.parameters().is_empty() => Self::Register(ANY_REGISTER),
            None => Self::Pure,
        }
    }

    /// Whether the call may run code of the program that the module does not have. An entry point
    /// counts until it is linked in.
    pub fn leaves_module(self) -> bool {
        matches!(self, Self::Unseen | Self::CompilerEntry)
    }
}
