//! The current task's control variables, and what kind of task it is, in one word for each thread.
//!
//! The word is set only once a thread changes something, so kernels that never do have no such array.

use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use super::field::Field;
use super::intern::{self, NAME_BITS};
use super::loops::{Chunking, Schedule};
use super::team::main_thread;
use super::thread_state::{Extent, Mode, ThreadState};
use super::variables::{shared_state, thread};
use crate::gpu::Gpu;

shared_state! {
    static CONTEXTS: PerThread<u32>;
    /// The address of `CONTEXTS`. Readers go through it, so that only writers name the array.
    static CONTEXTS_ADDRESS: PerTeam<AtomicPtr<u32>>;
}

// The context's word. Zero is the initial value of every field.
const THREADS: Field = Field::first(11);
const FORBIDS_ACTIVE: Field = THREADS.then(1);
const IS_FINAL: Field = FORBIDS_ACTIVE.then(1);
const TASK_DEPTH: Field = IS_FINAL.then(5);
const SETTINGS_NAME: Field = TASK_DEPTH.then(NAME_BITS);

// The interned word that `SETTINGS_NAME` names.
const CHUNK: Field = Field::first(31);
const CHUNKING: Field = CHUNK.then(2);
const IS_MONOTONIC: Field = CHUNKING.then(1);
const IS_DYNAMIC: Field = IS_MONOTONIC.then(1);
const DEVICE_NAME: Field = IS_DYNAMIC.then(NAME_BITS);
const ALLOCATOR_NAME: Field = DEVICE_NAME.then(NAME_BITS);

/// A task's control variables, and what kind of task it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Context(pub u32);

impl Context {
    /// The context of the calling thread's task.
    #[inline(always)]
    pub fn current<G: Gpu>() -> Self {
        let state = ThreadState::current::<G>();
        let is_worker = state.has_mode(Mode::Generic) && state.outer_extent() != Extent::Alone;
        // Workers inherit by looking at the main thread, so a fork has nothing to copy.
        let inherited = || {
            let main = main_thread::<G>();
            (is_worker && ThreadState::of_waiting::<G>(main).has_context())
                .then(|| Self::of_thread::<G>(main).of_implicit_task())
        };
        Self::own::<G>(state).or_else(inherited).unwrap_or_default()
    }

    /// The calling thread's word, if its `state` says that it is set.
    #[inline(always)]
    pub(super) fn own<G: Gpu>(state: ThreadState) -> Option<Self> {
        if !state.has_context() {
            return None;
        }
        core::hint::cold_path();
        Some(Self::of_thread::<G>(thread::<G>()))
    }

    #[inline(always)]
    fn slot<G: Gpu>(thread: u32) -> *mut u32 {
        let contexts = CONTEXTS_ADDRESS.get::<G>().load(Relaxed);
        contexts.wrapping_add(thread as usize)
    }

    #[inline(always)]
    fn of_thread<G: Gpu>(thread: u32) -> Self {
        // SAFETY: `adopt` has set the address and the slot, whose owner is the caller or is waiting.
        Self(unsafe { Self::slot::<G>(thread).read_volatile() })
    }

    /// Replaces the calling thread's word, which [`Context::own`] has found set.
    #[inline(always)]
    pub(super) fn overwrite<G: Gpu>(self) {
        // SAFETY: `adopt` has set the address, and only the caller writes its slot.
        unsafe { Self::slot::<G>(thread::<G>()).write_volatile(self.0) }
    }

    /// Gives a thread in `state` the context of a region's implicit task. Gives the one to go back
    /// to, if it had one.
    #[inline(always)]
    pub(super) fn begin_implicit_task<G: Gpu>(state: ThreadState) -> Option<Self> {
        Self::own::<G>(state).inspect(|outer| outer.of_implicit_task().overwrite::<G>())
    }

    /// Makes this the context of the calling thread's task.
    pub fn adopt<G: Gpu>(self) {
        let contexts = CONTEXTS.of::<G>(0);
        CONTEXTS_ADDRESS.get::<G>().store(contexts, Relaxed);
        self.overwrite::<G>();
        let state = ThreadState::current::<G>();
        state.with_context(true).set::<G>();
    }

    #[inline(always)]
    fn get(self, field: Field) -> u32 {
        field.of(self.0.into()) as u32
    }

    #[inline(always)]
    fn with(self, field: Field, value: u32) -> Self {
        Self(field.set(self.0.into(), value.into()) as u32)
    }

    fn settings(self) -> u64 {
        intern::value(self.get(SETTINGS_NAME).into())
    }

    fn with_settings<G: Gpu>(self, settings: u64) -> Self {
        self.with(SETTINGS_NAME, intern::name::<G>(settings))
    }

    /// The context in which a region that is opened here starts.
    #[inline(always)]
    pub(super) fn of_implicit_task(self) -> Self {
        self.with(TASK_DEPTH, 0).with(IS_FINAL, 0)
    }

    /// The context in which a task that is created here starts.
    pub(super) fn of_explicit_task(self, is_final: bool) -> Self {
        let depth = self.task_depth() % TASK_DEPTH.max() as u32 + 1;
        self.with(TASK_DEPTH, depth)
            .with(IS_FINAL, (is_final || self.is_final()).into())
    }

    /// Zero in an implicit task. Otherwise it differs from that of the task's near ancestors.
    pub fn task_depth(self) -> u32 {
        self.get(TASK_DEPTH)
    }

    /// Whether the task is final.
    pub fn is_final(self) -> bool {
        self.get(IS_FINAL) != 0
    }

    /// The threads that a region wants, given those that its clauses ask for.
    #[inline(always)]
    pub(super) fn team_size(self, clause: Option<u32>) -> Option<u32> {
        match self.allows_active() {
            true => clause.or(self.threads()),
            false => Some(1),
        }
    }

    /// *nthreads-var*, if it was set.
    #[inline(always)]
    pub fn threads(self) -> Option<u32> {
        Some(self.get(THREADS)).filter(|&threads| threads != 0)
    }

    /// Sets *nthreads-var*, up to a limit that is above any block's size.
    pub fn with_threads(self, threads: u32) -> Self {
        self.with(THREADS, threads)
    }

    /// Whether *max-active-levels-var* is 1, not 0.
    #[inline(always)]
    pub fn allows_active(self) -> bool {
        self.get(FORBIDS_ACTIVE) == 0
    }

    /// Sets *max-active-levels-var* to 1 or 0.
    pub fn with_active(self, is_allowed: bool) -> Self {
        self.with(FORBIDS_ACTIVE, (!is_allowed).into())
    }

    /// *dyn-var*. A team is never smaller for it.
    pub fn is_dynamic(self) -> bool {
        IS_DYNAMIC.of(self.settings()) != 0
    }

    /// Sets *dyn-var*.
    pub fn with_dynamic<G: Gpu>(self, is_dynamic: bool) -> Self {
        self.with_settings::<G>(IS_DYNAMIC.set(self.settings(), is_dynamic.into()))
    }

    /// *run-sched-var*, and whether it has the `monotonic` modifier.
    pub fn schedule(self) -> (Schedule<u32>, bool) {
        let settings = self.settings();
        let chunking = match CHUNKING.of(settings) {
            0 => Chunking::Dynamic,
            1 => Chunking::Static,
            2 => Chunking::Guided,
            _ => Chunking::Auto,
        };
        let chunk = Some(CHUNK.of(settings) as u32).filter(|&chunk| chunk != 0);
        (Schedule { chunking, chunk }, IS_MONOTONIC.of(settings) != 0)
    }

    /// Sets *run-sched-var*.
    pub fn with_schedule<G: Gpu>(self, schedule: Schedule<u32>, is_monotonic: bool) -> Self {
        let settings = CHUNKING.set(self.settings(), schedule.chunking as u64);
        let settings = CHUNK.set(settings, schedule.chunk.unwrap_or(0).into());
        self.with_settings::<G>(IS_MONOTONIC.set(settings, is_monotonic.into()))
    }

    /// *default-device-var*, if it was set.
    pub fn device(self) -> Option<i32> {
        let word = intern::value(DEVICE_NAME.of(self.settings()));
        (word != 0).then_some(word as i32)
    }

    /// Sets *default-device-var*.
    pub fn with_device<G: Gpu>(self, device: i32) -> Self {
        // The high bit keeps device 0 apart from "not set".
        let name = intern::name::<G>(1 << u32::BITS | u64::from(device as u32));
        self.with_settings::<G>(DEVICE_NAME.set(self.settings(), name.into()))
    }

    /// The handle in *def-allocator-var*, or zero if it was not set.
    pub fn allocator(self) -> u64 {
        intern::value(ALLOCATOR_NAME.of(self.settings()))
    }

    /// Sets *def-allocator-var*.
    pub fn with_allocator<G: Gpu>(self, handle: u64) -> Self {
        let name = intern::name::<G>(handle);
        self.with_settings::<G>(ALLOCATOR_NAME.set(self.settings(), name.into()))
    }
}
