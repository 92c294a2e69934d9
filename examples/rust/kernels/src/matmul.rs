//! A matrix product in which each block stages tiles of both factors in shared memory, and each
//! thread keeps 4 × 4 sums in registers.

use devicertl::math::Float;
use devicertl::tile::{Padded, Tile};
use devicertl::{Matrix, Team, Tiles, kernel, thread, work};

/// The side of a tile of the product.
pub const TILE: usize = 64;
/// How many terms of each sum a step adds.
const DEPTH: usize = 16;
/// The side of a thread's part of a tile.
const PATCH: usize = 4;

kernel! {
    /// Sets `c` to `a` times `b`.
    #[block(256)]
    pub fn matmul(a: Matrix<f32>, b: Matrix<f32>, c: Tiles<f32, TILE, TILE>) {
        thread::fit_blocks::<4>();
        let team = Team::current();
        // The left tile is transposed, so that a thread's elements are neighbours in both.
        let mut tile_of_a = Tile::<Padded<f32, DEPTH, TILE, 4>>::new(team);
        let mut tile_of_b = Tile::<[[f32; TILE]; DEPTH]>::new(team);
        for tile in c {
            let (top, left) = (tile.row(), tile.column());
            let patch = tile.patch::<PATCH, PATCH>(team);
            let mut sums = [[0.0; PATCH]; PATCH];
            for first in (0..a.width()).step_by(DEPTH) {
                let (from_a, from_b) = team.publish((
                    tile_of_a.fill_by_columns(|k, y| a.get(top + y, first + k).unwrap_or(0.0)),
                    tile_of_b.fill_by_rows(|k, x| b.get(first + k, left + x).unwrap_or(0.0)),
                ));
                for k in 0..DEPTH {
                    work::unroll();
                    for (y, row) in sums.iter_mut().enumerate() {
                        for (x, sum) in row.iter_mut().enumerate() {
                            *sum = Float::mul_add(from_a[k][patch.row() + y], from_b[k][patch.column() + x], *sum);
                        }
                    }
                }
                (tile_of_a, tile_of_b) = team.reclaim((from_a, from_b));
            }
            patch.for_each(|y, x, element| *element = sums[y][x]);
        }
    }
}
