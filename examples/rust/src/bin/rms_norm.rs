//! Normalizes the rows of a matrix, of which the warps have different numbers.

use devicertl::launch::{Result, Size};
use example_kernels::rms_norm::rms_norm;

fn main() -> Result<()> {
    let (height, width) = (29, 150);
    let input = rust_examples::numbers(height * width);

    let gpu = rust_examples::open()?;
    let mut output = gpu.zeros(input.len())?;
    rms_norm::launch(
        &gpu,
        Size::blocks(3),
        (&gpu.upload(&input)?, width),
        (&mut output, width),
    )?;

    for (before, after) in input
        .chunks(width)
        .zip(gpu.download(&output)?.chunks(width))
    {
        let root = (before.iter().map(|x| x * x).sum::<f32>() / width as f32).sqrt();
        assert!(
            before
                .iter()
                .zip(after)
                .all(|(x, y)| (x / root - y).abs() < 1e-4)
        );
    }
    println!("normalized {height} rows");
    Ok(())
}
