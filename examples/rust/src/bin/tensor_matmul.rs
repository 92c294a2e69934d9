//! Products of `f16` and of `bf16` matrices on tensor cores, of sizes that are no multiple of the tile.

use devicertl::launch::{Result, Size};
use example_kernels::tensor_matmul::{matmul_bf16, matmul_f16};
use half::{bf16, f16};
use rust_examples::{numbers, product};

fn main() -> Result<()> {
    let (rows, inner, columns) = (70, 136, 88);
    let (a, b) = (numbers(rows * inner), numbers(inner * columns));
    let gpu = rust_examples::open()?;

    macro_rules! multiply {
        ($kernel:ident, $type:ident) => {
            let narrow =
                |x: &[f32]| gpu.upload(&Vec::from_iter(x.iter().map(|&x| $type::from_f32(x))));
            let (left, right, mut c) = (narrow(&a)?, narrow(&b)?, gpu.zeros(rows * columns)?);
            $kernel::launch(
                &gpu,
                Size::blocks(3),
                (&left, inner),
                (&right, columns),
                (&mut c, columns),
            )?;
            assert_eq!(gpu.download(&c)?, product(&a, &b, inner));
        };
    }
    multiply!(matmul_f16, f16);
    multiply!(matmul_bf16, bf16);
    println!("multiplied {rows} x {inner} by {inner} x {columns}, twice");
    Ok(())
}
