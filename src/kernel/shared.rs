//! Shared memory: fast, of which each block has its own, and garbage when the block starts.

use core::ops::Deref;
use core::slice;

use crate::gpu::{Gpu, Native, SharedStatic};
use crate::{Plain, Slot};

/// Declares statics of which each block has its own copy. Each is used as a [`Slot`].
///
/// ```
/// use devicertl::{Team, host::Launch, shared};
///
/// shared! {
///     static RANKS: [u32; 64];
/// }
///
/// Launch::new(2, 64).run(|| unsafe {
///     let team = Team::new();
///     RANKS[team.rank() as usize].write(team.rank());
///     team.sync();
///     assert_eq!(RANKS[63 - team.rank() as usize].read(), 63 - team.rank());
/// });
/// ```
///
/// There is no initial value, because the hardware gives none:
///
/// ```compile_fail
/// devicertl::shared! { static COUNT: u32 = 0; }
/// ```
///
/// The contents are [`Plain`]:
///
/// ```compile_fail,E0277
/// devicertl::shared! { static NAMES: String; }
/// ```
#[macro_export]
macro_rules! shared {
    ($($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty;)*) => {$(
        $crate::__in_shared_memory! {
            $(#[$attribute])*
            // SAFETY: this macro puts the static in that section.
            $visibility static $name: $crate::shared::Shared<$type> = unsafe { $crate::shared::Shared::new() };
        }
    )*};
}

#[cfg(devicertl_lowered)]
#[doc(hidden)]
#[macro_export]
macro_rules! __in_shared_memory {
    ($item:item) => {
        #[unsafe(link_section = ".devicertl.shared")]
        $item
    };
}

/// The host back end finds a block's copy by the static's address, wherever that is.
#[cfg(not(devicertl_lowered))]
#[doc(hidden)]
#[macro_export]
macro_rules! __in_shared_memory {
    ($item:item) => {
        $item
    };
}

/// A static that [`shared!`](crate::shared!) declared. It dereferences to the calling block's copy.
pub struct Shared<T: Plain>(SharedStatic<T>);

impl<T: Plain> Shared<T> {
    /// # Safety
    /// As for `SharedStatic::new`.
    #[doc(hidden)]
    pub const unsafe fn new() -> Self {
        // SAFETY: the requirement is the same.
        Self(unsafe { SharedStatic::new() })
    }
}

impl<T: Plain> Deref for Shared<T> {
    type Target = Slot<T>;

    #[inline]
    fn deref(&self) -> &Slot<T> {
        let variable = &raw const self.0;
        // SAFETY: by the contract of `new` this is a static. The block's copy has the layout of a
        // slot, and lasts as long as the block.
        unsafe { &*Native::shared(&*variable).cast() }
    }
}

/// The shared memory whose size the launch chose, as many whole `T` as fit.
///
/// Every call gives the same memory, whatever its `T`. Use `split_at` to make several arrays.
///
/// ```
/// # use devicertl::{host::Launch, shared, thread};
/// Launch::new(1, 4).dynamic_shared(32).run(|| {
///     let row = shared::dynamic::<f64>();
///     assert_eq!(row.len(), 4);
///     unsafe { row[thread::index()].write(1.0) };
/// });
/// ```
///
/// It is aligned to 16 bytes, and a type that needs more is refused:
///
/// ```compile_fail,E0080
/// #[derive(Clone, Copy)]
/// #[repr(align(32))]
/// struct Wide(u8);
/// devicertl::shared::dynamic::<Wide>();
/// ```
#[inline]
pub fn dynamic<T: Plain>() -> &'static [Slot<T>] {
    const {
        assert!(
            align_of::<T>() <= 16,
            "dynamic shared memory is aligned to 16 bytes"
        );
        assert!(
            size_of::<T>() > 0,
            "dynamic shared memory cannot hold a type of size zero"
        );
    }
    let length = Native::dynamic_shared_bytes() / size_of::<T>();
    // SAFETY: the block has that many aligned bytes, and a slot may hold garbage.
    unsafe { slice::from_raw_parts(Native::dynamic_shared().cast(), length) }
}
