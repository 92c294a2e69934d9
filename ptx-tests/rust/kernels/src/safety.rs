//! Kernels for the ways in which a launch could break the promise of safe code.
#![forbid(unsafe_code)]

use core::cell::Cell;
use core::fmt::Debug;

use devicertl::atomic::Atomic;
use devicertl::{Out, constant, described, kernel, println};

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

/// A struct of one size, of which only the host's takes any bytes.
#[derive(Clone, Copy, Debug)]
pub struct Letter(pub Word);

described! {
    /// The same on both sides.
    #[repr(C)]
    #[derive(Clone, Copy, Debug)]
    pub struct Point(pub f32, pub [u32; 2]);

    /// Has its fields in another order on the device.
    #[repr(C)]
    #[derive(Clone, Copy, Debug)]
    pub struct Span {
        #[cfg(target_arch = "nvptx64")]
        end: u32,
        start: u32,
        #[cfg(not(target_arch = "nvptx64"))]
        end: u32,
    }
}

/// Its `fmt` calls one that only the run knows.
#[derive(Debug, Default)]
struct Link<'a>(Cell<Option<&'a dyn Debug>>);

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

    /// Has another field on the device.
    pub fn other_field(_letters: &[Letter]) {}

    /// Has another order of fields on the device.
    pub fn other_order(_spans: Out<Span>) {}

    /// Has the host's fields.
    pub fn same_fields(_points: &[Point]) {}

    /// Prints a chain of three links, or a ring of them.
    pub fn print_chain(is_ring: bool) {
        let links: [Link<'_>; 3] = Default::default();
        for index in 0..2 + usize::from(is_ring) {
            links[index].0.set(Some(&links[(index + 1) % 3]));
        }
        println!("{:?}", links[0]);
    }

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
