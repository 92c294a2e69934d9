//! What the runtime asks the link step.
//!
//! The step replaces a call by its answer where it knows one. Each body is the answer that is always
//! safe, and the only one that the library for plain clang has.

use super::team::TEAM_SIZE;
use crate::gpu::Native;

macro_rules! facts {
    ($($(#[$doc:meta])* fn $name:ident() $(-> $ty:ty)? = $safe:expr;)*) => {$(
        $(#[$doc])*
        #[cfg_attr(devicertl_lowered, unsafe(export_name = concat!("__devicertl_fact_", stringify!($name))))]
        #[inline(never)]
        pub(crate) extern "C" fn $name() $(-> $ty)? {
            $safe
        }
    )*};
}

facts! {
    /// The lasting part of the caller's state, or zero if only the thread itself knows it.
    fn position() -> u32 = 0;
    /// The size of the caller's outermost team, if that may be only a part of the block.
    fn team_size() -> u32 = TEAM_SIZE.published::<Native>();
    /// How many of the launch's blocks are teams at most.
    fn most_teams() -> u32 = u32::MAX;
    /// Whether the kernel's threads keep their states in memory. If not, nothing changes them.
    fn keeps_state() -> bool = true;
    /// Whether the link step builds the kernel, and not OpenMPOpt.
    fn has_link_step() -> bool = false;
    /// The compiler's major version. The library for plain clang is built once for each that it serves.
    #[cfg(devicertl_lowered)]
    fn release() -> u32 = 22;
    /// No question: a call shows the step that the kernel changes a thread's state.
    fn changes_state() = ();
}
