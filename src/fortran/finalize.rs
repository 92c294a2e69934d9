//! Calls the final procedures of an object that is about to go.

use core::mem::MaybeUninit;

use super::derived::DerivedType;
use super::descriptor::{Descriptor, Room, kind};
use crate::base::abort::abort;
use crate::gpu::Native;

// The kinds of special procedure. Those for arrays of each rank follow the one for scalars.
const ELEMENTAL_FINAL: u8 = 7;
const SCALAR_FINAL: u8 = 9;

/// The caller owns the elements of `object`.
#[inline(always)]
pub unsafe fn finalize(object: Descriptor) {
    if let Some(ty) = object.derived().filter(|ty| !ty.needs_no_finalization) {
        // SAFETY: the caller's promise.
        object
            .elements()
            .for_each(|it| unsafe { finalize_element(ty, it, object.rank() == 0) });
    }
}

/// The caller owns `element`, which has that type. The order is the standard's: itself, its components,
/// and its parent.
#[inline(never)]
unsafe fn finalize_element(ty: &DerivedType, element: *mut u8, is_scalar: bool) {
    if ty.needs_no_finalization {
        return;
    }
    let finals = || {
        ty.special_procedures()
            .iter()
            .filter(|it| it.kind >= ELEMENTAL_FINAL)
    };
    let of_kind = |kind| finals().find(|it| it.kind == kind);
    let own = of_kind(SCALAR_FINAL).filter(|_| is_scalar);
    if own.is_none() && finals().any(|it| ![ELEMENTAL_FINAL, SCALAR_FINAL].contains(&it.kind)) {
        abort!(
            Native,
            "device code can call only a scalar or elemental final procedure"
        );
    }
    // SAFETY: the procedure takes one object of that type, by its address or by a descriptor, which
    // the room holds. The caller owns the components as it does the element.
    unsafe {
        if let Some(procedure) = own.or(of_kind(ELEMENTAL_FINAL)) {
            let Some(call) = procedure.address else {
                abort!(
                    Native,
                    "a final procedure is not device code. Give it `!$omp declare target`"
                );
            };
            let mut room = MaybeUninit::uninit();
            let descriptor = Room::descriptor(&mut room);
            descriptor.describe(kind::STRUCT, ty.bytes(), Some(ty), 0, false);
            descriptor.change(|header| header.base = element);
            call(if procedure.takes_descriptors & 1 == 0 {
                element
            } else {
                room.as_ptr().cast()
            });
        }
        for (component, address) in ty.components(element).skip(ty.parent().iter().len()) {
            component.each_nested(address, |ty, it| {
                finalize_element(ty, it, component.is_scalar())
            });
            component.allocated(address).inspect(|&it| finalize(it));
        }
        ty.parent()
            .inspect(|parent| finalize_element(parent, element, is_scalar));
    }
}
