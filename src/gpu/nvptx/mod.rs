//! NVIDIA GPUs from sm_70 up.

mod atomic;
mod extras;

use core::arch::asm;
use core::ffi::{CStr, c_char};

use super::{Access, Axis, Dim3, Gpu, Lanes32, MAX_STACK_BYTES, Scope, SharedStatic};

const WARP_SIZE: u32 = 32;
/// The last operand of a shuffle whose only segment is the whole warp.
const LAST_LANE: u32 = WARP_SIZE - 1;

const BLOCK_BARRIER: u32 = 0;
/// From sm_90 on, a block is charged for every barrier up to the highest that it names, and an H100
/// has two for each block that it can hold.
const WARPS_BARRIER: u32 = 1;

/// Short next to a round trip to the L2 cache, which is what most waits are for.
const PAUSE_NANOSECONDS: u32 = 64;

#[unsafe(link_section = ".devicertl.dynamic_shared")]
static mut DYNAMIC_SHARED: [u128; 0] = [];

macro_rules! special_registers {
    ($($name:ident = $register:literal,)*) => {
        unsafe extern "C" {
            $(
                #[link_name = concat!("llvm.nvvm.read.ptx.sreg.", $register)]
                safe fn $name() -> u32;
            )*
        }
    };
}

special_registers! {
    laneid = "laneid", lanemask_lt = "lanemask.lt", dynamic_smem_size = "dynamic_smem_size",
    tid_x = "tid.x", tid_y = "tid.y", tid_z = "tid.z",
    ntid_x = "ntid.x", ntid_y = "ntid.y", ntid_z = "ntid.z",
    ctaid_x = "ctaid.x", ctaid_y = "ctaid.y", ctaid_z = "ctaid.z",
    nctaid_x = "nctaid.x", nctaid_y = "nctaid.y", nctaid_z = "nctaid.z",
}

unsafe extern "C" {
    #[link_name = "llvm.nvvm.read.ptx.sreg.globaltimer"]
    safe fn globaltimer() -> u64;
    #[link_name = "llvm.nvvm.activemask"]
    safe fn activemask() -> u32;
    #[link_name = "llvm.nvvm.bar.warp.sync"]
    fn bar_warp_sync(mask: u32);
    #[link_name = "llvm.nvvm.shfl.sync.idx.i32"]
    fn shfl_sync_idx(mask: u32, value: u32, source: u32, clamp: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.down.i32"]
    fn shfl_sync_down(mask: u32, value: u32, distance: u32, clamp: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.up.i32"]
    fn shfl_sync_up(mask: u32, value: u32, distance: u32, clamp: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.bfly.i32"]
    fn shfl_sync_bfly(mask: u32, value: u32, bits: u32, clamp: u32) -> u32;
    #[link_name = "llvm.nvvm.vote.ballot.sync"]
    fn vote_ballot_sync(mask: u32, vote: bool) -> u32;
    #[link_name = "llvm.nvvm.barrier.cta.sync.all"]
    fn barrier_sync(barrier: u32);
    #[link_name = "llvm.nvvm.barrier.cta.sync.count"]
    fn barrier_sync_count(barrier: u32, threads: u32);
    #[link_name = "llvm.nvvm.barrier.cta.sync.aligned.all"]
    fn barrier_sync_aligned(barrier: u32);
    #[link_name = "llvm.nvvm.barrier.cta.red.or.aligned.all"]
    fn barrier_red_or_aligned(barrier: u32, vote: bool) -> bool;
    #[link_name = "llvm.nvvm.nanosleep"]
    safe fn nanosleep(nanoseconds: u32);
    #[link_name = "llvm.nvvm.isspacep.local"]
    safe fn isspacep_local(address: *const u8) -> bool;
    #[link_name = "llvm.trap"]
    safe fn trap() -> !;

    safe fn malloc(bytes: usize) -> *mut u8;
    fn free(block: *mut u8);
    fn vprintf(format: *const c_char, arguments: *const u64) -> i32;

    /// Only the bitcode step defines this, so a build that skips it does not link.
    safe fn devicertl_lowering_was_skipped();
}

/// NVIDIA GPUs from sm_70 up.
#[derive(Clone, Copy, Debug)]
pub struct Nvptx;

impl Gpu for Nvptx {
    type Lanes = Lanes32;

    const HAS_INDEPENDENT_LANES: bool = true;

    #[inline]
    fn warp_size() -> u32 {
        WARP_SIZE
    }

    #[inline]
    fn lane_id() -> u32 {
        laneid()
    }

    #[inline]
    fn thread_id(axis: Axis) -> u32 {
        Dim3::from((tid_x(), tid_y(), tid_z())).along(axis)
    }

    #[inline]
    fn block_dim(axis: Axis) -> u32 {
        Dim3::from((ntid_x(), ntid_y(), ntid_z())).along(axis)
    }

    #[inline]
    fn block_id(axis: Axis) -> u32 {
        Dim3::from((ctaid_x(), ctaid_y(), ctaid_z())).along(axis)
    }

    #[inline]
    fn grid_dim(axis: Axis) -> u32 {
        Dim3::from((nctaid_x(), nctaid_y(), nctaid_z())).along(axis)
    }

    #[inline]
    fn launch_id() -> u64 {
        let id;
        // SAFETY: reads a special register. LLVM's intrinsic for it has only 32 bits.
        unsafe { asm!("mov.u64 {}, %gridid;", out(reg64) id, options(pure, nomem, nostack)) };
        id
    }

    #[cfg(feature = "openmp")]
    #[inline(always)]
    fn is_finalizing() -> bool {
        /// The list of destructors. The host sets this just before it launches their kernel. The
        /// back end defines it too, in global memory, and nvlink demands the same space.
        #[unsafe(no_mangle)]
        static mut __fini_array_start: *const u8 = core::ptr::null();
        let list: u64;
        #[expect(clippy::pointers_in_nomem_asm_block)]
        // SAFETY: only the host writes it, while no kernel runs. As assembly, the read is known to
        // give the same value on both sides of a barrier.
        unsafe {
            asm!(
                "ld.u64 {}, [{}];",
                out(reg64) list,
                in(reg64) &raw const __fini_array_start,
                options(pure, nomem, nostack),
            );
        }
        list != 0
    }

    #[inline]
    fn active_lanes() -> Lanes32 {
        Lanes32(activemask())
    }

    #[inline]
    fn lanes_below() -> Lanes32 {
        Lanes32(lanemask_lt())
    }

    #[inline]
    unsafe fn sync_warp(lanes: Lanes32) {
        devicertl_lowering_was_skipped();
        // SAFETY: the caller's promise is the instruction's requirement.
        unsafe { bar_warp_sync(lanes.0) }
    }

    #[inline]
    unsafe fn shuffle(lanes: Lanes32, value: u32, source: u32) -> u32 {
        devicertl_lowering_was_skipped();
        // SAFETY: the caller's promise is the instruction's requirement.
        unsafe { shfl_sync_idx(lanes.0, value, source, LAST_LANE) }
    }

    #[inline]
    unsafe fn shuffle_down(lanes: Lanes32, value: u32, distance: u32) -> u32 {
        devicertl_lowering_was_skipped();
        // SAFETY: the caller's promise is the instruction's requirement.
        unsafe { shfl_sync_down(lanes.0, value, distance, LAST_LANE) }
    }

    #[inline]
    unsafe fn shuffle_up(lanes: Lanes32, value: u32, distance: u32) -> u32 {
        devicertl_lowering_was_skipped();
        // SAFETY: the caller's promise is the instruction's requirement. Lane 0 is the lowest source.
        unsafe { shfl_sync_up(lanes.0, value, distance, 0) }
    }

    #[inline]
    unsafe fn shuffle_xor(lanes: Lanes32, value: u32, bits: u32) -> u32 {
        devicertl_lowering_was_skipped();
        // SAFETY: the caller's promise is the instruction's requirement.
        unsafe { shfl_sync_bfly(lanes.0, value, bits, LAST_LANE) }
    }

    #[inline(always)]
    fn opaque(value: usize) -> usize {
        let copy;
        // SAFETY: this only moves a register.
        unsafe {
            asm!("mov.b64 {}, {};", out(reg64) copy, in(reg64) value, options(pure, nomem, nostack))
        };
        copy
    }

    #[inline(always)]
    fn computed_here(value: u32) -> u32 {
        let copy;
        // SAFETY: this only moves a register.
        unsafe {
            asm!("mov.b32 {}, {};", out(reg32) copy, in(reg32) value, options(nomem, nostack))
        };
        copy
    }

    #[inline(always)]
    fn keep_rolled() {
        // SAFETY: a directive to `ptxas`. LLVM does not unroll around assembly that may converge.
        unsafe { asm!(".pragma \"nounroll\";", options(nomem, nostack)) }
    }

    /// LLVM takes two instructions to split a word and four to join one.
    #[inline(always)]
    fn map_halves(mut word: u64, mut each: impl FnMut(u32) -> u32) -> u64 {
        let (low, high);
        // SAFETY: these only move registers.
        unsafe {
            asm!("mov.b64 {{{}, {}}}, {};", out(reg32) low, out(reg32) high, in(reg64) word, options(pure, nomem, nostack));
            let (low, high) = (each(low), each(high));
            asm!("mov.b64 {}, {{{}, {}}};", out(reg64) word, in(reg32) low, in(reg32) high, options(pure, nomem, nostack));
        }
        word
    }

    #[inline]
    unsafe fn ballot(lanes: Lanes32, vote: bool) -> Lanes32 {
        devicertl_lowering_was_skipped();
        // SAFETY: the caller's promise is the instruction's requirement.
        Lanes32(unsafe { vote_ballot_sync(lanes.0, vote) })
    }

    #[inline]
    unsafe fn sync_block() {
        devicertl_lowering_was_skipped();
        // SAFETY: the caller's promise is the instruction's requirement.
        unsafe { barrier_sync(BLOCK_BARRIER) }
    }

    #[inline]
    unsafe fn sync_block_aligned() {
        devicertl_lowering_was_skipped();
        // SAFETY: the caller's promise is the instruction's requirement.
        unsafe { barrier_sync_aligned(BLOCK_BARRIER) }
    }

    #[inline]
    unsafe fn sync_block_any(vote: bool) -> bool {
        devicertl_lowering_was_skipped();
        // SAFETY: the caller's promise is the instruction's requirement.
        unsafe { barrier_red_or_aligned(BLOCK_BARRIER, vote) }
    }

    #[inline]
    unsafe fn try_sync_warps(warps: u32) -> bool {
        devicertl_lowering_was_skipped();
        // SAFETY: the caller's promise is the instruction's requirement, and it counts whole warps.
        unsafe { barrier_sync_count(WARPS_BARRIER, warps * WARP_SIZE) };
        true
    }

    #[inline(always)]
    unsafe fn atomic_32(address: *mut u32, access: Access<u32>, scope: Scope) -> u32 {
        // SAFETY: the requirement is the same.
        unsafe { atomic::access_32(address, access, scope) }
    }

    #[inline(always)]
    unsafe fn atomic_64(address: *mut u64, access: Access<u64>, scope: Scope) -> u64 {
        // SAFETY: the requirement is the same.
        unsafe { atomic::access_64(address, access, scope) }
    }

    #[inline]
    fn fence(scope: Scope) {
        // SAFETY: a fence has no operands. rustc's own is always system-wide.
        unsafe {
            match scope {
                Scope::Team => asm!("fence.acq_rel.cta;", options(nostack)),
                Scope::Device => asm!("fence.acq_rel.gpu;", options(nostack)),
                Scope::System => asm!("fence.acq_rel.sys;", options(nostack)),
            }
        }
    }

    #[inline]
    fn fence_sequential(scope: Scope) {
        // SAFETY: a fence has no operands.
        unsafe {
            match scope {
                Scope::Team => asm!("fence.sc.cta;", options(nostack)),
                Scope::Device => asm!("fence.sc.gpu;", options(nostack)),
                Scope::System => asm!("fence.sc.sys;", options(nostack)),
            }
        }
    }

    #[inline]
    fn pause() {
        nanosleep(PAUSE_NANOSECONDS);
    }

    /// Before a barrier or a shuffle, `ptxas` has the warp's lanes wait for each other, and may move an
    /// earlier store behind that wait. It moves nothing past a sleep.
    #[inline]
    fn wake() {
        nanosleep(0);
    }

    #[inline]
    fn shared<T>(variable: &'static SharedStatic<T>) -> *mut T {
        devicertl_lowering_was_skipped();
        variable.address()
    }

    #[inline]
    fn dynamic_shared() -> *mut u8 {
        devicertl_lowering_was_skipped();
        (&raw mut DYNAMIC_SHARED).cast()
    }

    #[inline]
    fn dynamic_shared_bytes() -> usize {
        dynamic_smem_size() as usize
    }

    #[inline]
    fn is_private(address: *const u8) -> bool {
        isspacep_local(address)
    }

    /// Local addresses have 24 bits, and the stack grows down from just below the highest.
    #[inline]
    fn stack_bytes_above(address: *const u8) -> usize {
        const LOCAL_WINDOW_BYTES: usize = 1 << 24;
        let offset: usize;
        // SAFETY: this only converts an address.
        unsafe {
            asm!("cvta.to.local.u64 {}, {};", out(reg64) offset, in(reg64) address.addr(), options(pure, nomem, nostack))
        };
        // A wider address, should a GPU have one, wraps around to the general bound.
        LOCAL_WINDOW_BYTES.wrapping_sub(offset).min(MAX_STACK_BYTES)
    }

    #[inline]
    fn allocate(bytes: usize) -> *mut u8 {
        malloc(bytes)
    }

    #[inline]
    unsafe fn free(block: *mut u8) {
        // SAFETY: by the caller's promise the block came from `malloc`.
        unsafe { free(block) }
    }

    #[inline]
    fn clock() -> u64 {
        globaltimer()
    }

    #[inline]
    unsafe fn print(format: &CStr, arguments: &[u64]) {
        // SAFETY: `vprintf` reads its arguments naturally aligned, and here each has eight bytes.
        unsafe { vprintf(format.as_ptr(), arguments.as_ptr()) };
    }

    #[inline]
    fn trap() -> ! {
        trap()
    }
}
