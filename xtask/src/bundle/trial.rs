//! The check that a bundle needs nothing of the machine that made it.

use super::{Options, fill, write_script};
use anyhow::{Result, ensure};
use devicertl_toolkit::output;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

/// Runs a small bundle, moved, with neither clang nor Rust on the path and the simulator as driver.
pub fn run() -> Result<()> {
    let project = crate::project();
    let place = tempfile::TempDir::with_prefix("GPU machine ")?;
    let place = place.path();
    let filters = [
        "openmp/team_geometry/O3-lto",
        "instructions/warp",
        "kernel_in_ir/O3",
        "bench/triad",
    ]
    .map(String::from)
    .into();
    fill(
        &project,
        &Options {
            filters,
            sm: vec![80, 90],
        },
        &place.join("made"),
    )?;
    fs::rename(place.join("made"), place.join("bundle"))?;

    fs::create_dir(place.join("machine"))?;
    for tool in ["dirname", "mktemp", "rm"] {
        symlink(
            Path::new("/usr/bin").join(tool),
            place.join("machine").join(tool),
        )?;
    }
    symlink(
        project.simulator()?.library(),
        place.join("machine/libcuda.so.1"),
    )?;
    let run = |arguments: &str, settings: &[(&str, &str)]| {
        let mut command = Command::new(place.join("bundle/run"));
        command
            .args(arguments.split_whitespace())
            .current_dir(place)
            .env_clear()
            .envs(settings.iter().copied());
        output(
            command
                .env("PATH", place.join("machine"))
                .env("LD_LIBRARY_PATH", place.join("machine")),
        )
    };
    let refused = |arguments, settings, text: &str| match run(arguments, settings) {
        Ok(printed) => anyhow::bail!("./run {arguments} should have failed:\n{printed}"),
        Err(error) if error.to_string().contains(text) => Ok(()),
        Err(error) => Err(error.context(format!("./run {arguments} did not say {text:?}"))),
    };

    let printed = run("", &[])?;
    ensure!(printed.contains("passed, 0 failed, 0 not run"), "{printed}");
    let results: serde_json::Value =
        serde_json::from_slice(&fs::read(place.join("results.json"))?)?;
    let is_listed = |entry: &serde_json::Value| {
        entry["name"] == "openmp/team_geometry/O3-lto" && entry["verdict"] == "passed"
    };
    let programs = results["programs"].as_array();
    ensure!(
        programs.is_some_and(|all| all.iter().any(is_listed)),
        "{results}"
    );

    let log = place.join("loaded");
    run(
        "team_geometry",
        &[
            ("LD_DEBUG", "libs"),
            ("LD_DEBUG_OUTPUT", &log.to_string_lossy()),
        ],
    )?;
    check_only_own_libraries(place)?;

    run("bench", &[])?;
    let times = fs::read_to_string(place.join("times.json"))?;
    ensure!(times.matches("microseconds").count() >= 6, "{times}");
    refused("bench /cc --limit 0", &[], "it took over 0 s")?;
    refused(
        "bench --deadline 0",
        &[],
        "did not start before the deadline",
    )?;

    refused("team_geometry --limit 0", &[], "ran past its time limit")?;
    refused(
        "team_geometry --deadline 0",
        &[],
        "0 passed, 0 failed, 1 not run",
    )?;
    refused(
        "team_geometry",
        &[("PTXSIM_SM", "75")],
        "cargo xtask bundle --sm 75",
    )?;
    write_script(
        &place.join("machine/compute-sanitizer"),
        "#!/bin/sh\ntool=$2; shift 8; \"$@\" && [ $tool = memcheck ]",
    )?;
    run("team_geometry --sanitizer memcheck", &[])?;
    refused(
        "team_geometry --sanitizer racecheck",
        &[],
        "0 passed, 1 failed",
    )
}

/// Reads the loader's logs: once the bundle's loader has taken over, no library is the machine's.
fn check_only_own_libraries(place: &Path) -> Result<()> {
    let mut saw_offloading = false;
    for entry in fs::read_dir(place)? {
        let path = entry?.path();
        if path.file_stem() == Some("loaded".as_ref()) {
            let log = fs::read_to_string(path)?;
            let loaded = log
                .lines()
                .filter_map(|line| Some(Path::new(line.split_once("calling init: ")?.1)));
            for library in loaded.skip_while(|library| !library.starts_with(place)) {
                ensure!(
                    library.starts_with(place) || library.ends_with("libcuda.so"),
                    "it loaded {}",
                    library.display()
                );
                saw_offloading |= library.to_string_lossy().contains("libomptarget");
            }
        }
    }
    ensure!(
        saw_offloading,
        "the loader's log does not show libomptarget"
    );
    Ok(())
}
