//! Compiling test programs. A program is compiled again only when an input has changed.

use crate::{Area, Build, TestProgram};
use anyhow::{Context, Result, bail, ensure};
use devicertl_toolkit::{
    Binary, Compiler, DEFAULT_ARCH, Language, Runtime, Tools, Vendor, cache, output,
};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

const EXECUTABLE: &str = "program";
/// A runtime that bloats the PTX can keep `ptxas` busy for hours.
const COMPILE_SECONDS: u32 = 60;

/// Compiles programs against one runtime.
#[derive(Debug)]
pub struct Builder {
    tools: Tools,
    runtime: Runtime,
    /// Changes when the runtime or clang does.
    toolchain_key: String,
    /// Changes when the link step does.
    step_time: Option<SystemTime>,
    folder: PathBuf,
}

impl Builder {
    /// A builder that keeps the newest executable of each program and build under `folder`.
    pub fn new(tools: &Tools, runtime: &Runtime, folder: &Path) -> Result<Self> {
        // The libraries may be rebuilt while tests are running, so those use a copy.
        let read = |name| Ok((fs::read(runtime.folder().join(&name))?, name));
        let files = runtime
            .files()
            .into_iter()
            .map(read)
            .collect::<Result<Vec<_>>>()?;
        let clang = fs::metadata(tools.clang.program("clang"))?.modified()?;
        let toolchain_key = cache::key((&files, clang));
        let copy = cache::newest(
            &folder.join(runtime.vendor().triple()),
            &toolchain_key,
            |copy| {
                files.iter().try_for_each(|(bytes, name)| {
                    fs::create_dir_all(copy.join(name).with_file_name(""))?;
                    Ok(fs::write(copy.join(name), bytes)?)
                })
            },
        )?;
        let step = runtime
            .link_step()
            .map(|folder| folder.join(runtime.vendor().linker()));
        Ok(Self {
            tools: tools.clone(),
            runtime: runtime.moved_to(copy),
            step_time: step.map(|step| step.metadata()?.modified()).transpose()?,
            toolchain_key,
            folder: folder.to_owned(),
        })
    }

    /// The executable of `program` with an image for each of `archs`.
    pub fn compile(&self, program: &TestProgram, build: Build, archs: &[&str]) -> Result<PathBuf> {
        let mut compiler = Compiler::new(&self.tools, &self.runtime, archs)?;
        let mut step = self.step_time;
        if build.is_plain {
            (compiler, step) = (compiler.plain()?, None);
        }
        let (mut flags, toolchain) = match program.area {
            Area::Rust => return crate::rust::compile(&program.sources[0]),
            Area::Instructions => (Vec::new(), ""),
            Area::OpenMp | Area::Amd | Area::Checker => (compiler.flags(), &*self.toolchain_key),
            Area::Fortran => {
                Tools::set_up_with_flang()?;
                (compiler.fortran_flags(true), &*self.toolchain_key)
            }
        };
        let is_known = |flag: &&&str| program.area != Area::Fortran || **flag != "-foffload-lto";
        flags.extend(build.flags().iter().filter(is_known).map(OsString::from));
        if build.flags().contains(&"-g") && program.area != Area::Fortran {
            let texts = program.sources.iter().filter_map(|it| fs::read(it).ok());
            flags.extend(
                devicertl_toolkit::debug_flags(texts)
                    .iter()
                    .map(OsString::from),
            );
        }
        if !build.is_plain && program.area != Area::Instructions {
            flags.extend(["-Xoffload-linker", "--verify-passes"].map(OsString::from));
        }
        flags.extend((build == Build::REFERENCE).then(|| "-DREFERENCE".into()));
        flags.extend(build.is_plain.then(|| "-DPLAIN_CLANG".into()));
        flags.extend(program.flags.iter().map(OsString::from));
        if self.runtime.vendor() == Vendor::Amd {
            flags.extend(devicertl_toolkit::debug_mode_flags(&program.flags));
        }
        let inputs = program.sources.iter().chain(&program.headers);
        let inputs = inputs
            .map(|path| Ok((path, fs::read(path)?)))
            .collect::<Result<Vec<_>>>()?;
        let key = cache::key((
            toolchain,
            step.filter(|_| !toolchain.is_empty()),
            &flags,
            inputs,
        ));

        let variant = format!("{}-{}", build.name(), archs.join("-"));
        let folder = cache::newest(
            &self.folder.join(&program.name).join(variant),
            &key,
            |folder| self.link(program, build, archs, &flags, folder),
        )?;
        Ok(folder.join(EXECUTABLE))
    }

    /// Fails unless building `program` fails with the messages that it names.
    pub fn refuse(&self, program: &TestProgram, build: Build, archs: &[&str]) -> Result<()> {
        let Err(error) = self.compile(program, build, archs) else {
            bail!("it should not have linked");
        };
        let error = format!("{error:#}");
        // The first line is the command, which names the program's files.
        let (_, printed) = error.split_once('\n').unwrap_or_default();
        for text in &program.link_errors {
            ensure!(
                printed.contains(text),
                "the error does not say {text:?}: {error}"
            );
        }
        Ok(())
    }

    /// The command that builds `source` in `folder`, through the link step and with no `main`.
    pub(crate) fn command(&self, source: &Path, folder: &Path) -> Result<Command> {
        let arch = match self.runtime.vendor() {
            Vendor::Nvidia => DEFAULT_ARCH,
            Vendor::Amd => devicertl_toolkit::Simulator::AMD_CHIPS[0],
        };
        let compiler = Compiler::new(&self.tools, &self.runtime, &[arch])?;
        let language = Language::of([source]);
        if language == Language::Fortran {
            Tools::set_up_with_flang()?;
        }
        let mut command = self.clang(language);
        command
            .args(compiler.flags_for(language))
            .current_dir(folder);
        command.args([
            "-O2",
            "-w",
            Compiler::QUICK_HOST_LINK,
            "-Wl,--defsym=main=0",
            "-lm",
        ]);
        command.args(language.input(source));
        Ok(command)
    }

    /// clang, with a limit on the processor time of each tool that it starts.
    fn clang(&self, language: Language) -> Command {
        let mut command = Command::new("prlimit");
        command.arg(format!("--cpu={COMPILE_SECONDS}"));
        command.arg(
            self.tools
                .clang
                .program(language.offloading_driver(self.tools.clang.release())),
        );
        command
    }

    fn link(
        &self,
        program: &TestProgram,
        build: Build,
        archs: &[&str],
        flags: &[OsString],
        folder: &Path,
    ) -> Result<()> {
        let language = Language::of(&program.sources);
        let mut link = self.clang(language);
        // flang writes its modules where it runs.
        link.args(flags)
            .arg(Compiler::QUICK_HOST_LINK)
            .current_dir(folder);
        let mut members = Vec::new();
        for source in &program.sources {
            let object = folder
                .join(source.file_name().unwrap_or_default())
                .with_added_extension("o");
            if source.extension() == Some("ll".as_ref()) {
                self.embed_device_ir(source, build, archs, &object)?;
                link.arg(object);
            } else if program.archived.contains(source) {
                let mut clang = self.clang(Language::of([source]));
                output(
                    clang
                        .args(flags)
                        .arg("-c")
                        .arg(source)
                        .arg("-o")
                        .arg(&object),
                )?;
                members.push(object);
            } else {
                link.args(language.input(source));
            }
        }
        if !members.is_empty() {
            let archive = folder.join("libpart.a");
            output(
                self.tools
                    .llvm("llvm-ar")
                    .arg("rcs")
                    .arg(&archive)
                    .args(members),
            )?;
            link.arg(archive);
        }
        let executable = folder.join(EXECUTABLE);
        output(link.args(["-ldl", "-lm", "-o"]).arg(&executable))?;

        if program.area != Area::Instructions {
            let images = Binary::read(&executable)?
                .context("clang wrote no executable")?
                .images;
            for arch in archs {
                ensure!(
                    images.iter().any(|image| image.arch == *arch),
                    "it has no {arch} image"
                );
            }
        }
        Ok(())
    }

    /// Writes a host object that holds nothing but `source`, compiled for each of `archs`.
    fn embed_device_ir(
        &self,
        source: &Path,
        build: Build,
        archs: &[&str],
        object: &Path,
    ) -> Result<()> {
        let (folder, triple) = (object.with_file_name(""), self.runtime.vendor().triple());
        let mut package = self.tools.llvm(self.tools.clang.release().packager());
        for arch in archs {
            let image = format!("{arch}.o");
            self.compile_device_ir(source, build, arch, &folder.join(&image))?;
            package.arg(format!(
                "--image=file={image},triple={triple},arch={arch},kind=openmp"
            ));
        }
        output(package.args(["-o", "images"]).current_dir(&folder))?;
        let mut clang = self.clang(Language::C);
        clang.args([
            "-c",
            "-xc",
            "/dev/null",
            "-Xclang",
            "-fembed-offload-object=images",
            "-o",
        ]);
        output(clang.arg(object).current_dir(&folder)).map(drop)
    }

    /// Compiles IR as a front end other than clang would compile its device code.
    fn compile_device_ir(
        &self,
        source: &Path,
        build: Build,
        arch: &str,
        object: &Path,
    ) -> Result<()> {
        let vendor = self.runtime.vendor();
        let mut clang = self.clang(Language::C);
        clang
            .arg(format!("--target={}", vendor.triple()))
            .args(["-c", build.flags()[0]]);
        if vendor == Vendor::Nvidia {
            let mut cuda = OsString::from("--cuda-path=");
            cuda.push(self.tools.cuda.view(self.runtime.program())?);
            clang.arg(format!("-march={arch}")).arg(cuda);
        }
        if vendor == Vendor::Amd || build.is_bitcode() {
            clang.args(["-flto", "-nogpulib"]);
        } else {
            clang.args(["-Xclang", "-mlink-builtin-bitcode", "-Xclang"]);
            let folder = self.runtime.plain_folder(self.tools.clang.release())?;
            clang.arg(folder.join(Runtime::BITCODE));
        }
        let retargeted = object.with_added_extension("ll");
        if vendor == Vendor::Amd {
            std::fs::write(&retargeted, for_amd(&std::fs::read_to_string(source)?))?;
        }
        clang.arg(if vendor == Vendor::Amd {
            &retargeted
        } else {
            source
        });
        output(clang.arg("-o").arg(object)).map(drop)
    }
}

/// IR for NVIDIA as a front end writes it for AMD, whose kernels and locals differ.
fn for_amd(ir: &str) -> String {
    let line = |line: &str| match line.split_once(" = alloca ") {
        Some((name, ty)) => format!(
            "{name}.own = alloca {ty}, addrspace(5)\n\
             {name} = addrspacecast ptr addrspace(5) {name}.own to ptr\n"
        ),
        None if line.starts_with("target datalayout") => String::new(),
        None => format!("{line}\n"),
    };
    String::from_iter(ir.lines().map(line))
        .replace("ptx_kernel", "amdgpu_kernel")
        .replace(Vendor::Nvidia.triple(), Vendor::Amd.triple())
}
