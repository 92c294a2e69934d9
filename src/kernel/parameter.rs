//! How a kernel's parameters arrive.

use core::marker::PhantomData;
use core::slice;

use super::described::Described;
use crate::gpu::{Dim3, MAX_BLOCK_THREADS};
use crate::thread;

/// A type that an entry point makes from up to three of its own parameters. A `()` takes none.
///
/// `FORM` comes from [`Probe`], and keeps apart implementations that would otherwise overlap.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot have a parameter of type `{Self}`",
    note = "every thread gets the same parameters; for an output, use `Out<T>`, `Rows<T>`, `Plane<T>`, `Tiles<T, R, C>`, `Scatter<T>`, `Total<T>` or `Scan<T>`"
)]
pub trait Parameter<const FORM: u8 = WHOLE> {
    /// The value or the address.
    type First;
    /// What follows that.
    type Second;
    /// What comes last.
    type Third;
    /// The value, what it refers to, or an element of that.
    type Element;

    /// # Safety
    /// The parts are as the type's documentation asks, and each thread makes this call once.
    unsafe fn assemble(first: Self::First, second: Self::Second, third: Self::Third) -> Self;
}

const WHOLE: u8 = 0;
pub(super) const SLICE: u8 = 1;
const POINTER: u8 = 2;

/// Gives the form of a type however it is spelt: an inherent constant hides that of [`OtherForms`].
pub struct Probe<T>(PhantomData<T>);

impl<T> Probe<&[T]> {
    /// An address and a length.
    pub const FORM: u8 = SLICE;
}

impl<T> Probe<&T> {
    /// An address.
    pub const FORM: u8 = POINTER;
}

impl<T> Probe<*const T> {
    /// An address.
    pub const FORM: u8 = POINTER;
}

impl<T> Probe<*mut T> {
    /// An address.
    pub const FORM: u8 = POINTER;
}

impl<T: Described> Probe<T> {
    /// A digest of the fields.
    pub const FIELDS: u64 = T::FIELDS;
}

/// What a [`Probe`] gives for all other types.
pub trait OtherForms {
    /// The value itself, or what an output asks for.
    const FORM: u8 = WHOLE;
    /// Nothing is known of the fields.
    const FIELDS: u64 = 0;
}

impl<T> OtherForms for Probe<T> {}

macro_rules! passed_as_they_are {
    ($(impl<T $(: $first:ident $(+ $second:ident)?)?> $form:ident for $type:ty;)*) => {$(
        impl<T $(: $first $(+ $second)?)?> Parameter<$form> for $type {
            type First = Self;
            type Second = ();
            type Third = ();
            type Element = T;

            #[inline(always)]
            unsafe fn assemble(value: Self, (): (), (): ()) -> Self {
                value
            }
        }
    )*};
}

passed_as_they_are! {
    impl<T: Copy + Sync> WHOLE for T;
    impl<T: Sync> POINTER for &T;
    impl<T> POINTER for *const T;
    impl<T> POINTER for *mut T;
}

impl<'a, T: Sync> Parameter<SLICE> for &'a [T] {
    /// A reference tells the back end that nothing writes an input, which it then loads through
    /// the read-only cache and ahead of stores.
    type First = &'a [T; 0];
    type Second = usize;
    type Third = ();
    type Element = T;

    #[inline(always)]
    unsafe fn assemble(start: &'a [T; 0], length: usize, (): ()) -> Self {
        // SAFETY: the host passes the address of that many elements.
        unsafe { slice::from_raw_parts(start.as_ptr(), length) }
    }
}

/// Refuses the values that rustc crashes on as an entry point's parameter.
pub const fn check_alignment<T>() {
    assert!(
        align_of::<T>() <= 16,
        "a kernel's parameter is aligned to at most 16 bytes; pass this one by reference"
    );
}

/// The size that `#[block]` gives.
pub const fn block_size(sides: &[usize]) -> Dim3 {
    let (x, y, z) = match *sides {
        [x] => (x, 1, 1),
        [x, y] => (x, y, 1),
        [x, y, z] => (x, y, z),
        _ => panic!("a block has at most three dimensions"),
    };
    assert!(
        x * y * z > 0 && x * y * z <= MAX_BLOCK_THREADS && z <= 64,
        "a block has from 1 to 1024 threads, and at most 64 along z"
    );
    Dim3 {
        x: x as u32,
        y: y as u32,
        z: z as u32,
    }
}

/// The driver checks a launch, but nothing else checks a call from another kernel or a test. In the
/// kernel's own entry point the optimizer removes this.
#[inline(always)]
#[track_caller]
pub fn check_block_size(size: Dim3) {
    let Dim3 { x, y, z } = thread::block_dim();
    assert!(
        x == size.x && y == size.y && z == size.z,
        "the launch has other blocks than the kernel's `#[block]`"
    );
}
