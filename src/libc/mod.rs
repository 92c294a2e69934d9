//! What C and C++ device code needs from a standard library.
//!
//! Every export here is weak, and a program links only those that it calls.

#[cfg(devicertl_lowered)]
mod arithmetic;
#[cfg(devicertl_lowered)]
mod atomic;
pub mod complex;
#[cfg(devicertl_lowered)]
mod containers;
#[cfg(devicertl_lowered)]
mod ctype;
#[cfg(devicertl_lowered)]
mod cxx;
mod format;
#[cfg(devicertl_lowered)]
mod guard;
#[cfg(devicertl_lowered)]
mod heap;
#[cfg(any(test, devicertl_lowered))]
mod hex_float;
#[cfg(target_arch = "amdgpu")]
mod host_calls;
mod int128;
#[cfg(devicertl_lowered)]
mod numbers;
#[cfg(target_arch = "amdgpu")]
mod ocml;
#[cfg(devicertl_lowered)]
mod random;
#[cfg(devicertl_lowered)]
mod search;
#[cfg(devicertl_lowered)]
mod stdio;
#[cfg(devicertl_lowered)]
mod stop;
#[cfg(devicertl_lowered)]
mod string;
mod text;
