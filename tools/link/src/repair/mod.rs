//! Repairs of what clang gets wrong. Each starts from a runtime call or a reserved name, and leaves
//! code that lacks its defect alone. No repair uses another.

pub mod allocated_locals;
pub mod circular_variables;
pub mod computed_goto;
pub mod conditional_lastprivate;
pub mod copied_this;
pub mod copyin;
pub mod dynamic_cast;
pub mod failed_new;
pub mod host_flags;
pub mod host_vtables;
pub mod indirect_calls;
pub mod int128;
pub mod lambda_numbers;
pub mod lost_captures;
pub mod many_captures;
pub mod math;
pub mod narrow_atomics;
pub mod object_arguments;
pub mod object_reductions;
pub mod openmp_opt;
pub mod ordered_updates;
pub mod packed_arguments;
pub mod printf_result;
pub mod realloc;
pub mod recursive_regions;
pub mod shared_locals;
pub mod shared_parameters;
pub mod shared_scalars;
pub mod short_scans;
pub mod simd_hints;
pub mod static_guards;
pub mod teams_loop;
pub mod traps;
pub mod wakeups;
pub mod weak_symbols;
