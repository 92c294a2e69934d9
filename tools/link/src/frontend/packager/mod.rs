//! Stands in for the program that puts device code into an object, which clang runs after its front ends.
//!
//! Some of clang's defects leave too little in the IR to repair. Here the source and the host's code
//! are still at hand. If the IR has a symptom, the front end runs again, on a source that avoids the
//! defect and with what the link step must know. Other files cost one reading of their bitcode, and of the
//! host's for the [`hints`].

mod directive;
mod front_end;
mod hidden_bases;
mod hints;
mod launches;
mod loop_starts;
mod packed_arguments;
mod private_copies;
mod shared_scalars;
mod source;
mod unpacked_launch;

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use devicertl_llvm::{Context, Function, Module};
use devicertl_toolkit::{Clang, Release, Vendor};

use front_end::FrontEnd;
pub use front_end::forget_command_line;

use crate::fault;
use crate::ir::names::clang;
use crate::ir::naming::describe;
use crate::ir::source_facts::SourceFact;

const IMAGE: &[u8] = b"--image=file=";
const AFTER_FILE: &[u8] = b",triple=";

/// Runs the packager of that `release` with the `words` that clang has given, on repaired device code.
pub fn run(release: Release, words: Vec<OsString>) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (mut arguments, mut programs, mut host_ir) = (Vec::new(), None, None);
    for (number, word) in words.into_iter().enumerate() {
        let Some((path, rest)) = split_image(&word) else {
            arguments.push(word);
            continue;
        };
        // The packager would end a path at its first comma, and goes by its extension.
        let copy = folder.path().join(number.to_string());
        let copy = copy.with_extension(path.extension().unwrap_or_default());
        if let Some((front_end, has_array_lengths)) = repair(path, &copy, release)? {
            programs = front_end.programs().or(programs);
            let is_amd = rest[AFTER_FILE.len()..].starts_with(Vendor::Amd.triple().as_bytes());
            if is_amd || has_array_lengths {
                host_ir = front_end.host_ir().map(Path::to_owned);
            }
        }
        let image = [IMAGE, copy.as_os_str().as_bytes(), rest].concat();
        arguments.push(OsStr::from_bytes(&image).to_owned());
    }
    // Last, since each image's repairs read the launches as clang wrote them.
    if let Some(path) = host_ir.filter(|_| release >= Release::CLANG_22) {
        unpacked_launch::use_in(&path)?;
    }
    let packager = match programs {
        Some(folder) => folder.join(release.packager()),
        None => Clang::find()?.program(release.packager()),
    };
    let status = Command::new(packager).args(arguments).status()?;
    ensure!(status.success(), "{} failed", release.packager());
    Ok(())
}

/// The file that `word` names as an image, and what follows it.
fn split_image(word: &OsStr) -> Option<(&Path, &[u8])> {
    let value = word.as_bytes().strip_prefix(IMAGE)?;
    let end = (value.windows(AFTER_FILE.len())).rposition(|it| it == AFTER_FILE)?;
    Some((Path::new(OsStr::from_bytes(&value[..end])), &value[end..]))
}

/// Writes the repaired `image` to `output`. Gives the front end that made it, if it says, and
/// whether a kernel takes the length of an array.
fn repair(image: &Path, output: &Path, release: Release) -> Result<Option<(FrontEnd, bool)>> {
    let bytes = std::fs::read(image)?;
    std::fs::write(output, &bytes)?;
    if !super::is_bitcode(&bytes) {
        return Ok(None);
    }
    let context = Context::new();
    let module = context.parse(&bytes)?;
    let Some(front_end) = FrontEnd::recorded_in(&module, image) else {
        return Ok(None);
    };
    front_end.complete_dependencies()?;
    // The analyses know a region by clang 22's name. An earlier release's module is never written back.
    if let Some(fork) = module.function(super::clang_21::PARALLEL) {
        fork.set_name(clang::PARALLEL);
    }
    let has_run_again = fault::working_on(&front_end.source().display().to_string(), || {
        compile_again(&module, &front_end, output)
    })?;
    let has_array_lengths =
        (module.definitions().into_iter()).any(packed_arguments::takes_array_length);
    // An earlier release's tools could not read what this LLVM writes.
    if release >= Release::CLANG_22 {
        let module = match has_run_again {
            true => context.parse(std::fs::read(output)?)?,
            false => module,
        };
        // The command line names temporary files, which would make each object differ.
        forget_command_line(&module);
        add_hints(&module, &front_end)?;
        std::fs::write(output, module.to_bitcode())?;
    } else if !has_run_again {
        std::fs::write(output, bytes)?;
    }
    Ok(Some((front_end, has_array_lengths)))
}

fn add_hints(module: &Module<'_>, front_end: &FrontEnd) -> Result<()> {
    if front_end.allows_reassociation() {
        hints::mark_reassociable(module);
    }
    let has_kernels = module.definitions().iter().any(|it| it.is_kernel());
    let Some(path) = front_end.host_ir().filter(|_| has_kernels) else {
        return Ok(());
    };
    let context = Context::new();
    let host = context.parse(std::fs::read(path)?)?;
    let launches = launches::Launch::all(&host, module);
    hints::mark_arguments(&launches);
    // clang makes the host's object of this file once the packager is done.
    let changed = launches
        .iter()
        .filter(|it| hints::leave_block_size_to_kernel(module, it));
    if changed.count() > 0 {
        std::fs::write(path, host.to_bitcode())?;
    }
    Ok(())
}

/// False if `module` is right as it is.
fn compile_again(module: &Module<'_>, front_end: &FrontEnd, output: &Path) -> Result<bool> {
    let mut facts = Vec::new();
    if let Some(path) = front_end.host_ir() {
        let (context, bitcode) = (Context::new(), std::fs::read(path)?);
        let host = context.parse_lazily(&bitcode)?;
        facts.extend(SourceFact::HiddenBase.arguments(&hidden_bases::find(module, &host)));
        if packed_arguments::most_in_a_launch(&host) > 1 {
            let packed = packed_arguments::find(module, &context.parse(&bitcode)?);
            facts.extend(SourceFact::PackedArgument.arguments(&packed));
        }
    }
    let mut aliased = private_copies::Suspects::in_module(module);
    let counters = loop_starts::Suspects::in_module(module);
    let scalars = shared_scalars::Suspects::in_module(module);
    if facts.is_empty() && aliased.is_empty() && counters.is_empty() && scalars.is_empty() {
        return Ok(false);
    }

    let mut text = front_end.preprocess(&[])?;
    if private_copies::lacks_header(&source::Source::new(&text), &aliased) {
        ensure!(
            front_end.can_include(),
            "avoiding a defect of clang here needs <omp.h>. Include it first, or compile without -save-temps."
        );
        text = front_end.preprocess(&["-include", "omp.h"])?;
    }
    let source = source::Source::new(&text);
    facts.extend(scalars.find_shared(&source)?);
    // The host's code is compiled already, so no edit may change what a kernel gets from it.
    let expected = parameters_of_kernels(module);
    loop {
        let edits = [aliased.edits(&source), counters.edits(&source)].concat();
        if facts.is_empty() && edits.is_empty() {
            return Ok(false);
        }
        front_end.compile(&source.edited(edits), &facts, output)?;
        let context = Context::new();
        let repaired = context.parse(std::fs::read(output)?)?;
        ensure!(
            private_copies::shared_loops(&repaired).len()
                == private_copies::shared_loops(module).len(),
            "clang's code needs a repair that would change how a `loop` construct is shared. Write `for`, `distribute` or `simd` for it."
        );
        let found = parameters_of_kernels(&repaired);
        let Some((kernel, name, _)) = found.symmetric_difference(&expected).next() else {
            return Ok(true);
        };
        // A variable that the kernel did not get cannot be confused with its copy.
        let gained = found.difference(&expected);
        let count = gained
            .filter(|(kernel, name, _)| aliased.acquit(kernel, name))
            .count();
        ensure!(
            count > 0,
            "clang's code for {} needs a repair that would change how it gets `{name}`. Please report it.",
            describe(kernel)
        );
    }
}

/// Each kernel's name with each of its named parameters, and whether that is a pointer.
fn parameters_of_kernels(module: &Module<'_>) -> BTreeSet<(String, String, bool)> {
    let kernels = module.definitions().into_iter().filter(|it| it.is_kernel());
    let of_kernel = |kernel: Function<'_>| {
        let parameters = kernel.parameters().into_iter();
        Vec::from_iter(
            parameters.map(|it| (kernel.name(), it.name(), it.ty().address_space().is_some())),
        )
    };
    kernels.flat_map(of_kernel).collect()
}
