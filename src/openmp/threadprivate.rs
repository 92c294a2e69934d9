//! `threadprivate` variables. A copy is made at a thread's first use, and lasts as long as the program.

use core::ptr::{self, NonNull};
use core::sync::atomic::AtomicPtr;

use super::buckets::Buckets;
use super::memory::{align_up, inferred_alignment};
use super::team::{Team, team_number};
use super::thread_state::ThreadState;
use super::variables::device_state;
use crate::base::abort::abort;
use crate::base::heap::allocate_or_abort;
use crate::collective::fold::Group;
use crate::gpu::Gpu;

device_state! {
    static THREAD_COPIES: Buckets<ThreadCopy> = Buckets::new();
}

/// A copy's bytes follow this.
#[repr(C, align(16))]
struct ThreadCopy {
    /// The link that [`Buckets`] needs first.
    next: AtomicPtr<ThreadCopy>,
    original: *const u8,
    /// The team's number and the thread's number in the outermost region.
    owner: u64,
    /// The launch that used it last.
    launch: u64,
}

/// The copy of `original` that belongs to the caller in `state`. The original keeps the initial value.
///
/// # Safety
/// `original` is a variable of `bytes` that no thread writes.
pub unsafe fn of<G: Gpu>(state: ThreadState, original: *const u8, bytes: usize) -> *mut u8 {
    let thread = Team::<G>::at_level(state, 1).rank();
    // SAFETY: the caller vouches for the variable.
    unsafe { of_thread::<G>(state, thread, original, bytes) }
}

/// As [`of`], but the copy of the primary thread of the caller's innermost team.
///
/// # Safety
/// As for [`of`].
pub unsafe fn of_primary<G: Gpu>(state: ThreadState, original: *const u8, bytes: usize) -> *mut u8 {
    // A nested region's only thread is its primary one.
    let thread = Team::<G>::at_level(state, 1).rank() * u32::from(state.level() > 1);
    // SAFETY: the caller vouches for the variable.
    unsafe { of_thread::<G>(state, thread, original, bytes) }
}

/// The copy of that `thread` of the outermost region.
///
/// # Safety
/// As for [`of`].
unsafe fn of_thread<G: Gpu>(
    state: ThreadState,
    thread: u32,
    original: *const u8,
    bytes: usize,
) -> *mut u8 {
    let owner = u64::from(team_number::<G>(state)) << u32::BITS | u64::from(thread);
    let launch = G::launch_id();
    let alignment = inferred_alignment(bytes);
    let bytes_of =
        |copy: NonNull<ThreadCopy>| align_up(copy.as_ptr().wrapping_add(1).cast(), alignment);

    // SAFETY: copies are on the heap and never freed, and the list's lock guards their fields.
    THREAD_COPIES.with::<G, _>(owner ^ original as u64, |list| unsafe {
        let is_mine = |copy: &ThreadCopy| copy.original == original && copy.owner == owner;
        if let Some(mut copy) = list.nodes().find(|copy| is_mine(copy.as_ref())) {
            if G::COUNTS_LAUNCHES && copy.as_ref().launch > launch {
                abort!(
                    G,
                    "target regions that run at the same time use one threadprivate variable"
                );
            }
            copy.as_mut().launch = launch;
            return bytes_of(copy);
        }
        let room = size_of::<ThreadCopy>() + alignment + bytes;
        let copy = allocate_or_abort::<G>(room, c"a threadprivate variable").cast();
        let next = AtomicPtr::default();
        copy.write(ThreadCopy {
            next,
            original,
            owner,
            launch,
        });
        ptr::copy_nonoverlapping(original, bytes_of(copy), bytes);
        list.push(copy.as_ptr());
        bytes_of(copy)
    })
}
