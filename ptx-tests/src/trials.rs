//! Which builds of which programs make up the suite.

use crate::passes::PassTest;
use crate::{Area, Build, Builder, TestProgram};
use anyhow::{Result, anyhow};
use devicertl_toolkit::records::StatsFile;
use devicertl_toolkit::{
    Device, DeviceKind, Project, Release, Residency, RunOptions, RuntimeKind, Simulation,
    Simulator, Tools, Vendor, compute_capability,
};
use libtest_mimic::Trial;
use std::path::Path;
use std::sync::{Arc, OnceLock};

const NVIDIA_ARCHS: [u32; 4] = [75, 80, 90, 100];
/// The simulator does not run this one, so programs are only linked for it: one in 18 by default.
const LINKED_AMD_ARCH: &str = "gfx1100";
const DEFAULT_SEEDS: u64 = 2;

/// How to run the suite.
#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct Options {
    /// Where kernels run
    #[arg(long, value_enum, default_value = "sim")]
    pub device: DeviceKind,
    /// The device runtime to link
    #[arg(long, value_enum, default_value_t)]
    pub runtime: RuntimeKind,
    /// Use plain clang with the bitcode library alone for every build [default: for one more build]
    #[arg(long)]
    pub plain: bool,
    /// The release of clang. Any but 22 is downloaded into the cache, with its own libomptarget
    #[arg(long, value_name = "N", default_value_t)]
    pub clang: Release,
    /// How many seeds to run each build with under the checker [default: 2; with upstream, 0]
    #[arg(long, value_name = "N")]
    pub seeds: Option<u64>,
    /// Make every build for each of these, such as 90 or 75,80,90,100 [default: most builds, each for one]
    #[arg(long, value_delimiter = ',')]
    pub sm: Vec<u32>,
    /// Run every build on both AMD chips, and link it for gfx1100 [default: one build on one chip]
    #[arg(long)]
    pub all_gfx: bool,
    /// Keep this many blocks resident in every run, or as many as an H100 holds [default: by seed]
    #[arg(long, value_name = "N|full")]
    pub resident: Option<Residency>,
}

/// What the trials share. Each part is made by the first trial that needs it.
struct Suite {
    project: Project,
    options: Options,
    nvidia: OnceLock<Result<Builder>>,
    amd: OnceLock<Result<Builder>>,
    device: OnceLock<Result<Device>>,
    amd_simulator: OnceLock<Result<Simulator>>,
}

/// A trial for each build of each program, named like `openmp/team_geometry/O2/sm_90`.
pub fn trials(project: &Project, options: &Options) -> Result<Vec<Trial>> {
    let suite = Arc::new(Suite {
        project: project.clone(),
        options: options.clone(),
        nvidia: OnceLock::new(),
        amd: OnceLock::new(),
        device: OnceLock::new(),
        amd_simulator: OnceLock::new(),
    });
    let chosen = match options.device {
        DeviceKind::Gpu => Vec::from_iter(compute_capability(&suite.device()?.arch())),
        DeviceKind::Sim => options.sm.clone(),
    };
    let (mut trials, release) = (Vec::new(), options.clang);
    // The other areas do not depend on the release.
    let is_tested = |area: &Area| match area {
        Area::OpenMp | Area::Checker => true,
        Area::Fortran => release.has_served_flang(),
        _ => release == Release::default(),
    };
    for area in Area::ALL.into_iter().filter(is_tested) {
        for program in area.programs(project.root())? {
            let program = Arc::new(program);
            let is_ours = options.runtime == RuntimeKind::Devicertl;
            let mut builds = program.builds_with(options.plain || !is_ours);
            builds.retain(|build| {
                !build.is_plain || (Release::CLANG_22..=program.plain_until).contains(&release)
            });
            if chosen.is_empty() && !options.all_gfx {
                thin_out(&mut builds, &program);
            }
            if !program.releases.contains(&release) {
                trials.push(trial(&program.name, || Ok(())).with_ignored_flag(true));
                continue;
            }
            if builds.is_empty() {
                continue;
            }
            for variant in variants(&program, &builds, &chosen, release) {
                let (suite, program) = (suite.clone(), program.clone());
                let name = format!(
                    "{}/{}/sm_{}",
                    program.name,
                    variant.build.name(),
                    variant.sm
                );
                trials.push(trial(name, move || suite.test(&program, variant)));
            }
            if program.portable && program.link_errors.is_empty() && release == Release::default() {
                let own = program.turn() % builds.len();
                let mut in_turn = builds[own..].iter().chain(&builds[..own]);
                let running = in_turn.find(|&&it| program.amd_cases(it).next().is_some());
                if !options.all_gfx {
                    builds = vec![*running.unwrap_or(&builds[own])];
                }
                let archs = amd_archs(&program, options.all_gfx || area == Area::Amd);
                let archs = archs.filter(|&arch| is_ours || arch != LINKED_AMD_ARCH);
                for (arch, build) in archs.flat_map(|it| builds.iter().map(move |&b| (it, b))) {
                    let (suite, program) = (suite.clone(), program.clone());
                    let name = format!("{}/{}/amdgcn-{arch}", program.name, build.name());
                    trials.push(trial(name, move || {
                        suite.test_on_amd(&program, build, arch)
                    }));
                }
            }
        }
    }
    if options.runtime == RuntimeKind::Devicertl && !options.plain {
        let tests = Arc::new(PassTest::all(project.root())?);
        for index in (0..tests.len()).filter(|&index| tests[index].release == release) {
            let (suite, tests) = (suite.clone(), tests.clone());
            trials.push(trial(format!("passes/{}", tests[index].pass), move || {
                tests[index].run(suite.builder(tests[index].vendor)?, &tests)
            }));
        }
    }
    Ok(trials)
}

/// To fit CI's time, programs take turns at the builds that differ least from their others.
fn thin_out(builds: &mut Vec<Build>, program: &TestProgram) {
    let turn = program.turn() / 7;
    let (other, kept) = match (program.area, turn % 8) {
        (Area::Fortran, 0 | 2 | 4 | 6) => (Build::O0, Some(Build::O0)),
        (Area::Fortran, _) => (Build::O0, Some(Build::REFERENCE)),
        (_, 0) => (Build::O2_DEBUG, Some(Build::O2_DEBUG)),
        (_, 1 | 5) => (Build::O2_DEBUG, Some(Build::REFERENCE)),
        _ => (Build::O2_DEBUG, None),
    };
    let pair = [Build::REFERENCE, other];
    if pair.iter().all(|it| builds.contains(it)) {
        builds.retain(|it| !pair.contains(it) || Some(*it) == kept);
        // A program that keeps one of those gives up its build with plain clang.
        builds.retain(|it| !it.is_plain || kept.is_none());
    }
}

/// The AMD architectures for `program`, which differ between programs unless `all` are asked for.
fn amd_archs(program: &TestProgram, all: bool) -> impl Iterator<Item = &'static str> {
    let (chips, turn) = (Simulator::AMD_CHIPS, program.turn());
    // Dividing first keeps the chip independent of the build, which also goes by the turn.
    let own = chips[turn / 5 % chips.len()];
    let linked = (all || turn.is_multiple_of(18)).then_some(LINKED_AMD_ARCH);
    (chips.into_iter().filter(move |&chip| all || chip == own)).chain(linked)
}

/// A trial that shows an error with all its causes.
pub fn trial(name: impl Into<String>, test: impl FnOnce() -> Result<()> + Send + 'static) -> Trial {
    Trial::test(name, || test().map_err(|error| format!("{error:#}").into()))
}

#[derive(Clone, Copy)]
struct Variant {
    build: Build,
    sm: u32,
}

/// Pairs builds with architectures. By default each build has one, and the pairing
/// differs between programs, so the suite as a whole meets every pair.
fn variants(
    program: &TestProgram,
    builds: &[Build],
    chosen: &[u32],
    release: Release,
) -> Vec<Variant> {
    if program.area == Area::Amd {
        return Vec::new();
    }
    // clang 19 is older than sm_100.
    let archs = &NVIDIA_ARCHS[..NVIDIA_ARCHS.len() - usize::from(release == Release::CLANG_19)];
    if chosen.is_empty() && program.area == Area::OpenMp {
        let variant = |(index, &build)| Variant {
            build,
            sm: archs[(index + program.turn()) % archs.len()],
        };
        return (0usize..).zip(builds).map(variant).collect();
    }
    let sms = if chosen.is_empty() { &[90] } else { chosen };
    let for_build = |&build| sms.iter().map(move |&sm| Variant { build, sm });
    builds.iter().flat_map(for_build).collect()
}

impl Suite {
    fn builder(&self, vendor: Vendor) -> Result<&Builder> {
        let cell = match vendor {
            Vendor::Nvidia => &self.nvidia,
            Vendor::Amd => &self.amd,
        };
        shared(cell, || {
            let tools = Tools::set_up()?;
            let (runtime, folder) = match self.options.runtime {
                RuntimeKind::Devicertl => (self.project.runtime(vendor)?, "tests"),
                kind => (
                    self.project.runtime_of(kind, vendor, &tools)?,
                    "tests-upstream",
                ),
            };
            // Another release's checks run beside these, and a builder deletes what is not its own.
            let folder = match self.options.clang {
                release if release == Release::default() => folder.to_owned(),
                release => format!("{folder}-{release}"),
            };
            Builder::new(&tools, &runtime, &self.project.products().join(folder))
        })
    }

    fn device(&self) -> Result<&Device> {
        let options = RunOptions {
            device: Some(self.options.device),
            resident: self.options.resident,
            ..RunOptions::default()
        };
        shared(&self.device, || options.device(|| self.project.simulator()))
    }

    /// Links `program` for `arch`, and runs it if the simulator has that chip.
    fn test_on_amd(&self, program: &TestProgram, build: Build, arch: &'static str) -> Result<()> {
        let executable = self
            .builder(Vendor::Amd)?
            .compile(program, build, &[arch])?;
        if arch == LINKED_AMD_ARCH || self.options.device == DeviceKind::Gpu {
            return Ok(());
        }
        let simulator = shared(&self.amd_simulator, || {
            self.project.simulator_of(Vendor::Amd)
        })?;
        let seeds = self.options.seeds.unwrap_or(DEFAULT_SEEDS);
        for case in program.amd_cases(build) {
            for seed in 0..=seeds {
                let simulation = Simulation {
                    chip: arch,
                    // Here this only makes libomptarget allocate exact sizes, for the bounds.
                    check: seed > 0,
                    seed: if seed == 0 {
                        0
                    } else {
                        build.number() * seeds + seed
                    },
                    resident: self
                        .options
                        .resident
                        .or(case.resident.filter(|_| seed == 0)),
                    devices: case.devices.unwrap_or(1),
                    ..Simulation::default()
                };
                case.run(
                    &executable,
                    &Device::Simulator(simulator.clone(), simulation),
                )?;
            }
        }
        Ok(())
    }

    fn test(&self, program: &TestProgram, Variant { build, sm }: Variant) -> Result<()> {
        let (builder, arch) = (self.builder(Vendor::Nvidia)?, format!("sm_{sm}"));
        if !program.link_errors.is_empty() {
            return builder.refuse(program, build, &[&arch]);
        }
        let executable = builder.compile(program, build, &[&arch])?;
        let device = self.device()?;
        let Device::Simulator(simulator, _) = device else {
            return program
                .hardware_cases(build)
                .try_for_each(|case| case.run(&executable, device));
        };
        let seeds = match (program.area, self.options.runtime) {
            (Area::Instructions, _) => 0,
            (_, RuntimeKind::Upstream) => self.options.seeds.unwrap_or(0),
            (_, RuntimeKind::Devicertl) => self.options.seeds.unwrap_or(DEFAULT_SEEDS),
        };
        for case in program.cases_of(build) {
            let run = |simulation| {
                case.run(
                    &executable,
                    &Device::Simulator(simulator.clone(), simulation),
                )
            };
            let base = Simulation {
                sm,
                resident: self.options.resident,
                devices: case.devices.unwrap_or(1),
                ..Simulation::default()
            };
            let stats = tempfile::NamedTempFile::new()?;
            let resident = base.resident.or(case.resident);
            run(Simulation {
                check: !case.reports.is_empty(),
                resident,
                stats: Some(stats.path().into()),
                ..base.clone()
            })?;
            if resident.is_none() && !case.must_fail() && blocks_share_heap(stats.path())? {
                run(Simulation {
                    resident: Some(Residency::Full),
                    ..base.clone()
                })?;
            }
            // Each build has seeds of its own.
            for seed in 1..=seeds {
                run(Simulation {
                    check: true,
                    seed: build.number() * seeds + seed,
                    ..base.clone()
                })?;
            }
        }
        Ok(())
    }
}

/// Whether a launch in the statistics at `path` would need more heap with more blocks resident.
fn blocks_share_heap(path: &Path) -> Result<bool> {
    let launches = StatsFile::read(path)?;
    Ok((launches.iter()).any(|launch| launch.heap_calls > 0 && launch.grid != [1; 3]))
}

fn shared<T>(cell: &OnceLock<Result<T>>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    let mut first = false;
    let made = cell.get_or_init(|| {
        first = true;
        make()
    });
    made.as_ref().map_err(|error| match first {
        true => anyhow!("{error:#}"),
        false => anyhow!("{error}, as an earlier test shows"),
    })
}
