//! The map of the generic address space. No window overlaps what a Linux process maps.

use std::ops::Range;

use crate::types::Space;

const FUNCTIONS: u64 = 0x0800_0000_0000;
pub const PARAMETERS: u64 = 0x0d00_0000_0000;
pub const CONSTANTS: Range<u64> = 0x0e00_0000_0000..0x0e01_0000_0000;
pub const SHARED: u64 = 0x0f00_0000_0000;
/// The addresses of the global memory of all devices.
pub const GLOBALS: Range<u64> = 0x1000_0000_0000..0x4000_0000_0000;
pub const LOCALS: Range<u64> = 0x4000_0000_0000..0x5000_0000_0000;
/// Everything above, which host mappings must stay out of.
pub const DEVICE: Range<u64> = FUNCTIONS..LOCALS.end;

/// Each shared variable starts its own stretch of the window, so an overrun reaches no other.
pub const SHARED_STRIDE: u64 = 1 << 18;
/// The checker gives each thread its own stretch of the local window, to tell whose stack a
/// pointer is into. Without it all threads use the first, as on hardware.
pub const LOCAL_STRIDE: u64 = 1 << 24;

/// The generic address of a space's address 0.
#[inline]
pub fn window(space: Space) -> u64 {
    match space {
        Space::Generic | Space::Global => 0,
        Space::Shared => SHARED,
        Space::Local => LOCALS.start,
        Space::Constant => CONSTANTS.start,
        Space::Parameter => PARAMETERS,
    }
}

#[inline]
pub fn space_of(generic: u64) -> Space {
    let within = |start: u64| generic >> 32 == start >> 32;
    if LOCALS.contains(&generic) {
        Space::Local
    } else if within(SHARED) {
        Space::Shared
    } else if within(PARAMETERS) {
        Space::Parameter
    } else if within(CONSTANTS.start) {
        Space::Constant
    } else {
        Space::Global
    }
}

/// The address in the shared space of a module's shared variable. Address 0 stays invalid.
pub fn of_shared_variable(index: usize) -> u64 {
    (index as u64 + 1) * SHARED_STRIDE
}

/// The inverse of [`of_shared_variable`], for any address in the variable's stretch.
#[inline]
pub fn shared_variable(address: u64) -> usize {
    ((address / SHARED_STRIDE) as usize).wrapping_sub(1)
}

/// Modules differ in their function addresses, so a pointer from one is invalid in another.
pub fn of_function(module: u64, index: usize) -> u64 {
    FUNCTIONS + ((module % 1024) << 32) + index as u64 * 16
}

pub fn function(module: u64, address: u64) -> Option<usize> {
    let offset = address.checked_sub(of_function(module, 0))?;
    offset.is_multiple_of(16).then_some(offset as usize / 16)
}
