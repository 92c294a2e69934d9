//! What the host passes for each kind of parameter.

use core::sync::atomic;

use bytemuck::{NoUninit, Pod};
use cudarc::driver::{CudaSlice, CudaView, CudaViewMut, DevicePtr, DevicePtrMut};

use super::ledger::{Mode, Use};
use super::{Call, Result};
use crate::atomic::{Atomic, Number};
use crate::collective::grid_scan::MAX_THREADS;
use crate::{Grid, Matrix, Out, Plain, Rows, Scan, Scatter, Slot, Tiles, Total};

const WARP_SIZE: u32 = 32;

/// What the host can pass for a parameter of type `P`, which is written `fn(P)` here.
///
/// | Parameter | Argument |
/// | --- | --- |
/// | A number, or another `NoUninit` type | The value |
/// | `&[T]`, `*const T` | `&buffer` |
/// | `&T`, `&[T; N]` | `&buffer` of exactly that length |
/// | [`Matrix<T>`] | `(&buffer, width)` |
/// | [`Out<T>`], [`Scan<T>`], [`Scatter<T>`], `&[Slot<T>]`, `&[Atomic<T>]`, `*mut T` | `&mut buffer` |
/// | [`Total<T>`], `&Slot<T>`, `&Atomic<T>`, and references to arrays of the last two | `&mut buffer` of exactly that length |
/// | [`Rows<T>`], [`Plane<T>`](crate::Plane), [`WarpRows<T>`](crate::WarpRows), [`Tiles`] | `(&mut buffer, width)` |
///
/// # Safety
/// `pass` pushes the words that the entry point makes a valid `P` from.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no argument for this parameter of the kernel",
    label = "the parameter has the type that `{P}` takes",
    note = "pass a value as it is, an input as `&buffer`, an output as `&mut buffer`, and a matrix as `(&buffer, width)` or `(&mut buffer, width)`"
)]
pub unsafe trait Argument<P> {
    #[doc(hidden)]
    fn pass<'a>(&'a mut self, call: &mut Call<'a>) -> Result<()>;
}

/// A type through which several threads update a [`Value`](Self::Value) in a buffer.
///
/// # Safety
/// It has the layout of the value, and leaves only valid values behind.
pub unsafe trait Shared {
    /// What the buffer holds.
    type Value;
}

macro_rules! shared {
    ($($(<$generic:ident: $bound:ident>)? for $type:ty = $value:ty;)*) => {$(
        // SAFETY: it is a transparent cell of the value.
        unsafe impl$(<$generic: $bound>)? Shared for $type {
            type Value = $value;
        }
    )*};
}

shared! {
    <T: Plain> for Slot<T> = T;
    <T: Number> for Atomic<T> = T;
    for atomic::AtomicU32 = u32;
    for atomic::AtomicI32 = i32;
    for atomic::AtomicU64 = u64;
    for atomic::AtomicI64 = i64;
    for atomic::AtomicUsize = usize;
}

// SAFETY: the bytes are the value, and hold no address of the host.
unsafe impl<T: NoUninit> Argument<fn(T)> for T {
    fn pass<'a>(&'a mut self, call: &mut Call<'a>) -> Result<()> {
        call.push(*self);
        Ok(())
    }
}

/// How long a buffer must be.
#[derive(Clone, Copy)]
enum Length {
    /// Any length, which the kernel is told.
    Passed,
    /// Any length, for a raw pointer.
    Unchecked,
    Exactly(usize),
    /// Whole rows of this width. The kernel is told the height and the width.
    Rows(usize),
}

impl<'a> Call<'a> {
    fn push_input<T>(&mut self, buffer: &'a impl DevicePtr<T>, length: Length) -> Result<()> {
        let (start, record) = buffer.device_ptr(self.stream());
        let used = Use::of::<T>(start, buffer.len(), Mode::Read, buffer.stream().clone());
        self.push_address::<T>(used, record)?;
        self.push_length(buffer.len(), length)
    }

    fn push_output<T>(
        &mut self,
        buffer: &'a mut impl DevicePtrMut<T>,
        length: Length,
    ) -> Result<()> {
        let (actual, home) = (buffer.len(), buffer.stream().clone());
        let (start, record) = buffer.device_ptr_mut(self.stream());
        self.push_address::<T>(Use::of::<T>(start, actual, Mode::Write, home), record)?;
        self.push_length(actual, length)
    }

    fn push_length(&mut self, actual: usize, length: Length) -> Result<()> {
        match length {
            Length::Passed => self.push(actual),
            Length::Unchecked => {}
            Length::Exactly(count) => self.require(
                actual == count,
                format_args!("a buffer of length {count}, not {actual}"),
            )?,
            Length::Rows(width) => {
                self.require(
                    (1..=isize::MAX as usize).contains(&width) && actual.is_multiple_of(width),
                    format_args!("whole rows, but {actual} elements do not make rows of {width}"),
                )?;
                self.push(actual / width);
                self.push(width);
            }
        }
        Ok(())
    }
}

/// Implements [`Argument`] for each kind of buffer. `$this` is the argument.
macro_rules! arguments {
    ([$($buffer:ty),*] $rules:tt) => {$(
        arguments!(@for $buffer, $rules);
    )*};
    (@for $buffer:ty, {$([$($generics:tt)*] $parameter:ty: |$this:ident, $call:ident| $body:expr;)*}) => {$(
        // SAFETY: the words are those that the parameter's documentation asks for. An output
        // overlaps no other argument, and the ledger orders other streams' uses around this one.
        unsafe impl<$($generics)*> Argument<fn($parameter)> for $buffer {
            fn pass<'a>(&'a mut self, $call: &mut Call<'a>) -> Result<()> {
                let $this = self;
                $body
            }
        }
    )*};
}

arguments!([&CudaSlice<T>, &CudaView<'_, T>, &CudaViewMut<'_, T>] {
    [T: Copy] &[T]: |buffer, call| call.push_input(*buffer, Length::Passed);
    [T: Copy] &T: |buffer, call| call.push_input(*buffer, Length::Exactly(1));
    [T: Copy, const N: usize] &[T; N]: |buffer, call| call.push_input(*buffer, Length::Exactly(N));
    [T] *const T: |buffer, call| call.push_input(*buffer, Length::Unchecked);
});

arguments!([&mut CudaSlice<T>, &mut CudaViewMut<'_, T>] {
    [T, S: Shared<Value = T>] &[S]: |buffer, call| call.push_output(*buffer, Length::Passed);
    [T, S: Shared<Value = T>] &S: |buffer, call| call.push_output(*buffer, Length::Exactly(1));
    [T, S: Shared<Value = T>, const N: usize] &[S; N]: |buffer, call| call.push_output(*buffer, Length::Exactly(N));
    [T] *mut T: |buffer, call| call.push_output(*buffer, Length::Unchecked);
    [T] Out<'_, T>: |buffer, call| {
        call.require_dimensions(1)?;
        call.push_output(*buffer, Length::Passed)
    };
    [T: Pod] Scatter<'_, T>: |buffer, call| {
        call.require(u32::try_from(buffer.len()).is_ok(), "fewer than 2³² elements")?;
        call.require_dimensions(1)?;
        call.push_output(*buffer, Length::Passed)
    };
    [T] Total<'_, T>: |buffer, call| {
        call.push_output(*buffer, Length::Exactly(1))?;
        call.require(call.grid.volume() <= i32::MAX as usize, "fewer than 2³¹ blocks")?;
        call.push_scratch(Grid::scratch_words::<T>(call.grid.volume()))
    };
    [T: Plain] Scan<'_, T>: |buffer, call| {
        let (threads, words) = (call.block.x, Scan::<T>::scratch_words(buffer.len()));
        call.require_dimensions(1)?;
        call.require(
            threads.is_multiple_of(WARP_SIZE) && threads <= MAX_THREADS,
            format_args!("blocks of whole warps, with at most {MAX_THREADS} threads, not {threads}"),
        )?;
        call.push_output(*buffer, Length::Passed)?;
        call.push_scratch(words)
    };
});

arguments!([(&mut CudaSlice<T>, usize), (&mut CudaViewMut<'_, T>, usize)] {
    [T, const IS_PLANE: bool, const IS_BY_WARP: bool] Rows<'_, T, IS_PLANE, IS_BY_WARP>: |matrix, call| {
        call.require_dimensions(if IS_PLANE { 2 } else { 1 })?;
        call.push_output(matrix.0, Length::Rows(matrix.1))
    };
    [T, const ROWS: usize, const COLUMNS: usize] Tiles<'_, T, ROWS, COLUMNS>: |matrix, call| {
        let tiles = Tiles::<T, ROWS, COLUMNS>::count_for(matrix.0.len() / matrix.1.max(1), matrix.1);
        call.require_dimensions(1)?;
        call.require(tiles <= i32::MAX as usize, "fewer than 2³¹ tiles")?;
        call.push_output(matrix.0, Length::Rows(matrix.1))
    };
});

arguments!([(&CudaSlice<T>, usize), (&CudaView<'_, T>, usize), (&CudaViewMut<'_, T>, usize)] {
    [T: Copy] Matrix<'_, T>: |matrix, call| call.push_input(matrix.0, Length::Rows(matrix.1));
});
