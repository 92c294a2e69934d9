//! A transpose through shared memory, so that a warp both reads and writes along a row.

use devicertl::tile::{Padded, Tile};
use devicertl::{Matrix, Team, Tiles, kernel};

/// The side of a tile.
pub const TILE: usize = 32;

kernel! {
    /// Sets `to` to the transpose of `from`.
    #[block(256)]
    pub fn transpose(from: Matrix<f32>, to: Tiles<f32, TILE, TILE>) {
        let team = Team::current();
        let mut staged = Tile::<Padded<f32, TILE, TILE, 1>>::new(team);
        for tile in to {
            let (top, left) = (tile.column(), tile.row());
            let source = team.publish(staged.fill_by_rows(|y, x| from.get(top + y, left + x).unwrap_or(0.0)));
            tile.for_each(team, |y, x, element| *element = source[x][y]);
            staged = team.reclaim(source);
        }
    }
}
