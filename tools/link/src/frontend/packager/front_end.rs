//! The run of clang's front end that has made a file's device code or its host code, which can be repeated.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::{CommandExt, parent_id};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use devicertl_llvm::Module;
use devicertl_toolkit::DeviceDependencies;

/// The variables in which clang records its arguments, but for the input, the output and warnings.
const COMMAND_LINE: &str = "llvm.cmdline";
const MARKER: &str = "llvm.embedded.module";
const HOST_IR: &str = "-fopenmp-host-ir-file-path";
const USED: &str = "llvm.compiler.used";

/// The options that say what to write, with how many values each has. A repeated run must not write
/// the user's files again.
const OUTPUTS: [(&str, usize); 11] = [
    ("-emit-llvm-bc", 0),
    ("-emit-llvm", 0),
    ("-emit-llvm-uselists", 0),
    ("-dependency-file", 1),
    ("-MT", 1),
    ("-MP", 0),
    ("-MG", 0),
    ("-H", 0),
    ("-v", 0),
    ("-serialize-diagnostic-file", 1),
    ("-opt-record-file", 1),
];
/// Those that would put text into a source which has been preprocessed already.
const INCLUDES: [(&str, usize); 3] = [("-include", 1), ("-include-pch", 1), ("-imacros", 1)];

/// Takes the record of the front end's arguments out of `module`.
pub fn forget_command_line(module: &Module<'_>) {
    let records = Vec::from_iter(
        [COMMAND_LINE, MARKER]
            .map(|it| module.variable(it))
            .into_iter()
            .flatten(),
    );
    if let Some(list) = module.variable(USED).filter(|_| !records.is_empty()) {
        let members = list
            .initial_value()
            .into_iter()
            .flat_map(|all| all.operands());
        let mut members = Vec::from_iter(members.filter_map(|it| it.without_casts().as_symbol()));
        members.retain(|member| !records.iter().any(|record| **record == *member));
        list.delete();
        module.define_used_list(USED, &members);
    }
    for record in records {
        record.replace_uses(record.ty().poison());
        record.delete();
    }
}

pub struct FrontEnd {
    arguments: Vec<OsString>,
    source: PathBuf,
    /// What `-save-temps` has left of the preprocessor's own run.
    preprocessed: Option<PathBuf>,
    is_cxx: bool,
    /// The dependency file that the user has asked for, and the options for its rule.
    dependencies: Option<(PathBuf, Vec<OsString>)>,
}

/// The dependency file that `arguments` ask for, with its targets and `-MP`. The last file and the
/// last target are those that discard the device's rule.
fn requested_dependencies(arguments: &[OsString]) -> Option<(PathBuf, Vec<OsString>)> {
    let users = |option: &str| {
        let mut pairs = Vec::from_iter(arguments.windows(2).filter(|pair| pair[0] == option));
        pairs.pop();
        pairs
    };
    let file = users("-dependency-file").pop()?[1].clone();
    let mut options = users("-MT").concat();
    options.extend(arguments.iter().find(|it| *it == "-MP").cloned());
    Some((file.into(), options))
}

impl FrontEnd {
    /// The one that wrote `module` to the file `image`, if it was told to say.
    pub fn recorded_in(module: &Module<'_>, image: &Path) -> Option<Self> {
        let text = module.variable(COMMAND_LINE)?.initial_value()?.as_bytes()?;
        let words = text.strip_suffix(b"\0")?.split(|&byte| byte == 0);
        let arguments = Vec::from_iter(words.map(|word| OsStr::from_bytes(word).to_owned()));
        let is_cxx = module.is_cxx();
        let saves_temps = (arguments.iter()).any(|it| it.as_bytes().starts_with(b"-save-temps="));
        let mut front_end = Self {
            arguments: without(&arguments, &OUTPUTS),
            source: OsString::from_vec(module.source_name()).into(),
            preprocessed: saves_temps
                .then(|| image.with_extension(if is_cxx { "ii" } else { "i" })),
            is_cxx,
            dependencies: requested_dependencies(&arguments),
        };
        // The last of the runs that `-save-temps` makes has only read IR, and names no host code.
        if saves_temps && front_end.host_ir().is_none() {
            let mut name = front_end
                .value_of("-main-file-name")?
                .file_stem()?
                .to_owned();
            name.extend([
                "-host-".as_ref(),
                front_end.value_of("-aux-triple")?.as_os_str(),
                ".bc".as_ref(),
            ]);
            (front_end.arguments).extend([HOST_IR.into(), image.with_file_name(name).into()]);
        }
        Some(front_end)
    }

    /// The one that wrote the [host's IR](Self::host_ir). That has no record, so the driver is asked.
    pub fn of_host(&self) -> Result<Self> {
        let driver = PathBuf::from(format!("/proc/{}", parent_id()));
        let line = std::fs::read(driver.join("cmdline"))?;
        let words = line.strip_suffix(b"\0").unwrap_or_default();
        let mut words = words.split(|&byte| byte == 0).map(OsStr::from_bytes);
        let mut command = Command::new(driver.join("exe").read_link()?);
        command.arg0(words.next().unwrap_or_default());
        let listing = command.arg("-###").args(words).output()?.stderr;
        let jobs = listing.split(|&byte| byte == b'\n');
        let mut jobs = jobs
            .filter_map(shlex::bytes::split)
            .map(|job| Vec::from_iter(job.into_iter().skip(1).map(OsString::from_vec)));
        let host = jobs.find_map(|job| {
            let [arguments @ .., _, output, _, _, input] = &job[..] else {
                return None;
            };
            let has = |flag: &str| arguments.iter().any(|it| it == flag);
            // With `-save-temps` the input is the preprocessor's, and the output keeps its name.
            let is_kept = self.host_ir() == Some(Path::new(output));
            let is_it = has("-emit-llvm-bc") && !has(HOST_IR) && (is_kept || self.source == *input);
            is_it.then(|| Self {
                arguments: without(arguments, &OUTPUTS),
                source: self.source.clone(),
                preprocessed: self.preprocessed.as_ref().map(|_| input.into()),
                is_cxx: self.is_cxx,
                dependencies: None,
            })
        });
        host.context("clang must read this file once more for the host, and does not say how")
    }

    /// Whether it knows where the headers are.
    pub fn can_include(&self) -> bool {
        self.preprocessed.is_none()
    }

    pub fn allows_reassociation(&self) -> bool {
        let allowing = [
            "-mreassociate",
            "-funsafe-math-optimizations",
            "-ffast-math",
        ];
        (self.arguments.iter()).any(|word| allowing.iter().any(|it| word == it))
    }

    pub fn source(&self) -> &Path {
        &self.source
    }

    fn value_of(&self, option: &str) -> Option<&Path> {
        let mut words = self.arguments.iter().skip_while(|word| *word != option);
        words.nth(1).map(Path::new)
    }

    /// The folder of clang's programs.
    pub fn programs(&self) -> Option<PathBuf> {
        // The driver has started this process. Distributions move its resources in many ways.
        let driver = std::fs::read_link(format!("/proc/{}/exe", parent_id()));
        let driver = driver.ok().map(|it| it.with_file_name(""));
        (driver.filter(|folder| folder.join("clang").exists()))
            .or_else(|| Some(self.value_of("-resource-dir")?.join("../../../bin")))
    }

    /// The file with the host's IR for the same source.
    pub fn host_ir(&self) -> Option<&Path> {
        self.value_of(HOST_IR)
    }

    fn run(&self, arguments: &[OsString], more: &[&OsStr]) -> Result<Vec<u8>> {
        let clang = self.programs().context("clang names no resource folder")?;
        let mut command = Command::new(clang.join("clang"));
        // The first run has shown the warnings, and the user's choices among them are not recorded.
        command.args(arguments).arg("-Wno-everything").args(more);
        let output = command.output().context("cannot run clang's front end")?;
        anyhow::ensure!(
            output.status.success(),
            "clang must read this file once more, and fails to:\n{}",
            String::from_utf8_lossy(&output.stderr).trim_end()
        );
        Ok(output.stdout)
    }

    /// Adds the headers that it has read to the host's dependency file, if there is one.
    pub fn complete_dependencies(&self) -> Result<()> {
        let Some((file, options)) = self.dependencies.as_ref().filter(|_| self.source.is_file())
        else {
            return Ok(());
        };
        let mut more = Vec::from_iter(options.iter().map(OsString::as_os_str));
        more.extend(["-Eonly", "-dependency-file", "-", self.language()].map(OsStr::new));
        more.push(self.source.as_os_str());
        let device = DeviceDependencies {
            rules: &self.run(&self.arguments, &more)?,
            has_phony_targets: options.last().is_some_and(|it| it == "-MP"),
        };
        device.add_to(file)
    }

    fn language(&self) -> &'static str {
        if self.is_cxx { "-xc++" } else { "-xc" }
    }

    /// The source as the device's compile sees it, with these `options` besides.
    pub fn preprocess(&self, options: &[&str]) -> Result<Vec<u8>> {
        let mut more = Vec::from_iter(options.iter().map(OsStr::new));
        let (arguments, source) = match &self.preprocessed {
            Some(path) => (without(&self.arguments, &INCLUDES), path),
            None => (self.arguments.clone(), &self.source),
        };
        more.extend(["-E".as_ref(), self.language().as_ref(), source.as_os_str()]);
        self.run(&arguments, &more)
    }

    /// Compiles the preprocessed `text` to `output`, with these `options` besides.
    pub fn compile(&self, text: &[u8], options: &[String], output: &Path) -> Result<()> {
        let folder = tempfile::tempdir()?;
        let name = if self.is_cxx { "source.ii" } else { "source.i" };
        let input = folder.path().join(name);
        std::fs::write(&input, text)?;
        let mut more = Vec::from_iter(options.iter().map(OsStr::new));
        more.extend(["-emit-llvm-bc", "-o"].map(OsStr::new));
        more.extend([output.as_os_str(), input.as_os_str()]);
        self.run(&without(&self.arguments, &INCLUDES), &more)
            .map(drop)
    }
}

fn without(arguments: &[OsString], options: &[(&str, usize)]) -> Vec<OsString> {
    let (mut kept, mut words) = (Vec::new(), arguments.iter());
    while let Some(word) = words.next() {
        match options.iter().find(|(option, _)| word == option) {
            Some(&(_, values)) => words.by_ref().take(values).for_each(drop),
            None => kept.push(word.clone()),
        }
    }
    kept
}
