//! Finding the test programs and reading their directives.

use crate::{Build, Case, rust};
use anyhow::{Context, Result, bail, ensure};
use devicertl_toolkit::Release;
use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

/// A folder of `ptx-tests/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Area {
    /// OpenMP programs, which test the runtime.
    OpenMp,
    /// The same in Fortran.
    Fortran,
    /// OpenMP programs for what only AMD's back end or lockstep waves can get wrong.
    Amd,
    /// OpenMP programs with faults for the checker to find, and their corrected twins.
    Checker,
    /// Host programs that load PTX through the driver, which test the simulator.
    Instructions,
    /// Rust kernels with a host side on `cudarc`, which test the kernel API.
    Rust,
}

impl Area {
    /// Every area.
    pub const ALL: [Self; 6] = [
        Self::OpenMp,
        Self::Fortran,
        Self::Amd,
        Self::Checker,
        Self::Instructions,
        Self::Rust,
    ];

    /// The folder's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::OpenMp => "openmp",
            Self::Fortran => "fortran",
            Self::Amd => "amd",
            Self::Checker => "checker",
            Self::Instructions => "instructions",
            Self::Rust => "rust",
        }
    }

    /// Its programs in the checkout at `root`, by name.
    pub fn programs(self, root: &Path) -> Result<Vec<TestProgram>> {
        let folders = match self {
            Self::Rust => rust::FOLDERS.map(|folder| root.join(folder)).into(),
            _ => vec![root.join("ptx-tests").join(self.name())],
        };
        let listings = folders.iter().map(|folder| listing(folder));
        let entries = listings.collect::<Result<Vec<_>>>()?.concat();
        let programs = entries
            .iter()
            .filter(|path| path.is_dir() || is_source(path));
        programs.map(|path| TestProgram::read(path, self)).collect()
    }
}

/// One source file or one folder of them, and what must happen when it is built and run.
#[derive(Clone, Debug)]
pub struct TestProgram {
    /// Such as `openmp/team_geometry`.
    pub name: String,
    /// Which kind of program it is.
    pub area: Area,
    /// Its C and C++ files, and device code in `.ll` files.
    pub sources: Vec<PathBuf>,
    /// Those of `sources` that go into a static library.
    pub archived: Vec<PathBuf>,
    /// The headers that it may include: those beside its files and beside its folder.
    pub headers: Vec<PathBuf>,
    /// More arguments for clang.
    pub flags: Vec<String>,
    /// The builds that it is meant for.
    pub builds: Vec<Build>,
    /// Whether it is meant for the link step, and for plain clang.
    pub compilers: [bool; 2],
    /// The releases of clang that accept it.
    pub releases: RangeInclusive<Release>,
    /// The last release whose front end gets it right without the link step.
    pub plain_until: Release,
    /// Whether it is built for AMD GPUs too.
    pub portable: bool,
    /// The names of the builds that do not run on AMD.
    pub amd_skipped_builds: Vec<String>,
    /// If there are any, it must fail to build with a message that holds all of these.
    pub link_errors: Vec<String>,
    /// Its runs.
    pub cases: Vec<Case>,
}

impl TestProgram {
    /// A number that differs between programs and does not change when others are added.
    pub(crate) fn turn(&self) -> usize {
        self.name.bytes().map(usize::from).sum()
    }

    /// Its builds through the link step, the reference build among them, and, for an OpenMP program, one with plain clang, whose
    /// level differs between programs. With `only_plain`, all are plain clang's.
    pub fn builds_with(&self, only_plain: bool) -> Vec<Build> {
        let [suits_step, suits_plain] = self.compilers;
        let plain: Vec<_> = self
            .builds
            .iter()
            .filter(|_| suits_plain)
            .map(|build| build.plain())
            .collect();
        if only_plain || !suits_step {
            return plain;
        }
        let one = plain
            .get(self.turn() / 4 % self.builds.len())
            .filter(|_| self.area == Area::OpenMp);
        let mut builds = Vec::from_iter(self.builds.iter().chain(one).copied());
        // The step makes the same code of `O2` and `O3-lto`, so one of them can give way.
        if self.builds.len() > 2 && self.area == Area::OpenMp {
            builds.retain(|&build| build != Build::O2 || !self.builds.contains(&Build::O3_LTO));
            builds.insert(1, Build::REFERENCE);
        }
        builds
    }

    /// Reads the file or folder at `path`.
    pub fn read(path: &Path, area: Area) -> Result<Self> {
        let own = if path.is_dir() {
            listing(path)?
        } else {
            vec![path.to_owned()]
        };
        let folder = path.parent().context("a program must be in a folder")?;
        let mut beside = listing(folder)?;
        if area == Area::Amd {
            beside.extend(listing(&folder.with_file_name(Area::OpenMp.name()))?);
        }
        let headers = own
            .iter()
            .chain(&beside)
            .filter(|path| path.is_file() && !is_source(path));
        let mut program = Self {
            name: format!(
                "{}/{}",
                area.name(),
                path.file_stem().unwrap_or_default().display()
            ),
            area,
            sources: own.iter().filter(|path| is_source(path)).cloned().collect(),
            archived: Vec::new(),
            headers: headers.cloned().collect(),
            flags: Vec::new(),
            builds: match area {
                Area::Amd | Area::Instructions | Area::Rust => vec![Build::O2],
                // Its device code is the same at every level.
                Area::Fortran => vec![Build::O0, Build::REFERENCE, Build::O3_LTO],
                Area::OpenMp | Area::Checker => Build::ALL.to_vec(),
            },
            compilers: [true, !matches!(area, Area::Fortran | Area::Amd)],
            releases: Release::CLANG_19..=Release::CLANG_23,
            plain_until: Release::CLANG_23,
            portable: matches!(area, Area::OpenMp | Area::Fortran | Area::Amd),
            amd_skipped_builds: Vec::new(),
            link_errors: Vec::new(),
            cases: Vec::new(),
        };
        ensure!(
            !program.sources.is_empty(),
            "{} has no sources",
            path.display()
        );
        // What stands before the first RUN holds for every case.
        let mut common = Case::default();
        for source in program.sources.clone() {
            for (line, number) in fs::read_to_string(&source)?.lines().zip(1..) {
                program
                    .apply(line, &source, &mut common)
                    .with_context(|| format!("{}:{number}", source.display()))?;
            }
        }
        if program.cases.is_empty() {
            program.cases.push(common);
        }
        Ok(program)
    }

    fn apply(&mut self, line: &str, source: &Path, common: &mut Case) -> Result<()> {
        let comment = ["// ", "! "]
            .iter()
            .find_map(|it| line.trim_start().strip_prefix(it));
        let Some((name, value)) = comment.and_then(|comment| comment.split_once(':')) else {
            return Ok(());
        };
        let text = || {
            ensure!(!value.trim().is_empty(), "{name} needs a text to look for");
            Ok(value.trim().to_owned())
        };
        let words = value.split_whitespace().map(str::to_owned);
        let case = self.cases.last_mut().unwrap_or(&mut *common);
        match name {
            "RUN" => self.cases.push(Case {
                arguments: words.collect(),
                ..common.clone()
            }),
            "ENV" | "PLAIN-ENV" | "AMD-ENV" => {
                let environment = match name {
                    "ENV" => &mut case.environment,
                    "AMD-ENV" => &mut case.amd_environment,
                    _ => &mut case.plain_environment,
                };
                for word in words {
                    let (name, value) = word.split_once('=').context("ENV takes NAME=VALUE")?;
                    environment.push((name.to_owned(), value.to_owned()));
                }
            }
            "PRINTS" => case.prints.push(text()?),
            "STOPS" => case.stops.push(text()?),
            "PLAIN-STOPS" => case.plain_stops.push(text()?),
            "AMD-STOPS" => case.amd_stops.push(text()?),
            "AMD-SKIP" => case.amd_skip = Some(text()?),
            "PLAIN-AMD-SKIP" => case.plain_amd_skip = Some(text()?),
            "REPORTS" => case.reports.push(text()?),
            "RESIDENT" => case.resident = Some(value.trim().parse().map_err(anyhow::Error::msg)?),
            "DEVICES" => case.devices = Some(value.trim().parse()?),
            "AT-UNLOAD" => case.stops_at_unload = true,
            "NO-KERNEL" => case.stays_on_host = true,
            "LINK-ERROR" => self.link_errors.push(text()?),
            "AMD-SKIP-BUILDS" => self.amd_skipped_builds.extend(words),
            "FLAGS" => self.flags.extend(words),
            "ARCHIVE" => self.archived.push(source.to_owned()),
            "BUILDS" => {
                self.builds = words.map(|word| word.parse()).collect::<Result<_>>()?;
                ensure!(!self.builds.is_empty(), "BUILDS needs at least one build");
            }
            "COMPILER" => {
                self.compilers = ["cc", "plain"].map(|compiler| value.trim() == compiler);
                ensure!(self.compilers.contains(&true), "COMPILER takes cc or plain");
            }
            "SINCE" => self.releases = value.trim().parse()?..=*self.releases.end(),
            "UNTIL" => self.releases = *self.releases.start()..=value.trim().parse()?,
            "PLAIN-UNTIL" => self.plain_until = value.trim().parse()?,
            "TARGETS" => {
                ensure!(value.trim() == "nvptx", "TARGETS takes nvptx");
                self.portable = false;
            }
            "SAFETY" | "CONVERGENCE" => {}
            // A misspelt directive would quietly check nothing.
            _ if name.len() > 2
                && name
                    .bytes()
                    .all(|b| b.is_ascii_uppercase() || b"-_".contains(&b)) =>
            {
                bail!("unknown directive {name}")
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether it is meant for that `build`.
    pub fn suits(&self, build: Build) -> bool {
        let is_named = |own: &Build| build == *own || build == own.plain();
        self.compilers[usize::from(build.is_plain)] && self.builds.iter().any(is_named)
    }

    /// Its runs in that `build`.
    pub fn cases_of(&self, build: Build) -> impl Iterator<Item = Case> {
        self.cases.iter().cloned().map(move |mut case| {
            if build.is_plain {
                case.stops.append(&mut case.plain_stops);
                case.amd_skip = case.amd_skip.or(case.plain_amd_skip.take());
                case.environment.append(&mut case.plain_environment);
            }
            case
        })
    }

    /// Its runs in that `build` on the AMD simulator.
    pub fn amd_cases(&self, build: Build) -> impl Iterator<Item = Case> {
        let runs = !self.amd_skipped_builds.contains(&build.name());
        let cases = (self.cases_of(build)).filter(move |case| runs && case.amd_skip.is_none());
        cases.map(|mut case| {
            case.environment.append(&mut case.amd_environment);
            if !case.amd_stops.is_empty() {
                case.stops = std::mem::take(&mut case.amd_stops);
                case.prints.clear();
            }
            case
        })
    }

    /// The cases that mean something on a GPU, where a fault planted for the checker may hang.
    pub fn hardware_cases(&self, build: Build) -> impl Iterator<Item = Case> {
        let planted = |case: &Case| self.area == Area::Checker && !case.stops.is_empty();
        self.cases_of(build)
            .filter(move |case| case.reports.is_empty() && case.devices.is_none() && !planted(case))
            .map(|mut case| {
                if case.stops_at_unload {
                    case.prints.append(&mut case.stops);
                }
                case
            })
    }
}

fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        ["c", "cpp", "f90", "ll", "rs"]
            .iter()
            .any(|known| extension == *known)
    })
}

fn listing(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries =
        fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))?;
    let mut paths = entries
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<TestProgram> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("x.c");
        fs::write(&path, text)?;
        TestProgram::read(&path, Area::OpenMp)
    }

    #[test]
    fn lines_before_the_first_run_hold_for_every_case() {
        let text = "// ENV: A=1\r\n// RUN: one\r\n// STOPS: x: y\r\n// RUN:\r\n// ENV: B=2\r\n// BUILDS: O0";
        let program = read(text).unwrap();
        let [first, second] = &program.cases[..] else {
            panic!("{program:?}")
        };
        assert_eq!(
            (&first.arguments[..], &first.stops[..]),
            (&["one".into()][..], &["x: y".into()][..])
        );
        assert_eq!((first.environment.len(), second.environment.len()), (1, 2));
        assert!(second.arguments.is_empty() && second.stops.is_empty());
        assert_eq!(program.builds, [Build::O0]);
    }

    #[test]
    fn a_directive_that_would_check_nothing_is_refused() {
        for line in [
            "// PRINT: x",
            "// STOPS:",
            "// AMD-SKIP:",
            "// BUILDS: O1",
            "// BUILDS:",
            "// ENV: A",
            "// RESIDENT: all",
        ] {
            let error = read(&format!("\n{line}")).unwrap_err();
            assert!(error.to_string().ends_with("x.c:2"), "{line}: {error}");
        }
    }
}
