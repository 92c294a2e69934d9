//! The reserved names by which the step knows the compiler's code and the runtime's.
//!
//! No valid program can have one of these for something of its own.

/// The start of every name of the runtime's own.
pub const PREFIX: &str = "__devicertl_";
/// Objects that hold the runtime can be linked together if they all define this.
pub const RELEASE_MARK: &str = "__devicertl_RELEASE_3";
/// Only code that can change a thread's control variables names this.
pub const CONTROL_VARIABLES: &str = "__devicertl_PerThread_CONTEXTS";
/// The shared memory through which warps combine their values. No program learns its address.
pub const REDUCTION_SLOTS: &str = "__devicertl_PerWarp_PIECES";
/// The start of the name of a shared array that has an element for each thread of the largest block.
pub const PER_THREAD: &str = "__devicertl_PerThread_";
/// As [`PER_THREAD`], with an element for each warp.
pub const PER_WARP: &str = "__devicertl_PerWarp_";

/// The start of the name of each entry point of flang's library.
pub const FORTRAN_PREFIX: &str = "_FortranA";

/// The names that clang and flang give to entry points and variables.
pub mod clang {
    /// The start of the name of each entry point.
    pub const PREFIX: &str = "__kmpc_";
    /// The start of the name of each constant that passes a flag of the compile to the runtime.
    pub const SETTING_PREFIX: &str = "__omp_rtl_";
    pub const KERNEL_START: &str = "__kmpc_target_init";
    pub const KERNEL_END: &str = "__kmpc_target_deinit";
    pub const PARALLEL: &str = "__kmpc_parallel_60";
    pub const THREAD_NUMBER: &str = "__kmpc_global_thread_num";
    pub const BARRIER: &str = "__kmpc_barrier";
    pub const ALLOCATE_SHARED: &str = "__kmpc_alloc_shared";
    pub const FREE_SHARED: &str = "__kmpc_free_shared";
    pub const BLOCK_SIZE: &str = "__kmpc_get_hardware_num_threads_in_block";
    pub const INDIRECT_LOOKUP: &str = "__llvm_omp_indirect_call_lookup";
}

/// The entry points that only the step calls. `src/abi/step.rs` has them.
pub mod entry {
    pub const BEGIN_KERNEL: &str = "__devicertl_begin_kernel";
    pub const END_KERNEL: &str = "__devicertl_end_kernel";
    pub const PREPARE_KERNEL: &str = "__devicertl_prepare_kernel";
    pub const PREPARE_REGION: &str = "__devicertl_prepare_region";
    pub const NUMBER_TEAM: &str = "__devicertl_number_team";
    pub const LAUNCH: &str = "__devicertl_launch";
    pub const KEEP_LAUNCH: &str = "__devicertl_keep_launch";
    pub const POSITION: &str = "__devicertl_position";
    pub const TEAM_SIZE: &str = "__devicertl_team_size";
    pub const IS_AMONG_FIRST: &str = "__devicertl_is_among_first";
    pub const ENTER_REGION: &str = "__devicertl_enter_region";
    pub const LEAVE_REGION: &str = "__devicertl_leave_region";
    pub const SYNC_SERIAL: &str = "__devicertl_sync_serial";
    pub const SYNC_SOLE_TEAM: &str = "__devicertl_sync_sole_team";
    pub const ALLOCATE_LOCAL: &str = "__devicertl_allocate_local";
    pub const FREE_LOCAL: &str = "__devicertl_free_local";
    pub const ALLOCATE_ALLOCA: &str = "__devicertl_allocate_alloca";
    pub const FREE_ALLOCAS: &str = "__devicertl_free_allocas";
    pub const ALLOCATE_TEMPORARY: &str = "__devicertl_allocate_temporary";
    pub const ALLOCATE_AUTOMATIC: &str = "__devicertl_allocate_automatic";
    pub const CHECK_AUTOMATIC: &str = "__devicertl_check_automatic";
    pub const FREE_TEMPORARY: &str = "__devicertl_free_temporary";
    pub const COPY_VARIABLE: &str = "__devicertl_copy_variable";
    pub const REDUCE_TEAM: &str = "__devicertl_reduce_team";
    pub const REDUCE_LEAGUE: &str = "__devicertl_reduce_league";
    /// The header `device.h` calls this for a `dynamic_cast`. The runtime does not define it.
    pub const FIND_PART: &str = "__devicertl_find_part";
}

/// The runtime's questions, from `src/openmp/facts.rs`. The step answers one by replacing its calls.
/// Each has a body that gives the answer which is always safe.
pub mod fact {
    pub const PREFIX: &str = "__devicertl_fact_";
    pub const POSITION: &str = "__devicertl_fact_position";
    pub const TEAM_SIZE: &str = "__devicertl_fact_team_size";
    pub const MOST_TEAMS: &str = "__devicertl_fact_most_teams";
    pub const KEEPS_STATE: &str = "__devicertl_fact_keeps_state";
    pub const HAS_LINK_STEP: &str = "__devicertl_fact_has_link_step";
    pub const RELEASE: &str = "__devicertl_fact_release";
    /// No question: a call shows the step that the code changes a thread's state.
    pub const CHANGES_STATE: &str = "__devicertl_fact_changes_state";
}

/// Whether a value or block called `name` is one that the front end called `given`. LLVM adds a
/// number to a name that its function has already.
pub fn is_named(name: &str, given: &str) -> bool {
    let number = name.strip_prefix(given);
    number.is_some_and(|number| number.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Whether clang has made the local of that `name` to run a loop or a reduction.
pub fn is_bookkeeping(name: &str) -> bool {
    name.starts_with(".omp.")
}
