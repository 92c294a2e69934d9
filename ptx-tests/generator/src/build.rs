//! The commands that build a generated program, and its expected results.

use crate::program::{Program, Recipe, Source};
use anyhow::{Context, Result, ensure};
use devicertl_toolkit::{Compiler, Language, Tools, apt, debug_flags, output, quote};
use ptx_tests::run_limited;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

/// For each step of a build, and for a run on the simulator.
pub const TIME_LIMIT: Duration = Duration::from_secs(120);
/// The stack trace of a crashed compiler or an aborted libomptarget would take seconds.
pub const NO_SYMBOLS: (&str, &str) = ("LLVM_DISABLE_SYMBOLIZATION", "1");
const NO_CRASH_REPORT: &str = "-fno-crash-diagnostics";
const GCC: [&str; 3] = ["gcc", "g++", "gfortran"];
pub const EXECUTABLE: &str = "program";

/// A way in which a program's objects are linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Build {
    Normal,
    /// With the link step's repairs and nothing optional.
    Reference,
    /// By plain clang, which knows none of the link step's options.
    Plain,
    /// The same with LLVM's runtime, whose own races would stop the checker.
    Upstream,
}

impl Build {
    fn link_options(self) -> &'static [&'static str] {
        match self {
            Self::Normal => &["--verify-passes"],
            // The simulator runs the PTX, so optimizing the machine code would only take time.
            Self::Reference => &["--reference", "--ptxas-arg=-O0"],
            Self::Plain | Self::Upstream => &[],
        }
    }
}

/// A program's files in a folder.
pub struct Sources<'a> {
    program: Program,
    folder: &'a Path,
}

impl<'a> Sources<'a> {
    pub fn write(recipe: &Recipe, folder: &'a Path) -> Result<Self> {
        let program = recipe.program();
        let sources = program.sources.iter().map(|it| (&*it.name, &it.text));
        for (name, text) in sources.chain(program.support.iter().map(|(name, text)| (*name, text)))
        {
            fs::write(folder.join(name), text)?;
        }
        Ok(Self { program, folder })
    }

    /// Writes the results of a run without OpenMP as the expected ones. They serve any of the kernels.
    pub fn write_expected(&self) -> Result<()> {
        let driver = self.driver(GCC);
        apt::provide(&[("gcc", "gcc"), (driver, driver)])?;
        let sanitizer = ["-fsanitize=undefined", "-fno-sanitize-recover"];
        let main = ["-DPRINT_EXPECTED", "-xc", "main.c", "-o", "serial"];
        succeed(self.gcc().args(sanitizer).args(main))?;
        let serial = self.folder.join("serial");
        fs::write(
            self.folder.join("expected.h"),
            output(&mut Command::new(&serial))?,
        )?;
        Ok(fs::remove_file(serial)?)
    }

    /// Builds the executable with GCC's OpenMP, for the host.
    pub fn build_for_host(&self) -> Result<()> {
        let flags = ["-fopenmp", "-foffload=disable", "-xc", "main.c"];
        succeed(self.gcc().args(flags).args(["-o", EXECUTABLE]))
    }

    /// Makes the objects and the shared libraries.
    pub fn compile(&self, compiler: &Compiler) -> Result<()> {
        succeed(
            Command::new("gcc")
                .args(["-c", "main.c"])
                .current_dir(self.folder),
        )?;
        self.program.sources.iter().try_for_each(|source| {
            let mut clang = self.clang(compiler);
            // `devicertl cc` adds this by itself.
            if source.is_library {
                clang.args(["-Xoffload-linker", "--keep-ir"]);
            }
            succeed(clang.args(compile_arguments(source)))
        })
    }

    /// Links what [`compile`](Self::compile) made.
    pub fn link(&self, compiler: &Compiler, build: Build) -> Result<()> {
        let libraries = self.program.sources.iter().filter(|it| it.is_library);
        // `devicertl cc` adds these by itself.
        let imports = libraries.map(|it| format!("--shared-library={}", product(it)));
        let mut clang = self.clang(compiler);
        for option in imports.chain(build.link_options().iter().map(|&it| it.to_owned())) {
            clang.args(["-Xoffload-linker", &option]);
        }
        succeed(clang.args(self.link_arguments()))
    }

    /// Whether clang's front end refuses the program or crashes on it even without offloading. That
    /// leaves no IR, so nothing after it can help.
    pub fn is_beyond_clang(&self, tools: &Tools) -> bool {
        let mut clang = tools.llvm(self.language().driver());
        clang.args(["-fopenmp", "-w"]);
        match self.is_fortran() {
            true => clang.args(["-fopenmp-version=51", "-fsyntax-only"]),
            false => clang.args(["-S", "-emit-llvm", NO_CRASH_REPORT]),
        };
        clang.args(self.program.sources.iter().map(|source| &source.name));
        succeed(clang.current_dir(self.folder)).is_err()
    }

    fn language(&self) -> Language {
        Language::of(self.program.sources.iter().map(|source| &source.name))
    }

    /// The one of the commands for C, C++ and Fortran that suits the program.
    fn driver(&self, commands: [&'static str; 3]) -> &'static str {
        commands[self.language() as usize]
    }

    fn is_fortran(&self) -> bool {
        self.language() == Language::Fortran
    }

    fn clang(&self, compiler: &Compiler) -> Command {
        let mut clang = compiler.command(self.language());
        clang.arg(Compiler::QUICK_HOST_LINK);
        clang.args((!self.is_fortran()).then_some(NO_CRASH_REPORT));
        clang.current_dir(self.folder);
        clang
    }

    fn gcc(&self) -> Command {
        let mut gcc = Command::new(self.driver(GCC));
        gcc.current_dir(self.folder).arg("-w");
        if self.is_fortran() {
            gcc.args(["-ffree-line-length-none", "-fcheck=bounds"]);
        }
        gcc.args(self.program.sources.iter().map(|source| &source.name));
        gcc
    }

    fn link_arguments(&self) -> Vec<String> {
        let level = self.program.sources[0].level.flags();
        let rest = ["main.o", "-lm", "-Wl,-rpath,$ORIGIN", "-o", EXECUTABLE];
        let mut arguments = Vec::from_iter(self.program.sources.iter().map(product));
        arguments.extend(level.iter().chain(&rest).map(|&it| it.to_owned()));
        arguments
    }
}

/// The name of the object or shared library that is made from `source`.
fn product(source: &Source) -> String {
    format!(
        "{}.{}",
        source.name,
        if source.is_library { "so" } else { "o" }
    )
}

fn compile_arguments(source: &Source) -> Vec<String> {
    let (level, product) = (source.level.flags(), product(source));
    let kind: &[_] = match source.is_library {
        true => &["-shared", "-fPIC"],
        false => &["-c"],
    };
    let debug = debug_flags(level.contains(&"-g").then_some(&source.text));
    let own: &[_] = match Language::of([&source.name]) {
        Language::Fortran => &["-fdo-concurrent-to-openmp=device"],
        // The host only launches the kernels.
        _ => &["-Xarch_host", "-O0"],
    };
    let arguments = [
        level,
        own,
        debug,
        kind,
        &["-w", &source.name, "-o", &product],
    ]
    .concat();
    arguments.into_iter().map(str::to_owned).collect()
}

fn succeed(command: &mut Command) -> Result<()> {
    let finished = run_limited(command.envs([NO_SYMBOLS]), TIME_LIMIT)?;
    let status = finished.status.context("it ran past its time limit")?;
    // A compiler's first message is the one that counts.
    let first_lines: Vec<_> = finished.output.lines().take(25).collect();
    ensure!(status.success(), "{} ({status})", first_lines.join("\n"));
    Ok(())
}

/// Leaves the program in `folder`, with a script `run.sh` that builds and runs it. The script
/// gives its arguments to the link.
pub fn save(recipe: &Recipe, folder: &Path) -> Result<()> {
    let _ = fs::remove_dir_all(folder);
    fs::create_dir_all(folder)?;
    let sources = Sources::write(recipe, folder)?;
    sources.write_expected()?;
    let command = format!(
        "devicertl {} --offload-arch={}",
        sources.driver(["cc", "c++", "fc"]),
        recipe.arch()
    );
    let mut script = String::from("set -e\ncd \"$(dirname \"$0\")\"\ngcc -c main.c\n");
    for source in &sources.program.sources {
        script += &format!("{command} {}\n", quote(compile_arguments(source)));
    }
    script += &format!("{command} {} \"$@\"\n", quote(sources.link_arguments()));
    script += &format!(
        "devicertl run --check --seed {} ./{EXECUTABLE}\n",
        recipe.seed
    );
    Ok(fs::write(folder.join("run.sh"), script)?)
}
