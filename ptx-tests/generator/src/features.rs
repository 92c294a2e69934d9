//! The parts of the generator that can be left out, to see whether a failure needs them.

/// A family of constructs. Leaving one out changes little else in a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Feature {
    /// Pointers kept as integers, in unions, in pieces or in memory
    Disguises,
    /// Calls through pointers, virtual functions, varargs and callbacks
    Routes,
    /// Functions in shared libraries
    Libraries,
    /// Atomic updates of 8-bit and 16-bit variables
    NarrowAtomics,
    /// Integer expressions with wide constants
    Arithmetic,
    /// Arguments whose move empties the original
    MovedArguments,
    /// Reductions of objects that point into themselves
    ObjectReductions,
    /// `dynamic_cast` between the bases of an object
    DynamicCasts,
    /// Variables in data-sharing clauses whose address was taken before
    AddressedVariables,
    /// `num_threads` and `if` that read what their loop writes
    OverwrittenClauses,
    /// State that needs a static schedule to give consecutive iterations
    Contiguity,
    /// Shared and `firstprivate` scalars that a region writes
    WrittenScalars,
    /// Parallel regions inside `teams loop`
    RegionsInLoop,
    /// Indices of 32 bits against bounds of 64
    WideBounds,
    /// Comparisons of the addresses of literals, constants and functions
    Identity,
    /// The `allocate` directive
    Allocate,
    /// Rows under `simd`, counts in small arrays, and structs of 16 bytes
    TunedLoops,
    /// The valid loops that GCC 12 gets wrong
    BeyondGcc,
}
