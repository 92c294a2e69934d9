//! Shared memory without `unsafe`.
//!
//! A [`Tile`] is in one phase at a time, which is part of its type. Each step between phases in which
//! different threads use an element is a barrier, and takes the tile by value:
//!
//! | Phase | The threads may | Next |
//! | --- | --- | --- |
//! | [`Blank`] | Write their own elements, with a `fill` | [`Written`] |
//! | [`Written`] | | [`Team::publish`], [`Team::share_atomically`] |
//! | [`Atomics`] | Update all elements atomically | [`Team::publish`], [`Team::reclaim`] |
//! | [`Readable`] | Read all elements | [`Team::reclaim`], which gives a blank tile |
//!
//! ```
//! use devicertl::{Team, host::Launch, tile::Tile};
//!
//! Launch::new(2, 8).run(|| {
//!     let team = Team::current();
//!     let mut tile = Tile::<[usize; 20]>::new(team);
//!     for factor in 1..3 {
//!         let multiples = team.publish(tile.fill(|i| factor * i));
//!         assert_eq!(multiples[19], factor * 19);
//!         tile = team.reclaim(multiples);
//!     }
//! });
//! ```
//!
//! Nothing can be read before the barrier:
//!
//! ```compile_fail,E0608
//! # fn example(tile: devicertl::tile::Tile<[u32; 8]>) -> u32 {
//! tile.fill(|_| 1)[0]
//! # }
//! ```
//!
//! Nor from a tile that was not filled:
//!
//! ```compile_fail,E0277
//! # fn example(team: devicertl::Team, tile: devicertl::tile::Tile<[u32; 8]>) {
//! team.publish(tile);
//! # }
//! ```
//!
//! Nothing can be written while others may read:
//!
//! ```compile_fail,E0594
//! # use devicertl::tile::{Readable, Tile};
//! # fn example(mut tile: Tile<[u32; 8], Readable>) {
//! tile[0] = 1;
//! # }
//! ```
//!
//! No reference outlives its phase:
//!
//! ```compile_fail,E0505
//! # use devicertl::tile::{Readable, Tile};
//! # fn example(team: devicertl::Team, tile: Tile<[u32; 8], Readable>) -> u32 {
//! let first = &tile[0];
//! team.reclaim(tile).fill(|_| 2);
//! *first
//! # }
//! ```
//!
//! And a handle stays with its thread:
//!
//! ```compile_fail,E0277
//! # fn example(team: devicertl::Team, tile: devicertl::tile::Tile<[u32; 8]>) {
//! team.broadcast(tile, 0);
//! # }
//! ```

mod pipeline;
pub(crate) mod shape;

use core::marker::PhantomData;
use core::ops::Deref;

pub use pipeline::{AlignedMatrix, Number, Pipeline, Stage, Window};
use shape::Deal;
pub use shape::{Padded, Rectangle};

use crate::atomic::{self, Atomic};
use crate::gpu::agreement::{self, Level};
use crate::gpu::extras::COPY_BYTES;
use crate::{Plain, Team};

/// The phase of a tile that no thread uses.
#[derive(Debug)]
pub enum Blank {}
/// The phase of a tile whose caller has written its part, while others may still be writing theirs.
#[derive(Debug)]
pub enum Written {}
/// The phase of a tile that dereferences to an array of [`Atomic`]s.
#[derive(Debug)]
pub enum Atomics {}
/// The phase of a tile that dereferences to its contents.
#[derive(Debug)]
pub enum Readable {}

/// A block's `S` in shared memory, which is an array, an array of rows, or [`Padded`].
///
/// Each method is a collective of the [`Team`] that made it.
#[derive(Debug)]
pub struct Tile<S, Phase = Blank> {
    pub(super) memory: *mut S,
    team: Team,
    phase: PhantomData<Phase>,
}

/// Makes an alignment that suits every access of a tile.
#[repr(C, align(16))]
struct Aligned<S>(S);

/// Shared memory that no other call gives, the same for the whole block.
#[inline(always)]
fn allocate<S: 'static>(team: Team) -> *mut S {
    const { assert!(align_of::<Aligned<S>>() >= COPY_BYTES) };
    agreement::all_arrive::<S>(Level::Block, "making of a tile", 0);
    #[cfg(devicertl_lowered)]
    {
        unsafe extern "C" {
            /// The bitcode step puts a variable in the place of each call, and refuses one in a loop.
            safe fn devicertl_shared_memory(bytes: usize, alignment: usize) -> *mut u8;
        }
        _ = team;
        let memory =
            devicertl_shared_memory(const { size_of::<S>() }, const { align_of::<Aligned<S>>() });
        memory.cast()
    }
    #[cfg(not(devicertl_lowered))]
    {
        let new = || std::boxed::Box::into_raw(std::boxed::Box::<Aligned<S>>::new_uninit());
        let own = (team.rank() == 0).then(|| new().expose_provenance());
        core::ptr::with_exposed_provenance_mut(team.broadcast(own.unwrap_or(0), 0))
    }
}

impl<S: 'static> Tile<S> {
    /// A tile with memory of its own. The build refuses this call in a loop.
    #[inline(always)]
    pub fn new(team: Team) -> Self {
        Self::at(allocate(team), team)
    }
}

impl<S: 'static, Phase> Tile<S, Phase> {
    #[inline(always)]
    fn at(memory: *mut S, team: Team) -> Self {
        Self {
            memory,
            team,
            phase: PhantomData,
        }
    }

    /// Claims that the whole block does the same to this tile, and gives it the phase that follows.
    #[inline(always)]
    fn step<Next: 'static>(self, operation: &'static str) -> Tile<S, Next> {
        agreement::all_arrive::<(S, Next)>(Level::Block, operation, self.memory.addr());
        Tile::at(self.memory, self.team)
    }
}

impl<T: Plain, const N: usize> Tile<[T; N]> {
    /// Sets each element to `value(index)`. Neighbouring threads take neighbouring elements.
    #[inline(always)]
    pub fn fill(self, mut value: impl FnMut(usize) -> T) -> Tile<[T; N], Written> {
        let tile = self.step("filling of a tile");
        Deal::new(tile.team, 1, N).for_each(|_, index| {
            // SAFETY: the element is the caller's, and a barrier has ended all other uses.
            unsafe { tile.memory.cast::<T>().add(index).write(value(index)) }
        });
        tile
    }
}

impl<S: Rectangle> Tile<S> {
    /// Sets each element to `value(row, column)`. Neighbouring threads take neighbours in a row.
    #[inline(always)]
    pub fn fill_by_rows(
        self,
        mut value: impl FnMut(usize, usize) -> S::Element,
    ) -> Tile<S, Written> {
        let tile = self.step("filling of a tile by rows");
        Deal::new(tile.team, S::ROWS, S::COLUMNS).for_each(|row, column| {
            // SAFETY: the element is the caller's, and a barrier has ended all other uses.
            unsafe { tile.element(row, column).write(value(row, column)) }
        });
        tile
    }

    /// As [`fill_by_rows`](Self::fill_by_rows), but neighbouring threads take neighbours in a column.
    /// That suits a tile which holds the transpose of its source.
    #[inline(always)]
    pub fn fill_by_columns(
        self,
        mut value: impl FnMut(usize, usize) -> S::Element,
    ) -> Tile<S, Written> {
        let tile = self.step("filling of a tile by columns");
        Deal::new(tile.team, S::COLUMNS, S::ROWS).for_each(|column, row| {
            // SAFETY: the element is the caller's, and a barrier has ended all other uses.
            unsafe { tile.element(row, column).write(value(row, column)) }
        });
        tile
    }
}

impl<S: Rectangle, Phase> Tile<S, Phase> {
    /// # Safety
    /// The tile has that element.
    #[inline(always)]
    pub(super) unsafe fn element(&self, row: usize, column: usize) -> *mut S::Element {
        // SAFETY: by the contract above, it is within the tile.
        unsafe {
            self.memory
                .cast::<S::Element>()
                .add(row * S::PITCH)
                .add(column)
        }
    }
}

impl<S> Deref for Tile<S, Readable> {
    type Target = S;

    #[inline(always)]
    fn deref(&self) -> &S {
        // SAFETY: a barrier came after every write, and the next comes after this borrow.
        unsafe { &*self.memory }
    }
}

/// An array of [`atomic::Number`]s, or of such arrays.
///
/// # Safety
/// `Atomics` has the same layout, and allows only atomic accesses.
pub unsafe trait Numbers: 'static {
    /// The same, with an [`Atomic`] for each number.
    type Atomics;
}

// SAFETY: an `Atomic` is a transparent cell.
unsafe impl<T: atomic::Number + 'static> Numbers for T {
    type Atomics = Atomic<T>;
}

// SAFETY: it holds for the elements.
unsafe impl<T: Numbers, const N: usize> Numbers for [T; N] {
    type Atomics = [T::Atomics; N];
}

impl<S: Numbers> Deref for Tile<S, Atomics> {
    type Target = S::Atomics;

    #[inline(always)]
    fn deref(&self) -> &S::Atomics {
        // SAFETY: barriers keep all plain accesses away from this borrow.
        unsafe { &*self.memory.cast() }
    }
}

mod sealed {
    pub trait Precedes<Next> {}

    /// Only this crate can make one, and no other can implement a trait that would be given one.
    pub struct Barrier(pub(super) ());

    pub trait Tiles {}

    impl<S, Phase> Tiles for super::Tile<S, Phase> {}
    impl<A: Tiles, B: Tiles> Tiles for (A, B) {}
}

use sealed::{Barrier, Precedes};

impl Precedes<Readable> for Written {}
impl Precedes<Atomics> for Written {}
impl Precedes<Readable> for Atomics {}
impl Precedes<Blank> for Atomics {}
impl Precedes<Blank> for Readable {}

/// A tile that a barrier can bring to the phase `Next`, or a pair of such, which may nest.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot go to the phase `{Next}`",
    note = "a tile is filled, then published or shared atomically, and then reclaimed"
)]
pub trait Advance<Next>: sealed::Tiles {
    /// The same in that phase.
    type Output;

    #[doc(hidden)]
    fn advance(self, barrier: &Barrier) -> Self::Output;
}

impl<S: 'static, Phase: Precedes<Next>, Next: 'static> Advance<Next> for Tile<S, Phase> {
    type Output = Tile<S, Next>;

    #[inline(always)]
    fn advance(self, _: &Barrier) -> Tile<S, Next> {
        self.step("barrier of a tile")
    }
}

impl<A: Advance<Next>, B: Advance<Next>, Next> Advance<Next> for (A, B) {
    type Output = (A::Output, B::Output);

    #[inline(always)]
    fn advance(self, barrier: &Barrier) -> Self::Output {
        (self.0.advance(barrier), self.1.advance(barrier))
    }
}

impl Team {
    #[inline(always)]
    fn advance<Next, T: Advance<Next>>(self, tiles: T) -> T::Output {
        // CONVERGENCE: the whole block. Ends all accesses of the phase, since `tiles` is not borrowed.
        self.sync();
        tiles.advance(&Barrier(()))
    }

    /// Waits for all threads, which may then read the [tiles](crate::tile).
    #[inline(always)]
    pub fn publish<T: Advance<Readable>>(self, tiles: T) -> T::Output {
        self.advance(tiles)
    }

    /// Waits for all threads, which may then update the [tiles](crate::tile) atomically.
    ///
    /// ```
    /// # use devicertl::{Team, atomic::{Ordering::Relaxed, Scope}, host::Launch, tile::Tile};
    /// Launch::new(1, 9).run(|| {
    ///     let team = Team::current();
    ///     let counts = team.share_atomically(Tile::<[u32; 2]>::new(team).fill(|_| 0));
    ///     counts[team.rank() as usize % 2].fetch_add(1, Relaxed, Scope::Team);
    ///     assert_eq!(*team.publish(counts), [5, 4]);
    /// });
    /// ```
    #[inline(always)]
    pub fn share_atomically<T: Advance<Atomics>>(self, tiles: T) -> T::Output {
        self.advance(tiles)
    }

    /// Waits for all threads, which may then fill the [tiles](crate::tile) again.
    #[inline(always)]
    pub fn reclaim<T: Advance<Blank>>(self, tiles: T) -> T::Output {
        self.advance(tiles)
    }
}
