//! The intrinsics that reduce or search an array, and that flang does not write as loops.

use super::Source;
use super::character::trimmed;
use super::descriptor::{Descriptor, Lines, kind};

fn is_selected(mask: Option<Descriptor>, position: usize) -> bool {
    mask.is_none_or(|mask| mask.integer(position) != 0)
}

/// The Euclidean norm of the elements at `positions`. Scaling keeps the squares from overflowing.
fn norm(array: Descriptor, positions: impl Iterator<Item = usize> + Clone) -> f64 {
    let values = positions.map(|position| array.number(position)[0]);
    let largest = values
        .clone()
        .fold(0.0, |most: f64, each| most.max(each.abs()));
    if largest == f64::INFINITY {
        return largest;
    }
    // A power of two changes no digit.
    let exponent = super::numeric::exponent(largest);
    let scaled = values.map(|value| libm::scalbn(value, -exponent));
    libm::scalbn(libm::sqrt(scaled.map(|it| it * it).sum()), exponent)
}

/// Whether the element of `array` at `position` equals the scalar `value`.
fn is_equal(array: Descriptor, position: usize, value: Descriptor) -> bool {
    let is_single = |kind| [kind::REAL_4, kind::COMPLEX_4].contains(&kind);
    match [array, value].map(|each| each.header().kind) {
        // SAFETY: nothing writes an intrinsic's arguments.
        _ if array.character_bytes().is_some() => unsafe {
            trimmed(array, position) == trimmed(value, 0)
        },
        [kind::LOGICAL_1 | kind::LOGICAL_2..=kind::LOGICAL_8, _] => {
            (array.integer(position) != 0) == (value.integer(0) != 0)
        }
        [..=kind::INTEGER_16, ..=kind::INTEGER_16] => array.integer(position) == value.integer(0),
        // As in `==`, an integer takes the kind of the other operand.
        [..=kind::INTEGER_8, other] if is_single(other) => {
            rounded(array, position) == value.number(0)
        }
        [other, ..=kind::INTEGER_8] if is_single(other) => {
            array.number(position) == rounded(value, 0)
        }
        _ => array.number(position) == value.number(0),
    }
}

/// The integer at `position` as a number of single precision.
fn rounded(integers: Descriptor, position: usize) -> [f64; 2] {
    [(integers.integer(position) as i64 as f32).into(), 0.0]
}

/// What `findloc` looks for.
struct Search {
    array: Descriptor,
    value: Descriptor,
    mask: Option<Descriptor>,
    is_backwards: bool,
}

impl Search {
    /// The index among `positions` of the one that it finds.
    fn among(
        &self,
        mut positions: impl DoubleEndedIterator<Item = usize> + ExactSizeIterator,
    ) -> Option<usize> {
        let is_match = |at| is_selected(self.mask, at) && is_equal(self.array, at, self.value);
        match self.is_backwards {
            true => positions.rposition(is_match),
            false => positions.position(is_match),
        }
    }
}

unsafe fn create_integers(result: Descriptor, bytes: u32, extents: impl Iterator<Item = usize>) {
    let kind = kind::INTEGER_1 + bytes.trailing_zeros() as u8;
    // SAFETY: the caller owns the result.
    unsafe { result.create_as(kind, bytes as usize, None, extents) }
}

fn fold_bits(
    array: Descriptor,
    mask: Option<Descriptor>,
    start: i64,
    fold: fn(i64, i64) -> i64,
) -> i64 {
    let positions = (0..array.len()).filter(|&position| is_selected(mask, position));
    positions
        .map(|position| array.integer(position) as i64)
        .fold(start, fold)
}

macro_rules! bit_reductions {
    ($($name:ident: $ty:ty, $start:literal, $operator:tt;)*) => {$(
        entry_points! {
            fn $name(array: Descriptor, _: Source, _: i32, _dimension: i32, mask: Option<Descriptor>) -> $ty {
                fold_bits(array, mask, $start, |all, each| all $operator each) as $ty
            }
        }
    )*};
}

bit_reductions! {
    IAll4: i32, -1, &;
    IAll8: i64, -1, &;
    IAny4: i32, 0, |;
    IAny8: i64, 0, |;
    IParity4: i32, 0, ^;
    IParity8: i64, 0, ^;
}

entry_points! {
    fn Parity(mask: Descriptor, _: Source, _: i32, _dimension: i32) -> bool {
        fold_bits(mask, None, 0, |all, each| all ^ i64::from(each != 0)) != 0
    }

    fn Norm2_4(array: Descriptor, _: Source, _: i32, _dimension: i32) -> f32 {
        norm(array, 0..array.len()) as f32
    }

    fn Norm2_8(array: Descriptor, _: Source, _: i32, _dimension: i32) -> f64 {
        norm(array, 0..array.len())
    }

    fn Norm2Dim(result: Descriptor, array: Descriptor, dimension: u32, _: Source, _: i32) {
        result.create(array, Lines::other_extents(array, dimension));
        let lines = Lines::along(array, dimension);
        for (line, element) in result.elements().enumerate() {
            let norm = norm(array, lines.positions(line));
            match array.header().kind {
                kind::REAL_4 => element.cast::<f32>().write(norm as f32),
                _ => element.cast::<f64>().write(norm),
            }
        }
    }

    fn Findloc(
        result: Descriptor,
        array: Descriptor,
        value: Descriptor,
        bytes: u32,
        _: Source,
        _: i32,
        mask: Option<Descriptor>,
        is_backwards: bool,
    ) {
        create_integers(result, bytes, core::iter::once(array.rank()));
        let mut rest = Search { array, value, mask, is_backwards }.among(0..array.len());
        for (index, extent) in array.extents().map(|extent| extent.max(1)).enumerate() {
            result.put_integer(index, rest.map_or(0, |rest| rest % extent + 1));
            rest = rest.map(|rest| rest / extent);
        }
    }

    fn FindlocDim(
        result: Descriptor,
        array: Descriptor,
        value: Descriptor,
        bytes: u32,
        dimension: u32,
        _: Source,
        _: i32,
        mask: Option<Descriptor>,
        is_backwards: bool,
    ) {
        create_integers(result, bytes, Lines::other_extents(array, dimension));
        let (search, lines) = (Search { array, value, mask, is_backwards }, Lines::along(array, dimension));
        for line in 0..result.len() {
            result.put_integer(line, search.among(lines.positions(line)).map_or(0, |index| index + 1));
        }
    }
}
