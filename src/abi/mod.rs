//! The entry points that clang, its optimizer and flang call. They only translate.
//!
//! They are those of release 22. [`clang_23`] has what the next one adds, and says whether it is in use.
//!
//! `linkage.txt` says how each is linked. Their safety contracts are the compiler's protocol:
//! pointers are those that the generated code passes, and threads arrive as OpenMP requires.
#![allow(clippy::missing_safety_doc)]

mod clang_23;
mod environment;
mod indirect;
mod invoke;
mod kernel;
mod loops;
mod memory;
mod ompx;
mod parallel;
mod reduction;
mod repairs;
mod routines;
mod step;
mod sync;
mod tasks;
mod text;

use core::ffi::c_char;

use crate::gpu::Native;
use crate::openmp::kernel::worker_state;
use crate::openmp::thread_state::ThreadState;

/// A construct's position in the source.
#[repr(C)]
struct Ident {
    _reserved_and_flags: [i32; 4],
    /// `;file;function;line;column;;`
    source: *const c_char,
}

/// The "global thread number", which the compiler only hands back to the runtime.
///
/// Ours carries the thread's state. Where the calls are inlined, the optimizer thereby knows the
/// state without following it through memory, and deletes the code for all other states.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Gtid(i32);

impl Gtid {
    /// Turns a worker's state into all ones. Every result of `__kmpc_target_init` then has the same
    /// low bits, so the optimizer's worker loop knows the state without knowing the role.
    const KEY: u32 = !worker_state().0 & ThreadState::MASK;
    /// Negative, so that the optimizer's worker loop takes it for a worker's number, and never -1.
    const TAG: u32 = 1 << 31;

    #[inline(always)]
    fn new(state: ThreadState) -> Self {
        Self((Self::TAG | (state.0 ^ Self::KEY)) as i32)
    }

    #[inline(always)]
    fn current() -> Self {
        Self::new(ThreadState::current::<Native>())
    }

    /// The caller's state. Code that makes up a number of its own gets it from memory.
    #[inline(always)]
    fn state(self) -> ThreadState {
        match ThreadState::known::<Native>().is_some() || self.0 < 0 {
            true => self.issued_state(),
            false => ThreadState::current::<Native>(),
        }
    }

    /// The caller's state, in a call that only a compiler makes, with a number that the runtime gave.
    #[inline(always)]
    fn issued_state(self) -> ThreadState {
        ThreadState::known::<Native>()
            .unwrap_or(ThreadState(self.0 as u32 & ThreadState::MASK ^ Self::KEY))
    }
}
