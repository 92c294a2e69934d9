//! Explicit tasks.
//!
//! A task runs at once, on the thread that creates it, since what it captured may lie in that
//! thread's stack. The exception is a task that depends on a detached one whose event is still to
//! come. Those, and task reductions, are kept in a ledger that is empty in all other programs.

mod ledger;
pub mod reduction;
pub mod split;

use core::ptr::{self, NonNull};

pub use ledger::{
    Dependence, Event, await_children, await_dependences, begin_group, end_group, fulfill,
};

use super::context::Context;
use super::memory::{ALIGNMENT, stack};
use super::stop::{Checks, allocate_or_stop};
use crate::gpu::Gpu;

/// The compiler does not say how its part is aligned. This covers a cache line.
const MAX_ALIGNMENT: usize = 64;

/// Runs a part of a task, given the address of the compiler's part of it.
pub type Routine = unsafe fn(*mut u8);

/// How a task was created.
#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    /// Runs the body, or in an untied task its next part.
    pub body: Routine,
    /// Runs once after the body.
    pub finish: Option<Routine>,
    /// Whether a `final` clause holds.
    pub is_final: bool,
    /// The size of the compiler's part.
    pub bytes: usize,
}

/// The runtime's part of a task, which lies just before the compiler's.
#[repr(C, align(16))]
struct Header {
    recipe: Recipe,
    storage: *mut u8,
    is_on_heap: bool,
    is_running: bool,
    /// An untied task submits itself again to ask for its next part.
    has_next_part: bool,
    /// The context that it runs in, or while it runs the one that it interrupted.
    context: Context,
    entry: Option<Event>,
}

/// A task, by the address of the compiler's part.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Task(NonNull<u8>);

fn alignment(bytes: usize) -> usize {
    // A type's alignment is at most its size.
    match bytes < MAX_ALIGNMENT {
        true => ALIGNMENT,
        false => MAX_ALIGNMENT,
    }
}

fn storage_bytes(bytes: usize) -> usize {
    size_of::<Header>() + (alignment(bytes) - ALIGNMENT) + bytes
}

impl Task {
    /// A task that is yet to be submitted. A thread submits its newest first.
    pub fn new<G: Gpu>(recipe: Recipe) -> Self {
        // Only then can the task be deferred, and outlive its turn on the stack.
        let is_on_heap = ledger::may_be_open::<G>();
        let storage = match is_on_heap {
            true => allocate_or_stop::<G>(storage_bytes(recipe.bytes), c"a task").as_ptr(),
            false => stack::push::<G>(storage_bytes(recipe.bytes)),
        };
        let mask = alignment(recipe.bytes) - 1;
        let address = storage.map_addr(|start| (start + size_of::<Header>() + mask) & !mask);
        // SAFETY: the storage is new and not null, and has room for the header before the address.
        unsafe {
            let task = Self(NonNull::new_unchecked(address));
            task.header().write(Header {
                recipe,
                storage,
                is_on_heap,
                is_running: false,
                has_next_part: false,
                context: Context::current::<G>().of_explicit_task(recipe.is_final),
                entry: None,
            });
            task
        }
    }

    /// The compiler's part.
    pub fn address(self) -> *mut u8 {
        self.0.as_ptr()
    }

    fn header(self) -> *mut Header {
        self.address().cast::<Header>().wrapping_sub(1)
    }

    /// A new task whose compiler's part is a copy of this one's.
    ///
    /// # Safety
    /// This task has not been released.
    pub unsafe fn duplicate<G: Gpu>(self) -> Self {
        // SAFETY: both parts have the recipe's size.
        unsafe {
            let recipe = (*self.header()).recipe;
            let copy = Self::new::<G>(recipe);
            ptr::copy_nonoverlapping(self.address(), copy.address(), recipe.bytes);
            copy
        }
    }

    /// Makes the task's completion wait for the event too.
    ///
    /// # Safety
    /// The task has not been submitted.
    pub unsafe fn detach<G: Gpu>(self) -> Event {
        let event = ledger::open_detached::<G>();
        // SAFETY: only the creator has the task so far.
        unsafe { (*self.header()).entry = Some(event) };
        event
    }

    /// Runs the task once its predecessors are complete, which is nearly always now, and releases it.
    ///
    /// # Safety
    /// The task is the caller's newest and ready to run, or it is the untied one that is running.
    pub unsafe fn submit<G: Gpu>(
        self,
        dependences: impl ExactSizeIterator<Item = Dependence> + Clone,
    ) {
        let header = self.header();
        // SAFETY: the caller's promise. The ledger takes over a task that it defers.
        unsafe {
            if (*header).is_running {
                (*header).has_next_part = true;
                return;
            }
            let has_predecessors = dependences.len() != 0 && (*header).is_on_heap;
            // A final task's children are included in it, so they cannot be put off.
            if has_predecessors && Context::current::<G>().is_final() {
                ledger::await_dependences::<G>(dependences.clone());
            }
            let is_recorded = has_predecessors || (*header).entry.is_some();
            if !(is_recorded && ledger::defer::<G>(self, dependences)) {
                self.run::<G>();
            }
        }
    }

    /// # Safety
    /// The task is the caller's to run and release.
    unsafe fn run<G: Gpu>(self) {
        // SAFETY: the caller's promise.
        unsafe {
            if let Some(entry) = self.run_body::<G>() {
                ledger::end_body::<G>(entry);
            }
        }
    }

    /// Runs and releases the task, and gives its entry in the ledger, if it has one.
    ///
    /// # Safety
    /// As for [`Task::run`].
    #[inline(never)]
    unsafe fn run_body<G: Gpu>(self) -> Option<Event> {
        // SAFETY: the caller's promise.
        unsafe {
            self.begin::<G>();
            (*self.header()).has_next_part = true;
            self.wind_up::<G>()
        }
    }

    /// Makes the task current, for a caller that runs its body itself.
    ///
    /// # Safety
    /// The task is the caller's newest, and [`Task::end`] follows.
    pub unsafe fn begin<G: Gpu>(self) {
        // SAFETY: only the caller has the task.
        let header = unsafe { &mut *self.header() };
        let interrupted = Context::current::<G>();
        header.context.adopt::<G>();
        (header.context, header.is_running) = (interrupted, true);
    }

    /// Ends and releases a task that was made current with [`Task::begin`].
    ///
    /// # Safety
    /// Its body has returned.
    pub unsafe fn end<G: Gpu>(self) {
        // SAFETY: the caller's promise.
        unsafe {
            if let Some(entry) = self.wind_up::<G>() {
                ledger::end_body::<G>(entry);
            }
        }
    }

    /// # Safety
    /// The task is current, and no part of it is running.
    #[inline(always)]
    unsafe fn wind_up<G: Gpu>(self) -> Option<Event> {
        let header = self.header();
        // SAFETY: only the caller has the task. No reference to the header lives while the body runs.
        unsafe {
            while ptr::replace(&raw mut (*header).has_next_part, false) {
                ((*header).recipe.body)(self.address());
            }
            (*header)
                .recipe
                .finish
                .inspect(|finish| finish(self.address()));
            ledger::disown_children::<G>();
            (*header).context.adopt::<G>();
            let entry = (*header).entry;
            self.release::<G>();
            entry
        }
    }

    /// Releases a task that only served as a pattern for others.
    ///
    /// # Safety
    /// The task is the caller's newest, and has not been submitted.
    pub unsafe fn discard<G: Gpu>(self) {
        // SAFETY: the caller's promise.
        unsafe {
            (*self.header())
                .recipe
                .finish
                .inspect(|finish| finish(self.address()));
            self.release::<G>();
        }
    }

    /// # Safety
    /// The task is not used again. Unless it is on the heap, it is the caller's newest.
    unsafe fn release<G: Gpu>(self) {
        // SAFETY: the caller's promise, and the header says where the storage came from.
        unsafe {
            let header = self.header().read();
            match header.is_on_heap {
                true => G::free(header.storage),
                false => stack::pop::<G>(
                    header.storage,
                    storage_bytes(header.recipe.bytes),
                    Checks::Off,
                ),
            }
        }
    }

    /// Whether anything that the task captured might point into its creator's stack.
    ///
    /// # Safety
    /// The task has not been released, and is not running.
    unsafe fn is_tied_to_stack<G: Gpu>(self) -> bool {
        // SAFETY: the words are in the compiler's part.
        unsafe {
            let words = self.address().cast::<*const u8>();
            let count = (*self.header()).recipe.bytes / size_of::<usize>();
            (0..count).any(|index| G::is_private(words.add(index).read_volatile()))
        }
    }
}

/// Submits a task that does nothing but have these `dependences`.
pub fn submit_empty<G: Gpu>(dependences: impl ExactSizeIterator<Item = Dependence> + Clone) {
    let recipe = Recipe {
        body: |_| (),
        finish: None,
        is_final: false,
        bytes: 0,
    };
    // SAFETY: the task is the caller's newest, and needs no filling in.
    unsafe { Task::new::<G>(recipe).submit::<G>(dependences) }
}
