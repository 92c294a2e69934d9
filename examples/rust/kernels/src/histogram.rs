//! A histogram of bytes: each block counts in shared memory, then adds its counts to the result.

use devicertl::atomic::{Atomic, Ordering::Relaxed, Scope};
use devicertl::tile::Tile;
use devicertl::{Team, kernel, work};

/// One for each value of a byte.
pub const BINS: usize = 256;

kernel! {
    /// Adds to each bin how often its number occurs in `bytes`. The grid is a row.
    #[block(BINS)]
    pub fn shared_histogram(bytes: &[u8], bins: &[Atomic<u32>; BINS]) {
        let team = Team::current();
        let counts = team.share_atomically(Tile::<[u32; BINS]>::new(team).fill(|_| 0));
        for i in work::grid_stride_x(0..bytes.len()) {
            counts[usize::from(bytes[i])].fetch_add(1, Relaxed, Scope::Team);
        }
        let (counts, own) = (team.publish(counts), team.rank() as usize);
        bins[own].fetch_add(counts[own], Relaxed, Scope::Device);
    }
}
