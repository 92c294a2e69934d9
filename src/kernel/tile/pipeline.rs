//! Tiles that are copied to shared memory while earlier ones are in use.

use super::shape::{Deal, Rectangle};
use super::{Readable, Tile, allocate};
use crate::gpu::Native;
use crate::gpu::agreement::{self, Level};
use crate::gpu::extras::{COPY_BYTES, Extras};
use crate::{Matrix, Plain, Team, work};

mod sealed {
    pub trait Number {}
    pub trait Stage {}

    impl<S: super::Rectangle> Stage for S {}
    impl<A: Stage, B: Stage> Stage for (A, B) {}
}

/// A primitive number, or an `f16` or `bf16`. A pipeline has zeros for what is beyond a matrix.
pub trait Number: Plain + sealed::Number {}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl sealed::Number for $number {}
        impl Number for $number {}
    )*};
}

numbers!(u8 i8 u16 i16 u32 i32 u64 i64 f32 f64);
#[cfg(feature = "half")]
numbers!(half::f16 half::bf16);

/// A [`Matrix`] in global memory whose rows are aligned to 16 bytes, as a [`Pipeline`] needs.
#[derive(Clone, Copy, Debug)]
pub struct AlignedMatrix<'a, T>(Matrix<'a, T>);

impl<'a, T: Number> AlignedMatrix<'a, T> {
    /// # Panics
    /// If `matrix` is not such a one.
    #[inline]
    #[track_caller]
    pub fn new(matrix: Matrix<'a, T>) -> Self {
        let row_bytes = matrix.width() * size_of::<T>();
        assert!(
            (matrix.start.addr() | row_bytes).is_multiple_of(COPY_BYTES)
                && Native::is_global(matrix.start.cast()),
            "the rows of the matrix are not aligned to 16 bytes, or not in global memory"
        );
        Self(matrix)
    }

    /// The part that starts at this element, and is as large as the tile that it is copied to.
    ///
    /// # Panics
    /// If the element is not aligned to 16 bytes.
    #[inline(always)]
    #[track_caller]
    pub fn window(self, row: usize, column: usize) -> Window<'a, T> {
        assert!(
            column.is_multiple_of(COPY_BYTES / size_of::<T>()),
            "the window's column is not aligned to 16 bytes"
        );
        Window {
            matrix: self.0,
            row,
            column,
        }
    }
}

/// What a tile of a [`Pipeline`] is copied from.
#[derive(Clone, Copy, Debug)]
pub struct Window<'a, T> {
    matrix: Matrix<'a, T>,
    row: usize,
    column: usize,
}

/// What one step of a [`Pipeline`] holds: a [`Rectangle`] of [`Number`]s, or a pair of stages.
pub trait Stage: sealed::Stage + 'static {
    /// A [`Window`] for each rectangle.
    type Sources<'a>;
    /// A readable [`Tile`] for each rectangle.
    type Tiles;
    #[doc(hidden)]
    type Memory: Copy;

    #[doc(hidden)]
    fn allocate<const STAGES: usize>(team: Team) -> Self::Memory;
    /// # Safety
    /// The whole block makes this call, and nothing uses the slot until all have waited for it.
    #[doc(hidden)]
    unsafe fn start(memory: Self::Memory, slot: usize, sources: Self::Sources<'_>, team: Team);
    /// # Safety
    /// The slot has been filled, and nothing writes it while the result lives.
    #[doc(hidden)]
    unsafe fn tiles(memory: Self::Memory, slot: usize, team: Team) -> Self::Tiles;
}

impl<S: Rectangle<Element: Number>> Stage for S {
    type Sources<'a> = Window<'a, S::Element>;
    type Tiles = Tile<S, Readable>;
    type Memory = *mut S;

    #[inline(always)]
    fn allocate<const STAGES: usize>(team: Team) -> *mut S {
        const {
            let in_copy = COPY_BYTES / size_of::<S::Element>();
            assert!(
                S::COLUMNS.is_multiple_of(in_copy) && S::PITCH.is_multiple_of(in_copy),
                "the rows of a pipeline's tile, and their padding, are multiples of 16 bytes"
            );
        }
        allocate::<[S; STAGES]>(team).cast()
    }

    #[inline(always)]
    unsafe fn start(memory: *mut S, slot: usize, window: Window<'_, S::Element>, team: Team) {
        agreement::all_arrive::<S>(Level::Block, "copy of a tile", memory.addr());
        let (matrix, in_copy) = (window.matrix, COPY_BYTES / size_of::<S::Element>());
        Deal::new(team, S::ROWS, S::COLUMNS / in_copy).for_each(|y, copy| {
            let row = window.row.wrapping_add(y);
            let column = window.column.wrapping_add(copy * in_copy);
            let offset = row.wrapping_mul(matrix.width()).wrapping_add(column);
            let exists = (row < matrix.height()) & (column < matrix.width());
            // SAFETY: these 16 bytes of the slot are the caller's. The column and the width are
            // multiples of that size, so the source is aligned, and wholly in the matrix or outside.
            unsafe {
                let to = Self::tiles(memory, slot, team).element(y, copy * in_copy);
                Native::start_copy(to.cast(), matrix.start.wrapping_add(offset).cast(), exists);
            }
        });
    }

    #[inline(always)]
    unsafe fn tiles(memory: *mut S, slot: usize, team: Team) -> Tile<S, Readable> {
        // SAFETY: the memory has that slot.
        Tile::at(unsafe { memory.add(slot) }, team)
    }
}

impl<A: Stage, B: Stage> Stage for (A, B) {
    type Sources<'a> = (A::Sources<'a>, B::Sources<'a>);
    type Tiles = (A::Tiles, B::Tiles);
    type Memory = (A::Memory, B::Memory);

    #[inline(always)]
    fn allocate<const STAGES: usize>(team: Team) -> Self::Memory {
        (A::allocate::<STAGES>(team), B::allocate::<STAGES>(team))
    }

    #[inline(always)]
    unsafe fn start(memory: Self::Memory, slot: usize, sources: Self::Sources<'_>, team: Team) {
        // SAFETY: the caller's promise holds for both.
        unsafe {
            A::start(memory.0, slot, sources.0, team);
            B::start(memory.1, slot, sources.1, team);
        }
    }

    #[inline(always)]
    unsafe fn tiles(memory: Self::Memory, slot: usize, team: Team) -> Self::Tiles {
        // SAFETY: the caller's promise holds for both.
        unsafe {
            (
                A::tiles(memory.0, slot, team),
                B::tiles(memory.1, slot, team),
            )
        }
    }
}

/// `STAGES` copies of an `S` in shared memory, of which one is read while the others are filled.
///
/// From sm_80 on the copies are `cp.async`, and take no registers. Each method is a collective.
///
/// ```
/// use devicertl::tile::{AlignedMatrix, Pipeline};
/// use devicertl::{Matrix, Team, host::Launch};
///
/// #[repr(align(16))]
/// struct Numbers([u32; 12]);
/// let numbers = Numbers(core::array::from_fn(|i| i as u32));
/// Launch::new(1, 2).run(|| {
///     let matrix = AlignedMatrix::new(Matrix::new(&numbers.0, 4));
///     let (mut pipeline, mut firsts) = (Pipeline::<[[u32; 4]; 2], 2>::new(Team::current()), vec![]);
///     pipeline.run(2, |step| matrix.window(2 * step, 0), |_, tile| firsts.push([tile[0][1], tile[1][1]]));
///     assert_eq!(firsts, [[1, 5], [9, 0]]);
/// });
/// ```
///
/// A tile cannot be kept beyond its step:
///
/// ```compile_fail,E0521
/// # use devicertl::tile::{AlignedMatrix, Pipeline};
/// # fn example(mut pipeline: Pipeline<[[u32; 4]; 2], 2>, matrix: AlignedMatrix<u32>) {
/// let mut kept = None;
/// pipeline.run(2, |step| matrix.window(step, 0), |_, tile| kept = Some(tile));
/// # }
/// ```
pub struct Pipeline<S: Stage, const STAGES: usize> {
    memory: S::Memory,
    team: Team,
}

impl<S: Stage, const STAGES: usize> Pipeline<S, STAGES> {
    /// A pipeline with memory of its own. The build refuses this call in a loop.
    #[inline(always)]
    pub fn new(team: Team) -> Self {
        const { assert!(STAGES >= 2, "a pipeline has at least two stages") };
        Self {
            memory: S::allocate::<STAGES>(team),
            team,
        }
    }

    /// For each of `steps` in turn, gives `each` the tiles that hold a copy of `sources(step)`.
    #[inline(always)]
    pub fn run<'a>(
        &mut self,
        steps: usize,
        sources: impl Fn(usize) -> S::Sources<'a>,
        mut each: impl FnMut(usize, &S::Tiles),
    ) {
        let Self { memory, team } = *self;
        let start = |step, slot| {
            if step < steps {
                // SAFETY: the whole block is here. The slot was last read before the latest barrier.
                unsafe { S::start(memory, slot, sources(step), team) };
            }
            // An empty group keeps the count for the waits.
            Native::commit_copies();
        };
        for step in 0..STAGES - 1 {
            work::unroll();
            start(step, step);
        }
        let (mut full, mut free) = (0u32, STAGES as u32 - 1);
        for step in 0..steps {
            Native::await_copies::<STAGES>();
            // CONVERGENCE: the whole block. Publishes this step's slot, and frees the last step's.
            team.sync();
            start(step + STAGES - 1, free as usize);
            // SAFETY: all threads have waited for their copies, and the next barrier comes after this.
            each(step, &unsafe { S::tiles(memory, full as usize, team) });
            (full, free) = (
                if full + 1 == STAGES as u32 {
                    0
                } else {
                    full + 1
                },
                full,
            );
        }
        // CONVERGENCE: the whole block. Keeps the next run out of a slot that is being read.
        team.sync();
    }
}
