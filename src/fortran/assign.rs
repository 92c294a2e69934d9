//! Assignment, and the copies that make an actual argument contiguous.

use core::mem::MaybeUninit;

use super::Source;
use super::derived::has_same_type;
use super::descriptor::{Descriptor, Room};
use crate::base::abort::abort;
use crate::gpu::Native;

/// Sets the elements of `to`, which have no values yet and do not overlap `from`.
pub unsafe fn fill<const RANK: usize>(to: Descriptor<RANK>, from: Descriptor<RANK>) {
    // SAFETY: the caller owns the elements. `from` has their shape, or is a scalar.
    (0..to.len()).for_each(|position| unsafe { to.put(position, from, position) });
}

/// Makes `copy`, which has room for it, an allocated copy of `original`.
pub unsafe fn duplicate<const RANK: usize>(copy: Descriptor<RANK>, original: Descriptor<RANK>) {
    // SAFETY: the caller owns the copy.
    unsafe {
        copy.create(original, original.extents());
        fill(copy, original);
    }
}

/// What assignment may change of an allocatable variable, beside its elements.
#[derive(Clone, Copy, PartialEq)]
enum Changes {
    Shape,
    ShapeAndLength,
    ShapeAndType,
}

unsafe fn assign<const RANK: usize>(
    to: Descriptor<RANK>,
    from: Descriptor<RANK>,
    changes: Changes,
) {
    let mut room = MaybeUninit::<Room>::uninit();
    let has_storage = !to.base().is_null();
    let needs_copy = has_storage && (to.may_overlap(from) || to.derived().is_some());
    let takes_type = match changes {
        _ if !to.is_allocatable() => false,
        Changes::Shape => false,
        Changes::ShapeAndLength => to.character_bytes().is_some(),
        Changes::ShapeAndType => true,
    };
    let has_type =
        !takes_type || to.element_bytes() == from.element_bytes() && has_same_type(to, from);
    let has_shape = from.rank() == 0 || to.extents().eq(from.extents());
    // SAFETY: the caller owns `to` and its elements, and the room holds any descriptor.
    unsafe {
        let copy = needs_copy.then(|| Room::descriptor(&mut room).of_rank());
        copy.inspect(|&copy| duplicate(copy, from));
        if has_storage && has_shape && has_type {
            to.release_components();
        } else if to.is_allocatable() {
            has_storage.then(|| to.deallocate());
            takes_type.then(|| to.take_type(from));
            to.take_bounds(from);
            to.allocate();
        } else if to.len() != from.len() {
            let sizes = (from.len(), to.len());
            abort!(
                Native,
                "an array of %llu elements is assigned to one of %llu",
                sizes.0,
                sizes.1
            );
        }
        match copy {
            Some(copy) => {
                fill(to, copy);
                copy.deallocate();
            }
            None => fill(to, from),
        }
    }
}

/// Defines the entry points for arrays of a `$rank`, with `$suffix` after their names.
macro_rules! for_arrays {
    ($module:ident, $suffix:literal $(, $rank:literal)?) => {
        mod $module {
            use super::*;

            type Array = Descriptor<$($rank)?>;

            entry_points! {
                suffix = $suffix;

                fn Assign(to: Array, from: Array, _: Source, _: i32) {
                    to.derived().inspect(|ty| ty.require_plain());
                    assign(to, from, Changes::ShapeAndLength)
                }

                /// `to` has no value yet.
                fn AssignTemporary(to: Array, from: Array, _: Source, _: i32) {
                    match to.base().is_null() {
                        true => assign(to, from, Changes::ShapeAndLength),
                        false => fill(to, from),
                    }
                }

                fn CopyInAssign(copy: Array, variable: Array, _: Source, _: i32) {
                    duplicate(copy, variable)
                }

                /// There is no `variable` if the procedure could not change its argument.
                fn CopyOutAssign(variable: Option<Array>, copy: Array, _: Source, _: i32) {
                    if let Some(variable) = variable {
                        variable.release_components();
                        fill(variable, copy);
                    }
                    copy.deallocate()
                }

                fn IsContiguous(array: Array) -> bool {
                    array.is_contiguous()
                }
            }
        }
    };
}

for_arrays!(any, "");
// The link step calls these where it sees the rank, and that the type is intrinsic.
for_arrays!(rank_1, "_rank1", 1);
for_arrays!(rank_2, "_rank2", 2);
for_arrays!(rank_3, "_rank3", 3);

entry_points! {
    fn AssignExplicitLengthCharacter(to: Descriptor, from: Descriptor, _: Source, _: i32) {
        assign(to, from, Changes::Shape)
    }

    fn AssignPolymorphic(to: Descriptor, from: Descriptor, _: Source, _: i32) {
        [to, from].iter().filter_map(|it| it.derived()).for_each(|ty| ty.require_plain());
        assign(to, from, Changes::ShapeAndType)
    }
}
