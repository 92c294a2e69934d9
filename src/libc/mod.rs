//! What C and C++ device code needs from a standard library.
//!
//! Every export here is weak, and a program links only those that it calls.

#[cfg(devicertl_lowered)]
mod atomic;
mod complex;
#[cfg(devicertl_lowered)]
mod cxx;
#[cfg(target_arch = "amdgpu")]
mod guard;
#[cfg(target_arch = "amdgpu")]
mod host_calls;
#[cfg(target_arch = "amdgpu")]
mod ocml;
#[cfg(devicertl_lowered)]
mod stdio;
#[cfg(devicertl_lowered)]
mod stop;
#[cfg(devicertl_lowered)]
mod string;
