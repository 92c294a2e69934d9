//! Worksharing loops, in the four index types.

use core::ffi::c_void;
use core::mem::MaybeUninit;
use core::slice;

use super::{Gtid, Ident, clang_23};
use crate::base::abort::abort;
use crate::gpu::Native;
use crate::openmp::context::Context;
use crate::openmp::loops::dealt::Deal;
use crate::openmp::loops::dispatch::Assignment;
use crate::openmp::loops::fixed::{self, Share};
use crate::openmp::loops::strided::{self, Cursor, Turn};
use crate::openmp::loops::{
    Chunking, Count, Iterations, Schedule, dispatch, doacross, driven, last,
};
use crate::openmp::team::Team;
use crate::openmp::thread_state::ThreadState;
use crate::protocol::Among;
use crate::protocol::schedule::*;

/// A loop index as the compiler passes it.
trait Index: Copy + Ord {
    type Count: Count;
    const MAX: Self;
    fn bits(self) -> Self::Count;
    fn from_bits(bits: Self::Count) -> Self;
    /// How far `higher` is above this.
    fn up_to(self, higher: Self) -> Self::Count;

    #[inline(always)]
    fn iterations(self, last: Self) -> Iterations<Self::Count> {
        Iterations {
            first: self.bits(),
            span: self.up_to(last),
            headroom: last.up_to(Self::MAX),
        }
    }

    /// This as a chunk size. One that is not positive counts as 1.
    #[inline(always)]
    fn length(self) -> Self::Count {
        self.max(Self::from_bits(Count::ONE)).bits()
    }
}

fn unknown_schedule(code: i32) -> ! {
    abort!(
        Native,
        "unknown schedule %lld; this runtime serves clang 19 to 23",
        i64::from(code)
    )
}

/// The four variables through which a loop's bounds come and go.
struct Bounds<'a, I> {
    is_last: &'a mut i32,
    lower: &'a mut I,
    upper: &'a mut I,
    stride: &'a mut I,
}

impl<I: Index> Bounds<'_, I> {
    #[inline(always)]
    fn split(
        &mut self,
        state: ThreadState,
        share: impl FnOnce(Iterations<I::Count>) -> Share<I::Count>,
    ) {
        // The compiler opens a composite's region only for a chunk that has iterations.
        let has_some = state.is_composite() || self.lower <= self.upper;
        let Some(iterations) = has_some.then(|| self.lower.iterations(*self.upper)) else {
            // The bounds already say that there is no work.
            return *self.is_last = 0;
        };
        let Share {
            chunk,
            stride,
            is_last,
        } = share(iterations);
        *self.lower = I::from_bits(iterations.first.wrapping_add(chunk.start));
        *self.upper = I::from_bits(iterations.first.wrapping_add(chunk.end));
        (*self.stride, *self.is_last) = (I::from_bits(stride), is_last.into());
    }

    #[inline(always)]
    fn among_all_threads(self, state: ThreadState) {
        let turn = Turn::of_thread::<Native>(state, Among::LeagueThreads);
        let Iterations {
            first,
            span,
            headroom,
        } = self.lower.iterations(*self.upper);
        // The compiler steps by the stride and then tests, so the step must not wrap to a low index.
        let is_unsigned = I::MAX.bits() == I::Count::truncate(u64::MAX);
        let stride = turn.size.min(span.into() + 1);
        if is_unsigned && stride > headroom.into() {
            abort!(
                Native,
                "this loop ends too near the limit of its index's type; use a wider index"
            );
        }
        let rank = I::Count::truncate(turn.rank.min(stride));
        *self.lower = I::from_bits(first.wrapping_add(rank));
        *self.stride = I::from_bits(I::Count::truncate(stride));
        *self.is_last = turn.has(span.into()).into();
    }

    #[inline(always)]
    fn among_threads(mut self, gtid: Gtid, code: i32, chunk: I) {
        if clang_23::is_in_use() && code & !MODIFIERS == AMONG_ALL_THREADS {
            return self.among_all_threads(gtid.issued_state());
        }
        let length = match code & !MODIFIERS {
            STATIC_CHUNKED | STATIC_SIMD_CHUNKED => Some(chunk.length()),
            STATIC => None,
            _ => unknown_schedule(code),
        };
        self.split(gtid.issued_state(), |iterations| {
            fixed::among_threads::<Native, _>(gtid.issued_state(), iterations, length)
        });
        last::note::<Native>(gtid.issued_state(), *self.is_last != 0);
    }

    #[inline(always)]
    fn among_teams(mut self, gtid: Gtid, code: i32, chunk: I) {
        let length = match code & !MODIFIERS {
            DISTRIBUTE_CHUNKED => Some(chunk.length()),
            DISTRIBUTE => None,
            _ => unknown_schedule(code),
        };
        self.split(gtid.issued_state(), |iterations| {
            fixed::among_teams::<Native, _>(gtid.issued_state(), iterations, length)
        });
        // SAFETY: the flag is a local of the function that holds the construct.
        unsafe { last::track::<Native>(self.is_last) };
    }

    #[inline(always)]
    unsafe fn next(self, gtid: Gtid) -> i32 {
        // SAFETY: the compiler asks only between beginning a loop and being told that it is over.
        let Some(chunk) = (unsafe { dispatch::next::<Native, I::Count>(gtid.issued_state()) })
        else {
            last::note::<Native>(gtid.issued_state(), *self.is_last != 0);
            return 0;
        };
        self.assign(chunk)
    }

    /// Hands `chunk` to the caller, and gives the result that says so.
    #[inline(always)]
    fn assign(self, chunk: Assignment<I::Count>) -> i32 {
        (*self.lower, *self.upper) = (I::from_bits(chunk.first), I::from_bits(chunk.last));
        (*self.stride, *self.is_last) = (I::from_bits(Count::ONE), chunk.is_last.into());
        1
    }
}

#[inline(always)]
unsafe fn begin<I: Index>(gtid: Gtid, code: i32, lower: I, upper: I, chunk: I) {
    let kind = code & !MODIFIERS;
    let is_ordered = (ORDERED + STATIC_CHUNKED..=ORDERED + AUTO).contains(&kind);
    let (chunking, chunk) = match if is_ordered { kind - ORDERED } else { kind } {
        STATIC_CHUNKED | STATIC_SIMD_CHUNKED => (Chunking::Static, Some(chunk.length())),
        STATIC => (Chunking::Static, None),
        DYNAMIC => (Chunking::Dynamic, Some(chunk.length())),
        GUIDED => (Chunking::Guided, Some(chunk.length())),
        AUTO => (Chunking::Auto, None),
        RUNTIME => {
            let (schedule, _) = Context::current::<Native>().schedule();
            (schedule.chunking, schedule.chunk.map(I::Count::from))
        }
        _ => unknown_schedule(code),
    };
    let (iterations, schedule) = (
        (lower <= upper).then(|| lower.iterations(upper)),
        Schedule { chunking, chunk },
    );
    // SAFETY: every thread of the team runs the construct's code.
    unsafe { dispatch::begin::<Native, _>(gtid.issued_state(), iterations, schedule, is_ordered) }
}

#[inline(always)]
fn own_team() -> Team<Native> {
    Team::innermost(ThreadState::current::<Native>())
}

/// flang's loop body.
type Body<I> = unsafe extern "C" fn(I, *mut c_void);

/// flang's trip count or chunk size, unless it is the zero that stands for none.
#[inline(always)]
fn positive<I: Index>(value: I) -> Option<I::Count> {
    (value > I::from_bits(Count::ZERO)).then(|| value.bits())
}

macro_rules! entry_points {
    ($module:ident, $suffix:literal, $index:ty, $count:ty) => {
        mod $module {
            use super::*;
            type I = $index;

            impl Index for I {
                type Count = $count;
                const MAX: Self = I::MAX;
                #[inline(always)]
                fn bits(self) -> $count {
                    <$count>::from_ne_bytes(self.to_ne_bytes())
                }
                #[inline(always)]
                fn from_bits(bits: $count) -> Self {
                    Self::from_ne_bytes(bits.to_ne_bytes())
                }
                #[inline(always)]
                fn up_to(self, higher: Self) -> $count {
                    higher.bits().wrapping_sub(self.bits())
                }
            }

            #[unsafe(export_name = concat!("__kmpc_for_static_init_", $suffix))]
            extern "C" fn for_static_init(
                _: *const Ident,
                gtid: Gtid,
                code: i32,
                is_last: &mut i32,
                lower: &mut I,
                upper: &mut I,
                stride: &mut I,
                _step: I,
                chunk: I,
            ) {
                Bounds {
                    is_last,
                    lower,
                    upper,
                    stride,
                }
                .among_threads(gtid, code, chunk);
            }

            #[unsafe(export_name = concat!("__kmpc_distribute_static_init_", $suffix))]
            extern "C" fn distribute_static_init(
                _: *const Ident,
                gtid: Gtid,
                code: i32,
                is_last: &mut i32,
                lower: &mut I,
                upper: &mut I,
                stride: &mut I,
                _step: I,
                chunk: I,
            ) {
                Bounds {
                    is_last,
                    lower,
                    upper,
                    stride,
                }
                .among_teams(gtid, code, chunk);
            }

            /// For the link step: the team takes part in all of a `distribute parallel for`.
            #[unsafe(export_name = concat!("__devicertl_distribute_all_", $suffix))]
            extern "C" fn distribute_all(threads: u32, is_last: &mut i32, lower: &I, upper: &I) {
                let (state, span) = (ThreadState::current::<Native>(), lower.up_to(*upper).into());
                *is_last =
                    (lower <= upper && strided::team_has::<Native>(state, threads, span)).into();
            }

            /// For the link step: sets `lower` to the thread's first index, and says if it has one.
            #[unsafe(export_name = concat!("__devicertl_stride_begin_", $suffix))]
            extern "C" fn stride_begin(
                among: Among,
                is_last: &mut i32,
                lower: &mut I,
                upper: &I,
                cursor: &mut MaybeUninit<Cursor<$count>>,
            ) -> bool {
                let turn = Turn::of_thread::<Native>(ThreadState::current::<Native>(), among);
                let (has_any, iterations) = (*lower <= *upper, lower.iterations(*upper));
                let (start, first, is_inside) = Cursor::begin(iterations, turn, I::MAX.bits());
                *is_last = (has_any & turn.has(iterations.span.into())).into();
                (*lower, *cursor) = (I::from_bits(first), MaybeUninit::new(start));
                has_any & is_inside
            }

            /// For the link step: moves `index` on, and says if it is still in the loop.
            #[unsafe(export_name = concat!("__devicertl_stride_next_", $suffix))]
            extern "C" fn stride_next(cursor: &Cursor<$count>, index: &mut I) -> bool {
                let (next, is_inside) = cursor.next(index.bits(), I::MAX.bits());
                *index = I::from_bits(next);
                is_inside
            }

            /// For the link step: begins a composite's dynamic loop, which has iterations.
            #[unsafe(export_name = concat!("__devicertl_dynamic_begin_", $suffix))]
            unsafe extern "C" fn dynamic_begin(
                deal: &mut MaybeUninit<Deal<$count>>,
                lower: I,
                upper: I,
                chunk: I,
            ) {
                let mut iterations = lower.iterations(upper);
                // Indices count from zero. Saying so spares a signed loop the case of too many chunks.
                iterations.span &= I::MAX.bits();
                // SAFETY: every thread of the team runs the construct's code.
                deal.write(unsafe { Deal::begin(own_team(), iterations, chunk.length()) });
            }

            /// For the link step: as `__kmpc_dispatch_next`, in such a loop.
            #[unsafe(export_name = concat!("__devicertl_dynamic_next_", $suffix))]
            extern "C" fn dynamic_next(
                deal: &mut Deal<$count>,
                is_last: &mut i32,
                lower: &mut I,
                upper: &mut I,
                stride: &mut I,
            ) -> i32 {
                let bounds = Bounds {
                    is_last,
                    lower,
                    upper,
                    stride,
                };
                deal.next(own_team())
                    .map_or(0, |chunk| bounds.assign(chunk))
            }

            #[unsafe(export_name = concat!("__kmpc_dispatch_init_", $suffix))]
            unsafe extern "C" fn dispatch_init(
                _: *const Ident,
                gtid: Gtid,
                code: i32,
                lower: I,
                upper: I,
                _step: I,
                chunk: I,
            ) {
                // SAFETY: the compiler's protocol.
                unsafe { begin(gtid, code, lower, upper, chunk) }
            }

            #[unsafe(export_name = concat!("__kmpc_dispatch_next_", $suffix))]
            unsafe extern "C" fn dispatch_next(
                _: *const Ident,
                gtid: Gtid,
                is_last: &mut i32,
                lower: &mut I,
                upper: &mut I,
                stride: &mut I,
            ) -> i32 {
                // SAFETY: the compiler's protocol.
                unsafe {
                    Bounds {
                        is_last,
                        lower,
                        upper,
                        stride,
                    }
                    .next(gtid)
                }
            }

            /// Ends an iteration of an ordered loop. The turn passes on by the chunk instead.
            #[unsafe(export_name = concat!("__kmpc_dispatch_fini_", $suffix))]
            extern "C" fn dispatch_fini(_: *const Ident, _: Gtid) {}

            #[unsafe(export_name = concat!("__kmpc_for_static_loop_", $suffix))]
            unsafe extern "C" fn for_static_loop(
                _: *const Ident,
                body: Body<I>,
                captures: *mut c_void,
                trips: I,
                _threads: I,
                chunk: I,
                _one_each: u8,
            ) {
                // SAFETY: the body takes those captures, and an index below the trip count.
                let body = |index| unsafe { body(I::from_bits(index), captures) };
                driven::among_threads::<Native, _>(
                    positive(trips).unwrap_or(0),
                    positive(chunk),
                    body,
                );
            }

            #[unsafe(export_name = concat!("__kmpc_distribute_static_loop_", $suffix))]
            unsafe extern "C" fn distribute_static_loop(
                _: *const Ident,
                body: Body<I>,
                captures: *mut c_void,
                trips: I,
                chunk: I,
                _one_each: u8,
            ) {
                // SAFETY: as above.
                let body = |index| unsafe { body(I::from_bits(index), captures) };
                driven::among_teams::<Native, _>(
                    positive(trips).unwrap_or(0),
                    positive(chunk),
                    body,
                );
            }

            #[unsafe(export_name = concat!("__kmpc_distribute_for_static_loop_", $suffix))]
            unsafe extern "C" fn distribute_for_static_loop(
                _: *const Ident,
                body: Body<I>,
                captures: *mut c_void,
                trips: I,
                _threads: I,
                team_chunk: I,
                thread_chunk: I,
                _one_each: u8,
            ) {
                // SAFETY: as above.
                let body = |index| unsafe { body(I::from_bits(index), captures) };
                let (team_chunk, thread_chunk) = (positive(team_chunk), positive(thread_chunk));
                driven::among_all::<Native, _>(
                    positive(trips).unwrap_or(0),
                    team_chunk,
                    thread_chunk,
                    body,
                );
            }
        }
    };
}

entry_points!(narrow_signed, "4", i32, u32);
entry_points!(narrow_unsigned, "4u", u32, u32);
entry_points!(wide_signed, "8", i64, u64);
entry_points!(wide_unsigned, "8u", u64, u64);

// A static loop has no state, and a thread has left a dynamic one when it was told that it is over.
#[unsafe(no_mangle)]
extern "C" fn __kmpc_for_static_fini(_: *const Ident, _: Gtid) {}
#[unsafe(no_mangle)]
extern "C" fn __kmpc_distribute_static_fini(_: *const Ident, _: Gtid) {}
#[unsafe(no_mangle)]
extern "C" fn __kmpc_dispatch_deinit(_: *const Ident, _: Gtid) {}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_ordered(_: *const Ident, gtid: Gtid) {
    // SAFETY: an ordered block lies in an ordered loop.
    unsafe { dispatch::enter_ordered::<Native>(gtid.issued_state()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_end_ordered(_: *const Ident, gtid: Gtid) {
    // SAFETY: as above.
    unsafe { dispatch::leave_ordered::<Native>(gtid.issued_state()) }
}

/// One loop of a doacross nest.
#[repr(C)]
struct Dimension {
    _first: i64,
    trips: i64,
    _step: i64,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_doacross_init(
    _: *const Ident,
    gtid: Gtid,
    depth: u32,
    nest: *const Dimension,
) {
    // SAFETY: there are that many dimensions, and every thread of the team runs the construct's code.
    unsafe {
        let nest = slice::from_raw_parts(nest, depth as usize);
        doacross::begin::<Native>(
            gtid.issued_state(),
            nest.iter().map(|each| each.trips.max(0) as u64),
        );
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_doacross_wait(_: *const Ident, _: Gtid, indices: *const i64) {
    // SAFETY: the call lies in the nest, and has an index for each loop.
    unsafe { doacross::wait::<Native>(ThreadState::current::<Native>(), indices) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_doacross_post(_: *const Ident, _: Gtid, indices: *const i64) {
    // SAFETY: as above.
    unsafe { doacross::post::<Native>(ThreadState::current::<Native>(), indices) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_doacross_fini(_: *const Ident, gtid: Gtid) {
    // SAFETY: it pairs with `__kmpc_doacross_init`.
    unsafe { doacross::end::<Native>(gtid.issued_state()) }
}
