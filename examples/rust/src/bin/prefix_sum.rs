//! An inclusive prefix sum.

use cudarc::driver::PushKernelArg;
use rust_examples::{Result, linear, load};

fn main() -> Result<()> {
    let (n, blocks) = (50_003usize, 24usize);
    let input: Vec<u64> = (0..n as u64).map(|i| i * i % 1009).collect();

    let (stream, module) = load()?;
    let device_input = stream.clone_htod(&input)?;
    let mut totals = stream.alloc_zeros::<u64>(blocks)?;
    let mut output = stream.alloc_zeros::<u64>(n)?;
    let size = linear(blocks as u32, 256);

    let kernel = module.load_function("run_totals")?;
    let mut launch = stream.launch_builder(&kernel);
    launch
        .arg(&device_input)
        .arg(&n)
        .arg(&mut totals)
        .arg(&blocks);
    // SAFETY: the arguments are the kernel's.
    unsafe { launch.launch(size) }?;

    let kernel = module.load_function("prefix_sum")?;
    let mut launch = stream.launch_builder(&kernel);
    launch
        .arg(&device_input)
        .arg(&n)
        .arg(&totals)
        .arg(&blocks)
        .arg(&mut output)
        .arg(&n);
    // SAFETY: the arguments are the kernel's, and the stream runs it after the first.
    unsafe { launch.launch(size) }?;

    let mut sum = 0;
    for (value, computed) in input.iter().zip(stream.clone_dtoh(&output)?) {
        sum += value;
        assert_eq!(computed, sum);
    }
    println!("the last of {n} prefix sums: {sum}");
    Ok(())
}
