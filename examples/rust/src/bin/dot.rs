//! A dot product.

use cudarc::driver::PushKernelArg;
use devicertl::Grid;
use rust_examples::{Result, linear, load};

const BLOCKS: u32 = 120;

fn main() -> Result<()> {
    let n = 100_003usize;
    let a: Vec<f64> = (0..n).map(|i| (i % 7) as f64).collect();
    let b: Vec<f64> = (0..n).map(|i| (i % 5) as f64).collect();

    let (stream, module) = load()?;
    let (device_a, device_b) = (stream.clone_htod(&a)?, stream.clone_htod(&b)?);
    let mut total = stream.alloc_zeros::<f64>(1)?;
    let words = Grid::scratch_words::<f64>(BLOCKS as usize);
    let mut scratch = stream.alloc_zeros::<u64>(words)?;

    let kernel = module.load_function("dot")?;
    let mut launch = stream.launch_builder(&kernel);
    // A slice is an address and a length.
    launch.arg(&device_a).arg(&n).arg(&device_b).arg(&n);
    launch.arg(&mut total).arg(&mut scratch).arg(&words);
    // SAFETY: the arguments are the kernel's, and the scratch is zero.
    unsafe { launch.launch(linear(BLOCKS, 256)) }?;

    let total = stream.clone_dtoh(&total)?[0];
    assert_eq!(total, a.iter().zip(&b).map(|(a, b)| a * b).sum::<f64>());
    println!("dot product of {n} elements: {total}");
    Ok(())
}
