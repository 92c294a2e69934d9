//! Worksharing loops.
//!
//! All arithmetic is on unsigned offsets from a loop's first iteration, so one copy serves signed
//! and unsigned bounds.

pub mod doacross;
pub mod dynamic;
mod plan;
pub(super) mod ring;
pub mod statics;
pub mod strided;
#[cfg(test)]
mod tests;

use core::ops::{Add, Div, Mul, Rem, Shl, Shr, Sub};

pub use plan::Assignment;

/// An unsigned integer as wide as a loop's index.
pub trait Count:
    Copy
    + Ord
    + From<u32>
    + Into<u64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;
    /// The low bits of `value`.
    fn truncate(value: u64) -> Self;
    /// The sum's low bits.
    fn wrapping_add(self, other: Self) -> Self;
    /// The difference's low bits.
    fn wrapping_sub(self, other: Self) -> Self;
    /// The product, unless it overflows.
    fn checked_mul(self, other: Self) -> Option<Self>;
}

macro_rules! count {
    ($($ty:ty),*) => {$(
        impl Count for $ty {
            const ZERO: Self = 0;
            const ONE: Self = 1;
            #[inline(always)]
            fn truncate(value: u64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn wrapping_add(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
            #[inline(always)]
            fn wrapping_sub(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
            #[inline(always)]
            fn checked_mul(self, other: Self) -> Option<Self> {
                self.checked_mul(other)
            }
        }
    )*};
}
count!(u32, u64);

/// The iterations of a loop that has some.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Iterations<C> {
    /// The bits of the first index.
    pub first: C,
    /// The offset of the last one.
    pub span: C,
    /// How far above the last index its type goes on. At least 1.
    pub headroom: C,
}

impl<C: Count> Iterations<C> {
    /// Whether a step of `stride` from the last index stays within its type. No run lasts long enough to
    /// take a 64-bit one that far from zero.
    #[inline(always)]
    pub fn can_step(self, stride: u64) -> bool {
        size_of::<C>() == size_of::<u64>() || stride <= self.headroom.into()
    }
}

/// Consecutive iterations, as the offsets of the first and the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chunk<C> {
    /// The offset of the first iteration.
    pub start: C,
    /// The offset of the last iteration.
    pub end: C,
}

impl<C: Count> Chunk<C> {
    /// `length` iterations from `start` on, or as many as there are up to `span`.
    #[inline(always)]
    pub(super) fn cut(start: C, length: C, span: C) -> Self {
        let end = start + (length - C::ONE).min(span - start);
        Self { start, end }
    }
}

/// How a schedule cuts a loop and hands out the pieces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chunking {
    /// Equal chunks, to whoever asks next.
    Dynamic,
    /// Equal chunks, in turn.
    Static,
    /// Shrinking chunks, to whoever asks next.
    Guided,
    /// The runtime's choice, which is `Dynamic`.
    Auto,
}

/// A `schedule` clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule<C> {
    /// Its kind.
    pub chunking: Chunking,
    /// Its chunk size, which is not zero.
    pub chunk: Option<C>,
}

/// `dividend / divisor` and the remainder, with no test for a zero that cannot come.
#[inline(always)]
pub(super) fn divide<C: Count>(dividend: C, divisor: C) -> (C, C) {
    let divisor = divisor.max(C::ONE);
    (dividend / divisor, dividend % divisor)
}

/// Which of `threads` gets the iteration at `offset` under the default schedule.
#[inline(always)]
pub(super) fn default_owner<C: Count>(offset: C, threads: u32) -> u32 {
    divide(offset, C::from(threads)).1.into() as u32
}
