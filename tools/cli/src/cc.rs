//! `devicertl cc`, `c++`, `fc` and `flags`.

use crate::arguments::Arguments;
use crate::{libraries, link, messages, mpi, preprocess};
use anyhow::{Context, Result, bail, ensure};
use devicertl_toolkit::{
    Clang, Compiler, DEFAULT_ARCH, Driver, HsaDriver, Language, Runtime, Tools, UNCACHEABLE_FLAGS,
    Vendor, cache, debug_flags, debug_mode_flags, exit_code, output, ptx_version_flags,
    ptxas_flags,
};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

const REMOVED_FLAGS: [&str; 2] = [
    "-fopenmp-cuda-force-full-runtime",
    "-fno-openmp-cuda-force-full-runtime",
];

/// Distributions build with hardening that only the host has. The host code keeps it.
const UNHARDENED_DEVICE: [&str; 6] = [
    "--start-no-unused-arguments",
    "-Xarch_device",
    "-fcf-protection=none",
    "-Xarch_device",
    "-Wp,-U_FORTIFY_SOURCE",
    "--end-no-unused-arguments",
];

/// A distribution's `mpif90` passes these, which flang refuses and no program needs.
const FOR_GFORTRAN: [&str; 4] = [
    "-fallow-argument-mismatch",
    "-fallow-invalid-boz",
    "-ffile-prefix-map=",
    "-fstack-protector",
];

pub fn run(language: Language, given: &[OsString]) -> Result<ExitCode> {
    let arguments = Arguments::parse(given)?;
    refuse_known_mistakes(&arguments)?;
    let clang = Clang::find()?;
    if language == Language::Fortran {
        clang.check_flang()?;
    }
    if !arguments.has_input() {
        let mut query = Command::new(clang.program(language.driver()));
        return Err(query.args(given).exec()).context("cannot run clang");
    }
    // flang's driver lacks the assembler that `-save-temps` needs, and clang's can act as it.
    let needs_clang = language == Language::Fortran && arguments.preprocesses_apart();
    let driver = match needs_clang {
        true => Language::C.driver(),
        false => language.offloading_driver(clang.release()),
    };
    let mut command = Command::new(clang.program(driver));
    command.args(needs_clang.then_some(Language::FLANG_MODE));
    command.args(messages::flags(language));
    command.args(completed(language, given, &arguments)?);
    let step = preprocess::Step {
        clang: &clang,
        language,
        arguments: &arguments,
    };
    if !arguments.links() {
        return step.run(&mut command).map(exit_code);
    }
    let code = link::run(&mut command, &arguments)?;
    if code == ExitCode::SUCCESS {
        step.complete_dependencies()?;
    }
    Ok(code)
}

/// [`flags`] for a build that runs clang itself.
pub fn printed_flags(language: Language, given: &[OsString]) -> Result<Vec<OsString>> {
    let mut flags = flags(language, given)?;
    if language != Language::Fortran {
        // At the end of the first bracket, since the CMake package looks for the level at its start.
        let end = flags
            .iter()
            .take_while(|it| *it != "--end-no-unused-arguments");
        let end = end.count();
        flags.splice(end..end, UNCACHEABLE_FLAGS.map(OsString::from));
    }
    Ok(flags)
}

/// The whole command line that `cc` would give clang, for any step.
pub fn flags(language: Language, given: &[OsString]) -> Result<Vec<OsString>> {
    let arguments = Arguments::parse(given)?;
    refuse_known_mistakes(&arguments)?;
    completed(language, given, &arguments)
}

/// `given`, between the flags that it may override and those that must override it.
fn completed(
    language: Language,
    given: &[OsString],
    arguments: &Arguments,
) -> Result<Vec<OsString>> {
    let options = given.iter().take_while(|word| *word != "--").count();
    let (options, inputs) = given.split_at(options);
    let mut options = options.to_vec();
    if language == Language::Fortran {
        options.retain(|word| {
            !FOR_GFORTRAN
                .iter()
                .any(|it| word.as_bytes().starts_with(it.as_bytes()))
        });
    }
    let overrides = UNHARDENED_DEVICE
        .iter()
        .filter(|_| language != Language::Fortran);
    let mut overrides: Vec<_> = overrides.map(OsString::from).collect();
    if language != Language::Fortran {
        overrides.extend(debug_mode_flags(&arguments.options));
    }
    if language != Language::Fortran && arguments.has_debug_information() {
        let is_object =
            |file: &&PathBuf| file.extension().is_some_and(|end| end == "o" || end == "a");
        let sources = arguments.files.iter().filter(|file| !is_object(file));
        let texts = sources.filter_map(|file| std::fs::read(file).ok());
        overrides.extend(debug_flags(texts).iter().map(OsString::from));
    }
    Ok([
        &added_flags(language, arguments)?,
        &options[..],
        &overrides,
        inputs,
    ]
    .concat())
}

/// The folder of the runtime that `given` needs.
pub fn library_path(given: &[OsString]) -> Result<PathBuf> {
    let (archs, _) = architectures(&Arguments::parse(given)?)?;
    match &runtimes(&archs)?[..] {
        [runtime] => runtime.plain_folder(Clang::find()?.release()),
        _ => bail!("one folder serves one vendor's GPUs; use `devicertl flags` for both"),
    }
}

fn refuse_known_mistakes(arguments: &Arguments) -> Result<()> {
    if let Some(flag) = REMOVED_FLAGS.iter().find(|flag| arguments.has(flag)) {
        bail!("clang no longer has {flag}. Drop it: this runtime is always complete.");
    }
    let is_gomp = |name: &std::ffi::OsStr| {
        let name = name.to_string_lossy();
        name == "gomp"
            || ["libgomp.so", "libgomp.a"]
                .iter()
                .any(|start| name.trim_start_matches(':').starts_with(start))
    };
    let files = arguments.files.iter().filter_map(|file| file.file_name());
    let mut names = files.chain(arguments.libraries.iter().map(|library| &*library.name));
    ensure!(
        !arguments.has("-fopenmp=libgomp") && !names.any(is_gomp),
        "libgomp is GCC's OpenMP runtime, and offloading works with libomp alone. \
         Drop libgomp from the command; `devicertl cc` links the right libraries."
    );
    Ok(())
}

/// The flags that go before the user's.
pub fn added_flags(language: Language, arguments: &Arguments) -> Result<Vec<OsString>> {
    let tools = Tools::find()?;
    let (archs, added) = architectures(arguments)?;
    tools.check_archs(&archs)?;
    let mut runtimes = runtimes(&archs)?.into_iter();
    let first = runtimes.next().context("no architecture is named")?;
    let mut compiler = runtimes.fold(Compiler::new(&tools, &first, &added)?, Compiler::and);
    if arguments.has("--offload-device-only") {
        compiler = compiler.device_only();
    }
    let mut flags = match language {
        Language::Fortran => tools
            .clang
            .check_flang()
            .map(|()| compiler.fortran_flags(arguments.links()))?,
        _ if arguments.links() => compiler.flags(),
        _ => compiler.compile_flags(),
    };
    if language != Language::Fortran && arguments.preprocesses_apart() {
        flags.splice(1..1, compiler.flags_after_preprocessor());
    }
    if language == Language::Fortran {
        let modules = mpi::module_folder(&tools.clang, &arguments.include_folders)?;
        flags.extend(modules.into_iter().flat_map(|it| ["-I".into(), it.into()]));
    }
    if !arguments.sets_optimization() {
        // Inside the bracket that the flags open with, since the assembler has no use for it.
        flags.insert(1, "-O3".into());
    }
    if arguments.links() && arguments.has("-fuse-ld=lld") {
        // With --gc-sections, lld would drop the table of kernels.
        flags.push("-Wl,-z,nostart-stop-gc".into());
    }
    let mut unsure = Vec::new();
    if language != Language::Fortran {
        unsure.extend(ptx_version_flags(&arguments.archs));
        // clang would preprocess for the device first, which uses up standard input, and discard that.
        let checks_stream = arguments.has("-fsyntax-only") && arguments.has_single_use_input();
        if (arguments.only_preprocesses() || checks_stream) && !arguments.chooses_side() {
            unsure.push("--offload-host-only".into());
        }
    }
    if !arguments.ptxas.is_empty() {
        unsure.extend(ptxas_flags(&arguments.ptxas));
        // clang has no use for them itself, since it runs no `ptxas`.
        flags.push("-Qunused-arguments".into());
    }
    if arguments.links() && arguments.has("-fopenmp-target-jit") {
        let support = host_object(&tools, include_str!("../assets/jit.c"))?;
        flags.extend(["-Xlinker".into(), support.into(), "-ldl".into()]);
    } else if arguments.links() && !arguments.has("-r") {
        unsure.extend(import_flags(arguments, &tools)?);
    }
    if arguments.links() && arguments.looks_for_leaks() && !arguments.has("-r") {
        let support = host_object(&tools, include_str!("../assets/leaks.c"))?;
        flags.extend(["-Xlinker".into(), support.into()]);
        flags.push("-Wl,--wrap=__tgt_register_lib".into());
    }
    // Inside the bracket, so that a step with no use for them does not warn.
    flags.splice(1..1, unsure);
    Ok(flags)
}

/// What lets kernels call into the shared libraries of this link, and others into this one.
fn import_flags(arguments: &Arguments, tools: &Tools) -> Result<Vec<OsString>> {
    let mut flags = Vec::new();
    for library in arguments.inputs().lenders() {
        let option = ["--shared-library=".as_ref(), library.as_os_str()];
        flags.extend(["-Xoffload-linker".into(), OsString::from_iter(option)]);
    }
    if !flags.is_empty() {
        let check = host_object(tools, include_str!("../assets/relink.c"))?;
        flags.extend(["-Xlinker".into(), check.into()]);
    }
    if arguments.has("-shared") {
        flags.extend(["-Xoffload-linker", "--keep-ir"].map(OsString::from));
    }
    Ok(flags)
}

/// The C code `source`, compiled for the host.
fn host_object(tools: &Tools, source: &str) -> Result<PathBuf> {
    let folder = cache::entry(&format!("host-{}", cache::key(source)), |folder| {
        std::fs::write(folder.join("support.c"), source)?;
        let mut clang = tools.llvm("clang");
        clang.args(["-O2", "-fPIC", "-c", "support.c"]);
        output(clang.current_dir(folder)).map(drop)
    })?;
    Ok(folder.join("support.o"))
}

/// The architectures of this step, and those of them that clang has yet to be told.
fn architectures(arguments: &Arguments) -> Result<(Vec<String>, Vec<String>)> {
    let objects = match arguments.links() {
        true => arguments.inputs().device_objects(),
        false => Vec::new(),
    };
    for object in &objects {
        object.check_compiler(Clang::find()?.release())?;
    }
    if !arguments.archs.is_empty() {
        return Ok((arguments.archs.clone(), Vec::new()));
    }
    // Without them, clang would link the objects' host code and drop their device code.
    let images = objects.into_iter().flat_map(|object| object.images);
    let mut present: BTreeSet<_> = images.map(|image| image.arch).collect();
    present.remove(crate::rust::ANY_ARCH);
    let archs = if present.is_empty() {
        default_archs()?
    } else {
        Vec::from_iter(present)
    };
    let names_amd = |it: &String| it.starts_with("-fopenmp-targets=") && it.contains("amdgcn");
    ensure!(
        !arguments.options.iter().any(names_amd)
            || archs.iter().any(|arch| Vendor::of(arch) == Vendor::Amd),
        "-fopenmp-targets names AMD GPUs, but not which. Add an architecture, such as --offload-arch=gfx90a."
    );
    Ok((archs.clone(), archs))
}

/// `DEVICERTL_ARCH`, else those of this machine's GPUs, else the simulator's.
pub fn default_archs() -> Result<Vec<String>> {
    let split = |list: &str| list.split(',').map(|arch| arch.trim().to_owned()).collect();
    if let Some(list) = std::env::var("DEVICERTL_ARCH")
        .ok()
        .filter(|list| !list.is_empty())
    {
        return Ok(split(&list));
    }
    // Starting the driver takes longer than many compiles, so its answer is kept until a reboot.
    let boot = std::fs::read("/proc/sys/kernel/random/boot_id").ok();
    let visible = [
        "CUDA_VISIBLE_DEVICES",
        "ROCR_VISIBLE_DEVICES",
        "LD_LIBRARY_PATH",
    ]
    .map(std::env::var_os);
    let name = format!("gpus-{}", cache::key((boot, visible)));
    if !cache::root()?.join(&name).exists() {
        let archs: BTreeSet<_> = if let Ok(driver) = Driver::probe() {
            (driver.gpus.iter().map(|gpu| format!("sm_{}", gpu.sm))).collect()
        } else if let Ok(driver) = HsaDriver::probe() {
            driver.archs.into_iter().collect()
        } else {
            return Ok(split(DEFAULT_ARCH));
        };
        let list = Vec::from_iter(archs).join(",");
        cache::entry(&name, |folder| {
            Ok(std::fs::write(folder.join("archs"), list)?)
        })?;
    }
    Ok(split(&std::fs::read_to_string(
        cache::root()?.join(name).join("archs"),
    )?))
}

fn runtimes(archs: &[String]) -> Result<Vec<Runtime>> {
    let is_used = |vendor: &Vendor| archs.iter().any(|arch| Vendor::of(arch) == *vendor);
    Vendor::ALL
        .into_iter()
        .filter(is_used)
        .map(libraries::runtime)
        .collect()
}
