//! A transpose, of sides that are no multiple of the tile.

use devicertl::launch::{Result, Size};
use example_kernels::transpose::transpose;

fn main() -> Result<()> {
    let (height, width) = (75, 130);
    let from = Vec::from_iter((0..height * width).map(|i| i as f32));

    let gpu = rust_examples::open()?;
    let mut to = gpu.zeros(from.len())?;
    transpose::launch(
        &gpu,
        Size::blocks(4),
        (&gpu.upload(&from)?, width),
        (&mut to, height),
    )?;

    for (i, element) in gpu.download(&to)?.into_iter().enumerate() {
        assert_eq!(element, from[i % height * width + i / height]);
    }
    println!("transposed {height} x {width}");
    Ok(())
}
