//! What LLVM's optimizer leaves undone in a unit, for want of what the step knows.

pub mod address_spaces;
pub mod atomic_extremes;
pub mod atomic_instructions;
pub mod batches;
pub mod blind_atomics;
pub mod block_atomics;
pub mod chosen_structs;
pub mod global_pointers;
pub mod held_math;
pub mod math_calls;
pub mod narrow_indices;
pub mod one_frame;
pub mod private_copies;
pub mod restrict;
pub mod shared_arrays;
pub mod small_arrays;
pub mod warp_rows;
pub mod wide_accesses;
