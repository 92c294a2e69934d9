//! A histogram of bytes.

use cudarc::driver::PushKernelArg;
use example_kernels::histogram::BINS;
use rust_examples::{Result, linear, load};

fn main() -> Result<()> {
    let n = 100_003usize;
    let bytes: Vec<u8> = (0..n).map(|i| (i * i / 7) as u8).collect();

    let (stream, module) = load()?;
    let device_bytes = stream.clone_htod(&bytes)?;
    let mut bins = stream.alloc_zeros::<u32>(BINS)?;

    let kernel = module.load_function("histogram")?;
    let mut launch = stream.launch_builder(&kernel);
    launch.arg(&device_bytes).arg(&n).arg(&mut bins);
    // SAFETY: the arguments are the kernel's.
    unsafe { launch.launch(linear(40, 192)) }?;

    let mut expected = [0; BINS];
    bytes
        .iter()
        .for_each(|&byte| expected[usize::from(byte)] += 1);
    let bins = stream.clone_dtoh(&bins)?;
    assert_eq!(bins, expected);
    println!("{} of {n} bytes are zero", bins[0]);
    Ok(())
}
