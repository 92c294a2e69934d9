//! Facts that must stay with a function or an instruction while LLVM copies, renames and inlines it.
//!
//! They are stored as attributes and metadata, and only this module knows how. Every other fact is a
//! field of [`Program`](super::code::Program), [`KernelInfo`](super::kernel::KernelInfo) or
//! [`Workspace`](super::workspace::Workspace).

use std::fmt::Debug;

use devicertl_llvm::{Attribute, Function, Instruction};
use devicertl_toolkit::Compiler;

/// A fact about a function.
pub trait Mark: Copy + Debug + 'static {
    const KEY: &str;
    const ALL: &[Self];

    fn of(function: Function<'_>) -> Option<Self> {
        let text = function.text(Self::KEY)?;
        (Self::ALL.iter().copied()).find(|mark| format!("{mark:?}") == text)
    }

    fn put_on(self, function: Function<'_>) {
        function.add(Attribute::Text(Self::KEY, &format!("{self:?}")));
    }
}

/// Who wrote a function. Plain clang's optimized code and Rust's have no origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// clang's front end, and no pass has run on it.
    Clang,
    /// flang's, likewise.
    Flang,
    Runtime,
    /// The vendor's mathematical library.
    Libdevice,
}

impl Mark for Origin {
    const KEY: &str = "devicertl-origin";
    const ALL: &[Self] = &[Self::Clang, Self::Flang, Self::Runtime, Self::Libdevice];
}

impl Origin {
    /// Whether the compile of `function` had the flags that leave its IR unoptimized.
    pub fn is_from_front_end(function: Function<'_>) -> bool {
        function.text(Compiler::RAW_ATTRIBUTE).is_some()
    }

    /// Whether `function` is the runtime's or libdevice's.
    pub fn is_library(function: Function<'_>) -> bool {
        matches!(Self::of(function), Some(Self::Runtime | Self::Libdevice))
    }

    pub fn wrote(self, function: Function<'_>) -> bool {
        Self::of(function) == Some(self)
    }
}

/// Whether `function` is as a front end wrote it.
pub fn is_raw(function: Function<'_>) -> bool {
    matches!(Origin::of(function), Some(Origin::Clang | Origin::Flang))
}

/// How the parallel region of a `distribute parallel for` runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CombinedLoop {
    /// Once, with one strided loop over the threads of all teams.
    Strided,
    /// Once, and its threads ask the runtime's general dispatcher for chunks of their team's share.
    DynamicOnce,
    /// The same for each of the team's chunks.
    Dynamic,
    /// Any other way.
    Static,
}

impl Mark for CombinedLoop {
    const KEY: &str = "devicertl-combined-loop";
    const ALL: &[Self] = &[
        Self::Strided,
        Self::DynamicOnce,
        Self::Dynamic,
        Self::Static,
    ];
}

/// What a function is to the team. Its calls stay calls until the serial code has been guarded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An outermost parallel region of the whole block.
    BlockRegion,
    /// One whose team may be smaller. All threads call it, and it turns away those that are not members.
    PartialRegion,
    /// The runtime's reduction over a team.
    TeamReduction,
    /// The same in an outermost region, where the main thread gets the total.
    OutermostReduction,
    /// The runtime's reduction over the teams.
    LeagueReduction,
}

impl Mark for Role {
    const KEY: &str = "devicertl-role";
    const ALL: &[Self] = &[
        Self::BlockRegion,
        Self::PartialRegion,
        Self::TeamReduction,
        Self::OutermostReduction,
        Self::LeagueReduction,
    ];
}

impl Role {
    pub fn is_region(function: Function<'_>) -> bool {
        matches!(
            Self::of(function),
            Some(Self::BlockRegion | Self::PartialRegion)
        )
    }

    pub fn is_reduction(function: Function<'_>) -> bool {
        Self::of(function).is_some() && !Self::is_region(function)
    }
}

/// What the step keeps of `simd`. It promises LLVM nothing.
const SIMD_LOOP: &str = "devicertl.simd";

pub fn mark_simd_loop(latch: Instruction<'_>) {
    latch.add_loop_setting(SIMD_LOOP, latch.ty().with_bits(1).constant(1));
}

/// Whether the branch `latch` closes a `simd` loop with no `safelen`.
pub fn is_simd_loop(latch: Instruction<'_>) -> bool {
    latch.has_loop_property(SIMD_LOOP)
}

/// A fact about an instruction. LLVM drops it only with the instruction.
#[derive(Clone, Copy)]
pub enum Tag {
    /// A local that the runtime keeps for one thread, which stays on the stack whatever its address reaches.
    RuntimeLocal,
    /// A local whose `alignas` clang has dropped.
    UnknownAlignment,
    /// The distance between two elements of one array, which is no address.
    PointerDifference,
    /// An atomic update of a float, whose terms the compile allows to be added in any grouping.
    Reassociable,
}

impl Tag {
    fn name(self) -> &'static str {
        match self {
            Self::RuntimeLocal => "devicertl.runtime_local",
            Self::UnknownAlignment => "devicertl.unknown_alignment",
            Self::PointerDifference => "devicertl.pointer_difference",
            Self::Reassociable => "devicertl.reassociable",
        }
    }

    pub fn put_on(self, instruction: Instruction<'_>) {
        instruction.add_tag(self.name());
    }

    pub fn is_on(self, instruction: Instruction<'_>) -> bool {
        instruction.has_tag(self.name())
    }
}
