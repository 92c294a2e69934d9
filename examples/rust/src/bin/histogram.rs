//! A histogram of bytes.

use devicertl::launch::{Result, Size};
use example_kernels::histogram::{BINS, shared_histogram};

fn main() -> Result<()> {
    let n = 100_003usize;
    let bytes: Vec<u8> = (0..n).map(|i| (i * i / 7) as u8).collect();

    let gpu = rust_examples::open()?;
    let mut bins = gpu.zeros(BINS)?;
    shared_histogram::launch(&gpu, Size::blocks(40), &gpu.upload(&bytes)?, &mut bins)?;

    let mut expected = [0; BINS];
    bytes
        .iter()
        .for_each(|&byte| expected[usize::from(byte)] += 1);
    let bins = gpu.download(&bins)?;
    assert_eq!(bins, expected);
    println!("{} of {n} bytes are zero", bins[0]);
    Ok(())
}
