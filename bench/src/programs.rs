//! Building the contenders' programs. Each is one kernel's file linked with the harness.

use crate::figures::{Contender, Size};
use crate::kernels::{Kernel, files, read};
use anyhow::{Context, Result, anyhow};
use devicertl_lower::Kernels;
use devicertl_toolkit::{
    Compiler, Language, Project, Runtime, RuntimeKind, Tools, Vendor, cache, output,
};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

/// Where `contender` has its program for `kernel`, below `folder`.
pub fn program(folder: &Path, contender: Contender, kernel: &str) -> PathBuf {
    folder.join(contender.to_string()).join(kernel)
}

/// The module for `arch` that belongs to the hand-written `program`.
pub fn module(program: &Path, arch: &str) -> PathBuf {
    program.with_extension(format!("{arch}.cubin"))
}

/// Makes `command`, which starts `program`, run its kernel at each of `sizes`, which have the same teams.
pub fn set_work(
    command: &mut Command,
    program: &Path,
    contender: Contender,
    sizes: &[Size],
    runs: u32,
) {
    const LEAST_THREADS: &str = "LIBOMPTARGET_MIN_THREADS_FOR_LOW_TRIP_COUNT";
    let teams = sizes[0].teams;
    command.args([runs.to_string(), teams.to_string()]);
    command.args(sizes.iter().map(|size| size.per_thread.to_string()));
    command.env("BENCH_TWIN", program);
    command.env("OMP_TARGET_OFFLOAD", "mandatory");
    // libomptarget aborts after a fault, and its stack trace takes seconds.
    command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
    for setting in ["OMP_NUM_TEAMS", "OMP_TEAMS_THREAD_LIMIT", LEAST_THREADS] {
        command.env_remove(setting);
    }
    if sizes[0].is_forced && teams != Size::DEFAULT_TEAMS {
        // The default launch scaled down. A short loop would otherwise get smaller blocks.
        command.env("OMP_NUM_TEAMS", teams.to_string());
        command.env(LEAST_THREADS, Size::BLOCK.to_string());
    }
    if contender.is_upstream() {
        // It takes memory from the heap for each resident thread.
        command.env("LIBOMPTARGET_HEAP_SIZE", (1u64 << 30).to_string());
    }
}

/// Builds programs for some architectures into one folder.
///
/// Ours are built every time. The peers' are kept until their sources or the tools change.
pub struct Builder<'a> {
    pub tools: &'a Tools,
    pub folder: PathBuf,
    /// The release of `ptxas`.
    pub ptxas: String,
    project: &'a Project,
    archs: Vec<String>,
    harness: PathBuf,
    /// Changes with the harness, the tools and the architectures.
    key: String,
    ours: OnceLock<Result<Runtime>>,
    rust: OnceLock<Result<String>>,
}

impl<'a> Builder<'a> {
    /// `archs` has the oldest first.
    pub fn new(
        project: &'a Project,
        tools: &'a Tools,
        archs: &[impl AsRef<str>],
        folder: &Path,
    ) -> Result<Self> {
        let version = output(tools.cuda("ptxas").arg("--version"))?;
        let release = version.split_once("release ").map(|(_, rest)| rest);
        let release = release.and_then(|rest| rest.lines().next());
        let ptxas = release.context("ptxas did not name its release")?;
        let archs: Vec<_> = archs.iter().map(|arch| arch.as_ref().to_owned()).collect();
        let harness = project.root().join("bench/harness");
        let texts = files(&harness)?.into_iter().map(read);
        let clang = fs::metadata(tools.clang.program("clang"))?.modified()?;
        let recipes = include_str!("programs.rs");
        let texts = texts.collect::<Result<Vec<_>>>()?;
        Ok(Self {
            key: cache::key((texts, recipes, clang, ptxas, &archs)),
            tools,
            folder: folder.to_owned(),
            ptxas: ptxas.to_owned(),
            project,
            archs,
            harness,
            ours: OnceLock::new(),
            rust: OnceLock::new(),
        })
    }

    /// Builds the program of `contender` for `kernel`, and returns its path.
    pub fn build(&self, contender: Contender, kernel: &Kernel) -> Result<PathBuf> {
        let product = program(&self.folder, contender, &kernel.name);
        fs::create_dir_all(product.with_file_name(""))?;
        let kept = |part: &str, make: &dyn Fn(&Path) -> Result<()>| {
            let name = format!("{}-{part}-{}", kernel.name, kernel.fingerprint);
            let entry = self.cached(&name, |draft| make(&draft.join(&kernel.name)))?;
            copy_files(&entry, &product.with_file_name(""))
        };
        let host = |path: &Path| self.twin_host(kernel, path, &[]);
        match contender {
            Contender::Cc | Contender::Plain | Contender::PlainLto => {
                self.openmp(contender, kernel, &product)?
            }
            Contender::Fortran => self.fortran(kernel, &product)?,
            Contender::Upstream | Contender::UpstreamLto => {
                let part = cache::key((contender.to_string(), self.compiler(contender)?.flags()));
                kept(&part, &|path| self.openmp(contender, kernel, path))?;
            }
            Contender::Cuda => {
                kept("host", &host)?;
                kept("twin", &|path| self.cuda_modules(&kernel.twin, path))?;
            }
            Contender::Rust => {
                kept("host", &host)?;
                fs::write(product.with_extension("ptx"), self.rust_ptx()?)?;
                self.assemble(&product)?;
            }
            Contender::Cub => kept("cub", &|path| self.cub(kernel, path))?,
        }
        Ok(product)
    }

    /// Builds the timer's `libcuda.so` and its module `evict` in `folder`.
    pub fn timer(&self, folder: &Path) -> Result<()> {
        let entry = self.cached("timer", |draft| {
            // An empty library of the driver's name gives the timer its dependency.
            let stand_in = tempfile::NamedTempFile::new()?;
            let mut clang = self.tools.llvm("clang");
            clang.args(["-shared", "-xc", "/dev/null", "-Wl,-soname,libcuda.so.1"]);
            output(clang.arg("-o").arg(stand_in.path()))?;
            let mut clang = self.harness_compiler("timer.c", &draft.join("libcuda.so"));
            clang.args(["-shared", "-Wl,--no-as-needed", "-ldl"]);
            output(clang.arg(stand_in.path()))?;
            self.cuda_modules(&self.harness.join("evict.cu"), &draft.join("evict"))
        })?;
        fs::create_dir_all(folder)?;
        copy_files(&entry, folder)
    }

    /// The compiler of an OpenMP contender.
    pub fn compiler(&self, contender: Contender) -> Result<Compiler> {
        let vendor = Vendor::of(&self.archs[0]);
        let runtime = match contender {
            Contender::Upstream | Contender::UpstreamLto => {
                (self.project).runtime_of(RuntimeKind::Upstream, vendor, self.tools)?
            }
            _ => once(&self.ours, || self.project.runtime(vendor))?.clone(),
        };
        let compiler = Compiler::new(self.tools, &runtime, &self.archs)?;
        Ok(match contender {
            Contender::Cc | Contender::Fortran => compiler,
            _ => compiler.plain()?,
        })
    }

    fn cached(&self, name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let folder = self.project.products().join("bench-cache").join(&self.key);
        cache::entry_in(&folder, name, fill)
    }

    fn harness_compiler(&self, source: &str, product: &Path) -> Command {
        let mut clang = self.tools.llvm("clang");
        clang.args(["-O2", "-std=gnu23", "-fPIC", "-Wall", "-Werror", "-isystem"]);
        clang.arg(self.tools.cuda_root().join("include"));
        clang.arg(self.harness.join(source)).arg("-o").arg(product);
        clang
    }

    /// The objects of the harness, with `device` as its way to the device.
    fn harness_objects(&self, device: &str) -> Result<Vec<PathBuf>> {
        files(&self.cached(device, |draft| {
            ["harness.c", device].into_iter().try_for_each(|source| {
                let object = draft.join(source).with_extension("o");
                output(self.harness_compiler(source, &object).arg("-c")).map(drop)
            })
        })?)
    }

    fn openmp(&self, contender: Contender, kernel: &Kernel, product: &Path) -> Result<()> {
        let compiler = self.compiler(contender)?;
        let mut clang = compiler.command(Language::of(&kernel.sources));
        let has_lto = matches!(contender, Contender::PlainLto | Contender::UpstreamLto);
        clang.args(has_lto.then_some("-foffload-lto"));
        clang.args([Compiler::QUICK_HOST_LINK, "-O3", "-I"]);
        clang.arg(&self.harness).args(&kernel.sources);
        clang.args(self.harness_objects("openmp.c")?);
        output(clang.args(["-lm", "-o"]).arg(product)).map(drop)
    }

    /// The C file makes the input and checks the result.
    fn fortran(&self, kernel: &Kernel, product: &Path) -> Result<()> {
        let compiler = self.compiler(Contender::Fortran)?;
        let scratch = tempfile::tempdir()?;
        let object = scratch.path().join("run.o");
        let mut clang = compiler.command(Language::C);
        clang
            .args(["-O3", "-DFORTRAN", "-c", "-I"])
            .arg(&self.harness);
        output(clang.args(&kernel.sources).arg("-o").arg(&object))?;
        let mut flang = compiler.command(Language::Fortran);
        flang
            .args([Compiler::QUICK_HOST_LINK, "-O3", "-J"])
            .arg(scratch.path());
        flang.args(&kernel.fortran).arg(object);
        flang.args(self.harness_objects("openmp.c")?);
        output(flang.arg("-o").arg(product)).map(drop)
    }

    /// The kernel's file without OpenMP. The linker drops the function that the twin stands for.
    fn twin_host(&self, kernel: &Kernel, product: &Path, more: &[PathBuf]) -> Result<()> {
        let mut clang = self.tools.llvm("clang++");
        clang.args(["-O3", "-DTWIN", "-ffunction-sections", "-Wl,--gc-sections"]);
        clang.arg("-I").arg(&self.harness);
        clang.arg("-xc++").args(&kernel.sources).arg("-xnone");
        clang.args(self.harness_objects("twin.c")?).args(more);
        output(clang.args(["-ldl", "-o"]).arg(product)).map(drop)
    }

    fn nvcc(&self, source: &Path, product: &Path) -> Command {
        let mut nvcc = self.tools.cuda("nvcc");
        nvcc.args(["-O3", "-std=c++17"]).arg(source);
        nvcc.arg("-o").arg(product);
        nvcc
    }

    fn cuda_modules(&self, source: &Path, program: &Path) -> Result<()> {
        let mut nvcc = self.nvcc(source, &program.with_extension("ptx"));
        output(nvcc.args(["-ptx", "-arch", &self.archs[0]]))?;
        self.assemble(program)
    }

    /// Makes the modules of `program` from the PTX beside it.
    fn assemble(&self, program: &Path) -> Result<()> {
        self.archs.iter().try_for_each(|arch| {
            let mut ptxas = self.tools.cuda("ptxas");
            // With -lineinfo the module keeps its PTX, which the simulator runs.
            ptxas.args(["-lineinfo", "-arch", arch, "-o"]);
            ptxas.args([module(program, arch), program.with_extension("ptx")]);
            output(&mut ptxas).map(drop)
        })
    }

    fn rust_ptx(&self) -> Result<&String> {
        once(&self.rust, || {
            let kernels = Kernels::new(self.project.root().join("bench/rust"));
            let kernels = kernels.arch(&self.archs[0]);
            Ok(kernels.build_dir(self.project.device_target()).compile()?)
        })
    }

    fn cub(&self, kernel: &Kernel, product: &Path) -> Result<()> {
        let entry = self.cached("cub", |draft| {
            let mut nvcc = self.nvcc(&self.harness.join("cub.cu"), &draft.join("cub.o"));
            for number in self.archs.iter().map(|arch| arch.trim_start_matches("sm_")) {
                nvcc.arg(format!("-gencode=arch=compute_{number},code=sm_{number}"));
            }
            output(nvcc.args(["-c", "-Xcompiler=-fPIC"])).map(drop)
        })?;
        // NVIDIA's wheels have `lib` where a toolkit has `lib64`.
        let runtime = ["lib64", "lib"].map(|folder| self.tools.cuda_root().join(folder));
        let runtime = runtime.map(|folder| folder.join("libcudart_static.a"));
        let runtime = runtime.into_iter().find(|library| library.exists());
        let runtime = runtime.context("the CUDA toolkit lacks libcudart_static.a")?;
        self.twin_host(kernel, product, &[entry.join("cub.o"), runtime])
    }
}

fn once<T>(cell: &OnceLock<Result<T>>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    let made = cell.get_or_init(make).as_ref();
    made.map_err(|error| anyhow!("{error:#}"))
}

fn copy_files(from: &Path, to: &Path) -> Result<()> {
    // A copy made here could still be open in a child that another thread is starting, and a file
    // that is open for writing cannot be run.
    output(Command::new("cp").args(files(from)?).arg(to)).map(drop)
}
