//! Products of `f16` or `bf16` matrices on tensor cores, with sums in `f32`.
//!
//! A fragment is a matrix whose elements are spread over the registers of a warp of 32 threads. Each
//! function with a [`Warp`] is a collective of it, and panics if the warp has another size.
//!
//! From sm_80 on they are `ldmatrix` and `mma.sync`. Elsewhere they take plain loads and shuffles,
//! which is slow. The last bits of a sum differ between GPUs, the simulator and the host.
//!
//! ```
//! use devicertl::host::{Launch, Output};
//! use devicertl::mma::{Accumulator, FragmentA, FragmentB};
//! use devicertl::{Team, tile::Tile};
//! use half::f16;
//!
//! let mut square = [0.0; 16 * 16];
//! let output = Output::new(&mut square);
//! Launch::new(1, 32).run(|| {
//!     let (team, warp) = (Team::current(), Team::current().warp());
//!     let tile = Tile::<[[f16; 16]; 16]>::new(team);
//!     let tile = team.publish(tile.fill_by_rows(|y, x| f16::from(u8::from(y <= x))));
//!     let a = FragmentA::load(warp, &tile, 0, 0);
//!     let sums = FragmentB::load_pair(warp, &tile, 0, 0).map(|b| Accumulator::ZERO.plus_product(warp, a, b));
//!     for out in output.tiles::<16, 16>(16) {
//!         out.fragments(team).for_each(&[sums], |element, sum| *element = sum);
//!     }
//! });
//! assert_eq!(square[16..20], [0.0, 1.0, 2.0, 3.0]);
//! ```
//!
//! The two factors have one type:
//!
//! ```compile_fail,E0308
//! # use devicertl::mma::*;
//! # fn example(warp: devicertl::Warp, a: FragmentA<half::f16>, b: FragmentB<half::bf16>) {
//! Accumulator::ZERO.plus_product(warp, a, b);
//! # }
//! ```

use core::marker::PhantomData;

use half::{bf16, f16};

use crate::gpu::Native;
use crate::gpu::extras::{Extras, Format};
use crate::tile::{Readable, Rectangle, Tile};
use crate::{OutTile, Plain, Team, Warp};

const LANES: u32 = 32;
/// Fragments are made of square blocks with this side. A lane has two neighbours in a row of each.
const SIDE: usize = 8;
const LANES_IN_ROW: u32 = 4;

mod sealed {
    pub trait Sealed {
        const FORMAT: super::Format;
        fn widen(bits: u16) -> f32;
    }
}

/// `f16` or `bf16`.
pub trait Factor: Plain + sealed::Sealed {}

macro_rules! factors {
    ($($factor:ty = $format:ident),*) => {$(
        impl sealed::Sealed for $factor {
            const FORMAT: Format = Format::$format;

            #[inline]
            fn widen(bits: u16) -> f32 {
                Self::from_bits(bits).to_f32()
            }
        }

        impl Factor for $factor {}
    )*};
}

factors!(f16 = F16, bf16 = Bf16);

#[inline(always)]
#[track_caller]
fn all_lanes_arrive<T: Plain>(warp: Warp, operation: &'static str) {
    warp.all_arrive::<T>(operation);
    assert!(
        warp.size() == LANES,
        "a fragment needs a warp of 32 threads"
    );
}

/// The row and the first column of the caller's elements in a block.
#[inline(always)]
fn place_in_block(warp: Warp) -> (usize, usize) {
    let lane = warp.lane();
    (
        (lane / LANES_IN_ROW) as usize,
        (lane % LANES_IN_ROW * 2) as usize,
    )
}

/// The four blocks of the 16 × 16 elements at `row` and `column`, down first, each of which may be
/// transposed.
#[inline(always)]
#[track_caller]
fn load_blocks<S: Rectangle<Element: Factor>>(
    warp: Warp,
    tile: &Tile<S, Readable>,
    (row, column): (usize, usize),
    transposes: bool,
) -> [u32; 4] {
    const {
        assert!(
            S::ROWS >= 2 * SIDE && S::COLUMNS >= 2 * SIDE && S::PITCH.is_multiple_of(SIDE),
            "a tile of fragments has at least 16 × 16 elements, and its rows are 16 bytes apart or a multiple"
        );
    }
    all_lanes_arrive::<S::Element>(warp, "load of a fragment");
    assert!(
        row <= S::ROWS - 2 * SIDE && column <= S::COLUMNS - 2 * SIDE && column.is_multiple_of(SIDE),
        "the fragment is not within the tile, or its column is no multiple of 8"
    );
    let lane = warp.lane() as usize;
    // SAFETY: CONVERGENCE: all 32 lanes. Each names 16 aligned bytes of the tile, which is readable.
    let loaded = unsafe {
        let own = tile.element(row + lane % (2 * SIDE), column + lane / (2 * SIDE) * SIDE);
        Native::load_matrices(own.cast(), transposes)
    };
    loaded.unwrap_or_else(|| {
        let (y, x) = place_in_block(warp);
        core::array::from_fn(|block| {
            let bits = |x| {
                let (y, x) = if transposes { (x, y) } else { (y, x) };
                let (y, x) = (row + block % 2 * SIDE + y, column + block / 2 * SIDE + x);
                // SAFETY: the element is within the 16 × 16, and has 16 bits.
                u32::from(unsafe { *tile.element(y, x).cast::<u16>() })
            };
            bits(x) | bits(x + 1) << 16
        })
    })
}

/// A left factor of 16 × 16.
#[derive(Clone, Copy, Debug)]
pub struct FragmentA<T>([u32; 4], PhantomData<T>);

impl<T: Factor> FragmentA<T> {
    /// The elements of `tile` that start at `row` and `column`.
    ///
    /// # Panics
    /// If they are not all in the tile, or `column` is no multiple of 8.
    #[inline(always)]
    #[track_caller]
    pub fn load<S: Rectangle<Element = T>>(
        warp: Warp,
        tile: &Tile<S, Readable>,
        row: usize,
        column: usize,
    ) -> Self {
        Self(load_blocks(warp, tile, (row, column), false), PhantomData)
    }
}

/// A right factor of 16 × 8.
#[derive(Clone, Copy, Debug)]
pub struct FragmentB<T>([u32; 2], PhantomData<T>);

impl<T: Factor> FragmentB<T> {
    /// The left and the right half of the 16 × 16 elements that [`FragmentA::load`] would take.
    #[inline(always)]
    #[track_caller]
    pub fn load_pair<S: Rectangle<Element = T>>(
        warp: Warp,
        tile: &Tile<S, Readable>,
        row: usize,
        column: usize,
    ) -> [Self; 2] {
        let [a, b, c, d] = load_blocks(warp, tile, (row, column), true);
        [Self([a, b], PhantomData), Self([c, d], PhantomData)]
    }

    /// The same of their transpose, for a tile whose rows are the columns of the factor.
    #[inline(always)]
    #[track_caller]
    pub fn load_transposed_pair<S: Rectangle<Element = T>>(
        warp: Warp,
        tile: &Tile<S, Readable>,
        row: usize,
        column: usize,
    ) -> [Self; 2] {
        let [a, b, c, d] = load_blocks(warp, tile, (row, column), false);
        [Self([a, c], PhantomData), Self([b, d], PhantomData)]
    }
}

/// Sums of 16 × 8.
#[derive(Clone, Copy, Debug)]
pub struct Accumulator([f32; 4]);

impl Accumulator {
    /// All zeros.
    pub const ZERO: Self = Self([0.0; 4]);

    /// `self + a × b`.
    #[inline(always)]
    #[must_use]
    #[track_caller]
    pub fn plus_product<T: Factor>(self, warp: Warp, a: FragmentA<T>, b: FragmentB<T>) -> Self {
        all_lanes_arrive::<T>(warp, "product of fragments");
        // SAFETY: CONVERGENCE: all 32 lanes.
        let sums = unsafe { Native::multiply(T::FORMAT, a.0, b.0, self.0) };
        Self(sums.unwrap_or_else(|| self.by_shuffles(warp, a, b)))
    }

    /// The lanes of the caller's row have its rows of `a`, and those of two other rows its columns of `b`.
    #[inline(always)]
    fn by_shuffles<T: Factor>(self, warp: Warp, a: FragmentA<T>, b: FragmentB<T>) -> [f32; 4] {
        let ((row, column), mut sums) = (place_in_block(warp), self.0);
        let lane_of = |line: usize, part| line as u32 * LANES_IN_ROW + part;
        for part in 0..LANES_IN_ROW {
            let left = warp.broadcast(a.0, lane_of(row, part));
            for x in 0..2 {
                let right = warp.broadcast(b.0, lane_of(column + x, part));
                for (block, left) in left.into_iter().enumerate() {
                    let term = |word: u32, shift| T::widen((word >> shift) as u16);
                    let product = |shift: u32| term(left, shift) * term(right[block / 2], shift);
                    sums[block % 2 * 2 + x] += product(0) + product(16);
                }
            }
        }
        sums
    }
}

/// A warp's `DOWN` × `ACROSS` accumulators' worth of an [`OutTile`].
#[derive(Debug)]
pub struct Fragments<
    'a,
    T,
    const ROWS: usize,
    const COLUMNS: usize,
    const DOWN: usize,
    const ACROSS: usize,
> {
    tile: OutTile<'a, T, ROWS, COLUMNS>,
    warp: Warp,
    row: usize,
    column: usize,
}

impl<'a, T: Plain, const ROWS: usize, const COLUMNS: usize> OutTile<'a, T, ROWS, COLUMNS> {
    /// Gives each warp the room for `DOWN` × `ACROSS` [`Accumulator`]s.
    ///
    /// # Panics
    /// Unless the block has one warp of 32 threads for each such part.
    #[inline(always)]
    #[track_caller]
    pub fn fragments<const DOWN: usize, const ACROSS: usize>(
        self,
        team: Team,
    ) -> Fragments<'a, T, ROWS, COLUMNS, DOWN, ACROSS> {
        self.claim::<[[Accumulator; ACROSS]; DOWN]>();
        const {
            assert!(
                ROWS.is_multiple_of(DOWN * 2 * SIDE) && COLUMNS.is_multiple_of(ACROSS * SIDE),
                "the sides of a warp's accumulators divide those of their tile"
            );
        }
        let (height, width) = (DOWN * 2 * SIDE, ACROSS * SIDE);
        let (warp, index, across) = (team.warp(), team.warp_index() as usize, COLUMNS / width);
        assert!(
            warp.size() == LANES && team.size() as usize == ROWS / height * across * LANES as usize,
            "the block does not have one warp of 32 threads for each part of the tile"
        );
        Fragments {
            tile: self,
            warp,
            row: index / across * height,
            column: index % across * width,
        }
    }
}

impl<T: Plain, const ROWS: usize, const COLUMNS: usize, const DOWN: usize, const ACROSS: usize>
    Fragments<'_, T, ROWS, COLUMNS, DOWN, ACROSS>
{
    /// Its first row in the tile.
    #[inline]
    pub fn row(&self) -> usize {
        self.row
    }

    /// Its first column in the tile.
    #[inline]
    pub fn column(&self) -> usize {
        self.column
    }

    /// Gives `each` the caller's elements, each with its sum.
    #[inline(always)]
    pub fn for_each(self, sums: &[[Accumulator; ACROSS]; DOWN], mut each: impl FnMut(&mut T, f32)) {
        let (y, x) = place_in_block(self.warp);
        let parts = |number: usize| (number / 4 / ACROSS, number / 4 % ACROSS, number % 4);
        let place = |number| {
            let (down, across, own) = parts(number);
            Some(((2 * down + own / 2) * SIDE, across * SIDE + own % 2))
        };
        let at = |number, element: &mut T| {
            let (down, across, own) = parts(number);
            each(element, sums[down][across].0[own]);
        };
        // SAFETY: each warp has another part of the tile, and each lane other elements of a block.
        unsafe {
            self.tile.visit(
                (self.row + y, self.column + x),
                DOWN * ACROSS * 4,
                place,
                at,
            )
        }
    }
}
