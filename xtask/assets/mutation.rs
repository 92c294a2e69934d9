//! `cargo xtask mutate` adds this module to its copy of the runtime.

/// What a removed call gives.
pub trait Removed {
    const VALUE: Self;
}

impl Removed for () {
    const VALUE: () = ();
}

impl Removed for bool {
    const VALUE: bool = true;
}

/// `SWITCH` stands in the PTX as a decimal number whose last digit is changed after linking:
/// to 1 to remove the site, and to 2 to have it say that it was reached.
#[cfg(target_arch = "nvptx64")]
#[inline(always)]
pub fn is_removed<const SITE: usize, const SWITCH: u64>() -> bool {
    let switch: u64;
    // SAFETY: this only sets a register.
    unsafe {
        core::arch::asm!("mov.b64 {}, {};", out(reg64) switch, const SWITCH, options(nomem, nostack))
    };
    if switch & 2 != 0 {
        announce(SITE);
    }
    switch & 1 != 0
}

/// Here the same digits are a constant of the image. A site cannot announce itself, since printing
/// has sites of its own.
#[cfg(target_arch = "amdgpu")]
#[inline(always)]
pub fn is_removed<const SITE: usize, const SWITCH: u64>() -> bool {
    let digits: &'static [u8; 19] = &const { digits(SWITCH) };
    // SAFETY: it is a reference.
    unsafe { core::ptr::read_volatile(&digits[18]) == b'1' }
}

#[cfg(target_arch = "amdgpu")]
const fn digits<const COUNT: usize>(mut number: u64) -> [u8; COUNT] {
    let (mut digits, mut left) = ([0; COUNT], COUNT);
    while left > 0 {
        left -= 1;
        (digits[left], number) = (b'0' + (number % 10) as u8, number / 10);
    }
    digits
}

#[cfg(not(any(target_arch = "nvptx64", target_arch = "amdgpu")))]
pub fn is_removed<const SITE: usize, const SWITCH: u64>() -> bool {
    false
}

#[cfg(target_arch = "nvptx64")]
#[inline(never)]
fn announce(site: usize) {
    use crate::gpu::{Gpu, Native};
    use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

    static ANNOUNCED: [AtomicU32; crate::SITES] = [const { AtomicU32::new(0) }; _];
    if ANNOUNCED[site].swap(1, Relaxed) == 0 {
        // SAFETY: the format has one 64-bit conversion.
        unsafe { Native::print(c"<reached %llu>", &[site as u64]) };
    }
}
