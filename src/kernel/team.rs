//! The caller's block as a group.

use crate::collective::fold::{self, GatherScratch, Group};
use crate::collective::groups::Block;
use crate::collective::value::Value;
use crate::collective::{full_warps, scan};
use crate::gpu::agreement::{self, Level};
use crate::gpu::{Gpu, Native};
use crate::{Plain, Warp};

crate::shared! {
    static SCRATCH: GatherScratch;
}

/// The threads of the caller's block, of any size and shape, ranked along x first.
///
/// An operator must be associative, need not commute, and must not call a collective. Lower ranks
/// are always on its left, and the grouping depends on the block's size alone, so floating-point
/// results repeat bit for bit. Only [`sync`](Self::sync) and the votes promise to order memory.
///
/// All threads of the block must make the same calls. [`current`](Self::current) has that checked,
/// and [`new`](Self::new) takes a promise:
///
/// ```compile_fail,E0133
/// let team = devicertl::Team::new();
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Team(pub(super) Block<Native>);

impl Team {
    /// The caller's block, for a kernel in which all threads provably reach every collective.
    ///
    /// The build fails if a collective, or a [`sync_threads`](crate::thread::sync_threads), is in a
    /// branch or a loop or after a `return` whose condition may differ within a block. Parameters,
    /// the block's position, sizes, inputs at such indices, and the results of
    /// [`all_reduce`](Self::all_reduce), [`broadcast`](Self::broadcast) and the votes do not differ.
    /// The host back end panics if threads really part.
    ///
    /// ```
    /// # use devicertl::{Team, host::Launch};
    /// Launch::new(2, (10, 7)).run(|| assert_eq!(Team::current().all_reduce(1, |a, b| a + b), 70));
    /// ```
    ///
    /// ```should_panic
    /// # use devicertl::{Team, host::Launch, thread};
    /// Launch::new(1, 8).run(|| if thread::index() < 5 { Team::current().sync() });
    /// ```
    #[inline]
    pub fn current() -> Self {
        agreement::demand_proof();
        // SAFETY: each collective states that all threads arrive, and that is now checked.
        unsafe { Self::new() }
    }

    /// The caller's block, where the build cannot tell that its threads stay together.
    ///
    /// # Safety
    /// All its threads reach the same collective calls, at the same places in the code and in the
    /// same order. So none returns early, and none calls one under a condition that others fail.
    /// They also agree on the source of each broadcast, and on which tile each call is about.
    ///
    /// ```
    /// # use devicertl::{Team, host::Launch};
    /// Launch::new(2, (10, 7)).run(|| {
    ///     let team = unsafe { Team::new() };
    ///     assert_eq!(team.all_reduce(1, |a, b| a + b), 70);
    /// });
    /// ```
    #[inline]
    pub unsafe fn new() -> Self {
        // SAFETY: it is one shared static, and nothing else can name it.
        Self(unsafe { Block::new(SCRATCH.as_ptr()) })
    }

    /// The caller's position, below [`size`](Self::size).
    ///
    /// ```
    /// # use devicertl::{Team, host::Launch};
    /// # Launch::new(1, 40).run(|| { let team = unsafe { Team::new() };
    /// assert!(team.rank() < team.size());
    /// # });
    /// ```
    #[inline]
    pub fn rank(self) -> u32 {
        self.0.rank()
    }

    /// How many threads the block has. It is 40 in the examples of these methods.
    ///
    /// ```
    /// # use devicertl::{Team, host::Launch};
    /// # Launch::new(1, 40).run(|| { let team = unsafe { Team::new() };
    /// assert_eq!(team.size(), 40);
    /// # });
    /// ```
    #[inline]
    pub fn size(self) -> u32 {
        self.0.size()
    }

    /// The caller's warp, under the same check or promise. Its collectives need only its own threads,
    /// so a branch around one may depend on [`warp_index`](Self::warp_index).
    ///
    /// ```
    /// # use devicertl::{Team, host::Launch};
    /// # Launch::new(1, 40).run(|| { let team = unsafe { Team::new() };
    /// assert_eq!(team.warp().size(), if team.rank() < 32 { 32 } else { 8 });
    /// # });
    /// ```
    #[inline]
    pub fn warp(self) -> Warp {
        Warp::of_team(self.0.warp())
    }

    /// The position of the caller's warp in the block.
    ///
    /// ```
    /// # use devicertl::{Team, host::Launch};
    /// # Launch::new(1, 40).run(|| { let team = unsafe { Team::new() };
    /// assert_eq!(team.warp_index(), team.rank() / 32);
    /// # });
    /// ```
    #[inline]
    pub fn warp_index(self) -> u32 {
        agreement::same_in_warp(self.rank() / Native::warp_size())
    }

    /// Waits for all threads, and orders memory among them.
    ///
    /// ```
    /// # use devicertl::{Team, host::Launch};
    /// # Launch::new(1, 40).run(|| { let team = unsafe { Team::new() };
    /// team.sync();
    /// # });
    /// ```
    #[inline]
    pub fn sync(self) {
        agreement::all_arrive::<()>(Level::Block, "team's barrier", 0);
        // SAFETY: CONVERGENCE: all members, by the promise of the handle's maker.
        unsafe { self.0.sync() }
    }

    /// As [`sync`](Self::sync), and tells whether any thread passes `true`.
    ///
    /// ```
    /// # use devicertl::{Team, host::Launch};
    /// # Launch::new(1, 40).run(|| { let team = unsafe { Team::new() };
    /// assert!(team.any(team.rank() == 39));
    /// # });
    /// ```
    #[inline]
    pub fn any(self, vote: bool) -> bool {
        agreement::all_arrive::<()>(Level::Block, "team's vote", 0);
        // SAFETY: CONVERGENCE: all members, by the promise of the handle's maker.
        unsafe { Native::sync_block_any(vote) }
    }

    /// As [`sync`](Self::sync), and tells whether every thread passes `true`.
    ///
    /// ```
    /// # use devicertl::{Team, host::Launch};
    /// # Launch::new(1, 40).run(|| { let team = unsafe { Team::new() };
    /// assert!(team.all(team.rank() < 40) && !team.all(team.rank() < 39));
    /// # });
    /// ```
    #[inline]
    pub fn all(self, vote: bool) -> bool {
        !self.any(!vote)
    }

    /// The `value` of the thread with rank `source`, which is the same for all.
    ///
    /// # Panics
    /// If there is no such thread.
    ///
    /// ```
    /// # use devicertl::{Team, host::Launch};
    /// # Launch::new(1, 40).run(|| { let team = unsafe { Team::new() };
    /// assert_eq!(team.broadcast([team.rank(); 3], 35), [35; 3]);
    /// # });
    /// ```
    #[inline]
    #[track_caller]
    pub fn broadcast<T: Plain>(self, value: T, source: u32) -> T {
        agreement::all_arrive::<T>(Level::Block, "team's broadcast", source as usize);
        assert!(
            source < self.size(),
            "the source of a broadcast is not in the team"
        );
        let put = (self.rank() == source).then_some((0, value));
        // SAFETY: CONVERGENCE: all members make the same call, so exactly one fills the slot.
        unsafe { self.0.exchange(put, Some(0)) }.unwrap_or(value)
    }

    /// Folds the threads' values, and gives the result to rank 0.
    ///
    /// ```
    /// # use devicertl::{Team, host::Launch};
    /// # Launch::new(1, 40).run(|| { let team = unsafe { Team::new() };
    /// let sum = team.reduce(team.rank(), |a, b| a + b);
    /// assert_eq!(sum, (team.rank() == 0).then_some(780));
    /// # });
    /// ```
    #[inline]
    pub fn reduce<T: Plain>(self, value: T, op: impl Fn(T, T) -> T) -> Option<T> {
        agreement::all_arrive::<T>(Level::Block, "team's reduction", 0);
        let mut operand = Value {
            value,
            op,
            records: (),
        };
        // SAFETY: CONVERGENCE: all members, by the promise of the handle's maker.
        unsafe { fold::team_fold::<Native, _>(self.0, &mut operand) };
        (self.rank() == 0).then_some(operand.value)
    }

    /// Folds the threads' values, and gives the result to all.
    ///
    /// ```
    /// # use devicertl::{Team, host::Launch};
    /// # Launch::new(1, 40).run(|| { let team = unsafe { Team::new() };
    /// assert_eq!(team.all_reduce(team.rank(), u32::max), 39);
    /// # });
    /// ```
    #[inline]
    pub fn all_reduce<T: Plain>(self, value: T, op: impl Fn(T, T) -> T) -> T {
        if !full_warps::is_small::<Native, T>(self.0) {
            return self.broadcast(self.reduce(value, op).unwrap_or(value), 0);
        }
        agreement::all_arrive::<T>(Level::Block, "team's reduction for all", 0);
        // SAFETY: CONVERGENCE: all members, by the promise of the handle's maker.
        unsafe { full_warps::block_all_fold(self.0, value, op) }
    }

    /// The fold of the values from rank 0 to the caller's.
    ///
    /// ```
    /// # use devicertl::{Team, host::Launch};
    /// # Launch::new(1, 40).run(|| { let team = unsafe { Team::new() };
    /// assert_eq!(team.inclusive_scan(1, |a, b| a + b), team.rank() + 1);
    /// # });
    /// ```
    #[inline]
    pub fn inclusive_scan<T: Plain>(self, value: T, op: impl Fn(T, T) -> T) -> T {
        self.prefixes(value, op).inclusive
    }

    /// The fold of the values before the caller's. Rank 0 has none.
    ///
    /// ```
    /// # use devicertl::{Team, host::Launch};
    /// # Launch::new(1, 40).run(|| { let team = unsafe { Team::new() };
    /// assert_eq!(team.exclusive_scan(1, |a, b| a + b).unwrap_or(0), team.rank());
    /// # });
    /// ```
    #[inline]
    pub fn exclusive_scan<T: Plain>(self, value: T, op: impl Fn(T, T) -> T) -> Option<T> {
        self.prefixes(value, op).exclusive
    }

    #[inline]
    fn prefixes<T: Plain>(self, value: T, op: impl Fn(T, T) -> T) -> scan::Prefixes<T> {
        agreement::all_arrive::<T>(Level::Block, "team's scan", 0);
        // SAFETY: CONVERGENCE: all members, by the promise of the handle's maker.
        unsafe { scan::block_prefixes(self.0, value, op) }
    }
}
