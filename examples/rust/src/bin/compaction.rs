//! Keeps the records whose key is below a limit, in their order.

use devicertl::launch::{Result, Size};
use example_kernels::compaction::{compact_records, count_kept_records};
use example_kernels::keys::{CHUNK, Record};
use example_kernels::prefix_sum::offsets;

fn main() -> Result<()> {
    let (keys, limit) = (rust_examples::keys(10_007), u32::MAX / 3);
    let mut records: Vec<Record> = (0..).zip(keys).map(|(i, key)| [key, i, !i]).collect();

    let gpu = rust_examples::open()?;
    let (items, chunks, size) = (
        gpu.upload(&records)?,
        records.len().div_ceil(CHUNK),
        Size::blocks(3),
    );
    let (mut counts, mut starts) = (gpu.zeros(chunks)?, gpu.zeros(chunks)?);
    count_kept_records::launch(&gpu, size, &items, limit, &mut counts)?;
    offsets::launch(&gpu, size, &counts, &mut starts)?;
    let mut kept = gpu.zeros(gpu.download(&counts)?.iter().sum::<u32>() as usize)?;
    compact_records::launch(&gpu, size, &items, limit, &starts, &mut kept)?;

    records.retain(|record| record[0] < limit);
    assert_eq!(gpu.download(&kept)?, records);
    println!("kept {} of {} records", kept.len(), items.len());
    Ok(())
}
