//! The calling thread's place in the launch, and the block's barrier, under `cuda_std`'s names.

use core::hint;

pub use crate::gpu::Dim3;
use crate::gpu::agreement;
use crate::gpu::{Axis, Gpu, Native, Scope};

/// Defines a query of all three dimensions and one for each.
macro_rules! geometry {
    ($($what:literal: $all:ident $x:ident $y:ident $z:ident = $query:ident, $check:literal;)*) => {$(
        #[doc = concat!($what, ".")]
        #[doc = geometry!(@example concat!("thread::", stringify!($all), "().x ", $check))]
        #[inline]
        pub fn $all() -> Dim3 {
            Dim3::from_axes(Native::$query)
        }
        geometry!(@along $what, $x $query X "x" $check);
        geometry!(@along $what, $y $query Y "y" $check);
        geometry!(@along $what, $z $query Z "z" $check);
    )*};
    (@along $what:literal, $name:ident $query:ident $axis:ident $letter:literal $check:literal) => {
        #[doc = concat!($what, ", along ", $letter, ".")]
        #[doc = geometry!(@example concat!("thread::", stringify!($name), "() ", $check))]
        #[inline]
        pub fn $name() -> u32 {
            Native::$query(Axis::$axis)
        }
    };
    (@example $condition:expr) => {
        concat!(
            "\n```\n# use devicertl::{host::Launch, thread};\n",
            "Launch::new((2, 2, 2), (3, 3, 3)).run(|| assert!(", $condition, "));\n```"
        )
    };
}

geometry! {
    "The caller's position in its block": thread_idx thread_idx_x thread_idx_y thread_idx_z = thread_id, "< 3";
    "The position of the caller's block in the grid": block_idx block_idx_x block_idx_y block_idx_z = block_id, "< 2";
    "The size of a block, in threads": block_dim block_dim_x block_dim_y block_dim_z = block_dim, "== 3";
    "The size of the grid, in blocks": grid_dim grid_dim_x grid_dim_y grid_dim_z = grid_dim, "== 2";
}

/// A position in a plane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dim2 {
    /// The column.
    pub x: usize,
    /// The row.
    pub y: usize,
}

#[inline]
fn index_along(axis: Axis) -> usize {
    Native::block_id(axis) as usize * Native::block_dim(axis) as usize
        + Native::thread_id(axis) as usize
}

/// The caller's position among all threads along x.
///
/// ```
/// # use devicertl::{host::Launch, thread};
/// Launch::new(3, 10).run(|| {
///     assert_eq!(thread::index_1d() as u32, thread::block_idx_x() * 10 + thread::thread_idx_x());
/// });
/// ```
#[inline]
pub fn index_1d() -> usize {
    index_along(Axis::X)
}

/// The caller's position among all threads along x and y.
///
/// ```
/// # use devicertl::{host::Launch, thread};
/// Launch::new((1, 3), (4, 2)).run(|| assert!(thread::index_2d().x < 4 && thread::index_2d().y < 6));
/// ```
#[inline]
pub fn index_2d() -> Dim2 {
    Dim2 {
        x: index_along(Axis::X),
        y: index_along(Axis::Y),
    }
}

/// The caller's position among all threads along each axis.
///
/// ```
/// # use devicertl::{host::Launch, thread};
/// Launch::new((1, 1, 3), (1, 1, 2)).run(|| assert!(thread::index_3d().z < 6));
/// ```
#[inline]
pub fn index_3d() -> Dim3<usize> {
    Dim3::from_axes(index_along)
}

/// A number below [`count`] that no other thread of the launch has. A block's are consecutive.
///
/// ```
/// # use devicertl::{host::Launch, thread};
/// Launch::new((2, 2), (3, 2)).run(|| {
///     assert_eq!(thread::index() / 6, (thread::block_idx_y() * 2 + thread::block_idx_x()) as usize);
/// });
/// ```
#[inline]
pub fn index() -> usize {
    block_idx().rank_in(grid_dim()) * block_dim().volume() + thread_idx().rank_in(block_dim())
}

/// How many threads the launch has.
///
/// ```
/// # use devicertl::{host::Launch, thread};
/// Launch::new((2, 2), (3, 2)).run(|| assert_eq!(thread::count(), 24));
/// ```
#[inline]
pub fn count() -> usize {
    grid_dim().volume() * block_dim().volume()
}

/// True for one thread of the launch.
///
/// ```
/// # use devicertl::{host::Launch, thread};
/// Launch::new(2, 8).run(|| assert_eq!(thread::first(), thread::index_1d() == 0));
/// ```
#[inline]
pub fn first() -> bool {
    index() == 0
}

/// Tells the compiler that the launch is one-dimensional, which shortens what follows: [`index`],
/// the [`work`](crate::work) iterators and the making of handles.
///
/// # Safety
/// The block and the grid have size 1 along y and z.
///
/// ```
/// # use devicertl::{host::Launch, thread};
/// Launch::new(2, 8).run(|| {
///     unsafe { thread::assume_1d() };
///     assert_eq!(thread::index(), thread::index_1d());
/// });
/// ```
#[inline]
pub unsafe fn assume_1d() {
    // A loop would be unrolled only after the code that these should simplify.
    // SAFETY: the caller's promise.
    unsafe {
        assume_size(block_dim_y(), 1, thread_idx_y());
        assume_size(block_dim_z(), 1, thread_idx_z());
        assume_size(grid_dim_y(), 1, block_idx_y());
        assume_size(grid_dim_z(), 1, block_idx_z());
    }
}

/// Tells the compiler the size of a block, which removes the code for partial warps and other sizes.
///
/// A constant size that a kernel assumes on all its paths becomes its launch bound, so the driver
/// refuses another. `#[block]` on a [`kernel!`](crate::kernel!) does that without `unsafe`.
///
/// # Safety
/// The launch has blocks of that size.
///
/// ```
/// # use devicertl::{host::Launch, thread};
/// Launch::new(2, (16, 8)).run(|| unsafe { thread::assume_block_dim((16, 8)) });
/// ```
#[inline]
pub unsafe fn assume_block_dim(size: impl Into<Dim3>) {
    let size = size.into();
    agreement::bound_block(size);
    // SAFETY: the caller's promise.
    unsafe {
        assume_size(block_dim_x(), size.x, thread_idx_x());
        assume_size(block_dim_y(), size.y, thread_idx_y());
        assume_size(block_dim_z(), size.z, thread_idx_z());
    }
}

/// Limits the registers of the kernel that makes this call, so that a multiprocessor holds `BLOCKS`
/// of its `#[block]`. It is the second number of CUDA's `__launch_bounds__`, and may cause spills.
///
/// ```
/// devicertl::kernel! {
///     #[block(256)]
///     fn within_64_registers() { devicertl::thread::fit_blocks::<4>() }
/// }
/// ```
#[inline(always)]
pub fn fit_blocks<const BLOCKS: u32>() {
    const { assert!(BLOCKS > 0, "a multiprocessor holds at least one block") };
    agreement::bound_registers::<BLOCKS>();
}

/// Lets the kernel that makes this call recurse, which the build otherwise refuses.
///
/// # Safety
/// The deepest chain of calls fits a thread's stack. That has 1024 bytes, unless the host sets
/// `CU_LIMIT_STACK_SIZE`. A GPU does not check it, and the simulator does.
///
/// ```
/// unsafe { devicertl::thread::assume_stack_suffices() };
/// ```
#[inline(always)]
pub unsafe fn assume_stack_suffices() {
    agreement::trust_stack();
}

/// # Safety
/// `size` is `expected`, and `position` is within it.
#[inline(always)]
unsafe fn assume_size(size: u32, expected: u32, position: u32) {
    #[cfg(not(devicertl_lowered))]
    assert_eq!(
        size, expected,
        "the launch has another size than the kernel assumes"
    );
    // SAFETY: by the contract above.
    unsafe {
        hint::assert_unchecked(size == expected);
        hint::assert_unchecked(position < expected);
    }
}

/// The lanes of a full warp.
///
/// ```
/// # use devicertl::{host::Launch, thread};
/// Launch::new(1, 1).lanes(64).run(|| assert_eq!(thread::warp_size(), 64));
/// ```
#[inline]
pub fn warp_size() -> u32 {
    Native::warp_size()
}

/// Waits for the threads of the block that have not returned, and orders memory among them.
///
/// They may call it from different places. If one neither calls it nor returns, the kernel hangs.
/// In a kernel that uses [`Team::current`](crate::Team::current), a [`Total`](crate::Total) or a
/// [`Scan`](crate::Scan), all threads of the block must reach the same call.
///
/// ```
/// # use devicertl::{host::Launch, shared, thread};
/// shared! { static ANSWER: u32; }
/// Launch::new(1, 8).run(|| {
///     if thread::first() {
///         unsafe { ANSWER.write(42) };
///     }
///     thread::sync_threads();
///     assert_eq!(unsafe { ANSWER.read() }, 42);
/// });
/// ```
#[inline]
pub fn sync_threads() {
    // It would pass for a collective's own barrier. The host back end tells the two apart.
    if cfg!(devicertl_lowered) {
        agreement::all_arrive::<()>(agreement::Level::Block, "block barrier", 0);
    }
    // SAFETY: a thread that stays away causes a hang, and nothing undefined.
    unsafe { Native::sync_block() }
}

/// A sequentially consistent fence for the device, as CUDA's `__threadfence`.
///
/// ```
/// # use devicertl::{host::Launch, thread};
/// Launch::new(1, 1).run(thread::device_fence);
/// ```
#[inline]
pub fn device_fence() {
    Native::fence_sequential(Scope::Device);
}

/// A sequentially consistent fence for the host and all devices, as CUDA's `__threadfence_system`.
///
/// ```
/// # use devicertl::{host::Launch, thread};
/// Launch::new(1, 1).run(thread::system_fence);
/// ```
#[inline]
pub fn system_fence() {
    Native::fence_sequential(Scope::System);
}

/// Lets other threads run. It belongs in every loop that waits for one.
///
/// ```
/// # use devicertl::{atomic::{Atomic, Ordering::*, Scope}, host::Launch, thread};
/// let is_ready = Atomic::new(0u32);
/// Launch::new(1, 2).run(|| match thread::first() {
///     true => is_ready.store(1, Release, Scope::Team),
///     false => while is_ready.load(Acquire, Scope::Team) == 0 { thread::pause() },
/// });
/// ```
#[inline]
pub fn pause() {
    Native::pause();
}
