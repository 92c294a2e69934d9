//! Random OpenMP programs that are valid and check themselves.
//!
//! A kernel's results do not depend on how many teams and threads run it. The same source without
//! OpenMP therefore gives the expected results, and GCC's OpenMP on the host confirms that the
//! program is valid. `docs/testing.md` describes the command.

mod arithmetic;
mod build;
mod check;
mod dice;
mod failure;
mod features;
mod files;
mod flow;
mod fortran;
mod helpers;
mod identity;
mod kernel;
mod loops;
mod pointers;
mod program;
mod reduce;
mod routes;
mod scope;
mod serial;
mod team;
mod tuned;
mod unit;
mod variables;

use anyhow::{Context, Result, ensure};
use build::Build;
use check::Checker;
use devicertl_toolkit::{Compiler, Project, RuntimeKind, Tools, Vendor, map_in_parallel};
use failure::{Failure, Stage};
use features::Feature;
use program::{Level, Recipe};
use std::num::NonZero;
use std::ops::Range;

/// The options of `cargo xtask generate`.
#[derive(clap::Args)]
pub struct Options {
    /// The seeds, one for each program: a number, or a range such as 0..100
    #[arg(value_parser = range)]
    seeds: Range<u64>,
    /// The kernels of each program, in the same form
    #[arg(long, value_parser = range, default_value = "0..20")]
    kernels: Range<u64>,
    /// Compile every file at this level [default: the seed chooses for each]
    #[arg(long)]
    level: Option<Level>,
    /// Leave out these families of constructs
    #[arg(long, value_delimiter = ',', value_name = "FEATURE")]
    without: Vec<Feature>,
    /// Do not link and run each program a second time with the link step's --reference
    #[arg(long)]
    no_reference: bool,
    /// Build with plain clang and the library alone
    #[arg(long)]
    plain: bool,
    /// With --plain, the device runtime to link
    #[arg(long, value_enum, default_value_t, requires = "plain")]
    runtime: RuntimeKind,
    /// Write the kernels in Fortran
    #[arg(long, conflicts_with_all = ["plain", "without"])]
    fortran: bool,
    /// Build for gfx90a or gfx942, and run on the AMD simulator
    #[arg(long, conflicts_with = "gcc")]
    amd: bool,
    /// Run the programs with GCC on the host instead, to test the generator
    #[arg(long, conflicts_with_all = ["plain", "level"])]
    gcc: bool,
    /// Make each failing kernel small before it is saved, which takes some dozen builds
    #[arg(long)]
    reduce: bool,
    /// Only save the programs
    #[arg(long, conflicts_with_all = ["plain", "gcc", "reduce"])]
    write: bool,
    /// How many programs to try at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
}

fn range(text: &str) -> Result<Range<u64>> {
    let range = match text.split_once("..") {
        Some((start, end)) => start.parse()?..end.parse()?,
        None => text.parse()?..text.parse::<u64>()?.saturating_add(1),
    };
    ensure!(!range.is_empty(), "the range is empty");
    ensure!(
        range.end - range.start <= 1_000_000,
        "the range has over a million numbers"
    );
    Ok(range)
}

/// Tries the programs, and saves each kernel that fails in a folder of its own.
pub fn run(project: &Project, options: &Options) -> Result<()> {
    let kernels = Vec::from_iter(options.kernels.clone().map(|number| number as usize));
    let mut without = options.without.clone();
    without.extend(options.gcc.then_some(Feature::BeyondGcc));
    // Only the link step takes device code from shared libraries, and only for NVIDIA.
    let vendor = if options.amd {
        Vendor::Amd
    } else {
        Vendor::Nvidia
    };
    without.extend((options.plain || options.amd).then_some(Feature::Libraries));
    let recipes = Vec::from_iter(options.seeds.clone().map(|seed| Recipe {
        seed,
        vendor,
        is_fortran: options.fortran,
        kernels: kernels.clone(),
        level: options.level,
        without: without.clone(),
        forced: Default::default(),
    }));
    if options.write {
        return recipes.iter().try_for_each(|recipe| {
            let folder = project
                .products()
                .join(format!("generated/{}", recipe.seed));
            println!("{}", folder.display());
            build::save(recipe, &folder)
        });
    }
    let tools = match options.fortran {
        true => Tools::set_up_with_flang()?,
        false => Tools::set_up()?,
    };
    let runtime = project.runtime_of(options.runtime, vendor, &tools)?;
    let compiler = |arch: &str| {
        let compiler = Compiler::new(&tools, &runtime, &[arch])?;
        if options.plain {
            compiler.plain()
        } else {
            Ok(compiler)
        }
    };
    let checker = match options.gcc {
        true => Checker::Gcc,
        false => Checker::Device {
            tools: &tools,
            compiler: &compiler,
            simulator: project.simulator_of(vendor)?,
            builds: match (options.plain, options.no_reference) {
                (true, _) if options.runtime == RuntimeKind::Upstream => &[Build::Upstream],
                (true, _) => &[Build::Plain],
                (_, true) => &[Build::Normal],
                _ => &[Build::Normal, Build::Reference],
            },
        },
    };
    let outcomes = map_in_parallel(&recipes, options.jobs, |recipe| {
        let seed = recipe.seed;
        let outcome = checker
            .failures(recipe)
            .with_context(|| format!("seed {seed}"))?;
        let (left_out, failures): (Vec<_>, Vec<_>) = outcome
            .into_iter()
            .partition(|it| it.stage == Stage::BeyondClang);
        for kernel in left_out.iter().flat_map(|it| &it.kernels) {
            println!("seed {seed}: clang cannot compile kernel {kernel} even for the host");
        }
        let tried = recipe.kernels.len() - left_out.len();
        for failure in &failures {
            report(project, &checker, recipe, failure, options.reduce)?;
        }
        println!("seed {seed}: {} of {tried} kernels failed", failures.len());
        Ok((tried, failures.len()))
    });
    let (tried, failed): (Vec<_>, Vec<_>) = outcomes.into_iter().collect::<Result<_>>()?;
    let [tried, failed] = [tried, failed].map(|counts| counts.into_iter().sum::<usize>());
    let left_out = recipes.len() * kernels.len() - tried;
    println!(
        "{} kernels passed, {failed} failed, {left_out} were left out",
        tried - failed
    );
    ensure!(failed == 0 && tried > 0, "not every kernel passed");
    Ok(())
}

fn report(
    project: &Project,
    checker: &Checker<'_>,
    whole: &Recipe,
    failure: &Failure,
    reduces: bool,
) -> Result<()> {
    let mut failure = failure.clone();
    let mut recipe = Recipe {
        kernels: failure.kernels.clone(),
        ..whole.clone()
    };
    let folder = project
        .products()
        .join(format!("generated/{}-{}", recipe.seed, recipe.kernels[0]));
    if reduces {
        let mut fails_alike = |candidate: &Recipe| {
            let failures = checker.failures(candidate)?;
            let alike = failures.into_iter().find(|it| it.is_like(&failure));
            Ok(alike.map(|alike| failure = alike).is_some())
        };
        // A kernel may fail only beside the others.
        recipe = match fails_alike(&recipe)? {
            true => reduce::reduce(&recipe, fails_alike)?,
            false => whole.clone(),
        };
    }
    build::save(&recipe, &folder)?;
    let verdict = match checker.builds() {
        [_] => String::new(),
        _ => format!("{}: ", failure.verdict()),
    };
    std::fs::write(
        folder.join("failure.txt"),
        format!("{verdict}{}", failure.message),
    )?;
    let doubt = match Checker::Gcc.failures(&recipe)?.is_empty() {
        true => "",
        false => " (GCC fails too, so the program may be invalid)",
    };
    println!("{}: {verdict}{}{doubt}", folder.display(), failure.cause());
    Ok(())
}
