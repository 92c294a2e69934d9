//! Stands in for the program that puts device code into an object, which clang runs after its front ends.
//!
//! Some of clang's defects leave too little in the IR to repair. Here the source and the host's code
//! are still at hand. If the IR has a symptom, the front end runs again, on a source that avoids the
//! defect and with what the link step must know. Other files cost one reading of their bitcode, and of the
//! host's for the [`hints`].

mod closure_copies;
mod constant_copies;
mod directive;
mod enclosed_members;
mod final_values;
mod front_end;
mod hidden_bases;
mod hints;
mod launches;
mod loop_starts;
mod member_maps;
mod non_rectangular;
mod packed_arguments;
mod private_copies;
mod read_only_objects;
mod shared_scalars;
mod source;
mod unpacked_launch;
mod whole_objects;

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use devicertl_llvm::{Context, Function, Module};
use devicertl_toolkit::{Clang, Release, Vendor};

use final_values::FinalValues;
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
    let (mut arguments, mut programs, mut host) = (Vec::new(), None, Host::default());
    for (number, word) in words.into_iter().enumerate() {
        let Some((path, rest)) = split_image(&word) else {
            arguments.push(word);
            continue;
        };
        // The packager would end a path at its first comma, and goes by its extension.
        let copy = folder.path().join(number.to_string());
        let copy = copy.with_extension(path.extension().unwrap_or_default());
        std::fs::copy(path, &copy)?;
        let front_end = repair(path, &copy, release, &mut host)?;
        programs = front_end.and_then(|it| it.programs()).or(programs);
        host.must_not_pack |= rest[AFTER_FILE.len()..].starts_with(Vendor::Amd.triple().as_bytes());
        let image = [IMAGE, copy.as_os_str().as_bytes(), rest].concat();
        arguments.push(OsStr::from_bytes(&image).to_owned());
    }
    // Last, since each image's repairs read the launches as clang wrote them.
    host.finish()?;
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

/// What the images need of the host's code, of which clang makes an object once the packager is done.
#[derive(Default)]
struct Host {
    /// All images must get their arguments alike, so the first decides.
    final_values: Option<FinalValues>,
    /// The host's bitcode and an image's, if they can be rewritten.
    files: Option<(PathBuf, PathBuf)>,
    must_not_pack: bool,
}

impl Host {
    /// The variables to map besides. The first call compiles the host's code with them.
    fn final_values(
        &mut self,
        device: &Module<'_>,
        front_end: &FrontEnd,
        release: Release,
    ) -> Result<&FinalValues> {
        if self.final_values.is_none() {
            let values = FinalValues::find(device, front_end, release)?;
            if let Some(path) = front_end.host_ir().filter(|_| !values.is_empty()) {
                let host = front_end.of_host()?;
                host.compile(&values.mapped_in(host.preprocess(&[])?), &[], path)?;
            }
            self.final_values = Some(values);
        }
        Ok(self.final_values.get_or_insert_default())
    }

    fn finish(self) -> Result<()> {
        let Some((path, image)) = self.files else {
            return Ok(());
        };
        let (context, device_context) = (Context::new(), Context::new());
        let device = device_context.parse(std::fs::read(image)?)?;
        let mut host = context.parse(std::fs::read(&path)?)?;
        let launches = launches::Launch::all(&host, &device);
        let freed = (launches.iter()).filter(|it| hints::leave_block_size_to_kernel(&device, it));
        let mut is_changed = freed.count() > 0;
        let values = self.final_values.unwrap_or_default();
        for launch in &launches {
            is_changed |= closure_copies::protect(launch);
            if values.has(launch.kernel, whole_objects::THIS) {
                is_changed |= whole_objects::keep_implicit(launch);
            }
            is_changed |=
                enclosed_members::join(&host, launch, |name| values.has(launch.kernel, name));
        }
        is_changed |= read_only_objects::protect(&mut host, &device)?;
        let has_array_lengths =
            (device.definitions().into_iter()).any(packed_arguments::takes_array_length);
        if self.must_not_pack || has_array_lengths {
            is_changed |= unpacked_launch::use_in(&mut host)?;
        }
        if is_changed {
            std::fs::write(path, host.to_bitcode())?;
        }
        Ok(())
    }
}

/// Repairs `output`, which is a copy of `image`. Gives the front end that made it, if it says.
fn repair(
    image: &Path,
    output: &Path,
    release: Release,
    host: &mut Host,
) -> Result<Option<FrontEnd>> {
    let bytes = std::fs::read(image)?;
    if !super::is_bitcode(&bytes) {
        return Ok(None);
    }
    let context = Context::new();
    let read = |bytes: Vec<u8>| {
        let module = context.parse(bytes)?;
        // The analyses know a region by clang 22's name.
        if let Some(fork) = module.function(super::clang_21::PARALLEL) {
            fork.set_name(clang::PARALLEL);
        }
        anyhow::Ok(module)
    };
    let mut module = read(bytes)?;
    let Some(front_end) = FrontEnd::recorded_in(&module, image) else {
        return Ok(None);
    };
    front_end.complete_dependencies()?;
    fault::working_on(&front_end.source().display().to_string(), || {
        let values = host.final_values(&module, &front_end, release)?;
        let preprocess = |options: &[&str]| Ok(values.mapped_in(front_end.preprocess(options)?));
        if !values.is_empty() {
            let text = preprocess(&[])?;
            front_end.compile(&text, &[], output)?;
            module = read(std::fs::read(output)?)?;
            values.verify(&module, &text)?;
        }
        let nests = non_rectangular::Suspects::in_module(&module);
        if !nests.is_empty() {
            nests.refuse(&source::Source::new(&preprocess(&[])?))?;
        }
        if compile_again(&module, &front_end, preprocess, output)? {
            module = read(std::fs::read(output)?)?;
        }
        Ok(())
    })?;
    // An earlier release's tools could not read what this LLVM writes.
    if release < Release::CLANG_22 {
        return Ok(Some(front_end));
    }
    // The command line names temporary files, which would make each object differ.
    forget_command_line(&module);
    if front_end.allows_reassociation() {
        hints::mark_reassociable(&module);
    }
    let has_kernels = module.definitions().iter().any(|it| it.is_kernel());
    if let Some(path) = front_end.host_ir().filter(|_| has_kernels) {
        let context = Context::new();
        let code = context.parse(std::fs::read(path)?)?;
        hints::mark_arguments(&launches::Launch::all(&code, &module));
        host.files = Some((path.to_owned(), output.to_owned()));
    }
    std::fs::write(output, module.to_bitcode())?;
    Ok(Some(front_end))
}

/// False if `module` is right as it is.
fn compile_again(
    module: &Module<'_>,
    front_end: &FrontEnd,
    preprocess: impl Fn(&[&str]) -> Result<Vec<u8>>,
    output: &Path,
) -> Result<bool> {
    let (mut facts, mut constants) = (Vec::new(), constant_copies::Suspects::default());
    if let Some(path) = front_end.host_ir() {
        let (context, bitcode) = (Context::new(), std::fs::read(path)?);
        constants = constant_copies::Suspects::in_module(module, &bitcode)?;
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
    let needs_no_edit = aliased.is_empty() && counters.is_empty() && constants.is_empty();
    if facts.is_empty() && needs_no_edit && scalars.is_empty() {
        return Ok(false);
    }

    let mut text = preprocess(&[])?;
    if private_copies::lacks_header(&source::Source::new(&text), &aliased) {
        ensure!(
            front_end.can_include(),
            "avoiding a defect of clang here needs <omp.h>. Include it first, or compile without -save-temps."
        );
        text = preprocess(&["-include", "omp.h"])?;
    }
    let source = source::Source::new(&text);
    facts.extend(scalars.find_shared(&source)?);
    // The host's code stays as it is, so no edit may change what a kernel gets from it.
    let expected = parameters_of_kernels(module);
    let shared_loops = private_copies::shared_loops(module).len();
    loop {
        let edits = [
            aliased.edits(&source),
            counters.edits(&source),
            constants.edits(&source),
        ]
        .concat();
        if facts.is_empty() && edits.is_empty() {
            return Ok(false);
        }
        front_end.compile(&source.edited(edits), &facts, output)?;
        let context = Context::new();
        let repaired = context.parse(std::fs::read(output)?)?;
        ensure!(
            private_copies::shared_loops(&repaired).len() == shared_loops,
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
