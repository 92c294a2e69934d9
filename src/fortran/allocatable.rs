//! `allocate`, `deallocate` and `move_alloc` where flang does not write them out, and `associated`.

use super::Source;
use super::assign::fill;
use super::character::assign_text;
use super::derived::{DerivedType, initialize};
use super::descriptor::{Descriptor, kind};
use super::finalize::finalize;
use crate::base::abort::abort;
use crate::gpu::{Gpu, Native};

/// The values of `stat=` and `errmsg=`. The numbers are those of `ISO_Fortran_binding.h`.
type Problem = (i32, &'static [u8]);
const NOT_ALLOCATED: Problem = (11, b"Base address is null");
const ALREADY_ALLOCATED: Problem = (12, b"Base address is not null");
const OUT_OF_MEMORY: Problem = (19, b"Memory allocation failed");

/// `message` is a character variable that the caller owns.
unsafe fn report((number, text): Problem, message: Option<Descriptor>) -> i32 {
    // SAFETY: the caller's promise.
    message.inspect(|&message| unsafe { assign_text(message, text) });
    number
}

/// Gives `array`, which the caller owns, storage and the values of `source`, or says why not.
unsafe fn allocate(
    array: Descriptor,
    source: Option<Descriptor>,
    has_stat: bool,
    message: Option<Descriptor>,
) -> i32 {
    // A pointer may be associated already.
    let is_taken = array.is_allocatable() && !array.base().is_null();
    // SAFETY: the caller owns the descriptor and the message, and then the new elements.
    unsafe {
        match (is_taken, has_stat) {
            (true, true) => return report(ALREADY_ALLOCATED, message),
            (true, false) => abort!(
                Native,
                "`allocate` names a variable that is allocated already"
            ),
            (false, false) => array.allocate(),
            (false, true) => {
                let base = Native::allocate(array.lay_out());
                array.change(|header| header.base = base);
            }
        }
        match source {
            _ if array.base().is_null() => return report(OUT_OF_MEMORY, message),
            Some(source) => fill(array, source),
            None => initialize(array),
        }
    }
    0
}

/// The caller owns `array` and `message`.
unsafe fn deallocate(array: Descriptor, has_stat: bool, message: Option<Descriptor>) -> i32 {
    // SAFETY: the caller's promise.
    unsafe {
        match (array.base().is_null(), has_stat) {
            (true, true) => return report(NOT_ALLOCATED, message),
            (true, false) => abort!(
                Native,
                "`deallocate` names a variable that is not allocated"
            ),
            (false, _) => {}
        }
        finalize(array);
        array.deallocate();
    }
    0
}

/// Gives a polymorphic `variable`, which the caller owns, that type. With none it is unlimited.
unsafe fn set_dynamic_type(variable: Descriptor, ty: Option<&DerivedType>) {
    // SAFETY: the caller's promise.
    unsafe { variable.set_type(kind::STRUCT, ty.map_or(0, DerivedType::bytes), ty) }
}

/// Whether `allocate` may change the bounds and the type of `array`.
fn is_free(array: Descriptor) -> bool {
    !array.is_allocatable() || array.base().is_null()
}

/// Defines the entry points that allocatables and pointers both have.
macro_rules! for_both {
    ($set_bounds:ident $apply_mold:ident $allocate_source:ident $deallocate:ident $deallocate_polymorphic:ident) => {
        entry_points! {
            fn $set_bounds(array: Descriptor, dimension: u32, lower: isize, upper: isize) {
                if is_free(array) {
                    array.set_bounds(dimension as usize, lower, (upper - lower + 1).max(0) as usize);
                }
            }

            fn $apply_mold(array: Descriptor, mold: Descriptor, _rank: i32) {
                if is_free(array) {
                    array.take_type(mold);
                    array.take_bounds(mold);
                }
            }

            fn $allocate_source(
                array: Descriptor,
                source: Descriptor,
                has_stat: bool,
                message: Option<Descriptor>,
                _: Source,
                _: i32,
            ) -> i32 {
                allocate(array, Some(source), has_stat, message)
            }

            fn $deallocate(array: Descriptor, has_stat: bool, message: Option<Descriptor>, _: Source, _: i32) -> i32 {
                deallocate(array, has_stat, message)
            }

            fn $deallocate_polymorphic(
                array: Descriptor,
                declared: Option<&DerivedType>,
                has_stat: bool,
                message: Option<Descriptor>,
                _: Source,
                _: i32,
            ) -> i32 {
                let status = deallocate(array, has_stat, message);
                set_dynamic_type(array, declared);
                status
            }
        }
    };
}

for_both!(AllocatableSetBounds AllocatableApplyMold AllocatableAllocateSource AllocatableDeallocate
    AllocatableDeallocatePolymorphic);
for_both!(PointerSetBounds PointerApplyMold PointerAllocateSource PointerDeallocate PointerDeallocatePolymorphic);

entry_points! {
    fn AllocatableInitDerivedForAllocate(array: Descriptor, ty: &DerivedType, _rank: i32, _corank: i32) {
        is_free(array).then(|| set_dynamic_type(array, Some(ty)));
    }

    fn AllocatableAllocate(
        array: Descriptor,
        _stream: *const i64,
        has_stat: bool,
        message: Option<Descriptor>,
        _: Source,
        _: i32,
        _copier: *const u8,
    ) -> i32 {
        allocate(array, None, has_stat, message)
    }

    fn PointerAllocate(array: Descriptor, has_stat: bool, message: Option<Descriptor>, _: Source, _: i32, _copier: *const u8) -> i32 {
        allocate(array, None, has_stat, message)
    }

    fn MoveAlloc(
        to: Descriptor,
        from: Descriptor,
        declared: Option<&DerivedType>,
        _has_stat: bool,
        _message: Option<Descriptor>,
        _: Source,
        _: i32,
    ) -> i32 {
        (!to.base().is_null()).then(|| deallocate(to, false, None));
        to.change(|header| header.base = from.base());
        to.take_type(from);
        to.take_bounds(from);
        to.lay_out();
        from.change(|header| header.base = core::ptr::null_mut());
        declared.inspect(|_| set_dynamic_type(from, declared));
        0
    }

    fn PointerIsAssociatedWith(pointer: Descriptor, target: Option<Descriptor>) -> bool {
        !pointer.base().is_null()
            && target.is_none_or(|target| {
                let mut pairs = pointer.dimensions().zip(target.dimensions());
                pointer.base() == target.base()
                    && target.len() * target.element_bytes() > 0
                    && pairs.all(|(a, b)| a.extent == b.extent && (a.extent == 1 || a.stride == b.stride))
            })
    }
}
