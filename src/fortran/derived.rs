//! Derived types, as the tables of flang's module `__fortran_type_info` describe them.

use core::slice;

use super::Source;
use super::descriptor::{Descriptor, Dimension, Header};
use crate::base::abort::abort;
use crate::gpu::Native;

const DATA: u8 = 1;
const POINTER: u8 = 2;
const ALLOCATABLE: u8 = 3;

/// A pointer component of a table, with its dimensions and then that many `WORDS` about its type.
#[repr(C)]
struct Pointer<const RANK: usize, const WORDS: usize>(Header, [Dimension; RANK], [usize; WORDS]);

#[repr(C)]
pub struct DerivedType {
    _bindings: Pointer<1, 2>,
    _name: Pointer<0, 0>,
    bytes: usize,
    _uninstantiated: Pointer<0, 2>,
    _parameters: [Pointer<1, 0>; 2],
    components: Pointer<1, 2>,
    _procedures: [Pointer<1, 2>; 2],
    _specials: u32,
    _has_parent: bool,
    needs_no_initialization: bool,
    needs_no_destruction: bool,
    needs_no_finalization: bool,
    has_no_defined_assignment: bool,
}

/// A bound or a length. Only a type with length parameters has any that is not a constant.
#[repr(C)]
struct Number {
    _genre: u64,
    value: isize,
}

#[repr(C)]
struct Component {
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
        const STRUCT: u8 = 42;
        let (bytes, order) = (usize::from(self.kind), self.kind.trailing_zeros() as u8);
        // The categories as `common::TypeCategory` numbers them.
        match (self.derived(), self.category) {
            (Some(derived), _) => (derived.bytes, STRUCT),
            (_, 2) => (bytes, REAL_4 - 2 + order),
            (_, 3) => (2 * bytes, COMPLEX_4 - 2 + order),
            (_, 4) => (bytes * self.characters.value as usize, CHARACTER),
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

    /// Calls `visit` for each of its elements at `address`, if it is data of a derived type.
    fn each_nested(&self, address: *mut u8, visit: impl Fn(&DerivedType, *mut u8)) {
        if let Some(derived) = self.derived().filter(|_| self.genre == DATA) {
            (0..self.len()).for_each(|it| visit(derived, address.wrapping_add(it * derived.bytes)));
        }
    }
}

impl DerivedType {
    /// Its components, each with its address in `object`.
    fn components(&self, object: *mut u8) -> impl Iterator<Item = (&Component, *mut u8)> {
        let Pointer(header, [dimension], _) = &self.components;
        let all: &[Component] = match dimension.extent {
            ..=0 => &[],
            // SAFETY: the tables are constants.
            count => unsafe { slice::from_raw_parts(header.base.cast(), count as usize) },
        };
        all.iter()
            .map(move |it| (it, object.wrapping_add(it.offset)))
    }

    /// Stops the kernel if assigning or destroying an object would have to call a procedure of its own.
    pub fn require_plain(&self) {
        if !self.needs_no_finalization || !self.has_no_defined_assignment {
            abort!(
                Native,
                "device code cannot assign or destroy a type with a final procedure or a defined assignment"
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
    }

    /// Calls `visit` for each allocated component of `object`, also inside its data components.
    #[inline(never)]
    fn each_allocated(&self, object: *mut u8, visit: fn(Descriptor)) {
        for (component, address) in self
            .components(object)
            .filter(|_| !self.needs_no_destruction)
        {
            component.each_nested(address, |ty, inner| ty.each_allocated(inner, visit));
            // SAFETY: an allocatable component is a descriptor.
            let array =
                (component.genre == ALLOCATABLE).then(|| unsafe { Descriptor::at(address) });
            array
                .filter(|it| !it.base().is_null())
                .inspect(|&it| visit(it));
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

entry_points! {
    fn Initialize(object: Descriptor, _: Source, _: i32) {
        initialize(object)
    }

    fn InitializeClone(clone: Descriptor, original: Descriptor, _: Source, _: i32) {
        clone_components(clone, original)
    }

    fn Destroy(object: Descriptor) {
        object.derived().inspect(|ty| ty.require_plain());
        release_components(object)
    }

    fn DestroyWithoutFinalization(object: Descriptor) {
        release_components(object)
    }
}
