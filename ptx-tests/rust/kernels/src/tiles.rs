//! Kernels that check tiles, fragments and the warp's words, for blocks of any size.
#![forbid(unsafe_code)]

use devicertl::mma::{Accumulator, FragmentA, FragmentB};
use devicertl::tile::{AlignedMatrix, Padded, Pipeline, Tile};
use devicertl::warp::LaneMask;
use devicertl::{Matrix, Scatter, Team, Tiles, WarpRows, kernel, work};
use half::bf16;

use crate::hash;

/// Blocks that are a tile's rows, parts of them, and neither.
pub const BLOCKS: [u32; 6] = [1, 3, 12, 33, 64, 100];

/// An element of a factor of [`gram()`].
pub fn small(index: usize) -> f32 {
    (hash(index) % 9) as f32 - 4.0
}

/// What [`gram()`] gives for a matrix of [`small`] elements with this width.
pub fn expected_gram(width: usize) -> [f32; 256] {
    core::array::from_fn(|at| {
        let terms = (0..width).map(|k| small(at / 16 * width + k) * small(at % 16 * width + k));
        terms.sum()
    })
}

kernel! {
    /// Adds one more than its index to each element, by way of two tiles.
    pub fn number_tiles(matrix: Tiles<usize, 5, 6>) {
        let (team, width) = (Team::current(), matrix.width());
        let (mut rows, mut columns) = (Tile::<[[usize; 6]; 5]>::new(team), Tile::<Padded<usize, 6, 5, 2>>::new(team));
        for tile in matrix {
            let (top, left) = (tile.row(), tile.column());
            let (ys, xs) = team.publish((rows.fill_by_rows(|y, _| top + y), columns.fill_by_columns(|x, _| left + x)));
            tile.for_each(team, |y, x, element| *element += ys[y][5 - x] * width + xs[x][4 - y] + 1);
            (rows, columns) = team.reclaim((ys, xs));
        }
    }

    /// The same, with a warp for each row.
    pub fn number_warp_rows(matrix: WarpRows<usize>) {
        let width = matrix.width();
        for (y, row) in matrix {
            row.for_each(|(x, element)| *element += y * width + x + 1);
        }
    }

    /// Reverses elements with words of each size.
    pub fn reverse(bytes: Scatter<[u8; 3]>, halves: Scatter<u16>, wide: Scatter<u128>) {
        for i in work::grid_stride(0..bytes.len()) {
            let to = bytes.len() - 1 - i;
            bytes.write(to, [i as u8, 1, 2]);
            halves.write(to, 300 + i as u16);
            wide.write(to, (i as u128) << 64 | 5);
        }
    }

    /// Panics unless each operation on words agrees with a loop over the lanes.
    pub fn words() {
        let warp = Team::current().warp();
        let value = |lane: u32| (hash(lane as usize) as i32) >> 29 << 29;
        let (own, all) = (value(warp.lane()), || (0..warp.size()).map(value));
        let peers = (0..warp.size()).filter(|&lane| value(lane) == own);
        assert!(warp.match_any(own).bits() == peers.map(|lane| 1 << lane).sum());
        assert!(warp.sum(own) == all().fold(0, i32::wrapping_add));
        assert!(Some(warp.min(own)) == all().min());
        assert!(Some(warp.max(own)) == all().max());
        assert!(Some(warp.min(own as u32)) == all().map(i32::cast_unsigned).min());
        assert!(Some(warp.max(own as u32)) == all().map(i32::cast_unsigned).max());
    }

    /// Sets `product` to `x` times its transpose, where `x` has 16 rows.
    #[block(32)]
    pub fn gram(x: Matrix<bf16>, product: Tiles<f32, 16, 16>) {
        let (team, steps, x) = (Team::current(), x.width().div_ceil(16), AlignedMatrix::new(x));
        let (warp, mut sums) = (team.warp(), [Accumulator::ZERO; 2]);
        Pipeline::<[[bf16; 16]; 16], 2>::new(team).run(steps, |step| x.window(0, 16 * step), |_, tile| {
            let a = FragmentA::load(warp, tile, 0, 0);
            for (sum, b) in sums.iter_mut().zip(FragmentB::load_transposed_pair(warp, tile, 0, 0)) {
                *sum = sum.plus_product(warp, a, b);
            }
        });
        for tile in product {
            tile.fragments(team).for_each(&[sums], |element, sum| *element = sum);
        }
    }
}

#[test]
fn on_the_host() {
    use devicertl::host::{Launch, Output};

    for (threads, lanes) in BLOCKS.into_iter().zip([32, 64].into_iter().cycle()) {
        let (launch, mut numbers) = (|| Launch::new(2, threads).lanes(lanes), [0; 11 * 13]);
        let output = Output::new(&mut numbers);
        launch().run(|| number_tiles(output.tiles(13)));
        let output = Output::new(&mut numbers);
        launch().run(|| number_warp_rows(output.warp_rows(13)));
        assert!(numbers.into_iter().eq((1..=11 * 13).map(|n| 2 * n)));
        launch().run(words);
    }

    #[repr(align(16))]
    struct Factor([bf16; 16 * 24]);
    let factor = Factor(core::array::from_fn(|i| bf16::from_f32(small(i))));
    let mut product = [0.0; 256];
    let output = Output::new(&mut product);
    Launch::new(1, 32).run(|| gram(Matrix::new(&factor.0, 24), output.tiles(16)));
    assert_eq!(product, expected_gram(24));
}
