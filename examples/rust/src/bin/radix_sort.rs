//! Sorts records by the two lowest bytes of their keys, with a pass for each.

use devicertl::launch::{Result, Size};
use example_kernels::keys::Record;
use example_kernels::prefix_sum::offsets;
use example_kernels::radix_sort::{DIGITS, chunks, count_record_digits, radix_pass_records};

fn main() -> Result<()> {
    let keys = rust_examples::keys(5_003);
    let mut records: Vec<Record> = (0..).zip(keys).map(|(i, key)| [key, i, !i]).collect();

    let gpu = rust_examples::open()?;
    let (mut items, mut sorted) = (gpu.upload(&records)?, gpu.zeros(records.len())?);
    let (length, size) = (DIGITS * chunks(records.len()), Size::blocks(2));
    let (mut counts, mut starts) = (gpu.zeros(length)?, gpu.zeros(length)?);
    for shift in [0u32, 8] {
        count_record_digits::launch(&gpu, size, &items, shift, &mut counts)?;
        offsets::launch(&gpu, size, &counts, &mut starts)?;
        radix_pass_records::launch(&gpu, size, &items, shift, &starts, &mut sorted)?;
        (items, sorted) = (sorted, items);
    }

    records.sort_by_key(|record| record[0] as u16);
    assert_eq!(gpu.download(&items)?, records);
    println!("sorted {} records", records.len());
    Ok(())
}
