//! Reductions over a warp, a team and a grid.
//!
//! They work in place on an [`Operand`] that they cannot look into, because that is all that
//! OpenMP's callbacks offer. The order of combining depends on the launch size alone, so results
//! repeat bit for bit. Lower ranks are on the left, so operators need not commute unless stated.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::gpu::{Gpu, LaneMask, MAX_BLOCK_WARPS, Scope};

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
}

/// An operand that can also be kept in numbered records in global memory.
pub trait Recorded<T: Group>: Operand<T> + Sized {
    /// Sets the record to the value.
    ///
    /// # Safety
    /// The record exists, and no other thread is using it.
    unsafe fn store(&mut self, record: u32);
    /// Combines the value into the record.
    ///
    /// # Safety
    /// As for [`Recorded::store`], and the record was set.
    unsafe fn combine_into(&mut self, record: u32);
    /// Sets the value to the record.
    ///
    /// # Safety
    /// The record was set, and no other thread is writing it.
    unsafe fn load(&mut self, record: u32);
    /// Combines the record into the value, on the right.
    ///
    /// # Safety
    /// As for [`Recorded::load`].
    unsafe fn combine_from(&mut self, record: u32);

    /// This same value with [`SHARED_RECORDS`] records in shared memory, if it can have them. Its
    /// operator must then commute.
    #[inline(always)]
    fn in_shared(&mut self) -> Option<Self> {
        None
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
        // SAFETY: the caller's promise.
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
    // SAFETY: the caller's promise.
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
unsafe fn fold_each_warp<G: Gpu, T: Group>(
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
unsafe fn fold_gathered<G: Gpu, T: Group>(team: T, operand: &mut impl Operand<T>, warps: u32) {
    let (rank, width) = (team.rank(), G::warp_size());
    // SAFETY: all members gather. With several warps the first is full, and all its lanes fold.
    unsafe {
        operand.gather(team, warps);
        if rank < width {
            partial_warp_fold::<G, T>(operand, rank, warps, width);
        }
    }
}

/// How many records [`Recorded::in_shared`] has.
pub const SHARED_RECORDS: u32 = 128;

/// Folds the values of the first `holders` members, who fill more than a warp, into the first
/// warp's. That takes one barrier however large a value is, and spares the other warps their shuffles.
///
/// # Safety
/// All members of `team` make this call together. The operand's records are the team's, and nothing
/// else uses them between the barriers before and after this call.
#[inline(always)]
unsafe fn fold_into_first_warp<G: Gpu, T: Group>(
    team: T,
    operand: &mut impl Recorded<T>,
    holders: u32,
    is_holder: bool,
) {
    let (rank, width) = (team.rank(), G::warp_size());
    let (mut records, mut record, mut has_record) = (holders, rank, is_holder);
    let mut distance = 1;
    // Neighbours pair up until there is a record for each value.
    while records > SHARED_RECORDS {
        G::keep_rolled();
        if is_holder {
            let lanes = width.min(holders - rank / width * width);
            // SAFETY: those are this warp's holders, and the trip count is the same for all.
            unsafe {
                operand.combine_shifted(Shift { lanes, distance }, rank + distance < holders)
            };
        }
        has_record &= record.is_multiple_of(2);
        (records, record, distance) = (records.div_ceil(2), record / 2, distance * 2);
    }
    // SAFETY: each record has one writer before the barrier and one reader after it.
    unsafe {
        if has_record {
            operand.store(record);
        }
        // CONVERGENCE: all members. Publishes the records within the team.
        team.sync();
        if rank < width {
            operand.load(rank);
            let mut record = rank + width;
            while record < records {
                G::keep_rolled();
                operand.combine_from(record);
                record += width;
            }
        }
    }
}

/// One team's view of a reduction over the grid.
#[derive(Clone, Copy, Debug)]
pub struct Tally<'a> {
    /// This team's number.
    pub team: u32,
    /// How many teams there are.
    pub teams: u32,
    /// How many records there are. With fewer than teams, team *t* adds to record *t* mod `records`
    /// after all earlier rounds of teams are done. The operator must then commute, and teams must be
    /// numbered in the order in which they start, or one could wait for a team that never gets to.
    pub records: u32,
    /// Counts the teams that are done. It is zero before the reduction, and again after it.
    pub finished: &'a AtomicU32,
}

impl Tally<'_> {
    /// Hands in the team's value, and tells whether it was the last one.
    ///
    /// # Safety
    /// One thread of each team calls this, once.
    #[inline(always)]
    unsafe fn hand_in<G: Gpu, T: Group>(self, operand: &mut impl Recorded<T>) -> bool {
        if self.team < self.records {
            // SAFETY: later rounds keep off the record until this team has been counted.
            unsafe { operand.store(self.team) };
        } else {
            let record = self.team % self.records;
            while self.finished.load(Relaxed) < self.team - record {
                G::pause();
            }
            // Acquires the record from the team of the round before.
            G::fence(Scope::Device);
            // SAFETY: earlier rounds are done with the record, and later ones wait for this team.
            unsafe { operand.combine_into(record) };
        }
        // Releases the record to whoever sees the count.
        G::fence(Scope::Device);
        let is_last = self.finished.fetch_add(1, Relaxed) == self.teams - 1;
        if is_last {
            // Acquires every team's record.
            G::fence(Scope::Device);
            self.finished.store(0, Relaxed);
        }
        is_last
    }
}

/// Folds the values of the first `holders` members into rank 0's.
///
/// # Safety
/// All members make this call together, with the same `holders`, and pass a barrier before the next.
#[inline(always)]
unsafe fn fold_holders<G: Gpu, T: Group>(
    team: T,
    operand: &mut impl Recorded<T>,
    holders: u32,
    is_holder: bool,
) {
    // SAFETY: the caller's promise.
    unsafe {
        if let Some(mut shared) = operand.in_shared() {
            let (rank, width) = (team.rank(), G::warp_size());
            if holders > width {
                fold_into_first_warp::<G, T>(team, &mut shared, holders, is_holder);
            }
            if rank < width && is_holder {
                warp_fold::<G, T>(operand, rank, holders.min(width));
            }
        } else if let Some(warps) = fold_each_warp::<G, T>(team, operand, holders, is_holder) {
            fold_gathered::<G, T>(team, operand, warps);
        }
    }
}

/// Folds the values of all teams. True for one thread of the grid, whose value is then the total.
///
/// `announce` is a barrier for `team` that tells every member whether any passed `true`.
///
/// # Safety
/// All members of every team make this call, together within a team, on the same records and count.
#[inline(always)]
pub unsafe fn grid_fold<G: Gpu, T: Group>(
    team: T,
    operand: &mut impl Recorded<T>,
    tally: Tally<'_>,
    announce: impl FnOnce(bool) -> bool,
) -> bool {
    let (rank, size) = (team.rank(), team.size());
    // SAFETY: all members are here, and rank 0 alone hands in.
    let is_last = unsafe {
        fold_holders::<G, T>(team, operand, size, true);
        rank == 0 && tally.hand_in::<G, T>(operand)
    };
    // CONVERGENCE: all members. Extends rank 0's view of the records to the rest of the last team.
    if !announce(is_last) {
        return false;
    }

    // A run of neighbouring records for each member keeps the order.
    let records = tally.records.min(tally.teams);
    // Its length is a power of two, which needs no division.
    let mut shift = 0;
    while size << shift < records {
        G::keep_rolled();
        shift += 1;
    }
    let first = rank << shift;
    // SAFETY: every team is done, so each of these records is set and nobody writes it.
    unsafe {
        let is_holder = first < records;
        if is_holder {
            operand.load(first);
            for record in first + 1..records.min(first + (1 << shift)) {
                G::keep_rolled();
                operand.combine_from(record);
            }
        }
        fold_holders::<G, T>(team, operand, ((records - 1) >> shift) + 1, is_holder);
    }
    rank == 0
}
