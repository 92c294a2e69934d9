//! The passes that make the device's module from the host's.

pub mod complex_calls;
pub mod device_code;
pub mod formatted_output;
pub mod host_values;
pub mod integer_powers;
pub mod linear;
pub mod nowait;
pub mod parallel_loops;
pub mod private_arrays;
pub mod refusals;
pub mod schedules;
pub mod sections;
