//! A matrix product on tensor cores. While a block multiplies one pair of tiles, the next two arrive.

use devicertl::mma::{Accumulator, Factor, FragmentA, FragmentB};
use devicertl::tile::{AlignedMatrix, Number, Padded, Pipeline};
use devicertl::{Matrix, Team, Tiles, kernel, work};
use half::{bf16, f16};

/// The side of a tile of the product, of which each warp has a quarter.
pub const TILE: usize = 64;
/// How many terms of each sum a step adds.
const DEPTH: usize = 32;

/// With 16 bytes of padding, the eight rows that a load takes together are in different banks.
type Stage<T> = (Padded<T, TILE, DEPTH, 8>, Padded<T, DEPTH, TILE, 8>);

kernel! {
    /// Sets `c` to `a` times `b`, whose widths are multiples of 8.
    #[block(128)]
    #[instance(matmul_f16, T = f16)]
    #[instance(matmul_bf16, T = bf16)]
    pub fn tensor_matmul<T: Factor + Number>(a: Matrix<T>, b: Matrix<T>, c: Tiles<f32, TILE, TILE>) {
        let (team, steps) = (Team::current(), a.width().div_ceil(DEPTH));
        let (warp, a, b) = (team.warp(), AlignedMatrix::new(a), AlignedMatrix::new(b));
        let mut pipeline = Pipeline::<Stage<T>, 3>::new(team);
        for tile in c {
            let (top, left) = (tile.row(), tile.column());
            let (own, mut sums) = (tile.fragments(team), [[Accumulator::ZERO; 4]; 2]);
            let sources = |step| (a.window(top, step * DEPTH), b.window(step * DEPTH, left));
            pipeline.run(steps, sources, |_, (from_a, from_b)| {
                for k in [0, 16] {
                    work::unroll();
                    let columns = [0, 16].map(|x| FragmentB::load_pair(warp, from_b, k, own.column() + x));
                    for (y, row) in sums.iter_mut().enumerate() {
                        work::unroll();
                        let rows = FragmentA::load(warp, from_a, own.row() + 16 * y, k);
                        for (x, sum) in row.iter_mut().enumerate() {
                            work::unroll();
                            *sum = sum.plus_product(warp, rows, columns[x / 2][x % 2]);
                        }
                    }
                }
            });
            own.for_each(&sums, |element, sum| *element = sum);
        }
    }
}
