//! A tiled matrix product, of sizes that are no multiple of the tile.

use cudarc::driver::{LaunchConfig, PushKernelArg};
use example_kernels::matmul::TILE;
use rust_examples::{Result, load};

fn main() -> Result<()> {
    let (rows, inner, columns) = (70usize, 50usize, 90usize);
    let a: Vec<f32> = (0..rows * inner).map(|i| (i % 11) as f32 - 5.0).collect();
    let b: Vec<f32> = (0..inner * columns)
        .map(|i| (i % 13) as f32 - 6.0)
        .collect();

    let (stream, module) = load()?;
    let (device_a, device_b) = (stream.clone_htod(&a)?, stream.clone_htod(&b)?);
    let mut c = stream.alloc_zeros::<f32>(rows * columns)?;
    let lengths = [a.len(), b.len(), c.len()];

    let kernel = module.load_function("matmul")?;
    let mut launch = stream.launch_builder(&kernel);
    launch
        .arg(&device_a)
        .arg(&lengths[0])
        .arg(&device_b)
        .arg(&lengths[1])
        .arg(&mut c)
        .arg(&lengths[2]);
    launch.arg(&rows).arg(&inner).arg(&columns);
    let size = LaunchConfig {
        grid_dim: (columns.div_ceil(TILE) as u32, rows.div_ceil(TILE) as u32, 1),
        block_dim: (TILE as u32, TILE as u32, 1),
        shared_mem_bytes: 0,
    };
    // SAFETY: the arguments and the launch's size are what the kernel asks for.
    unsafe { launch.launch(size) }?;

    for (at, computed) in stream.clone_dtoh(&c)?.into_iter().enumerate() {
        let (row, column) = (at / columns, at % columns);
        let expected: f32 = (0..inner)
            .map(|k| a[row * inner + k] * b[k * columns + column])
            .sum();
        assert_eq!(computed, expected);
    }
    println!("multiplied {rows} x {inner} by {inner} x {columns}");
    Ok(())
}
