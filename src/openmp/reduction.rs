//! Reductions over a team and over the league.

use core::ffi::c_void;
use core::hint::select_unpredictable;
use core::sync::atomic::{AtomicPtr, AtomicU32, Ordering::Relaxed};

use super::team::{self, Team, league_size};
use super::thread_state::{Extent, Mode, ThreadState};
use super::variables::shared_state;
use crate::collective::fold::{self, GatherScratch, Group, Operand};
use crate::collective::grid::{Recorded, SHARED_RECORDS, Tally, fold_totals, grid_fold};
use crate::gpu::{Axis, Gpu};

shared_state! {
    static ENVIRONMENT: PerTeam<AtomicPtr<c_void>>;
    static GATHER_SCRATCH: PerTeam<GatherScratch>;
    static NARROW_RECORDS: PerTeam<[u64; SHARED_RECORDS as usize]>;
    static WIDE_RECORDS: PerTeam<[WideRecord; SHARED_RECORDS as usize]>;
}

/// Room for four variables of eight bytes.
#[repr(C, align(32))]
struct WideRecord([u8; 32]);

/// Shared memory for [`SHARED_RECORDS`] records of up to `bytes`, unless they are too large.
#[inline(always)]
pub fn shared_records<G: Gpu>(bytes: usize) -> Option<*mut u8> {
    if bytes <= size_of::<u64>() {
        return Some(NARROW_RECORDS.address::<G>().cast());
    }
    (bytes <= size_of::<WideRecord>()).then(|| WIDE_RECORDS.address::<G>().cast())
}

/// What the host provides for a kernel with a reduction over its teams.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    /// The host's description of the launch, which only the entry points look into.
    pub environment: *mut c_void,
    /// Zero when the kernel starts.
    pub started_teams: &'static AtomicU32,
    /// How many records there are.
    pub records: u32,
}

/// Chooses the team's number. One of its threads calls this as the kernel starts.
///
/// Teams that share a record must add to it in a fixed order for the result to repeat, and none may
/// wait for one that has not started. Numbering them as they start satisfies both.
#[inline(always)]
pub fn enrol<G: Gpu>(launch: Launch) -> u32 {
    keep_environment::<G>(launch.environment);
    // A block past the league's last is no team, and takes no number.
    match league_size::<G>() > launch.records.max(G::block_id(Axis::X)) {
        true => launch.started_teams.fetch_add(1, Relaxed),
        false => G::block_id(Axis::X),
    }
}

/// Whether the league can be reduced through the records of `launch`: no teams share one, or they
/// were numbered as they started.
#[inline(always)]
pub fn can_do_with<G: Gpu>(launch: Launch) -> bool {
    league_size::<G>() <= launch.records || launch.started_teams.load(Relaxed) != 0
}

/// Sets what [`environment`] gives to the caller, and after a barrier to its team.
#[inline(always)]
pub fn keep_environment<G: Gpu>(environment: *mut c_void) {
    ENVIRONMENT.get::<G>().store(environment, Relaxed);
}

/// The host's description of the running kernel's launch.
#[inline(always)]
pub fn environment<G: Gpu>() -> *mut c_void {
    ENVIRONMENT.get::<G>().load(Relaxed)
}

/// [`fold::gather_word`] on the runtime's scratch.
///
/// # Safety
/// All members of `team` make this call together, with the same `warps`.
#[inline(always)]
pub unsafe fn gather_word<G: Gpu>(team: Team<G>, warps: u32, word: u64) -> u64 {
    // SAFETY: only one team of a block has several warps, and this call is the scratch's only user.
    unsafe { fold::gather_word::<G>(team, warps, GATHER_SCRATCH.address::<G>(), word) }
}

/// Reduces the values of the caller's innermost team. True for thread 0, whose value is the total.
///
/// # Safety
/// All members make this call together.
#[inline(always)]
pub unsafe fn over_team<G: Gpu>(operand: &mut impl Operand<Team<G>>) -> bool {
    let team = Team::<G>::innermost(ThreadState::latest::<G>());
    if team.extent != Extent::Alone {
        // SAFETY: all members of the innermost team make this call.
        unsafe { fold::team_fold::<G, _>(team, operand) };
    }
    team.rank() == 0
}

/// Reduces the values of all threads that run serial code. True for one thread of the whole league,
/// and under [`Mode::GenericSpmd`] for the rest of its block too.
///
/// # Safety
/// Those threads all make this call, once, with the launch's count of `finished` teams, which
/// starts at zero, and its number of `records`.
#[inline(always)]
pub unsafe fn over_league<G: Gpu>(
    operand: &mut impl Recorded<Team<G>>,
    finished: &AtomicU32,
    records: u32,
) -> bool {
    let state = ThreadState::latest::<G>();
    let tally = Tally {
        team: team::team_number::<G>(state),
        teams: league_size::<G>(),
        records: records.max(1),
        finished,
    };
    let block = Team::new(Extent::Block);
    // SAFETY: the team is the threads that the caller vouches for.
    unsafe {
        // flang makes this call inside the region, whose thread 0 has the team's total.
        let lacks_block = state.level() > 0 && state.outer_extent() != Extent::Block;
        let is_guarded = state.is_serial_in(Mode::GenericSpmd);
        if state.has_mode(Mode::Generic) || lacks_block || is_guarded {
            let (alone, innermost) = (Team::new(Extent::Alone), Team::<G>::innermost(state));
            let rank = select_unpredictable(is_guarded, G::thread_id(Axis::X), innermost.rank());
            let is_last = rank == 0 && fold_totals::<G, _>(alone, operand, tally, |it| it);
            // Guarded threads share one copy of each variable, and must all take the same branch.
            // CONVERGENCE: the whole block. Passes on thread 0's answer.
            return if is_guarded {
                G::sync_block_any(is_last)
            } else {
                is_last
            };
        }
        // CONVERGENCE: the whole block. Extends thread 0's view of the records to the others.
        let announce = |is_last| G::sync_block_any(is_last);
        // Unless the kernel is SPMD-ized, each thread has a copy of the team's variable that it may have updated.
        match state.has_mode(Mode::Spmdized) {
            true => fold_totals::<G, _>(block, operand, tally, announce),
            false => grid_fold::<G, _>(block, operand, tally, announce),
        }
    }
}
