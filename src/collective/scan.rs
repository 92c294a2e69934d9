//! Prefix folds over a warp and a block. Lower ranks are on the left, so operators need not commute.

use super::fold::Group;
use super::groups::{Block, Lanes};
use super::words::Plain;
use crate::gpu::Gpu;

/// The fold of the values from lane 0 to the caller's.
///
/// # Safety
/// All lanes of `warp` make this call together.
#[inline]
pub(crate) unsafe fn warp_inclusive<G: Gpu, T: Plain>(
    warp: Lanes<G>,
    mut value: T,
    op: impl Fn(T, T) -> T,
) -> T {
    for step in 0..G::warp_size().ilog2() {
        // SAFETY: CONVERGENCE: the trip count is constant, and lanes without a source shuffle too.
        if let Some(left) = unsafe { warp.fetch(value, warp.lane.wrapping_sub(1 << step)) } {
            value = op(left, value);
        }
    }
    value
}

/// The folds of all values before the caller's, if there are any, and of those with the caller's.
#[derive(Clone, Copy)]
pub(crate) struct Prefixes<T> {
    pub exclusive: Option<T>,
    pub inclusive: T,
}

/// The fold of the values from rank 0 up to the caller's, without and with it.
///
/// # Safety
/// All threads of `block` make this call together.
#[inline]
pub(crate) unsafe fn block_prefixes<G: Gpu, T: Plain>(
    block: Block<G>,
    value: T,
    op: impl Fn(T, T) -> T,
) -> Prefixes<T> {
    let (warp, width) = (block.warp(), G::warp_size());
    // SAFETY: the whole block is here, and so is the whole warp.
    let (inclusive, exclusive) = unsafe {
        let inclusive = warp_inclusive(warp, value, &op);
        (inclusive, warp.fetch(inclusive, warp.lane.wrapping_sub(1)))
    };
    if block.size() <= width {
        return Prefixes {
            exclusive,
            inclusive,
        };
    }

    // The last warp's total comes before nothing, so only full warps hand theirs in.
    let (rank, own_warp, earlier_warps) = (
        block.rank(),
        block.rank() / width,
        (block.size() - 1) / width,
    );
    let total = (warp.lane == width - 1).then_some((own_warp, inclusive));
    // SAFETY: the size is uniform, so the whole block exchanges. Slot w is for warp w, and the
    // ranks below `earlier_warps` are the first lanes of warp 0.
    let before_warp = unsafe {
        let total = block.exchange(total, (rank < earlier_warps).then_some(rank));
        let running = total.map(|total| {
            (
                rank,
                warp_inclusive(Lanes::<G>::among(earlier_warps, rank), total, &op),
            )
        });
        block.exchange(running, own_warp.checked_sub(1))
    };
    match before_warp {
        None => Prefixes {
            exclusive,
            inclusive,
        },
        Some(before) => Prefixes {
            exclusive: Some(exclusive.map_or(before, |in_warp| op(before, in_warp))),
            inclusive: op(before, inclusive),
        },
    }
}
