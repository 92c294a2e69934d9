//! Reductions, through the callbacks that the compiler writes for each list of variables.
//!
//! Its `shuffle` callback passes every word of the list through `__kmpc_shuffle_int*`, with the
//! offset that it was given. The offset here is a [`Route`], so that one callback serves partial
//! warps and the step between warps too. The `warp_copy` callback, which needs two barriers for every
//! four bytes, goes unused.

use core::ffi::c_void;

use super::Ident;
use super::environment::LaunchEnvironment;
use crate::collective::fold::{Operand, Shift};
use crate::collective::grid::Recorded;
use crate::gpu::{Gpu, Native};
use crate::openmp::reduction;
use crate::openmp::team::Team;
use crate::openmp::thread_state::Extent;

pub(super) type List = *mut c_void;
pub(super) type Shuffle = unsafe extern "C" fn(List, lane: i16, offset: Route, version: i16);
pub(super) type Transfer = unsafe extern "C" fn(buffer: *mut c_void, record: u32, List);

/// With a lane that is not below the offset, as unsigned numbers, the list is overwritten.
const OVERWRITE_HIGH_LANES: i16 = 1;
/// With a positive offset, an even lane combines and an odd one does nothing.
const COMBINE_EVEN_LANES: i16 = 2;

/// Where each lane's word comes from.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Route(i16);

impl Route {
    /// The low bits are a shift's distance, or the warps of a gather.
    const COUNT_BITS: u32 = 7;
    const IS_WHOLE_BLOCK: i16 = 1 << Self::COUNT_BITS;
    /// Shows the optimizer that a shift is positive. Below it are the lanes that are absent.
    const IS_SHIFT: i16 = 1 << 14;

    #[inline(always)]
    fn shift(shift: Shift) -> Self {
        let absent = Native::warp_size() - shift.lanes;
        let fields = match absent {
            0 => shift.distance % Native::warp_size(),
            // Hidden, or the optimizer would drop the mask below and then forget what it implied.
            _ => Native::opaque((absent << Self::COUNT_BITS | shift.distance) as usize) as u32,
        };
        Self(Self::IS_SHIFT | fields as i16 & (Self::IS_SHIFT - 1))
    }

    /// A gather is negative.
    #[inline(always)]
    fn gather(team: Team<Native>, warps: u32) -> Self {
        let is_whole = i16::from(team.extent == Extent::Block) * Self::IS_WHOLE_BLOCK;
        Self(i16::MIN | is_whole | warps as i16 & (Self::IS_WHOLE_BLOCK - 1))
    }

    /// Moves `word`, with `shifted` if this is a shift.
    ///
    /// # Safety
    /// The threads that the route names make this call together.
    #[inline(always)]
    unsafe fn carry(self, word: u64, shifted: impl FnOnce(Shift) -> u64) -> u64 {
        let bits = u32::from(self.0 as u16);
        let count = bits % (1 << Self::COUNT_BITS);
        if self.0 >= 0 {
            let lanes = Native::warp_size() - (bits >> Self::COUNT_BITS) % (1 << Self::COUNT_BITS);
            return shifted(Shift {
                lanes,
                distance: count,
            });
        }
        let team = Team::new(match self.0 & Self::IS_WHOLE_BLOCK {
            0 => Extent::Partial,
            _ => Extent::Block,
        });
        // SAFETY: a route that is no shift names all members of that team.
        unsafe { reduction::gather_word::<Native>(team, count, word) }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_shuffle_int32(word: u32, route: Route, _width: i16) -> u32 {
    // SAFETY: the threads of a route run the callback together.
    unsafe { route.carry(word.into(), |shift| shift.word::<Native>(word).into()) as u32 }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_shuffle_int64(word: u64, route: Route, _width: i16) -> u64 {
    // SAFETY: the threads of a route run the callback together, word by word.
    unsafe { route.carry(word, |shift| shift.wide_word::<Native>(word)) }
}

/// A thread's variables, and in `records` the means to keep them in global memory.
struct Variables<R> {
    list: List,
    shuffle: Shuffle,
    records: R,
}

/// How many records of `bytes` lie between those that are aligned as clang assumes. It copies any
/// struct in pieces of up to eight bytes, whatever its alignment.
#[inline(always)]
pub(super) fn spacing(bytes: usize) -> u32 {
    let widest_piece = bytes.clamp(1, size_of::<u64>()).ilog2();
    1 << widest_piece.saturating_sub(bytes.trailing_zeros())
}

#[derive(Clone, Copy)]
pub(super) struct Records {
    buffer: *mut c_void,
    /// At least the size of one.
    bytes: usize,
    /// Only every so many are used.
    spacing: u32,
    store: Transfer,
    combine_into: Transfer,
    load: Transfer,
    combine_from: Transfer,
}

impl Records {
    /// The running kernel's, whose size is not known. The callbacks are in the order of the fields.
    ///
    /// # Safety
    /// The kernel has a reduction over its teams.
    #[inline(always)]
    pub(super) unsafe fn one_for_each_team(
        [store, combine_into, load, combine_from]: [Transfer; 4],
    ) -> Self {
        Self {
            // SAFETY: a kernel with such a reduction has a launch environment.
            buffer: unsafe { LaunchEnvironment::current().reduction_buffer() },
            bytes: 1 << 30,
            spacing: 1,
            store,
            combine_into,
            load,
            combine_from,
        }
    }
}

impl<R> Operand<Team<Native>> for Variables<R> {
    #[inline(always)]
    unsafe fn combine_shifted(&mut self, shift: Shift, is_wanted: bool) {
        let lane = (!is_wanted).into();
        // SAFETY: the shift's lanes are all here, and the callback only shuffles among them.
        unsafe { (self.shuffle)(self.list, lane, Route::shift(shift), COMBINE_EVEN_LANES) }
    }

    #[inline(always)]
    unsafe fn gather(&mut self, team: Team<Native>, warps: u32) {
        // SAFETY: all members of the team are here, and the callback gathers each word.
        unsafe {
            (self.shuffle)(
                self.list,
                -1,
                Route::gather(team, warps),
                OVERWRITE_HIGH_LANES,
            )
        }
    }
}

macro_rules! transfers {
    ($($name:ident),*) => {$(
        #[inline(always)]
        unsafe fn $name(&mut self, record: u32) {
            let record = record * self.records.spacing;
            // SAFETY: the caller vouches for the record.
            unsafe { (self.records.$name)(self.records.buffer, record, self.list) }
        }
    )*};
}

impl Recorded<Team<Native>> for Variables<Records> {
    transfers!(store, combine_into, load, combine_from);

    #[inline(always)]
    fn in_shared(&mut self) -> Option<Self> {
        let spacing = spacing(self.records.bytes);
        let room = self.records.bytes * spacing as usize;
        let records = Records {
            buffer: reduction::shared_records::<Native>(room)?.cast(),
            spacing,
            ..self.records
        };
        Some(Self { records, ..*self })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_nvptx_parallel_reduce_nowait_v2(
    _: *const Ident,
    _bytes: u64,
    list: List,
    shuffle: Shuffle,
    _warp_copy: *const c_void,
) -> i32 {
    let mut variables = Variables {
        list,
        shuffle,
        records: (),
    };
    // SAFETY: every thread of the team runs the construct's code.
    unsafe { reduction::over_team::<Native>(&mut variables) }.into()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_nvptx_teams_reduce_nowait_v2(
    _: *const Ident,
    buffer: *mut c_void,
    count: u32,
    bytes: usize,
    list: List,
    shuffle: Shuffle,
    _warp_copy: *const c_void,
    store: Transfer,
    combine_into: Transfer,
    load: Transfer,
    combine_from: Transfer,
) -> i32 {
    // SAFETY: the kernel's start has kept the environment.
    let can_do_with = |count| unsafe {
        reduction::can_do_with::<Native>(LaunchEnvironment::current().with_records(count))
    };
    // With several variables, `bytes` is not the size that the kernel's start went by.
    let spacing = match spacing(bytes) {
        wide if wide > 1 && can_do_with(count / wide) => wide,
        _ => 1,
    };
    let records = Records {
        buffer,
        bytes,
        spacing,
        store,
        combine_into,
        load,
        combine_from,
    };
    // SAFETY: all threads that run the teams region call this at its end.
    unsafe { reduce_league(list, shuffle, records, count / spacing) }
}

/// # Safety
/// As for [`reduction::over_league`], in a kernel that `__kmpc_target_init` has started.
#[inline(always)]
pub(super) unsafe fn reduce_league(
    list: List,
    shuffle: Shuffle,
    records: Records,
    count: u32,
) -> i32 {
    let mut variables = Variables {
        list,
        shuffle,
        records,
    };
    // SAFETY: the kernel's start has kept the environment, whose count of teams starts at zero.
    unsafe {
        let finished = LaunchEnvironment::current().finished_teams();
        reduction::over_league::<Native>(&mut variables, finished, count).into()
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_reduction_get_fixed_buffer() -> *mut c_void {
    // SAFETY: only a kernel with a launch environment asks.
    unsafe { LaunchEnvironment::current().reduction_buffer() }
}
