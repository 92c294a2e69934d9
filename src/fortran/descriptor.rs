//! flang's description of an object, which extends `CFI_cdesc_t` of `ISO_Fortran_binding.h`.

use core::mem::MaybeUninit;
use core::ptr::{NonNull, null_mut};

use super::derived::DerivedType;
use crate::base::abort::abort;
use crate::base::heap::allocate_or_abort;
use crate::gpu::{Gpu, Native};

const VERSION: i32 = 20_240_719;
const POINTER: u8 = 1;
const ALLOCATABLE: u8 = 2;
/// The bit of `extra` that says that a derived type follows the dimensions.
const HAS_ADDENDUM: u8 = 1;
const MOST_DIMENSIONS: usize = 15;

/// The rank of a descriptor that may have any rank and type.
const ANY: usize = usize::MAX;

/// The values of a descriptor's `type`.
pub mod kind {
    pub const INTEGER_1: u8 = 7;
    pub const INTEGER_8: u8 = 10;
    pub const INTEGER_16: u8 = 11;
    pub const LOGICAL_2: u8 = 13;
    pub const LOGICAL_8: u8 = 15;
    pub const REAL_4: u8 = 27;
    pub const REAL_8: u8 = 28;
    pub const COMPLEX_2: u8 = 32;
    pub const COMPLEX_4: u8 = 34;
    pub const COMPLEX_8: u8 = 35;
    pub const LOGICAL_1: u8 = 39;
    pub const CHARACTER: u8 = 40;
    pub const STRUCT: u8 = 42;
    pub const CHARACTER_2: u8 = 43;
    pub const CHARACTER_4: u8 = 44;
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Header {
    pub base: *mut u8,
    pub element_bytes: usize,
    version: i32,
    rank: u8,
    pub kind: u8,
    attribute: u8,
    extra: u8,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Dimension {
    pub lower: isize,
    pub extent: isize,
    /// In bytes.
    pub stride: isize,
}

/// Room for any descriptor.
#[repr(C)]
pub struct Room(Header, [Dimension; MOST_DIMENSIONS], [usize; 2]);

impl Room {
    /// A descriptor in `room`, which must be given its contents before it is read.
    pub fn descriptor(room: &mut MaybeUninit<Self>) -> Descriptor {
        Descriptor(NonNull::from(room).cast())
    }
}

/// The address of a descriptor. Its dimensions, and then perhaps its derived type, follow the header.
///
/// Only compiled code makes one from nothing, so each is valid, and so are the elements that it
/// describes unless its base is null. Methods that write need the caller to own what they write.
///
/// With a `RANK`, it has that rank and an intrinsic type. Code for such a one has no recursion, and
/// reads only fixed offsets, so the optimizer can keep the descriptor in registers.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Descriptor<const RANK: usize = ANY>(NonNull<Header>);

impl Descriptor {
    /// # Safety
    /// A descriptor lies at `address`, or is written there before it is read.
    pub unsafe fn at(address: *const u8) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { NonNull::new_unchecked(address.cast_mut().cast()) })
    }

    /// # Safety
    /// It has that rank and an intrinsic type, or gets them before it is read, unless `RANK` is the default.
    pub unsafe fn of_rank<const RANK: usize>(self) -> Descriptor<RANK> {
        Descriptor(self.0)
    }
}

impl<const RANK: usize> Descriptor<RANK> {
    pub fn header(self) -> Header {
        // SAFETY: the type's invariant.
        unsafe { self.0.read() }
    }

    pub fn base(self) -> *mut u8 {
        self.header().base
    }

    pub fn element_bytes(self) -> usize {
        self.header().element_bytes
    }

    pub fn rank(self) -> usize {
        match RANK {
            ANY => self.header().rank.into(),
            _ => RANK,
        }
    }

    pub fn is_allocatable(self) -> bool {
        self.header().attribute == ALLOCATABLE
    }

    /// The size of each character, if its elements are texts.
    pub fn character_bytes(self) -> Option<usize> {
        match self.header().kind {
            kind::CHARACTER => Some(1),
            kind::CHARACTER_2 => Some(2),
            kind::CHARACTER_4 => Some(4),
            _ => None,
        }
    }

    /// At `rank`, this is where the derived type lies.
    fn slot(self, index: usize) -> *mut Dimension {
        let first = self.0.as_ptr().wrapping_add(1).cast::<Dimension>();
        first.wrapping_add(index)
    }

    pub fn dimensions(self) -> impl Iterator<Item = Dimension> + Clone {
        // SAFETY: the descriptor has that many.
        (0..self.rank()).map(move |index| unsafe { self.slot(index).read() })
    }

    pub fn extents(self) -> impl Iterator<Item = usize> + Clone {
        self.dimensions().map(|each| each.extent.max(0) as usize)
    }

    /// How many elements it has.
    pub fn len(self) -> usize {
        self.extents().product()
    }

    pub fn derived(self) -> Option<&'static DerivedType> {
        let slot = self.slot(self.rank()).cast::<Option<&DerivedType>>();
        // SAFETY: the flag says that the slot is there.
        (RANK == ANY && self.header().extra & HAS_ADDENDUM != 0).then(|| unsafe { slot.read() })?
    }

    /// The size of the descriptor itself, as flang lays it out in a derived type.
    pub fn own_bytes(self) -> usize {
        let addendum = usize::from(self.header().extra & HAS_ADDENDUM) * size_of::<[usize; 2]>();
        size_of::<Header>() + self.rank() * size_of::<Dimension>() + addendum
    }

    /// Copies the descriptor itself to `place`, which has room for it.
    pub unsafe fn copy_to(self, place: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe { place.copy_from(self.0.as_ptr().cast(), self.own_bytes()) }
    }

    /// The element at that `position` in array element order. A scalar is at every position.
    pub fn element(self, mut position: usize) -> *mut u8 {
        let mut address = self.base();
        for Dimension { extent, stride, .. } in self.dimensions() {
            let extent = (extent as usize).max(1);
            // This spares the last dimension its division.
            let (rest, index) = match position < extent {
                true => (0, position),
                false => (position / extent, position % extent),
            };
            (address, position) = (address.wrapping_offset(index as isize * stride), rest);
        }
        address
    }

    pub fn elements(self) -> impl DoubleEndedIterator<Item = *mut u8> {
        (0..self.len()).map(move |position| self.element(position))
    }

    /// The element at `position` of an integer or logical array.
    pub fn integer(self, position: usize) -> i128 {
        let element = self.element(position);
        // SAFETY: the element has that size, and at least the alignment of its low half.
        unsafe {
            match self.element_bytes() {
                1 => element.cast::<i8>().read().into(),
                2 => element.cast::<i16>().read().into(),
                4 => element.cast::<i32>().read().into(),
                8 => element.cast::<i64>().read().into(),
                _ => {
                    let [low, high] = element.cast::<[u64; 2]>().read();
                    i128::from(high as i64) << 64 | i128::from(low)
                }
            }
        }
    }

    /// The real and imaginary parts of the element at `position` of a numeric array.
    pub fn number(self, position: usize) -> [f64; 2] {
        let element = self.element(position);
        // SAFETY: the element has that type.
        unsafe {
            match self.header().kind {
                kind::REAL_4 => [element.cast::<f32>().read().into(), 0.0],
                kind::REAL_8 => [element.cast::<f64>().read(), 0.0],
                kind::COMPLEX_4 => element.cast::<[f32; 2]>().read().map(f64::from),
                kind::COMPLEX_8 => element.cast::<[f64; 2]>().read(),
                kind::INTEGER_1..=kind::INTEGER_8 => [self.integer(position) as i64 as f64, 0.0],
                _ => abort!(
                    Native,
                    "device code has this intrinsic only for reals of kinds 4 and 8"
                ),
            }
        }
    }

    /// The bytes of the element at `position`, which nothing writes while they are in use.
    pub unsafe fn text<'a>(self, position: usize) -> &'a [u8] {
        // SAFETY: the type's invariant, and the caller's promise.
        unsafe { core::slice::from_raw_parts(self.element(position), self.element_bytes()) }
    }

    pub fn is_contiguous(self) -> bool {
        let mut expected = self.element_bytes() as isize;
        let mut dimensions = self.dimensions();
        self.len() == 0
            || dimensions.all(|each| {
                let fits = each.extent == 1 || each.stride == expected;
                expected *= each.extent;
                fits
            })
    }

    /// Whether the two may have a byte in common.
    pub fn may_overlap(self, other: Self) -> bool {
        let ((low, high), (other_low, other_high)) = (self.span(), other.span());
        low < other_high && other_low < high
    }

    /// The address of its lowest byte, and that after its highest.
    fn span(self) -> (isize, isize) {
        let reaches = self
            .dimensions()
            .map(|it| (it.extent - 1).max(0) * it.stride);
        let start = self.base().addr() as isize;
        let bounds = (start, start + self.element_bytes() as isize);
        reaches.fold(bounds, |(low, high), it| {
            (low + it.min(0), high + it.max(0))
        })
    }

    pub unsafe fn change(self, change: impl FnOnce(&mut Header)) {
        // SAFETY: the caller owns the descriptor.
        change(unsafe { &mut *self.0.as_ptr() });
    }

    /// `index` is below the rank.
    pub unsafe fn set_bounds(self, index: usize, lower: isize, extent: usize) {
        let (extent, stride) = (extent as isize, 0);
        // An empty dimension's bounds are 1 and 0.
        let lower = if extent == 0 { 1 } else { lower };
        // SAFETY: the caller owns the descriptor, which has that dimension.
        unsafe {
            self.slot(index).write(Dimension {
                lower,
                extent,
                stride,
            })
        }
    }

    /// Gives it the bounds of `model`, which has the same rank.
    pub unsafe fn take_bounds(self, model: Self) {
        for (index, (each, extent)) in model.dimensions().zip(model.extents()).enumerate() {
            // SAFETY: the caller's promise.
            unsafe { self.set_bounds(index, each.lower, extent) };
        }
    }

    /// Gives it the type of elements that `derived` describes, or else `kind`. It has room for that type.
    pub unsafe fn set_type(self, kind: u8, element_bytes: usize, derived: Option<&DerivedType>) {
        // SAFETY: the caller owns the descriptor, and the flag says that the slot is there.
        unsafe {
            self.change(|header| (header.kind, header.element_bytes) = (kind, element_bytes));
            if self.header().extra & HAS_ADDENDUM != 0 {
                self.slot(self.rank())
                    .cast::<Option<&DerivedType>>()
                    .write(derived);
            }
        }
    }

    /// Gives it the dynamic type and the length of `model`.
    pub unsafe fn take_type(self, model: Self) {
        // SAFETY: the caller's promise.
        unsafe { self.set_type(model.header().kind, model.element_bytes(), model.derived()) }
    }

    /// Makes it an allocated array with those `extents`, of the type of `model`. It has room for that.
    pub unsafe fn create(self, model: Self, extents: impl Iterator<Item = usize>) {
        let (header, derived) = (model.header(), model.derived());
        // SAFETY: the caller's promise.
        unsafe { self.create_as(header.kind, header.element_bytes, derived, extents) }
    }

    /// As [`Descriptor::create`], for any type.
    pub unsafe fn create_as(
        self,
        kind: u8,
        element_bytes: usize,
        derived: Option<&DerivedType>,
        extents: impl Iterator<Item = usize>,
    ) {
        // SAFETY: the caller owns the descriptor, which has room for those dimensions and the type.
        unsafe {
            let dimensions = extents.enumerate();
            let rank = dimensions
                .map(|(index, it)| self.set_bounds(index, 1, it))
                .count();
            self.describe(kind, element_bytes, derived, rank as u8, true);
            self.allocate();
        }
    }

    /// Makes it an allocatable or a pointer that has no storage. Its bounds stay as they are.
    pub unsafe fn describe(
        self,
        kind: u8,
        element_bytes: usize,
        derived: Option<&DerivedType>,
        rank: u8,
        is_allocatable: bool,
    ) {
        // SAFETY: the caller owns the descriptor, which has room for those dimensions and the type.
        unsafe {
            derived.inspect(|&it| self.slot(rank.into()).cast::<&DerivedType>().write(it));
            self.0.write(Header {
                base: null_mut(),
                element_bytes,
                version: VERSION,
                rank,
                kind,
                attribute: if is_allocatable { ALLOCATABLE } else { POINTER },
                extra: derived.map_or(0, |_| HAS_ADDENDUM),
            });
        }
    }

    /// Sets the strides for its bounds, and gives the size of the array, which is never zero.
    pub unsafe fn lay_out(self) -> usize {
        let mut bytes = self.element_bytes();
        for (index, extent) in self.extents().enumerate() {
            // SAFETY: the caller owns the descriptor, which has that dimension.
            unsafe { (*self.slot(index)).stride = bytes as isize };
            bytes = bytes.saturating_mul(extent);
        }
        bytes.max(1)
    }

    /// Gives it storage for its bounds.
    pub unsafe fn allocate(self) {
        // SAFETY: the caller owns the descriptor.
        unsafe {
            let base = allocate_or_abort::<Native>(self.lay_out(), c"a Fortran array");
            self.change(|header| header.base = base.as_ptr());
        }
    }

    /// Frees the allocated components of its elements, which the caller owns.
    pub unsafe fn release_components(self) {
        if RANK == ANY {
            // SAFETY: the caller's promise.
            unsafe { super::derived::release_components(Descriptor(self.0)) }
        }
    }

    /// Frees its storage, which came from the heap, and that of its elements' components.
    pub unsafe fn deallocate(self) {
        // SAFETY: the caller owns the descriptor and its storage.
        unsafe {
            self.release_components();
            Native::free(self.base());
            self.change(|header| header.base = null_mut());
        }
    }

    /// Sets the element at `position`, which has no value yet, to that of `from` at `source`.
    pub unsafe fn put(self, position: usize, from: Self, source: usize) {
        let (element, bytes) = (self.element(position), self.element_bytes());
        let source = from.element(source);
        // SAFETY: the caller owns the element. A number is aligned to its size, or that of its parts,
        // and only character elements differ in length.
        unsafe {
            match (self.header().kind, bytes) {
                (..kind::COMPLEX_2, 4) => element.cast::<u32>().copy_from(source.cast(), 1),
                (..kind::COMPLEX_2, 8) => element.cast::<u64>().copy_from(source.cast(), 1),
                (kind::COMPLEX_4, _) => element.cast::<u32>().copy_from(source.cast(), 2),
                (kind::COMPLEX_8, _) => element.cast::<u64>().copy_from(source.cast(), 2),
                _ => {
                    let common = bytes.min(from.element_bytes());
                    element.copy_from(source, common);
                    // A wide blank is that byte, and zeros.
                    let width = self.character_bytes().unwrap_or(1);
                    let blank = |at: usize| if at & (width - 1) == 0 { b' ' } else { 0 };
                    (common..bytes).for_each(|at| element.add(at).write(blank(at)));
                    self.derived().inspect(|ty| ty.copy_components(element));
                }
            }
        }
    }

    /// Sets the element at `position` of an integer array to the low bytes of `value`.
    pub unsafe fn put_integer(self, position: usize, value: usize) {
        let bytes = (value as u128).to_le_bytes();
        // SAFETY: the caller owns the element, and no integer is larger than those bytes.
        unsafe {
            self.element(position)
                .copy_from(bytes.as_ptr(), self.element_bytes())
        }
    }
}

/// How the elements of an array lie in lines along one dimension.
#[derive(Clone, Copy)]
pub struct Lines {
    /// The distance between a line's elements, in array element order.
    step: usize,
    pub length: usize,
}

impl Lines {
    /// `dimension` counts from 1.
    pub fn along(array: Descriptor, dimension: u32) -> Self {
        let before = (dimension as usize).saturating_sub(1);
        Self {
            step: array.extents().take(before).product(),
            length: array.extents().nth(before).unwrap_or(1),
        }
    }

    /// The positions of the elements of the `line` of that number.
    pub fn positions(
        self,
        line: usize,
    ) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator + Clone {
        let step = self.step.max(1);
        let first = line / step * step * self.length + line % step;
        (0..self.length).map(move |index| first + index * step)
    }

    /// The extents of `array` without that `dimension`.
    pub fn other_extents(array: Descriptor, dimension: u32) -> impl Iterator<Item = usize> {
        let others = array.extents().zip(1..).filter(move |it| it.1 != dimension);
        others.map(|(extent, _)| extent)
    }
}
