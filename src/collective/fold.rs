//! Reductions over a warp and a team.
//!
//! They work in place on an [`Operand`] that they cannot look into, because that is all that
//! OpenMP's callbacks offer. The order of combining depends on the launch size alone, so results
//! repeat bit for bit. Lower ranks are on the left, so operators need not commute.

use crate::gpu::{Gpu, LaneMask, MAX_BLOCK_WARPS};

/// The threads 0 to `size` − 1 of a block, or one thread by itself.
pub trait Group: Copy {
    /// The caller's number. Unless it is alone, that also gives its warp and lane.
    fn rank(self) -> u32;
    /// How many members there are.
    fn size(self) -> u32;
    /// Waits for all members and orders memory among them.
    ///
    /// # Safety
    /// All members reach this very call.
    unsafe fn sync(self);
}

/// A value that can move between the threads of `T` and be combined with another.
pub trait Operand<T: Group> {
    /// Fetches the value that `shift` names, and if `is_wanted` combines it in, on the right.
    ///
    /// # Safety
    /// The lanes of `shift` make this call together.
    unsafe fn combine_shifted(&mut self, shift: Shift, is_wanted: bool);

    /// Passes each word of the value through [`gather_word`].
    ///
    /// # Safety
    /// All members of `team` make this call together.
    unsafe fn gather(&mut self, team: T, warps: u32);

    /// Folds the values of lane 0 of the first `warps` warps into rank 0's, if the operand has a
    /// cheaper way than to gather them. False if it has none.
    ///
    /// # Safety
    /// All members of `team` make this call together.
    #[inline(always)]
    unsafe fn fold_warps(&mut self, _team: T, _warps: u32) -> bool {
        false
    }
}

/// A move in which each of a warp's first `lanes` lanes reads from the one `distance` places higher.
#[derive(Clone, Copy, Debug)]
pub struct Shift {
    /// How many lanes take part.
    pub lanes: u32,
    /// How far away the source is.
    pub distance: u32,
}

impl Shift {
    /// Moves one word. A lane whose source does not take part gets nothing of meaning.
    ///
    /// # Safety
    /// The shift's lanes make this call together.
    #[inline]
    pub unsafe fn word<G: Gpu>(self, word: u32) -> u32 {
        // SAFETY: the mask names the lanes that the caller vouches for.
        unsafe { G::shuffle_down(G::Lanes::first(self.lanes), word, self.distance) }
    }

    /// As [`Shift::word`], for 64 bits.
    ///
    /// # Safety
    /// As for [`Shift::word`].
    #[inline]
    pub unsafe fn wide_word<G: Gpu>(self, word: u64) -> u64 {
        // SAFETY: the shift's lanes are here, and each moves both halves.
        G::map_halves(word, |half| unsafe { self.word::<G>(half) })
    }
}

/// The shared memory that [`gather_word`] borrows.
pub type GatherScratch = [u64; MAX_BLOCK_WARPS];

/// Gives rank *w* the `word` of lane 0 of warp *w*, for *w* below `warps`. The others keep theirs.
///
/// # Safety
/// All members of `team` make this call together, with the same `warps` and the same `scratch` in
/// shared memory, which nothing else is using. It is free again on return.
#[inline]
pub unsafe fn gather_word<G: Gpu>(
    team: impl Group,
    warps: u32,
    scratch: *mut GatherScratch,
    mut word: u64,
) -> u64 {
    let (rank, slots) = (team.rank(), scratch.cast::<u64>());
    // SAFETY: each slot has one writer before the first barrier and one reader after it.
    unsafe {
        if rank.is_multiple_of(G::warp_size()) {
            slots
                .add((rank / G::warp_size()) as usize)
                .write_volatile(word);
        }
        // CONVERGENCE: all members. Publishes the slots within the team.
        team.sync();
        if rank < warps {
            word = slots.add(rank as usize).read_volatile();
        }
        // CONVERGENCE: all members. Keeps the next word out of a slot that is still being read.
        team.sync();
    }
    word
}

/// Folds the values of a warp's first `lanes` lanes into lane 0's. The others' lose their meaning.
///
/// # Safety
/// Exactly those lanes make this call, together. `lane` is the caller's.
#[inline(always)]
pub unsafe fn warp_fold<G: Gpu, T: Group>(operand: &mut impl Operand<T>, lane: u32, lanes: u32) {
    // SAFETY: the lanes agree on their number, so they take the same branch.
    unsafe {
        match lanes == G::warp_size() {
            true => full_warp_fold::<G, T>(operand),
            false => partial_warp_fold::<G, T>(operand, lane, lanes, lanes),
        }
    }
}

/// # Safety
/// All lanes of the warp make this call together.
#[inline(always)]
unsafe fn full_warp_fold<G: Gpu, T: Group>(operand: &mut impl Operand<T>) {
    // Lanes past the end combine with themselves, which saves a test and never reaches lane 0.
    // The steps are written out because link-time optimization leaves large ones in a loop.
    macro_rules! steps {
        ($($distance:literal)*) => {$(
            let (lanes, distance) = (G::warp_size(), $distance);
            if distance < lanes {
                // SAFETY: the test is the same for the whole warp.
                unsafe { operand.combine_shifted(Shift { lanes, distance }, true) };
            }
        )*};
    }
    steps!(1 2 4 8 16 32);
}

/// Folds the values of the first `holders` lanes.
///
/// # Safety
/// Exactly the first `lanes` lanes make this call, together. `lane` is the caller's.
#[inline(always)]
unsafe fn partial_warp_fold<G: Gpu, T: Group>(
    operand: &mut impl Operand<T>,
    lane: u32,
    holders: u32,
    lanes: u32,
) {
    // Growing distances join neighbouring runs, which is what preserves the order.
    let mut distance = 1;
    while distance < holders {
        G::keep_rolled();
        // SAFETY: the trip count is the same for all these lanes, and those with no source come too.
        unsafe { operand.combine_shifted(Shift { lanes, distance }, lane + distance < holders) };
        distance *= 2;
    }
}

/// Folds the values of all members into rank 0's. The others' lose their meaning.
///
/// # Safety
/// All members of `team` make this call together.
#[inline(always)]
pub unsafe fn team_fold<G: Gpu, T: Group>(team: T, operand: &mut impl Operand<T>) {
    // SAFETY: all members are here, and each holds a value.
    unsafe {
        if let Some(warps) = fold_each_warp::<G, T>(team, operand, team.size(), true) {
            fold_gathered::<G, T>(team, operand, warps);
        }
    }
}

/// Folds the values of the first `holders` members within their warps. Gives the number of those
/// warps, if there are several.
///
/// # Safety
/// The members of each warp make this call together, with the same `holders`, from 1 to the size.
#[inline(always)]
pub(super) unsafe fn fold_each_warp<G: Gpu, T: Group>(
    team: T,
    operand: &mut impl Operand<T>,
    holders: u32,
    is_holder: bool,
) -> Option<u32> {
    let (rank, width) = (team.rank(), G::warp_size());
    // SAFETY: the holders are a warp's first lanes, and all of those take the same branch.
    unsafe {
        if rank | (width - 1) < holders {
            full_warp_fold::<G, T>(operand);
        } else if is_holder {
            // Few launches get here, so the others should not hold registers for it.
            let (lane, lanes) = (
                G::computed_here(rank) % width,
                G::computed_here(holders) % width,
            );
            partial_warp_fold::<G, T>(operand, lane, lanes, lanes);
        }
    }
    (holders > width).then(|| (holders - 1) / width + 1)
}

/// Folds the values of lane 0 of the first `warps` warps, which are several, into rank 0's.
///
/// # Safety
/// All members of `team` make this call together.
#[inline(always)]
pub(super) unsafe fn fold_gathered<G: Gpu, T: Group>(
    team: T,
    operand: &mut impl Operand<T>,
    warps: u32,
) {
    let (rank, width) = (team.rank(), G::warp_size());
    // SAFETY: all members gather. With several warps the first is full, and all its lanes fold.
    unsafe {
        if operand.fold_warps(team, warps) {
            return;
        }
        operand.gather(team, warps);
        if rank < width {
            partial_warp_fold::<G, T>(operand, rank, warps, width);
        }
    }
}
