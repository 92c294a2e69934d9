//! Derived types, as the tables of flang's module `__fortran_type_info` describe them.

use core::slice;

use super::Source;
use super::descriptor::{Descriptor, Dimension, Header};
use super::finalize::finalize;
use crate::base::abort::abort;
use crate::gpu::Native;

const DATA: u8 = 1;
const POINTER: u8 = 2;
const ALLOCATABLE: u8 = 3;

/// A pointer component of a table, with its dimensions and then that many `WORDS` about its type.
#[repr(C)]
struct Pointer<const RANK: usize, const WORDS: usize>(Header, [Dimension; RANK], [usize; WORDS]);

impl Pointer<1, 2> {
    /// Its elements must be of type `T`.
    unsafe fn elements<T>(&self) -> &[T] {
        let Self(header, [dimension], _) = self;
        match dimension.extent {
            ..=0 => &[],
            // SAFETY: the caller's promise, and the tables are constants.
            count => unsafe { slice::from_raw_parts(header.base.cast(), count as usize) },
        }
    }
}

#[repr(C)]
struct ProcedurePointer {
    _name: Pointer<0, 0>,
    offset: usize,
    initial_value: *const u8,
}

/// A final procedure, a defined assignment, or one for input or output.
#[repr(C)]
pub struct SpecialProcedure {
    pub kind: u8,
    /// A bit for each argument.
    pub takes_descriptors: u8,
    /// Nothing if it is not device code.
    pub address: Option<unsafe extern "C" fn(*const u8)>,
}

#[repr(C)]
pub struct DerivedType {
    _bindings: Pointer<1, 2>,
    _name: Pointer<0, 0>,
    bytes: usize,
    _uninstantiated: Pointer<0, 2>,
    _parameters: [Pointer<1, 0>; 2],
    components: Pointer<1, 2>,
    procedure_pointers: Pointer<1, 2>,
    special_procedures: Pointer<1, 2>,
    _special_kinds: u32,
    has_parent: bool,
    needs_no_initialization: bool,
    needs_no_destruction: bool,
    pub needs_no_finalization: bool,
    has_no_defined_assignment: bool,
}

/// A bound or a length. Only a type with length parameters has any that is not a constant.
#[repr(C)]
struct Number {
    _genre: u64,
    value: isize,
}

#[repr(C)]
pub struct Component {
    _name: Pointer<0, 0>,
    genre: u8,
    category: u8,
    kind: u8,
    rank: u8,
    offset: usize,
    characters: Number,
    derived: Pointer<0, 2>,
    _lengths: Pointer<1, 2>,
    bounds: Pointer<2, 2>,
    initial_value: *const u8,
}

impl Component {
    fn derived(&self) -> Option<&'static DerivedType> {
        // SAFETY: the tables are constants.
        unsafe { self.derived.0.base.cast::<DerivedType>().as_ref() }
    }

    /// How many elements a data component has.
    fn len(&self) -> usize {
        let bounds = self.bounds.0.base.cast::<[Number; 2]>();
        // SAFETY: the table has a pair of bounds for each dimension.
        let bounds = (0..self.rank.into()).map(|index| unsafe { &*bounds.add(index) });
        let extent = |[lower, upper]: &[Number; 2]| (upper.value - lower.value + 1).max(0) as usize;
        bounds.map(extent).product()
    }

    /// The size of an element, and its type as a descriptor has it.
    fn element(&self) -> (usize, u8) {
        use super::descriptor::kind::*;
        let (bytes, order) = (usize::from(self.kind), self.kind.trailing_zeros() as u8);
        // The categories as `common::TypeCategory` numbers them.
        match (self.derived(), self.category) {
            (Some(derived), _) => (derived.bytes, STRUCT),
            (_, 2) => (bytes, REAL_4 - 2 + order),
            (_, 3) => (2 * bytes, COMPLEX_4 - 2 + order),
            (_, 4) if order == 0 => (self.characters.value as usize, CHARACTER),
            (_, 4) => (
                bytes * self.characters.value as usize,
                CHARACTER_2 - 1 + order,
            ),
            (_, 5) if order == 0 => (bytes, LOGICAL_1),
            (_, 5) => (bytes, LOGICAL_2 - 1 + order),
            _ => (bytes, INTEGER_1 + order),
        }
    }

    /// Gives it, at `address`, its initial value. One that is not data and has none gets no storage.
    #[inline(never)]
    unsafe fn initialize(&self, address: *mut u8) {
        let ((bytes, kind), initial) = (self.element(), self.initial_value);
        // SAFETY: the caller owns the component, and its initial value has its size.
        unsafe {
            match self.genre {
                DATA => address.copy_from(initial, bytes * self.len()),
                POINTER if !initial.is_null() => {
                    address.copy_from(initial, Descriptor::at(initial).own_bytes())
                }
                genre => {
                    let is_allocatable = genre == ALLOCATABLE;
                    Descriptor::at(address).describe(
                        kind,
                        bytes,
                        self.derived(),
                        self.rank,
                        is_allocatable,
                    );
                }
            }
        }
    }

    pub fn is_scalar(&self) -> bool {
        self.rank == 0
    }

    /// Its descriptor at `address`, if it is an allocatable that has storage.
    pub fn allocated(&self, address: *mut u8) -> Option<Descriptor> {
        // SAFETY: an allocatable component is a descriptor.
        let array = (self.genre == ALLOCATABLE).then(|| unsafe { Descriptor::at(address) });
        array.filter(|it| !it.base().is_null())
    }

    /// Calls `visit` for each of its elements at `address`, if it is data of a derived type.
    pub fn each_nested(&self, address: *mut u8, visit: impl Fn(&DerivedType, *mut u8)) {
        if let Some(derived) = self.derived().filter(|_| self.genre == DATA) {
            (0..self.len()).for_each(|it| visit(derived, address.wrapping_add(it * derived.bytes)));
        }
    }
}

impl DerivedType {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Its components, each with its address in `object`. The parent, if it has one, is the first.
    pub fn components(&self, object: *mut u8) -> impl Iterator<Item = (&Component, *mut u8)> {
        // SAFETY: that is the table's type.
        let all: &[Component] = unsafe { self.components.elements() };
        all.iter()
            .map(move |it| (it, object.wrapping_add(it.offset)))
    }

    pub fn special_procedures(&self) -> &[SpecialProcedure] {
        // SAFETY: that is the table's type.
        unsafe { self.special_procedures.elements() }
    }

    pub fn parent(&self) -> Option<&'static Self> {
        let first = self.components(core::ptr::null_mut()).next();
        first.filter(|_| self.has_parent)?.0.derived()
    }

    fn extends(&self, ancestor: &Self) -> bool {
        core::iter::successors(Some(self), |ty| ty.parent()).any(|ty| core::ptr::eq(ty, ancestor))
    }

    /// Stops the kernel if assigning to an object would have to call a procedure of its own.
    pub fn require_plain(&self) {
        if !self.needs_no_finalization || !self.has_no_defined_assignment {
            abort!(
                Native,
                "device code cannot assign a whole array or object of a type with a final procedure or a defined assignment"
            );
        }
    }

    /// Gives `object`, which the caller owns, its default values.
    #[inline(never)]
    unsafe fn initialize(&self, object: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe { self.initialize_inline(object) }
    }

    /// Where the type is a constant and nests no other, no call is left of this.
    #[inline(always)]
    unsafe fn initialize_inline(&self, object: *mut u8) {
        for (component, address) in self.components(object) {
            // SAFETY: the component lies at that address.
            unsafe {
                match (component.genre, component.initial_value.is_null()) {
                    (DATA, true) => component.each_nested(address, |ty, it| ty.initialize(it)),
                    _ => component.initialize(address),
                }
            }
        }
        // SAFETY: that is the table's type, and each pointer lies at its offset.
        unsafe {
            for pointer in self.procedure_pointers.elements::<ProcedurePointer>() {
                object
                    .add(pointer.offset)
                    .cast::<*const u8>()
                    .write(pointer.initial_value);
            }
        }
    }

    /// Calls `visit` for each allocated component of `object`, also inside its data components.
    #[inline(never)]
    fn each_allocated(&self, object: *mut u8, visit: fn(Descriptor)) {
        for (component, address) in self
            .components(object)
            .filter(|_| !self.needs_no_destruction)
        {
            component.each_nested(address, |ty, inner| ty.each_allocated(inner, visit));
            component.allocated(address).inspect(|&it| visit(it));
        }
    }

    /// Gives `object`, whose bytes were copied from another, components of its own.
    pub unsafe fn copy_components(&self, object: *mut u8) {
        self.each_allocated(object, |array| {
            let shared = array.base();
            // SAFETY: the caller owns the descriptor, and an allocated array is contiguous.
            unsafe {
                array.allocate();
                array
                    .base()
                    .copy_from(shared, array.len() * array.element_bytes());
                if let Some(ty) = array.derived() {
                    array
                        .elements()
                        .for_each(|element| ty.copy_components(element));
                }
            }
        });
    }
}

/// Frees the allocated components of the elements of `array`, which the caller owns.
#[inline(always)]
pub unsafe fn release_components(array: Descriptor) {
    if let Some(ty) = array.derived().filter(|ty| !ty.needs_no_destruction) {
        // SAFETY: the caller's promise.
        let release = |component: Descriptor| unsafe { component.deallocate() };
        array
            .elements()
            .for_each(|element| ty.each_allocated(element, release));
    }
}

/// Gives the elements of `array`, which the caller owns, their default values.
#[inline(always)]
pub unsafe fn initialize(array: Descriptor) {
    if let Some(ty) = array.derived().filter(|ty| !ty.needs_no_initialization) {
        // SAFETY: the caller's promise.
        array
            .elements()
            .for_each(|element| unsafe { ty.initialize_inline(element) });
    }
}

/// Gives the allocatable components of `clone` the bounds of those of `original`, and storage.
#[inline(never)]
unsafe fn allocate_like(ty: &DerivedType, clone: *mut u8, original: *mut u8) {
    for (component, address) in ty.components(clone) {
        let model = |own: *mut u8| original.wrapping_add(own.addr() - clone.addr());
        // SAFETY: the caller owns the clone, and both objects have that type.
        unsafe {
            component.each_nested(address, |ty, inner| allocate_like(ty, inner, model(inner)));
            let (array, like) = (Descriptor::at(address), Descriptor::at(model(address)));
            if component.genre == ALLOCATABLE && !like.base().is_null() {
                address.copy_from(model(address), like.own_bytes());
                array.allocate();
                initialize(array);
                clone_components(array, like);
            }
        }
    }
}

#[inline(always)]
unsafe fn clone_components(clone: Descriptor, original: Descriptor) {
    if let Some(ty) = clone.derived().filter(|ty| !ty.needs_no_destruction) {
        let pairs = clone.elements().zip(original.elements());
        // SAFETY: the caller owns the clone, which has the type and the shape of the original.
        pairs.for_each(|(clone, original)| unsafe { allocate_like(ty, clone, original) });
    }
}

pub fn has_same_type<const RANK: usize>(left: Descriptor<RANK>, right: Descriptor<RANK>) -> bool {
    let [left, right] =
        [left, right].map(|it| (it.header().kind, it.derived().map(core::ptr::from_ref)));
    left == right
}

/// An unlimited polymorphic variable with no storage has none.
fn has_type(object: Descriptor) -> bool {
    object.derived().is_some() || !object.base().is_null()
}

entry_points! {
    fn Initialize(object: Descriptor, _: Source, _: i32) {
        initialize(object)
    }

    fn InitializeClone(clone: Descriptor, original: Descriptor, _: Source, _: i32) {
        clone_components(clone, original)
    }

    fn Destroy(object: Descriptor) {
        finalize(object);
        release_components(object)
    }

    fn Finalize(object: Descriptor, _: Source, _: i32) {
        finalize(object)
    }

    fn ClassIs(object: Descriptor, ty: &DerivedType) -> bool {
        object.derived().is_some_and(|own| own.extends(ty))
    }

    fn SameTypeAs(left: Descriptor, right: Descriptor) -> bool {
        has_same_type(left, right) && has_type(left)
    }

    fn ExtendsTypeOf(object: Descriptor, mold: Descriptor) -> bool {
        match mold.derived() {
            Some(ty) => ClassIs(object, ty),
            None => !has_type(mold) || has_same_type(object, mold),
        }
    }

    fn DestroyWithoutFinalization(object: Descriptor) {
        release_components(object)
    }
}
