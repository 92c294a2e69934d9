//! Kernels that the link step has SPMD-ized.
//!
//! All threads follow such a kernel's serial code, and call its regions directly. The step adds the
//! barriers between them, and leaves each effect to thread 0.

use super::thread_state::{Extent, Mode, ThreadState};
use super::variables::block_size;
use super::{context::Context, facts, tasks};
use crate::gpu::{Axis, Gpu};

/// The state of a thread that is `level` regions deep, of which the outermost has that `extent`.
#[inline(always)]
pub fn position(level: u32, extent: Extent, is_combined: bool, is_renumbered: bool) -> ThreadState {
    let outermost = ThreadState::initial(Mode::Spmdized).with_renumbered(is_renumbered);
    outermost
        .with_regions(level, extent)
        .with_combined(is_combined)
}

/// Every thread's first call. False in a block that is no team.
#[inline(always)]
pub fn begin_kernel<G: Gpu>(position: ThreadState) -> bool {
    if facts::keeps_state() {
        position.store::<G>();
    }
    G::block_id(Axis::X) < facts::most_teams()
}

/// The size of the team of an outermost region whose clauses ask for that many `threads`.
#[inline(always)]
pub fn team_size<G: Gpu>(threads: Option<u32>) -> u32 {
    threads.map_or(block_size::<G>(), |threads| threads.min(block_size::<G>()))
}

/// What a thread goes back to after a region.
#[derive(Clone, Copy)]
pub struct Outer {
    /// Its state.
    pub state: ThreadState,
    /// Its control variables, if the state says that it has some.
    pub context: Context,
}

/// A member's first call in a region.
#[inline(always)]
pub fn enter_region<G: Gpu>(extent: Extent, is_combined: bool) -> Outer {
    let (mut state, mut context) = (ThreadState(0), None);
    if facts::keeps_state() {
        state = ThreadState::stored::<G>();
        context = Context::begin_implicit_task::<G>(state);
        state.enter(extent).with_combined(is_combined).store::<G>();
    }
    let context = context.unwrap_or_default();
    Outer { state, context }
}

/// A member's last call in a region.
#[inline(always)]
pub fn leave_region<G: Gpu>(outer: Outer) {
    tasks::await_region();
    if facts::keeps_state() {
        if outer.state.has_context() {
            outer.context.overwrite::<G>();
        }
        outer.state.store::<G>();
    }
}
