//! `cargo xtask bundle`

pub mod trial;

use crate::archive;
use anyhow::{Context, Result, ensure};
use devicertl_toolkit::{
    Binary, Program, Project, Tools, Vendor, cache, map_in_parallel, output, step,
};
use ptx_tests::{Area, Builder, Manifest};
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

const FOLDER: &str = "devicertl-bundle";
/// Parts of the C library that the driver and compute-sanitizer load, which must match the rest of it.
const LOADED_LATER: [&str; 5] = [
    "libdl.so.2",
    "libm.so.6",
    "libpthread.so.0",
    "librt.so.1",
    "libutil.so.1",
];
/// Libraries of this size are LLVM's and its dependencies. They are compressed once for all bundles.
const LARGE_LIBRARY_BYTES: u64 = 8 << 20;

#[derive(clap::Args)]
pub struct Options {
    /// Take only the programs whose names contain one of these; the benchmark's are `bench/KERNEL`
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// The GPUs to compile for. An image also serves later GPUs with the same first digits
    #[arg(long, value_delimiter = ',', default_value = "80,90")]
    sm: Vec<u32>,
}

pub fn run(options: &Options) -> Result<()> {
    let project = crate::project();
    let draft = tempfile::tempdir()?;
    let folder = draft.path().join(FOLDER);
    fill(&project, options, &folder)?;
    let path = project.products().join("bundle.tar.xz");
    let opening = set_large_libraries_aside(&folder)?;
    // The whole suite is worth the slowest level: its programs repeat each other.
    let level = if options.filters.is_empty() {
        "9e"
    } else {
        "3"
    };
    archive::pack_after(Some(&opening), &folder, &path, level)?;
    let bytes = path.metadata()?.len();
    println!("{} ({:.1} MB)", path.display(), bytes as f64 / 1e6);
    Ok(())
}

/// Moves the large libraries out of `folder`, into the opening of its archive.
fn set_large_libraries_aside(folder: &Path) -> Result<PathBuf> {
    let mut large = BTreeMap::new();
    for entry in fs::read_dir(folder.join("lib"))? {
        let entry = entry?;
        if entry.metadata()?.len() >= LARGE_LIBRARY_BYTES {
            large.insert(entry.file_name(), fs::read(entry.path())?);
            fs::remove_file(entry.path())?;
        }
    }
    let name = format!("bundle-libraries-{}", cache::key(&large));
    archive::opening(&cache::root()?, &name, "9", |parent| {
        let libraries = parent.join(FOLDER).join("lib");
        fs::create_dir_all(&libraries)?;
        for (name, bytes) in &large {
            fs::write(libraries.join(name), bytes)?;
        }
        Ok(parent.join(FOLDER))
    })
}

impl Options {
    fn takes(&self, name: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|word| name.contains(word))
    }
}

fn fill(project: &Project, options: &Options, folder: &Path) -> Result<()> {
    let tools = Tools::set_up_with_flang()?;
    fs::create_dir_all(folder)?;
    let mut manifest = Manifest {
        archs: options.sm.iter().map(|sm| format!("sm_{sm}")).collect(),
        programs: Vec::new(),
    };
    step("compiling the suite", || {
        add_suite(project, &tools, options, &mut manifest, folder)
    })?;
    fs::write(folder.join(Manifest::FILE), serde_json::to_vec(&manifest)?)?;

    output(
        project
            .cargo()
            .args(["build", "--package", "ptx-tests", "--bin", "run-suite"]),
    )?;
    let runner = project.target().join("debug/run-suite");
    output(
        tools
            .llvm("llvm-strip")
            .arg(runner)
            .arg("-o")
            .arg(folder.join("run-suite")),
    )?;
    let (bench, takes) = (folder.join("bench"), |kernel: &str| {
        options.takes(&format!("bench/{kernel}"))
    });
    devicertl_bench::pack(project, &tools, &manifest.archs, takes, &bench)?;
    ensure!(
        !manifest.programs.is_empty() || bench.exists(),
        "no program has such a name; `cargo xtask test --list` prints the suite's"
    );
    make_self_contained(&tools, folder)?;
    write_script(&folder.join("run"), include_str!("../assets/run"))
}

fn add_suite(
    project: &Project,
    tools: &Tools,
    options: &Options,
    manifest: &mut Manifest,
    folder: &Path,
) -> Result<()> {
    let builder = Builder::new(
        tools,
        &project.runtime(Vendor::Nvidia)?,
        &project.products().join("tests"),
    )?;
    let archs: Vec<_> = manifest.archs.iter().map(String::as_str).collect();
    let mut programs = Vec::new();
    for area in Area::ALL.into_iter().filter(|&area| area != Area::Amd) {
        programs.extend(area.programs(project.root())?);
    }
    let mut jobs = Vec::new();
    for program in programs.iter().filter(|program| {
        program.link_errors.is_empty() && program.releases.contains(&tools.clang.release())
    }) {
        // The link step gives the levels between these two the same machine code as the last.
        let ends = [program.builds.first(), program.builds.last()];
        let builds = program.builds_with(false).into_iter();
        for build in builds.filter(|build| build.is_plain || ends.contains(&Some(build))) {
            let cases: Vec<_> = program.hardware_cases(build).collect();
            let name = format!("{}/{}", program.name, build.name());
            if !cases.is_empty() && options.takes(&name) {
                jobs.push((program, build, folder.join(&name)));
                manifest.programs.push((name, cases));
            }
        }
    }
    let copies = map_in_parallel(&jobs, None, |(program, build, path)| {
        fs::create_dir_all(path.with_file_name(""))?;
        let executable = builder.compile(program, *build, &archs)?;
        // The device's debug information is in the image, which this leaves alone.
        output(tools.llvm("llvm-strip").arg(executable).arg("-o").arg(path)).map(drop)
    });
    copies.into_iter().collect()
}

/// Adds every library that the programs load, and puts a launcher in each program's place.
fn make_self_contained(tools: &Tools, folder: &Path) -> Result<()> {
    let mut libraries = BTreeMap::new();
    for path in executables(folder)? {
        let program = Program::read(&path)?;
        program.check_libraries()?;
        for library in &program.binaries()[1..] {
            libraries.insert(
                library.path.file_name().unwrap_or_default().to_owned(),
                library.path.clone(),
            );
        }
        fs::rename(&path, path.with_added_extension("elf"))?;
        let depth = path.strip_prefix(folder)?.components().count() - 1;
        write_script(
            &path,
            &include_str!("../assets/launcher").replace("@LIB@", &("../".repeat(depth) + "lib")),
        )?;
    }
    let libc = libraries
        .get(std::ffi::OsStr::new("libc.so.6"))
        .context("no program uses the C library")?
        .clone();
    libraries.extend(LOADED_LATER.map(|name| (name.into(), libc.with_file_name(name))));
    fs::create_dir(folder.join("lib"))?;
    for (name, path) in libraries {
        // libomptarget also opens it by this name, and must not get a second copy.
        if name.as_encoded_bytes().starts_with(b"libomp.so.") {
            symlink(&name, folder.join("lib/libomp.so"))?;
        }
        let copy = folder.join("lib").join(&name);
        if let Some(version) = name.to_string_lossy().strip_prefix("libicudata.so.") {
            write_empty_unicode_tables(tools, version, &copy)?;
        } else {
            fs::copy(&path, copy).with_context(|| format!("cannot copy {}", path.display()))?;
        }
    }
    Ok(())
}

/// ICU's tables would be a sixth of the bundle. They come with the libxml2 that LLVM links for
/// Windows manifests, and nothing here reads them.
fn write_empty_unicode_tables(tools: &Tools, version: &str, library: &Path) -> Result<()> {
    let source = tempfile::NamedTempFile::with_suffix(".c")?;
    fs::write(&source, format!("const char icudt{version}_dat[64];"))?;
    let mut clang = tools.llvm("clang");
    clang.args(["-shared", "-nostdlib", "-o"]).arg(library);
    output(clang.arg(source.path())).map(drop)
}

fn executables(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            found.extend(executables(&path)?);
        } else if path.extension().is_none() && Binary::read(&path)?.is_some() {
            found.push(path);
        }
    }
    Ok(found)
}

fn write_script(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text)?;
    Ok(fs::set_permissions(
        path,
        fs::Permissions::from_mode(0o755),
    )?)
}
