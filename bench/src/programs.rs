//! Building the contenders' programs. Each is `driver.c` linked with some of the kernels.

use crate::figures::{Build, Contender, Kernel, Size};
use crate::process::{Run, measure};
use anyhow::Result;
use devicertl_lower::Kernels;
use devicertl_toolkit::{Compiler, Language, Project, Runtime, Tools, Vendor, output};
use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Where `contender` has its program for `kernel`, below `folder`.
pub fn program(folder: &Path, contender: Contender, kernel: Kernel) -> PathBuf {
    let folder = folder.join(contender.to_string());
    match contender.build() {
        Some(_) => folder.join(kernel.to_string()),
        None => folder.join("kernels"),
    }
}

/// Makes `command`, which is one of the programs, run `kernel` with the same launch as the others.
pub fn set_launch(command: &mut Command, kernel: impl ToString, size: Size, runs: u32) {
    command
        .arg(kernel.to_string())
        .args([size.teams, size.per_thread, runs].map(|number| number.to_string()))
        .env("OMP_TARGET_OFFLOAD", "mandatory")
        .env("OMP_NUM_TEAMS", size.teams.to_string())
        .env_remove("OMP_TEAMS_THREAD_LIMIT")
        // libomptarget would otherwise give a short loop smaller blocks.
        .env(
            "LIBOMPTARGET_MIN_THREADS_FOR_LOW_TRIP_COUNT",
            Size::BLOCK.to_string(),
        )
        // Upstream takes memory from the heap for each resident thread.
        .env("LIBOMPTARGET_HEAP_SIZE", (1u64 << 30).to_string());
}

/// Whether `contender` is upstream and gets a wrong result from `run` once a team has several chunks.
///
/// It does for `nested`, where every thread then runs the whole of each later chunk. Comparing with
/// that would flatter this runtime, and take minutes.
pub fn upstream_is_wrong<T>(
    contender: Contender,
    run: impl FnOnce(Size) -> Result<T>,
) -> Result<bool> {
    if contender.is_ours() || contender.build().is_none() {
        return Ok(false);
    }
    match run(Size::TWO_CHUNKS) {
        Err(error) if error.to_string().contains("wrong result") => Ok(true),
        outcome => outcome.map(|_| false),
    }
}

/// Builds programs for some architectures into one folder.
pub struct Builder<'a> {
    pub tools: &'a Tools,
    pub sources: PathBuf,
    pub folder: PathBuf,
    project: &'a Project,
    archs: Vec<String>,
    ours: OnceCell<Runtime>,
    driver: PathBuf,
}

impl<'a> Builder<'a> {
    /// `archs` has the oldest first.
    pub fn new(
        project: &'a Project,
        tools: &'a Tools,
        archs: &[impl AsRef<str>],
        folder: &Path,
    ) -> Result<Self> {
        fs::create_dir_all(folder)?;
        let builder = Self {
            tools,
            sources: project.root().join("bench"),
            folder: folder.to_owned(),
            project,
            archs: archs.iter().map(|arch| arch.as_ref().to_owned()).collect(),
            ours: OnceCell::new(),
            driver: folder.join("driver.o"),
        };
        output(builder.host("driver.c", &builder.driver)?.arg("-c"))?;
        Ok(builder)
    }

    fn host(&self, source: &str, product: &Path) -> Result<Command> {
        create_parent(product)?;
        let mut clang = self.tools.llvm("clang");
        clang.args(["-O2", "-std=gnu23", "-fPIC", "-Wall", "-Werror", "-isystem"]);
        clang.arg(self.tools.cuda_root().join("include"));
        clang.arg(self.sources.join(source)).arg("-o").arg(product);
        Ok(clang)
    }

    fn runtime(&self, contender: Contender) -> Result<Runtime> {
        if !contender.is_ours() {
            return Runtime::upstream(self.tools);
        }
        if let Some(runtime) = self.ours.get() {
            return Ok(runtime.clone());
        }
        let runtime = self.project.runtime(Vendor::Nvidia)?;
        Ok(self.ours.get_or_init(|| runtime).clone())
    }

    /// Compiles the benchmark's OpenMP file `source`. The messages are those of `ptxas -v`.
    pub fn openmp(&self, contender: Contender, source: &str, product: &Path) -> Result<Run> {
        create_parent(product)?;
        let mut clang =
            Compiler::new(self.tools, &self.runtime(contender)?, &self.archs).command(Language::C);
        clang.args(["-O3", "-Xoffload-linker", "-v"]);
        match contender.build() {
            Some(Build::Lto) => clang.arg("-foffload-lto"),
            _ => clang.args(["-Xcuda-ptxas", "-v"]),
        };
        clang
            .arg(self.sources.join(source))
            .arg(&self.driver)
            .arg("-o")
            .arg(product);
        measure(&mut clang)
    }

    /// Compiles `kernel` alone.
    pub fn kernel(&self, contender: Contender, kernel: Kernel) -> Result<Run> {
        self.openmp(
            contender,
            &format!("kernels/{kernel}.c"),
            &program(&self.folder, contender, kernel),
        )
    }

    /// Builds the program of the CUDA or the Rust kernels, and returns the file with their PTX.
    pub fn hand_written(&self, contender: Contender) -> Result<PathBuf> {
        let product = program(&self.folder, contender, Kernel::Dot);
        let ptx = product.with_file_name("module.ptx");
        let mut clang = self.host("cuda/launch.c", &product)?;
        let arch = &self.archs[0];
        if contender == Contender::Rust {
            let kernels = Kernels::new(self.sources.join("rust")).arch(arch);
            fs::write(
                &ptx,
                kernels.build_dir(self.project.device_target()).compile()?,
            )?;
        } else {
            output(
                self.nvcc("cuda/kernels.cu", &ptx)
                    .args(["-ptx", "-arch", arch]),
            )?;
        }
        let folder = self.folder.join(contender.to_string());
        clang.current_dir(folder).arg("--embed-dir=.");
        output(clang.arg(&self.driver).arg("-ldl"))?;
        Ok(ptx)
    }

    pub fn cub(&self) -> Result<()> {
        let product = program(&self.folder, Contender::Cub, Kernel::Dot);
        create_parent(&product)?;
        let mut nvcc = self.nvcc("cuda/cub.cu", &product);
        for number in self.archs.iter().map(|arch| arch.trim_start_matches("sm_")) {
            nvcc.arg(format!("-gencode=arch=compute_{number},code=sm_{number}"));
        }
        // NVIDIA's wheels have `lib` where a toolkit has `lib64`.
        nvcc.arg("-L").arg(self.tools.cuda_root().join("lib"));
        output(nvcc.arg(&self.driver)).map(drop)
    }

    fn nvcc(&self, source: &str, product: &Path) -> Command {
        let mut nvcc = self.tools.cuda("nvcc");
        nvcc.args(["-O3", "-std=c++17"])
            .arg(self.sources.join(source))
            .arg("-o")
            .arg(product);
        nvcc
    }

    /// Builds `timer.c` as `library`.
    pub fn timer(&self, library: &Path) -> Result<()> {
        // An empty library of the driver's name gives the timer its dependency.
        let stand_in = self.folder.join("stand-in.so");
        let empty = [
            "-shared",
            "-xc",
            "/dev/null",
            "-Wl,-soname,libcuda.so.1",
            "-o",
        ];
        output(self.tools.llvm("clang").args(empty).arg(&stand_in))?;
        let mut clang = self.host("timer.c", library)?;
        output(
            clang
                .args(["-shared", "-Wl,--no-as-needed", "-ldl"])
                .arg(&stand_in),
        )?;
        Ok(fs::remove_file(stand_in)?)
    }
}

fn create_parent(file: &Path) -> Result<()> {
    Ok(file.parent().map_or(Ok(()), fs::create_dir_all)?)
}
