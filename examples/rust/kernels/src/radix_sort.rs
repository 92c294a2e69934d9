//! One stable pass of a radix sort: count the digits of each chunk, scan the counts, and move.
//!
//! The counts are ordered by digit and then by chunk, so their scan is where each chunk's items with
//! each digit go. A block takes a group of chunks at a time, one for each of its warps.

use devicertl::atomic::{Ordering::Relaxed, Scope};
use devicertl::tile::Tile;
use devicertl::warp::{self, LaneMask};
use devicertl::{Scatter, Team, kernel, work};

use crate::keys::{CHUNK, Item, Record};

/// The values of a digit, which is a byte of the key.
pub const DIGITS: usize = 256;
const WARPS: usize = 4;

/// How many chunks have counts, which is whole groups.
pub fn chunks(items: usize) -> usize {
    items.div_ceil(WARPS * CHUNK) * WARPS
}

fn digit(item: impl Item, shift: u32) -> usize {
    (item.key() >> shift) as usize % DIGITS
}

kernel! {
    /// Sets the count of each digit in each chunk.
    #[block(32 * WARPS)]
    #[instance(count_word_digits, T = u32)]
    #[instance(count_record_digits, T = Record)]
    pub fn count_digits<T: Item>(items: &[T], shift: u32, counts: Scatter<u32>) {
        let (team, chunks) = (Team::current(), chunks(items.len()));
        let (own, mut tile) = (team.warp_index() as usize, Tile::<[[u32; DIGITS]; WARPS]>::new(team));
        for group in work::block_stride(0..chunks / WARPS) {
            let (chunk, found) = (group * WARPS + own, team.share_atomically(tile.fill_by_rows(|_, _| 0)));
            for i in work::lane_stride(chunk * CHUNK..items.len().min((chunk + 1) * CHUNK)) {
                found[own][digit(items[i], shift)].fetch_add(1, Relaxed, Scope::Team);
            }
            let found = team.publish(found);
            work::lane_stride(0..DIGITS).for_each(|digit| counts.write(digit * chunks + chunk, found[own][digit]));
            tile = team.reclaim(found);
        }
    }

    /// Moves the items to `sorted`, given the exclusive scan of the counts.
    #[block(32 * WARPS)]
    #[instance(radix_pass_words, T = u32)]
    #[instance(radix_pass_records, T = Record)]
    pub fn radix_pass<T: Item>(items: &[T], shift: u32, starts: &[u32], sorted: Scatter<T>) {
        let (team, warp, chunks) = (Team::current(), Team::current().warp(), chunks(items.len()));
        let (own, mut tile) = (team.warp_index() as usize, Tile::<[[u32; DIGITS]; WARPS]>::new(team));
        for group in work::block_stride(0..chunks / WARPS) {
            let next = team.share_atomically(tile.fill_by_columns(|warp, digit| starts[digit * chunks + group * WARPS + warp]));
            let first = (group * WARPS + own) * CHUNK + warp.lane() as usize;
            for round in 0..CHUNK / 32 {
                work::unroll_by::<4>();
                let index = first + 32 * round;
                let item = items.get(index).copied().unwrap_or(T::LAST);
                // Of the lanes with one digit, the last takes places for all.
                let (peers, mut start) = (warp.match_any(digit(item, shift) as u32), 0);
                if warp.lane() == peers.last() {
                    start = next[own][digit(item, shift)].fetch_add(peers.count(), Relaxed, Scope::Team);
                }
                let place = warp.broadcast(start, peers.last()) + (peers & warp::lanes_below()).count();
                if index < items.len() {
                    sorted.write(place as usize, item);
                }
            }
            tile = team.reclaim(next);
        }
    }
}
