//! Sets of lanes. Each width is a type of its own, so that none narrows unnoticed.

use core::fmt::Debug;
use core::ops::BitAnd;

/// A set of lanes of one warp.
pub trait LaneMask: Copy + Debug + Eq + BitAnd<Output = Self> {
    /// Lanes 0 to `count` − 1, where `count` is from 1 to the warp size.
    ///
    /// ```
    /// # use devicertl::warp::{LaneMask, Mask};
    /// assert_eq!(Mask::first(3).bits(), 0b111);
    /// ```
    fn first(count: u32) -> Self;
    /// The lanes whose bit is set. Bits that name no lane are dropped.
    ///
    /// ```
    /// # use devicertl::warp::{LaneMask, Mask};
    /// assert_eq!(Mask::from_bits(0b11), Mask::first(2));
    /// ```
    fn from_bits(bits: u64) -> Self;
    /// One bit for each lane, with lane 0 in the lowest.
    ///
    /// ```
    /// # use devicertl::warp::{LaneMask, Mask};
    /// assert_eq!((Mask::from_bits(0b110) & Mask::first(2)).bits(), 0b010);
    /// ```
    fn bits(self) -> u64;
    /// How many lanes the set holds.
    ///
    /// ```
    /// # use devicertl::warp::{LaneMask, Mask};
    /// assert_eq!(Mask::from_bits(0b1010).count(), 2);
    /// ```
    fn count(self) -> u32;
    /// The lowest lane of a set that is not empty.
    ///
    /// ```
    /// # use devicertl::warp::{LaneMask, Mask};
    /// assert_eq!(Mask::from_bits(0b1010).leader(), 1);
    /// ```
    fn leader(self) -> u32;
    /// The highest lane, if there is any. It is cheaper to find than the lowest.
    fn last(self) -> u32;
}

macro_rules! lane_mask {
    ($(#[$doc:meta])* $name:ident($bits:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name(pub(super) $bits);

        impl LaneMask for $name {
            #[inline]
            fn first(count: u32) -> Self {
                Self(<$bits>::MAX >> (<$bits>::BITS - count))
            }
            #[inline]
            fn from_bits(bits: u64) -> Self {
                Self(bits as $bits)
            }
            #[inline]
            fn bits(self) -> u64 {
                self.0.into()
            }
            #[inline]
            fn count(self) -> u32 {
                self.0.count_ones()
            }
            #[inline]
            fn leader(self) -> u32 {
                self.0.trailing_zeros()
            }
            #[inline]
            fn last(self) -> u32 {
                self.0.leading_zeros() ^ (<$bits>::BITS - 1)
            }
        }

        impl BitAnd for $name {
            type Output = Self;
            #[inline]
            fn bitand(self, other: Self) -> Self {
                Self(self.0 & other.0)
            }
        }
    };
}

lane_mask! {
    /// A set of lanes of a warp of 32.
    Lanes32(u32)
}
lane_mask! {
    /// A set of lanes of a warp of up to 64.
    Lanes64(u64)
}
