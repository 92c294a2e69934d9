//! clang's messages on their way to the user, with a hint where one leaves them stuck.

use anyhow::{Context, Result};
use devicertl_toolkit::Language;
use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, IsTerminal, Write};
use std::process::{Command, ExitStatus, Stdio};

/// Part of a message, and what to do about it.
const HINTS: [(&str, &str); 13] = [
    (
        "not yet implemented: handle complex",
        "for a GPU, flang cannot pass a complex number by value, or return one from a `bind(c)` function. \
         Pass it by reference.",
    ),
    (
        "at least one of to or from map types must be specified",
        "flang 22 cannot update a component that lies behind an allocatable or a pointer. Name it first, \
         as in `associate (u => m%p(1)%u)`, and update `u`.",
    ),
    (
        "stride cannot be specified on an array section",
        "flang takes no stride in a clause. Point to the section, as in `p => a(::2)`, and name `p`.",
    ),
    (
        "not yet implemented: lastprivate clause in constructs other",
        "flang has no `lastprivate` on `distribute`. Assign the last iteration's value to a mapped variable.",
    ),
    (
        "not yet implemented: Shapes not defined by",
        "flang 22 cannot offload a `do concurrent` that uses an assumed-shape array with lower bounds. \
         Write the loop with `!$omp target teams loop`.",
    ),
    (
        "op using value defined outside the region",
        "if this is a `do concurrent`, flang 22 cannot offload `size` or `ubound` in its body. Compute \
         them before the loop.",
    ),
    (
        "must be provided exactly one type parameter when its base is a character",
        "if this variable is in a `do concurrent`, flang 22 cannot offload that loop. Write it with \
         `!$omp target teams loop`.",
    ),
    (
        "does not dominate this use",
        "if this is a `teams loop` that reduces an array, flang 22 fails on it. Write \
         `teams distribute parallel do` instead.",
    ),
    (
        "in IS_DEVICE_PTR clause must be of type C_PTR",
        "name a variable that is no `c_ptr` in `has_device_addr` instead.",
    ),
    (
        "not yet implemented: OmpDeclareVariant",
        "flang 22 has no `declare variant`. Choose in the procedure, by `omp_is_initial_device()`.",
    ),
    (
        "not yet implemented: Unhandled clause",
        "flang lacks that clause on that construct. For `allocate`, `uses_allocators` or `in_reduction`, \
         drop it, or use `reduction` on a construct inside.",
    ),
    (
        "module file for module 'mpi",
        "`fc` makes a module `mpi` for an MPI that was built with gfortran, if `-I` names the folders of \
         its `mpi.mod` and `mpif.h`, as `mpif90` does. `mpi_f08` needs an MPI that flang has built.",
    ),
    (
        "reduction on array section, which requires a variable length array",
        "on NVIDIA GPUs, the length of a reduced section must be a constant. Reduce a section of a \
     constant length that is large enough, or drop the clause and update each element with \
     `#pragma omp atomic`.",
    ),
];

/// flang says this of a flag that `fc` adds.
const NOISE: &str = "OpenMP support for version 51 in flang is still incomplete";

/// Flags that make the messages fit to pass through [`relay`].
pub fn flags(language: Language) -> impl Iterator<Item = &'static str> {
    let colours = std::io::stderr()
        .is_terminal()
        .then_some("-fcolor-diagnostics");
    let symbols = [
        "--start-no-unused-arguments",
        "-Xoffload-linker-amdgcn-amd-amdhsa",
        "-no-demangle",
        "--end-no-unused-arguments",
    ];
    let symbols = symbols
        .into_iter()
        .filter(move |_| language != Language::Fortran);
    symbols.chain(colours)
}

/// Runs clang, and shows each line of its standard error to the user and to `watch`.
pub fn relay(clang: &mut Command, mut watch: impl FnMut(&str)) -> Result<ExitStatus> {
    let child = clang.stderr(Stdio::piped()).spawn();
    let mut child = child.context("cannot run clang")?;
    let mut hints = BTreeSet::new();
    for line in BufReader::new(child.stderr.take().context("clang has no output")?).split(b'\n') {
        let line = line?;
        if line.ends_with(NOISE.as_bytes()) {
            continue;
        }
        std::io::stderr().write_all(&[&line[..], b"\n"].concat())?;
        let line = String::from_utf8_lossy(&line);
        hints.extend(HINTS.iter().filter(|(text, _)| line.contains(text)));
        watch(&line);
    }
    for (_, hint) in hints {
        eprintln!("devicertl: hint: {hint}");
    }
    Ok(child.wait()?)
}
