//! Builds small kernel crates as a user would, in a folder whose name has a space and an accent.

use std::fs;
use std::path::{Path, PathBuf};

use devicertl_lower::{Kernels, Toolchain};

const HANDLER: &str = "devicertl::panic_handler!();";
const INDEXING: &str = "devicertl::kernel! { pub fn pick(from: &[u32], at: usize) { core::hint::black_box(from[at]); } }";

fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .canonicalize()
        .unwrap()
}

/// A crate with this source, saved with CRLF. Its profile is one that people use for profiling.
fn write_crate(name: &str, source: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("mes noyaux é")
        .join(name);
    fs::create_dir_all(folder.join("src")).unwrap();
    let manifest = format!(
        "[package]\nname = '{name}'\nedition = '2024'\n[features]\nextra = []\n\
         [dependencies]\ndevicertl = {{ path = {:?}, features = ['half'] }}\n\
         half = {{ version = '2', default-features = false }}\n[workspace]\n[profile.release]\ndebug = true\n",
        checkout()
    );
    fs::write(folder.join("Cargo.toml"), manifest.replace('\n', "\r\n")).unwrap();
    fs::write(
        folder.join("src/lib.rs"),
        format!("#![no_std]\r\n{source}\r\n"),
    )
    .unwrap();
    // The same versions as the checkout's, so that nothing is compiled again.
    fs::copy(checkout().join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    folder
}

fn kernels(name: &str, source: &str) -> Kernels {
    Kernels::new(write_crate(name, source)).build_dir(checkout().join("target/device"))
}

#[track_caller]
fn assert_refused(kernels: &Kernels, expected: &str) {
    let message = kernels.compile().expect_err("it was compiled").to_string();
    assert!(message.contains(expected), "{message}");
}

/// Compiles a file of `tests/kernels`.
fn sample(name: &str) -> Kernels {
    kernels(name, &sample_text(name))
}

fn sample_text(name: &str) -> String {
    fs::read_to_string(checkout().join(format!("tools/lower/tests/kernels/{name}.rs"))).unwrap()
}

/// Each comment `// LABEL: text` of a sample, with its line in the crate and the last kernel named.
fn expectations(name: &str, label: &str) -> Vec<(usize, String, String)> {
    let (text, mut kernel) = (sample_text(name), String::new());
    let found = text.lines().zip(2..).filter_map(|(line, number)| {
        if let Some((_, rest)) = line
            .split_once("pub fn ")
            .or(line.split_once("pub unsafe fn "))
        {
            kernel = rest.split('(').next()?.to_owned();
        }
        let (_, expected) = line.split_once(&format!("// {label}: "))?;
        Some((number, kernel.clone(), expected.to_owned()))
    });
    let found = Vec::from_iter(found);
    assert!(!found.is_empty());
    found
}

/// The build fails with exactly the faults that the sample's comments name. `LINE` is a comment's own.
fn assert_faults(name: &str) {
    let message = sample(name)
        .compile()
        .expect_err("it was compiled")
        .to_string();
    let expected = expectations(name, "REFUSED");
    for (line, _, fault) in &expected {
        let fault = fault.replace("LINE", &format!("src/lib.rs:{line}"));
        assert!(message.contains(&fault), "no {fault:?} in {message}");
    }
    assert_eq!(message.lines().count(), 1 + expected.len(), "{message}");
}

#[test]
fn collectives_that_threads_may_miss_are_refused_and_no_others() {
    assert_faults("divergent");
}

#[test]
fn what_a_gpu_cannot_run_is_refused_by_name() {
    assert_faults("impossible");
}

#[test]
fn recursion_is_refused_unless_it_is_promised_or_goes_away() {
    assert_faults("recursive");
}

#[test]
fn a_tile_that_may_be_made_twice_is_refused() {
    assert_faults("repeated");
}

#[test]
fn plain_rust_becomes_the_right_instructions() {
    let ptx = sample("instructions").arch("sm_90").compile().unwrap();
    for (label, is_wanted) in [("HAS", true), ("LACKS", false)] {
        for (_, kernel, texts) in expectations("instructions", label) {
            let (_, code) = ptx.split_once(&format!(".entry {kernel}(")).unwrap();
            let (code, _) = code.split_once("\n}\n").unwrap();
            for text in texts.split(" | ") {
                assert_eq!(code.contains(text), is_wanted, "{text} in {kernel}({code}");
            }
        }
    }
    assert!(!ptx.contains(".local"), "something needs a stack: {ptx}");
}

#[test]
fn a_barrier_between_two_branches_stays_one_barrier() {
    let source = "devicertl::shared! { static WORD: u32; }
        devicertl::kernel! { pub unsafe fn relay(out: *mut u32) {
            let mut has_written = false;
            if devicertl::thread::first() {
                unsafe { WORD.write(devicertl::thread::block_dim_x()) };
                has_written = true;
            }
            unsafe { devicertl::Team::new() }.sync();
            if !has_written {
                unsafe { out.write_volatile(WORD.read()) };
            }
        } }";
    let ptx = kernels("barrier", &format!("{HANDLER} {source}"))
        .compile()
        .unwrap();
    assert_eq!(ptx.matches("bar.sync").count(), 1, "{ptx}");
    assert!(
        ptx.contains("st.shared") && ptx.contains(".entry relay("),
        "{ptx}"
    );
    assert!(
        !ptx.contains(", debug"),
        "that would turn ptxas's optimiser off"
    );
}

#[test]
fn only_the_formatting_panic_handler_brings_formatting() {
    let plain = kernels("plain", &format!("{HANDLER} {INDEXING}"));
    assert!(!plain.compile().unwrap().contains("4core3fmt"));
    let formatted = kernels(
        "formatted",
        &format!("devicertl::panic_handler!(formatted); {INDEXING}"),
    );
    assert!(formatted.compile().unwrap().contains("4core3fmt"));
}

#[test]
fn the_architecture_and_the_features_are_the_chosen_ones() {
    let source = format!(
        "{HANDLER} devicertl::kernel! {{ #[cfg(feature = \"extra\")] fn extra() {{}} }}
         devicertl::kernel! {{ #[cfg(target_feature = \"sm_80\")] fn ampere() {{}} }}
         devicertl::kernel! {{ #[cfg(target_feature = \"sm_100\")] fn blackwell() {{}} }}"
    );
    let kernels = kernels("options", &source);
    assert_refused(&kernels, "the crate has no kernel");
    let kernels = kernels.feature("extra");
    for (arch, version, entries) in [
        ("sm_70", "7.3", 1),
        ("sm_90", "8.0", 2),
        ("sm_90a", "8.0", 2),
    ] {
        let ptx = kernels.clone().arch(arch).compile().unwrap();
        assert!(
            ptx.contains(&format!(".version {version}\n.target {arch}")),
            "{ptx}"
        );
        assert_eq!(ptx.matches(".entry").count(), entries, "{ptx}");
    }
    assert_refused(
        &kernels.arch("sm_60"),
        "unknown architecture `sm_60`; choose one of sm_70,",
    );
}

#[test]
fn what_is_missing_is_named() {
    assert_refused(
        &kernels("no_handler", INDEXING),
        "add `devicertl::panic_handler!();`",
    );
    let source =
        "unsafe extern \"C\" { safe fn getpid(); } devicertl::kernel! { fn ask() { getpid() } }";
    assert_refused(&kernels("undefined", source), "`getpid` is undefined");
    assert_refused(
        &Kernels::new(checkout().join("docs")),
        "docs holds no Cargo.toml",
    );
}

#[test]
fn a_build_that_skips_the_lowering_says_so() {
    let output = Toolchain::find()
        .unwrap()
        .cargo()
        .args([
            "check",
            "-Zbuild-std=core",
            "--target=nvptx64-nvidia-cuda",
            "--target-dir",
        ])
        .arg(checkout().join("target/device"))
        .current_dir(write_crate("bypass", INDEXING))
        .env("RUSTC_BOOTSTRAP", "1")
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stderr);
    let first_error = printed.lines().find(|line| line.starts_with("error"));
    assert!(
        first_error.is_some_and(|line| line.contains("build this crate with `devicertl build`")),
        "{printed}"
    );
}
