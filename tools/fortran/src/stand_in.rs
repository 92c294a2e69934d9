//! What flang's driver runs in place of its front end and of `ptxas`.
//!
//! The driver compiles a source for the host, then for each GPU, and last makes an object of the host's IR.
//! The first step runs the passes. It leaves the device's MLIR behind the host's bitcode, which is the one
//! file that the driver passes on and cleans up.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, Result, ensure};
use devicertl_toolkit::Vendor;

use crate::host::serial_concurrent::OFFLOADS_CONCURRENT;
use crate::mlir::{Module, quoted};
use crate::pipeline::{self, Options};

/// The command line that device code records, by which the link step knows it.
pub const STAGE_MARK: &str = "devicertl-fortran-stage";
const OWN_OPTION: &str = "--devicertl-";
/// The actions that turn a source into code.
const COMPILING: [&str; 4] = ["-emit-llvm-bc", "-emit-llvm", "-emit-obj", "-S"];
const CANNOT_RUN: &str = "cannot run flang's front end";
const HOST_IR: &str = "-fopenmp-host-ir-file-path";

const TO_MLIR: [&str; 9] = [
    "-emit-hlfir",
    "-mmlir",
    "--mlir-print-op-generic",
    "-mmlir",
    "--mlir-print-debuginfo",
    "-mmlir",
    "--mlir-print-unique-ssa-ids",
    // flang 22 refuses `firstprivate` on a combined construct without it.
    "-mmlir",
    "--enable-delayed-privatization-staging",
];

/// They leave the IR to the link step, and keep source lines even without `-g`. From this level on, flang
/// writes array intrinsics as loops.
const FOR_DEVICE: [&str; 8] = [
    "-emit-llvm-bc",
    "-O2",
    "-complex-range=improved",
    "-mllvm",
    "-opt-bisect-limit=0",
    "-mllvm",
    "-opt-bisect-verbose=0",
    "-Rpass-analysis=devicertl",
];

/// A command line of flang's front end. The driver ends each with `-o OUTPUT -x LANGUAGE INPUT`.
#[derive(Clone)]
struct FrontEnd(Vec<OsString>);

impl FrontEnd {
    fn has(&self, flag: &str) -> bool {
        self.0.iter().any(|word| word == flag)
    }

    fn value(&self, option: &str) -> Option<&OsStr> {
        Some(&self.0.windows(2).rfind(|pair| pair[0] == option)?[1])
    }

    fn text(&self, option: &str) -> String {
        self.value(option)
            .unwrap_or_default()
            .to_string_lossy()
            .into()
    }

    fn path(&self, option: &str) -> Result<PathBuf> {
        Ok(self
            .value(option)
            .with_context(|| format!("flang has given no {option}"))?
            .into())
    }

    fn input(&self) -> &Path {
        self.0.last().map_or("".as_ref(), Path::new)
    }

    fn without(mut self, is_dropped: impl Fn(&str) -> bool) -> Self {
        self.0
            .retain(|word| !word.to_str().is_some_and(&is_dropped));
        self
    }

    /// The last of each option counts, so these go just before the input.
    fn with(mut self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        let end = self.0.len() - 1;
        self.0
            .splice(end..end, words.into_iter().map(|it| it.as_ref().to_owned()));
        self
    }

    /// Runs it on `module`. A file's name would go into the debug information, and differ in each build.
    fn run_on(mut self, module: &Module) -> Result<ExitStatus> {
        let mut file = tempfile::tempfile()?;
        file.write_all(module.to_string().as_bytes())?;
        file.rewind()?;
        self.0.pop();
        self.0.extend(["-x", "mlir", "-"].map(OsString::from));
        let command = self.without(|word| word.starts_with("-save-temps"));
        command.without_version().run_with(file.into())
    }

    /// IR knows its version of OpenMP, and flang would warn of it again.
    fn without_version(self) -> Self {
        self.without(|word| word.starts_with("-fopenmp-version="))
    }

    fn run(&self) -> Result<ExitStatus> {
        self.run_with(Stdio::inherit())
    }

    fn run_with(&self, input: Stdio) -> Result<ExitStatus> {
        self.command()?.stdin(input).status().context(CANNOT_RUN)
    }

    /// Runs it on a source whose warnings have been shown. That of OpenMP's version ignores `-w`.
    fn run_again(self) -> Result<ExitStatus> {
        let mut command = self.with(["-w"]).command()?;
        let output = command.stdout(Stdio::inherit()).output();
        let output = output.context(CANNOT_RUN)?;
        let messages = String::from_utf8_lossy(&output.stderr);
        let is_new = |line: &&str| !line.contains("OpenMP support for version");
        (messages.lines().filter(is_new)).for_each(|line| eprintln!("{line}"));
        Ok(output.status)
    }

    fn command(&self) -> Result<Command> {
        let mut command = Command::new(self.path("-resource-dir")?.join("../../../bin/flang"));
        command.args(&self.0);
        Ok(command)
    }
}

/// Does the work of `flang -fc1` with those `words`.
pub fn front_end(words: Vec<OsString>) -> Result<ExitStatus> {
    let (mut options, mut command) = (Options::default(), FrontEnd(Vec::new()));
    for word in words {
        match word.to_str().and_then(|it| it.strip_prefix(OWN_OPTION)) {
            Some(option) if command.0.pop_if(|it| it == "-mmlir").is_some() => {
                options.add(option)?
            }
            _ => command.0.push(word),
        }
    }
    let is_source = command.text("-x").starts_with("f95");
    let compiles = COMPILING.iter().any(|it| command.has(it));
    match (
        command.has("-fopenmp-is-target-device"),
        is_source,
        compiles,
    ) {
        (false, true, true) => compile_for_host(command, &options),
        (false, true, false) => command.run(),
        (false, false, _) => command.without_version().run(),
        (true, true, true) => compile_for_device(command),
        // With `-save-temps`, the driver asks for the device's assembly in a step of its own.
        (true, false, true) => copy(command.input(), &command.path("-o")?),
        // The host's step checks the source, and the device's code needs no other.
        (true, _, false) => match command.value("-o").filter(|&it| it != "-") {
            Some(output) => Ok(fs::write(output, "").map(|()| ExitStatus::default())?),
            None => Ok(ExitStatus::default()),
        },
    }
}

/// Stands in for `ptxas`, whose input is the IR that the object is to keep.
pub fn assemble(words: Vec<OsString>) -> Result<ExitStatus> {
    let is_input = |word: &&OsString| word.as_bytes().ends_with(b".s");
    let command = FrontEnd(words);
    let input = command
        .0
        .iter()
        .rfind(is_input)
        .context("flang has given `ptxas` no input")?;
    let mut start = [0; 2];
    fs::File::open(input)?.read_exact(&mut start)?;
    ensure!(
        start == *b"BC",
        "this flang has run its own front end, and not the Fortran stage. With flang 23, compile with \
         `devicertl fc`, or give the flags to clang."
    );
    copy(input.as_ref(), &command.path("--output-file")?)
}

fn copy(from: &Path, to: &Path) -> Result<ExitStatus> {
    fs::copy(from, to).with_context(|| format!("cannot write {}", to.display()))?;
    Ok(ExitStatus::default())
}

fn compile_for_host(command: FrontEnd, options: &Options) -> Result<ExitStatus> {
    refuse_device_selectors(command.input())?;
    let folder = tempfile::tempdir()?;
    let lowered = folder.path().join("lowered");
    let lowering = command
        .clone()
        .without(|word| COMPILING.contains(&word))
        .with(TO_MLIR);
    let status = lowering.with(["-o".as_ref(), lowered.as_os_str()]).run()?;
    if !status.success() {
        return Ok(status);
    }
    let mut host: Module = fs::read_to_string(&lowered)?.parse()?;
    if command.has("-fdo-concurrent-to-openmp=device") {
        host.op.attributes.set(OFFLOADS_CONCURRENT, "");
    }
    let device = pipeline::run(&mut host, options)?;
    // No pass changes code without directives, and flang reads a source faster than its MLIR.
    let has_directives = host.op.all().any(|op| op.name.starts_with("omp."));
    let status = match has_directives || !command.input().is_file() {
        true => command.clone().run_on(&host)?,
        false => command.clone().run_again()?,
    };
    let output = command.path("-o")?;
    if status.success() && command.has("-emit-llvm-bc") && output.is_file() {
        fs::write(&output, wrap(&fs::read(&output)?, &device.to_string())?)?;
    }
    Ok(status)
}

/// flang 23 chooses a variant as it reads the source, and that is for the host. Its MLIR has no sign of it.
fn refuse_device_selectors(source: &Path) -> Result<()> {
    let text = if source.is_file() {
        fs::read(source)?
    } else {
        Vec::new()
    };
    for (line, number) in String::from_utf8_lossy(&text).lines().zip(1..) {
        let line = String::from_iter(line.split_whitespace()).to_lowercase();
        ensure!(
            !(line.get(1..5) == Some("$omp") && line.contains("device={")),
            "{}:{number}: `metadirective` and `declare variant` cannot choose by the device. Choose in \
             the code, by `omp_is_initial_device()`.",
            source.display()
        );
    }
    Ok(())
}

fn compile_for_device(command: FrontEnd) -> Result<ExitStatus> {
    let host_ir = fs::read(command.path(HOST_IR)?)?;
    let mut module: Module = unwrap(&host_ir)
        .context("the host's IR is not from this devicertl")?
        .parse()?;
    let (triple, arch) = (command.text("-triple"), command.text("-target-cpu"));
    // The oldest release of the PTX ISA that has the GPU and all that the runtime uses.
    let version = (Vendor::of(&arch) == Vendor::Nvidia).then_some(if arch.len() == "sm_90".len() {
        "+ptx80"
    } else {
        "+ptx88"
    });
    retarget(&mut module, &command, &triple, &arch, version);
    // With any kind of debug information, `ptxas` would look for sections that the link step drops.
    let is_replaced = |word: &str| {
        COMPILING.contains(&word) || word.starts_with("-O") || word.starts_with("-debug-info-kind=")
    };
    let command = command.without(is_replaced).with(FOR_DEVICE);
    let command = command.with(version.into_iter().flat_map(|it| ["-target-feature", it]));
    command.run_on(&module)
}

/// Gives `module` the attributes that flang's front end gives a GPU's. flang adds the data layout itself.
fn retarget(
    module: &mut Module,
    command: &FrontEnd,
    triple: &str,
    arch: &str,
    feature: Option<&str>,
) {
    let debug_kind = command
        .0
        .iter()
        .rev()
        .find_map(|it| it.to_str()?.strip_prefix("-fopenmp-target-debug"));
    let debug_kind = debug_kind.map_or("0", |it| it.strip_prefix('=').unwrap_or("1"));
    let attributes = &mut module.op.attributes;
    let version = String::from_iter(
        attributes
            .get("omp.version")
            .unwrap_or_default()
            .matches(char::is_numeric),
    );
    for name in ["dlti.dl_spec", "llvm.data_layout", "fir.tune_cpu"] {
        attributes.remove(name);
    }
    let feature = feature.map(quoted).unwrap_or_default();
    for (name, value) in [
        ("llvm.target_triple", quoted(triple)),
        ("llvm.commandline", quoted(STAGE_MARK)),
        ("fir.target_cpu", quoted(arch)),
        (
            "fir.target_features",
            format!("#llvm.target_features<[{feature}]>"),
        ),
        ("omp.host_ir_filepath", quoted(&command.text(HOST_IR))),
        ("omp.is_gpu", "true".into()),
        ("omp.is_target_device", "true".into()),
        ("omp.target_triples", "[]".into()),
        (
            "omp.flags",
            format!(
                "#omp.flags<debug_kind = {debug_kind}, no_gpu_lib = true, openmp_device_version = {version}>"
            ),
        ),
    ] {
        attributes.set(name, value);
    }
}

/// LLVM's wrapper for bitcode has this number, a version, the bitcode's offset and size, and a processor.
const WRAPPER: [u32; 5] = [0x0B17_C0DE, 0, 20, 0, 0];
const SIZE_FIELD: usize = 3;

/// A file that LLVM reads as `bitcode`, and that also holds `text`.
fn wrap(bitcode: &[u8], text: &str) -> Result<Vec<u8>> {
    let mut header = WRAPPER;
    header[SIZE_FIELD] = bitcode
        .len()
        .try_into()
        .context("the host's IR is over 4 GiB")?;
    let mut file = [
        header.map(u32::to_le_bytes).as_flattened(),
        bitcode,
        text.as_bytes(),
    ]
    .concat();
    // LLVM takes only whole words.
    file.resize(file.len().next_multiple_of(4), b'\n');
    Ok(file)
}

fn unwrap(file: &[u8]) -> Option<&str> {
    let (header, rest) = file.split_at_checked(size_of_val(&WRAPPER))?;
    let field = |index: usize| u32::from_le_bytes(header.as_chunks().0[index]);
    (field(0) == WRAPPER[0]).then_some(())?;
    str::from_utf8(rest.get(field(SIZE_FIELD) as usize..)?).ok()
}
