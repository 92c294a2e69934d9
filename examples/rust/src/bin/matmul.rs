//! A tiled matrix product, of sizes that are no multiple of the tile.

use devicertl::launch::{Result, Size};
use example_kernels::matmul::matmul;
use rust_examples::{numbers, product};

fn main() -> Result<()> {
    let (rows, inner, columns) = (70, 50, 90);
    let (a, b) = (numbers(rows * inner), numbers(inner * columns));

    let gpu = rust_examples::open()?;
    let (device_a, device_b) = (gpu.upload(&a)?, gpu.upload(&b)?);
    let (size, mut c) = (Size::blocks(3), gpu.zeros(rows * columns)?);
    matmul::launch(
        &gpu,
        size,
        (&device_a, inner),
        (&device_b, columns),
        (&mut c, columns),
    )?;

    assert_eq!(gpu.download(&c)?, product(&a, &b, inner));
    println!("multiplied {rows} x {inner} by {inner} x {columns}");
    Ok(())
}
