//! `allocate`, `deallocate` and `move_alloc` where flang does not write them out, and `associated`.

use super::Source;
use super::assign::fill;
use super::derived::initialize;
use super::descriptor::Descriptor;
use crate::base::abort::abort;
use crate::gpu::{Gpu, Native};

// The values of `stat=`, which are those of `ISO_Fortran_binding.h`.
const NOT_ALLOCATED: i32 = 11;
const ALREADY_ALLOCATED: i32 = 12;
const OUT_OF_MEMORY: i32 = 19;

/// Gives `array` storage and then lets `prepare` set its elements, or says why not.
unsafe fn allocate(array: Descriptor, has_stat: bool, prepare: impl FnOnce()) -> i32 {
    match (array.base().is_null(), has_stat) {
        (false, true) => return ALREADY_ALLOCATED,
        (false, false) => abort!(
            Native,
            "`allocate` names a variable that is allocated already"
        ),
        // SAFETY: the caller owns the descriptor.
        (true, false) => unsafe { array.allocate() },
        // SAFETY: the caller owns the descriptor.
        (true, true) => unsafe {
            let base = Native::allocate(array.lay_out());
            array.change(|header| header.base = base);
        },
    }
    if array.base().is_null() {
        return OUT_OF_MEMORY;
    }
    prepare();
    0
}

entry_points! {
    fn AllocatableSetBounds(array: Descriptor, dimension: u32, lower: isize, upper: isize) {
        if array.base().is_null() {
            array.set_bounds(dimension as usize, lower, (upper - lower + 1).max(0) as usize);
        }
    }

    fn AllocatableApplyMold(array: Descriptor, mold: Descriptor, _rank: i32) {
        if array.base().is_null() {
            array.change(|header| header.element_bytes = mold.element_bytes());
            array.take_bounds(mold);
        }
    }

    fn AllocatableAllocate(
        array: Descriptor,
        _stream: *const i64,
        has_stat: bool,
        _message: Option<Descriptor>,
        _: Source,
        _: i32,
        _copier: *const u8,
    ) -> i32 {
        allocate(array, has_stat, || initialize(array))
    }

    fn AllocatableAllocateSource(
        array: Descriptor,
        source: Descriptor,
        has_stat: bool,
        _message: Option<Descriptor>,
        _: Source,
        _: i32,
    ) -> i32 {
        allocate(array, has_stat, || fill(array, source))
    }

    fn AllocatableDeallocate(array: Descriptor, has_stat: bool, _message: Option<Descriptor>, _: Source, _: i32) -> i32 {
        match (array.base().is_null(), has_stat) {
            (true, true) => return NOT_ALLOCATED,
            (true, false) => abort!(Native, "`deallocate` names a variable that is not allocated"),
            (false, _) => {}
        }
        array.derived().inspect(|ty| ty.require_plain());
        array.deallocate();
        0
    }

    fn MoveAlloc(
        to: Descriptor,
        from: Descriptor,
        _declared_type: *const u8,
        _has_stat: bool,
        _message: Option<Descriptor>,
        _: Source,
        _: i32,
    ) -> i32 {
        (!to.base().is_null()).then(|| to.deallocate());
        to.change(|header| (header.base, header.element_bytes) = (from.base(), from.element_bytes()));
        to.take_bounds(from);
        to.lay_out();
        from.change(|header| header.base = core::ptr::null_mut());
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
