//! Tiles, fragments and the warp's words, in their portable forms and with sm_80's instructions.

// RUN:
// RUN: misaligned
// STOPS: the rows of the matrix are not aligned to 16 bytes
// RUN: beyond
// STOPS: the index is beyond the `Scatter`

use devicertl::launch::{Gpu, Result, Size};
use half::bf16;
use test_kernels::tiles::{self as kernels, BLOCKS, expected_gram, small};

fn gram(gpu: &Gpu, width: usize) -> Result<()> {
    let x = Vec::from_iter((0..16 * width).map(|i| bf16::from_f32(small(i))));
    let (x, mut product) = (gpu.upload(&x)?, gpu.zeros(256)?);
    kernels::gram::launch(gpu, Size::blocks(1), (&x, width), (&mut product, 16))?;
    assert_eq!(gpu.download(&product)?, expected_gram(width));
    Ok(())
}

/// `halves` is the length of the second output, and the others have 70 elements.
fn reverse(gpu: &Gpu, halves: usize) -> Result<()> {
    let (mut bytes, mut halves, mut wide) = (gpu.zeros(70)?, gpu.zeros(halves)?, gpu.zeros(70)?);
    kernels::reverse::launch(gpu, Size::new(2, 20), &mut bytes, &mut halves, &mut wide)?;
    let (bytes, halves, wide) = (
        gpu.download(&bytes)?,
        gpu.download(&halves)?,
        gpu.download(&wide)?,
    );
    for (to, i) in (0..70u8).rev().enumerate() {
        let expected = ([i, 1, 2], 300 + u16::from(i), u128::from(i) << 64 | 5);
        assert_eq!((bytes[to], halves[to], wide[to]), expected);
    }
    Ok(())
}

fn check(gpu: &Gpu) -> Result<()> {
    for threads in BLOCKS {
        let (size, mut numbers) = (Size::new(2, threads), gpu.zeros(11 * 13)?);
        kernels::number_tiles::launch(gpu, size, (&mut numbers, 13))?;
        kernels::number_warp_rows::launch(gpu, size, (&mut numbers, 13))?;
        assert!(
            gpu.download(&numbers)?
                .into_iter()
                .eq((1..=11 * 13).map(|n| 2 * n))
        );
        kernels::words::launch(gpu, size)?;
    }
    reverse(gpu, 70)?;
    [8, 16, 72]
        .into_iter()
        .try_for_each(|width| gram(gpu, width))
}

fn main() -> Result<()> {
    let gpu = Gpu::open(0, include_str!(concat!(env!("OUT_DIR"), "/tiles.ptx")))?;
    match std::env::args().nth(1).as_deref() {
        Some("misaligned") => return gram(&gpu, 12),
        Some("beyond") => return reverse(&gpu, 69),
        _ => check(&gpu)?,
    }
    match gpu.stream().context().compute_capability()? {
        (8.., _) => check(&Gpu::open(
            0,
            include_str!(concat!(env!("OUT_DIR"), "/tiles.sm_80.ptx")),
        )?),
        _ => Ok(()),
    }
}
