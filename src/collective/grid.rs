//! The reduction over a grid, in one launch.
//!
//! Each team leaves its total in a record, and the last to finish folds the records. As in a
//! [team's fold](super::fold), the order of combining depends on the launch size alone.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::fold::{Group, Operand, Shift, fold_each_warp, fold_gathered, warp_fold};
use crate::gpu::{Gpu, Scope};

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
    // SAFETY: all members are here, and each test is the same for the lanes that fold together.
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
    // SAFETY: all members are here, each with a value, and `announce` is their next barrier.
    unsafe {
        fold_holders::<G, T>(team, operand, team.size(), true);
        fold_totals::<G, T>(team, operand, tally, announce)
    }
}

/// As [`grid_fold`], where rank 0 has its team's total already.
///
/// # Safety
/// As for [`grid_fold`].
#[inline(always)]
pub unsafe fn fold_totals<G: Gpu, T: Group>(
    team: T,
    operand: &mut impl Recorded<T>,
    tally: Tally<'_>,
    announce: impl FnOnce(bool) -> bool,
) -> bool {
    let (rank, size) = (team.rank(), team.size());
    // SAFETY: rank 0 alone hands in.
    let is_last = rank == 0 && unsafe { tally.hand_in::<G, T>(operand) };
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
