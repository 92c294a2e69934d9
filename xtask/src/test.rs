//! `cargo xtask test`

use anyhow::{Result, ensure};
use devicertl_lower::{Target, Toolchain};
use devicertl_toolkit::{Release, RuntimeKind, Tools, output};
use libtest_mimic::{Arguments, Trial};
use ptx_tests::trial;
use std::num::NonZero;
use std::sync::Mutex;

#[derive(clap::Args)]
pub struct Options {
    /// Run only the checks whose names contain one of these
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Leave out the checks whose names contain this
    #[arg(long, value_name = "FILTER")]
    skip: Vec<String>,
    /// Print the names and run nothing
    #[arg(long)]
    list: bool,
    /// How many checks to run at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    #[command(flatten)]
    pub suite: ptx_tests::Options,
}

pub fn run(options: &Options) -> Result<()> {
    let mut trials = Vec::new();
    let is_ours = options.suite.runtime == RuntimeKind::Devicertl
        && options.suite.clang == Release::default();
    if is_ours {
        trials.extend(cargo_trials());
        trials.push(task("bench/counts", "bench --gate"));
        trials.push(task("clang-19/sample", "test --clang 19 api_routines/O2/ printf_serial_and_parallel/O0 reduction_shapes/O3 refused_conditional passes/"));
        trials.push(task(
            "generated/fortran",
            "generate 1 --fortran --kernels 0..8 --no-reference",
        ));
        // This kernel spills many scalars around its calls.
        trials.push(task("generated/amd", "generate 115 --amd --kernels 1"));
        trials.push(trial("xtask/env", crate::env::trial));
        trials.push(task("generated/gcc", "generate 4..6 --gcc"));
    }
    trials.extend(ptx_tests::trials(&crate::project(), &options.suite)?);
    if is_ours {
        // Last, so that they do not wait for `cargo/test`.
        trials.push(with_cargo("archive/dist", crate::dist::trial));
        trials.push(with_cargo("archive/bundle", crate::bundle::trial::run));
    }

    let contains =
        |trial: &Trial, words: &[String]| words.iter().any(|word| trial.name().contains(word));
    trials.retain(|trial| options.filters.is_empty() || contains(trial, &options.filters));
    trials.retain(|trial| !contains(trial, &options.skip));
    ensure!(
        !trials.is_empty(),
        "no check has such a name; --list prints the names"
    );
    if !options.list {
        let tools = Tools::set_up()?;
        // Their package may upgrade the C library, which must not happen while checks run.
        if trials.iter().any(|trial| trial.name() == "cargo/test") {
            tools.set_up_sanitizers()?;
        }
    }
    let arguments = Arguments {
        list: options.list,
        test_threads: options.jobs.map(NonZero::get),
        ..Arguments::default()
    };
    let failed = libtest_mimic::run(&arguments, trials).num_failed;
    ensure!(failed == 0, "{failed} of the checks failed");
    Ok(())
}

/// Runs another task on one core, as a process whose output is shown only if it fails.
fn task(name: &str, arguments: &'static str) -> Trial {
    trial(name, move || {
        let mut xtask = std::process::Command::new(std::env::current_exe()?);
        output(xtask.args(arguments.split(' ')).arg("--jobs=1")).map(drop)
    })
}

fn cargo_trials() -> Vec<Trial> {
    vec![
        cargo("cargo/fmt", "fmt --all --check"),
        cargo("cargo/check", "check --workspace --all-targets"),
        cargo(
            "cargo/clippy",
            "clippy --workspace --all-targets --all-features -- -D warnings",
        ),
        cargo("cargo/clippy-default", "clippy -p devicertl -- -D warnings"),
        cargo("cargo/doc", "doc --workspace --no-deps --lib"),
        // This needs no turn at cargo, so no short check is left waiting for the long one below.
        trial("cargo/clippy-device", clippy_for_devices),
        cargo(
            "cargo/test",
            "test --workspace --all-features --no-fail-fast",
        ),
    ]
}

fn clippy_for_devices() -> Result<()> {
    let (project, rust) = (crate::project(), Toolchain::find()?);
    for target in Target::ALL {
        for features in ["", "openmp"] {
            let arguments = ["--features", features];
            rust.clippy(project.root(), target, &project.device_target(), &arguments)?;
        }
    }
    for kernels in [
        "bench/rust",
        "examples/c-calls-rust/fractal",
        "examples/rust/kernels",
        "ptx-tests/rust/kernels",
    ] {
        let folder = project.root().join(kernels);
        rust.clippy(
            &folder,
            Target::Nvptx,
            &project.device_target(),
            &["--all-features"],
        )?;
    }
    Ok(())
}

fn cargo(name: &str, arguments: &'static str) -> Trial {
    with_cargo(name, move || {
        let mut cargo = crate::project().cargo();
        cargo
            .arg("--quiet")
            .args(arguments.split(' '))
            .env("RUSTDOCFLAGS", "-D warnings");
        output(&mut cargo).map(drop)
    })
}

/// One such check runs at a time: cargo uses every core, and replaces programs that another runs.
fn with_cargo(name: &str, check: impl FnOnce() -> Result<()> + Send + 'static) -> Trial {
    trial(name, move || {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock();
        check()
    })
}
