//! The routines of `ompx.h`. They use no state, so they work in bare kernels.

use crate::base::abort::abort;
use crate::gpu::{Axis, Gpu, LaneMask, Native};

#[inline(always)]
fn axis(dimension: i32) -> Axis {
    match dimension {
        0 => Axis::X,
        1 => Axis::Y,
        2 => Axis::Z,
        _ => abort!(
            Native,
            "an ompx routine was given dimension %lld, not 0, 1 or 2",
            i64::from(dimension)
        ),
    }
}

macro_rules! along_axis {
    ($($name:ident = $query:ident;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(dimension: i32) -> u32 {
            Native::$query(axis(dimension))
        }
    )*};
}

along_axis! {
    ompx_thread_id = thread_id;
    ompx_block_id = block_id;
    ompx_block_dim = block_dim;
    ompx_grid_dim = grid_dim;
}

/// The barrier orders memory within the block, which satisfies every order.
#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_sync_block(_order: i32) {
    // SAFETY: the routine requires that.
    // CONVERGENCE: the whole block, at this very call.
    unsafe { Native::sync_block_aligned() }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_sync_block_acq_rel() {
    // SAFETY: this routine too requires the whole block at this very call.
    unsafe { ompx_sync_block(0) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_sync_block_divergent(_order: i32) {
    // SAFETY: the routine requires that.
    // CONVERGENCE: the whole block, from anywhere.
    unsafe { Native::sync_block() }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_ballot_sync(lanes: u64, vote: i32) -> u64 {
    // SAFETY: the routine requires those lanes to call it.
    unsafe { Native::ballot(LaneMask::from_bits(lanes), vote != 0) }.bits()
}

/// The word of the lane `distance` higher in the caller's segment of `width` lanes, or else its own.
#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_shfl_down_sync_i(
    lanes: u64,
    word: u32,
    distance: u32,
    width: u32,
) -> u32 {
    let width = width.clamp(1, Native::warp_size());
    let is_inside = distance < width - (Native::lane_id() & (width - 1));
    // SAFETY: the routine requires those lanes to call it.
    unsafe {
        Native::shuffle_down(
            LaneMask::from_bits(lanes),
            word,
            distance * u32::from(is_inside),
        )
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_shfl_down_sync_l(
    lanes: u64,
    word: u64,
    distance: u32,
    width: u32,
) -> u64 {
    let half = |bits: u64| {
        // SAFETY: the routine requires those lanes to call it, and each passes both halves.
        u64::from(unsafe { ompx_shfl_down_sync_i(lanes, bits as u32, distance, width) })
    };
    half(word) | half(word >> u32::BITS) << u32::BITS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_shfl_down_sync_f(
    lanes: u64,
    value: f32,
    distance: u32,
    width: u32,
) -> f32 {
    // SAFETY: the routine requires those lanes to call it, and a `float` is one word.
    f32::from_bits(unsafe { ompx_shfl_down_sync_i(lanes, value.to_bits(), distance, width) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_shfl_down_sync_d(
    lanes: u64,
    value: f64,
    distance: u32,
    width: u32,
) -> f64 {
    // SAFETY: the routine requires those lanes to call it, and a `double` is one wide word.
    f64::from_bits(unsafe { ompx_shfl_down_sync_l(lanes, value.to_bits(), distance, width) })
}

macro_rules! dynamic_shared {
    ($($name:ident),*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> *mut u8 {
            Native::dynamic_shared()
        }
    )*};
}

dynamic_shared!(
    llvm_omp_target_dynamic_shared_alloc,
    llvm_omp_get_dynamic_shared,
    __kmpc_get_dynamic_shared
);
