//! Kernels that check the kernel API from inside. The same ones run on a GPU, on the simulator and,
//! with 32 and 64 lanes, on the host back end.
#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(asm_experimental_arch))]

#[cfg(any(feature = "accuracy", not(feature = "part")))]
pub mod accuracy;
#[cfg(any(feature = "api", not(feature = "part")))]
pub mod collectives;
#[cfg(any(feature = "typed", not(feature = "part")))]
pub mod halves;
#[cfg(any(feature = "api", not(feature = "part")))]
pub mod language;
#[cfg(any(feature = "api", not(feature = "part")))]
pub mod memory;
#[cfg(any(feature = "typed", not(feature = "part")))]
pub mod outputs;
#[cfg(any(feature = "api", not(feature = "part")))]
pub mod reports;
#[cfg(any(feature = "safety", not(feature = "part")))]
pub mod safety;
#[cfg(any(feature = "api", not(feature = "part")))]
pub mod sharing;
#[cfg(any(feature = "tiles", not(feature = "part")))]
pub mod tiles;

devicertl::panic_handler!();

/// A size of a block or a grid.
pub type Size = (u32, u32, u32);

/// Scrambles a number.
pub fn hash(number: usize) -> u64 {
    let mixed = (number as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ (mixed >> 29))
        .wrapping_mul(0xbf58_476d_1ce4_e5b9)
        .rotate_left(23)
}

/// The block sizes around those of warps, the largest, and `seeded` ones in three dimensions.
pub fn blocks(seeded: usize) -> impl Iterator<Item = Size> {
    let up_to = |most: u64, draw: usize| (hash(draw) % most + 1) as u32;
    let edges = [1, 2, 31, 32, 33, 63, 64, 65, 128, 197, 1024].map(|threads| (threads, 1, 1));
    let seeded = (0..seeded).map(move |seed| {
        (
            up_to(13, 3 * seed),
            up_to(6, 3 * seed + 1),
            up_to(4, 3 * seed + 2),
        )
    });
    edges.into_iter().chain(seeded)
}

/// Pairs of a grid and a block, with fewer and with more blocks than a block has threads.
pub const LAUNCHES: [(Size, Size); 5] = [
    ((1, 1, 1), (1, 1, 1)),
    ((3, 1, 1), (70, 1, 1)),
    ((41, 1, 1), (3, 1, 1)),
    ((2, 3, 2), (5, 3, 3)),
    ((67, 1, 1), (65, 1, 1)),
];

/// Runs `kernel` on the host back end with both warp sizes.
#[cfg(test)]
fn on_host(grid: Size, block: Size, kernel: impl Fn() + Sync) {
    for lanes in [32, 64] {
        devicertl::host::Launch::new(grid, block)
            .lanes(lanes)
            .dynamic_shared(memory::DYNAMIC_BYTES)
            .run(&kernel);
    }
}
