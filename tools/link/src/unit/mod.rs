//! The passes that every unit goes through, whether its kernel is SPMD-ized or not.

pub mod addressed_locals;
pub mod bulk;
pub mod close;
pub mod escaping_locals;
pub mod line_marks;
pub mod line_tables;
pub mod main_thread;
pub mod missing_instructions;
pub mod open;
pub mod optimize;
pub mod records;
pub mod refusals;
