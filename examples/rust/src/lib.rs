//! What the examples' host sides share.

use devicertl::launch::{Gpu, Result};

/// Loads the kernels, which `build.rs` compiled, on the first GPU.
pub fn open() -> Result<Gpu> {
    let gpu = Gpu::open(0, include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx")))?;
    match gpu.stream().context().compute_capability()? {
        (8.., _) => Gpu::open(
            0,
            include_str!(concat!(env!("OUT_DIR"), "/kernels.sm_80.ptx")),
        ),
        _ => Ok(gpu),
    }
}

/// Small whole numbers with no short pattern, whose products and sums are exact in any order.
pub fn numbers(count: usize) -> Vec<f32> {
    Vec::from_iter(keys(count).into_iter().map(|key| (key >> 29) as f32 - 4.0))
}

/// Scrambled words.
pub fn keys(count: usize) -> Vec<u32> {
    let scramble = |i: u32| (i ^ i >> 15).wrapping_mul(0x2c1b_3c6d);
    Vec::from_iter((0..count).map(|i| scramble(scramble(scramble((i + count) as u32)))))
}

/// The product of row-major matrices, of which `a` has `inner` columns.
pub fn product(a: &[f32], b: &[f32], inner: usize) -> Vec<f32> {
    let columns = b.len() / inner;
    let element = |row: &[f32], x| (0..inner).map(|k| row[k] * b[k * columns + x]).sum();
    Vec::from_iter(
        a.chunks(inner)
            .flat_map(|row| (0..columns).map(move |x| element(row, x))),
    )
}
