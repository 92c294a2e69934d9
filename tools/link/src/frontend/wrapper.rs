//! Stands in for clang 19's `clang-linker-wrapper`, which optimizes device IR itself and runs no
//! device linker on it. This links the images first, and has the real program take those.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use devicertl_toolkit::{Binary, LinkInputs, Release, Vendor};

/// The device code of one architecture.
#[derive(Default)]
struct Parts {
    files: Vec<PathBuf>,
    /// Members of archives, which are linked only if something needs them.
    members: Vec<Vec<u8>>,
}

pub fn run(mut words: Vec<OsString>) -> Result<()> {
    let values = |start: &str| -> Vec<OsString> {
        let rests = words
            .iter()
            .filter_map(|it| it.as_bytes().strip_prefix(start.as_bytes()));
        rests
            .map(|rest| std::ffi::OsStr::from_bytes(rest).to_owned())
            .collect()
    };
    let real = values(Release::WRAPPER_OPTION)
        .pop()
        .context("clang runs this program; use `devicertl cc`")?;
    let mut options = values("--device-linker=");
    let triple = format!("{}=", Vendor::Nvidia.triple());
    for option in &mut options {
        let rest = option.as_bytes().strip_prefix(triple.as_bytes());
        *option = std::ffi::OsStr::from_bytes(rest.unwrap_or(option.as_bytes())).to_owned();
    }
    let cuda = words
        .iter()
        .filter(|it| it.as_bytes().starts_with(b"--cuda-path="));
    options.extend(cuda.cloned());

    let libraries = values("-l").into_iter().map(|name| (name, false));
    let folders: Vec<_> = values("-L").into_iter().map(PathBuf::from).collect();
    let files = words.iter().map(PathBuf::from).collect();
    let objects = LinkInputs::new(files, libraries, &folders).device_objects();

    let folder = tempfile::tempdir()?;
    words.retain(|word| {
        !word
            .as_bytes()
            .starts_with(Release::WRAPPER_OPTION.as_bytes())
    });
    for (arch, parts) in unpack(objects, folder.path())? {
        let image = link(&arch, parts, &options, folder.path())?;
        words.push(OsString::from_iter([
            "--override-image=openmp=".as_ref(),
            image.as_os_str(),
        ]));
    }
    let status = Command::new(real).args(words).status()?;
    ensure!(status.success(), "the host's link failed");
    Ok(())
}

fn unpack(objects: Vec<Binary>, folder: &Path) -> Result<BTreeMap<String, Parts>> {
    let (mut all, mut seen) = (BTreeMap::<_, Parts>::new(), BTreeSet::new());
    for (number, object) in objects.iter().enumerate() {
        let is_optional = object.path.extension() == Some("a".as_ref()) && !object.offloads;
        // A library may be named several times.
        for image in object
            .images
            .iter()
            .filter(|it| seen.insert((&object.path, &it.bytes)))
        {
            let parts = all.entry(image.arch.clone()).or_default();
            if is_optional {
                parts.members.push(image.bytes.clone());
                continue;
            }
            // The form in which later releases name such a file.
            let mut name = object.path.file_stem().unwrap_or_default().to_owned();
            name.push(format!("-nvptx64-{}-{number}.o", image.arch));
            std::fs::write(folder.join(&name), &image.bytes)?;
            parts.files.push(folder.join(name));
        }
    }
    Ok(all)
}

/// Runs the step for one architecture, and gives the image.
fn link(arch: &str, parts: Parts, options: &[OsString], folder: &Path) -> Result<PathBuf> {
    let [image, archive] = ["cubin", "a"].map(|end| folder.join(arch).with_extension(end));
    let mut members = ar::Builder::new(std::fs::File::create(&archive)?);
    for (number, bytes) in parts.members.iter().enumerate() {
        let header = ar::Header::new(format!("{number}.o").into(), bytes.len() as u64);
        members.append(&header, &bytes[..])?;
    }
    let mut step = Command::new(std::env::current_exe()?);
    step.arg0(Vendor::Nvidia.linker()).args(["-arch", arch]);
    step.args(options)
        .args(parts.files)
        .args((!parts.members.is_empty()).then_some(archive));
    ensure!(
        step.arg("-o").arg(&image).status()?.success(),
        "the device link failed"
    );
    Ok(image)
}
