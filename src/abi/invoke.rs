//! Calls a region's function, which has one parameter for each thing that the region captured.

use core::ffi::c_void;
use core::mem::{self, MaybeUninit};

use super::Gtid;
use crate::base::abort::abort;
use crate::gpu::{Gpu, Native};
use crate::protocol::MAX_CAPTURES;

/// Under LTO, a region is inlined only if OpenMPOpt has first turned its call into a direct one. It
/// copies each call for each region of the program, so the calls with more arguments are hidden from
/// it. With all of them a link takes minutes.
const COMMON_ARGUMENTS: usize = 16;

/// `MaybeUninit` keeps rustc from giving each argument an attribute. LLVM takes quadratic time to
/// read long lists of those, in every compile and link.
type Word = MaybeUninit<*mut c_void>;

macro_rules! word {
    ($name:ident) => {
        Word
    };
}

/// Makes the call if the words in brackets are all that there are, and otherwise loads one more.
/// The count is a constant where this is inlined, so one call and its loads are all that is left.
macro_rules! call_or_load {
    ($function:ident $hidden:ident $gtid:ident $zero:ident $words:ident $count:ident [$($loaded:ident)*]) => {
        type Function = unsafe extern "C" fn(*const Gtid, *const i32 $(, word!($loaded))*);
        let is_common = const { <[&str]>::len(&[$(stringify!($loaded)),*]) <= COMMON_ARGUMENTS };
        let function = if is_common { $function } else { $hidden };
        mem::transmute::<*const c_void, Function>(function)($gtid, $zero $(, $loaded)*)
    };
    ($function:ident $hidden:ident $gtid:ident $zero:ident $words:ident $count:ident [$($loaded:ident)*] $next:ident $($rest:ident)*) => {
        let index = const { <[&str]>::len(&[$(stringify!($loaded)),*]) };
        if $count == index {
            call_or_load!($function $hidden $gtid $zero $words $count [$($loaded)*]);
        } else {
            let $next = *$words.add(index);
            call_or_load!($function $hidden $gtid $zero $words $count [$($loaded)* $next] $($rest)*);
        }
    };
}

/// Aborts the kernel if [`invoke`] cannot pass that many arguments.
#[inline(always)]
pub fn check_count(count: usize) {
    if count > MAX_CAPTURES {
        abort!(
            Native,
            "a parallel region captures %llu variables, and the limit is %llu; put some in a struct",
            count,
            MAX_CAPTURES
        );
    }
}

/// # Safety
/// `function` takes two pointers to `i32`, and then one pointer or 64-bit integer for each argument.
/// Their number has passed [`check_count`].
#[inline(always)]
pub unsafe fn invoke(function: *const c_void, gtid: Gtid, arguments: &[u64]) {
    let (words, count) = (arguments.as_ptr().cast::<Word>(), arguments.len());
    // SAFETY: the caller has checked.
    unsafe { core::hint::assert_unchecked(count <= MAX_CAPTURES) };
    let is_hidden = !core::intrinsics::is_val_statically_known(count);
    let hidden = function.wrapping_byte_add(Native::opaque(0) & usize::from(is_hidden));
    let zero = 0;
    let (gtid, zero) = (&raw const gtid, &raw const zero);
    // SAFETY: only words below the count are loaded, and the call has the function's own type. There
    // is a name for each of `MAX_CAPTURES` words.
    unsafe {
        call_or_load! { function hidden gtid zero words count []
            a0 a1 a2 a3 a4 a5 a6 a7 a8 a9 aa ab ac ad ae af
            b0 b1 b2 b3 b4 b5 b6 b7 b8 b9 ba bb bc bd be bf
            c0 c1 c2 c3 c4 c5 c6 c7 c8 c9 ca cb cc cd ce cf
            d0 d1 d2 d3 d4 d5 d6 d7 d8 d9 da db dc dd de df
            e0 e1 e2 e3 e4 e5 e6 e7 e8 e9 ea eb ec ed ee ef
            f0 f1 f2 f3 f4 f5 f6 f7 f8 f9 fa fb fc fd fe ff
            g0 g1 g2 g3 g4 g5 g6 g7 g8 g9 ga gb gc gd ge gf
            h0 h1 h2 h3 h4 h5 h6 h7 h8 h9 ha hb hc hd he hf
            j0 j1 j2 j3 j4 j5 j6 j7 j8 j9 ja jb jc jd je jf
            k0 k1 k2 k3 k4 k5 k6 k7 k8 k9 ka kb kc kd ke kf
            l0 l1 l2 l3 l4 l5 l6 l7 l8 l9 la lb lc ld le lf
            m0 m1 m2 m3 m4 m5 m6 m7 m8 m9 ma mb mc md me mf
            n0 n1 n2 n3 n4 n5 n6 n7 n8 n9 na nb nc nd ne nf
            o0 o1 o2 o3 o4 o5 o6 o7 o8 o9 oa ob oc od oe of
            p0 p1 p2 p3 p4 p5 p6 p7 p8 p9 pa pb pc pd pe pf
            q0 q1 q2 q3 q4 q5 q6 q7 q8 q9 qa qb qc qd qe qf
            r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 ra rb rc rd re rf
            s0 s1 s2 s3 s4 s5 s6 s7 s8 s9 sa sb sc sd se sf
        }
    }
}
