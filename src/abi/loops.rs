//! Worksharing loops, in the four index types.

use core::hint::select_unpredictable;
use core::mem::MaybeUninit;
use core::slice;

use super::{Gtid, Ident, clang_23};
use crate::base::abort::abort;
use crate::gpu::Native;
use crate::openmp::context::Context;
use crate::openmp::loops::dynamic::{self, OwnLoop};
use crate::openmp::loops::statics::{self, Share};
use crate::openmp::loops::strided::{self, Cursor, Turn};
use crate::openmp::loops::{Assignment, Chunking, Count, Iterations, Schedule, doacross};
use crate::openmp::plain::{combined, lastprivate};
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
    /// Gives the caller its `share` of the loop.
    #[inline(always)]
    fn split(&mut self, share: impl FnOnce(Iterations<I::Count>) -> Share<I::Count>) {
        match self.lower <= self.upper {
            true => self.take(share),
            // The bounds already say that there is no work.
            false => *self.is_last = 0,
        }
    }

    /// The same, in a loop that has iterations.
    #[inline(always)]
    fn take(&mut self, share: impl FnOnce(Iterations<I::Count>) -> Share<I::Count>) {
        let iterations = self.lower.iterations(*self.upper);
        let share = share(iterations);
        *self.lower = I::from_bits(iterations.first.wrapping_add(share.chunk.start));
        *self.upper = I::from_bits(iterations.first.wrapping_add(share.chunk.end));
        (*self.stride, *self.is_last) = (I::from_bits(share.stride), share.is_last.into());
    }

    /// The compiler steps by the stride and then tests, so the step must not wrap to a low index.
    #[inline(always)]
    fn among_all_threads(self, state: ThreadState) {
        let turn = Turn::of_thread::<Native>(state, Among::LeagueThreads);
        let mut iterations = self.lower.iterations(*self.upper);
        // It compares as unsigned, so a signed index has the rest of those bits to spare.
        iterations.headroom = I::Count::truncate(u64::MAX) - self.upper.bits();
        let size = turn.size.min(iterations.span.into() + 1);
        if !iterations.can_step(size) {
            statics::overflow::<Native>();
        }
        let share = Share::interleaved(iterations.span, turn.rank.min(size), size);
        *self.lower = I::from_bits(iterations.first.wrapping_add(share.chunk.start));
        (*self.stride, *self.is_last) = (I::from_bits(share.stride), share.is_last.into());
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
        let state = gtid.issued_state();
        if !state.is_combined() {
            return self.split(|all| statics::among_threads::<Native, _>(state, all, length));
        }
        self.take(|all| combined::among_threads::<Native, _>(state, all, length));
        let is_natural = |value: &I| value.bits() <= I::MAX.bits();
        // SAFETY: indices count from zero, and a share overflows none. Saying so keeps them narrow.
        unsafe { core::hint::assert_unchecked(is_natural(self.lower) & is_natural(self.stride)) };
        lastprivate::settle::<Native>(state, self.is_last);
    }

    #[inline(always)]
    fn among_teams(mut self, gtid: Gtid, code: i32, chunk: I) {
        let length = match code & !MODIFIERS {
            DISTRIBUTE_CHUNKED => Some(chunk.length()),
            DISTRIBUTE => None,
            _ => unknown_schedule(code),
        };
        let state = gtid.issued_state();
        let has_range = combined::range_of(state, length).is_some();
        // The compiler's own test turns away every start that the range of an empty loop can have.
        let (has_any, past_end) = (
            self.lower <= self.upper,
            self.upper.bits().wrapping_add(Count::ONE),
        );
        if has_any | has_range {
            self.take(|all| combined::among_teams::<Native, _>(state, all, length));
        }
        *self.is_last = (has_any & (*self.is_last != 0)).into();
        // `take` has set this too. Here the optimizer sees even with LTO that the loop runs once.
        let to_end = I::from_bits(past_end.wrapping_sub(self.lower.bits()));
        *self.stride = select_unpredictable(has_range, to_end, *self.stride);
        // SAFETY: the flag is a local of the function that holds the construct.
        unsafe { combined::begin::<Native, _>(state, length, self.is_last) };
    }

    #[inline(always)]
    unsafe fn next(self, gtid: Gtid) -> i32 {
        // SAFETY: the compiler asks only between beginning a loop and being told that it is over.
        let Some(chunk) = (unsafe { dynamic::next::<Native, I::Count>(gtid.issued_state()) })
        else {
            lastprivate::settle::<Native>(gtid.issued_state(), self.is_last);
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
    let (state, schedule) = (gtid.issued_state(), Schedule { chunking, chunk });
    let iterations = (lower <= upper).then(|| lower.iterations(upper));
    let iterations = iterations.map(|all| combined::first_chunk::<Native, _>(state, all));
    // SAFETY: every thread of the team runs the construct's code.
    unsafe { dynamic::begin::<Native, _>(state, iterations, schedule, is_ordered) }
}

#[inline(always)]
fn own_team() -> Team<Native> {
    Team::innermost(ThreadState::current::<Native>())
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

            /// For the link step: begins a combined dynamic loop, which has iterations.
            #[unsafe(export_name = concat!("__devicertl_dynamic_begin_", $suffix))]
            unsafe extern "C" fn dynamic_begin(
                own: &mut MaybeUninit<OwnLoop<$count>>,
                lower: I,
                upper: I,
                chunk: I,
            ) {
                let mut iterations = lower.iterations(upper);
                // Indices count from zero. Saying so spares a signed loop the case of too many chunks.
                iterations.span &= I::MAX.bits();
                // SAFETY: every thread of the team runs the construct's code.
                own.write(unsafe { OwnLoop::begin(own_team(), iterations, chunk.length()) });
            }

            /// For the link step: as `__kmpc_dispatch_next`, in such a loop.
            #[unsafe(export_name = concat!("__devicertl_dynamic_next_", $suffix))]
            extern "C" fn dynamic_next(
                own: &mut OwnLoop<$count>,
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
                own.next(own_team()).map_or(0, |chunk| bounds.assign(chunk))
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
                // SAFETY: every thread of the team runs the construct's code, with the same loop.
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
                // SAFETY: the compiler asks only until it is told that the loop is over.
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
    unsafe { dynamic::enter_ordered::<Native>(gtid.issued_state()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_end_ordered(_: *const Ident, gtid: Gtid) {
    // SAFETY: the block that ends here lies in an ordered loop.
    unsafe { dynamic::leave_ordered::<Native>(gtid.issued_state()) }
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
    // SAFETY: `ordered depend(source)` lies in the nest, and has an index for each loop.
    unsafe { doacross::post::<Native>(ThreadState::current::<Native>(), indices) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_doacross_fini(_: *const Ident, gtid: Gtid) {
    // SAFETY: it pairs with `__kmpc_doacross_init`.
    unsafe { doacross::end::<Native>(gtid.issued_state()) }
}
