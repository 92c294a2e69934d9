//! `copyprivate`: one thread's values go to the same variables of the rest of its team.
//!
//! The variables mostly lie in the source's stack, which no other thread can read. The source
//! therefore assigns them to a staging block in global memory, and the others assign from there.
//!
//! The compiler gives their addresses and a function that assigns them, but not their sizes. A
//! variable ends before the next object in the stack begins, though, and that bounds its size.

use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use core::{ptr, slice};

use super::memory::{ALIGNMENT, align_up, inferred_alignment, slab};
use super::team::Team;
use super::thread_state::Extent;
use super::variables::shared_state;
use crate::gpu::Gpu;

shared_state! {
    /// Where the team can find the source's values.
    static SOURCE: PerTeam<AtomicPtr<u8>>;
}

/// Gives every member's `variables` the values that the source's have. `assign` takes two lists of
/// addresses, the destination's first.
///
/// # Safety
/// All members of `team` reach this very call, and exactly one is the source.
pub unsafe fn broadcast<G: Gpu>(
    team: Team<G>,
    variables: &[*mut u8],
    is_source: bool,
    assign: impl Fn(*const *mut u8, *const *mut u8),
) {
    if team.extent == Extent::Alone {
        return;
    }
    let staging = is_source.then(|| Staging::new::<G>(variables));
    let list = staging.map(|staging| staging.list);
    list.inspect(|&list| assign(list, variables.as_ptr()));
    // SAFETY: the caller's promise, and the staging block is in global memory.
    unsafe {
        offer(team, list.map(|it| it.cast()), |list| {
            assign(variables.as_ptr(), list.cast())
        })
    };
    if let Some(Staging { list, bytes }) = staging {
        // SAFETY: the list starts the block, which every member has finished reading.
        unsafe { slab::free::<G>(list.cast(), bytes) };
    }
}

/// Has each member but the source `read` at the address that the source gives.
///
/// # Safety
/// All members of `team` reach this very call. Exactly one has a `source`, which all can reach.
#[inline(always)]
pub unsafe fn offer<G: Gpu>(team: Team<G>, source: Option<*mut u8>, read: impl FnOnce(*mut u8)) {
    if team.extent == Extent::Alone {
        return;
    }
    source.inspect(|&address| SOURCE.get::<G>().store(address, Relaxed));
    // SAFETY: the caller promises that all members are here.
    // CONVERGENCE: all members. Publishes the values.
    unsafe { team.barrier() };
    if source.is_none() {
        read(SOURCE.published::<G>());
    }
    // SAFETY: no member has left since the first barrier.
    // CONVERGENCE: all members. The construct's own barrier, which also ends the reads.
    unsafe { team.barrier() };
}

/// A block with a list of addresses that the team can reach, and then room for the stack variables.
#[derive(Clone, Copy)]
struct Staging {
    list: *mut *mut u8,
    bytes: usize,
}

impl Staging {
    /// Not inlined, so that its frame lies beyond the variables in a stack that grows upwards.
    #[inline(never)]
    fn new<G: Gpu>(variables: &[*mut u8]) -> Self {
        let local = 0u8;
        let landmarks = [ptr::from_ref(&local), variables.as_ptr().cast()];
        let room_for = |variable: *mut u8| match G::is_private(variable) {
            true => {
                let others = variables.iter().map(|other| other.cast_const());
                let bound = size_bound::<G>(variable, others.chain(landmarks));
                bound.next_multiple_of(ALIGNMENT) + inferred_alignment(variable.addr()) - ALIGNMENT
            }
            false => 0,
        };

        let list_bytes = size_of_val(variables).next_multiple_of(ALIGNMENT);
        let rooms = variables.iter().map(|&variable| room_for(variable));
        let bytes = list_bytes + rooms.sum::<usize>();
        let block = slab::allocate::<G>(bytes, c"copyprivate").as_ptr();
        // A class's assignment may read its destination, and zeros are the likeliest valid object.
        for offset in (0..bytes / ALIGNMENT).map(|unit| unit * ALIGNMENT) {
            // SAFETY: the block is new, and its size and start are multiples of the alignment.
            // A plain store would turn into a `memset`, which the back end does byte by byte.
            unsafe { block.add(offset).cast::<u128>().write_volatile(0) };
        }

        // SAFETY: the block starts with room for the list, and zeros are valid pointers.
        let list = unsafe { slice::from_raw_parts_mut(block.cast::<*mut u8>(), variables.len()) };
        let mut room = block.wrapping_add(list_bytes);
        for (entry, &variable) in list.iter_mut().zip(variables) {
            *entry = match G::is_private(variable) {
                true => align_up(room, inferred_alignment(variable.addr())),
                false => variable,
            };
            room = room.wrapping_add(room_for(variable));
        }
        let list = list.as_mut_ptr();
        Self { list, bytes }
    }
}

/// The most bytes that a `variable` in the caller's stack can have, given where `others` begin.
#[inline(always)]
fn size_bound<G: Gpu>(variable: *const u8, others: impl Iterator<Item = *const u8>) -> usize {
    let above = others.filter(|&other| other > variable);
    let distances = above.map(|other| other.addr() - variable.addr());
    distances.fold(G::stack_bytes_above(variable), usize::min)
}
