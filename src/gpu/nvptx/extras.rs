//! `match`, `redux`, the tensor cores and asynchronous copies. All but the first need sm_80.

use core::arch::asm;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicI32, AtomicI64};

use super::Nvptx;
use crate::gpu::atomic::{system_wide_32, system_wide_64};
#[cfg(feature = "half")]
use crate::gpu::extras::Format;
use crate::gpu::extras::{COPY_BYTES, Extras, Reduction, copy_at_once};
use crate::gpu::{Access, Lanes32};

const HAS_SM_80: bool = cfg!(target_feature = "sm_80");

unsafe extern "C" {
    #[link_name = "llvm.nvvm.match.any.sync.i32"]
    fn match_any_sync(mask: u32, key: u32) -> u32;
    #[link_name = "llvm.nvvm.redux.sync.add"]
    fn redux_add(value: u32, mask: u32) -> u32;
    #[link_name = "llvm.nvvm.redux.sync.umin"]
    fn redux_umin(value: u32, mask: u32) -> u32;
    #[link_name = "llvm.nvvm.redux.sync.umax"]
    fn redux_umax(value: u32, mask: u32) -> u32;
    #[link_name = "llvm.nvvm.redux.sync.min"]
    fn redux_min(value: u32, mask: u32) -> u32;
    #[link_name = "llvm.nvvm.redux.sync.max"]
    fn redux_max(value: u32, mask: u32) -> u32;
    #[link_name = "llvm.nvvm.isspacep.global"]
    safe fn isspacep_global(address: *const u8) -> bool;

    // The bitcode step defines these.
    fn devicertl_atomic_add_f32(address: *mut f32, value: f32) -> f32;
    fn devicertl_atomic_add_f64(address: *mut f64, value: f64) -> f64;
    fn devicertl_start_copy(to: *mut u8, from: *const u8, bytes: u32);
    #[cfg(feature = "half")]
    fn devicertl_load_matrices(words: *mut [u32; 4], row: *const u8);
    #[cfg(feature = "half")]
    fn devicertl_load_transposed(words: *mut [u32; 4], row: *const u8);
}

/// `core`'s atomics become `atom.shared` or `red.global` where they can, which assembly does not.
macro_rules! device_atomic {
    ($name:ident, $word:ty, $signed:ty, $float:ty, $add:ident, $others:ident) => {
        #[inline(always)]
        unsafe fn $name(address: *mut $word, access: Access<$word>) -> Option<$word> {
            // SAFETY: the caller's promise. The bitcode step gives a private word a plain access.
            Some(unsafe {
                let signed = || <$signed>::from_ptr(address.cast());
                match access {
                    Access::AddFloat(bits) => {
                        $add(address.cast(), <$float>::from_bits(bits)).to_bits()
                    }
                    Access::MinSigned(other) => signed().fetch_min(other as _, Relaxed) as _,
                    Access::MaxSigned(other) => signed().fetch_max(other as _, Relaxed) as _,
                    _ => $others(address, access),
                }
            })
        }
    };
}

impl Extras for Nvptx {
    device_atomic!(
        device_atomic_32,
        u32,
        AtomicI32,
        f32,
        devicertl_atomic_add_f32,
        system_wide_32
    );
    device_atomic!(
        device_atomic_64,
        u64,
        AtomicI64,
        f64,
        devicertl_atomic_add_f64,
        system_wide_64
    );

    #[inline(always)]
    unsafe fn match_any(lanes: Lanes32, key: u32) -> Option<Lanes32> {
        // SAFETY: the caller's promise is the instruction's requirement.
        Some(Lanes32(unsafe { match_any_sync(lanes.0, key) }))
    }

    #[inline(always)]
    unsafe fn reduce(lanes: Lanes32, value: u32, how: Reduction) -> Option<u32> {
        if !HAS_SM_80 {
            return None;
        }
        // SAFETY: the caller's promise is the instruction's requirement.
        Some(unsafe {
            match how {
                Reduction::Add => redux_add(value, lanes.0),
                Reduction::Min => redux_umin(value, lanes.0),
                Reduction::Max => redux_umax(value, lanes.0),
                Reduction::MinSigned => redux_min(value, lanes.0),
                Reduction::MaxSigned => redux_max(value, lanes.0),
            }
        })
    }

    #[cfg(feature = "half")]
    #[inline(always)]
    unsafe fn multiply(format: Format, a: [u32; 4], b: [u32; 2], c: [f32; 4]) -> Option<[f32; 4]> {
        if !HAS_SM_80 {
            return None;
        }
        let mut d = [0.0; 4];
        macro_rules! mma {
            ($types:literal) => {
                asm!(
                    concat!(
                        "mma.sync.aligned.m16n8k16.row.col.f32.", $types, ".f32 ",
                        "{{{}, {}, {}, {}}}, {{{}, {}, {}, {}}}, {{{}, {}}}, {{{}, {}, {}, {}}};"
                    ),
                    lateout(reg32) d[0], lateout(reg32) d[1], lateout(reg32) d[2], lateout(reg32) d[3],
                    in(reg32) a[0], in(reg32) a[1], in(reg32) a[2], in(reg32) a[3],
                    in(reg32) b[0], in(reg32) b[1],
                    in(reg32) c[0], in(reg32) c[1], in(reg32) c[2], in(reg32) c[3],
                    options(nomem, nostack),
                )
            };
        }
        // SAFETY: the caller's promise is the instruction's requirement.
        unsafe {
            match format {
                Format::F16 => mma!("f16.f16"),
                Format::Bf16 => mma!("bf16.bf16"),
            }
        }
        Some(d)
    }

    #[cfg(feature = "half")]
    #[inline(always)]
    unsafe fn load_matrices(row: *const u8, transposes: bool) -> Option<[u32; 4]> {
        if !HAS_SM_80 {
            return None;
        }
        let mut words = [0; 4];
        // SAFETY: the caller's promise is the instruction's requirement.
        unsafe {
            match transposes {
                true => devicertl_load_transposed(&raw mut words, row),
                false => devicertl_load_matrices(&raw mut words, row),
            }
        }
        Some(words)
    }

    #[inline(always)]
    fn is_global(address: *const u8) -> bool {
        isspacep_global(address)
    }

    #[inline(always)]
    unsafe fn start_copy(to: *mut u8, from: *const u8, exists: bool) {
        // SAFETY: the caller's promise. The instruction reads that many bytes, and adds zeros.
        unsafe {
            match HAS_SM_80 {
                true => devicertl_start_copy(to, from, u32::from(exists) * COPY_BYTES as u32),
                false => copy_at_once(to, from, exists),
            }
        }
    }

    #[inline(always)]
    fn commit_copies() {
        if HAS_SM_80 {
            // SAFETY: it has no operands.
            unsafe { asm!("cp.async.commit_group;", options(nostack)) }
        }
    }

    #[inline(always)]
    fn await_copies<const STAGES: usize>() {
        if HAS_SM_80 {
            // SAFETY: it only waits.
            unsafe { asm!("cp.async.wait_group {};", const STAGES - 2, options(nostack)) }
        }
    }
}
