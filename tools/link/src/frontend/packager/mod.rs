//! Stands in for the program that puts device code into an object, which clang runs after its front ends.
//!
//! Some of clang's defects leave too little in the IR to repair. Here the source and the host's code
//! are still at hand. If the IR has a symptom, the front end runs again, on a source that avoids the
//! defect and with what the link step must know. Other files cost one reading of their bitcode.

mod directive;
mod front_end;
mod hidden_bases;
mod loop_starts;
mod packed_arguments;
mod private_copies;
mod shared_scalars;
mod source;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use devicertl_llvm::{Context, Module};
use devicertl_toolkit::{Clang, Release};

use front_end::FrontEnd;
pub use front_end::forget_command_line;

use crate::fault;
use crate::ir::source_facts::SourceFact;

const IMAGE: &[u8] = b"--image=file=";
const AFTER_FILE: &[u8] = b",triple=";

/// Runs the packager of that `release` with the `words` that clang has given, on repaired device code.
pub fn run(release: Release, words: Vec<OsString>) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (mut arguments, mut programs) = (Vec::new(), None);
    for (number, word) in words.into_iter().enumerate() {
        let Some((path, rest)) = split_image(&word) else {
            arguments.push(word);
            continue;
        };
        // The packager would end a path at its first comma, and goes by its extension.
        let copy = folder.path().join(number.to_string());
        let copy = copy.with_extension(path.extension().unwrap_or_default());
        programs = repair(path, &copy, release)?.or(programs);
        let image = [IMAGE, copy.as_os_str().as_bytes(), rest].concat();
        arguments.push(OsStr::from_bytes(&image).to_owned());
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

/// Writes the repaired `image` to `output`. Gives the folder of its compiler's programs, if it says.
fn repair(image: &Path, output: &Path, release: Release) -> Result<Option<PathBuf>> {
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
    let has_run_again = fault::working_on(&front_end.source().display().to_string(), || {
        compile_again(&module, &front_end, output)
    })?;
    // The command line names temporary files, which would make each object differ. An earlier
    // release's tools could not read what this LLVM writes.
    if !has_run_again && release >= Release::CLANG_22 {
        forget_command_line(&module);
        std::fs::write(output, module.to_bitcode())?;
    }
    Ok(front_end.programs())
}

/// False if `module` is right as it is.
fn compile_again(module: &Module<'_>, front_end: &FrontEnd, output: &Path) -> Result<bool> {
    let mut facts = Vec::new();
    if let Some(path) = front_end.host_ir() {
        let (context, bitcode) = (Context::new(), std::fs::read(path)?);
        let host = context.parse_lazily(&bitcode)?;
        facts.extend(SourceFact::HiddenBase.arguments(&hidden_bases::find(module, &host)));
        if packed_arguments::may_have_some(&host) {
            let packed = packed_arguments::find(module, &context.parse(&bitcode)?);
            facts.extend(SourceFact::PackedArgument.arguments(&packed));
        }
    }
    let aliased = private_copies::Suspects::in_module(module);
    let counters = loop_starts::Suspects::in_module(module);
    let scalars = shared_scalars::Suspects::in_module(module);
    if facts.is_empty() && aliased.is_empty() && counters.is_empty() && scalars.is_empty() {
        return Ok(false);
    }

    let mut text = front_end.preprocess(&[])?;
    if private_copies::lacks_header(&source::Source::new(&text), &aliased) {
        text = front_end.preprocess(&["-include", "omp.h"])?;
    }
    let source = source::Source::new(&text);
    facts.extend(SourceFact::SharedScalar.arguments(&scalars.find_shared(&source)?));
    let edits = [aliased.edits(&source), counters.edits(&source)].concat();
    if facts.is_empty() && edits.is_empty() {
        return Ok(false);
    }
    front_end.compile(&source.edited(edits), &facts, output)?;
    Ok(true)
}
