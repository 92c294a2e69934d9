//! Stream compaction that keeps the order: count what each chunk keeps, scan the counts, and move.

use devicertl::warp::{self, LaneMask};
use devicertl::{Scatter, Team, kernel, work};

use crate::keys::{CHUNK, Item, Record};

kernel! {
    /// Sets the count of each chunk to how many of its keys are below `limit`.
    #[block(128)]
    #[instance(count_kept_words, T = u32)]
    #[instance(count_kept_records, T = Record)]
    pub fn count_kept<T: Item>(items: &[T], limit: u32, counts: Scatter<u32>) {
        let warp = Team::current().warp();
        for chunk in work::warp_stride(0..counts.len()) {
            let own = work::lane_stride(chunk * CHUNK..items.len().min((chunk + 1) * CHUNK));
            let count = warp.sum(own.map(|i| u32::from(items[i].key() < limit)).sum::<u32>());
            if warp.lane() == 0 {
                counts.write(chunk, count);
            }
        }
    }

    /// Moves those items of each chunk to `kept`, from the chunk's start on.
    #[block(128)]
    #[instance(compact_words, T = u32)]
    #[instance(compact_records, T = Record)]
    pub fn compact<T: Item>(items: &[T], limit: u32, starts: &[u32], kept: Scatter<T>) {
        let warp = Team::current().warp();
        for chunk in work::warp_stride(0..starts.len()) {
            let (first, mut next) = (chunk * CHUNK + warp.lane() as usize, starts[chunk]);
            for round in 0..CHUNK / 32 {
                work::unroll_by::<4>();
                let item = items.get(first + 32 * round).copied().unwrap_or(T::LAST);
                let keepers = warp.ballot(item.key() < limit);
                if item.key() < limit {
                    kept.write((next + (keepers & warp::lanes_below()).count()) as usize, item);
                }
                next += keepers.count();
            }
        }
    }
}
