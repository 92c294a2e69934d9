// What rustc accepts, and LLVM's back end, `ptxas` or the driver does not.
#![feature(core_intrinsics)]
#![allow(internal_features)]
use devicertl::*;

panic_handler!();

shared! { static LARGE: [f32; 12_289]; static LARGEST: [f32; 12_288]; }

kernel! { pub unsafe fn much_shared() { // REFUSED: `much_shared` has 49156 bytes of `shared!` statics
    unsafe { LARGE[thread::index()].as_ptr().write_volatile(1.0) }
} }

kernel! { pub unsafe fn most_shared() {
    unsafe { LARGEST[thread::index()].as_ptr().write_volatile(1.0) }
} }

kernel! { pub fn many_parameters(_flag: bool, _table: [u32; 1024]) {} } // REFUSED: `many_parameters` has 4100 bytes of parameters

kernel! { pub fn größe() {} } // REFUSED: `größe` is no name in PTX

kernel! { pub fn malloc() {} } // REFUSED: `malloc` is the name of a function of the CUDA driver

kernel! { pub fn sine(out: Out<f32>) {
    for (_, out) in out {
        *out = core::intrinsics::sinf32(*out); // REFUSED: LINE: there is no instruction for the intrinsic `sin`
    }
} }

constant! { static TOO_MUCH: [u8; 65_537] = [1; 65_537]; } // REFUSED: the crate has 65537 bytes of `constant!` statics
