//! Waiting for another thread where the lanes of a warp may be in lockstep.

use crate::gpu::{Gpu, LaneMask};

/// Runs `action` for each of the lanes that arrive together, one lane after another.
///
/// `action` may take a lock and release it. Lanes in lockstep that contended for one would hang,
/// because the winner cannot go on while the losers spin.
#[inline]
pub fn in_turn<G: Gpu, R>(action: impl FnOnce() -> R) -> R {
    let lanes = G::active_lanes();
    let (mut action, mut result) = (Some(action), None);
    loop {
        // SAFETY: CONVERGENCE: these lanes came together, and all loop until the last has had its turn.
        let waiting = unsafe { G::ballot(lanes, action.is_some()) };
        match result {
            Some(result) if waiting.count() == 0 => return result,
            None if waiting.leader() == G::lane_id() => {
                result = action.take().map(|action| action())
            }
            _ => {}
        }
    }
}
