//! Kernels for the ways in which a launch could break the promise of safe code.
#![forbid(unsafe_code)]

use devicertl::atomic::Atomic;
use devicertl::{Out, constant, kernel};

/// As if a feature were on in only one of the two builds.
const IS_DEVICE: bool = cfg!(target_arch = "nvptx64");

/// The host's idea of a length.
pub const BINS: usize = if IS_DEVICE { 256 } else { 16 };

/// The host's idea of a type, which has the device's size.
#[cfg(target_arch = "nvptx64")]
pub type Word = char;
/// The host's idea of a type, which has the device's size.
#[cfg(not(target_arch = "nvptx64"))]
pub type Word = u32;

/// A struct that has one name and two sizes.
#[derive(Clone, Copy, Debug)]
pub struct Table(pub [u32; BINS]);

constant! {
    /// What [`scale()`] multiplies by.
    pub static FACTORS: [u32; 2] = [2, 3];
    /// Longer on the device.
    pub static STALE: [u8; BINS] = [0; BINS];
}

kernel! {
    /// Copies.
    pub fn copy(from: &[u32], to: Out<u32>) {
        to.for_each(|(i, y)| *y = from[i]);
    }

    /// Takes bytes, as the views of a module's variables are.
    pub fn shift(from: &[u8], also_from: &[u8], to: Out<u8>) {
        to.for_each(|(i, y)| *y = from[(i + 1) % from.len()] ^ also_from[i]);
    }

    /// Multiplies by a constant.
    pub fn scale(values: Out<u32>) {
        values.for_each(|(i, y)| *y *= FACTORS[i % 2]);
    }

    /// Has another length on the device.
    pub fn other_length(_bins: &[Atomic<u32>; BINS]) {}

    /// Has another element on the device.
    pub fn other_element(_words: &[Word]) {}

    /// Has another struct on the device.
    pub fn other_struct(_table: &Table) {}

    /// Is only right for its own blocks.
    #[block(32)]
    pub fn narrow(values: Out<u32>) {
        values.for_each(|(_, y)| *y = 32);
    }

    /// Calls a kernel with its own blocks, whatever they are.
    pub fn calls_narrow(values: Out<u32>) {
        narrow(values);
    }
}
