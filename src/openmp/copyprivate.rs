//! `copyprivate`, whose variables mostly lie in stacks that no other thread can read.
//!
//! Their sizes are not known, but a stack's is bounded. The source assigns them to a mirror of its
//! stack in global memory, and the others assign from there.

use core::slice;
use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use super::lock::Mutex;
use super::memory::stack;
use super::place::{Extent, Place};
use super::state::{device_state, shared_state};
use super::stop::{Checks, allocate_or_stop};
use super::team::Team;
use crate::collective::fold::Group;
use crate::gpu::Gpu;

/// The largest stack that a thread can have.
const STACK_BYTES: usize = 512 * 1024;
/// The mirror keeps each variable's alignment up to this.
const ALIGNMENT: usize = 256;
const MIRROR_WORDS: usize = (STACK_BYTES + 2 * ALIGNMENT) / size_of::<u128>();

device_state! {
    static MIRROR_LOCK: Mutex = Mutex::new();
    /// Allocated at the first use. A team holds the lock while it uses it.
    static MIRROR: AtomicPtr<u128> = AtomicPtr::new(core::ptr::null_mut());
}

shared_state! {
    /// Where the source's values can be read.
    static SOURCE_LIST: PerTeam<AtomicPtr<*mut u8>>;
}

/// Gives every member's `variables` the values that the source's have. `assign` takes two lists of
/// addresses, the destination's first.
///
/// # Safety
/// All members of the team at `place` reach this very call, and exactly one is the source.
pub unsafe fn broadcast<G: Gpu>(
    place: Place,
    variables: &[*mut u8],
    is_source: bool,
    assign: impl Fn(*const *mut u8, *const *mut u8),
) {
    let team = Team::<G>::innermost(place);
    if team.extent == Extent::Alone {
        return;
    }
    // SAFETY: all members pass the same barriers, which keep the phases apart.
    unsafe {
        // CONVERGENCE: all members. The lock is then never held while the program's code runs.
        team.barrier();
        if is_source {
            MIRROR_LOCK.lock::<G>();
            if MIRROR.load(Relaxed).is_null() {
                let bytes = MIRROR_WORDS * size_of::<u128>();
                MIRROR.store(
                    allocate_or_stop::<G>(bytes, c"copyprivate").as_ptr().cast(),
                    Relaxed,
                );
            }
        }
        // CONVERGENCE: all members. The mirror is now the team's.
        team.barrier();
        // A class's assignment may read its destination, and zeros are the likeliest valid object.
        let mirror = MIRROR.load(Relaxed);
        // `step_by` would divide in 16 bits, which AMD's back end cannot do at -O0.
        let (mut word, step) = (team.rank() as usize, team.size() as usize);
        while word < MIRROR_WORDS {
            mirror.add(word).write(0);
            word += step;
        }
        // CONVERGENCE: all members. Hands the cleared mirror to the source.
        team.barrier();
        if is_source {
            let list = stack::push::<G>(size_of_val(variables)).cast::<*mut u8>();
            reflect::<G>(
                variables,
                mirror.cast(),
                slice::from_raw_parts_mut(list, variables.len()),
            );
            assign(list, variables.as_ptr());
            SOURCE_LIST.get::<G>().store(list, Relaxed);
        }
        // CONVERGENCE: all members. Publishes the values.
        team.barrier();
        let list = SOURCE_LIST.get::<G>().load(Relaxed);
        if !is_source {
            assign(variables.as_ptr(), list);
        }
        // CONVERGENCE: all members. The construct's own barrier, after which the mirror is unused.
        team.barrier();
        if is_source {
            stack::pop::<G>(list.cast(), size_of_val(variables), Checks::Off);
            MIRROR_LOCK.unlock::<G>();
        }
    }
}

/// Fills `list` with an address that the team can reach for each of `variables`.
fn reflect<G: Gpu>(variables: &[*mut u8], mirror: *mut u8, list: &mut [*mut u8]) {
    let private = variables
        .iter()
        .filter(|&&variable| G::is_private(variable));
    let lowest = private.map(|variable| variable.addr()).min().unwrap_or(0) & !(ALIGNMENT - 1);
    let mirror = mirror.map_addr(|mirror| mirror.next_multiple_of(ALIGNMENT));
    for (entry, &variable) in list.iter_mut().zip(variables) {
        *entry = match G::is_private(variable) {
            true => mirror.wrapping_add(variable.addr() - lowest),
            false => variable,
        };
    }
}
