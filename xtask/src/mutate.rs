//! `cargo xtask mutate`

mod sites;
mod switches;

use anyhow::{Result, ensure};
use devicertl_toolkit::{
    Device, Project, Simulation, Simulator, Tools, Vendor, map_in_parallel, step,
};
use ptx_tests::{Area, Build, Builder, Case, Finished, TestProgram, run_limited};
use sites::Site;
use std::collections::BTreeSet;
use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};
use switches::{Setting, Switchboard};

/// The simulator reports a stuck kernel itself, so this only ends a loop that keeps working.
const TIME_LIMIT: Duration = Duration::from_secs(120);
/// Each build has entry points that only it calls: the optimizer's, and our own worker loop.
const BUILDS: [Build; 4] = [
    Build::O2,
    Build::O2.plain(),
    Build::O0.plain(),
    Build::O3_LTO.plain(),
];
/// The one whose cache the simulator has, which is what shows a missing fence.
const AMD_CHIP: &str = "gfx942";

#[derive(clap::Args)]
pub struct Options {
    /// Remove only the sites whose FILE:LINE contains one of these
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Run only the programs whose names contain this
    #[arg(long, value_name = "FILTER")]
    program: Vec<String>,
    /// How many seeds a site must survive in each program
    #[arg(long, value_name = "N", default_value = "2")]
    seeds: NonZero<u64>,
    /// Print the sites and run nothing
    #[arg(long)]
    list: bool,
    /// How many programs to run at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
}

/// One case of one build of a program, with the sites that it reaches.
struct Witness {
    name: String,
    case: Case,
    executable: Arc<Switchboard>,
    reached: BTreeSet<usize>,
    cost: Duration,
}

struct Trials<'a> {
    options: &'a Options,
    vendor: Vendor,
    simulator: Simulator,
    builder: Builder,
}

fn passes(filters: &[String], name: &str) -> bool {
    filters.is_empty() || filters.iter().any(|filter| name.contains(filter))
}

fn show(site: &Site, verdict: &str) {
    println!("{:<34} {:<40} {verdict}", site.place(), site.text);
}

pub fn run(options: &Options) -> Result<()> {
    let project = crate::project();
    let sites = sites::find(project.root())?;
    let chosen = (0..sites.len()).filter(|&site| passes(&options.filters, &sites[site].place()));
    let chosen = Vec::from_iter(chosen);
    let count = chosen.len();
    ensure!(count > 0, "no such site is there; --list prints all");
    if options.list {
        chosen.iter().for_each(|&site| show(&sites[site], ""));
        return Ok(());
    }

    let copy = switches::copy_with_switches(&project, &sites)?;
    let mut left = 0;
    for vendor in Vendor::ALL {
        let mut own = chosen.clone();
        own.retain(|&site| sites[site].vendor == vendor);
        if !own.is_empty() {
            left += count_survivors(options, &copy, vendor, &sites, own)?;
        }
    }
    ensure!(
        left == 0,
        "the suite missed the removal of {left} of {count} sites"
    );
    println!("The suite noticed the removal of each of {count} sites.");
    Ok(())
}

/// Tries the sites with the numbers `alive` in a `copy` that has switches, and prints each verdict.
fn count_survivors(
    options: &Options,
    copy: &Project,
    vendor: Vendor,
    sites: &[Site],
    mut alive: Vec<usize>,
) -> Result<usize> {
    let (project, tools) = (crate::project(), Tools::set_up()?);
    let products = copy.root().join("target").join(vendor.triple());
    step("building the runtime with a switch at each site", || {
        copy.build_runtime(vendor, &products.join("runtime"))
    })?;
    let runtime = project.runtime(vendor)?.moved_to(products.join("runtime"));
    let trials = Trials {
        options,
        vendor,
        simulator: project.simulator_of(vendor)?,
        builder: Builder::new(&tools, &runtime, &products.join("tests"))?,
    };
    let areas: &[Area] = match vendor {
        Vendor::Nvidia => &[Area::OpenMp, Area::Rust],
        Vendor::Amd => &[Area::Amd],
    };
    let mut programs = Vec::new();
    for area in areas {
        programs.extend(area.programs(copy.root())?);
    }
    programs.retain(|it| it.link_errors.is_empty() && it.releases.contains(&tools.clang.release()));
    programs.retain(|it| passes(&options.program, &it.name));

    let mut reached = BTreeSet::new();
    for build in BUILDS {
        if alive.is_empty() {
            break;
        }
        let witnesses = trials.witnesses(&programs, build)?;
        reached.extend(witnesses.iter().flat_map(|it| it.reached.iter().copied()));
        let survivors = map_in_parallel(&alive, options.jobs, |&site| {
            let verdict = trials.try_site(site, &witnesses)?;
            verdict.iter().for_each(|text| show(&sites[site], text));
            Ok(verdict.is_none().then_some(site))
        });
        let survivors = survivors.into_iter().filter_map(Result::transpose);
        alive = survivors.collect::<Result<_>>()?;
    }
    for site in &alive {
        match reached.contains(site) {
            true => show(&sites[*site], "SURVIVED"),
            false => show(&sites[*site], "SURVIVED: no program reaches it"),
        }
    }
    Ok(alive.len())
}

impl Trials<'_> {
    /// The cases of `build`, cheapest first.
    fn witnesses(&self, programs: &[TestProgram], build: Build) -> Result<Vec<Witness>> {
        let programs = programs.iter().filter(|it| it.suits(build));
        let programs: Vec<_> = programs.collect();
        let doing = format!("finding the sites that programs reach at {}", build.name());
        let found = step(&doing, || {
            let cases = |program: &&TestProgram| self.cases(program, build);
            let found = map_in_parallel(&programs, self.options.jobs, cases);
            found.into_iter().collect::<Result<Vec<_>>>()
        })?;
        let mut witnesses: Vec<_> = found.into_iter().flatten().collect();
        witnesses.sort_by_key(|witness| witness.cost);
        Ok(witnesses)
    }

    fn cases(&self, program: &TestProgram, build: Build) -> Result<Vec<Witness>> {
        let arch = match self.vendor {
            Vendor::Nvidia => "sm_90",
            Vendor::Amd => AMD_CHIP,
        };
        let path = self.builder.compile(program, build, &[arch])?;
        let executable = Arc::new(Switchboard::new(std::fs::read(path)?));
        let scratch = tempfile::tempdir()?;
        let announcing = scratch.path().join("program");
        executable.write(&announcing, |_| Setting::Announce)?;
        let witness = |case: &Case| {
            let start = Instant::now();
            let finished = self.run(case, &announcing, Simulation::default())?;
            let name = [format!("{}/{}", program.name, build.name())];
            Ok(Witness {
                name: [&name, &case.arguments[..]].concat().join(" "),
                case: case.clone(),
                executable: executable.clone(),
                reached: match self.vendor {
                    Vendor::Nvidia => switches::announced(&finished.output)?,
                    Vendor::Amd => executable.sites(),
                },
                cost: start.elapsed(),
            })
        };
        let cases = match self.vendor {
            Vendor::Nvidia => Vec::from_iter(program.cases_of(build)),
            Vendor::Amd => Vec::from_iter(program.amd_cases(build)),
        };
        let passing = cases.iter().filter(|case| !case.must_fail());
        passing.map(witness).collect()
    }

    /// How the first case to fail without `site` did so, if any does.
    fn try_site(&self, site: usize, witnesses: &[Witness]) -> Result<Option<String>> {
        let scratch = tempfile::tempdir()?;
        let path = scratch.path().join("program");
        for seed in 1..=self.options.seeds.get() {
            for witness in witnesses.iter().filter(|it| it.reached.contains(&site)) {
                let (case, name) = (&witness.case, &witness.name);
                let run_with = |setting| {
                    let only_site = |other| {
                        if other == site {
                            setting
                        } else {
                            Setting::Keep
                        }
                    };
                    witness.executable.write(&path, only_site)?;
                    let simulation = Simulation {
                        check: true,
                        seed,
                        ..Simulation::default()
                    };
                    self.run(case, &path, simulation)
                };
                let mutant = run_with(Setting::Remove)?;
                let Err(failure) = case.judge(&mutant) else {
                    continue;
                };
                let intact = run_with(Setting::Keep)?;
                if case.judge(&intact).is_err() {
                    eprintln!("warning: {name} fails with seed {seed} and every site in place");
                    continue;
                }
                let cause = report_kind(&mutant).map_or(failure.to_string(), str::to_owned);
                return Ok(Some(format!("{name}, seed {seed}: {cause}")));
            }
        }
        Ok(None)
    }

    fn run(&self, case: &Case, executable: &Path, simulation: Simulation) -> Result<Finished> {
        let simulation = Simulation {
            chip: AMD_CHIP,
            ..simulation
        };
        let device = Device::Simulator(self.simulator.clone(), simulation);
        let mut command = device.command(executable)?;
        case.prepare(&mut command);
        run_limited(&mut command, TIME_LIMIT)
    }
}

fn report_kind(finished: &Finished) -> Option<&str> {
    let after = |simulator| finished.output.split_once(simulator);
    let (_, report) = after("ptxsim: ").or(after("amdsim: "))?;
    Some(report.split_once(" in kernel ")?.0)
}
