//! The caller's warp: its lanes, and values that move between their registers.

use core::marker::PhantomData;

use crate::Plain;
use crate::collective::groups::{Block, Lanes, place_in_block};
use crate::collective::value::Value;
use crate::collective::{fold, full_warps, scan};
pub use crate::gpu::LaneMask;
use crate::gpu::agreement::{self, Level};
use crate::gpu::extras::{Extras, Reduction};
use crate::gpu::{Gpu, Native};

/// A set of lanes, as wide as the back end's warps can be.
pub type Mask = <Native as Gpu>::Lanes;

/// The caller's position in its warp.
///
/// ```
/// # use devicertl::{host::Launch, thread, warp};
/// Launch::new(1, 40).run(|| assert_eq!(warp::lane_id(), thread::thread_idx_x() % 32));
/// ```
#[inline]
pub fn lane_id() -> u32 {
    Native::lane_id()
}

/// The lanes that happen to run this call together with the caller.
///
/// ```
/// # use devicertl::{host::Launch, warp::{self, LaneMask}};
/// Launch::new(1, 4).run(|| assert_eq!(warp::activemask().bits() >> warp::lane_id() & 1, 1));
/// ```
#[inline]
pub fn activemask() -> Mask {
    Native::active_lanes()
}

/// The lanes numbered lower than the caller.
///
/// ```
/// # use devicertl::{host::Launch, warp::{self, LaneMask}};
/// Launch::new(1, 4).run(|| assert_eq!(warp::lanes_below().count(), warp::lane_id()));
/// ```
#[inline]
pub fn lanes_below() -> Mask {
    Native::lanes_below()
}

mod sealed {
    pub trait Sealed: crate::Plain + Ord {
        const IS_SIGNED: bool;
        fn to_word(self) -> u32;
        fn from_word(word: u32) -> Self;
    }
}

/// `u32` or `i32`, which a warp compares or folds in one instruction.
pub trait Word: sealed::Sealed {}

macro_rules! words {
    ($($word:ty),*) => {$(
        impl sealed::Sealed for $word {
            const IS_SIGNED: bool = <$word>::MIN != 0;

            #[inline(always)]
            fn to_word(self) -> u32 {
                u32::from_ne_bytes(self.to_ne_bytes())
            }
            #[inline(always)]
            fn from_word(word: u32) -> Self {
                Self::from_ne_bytes(word.to_ne_bytes())
            }
        }

        impl Word for $word {}
    )*};
}

words!(u32, i32);

/// The threads of the caller's warp. The last warp of a block may have fewer than the others.
///
/// An operator must be associative, need not commute, and must not call a collective. Lower lanes
/// are always on its left.
///
/// A handle stays with the thread that made it:
///
/// ```compile_fail,E0277
/// # fn example(warp: devicertl::Warp) {
/// warp.broadcast(warp, 0);
/// # }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Warp {
    lanes: Lanes<Native>,
    /// Whether it came from a [`Team`](crate::Team), and so perhaps without a promise.
    is_of_team: bool,
    thread: PhantomData<*const ()>,
}

impl Warp {
    #[inline]
    pub(super) fn of_team(lanes: Lanes<Native>) -> Self {
        Self {
            lanes,
            is_of_team: true,
            thread: PhantomData,
        }
    }

    #[inline(always)]
    pub(super) fn all_arrive<T: Plain>(self, operation: &'static str) {
        if self.is_of_team {
            agreement::all_arrive::<T>(Level::Warp, operation, 0);
        }
    }

    #[inline(always)]
    fn is_full(self) -> bool {
        self.size() == Native::warp_size()
    }

    /// The caller's warp.
    ///
    /// # Safety
    /// All its threads make the same collective calls on their handles, in the same order.
    ///
    /// ```
    /// # use devicertl::{Warp, host::Launch};
    /// Launch::new(1, 64).run(|| {
    ///     let warp = unsafe { Warp::new() };
    ///     assert_eq!(warp.all_reduce(1, |a, b| a + b), 32);
    /// });
    /// ```
    #[inline]
    pub unsafe fn new() -> Self {
        let (rank, size) = place_in_block::<Native>();
        Self {
            is_of_team: false,
            ..Self::of_team(Lanes::among(size, rank))
        }
    }

    /// The caller's position, below [`size`](Self::size).
    ///
    /// ```
    /// # use devicertl::{Warp, warp::LaneMask, host::Launch};
    /// # Launch::new(1, 4).run(|| { let warp = unsafe { Warp::new() };
    /// assert!(warp.lane() < warp.size());
    /// # });
    /// ```
    #[inline]
    pub fn lane(self) -> u32 {
        self.lanes.lane
    }

    /// How many threads this warp has. It is 4 in the examples of these methods.
    ///
    /// ```
    /// # use devicertl::{Warp, warp::LaneMask, host::Launch};
    /// # Launch::new(1, 4).run(|| { let warp = unsafe { Warp::new() };
    /// assert_eq!(warp.size(), 4);
    /// # });
    /// ```
    #[inline]
    pub fn size(self) -> u32 {
        self.lanes.count
    }

    /// Waits for all lanes, and orders memory among them. No other method orders memory.
    ///
    /// ```
    /// # use devicertl::{Warp, warp::LaneMask, host::Launch};
    /// # Launch::new(1, 4).run(|| { let warp = unsafe { Warp::new() };
    /// warp.sync();
    /// # });
    /// ```
    #[inline]
    pub fn sync(self) {
        self.all_arrive::<()>("warp's barrier");
        // SAFETY: CONVERGENCE: all members, by the promise of the handle's maker.
        unsafe { Native::sync_warp(self.lanes.mask()) }
    }

    /// The `value` of lane `source`, if there is such a lane. Each lane may name another.
    ///
    /// ```
    /// # use devicertl::{Warp, warp::LaneMask, host::Launch};
    /// # Launch::new(1, 4).run(|| { let warp = unsafe { Warp::new() };
    /// assert_eq!(warp.shuffle(warp.lane(), 3 - warp.lane()), Some(3 - warp.lane()));
    /// assert_eq!(warp.shuffle(warp.lane(), 4), None);
    /// # });
    /// ```
    #[inline]
    pub fn shuffle<T: Plain>(self, value: T, source: u32) -> Option<T> {
        self.all_arrive::<T>("warp's shuffle");
        // SAFETY: CONVERGENCE: all members, by the promise of the handle's maker.
        unsafe { self.lanes.fetch(value, source) }
    }

    /// The `value` of the lane `distance` places higher, if there is one.
    ///
    /// ```
    /// # use devicertl::{Warp, warp::LaneMask, host::Launch};
    /// # Launch::new(1, 4).run(|| { let warp = unsafe { Warp::new() };
    /// let next = warp.shuffle_down(warp.lane(), 1);
    /// assert_eq!(next, (warp.lane() < 3).then(|| warp.lane() + 1));
    /// # });
    /// ```
    #[inline]
    pub fn shuffle_down<T: Plain>(self, value: T, distance: u32) -> Option<T> {
        self.shuffle(value, self.lane().saturating_add(distance))
    }

    /// The `value` of the lane `distance` places lower, if there is one.
    ///
    /// ```
    /// # use devicertl::{Warp, warp::LaneMask, host::Launch};
    /// # Launch::new(1, 4).run(|| { let warp = unsafe { Warp::new() };
    /// assert_eq!(warp.shuffle_up(warp.lane(), 2), warp.lane().checked_sub(2));
    /// # });
    /// ```
    #[inline]
    pub fn shuffle_up<T: Plain>(self, value: T, distance: u32) -> Option<T> {
        self.shuffle(value, self.lane().checked_sub(distance).unwrap_or(u32::MAX))
    }

    /// The `value` of the lane whose number differs from the caller's in `bits`, if there is one.
    ///
    /// ```
    /// # use devicertl::{Warp, warp::LaneMask, host::Launch};
    /// # Launch::new(1, 4).run(|| { let warp = unsafe { Warp::new() };
    /// assert_eq!(warp.shuffle_xor(warp.lane(), 1), Some(warp.lane() ^ 1));
    /// # });
    /// ```
    #[inline]
    pub fn shuffle_xor<T: Plain>(self, value: T, bits: u32) -> Option<T> {
        self.shuffle(value, self.lane() ^ bits)
    }

    /// The `value` of lane `source`.
    ///
    /// # Panics
    /// If there is no such lane.
    ///
    /// ```
    /// # use devicertl::{Warp, warp::LaneMask, host::Launch};
    /// # Launch::new(1, 4).run(|| { let warp = unsafe { Warp::new() };
    /// assert_eq!(warp.broadcast((warp.lane(), 0.5), 2), (2, 0.5));
    /// # });
    /// ```
    #[inline]
    #[track_caller]
    pub fn broadcast<T: Plain>(self, value: T, source: u32) -> T {
        let Some(value) = self.shuffle(value, source) else {
            panic!("the source of a broadcast is not in the warp")
        };
        value
    }

    /// The lanes that pass `true`.
    ///
    /// ```
    /// # use devicertl::{Warp, warp::LaneMask, host::Launch};
    /// # Launch::new(1, 4).run(|| { let warp = unsafe { Warp::new() };
    /// assert_eq!(warp.ballot(warp.lane() % 2 == 1).bits(), 0b1010);
    /// # });
    /// ```
    #[inline]
    pub fn ballot(self, vote: bool) -> Mask {
        self.all_arrive::<()>("warp's vote");
        // SAFETY: CONVERGENCE: all members, by the promise of the handle's maker.
        unsafe { Native::ballot(self.lanes.mask(), vote) }
    }

    /// Whether any lane passes `true`.
    ///
    /// ```
    /// # use devicertl::{Warp, warp::LaneMask, host::Launch};
    /// # Launch::new(1, 4).run(|| { let warp = unsafe { Warp::new() };
    /// assert!(warp.any(warp.lane() == 3));
    /// # });
    /// ```
    #[inline]
    pub fn any(self, vote: bool) -> bool {
        self.ballot(vote).bits() != 0
    }

    /// Whether every lane passes `true`.
    ///
    /// ```
    /// # use devicertl::{Warp, warp::LaneMask, host::Launch};
    /// # Launch::new(1, 4).run(|| { let warp = unsafe { Warp::new() };
    /// assert!(warp.all(warp.lane() < 4) && !warp.all(warp.lane() < 3));
    /// # });
    /// ```
    #[inline]
    pub fn all(self, vote: bool) -> bool {
        !self.any(!vote)
    }

    /// The lanes that pass the same `key` as the caller.
    ///
    /// ```
    /// # use devicertl::{Warp, warp::LaneMask, host::Launch};
    /// # Launch::new(1, 4).run(|| { let warp = unsafe { Warp::new() };
    /// assert_eq!(warp.match_any(warp.lane() % 2).bits(), 0b0101 << (warp.lane() % 2));
    /// # });
    /// ```
    #[inline]
    pub fn match_any<T: Word>(self, key: T) -> Mask {
        self.all_arrive::<T>("warp's match");
        // SAFETY: CONVERGENCE: all members, by the promise of the handle's maker.
        let peers =
            unsafe { Native::match_any(self.lanes.mask(), key.to_word()) }.unwrap_or_else(|| {
                // SAFETY: CONVERGENCE: all members again, since they have the same number of passes.
                let is_alike = |&lane: &u32| unsafe { self.lanes.fetch(key, lane) } == Some(key);
                Mask::from_bits(
                    (0..self.size())
                        .filter(is_alike)
                        .map(|lane| 1 << lane)
                        .sum(),
                )
            });
        // SAFETY: the caller is among them. This removes the test of a broadcast from one.
        unsafe { core::hint::assert_unchecked(peers.bits() != 0) };
        peers
    }

    /// The wrapping sum of the lanes' values. From sm_80 on it takes one instruction, as do
    /// [`min`](Self::min) and [`max`](Self::max).
    ///
    /// ```
    /// # use devicertl::{Warp, host::Launch};
    /// # Launch::new(1, 4).run(|| { let warp = unsafe { Warp::new() };
    /// let value = warp.lane() as i32 - 1;
    /// assert_eq!((warp.sum(value), warp.min(value), warp.max(value)), (2, -1, 2));
    /// # });
    /// ```
    #[inline]
    pub fn sum<T: Word>(self, value: T) -> T {
        T::from_word(self.reduce_word(value.to_word(), Reduction::Add, u32::wrapping_add))
    }

    /// The least of the lanes' values.
    #[inline]
    pub fn min<T: Word>(self, value: T) -> T {
        let how = if T::IS_SIGNED {
            Reduction::MinSigned
        } else {
            Reduction::Min
        };
        self.reduce_word(value, how, T::min)
    }

    /// The greatest of the lanes' values.
    #[inline]
    pub fn max<T: Word>(self, value: T) -> T {
        let how = if T::IS_SIGNED {
            Reduction::MaxSigned
        } else {
            Reduction::Max
        };
        self.reduce_word(value, how, T::max)
    }

    /// `op` does what `how` says.
    #[inline(always)]
    fn reduce_word<T: Word>(self, value: T, how: Reduction, op: impl Fn(T, T) -> T) -> T {
        self.all_arrive::<T>("warp's reduction of words");
        // SAFETY: CONVERGENCE: all members, by the promise of the handle's maker.
        let word = unsafe { Native::reduce(self.lanes.mask(), value.to_word(), how) };
        let word = word.unwrap_or_else(|| self.all_reduce(value, op).to_word());
        T::from_word(agreement::same_in_warp(word))
    }

    /// Folds the lanes' values, and gives the result to lane 0.
    ///
    /// ```
    /// # use devicertl::{Warp, warp::LaneMask, host::Launch};
    /// # Launch::new(1, 4).run(|| { let warp = unsafe { Warp::new() };
    /// let sum = warp.reduce(warp.lane(), |a, b| a + b);
    /// assert_eq!(sum, (warp.lane() == 0).then_some(6));
    /// # });
    /// ```
    #[inline]
    pub fn reduce<T: Plain>(self, value: T, op: impl Fn(T, T) -> T) -> Option<T> {
        self.all_arrive::<T>("warp's reduction");
        let mut operand = Value {
            value,
            op,
            records: (),
        };
        // SAFETY: CONVERGENCE: all members, by the promise of the handle's maker.
        unsafe { fold::warp_fold::<Native, Block<Native>>(&mut operand, self.lane(), self.size()) };
        (self.lane() == 0).then_some(operand.value)
    }

    /// Folds the lanes' values, and gives the result to all.
    ///
    /// ```
    /// # use devicertl::{Warp, warp::LaneMask, host::Launch};
    /// # Launch::new(1, 4).run(|| { let warp = unsafe { Warp::new() };
    /// assert_eq!(warp.all_reduce(warp.lane(), u32::max), 3);
    /// # });
    /// ```
    #[inline]
    pub fn all_reduce<T: Plain>(self, value: T, op: impl Fn(T, T) -> T) -> T {
        self.all_arrive::<T>("warp's reduction for all");
        if !self.is_full() {
            // The branch differs between warps, so the calls in it must claim nothing of the block.
            let warp = Self {
                is_of_team: false,
                ..self
            };
            return warp.broadcast(warp.reduce(value, op).unwrap_or(value), 0);
        }
        // SAFETY: CONVERGENCE: all members, by the promise of the handle's maker.
        unsafe { full_warps::warp_all_fold::<Native, T>(self.lane(), value, op) }
    }

    /// The fold of the values from lane 0 to the caller's.
    ///
    /// ```
    /// # use devicertl::{Warp, warp::LaneMask, host::Launch};
    /// # Launch::new(1, 4).run(|| { let warp = unsafe { Warp::new() };
    /// assert_eq!(warp.inclusive_scan(1, |a, b| a + b), warp.lane() + 1);
    /// # });
    /// ```
    #[inline]
    pub fn inclusive_scan<T: Plain>(self, value: T, op: impl Fn(T, T) -> T) -> T {
        self.all_arrive::<T>("warp's scan");
        // SAFETY: CONVERGENCE: all members, by the promise of the handle's maker.
        unsafe { scan::warp_inclusive(self.lanes, value, op) }
    }

    /// The fold of the values before the caller's. Lane 0 has none.
    ///
    /// ```
    /// # use devicertl::{Warp, warp::LaneMask, host::Launch};
    /// # Launch::new(1, 4).run(|| { let warp = unsafe { Warp::new() };
    /// assert_eq!(warp.exclusive_scan(1, |a, b| a + b).unwrap_or(0), warp.lane());
    /// # });
    /// ```
    #[inline]
    pub fn exclusive_scan<T: Plain>(self, value: T, op: impl Fn(T, T) -> T) -> Option<T> {
        self.shuffle_up(self.inclusive_scan(value, op), 1)
    }
}
