//! The passes that change what host and device must agree on. They run before the two part.

pub mod absent_arguments;
pub mod array_spans;
pub mod component_maps;
pub mod concurrent_loops;
pub mod data_dependences;
pub mod declared_allocatables;
pub mod descriptor_arguments;
pub mod device_addresses;
pub mod lost_reductions;
pub mod private_cleanup;
pub mod serial_concurrent;
pub mod target_privates;
pub mod unused_maps;
