//! AMD GPUs, with 64 or 32 lanes. One library serves both, since the program's link picks the size.
//!
//! The lanes of a wave share one program counter, and the hardware's one barrier counts waves.

use core::ffi::{CStr, c_char};
use core::intrinsics::{AtomicOrdering, atomic_fence};

use super::{Axis, Dim3, Gpu, LaneMask, Lanes64, MAX_BLOCK_WARPS, Scope, SharedStatic};

/// In units of 64 cycles.
const PAUSE: u32 = 2;

#[unsafe(link_section = ".devicertl.dynamic_shared")]
static mut DYNAMIC_SHARED: [u128; 0] = [];

#[unsafe(link_section = ".devicertl.shared")]
// SAFETY: it is in that section.
static WAVE_VOTES: SharedStatic<[bool; MAX_BLOCK_WARPS]> = unsafe { SharedStatic::new() };

/// What the launch adds behind a kernel's arguments, from code object version 5 on.
#[repr(C)]
struct ImplicitArguments {
    grid_dim: [u32; 3],
    block_dim: [u16; 3],
    _others: [u8; 102],
    dynamic_shared_bytes: u32,
}

unsafe extern "C" {
    #[link_name = "llvm.amdgcn.workitem.id.x"]
    safe fn workitem_x() -> u32;
    #[link_name = "llvm.amdgcn.workitem.id.y"]
    safe fn workitem_y() -> u32;
    #[link_name = "llvm.amdgcn.workitem.id.z"]
    safe fn workitem_z() -> u32;
    #[link_name = "llvm.amdgcn.workgroup.id.x"]
    safe fn workgroup_x() -> u32;
    #[link_name = "llvm.amdgcn.workgroup.id.y"]
    safe fn workgroup_y() -> u32;
    #[link_name = "llvm.amdgcn.workgroup.id.z"]
    safe fn workgroup_z() -> u32;
    #[link_name = "llvm.amdgcn.wavefrontsize"]
    safe fn wavefront_size() -> u32;
    #[link_name = "llvm.amdgcn.mbcnt.lo"]
    safe fn count_below_in_low_half(mask: u32, base: u32) -> u32;
    #[link_name = "llvm.amdgcn.mbcnt.hi"]
    safe fn count_below_in_high_half(mask: u32, base: u32) -> u32;
    #[link_name = "llvm.amdgcn.ballot.i64"]
    safe fn ballot(vote: bool) -> u64;
    #[link_name = "llvm.amdgcn.ds.bpermute"]
    safe fn permute(source_times_four: u32, value: u32) -> u32;
    #[link_name = "llvm.amdgcn.wave.barrier"]
    safe fn wave_barrier();
    #[link_name = "llvm.amdgcn.s.barrier"]
    fn barrier();
    #[link_name = "llvm.amdgcn.s.sleep"]
    safe fn sleep(duration: u32);
    #[link_name = "llvm.amdgcn.s.waitcnt"]
    safe fn wait_for_counters(most_pending: u32);
    #[link_name = "llvm.amdgcn.is.private"]
    safe fn is_private(address: *const u8) -> bool;
    #[link_name = "llvm.readsteadycounter"]
    safe fn steady_counter() -> u64;
    #[link_name = "llvm.trap"]
    safe fn trap() -> !;

    // No driver supplies these three. They are the `libc` module's, or a GPU libc's.
    safe fn malloc(bytes: usize) -> *mut u8;
    fn free(block: *mut u8);
    fn vprintf(format: *const c_char, arguments: *const u64) -> i32;

    // The bitcode step defines these two.
    safe fn devicertl_lowering_was_skipped();
    safe fn devicertl_implicit_arguments() -> &'static ImplicitArguments;
}

#[inline(never)]
#[unsafe(link_section = ".devicertl.scope.team")]
fn team_fence<const ORDER: AtomicOrdering>() {
    // SAFETY: a fence has no operands.
    unsafe { atomic_fence::<ORDER>() }
}

#[inline(never)]
#[unsafe(link_section = ".devicertl.scope.device")]
fn device_fence<const ORDER: AtomicOrdering>() {
    // SAFETY: a fence has no operands.
    unsafe { atomic_fence::<ORDER>() }
}

#[inline]
fn fence<const ORDER: AtomicOrdering>(scope: Scope) {
    match scope {
        Scope::Team => team_fence::<ORDER>(),
        Scope::Device => device_fence::<ORDER>(),
        // SAFETY: a fence has no operands.
        Scope::System => unsafe { atomic_fence::<ORDER>() },
    }
    if !matches!(scope, Scope::Team) {
        // Such a fence may start a write-back of the cache. LLVM 22 drops the wait for that if no
        // load or store is pending, so a later store could be seen first. It keeps this one.
        wait_for_counters(0);
    }
}

/// AMD GPUs, with 64 or 32 lanes.
#[derive(Clone, Copy, Debug)]
pub struct Amdgcn;

impl Gpu for Amdgcn {
    type Lanes = Lanes64;

    const HAS_INDEPENDENT_LANES: bool = false;
    const COUNTS_LAUNCHES: bool = false;

    #[inline]
    fn warp_size() -> u32 {
        wavefront_size()
    }

    #[inline]
    fn lane_id() -> u32 {
        count_below_in_high_half(u32::MAX, count_below_in_low_half(u32::MAX, 0))
    }

    #[inline]
    fn thread_id(axis: Axis) -> u32 {
        Dim3::from((workitem_x(), workitem_y(), workitem_z())).along(axis)
    }

    #[inline]
    fn block_dim(axis: Axis) -> u32 {
        devicertl_implicit_arguments().block_dim[axis as usize].into()
    }

    #[inline]
    fn block_id(axis: Axis) -> u32 {
        Dim3::from((workgroup_x(), workgroup_y(), workgroup_z())).along(axis)
    }

    #[inline]
    fn grid_dim(axis: Axis) -> u32 {
        devicertl_implicit_arguments().grid_dim[axis as usize]
    }

    /// The dispatch id repeats from queue to queue, but each running kernel has its own arguments.
    #[inline]
    fn launch_id() -> u64 {
        // Callers keep only the low bits, in which aligned addresses do not differ.
        let address = core::ptr::from_ref(devicertl_implicit_arguments()).addr() as u64;
        address ^ address >> 12 ^ address >> 24
    }

    #[inline]
    fn active_lanes() -> Lanes64 {
        Lanes64(ballot(true))
    }

    #[inline]
    fn lanes_below() -> Lanes64 {
        Lanes64((1 << Self::lane_id()) - 1)
    }

    #[inline]
    unsafe fn sync_warp(_: Lanes64) {
        devicertl_lowering_was_skipped();
        team_fence::<{ AtomicOrdering::Release }>();
        wave_barrier();
        team_fence::<{ AtomicOrdering::Acquire }>();
    }

    #[inline]
    unsafe fn shuffle(_: Lanes64, value: u32, source: u32) -> u32 {
        devicertl_lowering_was_skipped();
        permute(source % Self::warp_size() * 4, value)
    }

    #[inline]
    unsafe fn shuffle_down(lanes: Lanes64, value: u32, distance: u32) -> u32 {
        let (lane, source) = (Self::lane_id(), Self::lane_id() + distance);
        // SAFETY: the requirement is the same.
        unsafe {
            Self::shuffle(
                lanes,
                value,
                if source < Self::warp_size() {
                    source
                } else {
                    lane
                },
            )
        }
    }

    #[inline]
    unsafe fn ballot(lanes: Lanes64, vote: bool) -> Lanes64 {
        devicertl_lowering_was_skipped();
        Lanes64(ballot(vote)) & lanes
    }

    #[inline]
    unsafe fn sync_block() {
        devicertl_lowering_was_skipped();
        team_fence::<{ AtomicOrdering::Release }>();
        // SAFETY: the caller's promise is the instruction's requirement.
        unsafe { barrier() };
        team_fence::<{ AtomicOrdering::Acquire }>();
    }

    #[inline]
    unsafe fn sync_block_aligned() {
        // SAFETY: the caller promises more than this needs.
        unsafe { Self::sync_block() }
    }

    #[inline]
    unsafe fn sync_block_any(vote: bool) -> bool {
        let size = Dim3::from_axes(Self::block_dim);
        let wave = Dim3::from_axes(Self::thread_id).rank_in(size) / Self::warp_size() as usize;
        let waves = size.volume().div_ceil(Self::warp_size() as usize);
        let votes = Self::shared(&WAVE_VOTES).cast::<bool>();
        let in_this_wave = Lanes64(ballot(vote)).count() != 0;
        // SAFETY: each slot has one writer before the first barrier, and readers only after it.
        unsafe {
            if Self::lane_id() == 0 {
                votes.add(wave).write_volatile(in_this_wave);
            }
            // CONVERGENCE: the whole block. Publishes the votes.
            Self::sync_block();
            let in_any = (0..waves).any(|wave| votes.add(wave).read_volatile());
            // CONVERGENCE: the whole block. Keeps the next vote out of a slot that is being read.
            Self::sync_block();
            in_any
        }
    }

    #[inline]
    unsafe fn try_sync_warps(_: u32) -> bool {
        false
    }

    #[inline]
    fn fence(scope: Scope) {
        fence::<{ AtomicOrdering::AcqRel }>(scope);
    }

    #[inline]
    fn fence_sequential(scope: Scope) {
        fence::<{ AtomicOrdering::SeqCst }>(scope);
    }

    #[inline]
    fn pause() {
        sleep(PAUSE);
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
        devicertl_implicit_arguments().dynamic_shared_bytes as usize
    }

    #[inline]
    fn is_private(address: *const u8) -> bool {
        is_private(address)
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
        steady_counter()
    }

    #[inline]
    unsafe fn print(format: &CStr, arguments: &[u64]) {
        // SAFETY: a `va_list` points at packed arguments, and here each has eight bytes.
        unsafe { vprintf(format.as_ptr(), arguments.as_ptr()) };
    }

    #[inline]
    fn trap() -> ! {
        __devicertl_trap()
    }
}

/// For gfx11, the back end can crash on code that follows a trap in its function. rustc ignores
/// `inline(never)` on this target, so the export table keeps this one apart.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn __devicertl_trap() -> ! {
    trap()
}
