//! A matrix whose tiles are dealt to blocks.

use core::hint;
use core::iter::FusedIterator;
use core::marker::PhantomData;

use crate::gpu::agreement::{self, Level};
use crate::gpu::{Gpu, Native};
use crate::kernel::parameter::Parameter;
use crate::kernel::tile::shape::Deal;
use crate::{Plain, Team, thread, work};

/// A row-major output matrix in tiles of `ROWS` × `COLUMNS`, each of which belongs to one block. It
/// iterates over the tiles of the caller's block.
///
/// A launch of any size covers the matrix, whose sides need not be multiples of a tile's. It is
/// one-dimensional, and the host passes an address, the height and the width. There are fewer than
/// 2³¹ tiles.
///
/// ```
/// use devicertl::host::{Launch, Output};
/// use devicertl::{Team, Tiles, kernel};
///
/// kernel! {
///     fn number(matrix: Tiles<usize, 2, 2>) {
///         for tile in matrix {
///             let (top, left) = (tile.row(), tile.column());
///             tile.for_each(Team::current(), |y, x, element| *element = 10 * (top + y) + left + x);
///         }
///     }
/// }
///
/// let mut matrix = [0; 9];
/// let output = Output::new(&mut matrix);
/// Launch::new(3, 2).run(|| number(output.tiles(3)));
/// assert_eq!(matrix, [0, 1, 2, 10, 11, 12, 20, 21, 22]);
/// ```
///
/// A tile is dealt to threads once:
///
/// ```compile_fail,E0382
/// # fn example(team: devicertl::Team, tile: devicertl::OutTile<u32, 8, 8>) {
/// let patch = tile.patch::<2, 2>(team);
/// tile.for_each(team, |_, _, element| *element = 1);
/// # }
/// ```
#[derive(Debug)]
pub struct Tiles<'a, T, const ROWS: usize, const COLUMNS: usize> {
    start: *mut T,
    height: usize,
    width: usize,
    /// The number of the block's next tile, counted along the rows.
    next: u32,
    elements: PhantomData<&'a mut [T]>,
}

impl<T, const ROWS: usize, const COLUMNS: usize> Tiles<'_, T, ROWS, COLUMNS> {
    /// How many tiles a matrix with these sides has, which is the most blocks that have work.
    pub const fn count_for(height: usize, width: usize) -> usize {
        const { assert!(ROWS > 0 && COLUMNS > 0, "a tile has at least one element") };
        height.div_ceil(ROWS) * width.div_ceil(COLUMNS)
    }

    /// The length of a row.
    #[inline]
    pub fn width(&self) -> usize {
        self.width
    }

    /// How many rows the whole matrix has.
    #[inline]
    pub fn height(&self) -> usize {
        self.height
    }
}

impl<'a, T, const ROWS: usize, const COLUMNS: usize> Iterator for Tiles<'a, T, ROWS, COLUMNS> {
    type Item = OutTile<'a, T, ROWS, COLUMNS>;

    #[inline(always)]
    #[expect(
        clippy::manual_div_ceil,
        reason = "that takes five instructions instead of two"
    )]
    fn next(&mut self) -> Option<Self::Item> {
        // No side is near `usize::MAX`, so these sums do not overflow.
        let across = ((self.width + (COLUMNS - 1)) / COLUMNS) as u32;
        let down = ((self.height + (ROWS - 1)) / ROWS) as u32;
        let number = self.next;
        if number >= across.wrapping_mul(down) {
            return None;
        }
        self.next += thread::grid_dim_x();
        // SAFETY: the product above is not zero.
        let across = unsafe { core::num::NonZero::new_unchecked(across) };
        Some(OutTile {
            start: self.start,
            height: self.height,
            width: self.width,
            row: (number / across) as usize * ROWS,
            column: (number % across) as usize * COLUMNS,
            elements: PhantomData,
        })
    }
}

impl<T, const ROWS: usize, const COLUMNS: usize> FusedIterator for Tiles<'_, T, ROWS, COLUMNS> {}

impl<T: Plain, const ROWS: usize, const COLUMNS: usize> Parameter for Tiles<'_, T, ROWS, COLUMNS> {
    type First = *mut T;
    type Second = usize;
    type Third = usize;
    type Element = T;

    #[inline(always)]
    unsafe fn assemble(start: *mut T, height: usize, width: usize) -> Self {
        // SAFETY: the caller's promise.
        unsafe { thread::assume_1d() };
        Self {
            start,
            height,
            width,
            next: thread::block_idx_x(),
            elements: PhantomData,
        }
    }
}

/// A block's tile of an output. The block deals it to its threads in one of several ways, which is a
/// collective: all its threads choose the same. Elements beyond the matrix are left out.
#[derive(Debug)]
pub struct OutTile<'a, T, const ROWS: usize, const COLUMNS: usize> {
    start: *mut T,
    height: usize,
    width: usize,
    row: usize,
    column: usize,
    elements: PhantomData<&'a mut [T]>,
}

impl<'a, T: Plain, const ROWS: usize, const COLUMNS: usize> OutTile<'a, T, ROWS, COLUMNS> {
    /// Its first row in the matrix.
    #[inline]
    pub fn row(&self) -> usize {
        self.row
    }

    /// Its first column in the matrix.
    #[inline]
    pub fn column(&self) -> usize {
        self.column
    }

    #[inline(always)]
    fn address(&self, row: usize, column: usize) -> *mut T {
        let offset = (self.row + row) * self.width + self.column + column;
        self.start.wrapping_add(offset)
    }

    /// Claims that the whole block deals this tile in the way that `How` stands for.
    #[inline(always)]
    pub(crate) fn claim<How: 'static>(&self) {
        agreement::all_arrive::<How>(Level::Block, "dealing of a tile", self.address(0, 0).addr());
    }

    /// Calls `each` with the number and the element for each of `count` places that is in the tile
    /// and in the matrix. They are offsets from the caller's `first`.
    ///
    /// # Safety
    /// No two threads have the same place.
    #[inline(always)]
    pub(crate) unsafe fn visit(
        self,
        first: (usize, usize),
        count: usize,
        place: impl Fn(usize) -> Option<(usize, usize)>,
        mut each: impl FnMut(usize, &mut T),
    ) {
        let (rows, columns) = (self.height - self.row, self.width - self.column);
        let origin = self.address(first.0, first.1);
        macro_rules! visit_if {
            (|$y:pat_param, $x:pat_param| $exists:expr) => {
                for number in 0..count {
                    work::unroll();
                    if let Some((y, x)) = place(number)
                        && let ($y, $x) = (first.0 + y, first.1 + x)
                        && $exists
                    {
                        // SAFETY: the element is in the block's tile, and is the caller's.
                        each(number, unsafe { &mut *origin.add(y * self.width + x) });
                    }
                }
            };
        }
        match rows >= ROWS && columns >= COLUMNS {
            true => visit_if!(|_, _| true),
            false => visit_if!(|y, x| y < rows && x < columns),
        }
    }

    /// Gives `each` the caller's elements, with their row and column in the tile. Neighbouring threads
    /// have neighbours in a row.
    #[inline(always)]
    pub fn for_each(self, team: Team, mut each: impl FnMut(usize, usize, &mut T)) {
        self.claim::<()>();
        let deal = Deal::new(team, ROWS, COLUMNS);
        let at = |pass, element: &mut T| {
            let (y, x) = deal.place(pass);
            each(y, x, element);
        };
        // SAFETY: a deal gives each place to one thread.
        unsafe { self.visit(deal.first(), deal.passes(), |pass| deal.offset(pass), at) }
    }

    /// Gives each thread a patch of `HEIGHT` × `WIDTH`, for results that it keeps in registers.
    ///
    /// # Panics
    /// Unless the block has one thread for each patch.
    #[inline(always)]
    #[track_caller]
    pub fn patch<const HEIGHT: usize, const WIDTH: usize>(
        self,
        team: Team,
    ) -> Patch<'a, T, ROWS, COLUMNS, HEIGHT, WIDTH> {
        self.claim::<[[(); WIDTH]; HEIGHT]>();
        const {
            assert!(
                ROWS.is_multiple_of(HEIGHT) && COLUMNS.is_multiple_of(WIDTH),
                "the sides of a patch divide those of its tile"
            );
        }
        let (rank, across) = (team.rank() as usize, COLUMNS / WIDTH);
        assert!(
            team.size() as usize == ROWS / HEIGHT * across,
            "the block does not have one thread for each patch"
        );
        // If LLVM saw these bits of the rank, it would make `row + 3` no neighbour of `row + 2`.
        let (y, x) = (Native::opaque(rank / across), Native::opaque(rank % across));
        // SAFETY: the rank is below the size. This removes bounds checks.
        unsafe { hint::assert_unchecked(y < ROWS / HEIGHT && x < across) };
        Patch {
            tile: self,
            row: y * HEIGHT,
            column: x * WIDTH,
        }
    }
}

/// A thread's `HEIGHT` × `WIDTH` elements of an [`OutTile`].
#[derive(Debug)]
pub struct Patch<
    'a,
    T,
    const ROWS: usize,
    const COLUMNS: usize,
    const HEIGHT: usize,
    const WIDTH: usize,
> {
    tile: OutTile<'a, T, ROWS, COLUMNS>,
    row: usize,
    column: usize,
}

impl<T: Plain, const ROWS: usize, const COLUMNS: usize, const HEIGHT: usize, const WIDTH: usize>
    Patch<'_, T, ROWS, COLUMNS, HEIGHT, WIDTH>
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

    /// Gives `each` the elements, with their row and column in the patch.
    #[inline(always)]
    pub fn for_each(self, mut each: impl FnMut(usize, usize, &mut T)) {
        let place = |number| Some((number / WIDTH, number % WIDTH));
        let at = |number, element: &mut T| each(number / WIDTH, number % WIDTH, element);
        // SAFETY: each rank has another patch.
        unsafe {
            self.tile
                .visit((self.row, self.column), HEIGHT * WIDTH, place, at)
        }
    }
}
