//! What build tools learn from the preprocessor. clang tells them of the host's compile alone, so
//! they would keep an object after a change that only the device's compile sees.

use crate::arguments::Arguments;
use crate::{cc, messages};
use anyhow::{Context, Result, ensure};
use devicertl_toolkit::{Clang, DeviceDependencies, Language, cache};
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

/// A step of `cc` or `c++`, whose source can be read again for the device.
pub struct Step<'a> {
    pub clang: &'a Clang,
    pub language: Language,
    pub arguments: &'a Arguments,
}

impl Step<'_> {
    /// Runs `command`, which is this step and does not link, and completes what it writes.
    pub fn run(&self, command: &mut Command) -> Result<ExitStatus> {
        let arguments = self.arguments;
        if self.can_ask()
            && arguments.only_lists_headers()
            && arguments.dependency_files() == ["-"].map(PathBuf::from)
        {
            let rules = tempfile::NamedTempFile::new()?;
            let status = messages::relay(command.stdout(rules.reopen()?), |_| {})?;
            if status.success() {
                self.add_headers(&[rules.path().into()])?;
            }
            std::io::copy(&mut rules.reopen()?, &mut std::io::stdout())?;
            return Ok(status);
        }
        let status = messages::relay(command, |_| {})?;
        if status.success() {
            self.complete_dependencies()?;
            self.sign_for_ccache()?;
        }
        Ok(status)
    }

    /// Adds the device's headers to the dependency files, where the packager has not done so.
    pub fn complete_dependencies(&self) -> Result<()> {
        let files = self.arguments.dependency_files();
        let is_left = self.arguments.only_preprocesses() || self.arguments.preprocesses_apart();
        match self.can_ask() && is_left && !files.is_empty() {
            true => self.add_headers(&files),
            false => Ok(()),
        }
    }

    fn can_ask(&self) -> bool {
        let arguments = self.arguments;
        self.language != Language::Fortran
            && !arguments.chooses_side()
            && !arguments.has_single_use_input()
            && !arguments.has("-###")
    }

    fn add_headers(&self, files: &[PathBuf]) -> Result<()> {
        let skips_system = self.arguments.has("-MM") || self.arguments.has("-MMD");
        let option = if skips_system { "-MM" } else { "-M" };
        let device = DeviceDependencies {
            rules: &self.ask_device(&[option, "-MF", "-"])?,
            has_phony_targets: self.arguments.has("-MP"),
        };
        files.iter().try_for_each(|file| device.add_to(file))
    }

    /// ccache finds an object by the output of `-E`. So this ends that with a digest of all else that
    /// decides the object: the device's text, the flags that `cc` adds, and the compiler.
    ///
    /// The digest is the name in a line marker. As no such file exists, ccache also gives up its
    /// direct mode, which would not run `cc` at all and so miss a new `DEVICERTL_ARCH`.
    fn sign_for_ccache(&self) -> Result<()> {
        let arguments = self.arguments;
        // ccache sets this for the compilers that it runs.
        let is_for_ccache = std::env::var_os("CCACHE_DISABLE").is_some();
        let has_markers = arguments.has("-E")
            && !arguments.only_lists_headers()
            && !["-P", "-dM"].iter().any(|option| arguments.has(option));
        if !(is_for_ccache && has_markers && self.can_ask()) {
            return Ok(());
        }
        let compiler = self.clang.program(self.language.driver()).metadata()?;
        let digest = cache::key((
            self.ask_device(&[])?,
            cc::added_flags(self.language, arguments)?,
            (compiler.len(), compiler.mtime()),
        ));
        let marker = format!("# 1 \"devicertl-{digest}\"\n");
        let output = arguments.output.as_deref();
        match output.filter(|&path| path != Path::new("-")) {
            Some(path) => (std::fs::File::options().append(true).open(path))
                .and_then(|mut file| file.write_all(marker.as_bytes())),
            None => std::io::stdout().write_all(marker.as_bytes()),
        }
        .context("cannot write the preprocessor's output")
    }

    /// What the step prints for all its GPUs, with these `options` besides.
    fn ask_device(&self, options: &[&str]) -> Result<Vec<u8>> {
        let mut words = self.arguments.words_without_output();
        let end = words.iter().take_while(|word| *word != "--").count();
        let more = ["--offload-device-only", "-w", "-Qunused-arguments"];
        words.splice(end..end, more.iter().chain(options).map(OsString::from));
        let mut clang = Command::new(self.clang.program(self.language.driver()));
        clang.args(cc::flags(self.language, &words)?);
        let printed = clang.stderr(Stdio::inherit()).output();
        let printed = printed.context("cannot run clang")?;
        ensure!(
            printed.status.success(),
            "the preprocessor has failed for the GPU"
        );
        Ok(printed.stdout)
    }
}
