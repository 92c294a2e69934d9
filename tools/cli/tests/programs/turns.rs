// Rust kernels in forms that `ptxas` compiles wrongly. Only their machine code is looked at.
#![no_std]
use core::sync::atomic::AtomicU32;
use devicertl::atomic::{Atomic, Ordering::Relaxed, Scope};
use devicertl::{kernel, thread};

devicertl::panic_handler!();

kernel! { pub fn with_scopes(turn: &Atomic<u32>) {
    let me = thread::thread_idx().x;
    while turn.compare_exchange(me, u32::MAX, Relaxed, Scope::Device).is_err() {}
    turn.store(me + 1, Relaxed, Scope::Device);
    thread::sync_threads();
} }

kernel! { pub fn with_core(turn: &AtomicU32) {
    let me = thread::thread_idx().x;
    while turn.load(Relaxed) != me {}
    turn.store(me + 1, Relaxed);
    thread::sync_threads();
} }

kernel! { pub fn update(products: &[AtomicU32]) {
    // The panic of a bad index has a spin of its own, which does not count.
    let _ = products[1].fetch_update(Relaxed, Relaxed, |old| Some(old.wrapping_mul(3)));
} }

kernel! { pub unsafe fn largest(data: *mut i32) {
    let [a, b, c] = [0, 1, 2].map(|index| unsafe { data.add(index).read_volatile() });
    unsafe { data.write_volatile(a.max(b.wrapping_neg()).max(c)) };
} }
