//! What all threads must do alike, stated so that it can be checked.
//!
//! For a GPU each function is a marker, which the bitcode step reads and removes: it refuses a kernel
//! whose claims it cannot prove. The host back end checks them as the kernel runs.

use super::Dim3;

/// The threads that a claim is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    Warp,
    Block,
    Grid,
}

#[cfg(devicertl_lowered)]
unsafe extern "C" {
    safe fn devicertl_demand_proof();
    safe fn devicertl_warp_arrives(same: usize);
    safe fn devicertl_block_arrives(same: usize);
    safe fn devicertl_grid_arrives(same: usize);
    safe fn devicertl_block_size(x: u32, y: u32, z: u32);
    safe fn devicertl_same_in_warp(value: u32) -> u32;
    safe fn devicertl_resident_blocks(blocks: u32);
    safe fn devicertl_stack_suffices();
    safe fn devicertl_unroll(factor: u32);
}

/// Says that no `unsafe` promise covers this kernel's collectives.
#[inline(always)]
pub(crate) fn demand_proof() {
    #[cfg(devicertl_lowered)]
    devicertl_demand_proof();
}

/// Claims that all threads of `level` reach this call together, for an `operation` on a `T`, and
/// pass the `same` value.
#[cfg(devicertl_lowered)]
#[inline(always)]
#[expect(clippy::extra_unused_type_parameters, reason = "the host compares it")]
pub(crate) fn all_arrive<T: 'static>(level: Level, _operation: &'static str, same: usize) {
    match level {
        Level::Warp => devicertl_warp_arrives(same),
        Level::Block => devicertl_block_arrives(same),
        Level::Grid => devicertl_grid_arrives(same),
    }
}

#[cfg(not(devicertl_lowered))]
pub(crate) use super::host::all_arrive;

/// Says that the kernel assumes blocks of this size, which makes that its launch bound.
#[inline(always)]
pub(crate) fn bound_block(_size: Dim3) {
    #[cfg(devicertl_lowered)]
    devicertl_block_size(_size.x, _size.y, _size.z);
}

/// Asks that a multiprocessor have room for that many blocks of the kernel.
#[inline(always)]
pub(crate) fn bound_registers<const BLOCKS: u32>() {
    #[cfg(devicertl_lowered)]
    devicertl_resident_blocks(BLOCKS);
}

/// `value`, with the statement that all threads of a warp pass the same.
#[inline(always)]
pub(crate) fn same_in_warp(value: u32) -> u32 {
    #[cfg(devicertl_lowered)]
    let value = devicertl_same_in_warp(value);
    value
}

/// Says that an `unsafe` promise covers this kernel's recursion.
#[inline(always)]
pub(crate) fn trust_stack() {
    #[cfg(devicertl_lowered)]
    devicertl_stack_suffices();
}

/// Asks for the loop around this call to be unrolled by that factor, or completely for 0.
#[inline(always)]
pub(crate) fn unroll<const FACTOR: u32>() {
    #[cfg(devicertl_lowered)]
    devicertl_unroll(FACTOR);
}
