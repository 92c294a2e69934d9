//! What the step finds out about code. Nothing here changes it, and what an analysis cannot follow
//! counts as the worst that it could be.

pub mod abilities;
pub mod addresses;
pub mod atomics;
pub mod barriers;
pub mod calls;
pub mod effects;
pub mod loop_state;
pub mod points_to;
pub mod rows;
pub mod scalars;
pub mod serial;
pub mod slice;
pub mod streams;
pub mod strided_loops;
