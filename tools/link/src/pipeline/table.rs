//! The passes, in the order in which they run.

use devicertl_toolkit::Vendor;

use super::Kind::{self, Optimization, Repair, Required};
use super::Pass;
use super::Run::{self, Functions, Image, Program, Split, Spmd, Unit};
use crate::frontend::{self, flang};
use crate::ir::marks::Origin;
use crate::{amd, lower, program, repair, spmd, tune, unit};

const CLANG: &[Origin] = &[Origin::Clang];
const FLANG: &[Origin] = &[Origin::Flang];
const BOTH: &[Origin] = &[Origin::Clang, Origin::Flang];

pub const SPMDIZE: &str = "spmdize";
const SPLIT: &str = "split-units";
const ESCAPING_LOCALS: &str = "escaping-locals";
const MATH_CALLS: &str = "math-calls";

const fn pass(name: &'static str, kind: Kind, run: Run, summary: &'static str) -> Pass {
    let needs = &[];
    Pass {
        name,
        kind,
        run,
        summary,
        needs,
        vendor: None,
    }
}

impl Pass {
    const fn on_amd(self) -> Self {
        let vendor = Some(Vendor::Amd);
        Self { vendor, ..self }
    }

    const fn on_nvidia(self) -> Self {
        let vendor = Some(Vendor::Nvidia);
        Self { vendor, ..self }
    }

    const fn needing(self, needs: &'static [&'static str]) -> Self {
        Self { needs, ..self }
    }
}

#[rustfmt::skip]
pub const PASSES: &[Pass] = &[
    // One form for all releases of clang.
    pass("clang-21", Required, Program(frontend::clang_21::run), "Gives the calls of clang 21 and earlier the form of clang 22"),
    pass("clang-23", Repair, Functions(CLANG, frontend::clang_23::run), "Restores the `distribute` loops that clang 23 drops"),
    pass("pointer-differences", Optimization, Functions(CLANG, frontend::pointer_differences::run), "Marks the subtractions whose result is no address"),
    pass("openmp-opt", Repair, Program(repair::openmp_opt::run), "Keeps LLVM's OpenMPOpt from running"),

    // These read the locals that clang has put on the data-sharing stack, and its variable-length arrays.
    pass("lambda-numbers", Repair, Program(repair::lambda_numbers::run), "Refuses lambdas that host and device number differently"),
    pass("shared-scalars", Repair, Program(repair::shared_scalars::run), "Lets the threads of a combined construct share an unmapped scalar"),
    pass("lost-captures", Repair, Functions(CLANG, repair::lost_captures::run), "Gives a region its pointer to a variable-length array"),
    pass("short-scans", Repair, Functions(CLANG, repair::short_scans::run), "Ends a `scan` of one iteration or none"),
    pass("shared-locals", Repair, Functions(CLANG, repair::shared_locals::run), "Undoes clang's choice of the locals that threads share"),

    // It must see the program's own calls, before other repairs add theirs.
    pass("lock-turns", Repair, Functions(BOTH, amd::lock_turns::run), "Makes the lanes of a wave take turns at a lock").on_amd(),

    // Repairs that depend on no other.
    pass("private-arguments", Repair, Program(amd::private_arguments::run), "Passes objects by generic addresses, so that they can leave the stack").on_amd(),
    pass("allocated-locals", Repair, Program(repair::allocated_locals::run), "Makes a local that `allocate` names a local again"),
    pass("circular-variables", Repair, Program(repair::circular_variables::run), "Initialises variables that point to themselves at load time").on_nvidia(),
    pass("computed-goto", Repair, Functions(CLANG, repair::computed_goto::run), "Turns a computed `goto` into a switch"),
    pass("conditional-lastprivate", Repair, Program(repair::conditional_lastprivate::run), "Gives each run of a loop its own last assignment"),
    pass("copied-this", Repair, Functions(CLANG, repair::copied_this::run), "Keeps a closure's copy of `*this` from being overwritten"),
    pass("copyin", Repair, Program(repair::copyin::run), "Makes `copyin` copy from the primary thread"),
    pass("dynamic-cast", Repair, Program(repair::dynamic_cast::run), "Makes `dynamic_cast` work without type information"),
    pass("failed-new", Repair, Functions(CLANG, repair::failed_new::run), "Aborts when `new` finds the heap full"),
    pass("host-flags", Repair, Functions(CLANG, repair::host_flags::run), "Removes instrumentation that is meant for the host"),
    pass("indirect-calls", Repair, Program(repair::indirect_calls::run), "Translates the host's addresses of `indirect` functions"),
    pass("int128-atomics", Repair, Program(repair::int128::run), "Gives atomics of 128 bits to the runtime"),
    pass("lds-zeros", Repair, Program(amd::lds_zeros::run), "Lets a global be allocated for each team").on_amd(),
    pass("math-functions", Repair, Program(repair::math::run), "Gives undefined functions of <math.h> to the vendor's library"),
    pass("narrow-atomics", Repair, Program(repair::narrow_atomics::run), "Pads the variables that a narrow atomic may update"),
    pass("object-arguments", Repair, Program(repair::object_arguments::run), "Passes a C++ object by value without copying its bytes").on_nvidia(),
    pass("object-reductions", Repair, Functions(CLANG, repair::object_reductions::run), "Reduces objects in turn if they cannot be moved as bytes"),
    pass("packed-arguments", Repair, Program(repair::packed_arguments::run), "Aligns the `firstprivate` objects that the host packs"),
    pass("printf-result", Repair, Program(repair::printf_result::run), "Makes `printf` return the number of characters"),
    pass("realloc", Repair, Program(repair::realloc::run), "Moves a program that calls `realloc` to blocks that know their size"),
    pass("recursive-regions", Repair, Functions(BOTH, repair::recursive_regions::run), "Takes back the promise that a region never runs inside itself"),
    pass("shared-parameters", Repair, Functions(CLANG, repair::shared_parameters::run), "Takes back the promise that no other thread reaches a shared variable"),
    pass("simd-hints", Repair, Functions(CLANG, repair::simd_hints::run), "Takes back what `simd` promises the vectorizer"),
    pass("static-guards", Repair, Program(repair::static_guards::run), "Lets only one thread initialise a local static"),
    pass("teams-loop", Repair, Functions(CLANG, repair::teams_loop::run), "Runs each iteration of a `teams loop` below `target` once"),
    pass("traps", Repair, Functions(CLANG, repair::traps::run), "Says where a kernel reaches a `throw` or another trap"),
    pass("wakeups", Repair, Program(repair::wakeups::run), "Keeps `ptxas` from delaying a write that a thread spins for").on_nvidia(),
    pass("weak-symbols", Repair, Program(repair::weak_symbols::run), "Gives null for a weak symbol that nothing defines"),
    pass("ordered-updates", Repair, Program(repair::ordered_updates::run), "Gives an atomic update its ordering").on_nvidia(),

    // flang's IR into clang's form. Its regions are read before its loops are written out.
    pass("flang-ranks", Optimization, Functions(FLANG, flang::ranks::run), "Calls the array routines that are written for one rank"),
    pass("flang-temporaries", Optimization, Functions(FLANG, flang::temporaries::run), "Keeps small temporaries off the heap"),
    pass("flang-atomics", Repair, Functions(FLANG, flang::atomics::run), "Gives an atomic complex number its size"),
    pass("flang-private-pointers", Repair, Program(amd::private_pointers::run), "Makes generic the addresses of locals that flang passes on").on_amd(),
    pass("flang-regions", Required, Functions(FLANG, flang::regions::run), "Gives flang's kernels and regions the form of clang's"),
    pass("flang-loops", Required, Functions(FLANG, flang::loops::run), "Writes out the loops whose body flang passes to the runtime"),
    pass("flang-automatic-arrays", Repair, Program(flang::automatic::run), "Moves automatic arrays off the stack"),
    pass("flang-routines", Repair, Program(flang::routines::run), "Finds OpenMP routines that are called without `omp_lib`"),

    // Loops and reductions. The loop passes must see clang's reductions.
    pass("combined-loops", Optimization, Functions(CLANG, lower::combined_loops::run), "Gives each team of `distribute parallel for` one region"),
    pass("dynamic-loops", Optimization, Functions(CLANG, lower::dynamic_loops::run), "Keeps a combined dynamic loop in registers"),
    pass("static-loops", Optimization, Functions(CLANG, lower::static_loops::run), "Makes one strided loop of a loop over single iterations"),
    pass("thread-teams", Optimization, Program(lower::thread_teams::run), "Makes each thread a team in a kernel without regions").needing(&[SPMDIZE]),
    pass("atomic-reductions", Optimization, Program(lower::atomic_reductions::run), "Reduces integers over the teams by atomics"),
    pass("last-flags", Required, Functions(BOTH, lower::last_flags::run), "Keeps the flag of a loop's last iteration on the stack"),
    pass("reductions", Repair, Program(lower::reductions::run), "Packs a reduction's variables into a record of whole words"),
    pass("many-captures", Repair, Functions(BOTH, repair::many_captures::run), "Lets a region capture any number of variables"),

    // What must be decided over the whole program, once unused code is gone.
    pass("loop-bodies", Required, Program(program::loop_bodies::run), "Records the lambda that a library's kernel runs, for reports"),
    pass("internalize", Required, Program(program::internalize::run), "Makes definitions final, and drops unused ones"),
    pass("host-vtables", Repair, Program(repair::host_vtables::run), "Aborts at a virtual table that the host constructed"),
    pass("kernel-facts", Optimization, Program(program::kernel_facts::run), "Tells each kernel what a call through a pointer can do"),
    pass(SPLIT, Optimization, Split, "Gives each kernel a unit of its own"),

    // Each unit, with the runtime inside.
    pass("line-tables", Required, Unit(unit::line_tables::run), "Gives lines to all code, for profiles"),
    pass("hold-math-calls", Optimization, Unit(tune::held_math::run), "Keeps long mathematical functions from being inlined early").needing(&[MATH_CALLS]),
    pass("warp-rows", Optimization, Unit(tune::warp_rows::run), "Shares an inner `simd` loop along a row among a warp's lanes").needing(&[SPMDIZE]).on_nvidia(),
    pass("open-unit", Required, Unit(unit::open::run), "Simplifies the program's code, and links in the runtime"),
    pass(SPMDIZE, Optimization, Unit(spmd::plan::run), "Decides whether all threads can follow the serial code").needing(&[SPLIT, ESCAPING_LOCALS]),
    pass("main-thread", Repair, Unit(unit::main_thread::run), "Leaves the serial code of any other kernel to a main thread"),
    pass("size-records", Required, Unit(unit::records::run), "Chooses the records and the teams of a `teams` reduction"),
    pass("bind-positions", Required, Spmd(spmd::bind::run), "Calls regions directly, and tells the runtime each caller's level"),
    pass(ESCAPING_LOCALS, Optimization, Unit(unit::escaping_locals::run), "Moves the locals that other threads may reach off the stack"),
    pass("addressed-locals", Required, Unit(unit::addressed_locals::run), "Without that pass, moves every local whose address is taken"),
    pass("answer-facts", Required, Spmd(spmd::facts::run), "Answers the runtime's questions about the kernel"),
    pass("restrict", Optimization, Spmd(tune::restrict::run), "Gives a region the `restrict` of the pointers that it captures"),
    pass("prepare-team", Required, Spmd(spmd::prepare::run), "Sets up the team variables that the kernel uses"),
    pass("guard-serial-code", Required, Spmd(spmd::guard::run), "Leaves the serial code's effects to the main thread"),
    pass("inline-regions", Required, Spmd(spmd::inline::run), "Lets LLVM inline the regions"),
    pass("close-unit", Required, Unit(unit::close::run), "Links in the rest of the runtime, and makes definitions private"),

    // LLVM's optimizer, and what it needs before and after.
    pass("shared-arrays", Optimization, Unit(tune::shared_arrays::run), "Cuts the runtime's shared arrays down to the kernel's block"),
    pass("private-copies", Optimization, Unit(tune::private_copies::run), "Reads a `firstprivate` object in place if no thread changes it"),
    pass(MATH_CALLS, Optimization, Unit(tune::math_calls::run), "Computes a repeated mathematical function once"),
    pass("optimize", Required, Unit(unit::optimize::run), "Runs LLVM's optimizer"),
    pass("missing-instructions", Repair, Unit(unit::missing_instructions::run), "Calls the library for what the back end lacks"),
    pass("refusals", Repair, Unit(unit::refusals::run), "Refuses what no GPU can do"),
    pass("chosen-structs", Optimization, Unit(tune::chosen_structs::run), "Keeps a struct in registers that is copied from a choice"),
    pass("small-arrays", Optimization, Unit(tune::small_arrays::run), "Keeps a small indexed array in registers"),
    pass("atomic-instructions", Optimization, Unit(tune::atomic_instructions::run), "Makes one instruction of an atomic update that the hardware has"),
    // AMD's back end combines a wave's updates of one address itself, in fewer instructions.
    pass("block-atomics", Optimization, Unit(tune::block_atomics::run), "Combines a block's atomic updates of a scalar or a small array").on_nvidia(),
    pass("narrow-indices", Optimization, Unit(tune::narrow_indices::run), "Divides in 32 bits in a `collapse` loop"),
    // AMD's wide accesses need no more alignment than their elements.
    pass("wide-accesses", Optimization, Unit(tune::wide_accesses::run), "Moves structs by 128-bit accesses where their array is aligned").on_nvidia(),
    pass("batches", Optimization, Unit(tune::batches::run), "Issues the loads of several iterations together"),
    pass("address-spaces", Optimization, Unit(tune::address_spaces::run), "Gives accesses the address space of their pointer"),
    pass("global-pointers", Optimization, Unit(tune::global_pointers::run), "Uses global accesses for pointers that come from mapped data"),
    pass("atomic-extremes", Optimization, Unit(tune::atomic_extremes::run), "Has an atomic minimum or maximum load first"),
    pass("blind-atomics", Optimization, Unit(tune::blind_atomics::run), "Uses `red` for an atomic update whose result is unused").on_nvidia(),
    pass("one-frame", Optimization, Unit(tune::one_frame::run), "Joins hundreds of locals, which would keep `ptxas` busy"),
    pass("bulk-operations", Repair, Unit(unit::bulk::run), "Writes long copies and fills as loops over words"),
    pass("line-marks", Required, Unit(unit::line_marks::run), "Marks the runtime's instructions in the line tables"),
    pass("launch-sizes", Optimization, Image(amd::launch_sizes::run), "Reads the sizes of the launch outside loops").on_amd(),

    // Defects of the back end for AMD. An optimizer would undo these, so they come last.
    pass("release-waits", Repair, Image(amd::release_waits::run), "Makes a release wait for the write-back of the cache").on_amd(),
    pass("register-budget", Repair, Image(amd::register_budget::run), "Keeps a kernel's callees within the registers of its block").on_amd(),
    pass("dynamic-allocas", Repair, Image(amd::dynamic_allocas::run), "Gives `alloca` the right address and size").on_amd(),
    pass("lds-kernel-id", Repair, Image(amd::lds_kernel_id::run), "Tells a function behind a pointer which kernel's LDS it uses").on_amd(),
    pass("barrier-loads", Repair, Image(amd::barrier_loads::run), "Keeps a load from sinking past a barrier").on_amd(),
    pass("call-scopes", Repair, Image(amd::call_scopes::run), "Takes back the claim that a call touches one variable in LDS").on_amd(),
    pass("long-branches", Repair, Image(amd::long_branches::run), "Keeps a long branch from overwriting the return address").on_amd(),
    pass("free-phi-values", Repair, Image(amd::free_phi_values::run), "Keeps the structurizer from losing a value at a join").on_amd(),
    pass("stack-choices", Repair, Image(amd::stack_choices::run), "Keeps a local's address from spoiling the condition of a choice").on_amd(),
];
