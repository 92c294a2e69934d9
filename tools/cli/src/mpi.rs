//! A module `mpi` for flang, where the installed one is gfortran's.
//!
//! It has what `mpif.h` has, and names the procedures as external ones. Those take their arguments alike
//! from both compilers, so the MPI library serves as it is.

use anyhow::{Context, Result};
use devicertl_toolkit::{Clang, cache, output};
use std::collections::BTreeSet;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

/// gfortran compresses its modules with gzip, and flang's are text.
const GZIP: [u8; 2] = [0x1f, 0x8b];

/// The folder of such a module, if the `include_folders` lead to gfortran's.
pub fn module_folder(clang: &Clang, include_folders: &[PathBuf]) -> Result<Option<PathBuf>> {
    let holding = |name: &str| include_folders.iter().find(|it| it.join(name).is_file());
    let (Some(modules), Some(headers)) = (holding("mpi.mod"), holding("mpif.h")) else {
        return Ok(None);
    };
    let mut start = [0; 2];
    fs::File::open(modules.join("mpi.mod"))?.read_exact(&mut start)?;
    if start != GZIP {
        return Ok(None);
    }
    let (headers, flang) = (std::path::absolute(headers)?, clang.program("flang"));
    let (for_fortran, for_c) = (texts(&headers, "mpif")?, texts(&headers, "mpi")?);
    let mut source = String::from("module mpi\ninclude 'mpif.h'\n");
    for name in functions(&for_c).difference(&names(&for_fortran)) {
        source += &format!("external :: {name}\n");
    }
    source += "end module\n";
    let name = format!("mpi-{}", cache::key((&source, &for_fortran, &flang)));
    let folder = cache::entry(&name, |folder| {
        fs::write(folder.join("mpi.f90"), &source)?;
        let mut command = Command::new(flang);
        command
            .args(["-fsyntax-only", "mpi.f90", "-I"])
            .arg(&headers);
        output(command.current_dir(folder)).map(drop)
    });
    folder
        .map(Some)
        .context("cannot make a module `mpi` for flang")
}

/// The headers in `folder` whose names have that `start`, in small letters.
fn texts(folder: &Path, start: &str) -> Result<String> {
    let mut paths = (fs::read_dir(folder)?.map(|it| Ok(it?.path()))).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with(start) && name.ends_with(".h")
    });
    paths.sort();
    let texts = paths
        .iter()
        .map(|path| Ok(String::from_utf8_lossy(&fs::read(path)?).to_lowercase()));
    texts.collect()
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn names(text: &str) -> BTreeSet<&str> {
    text.split(|it| !is_in_name(it)).collect()
}

/// The functions that C's headers declare with an error code as their result. Fortran has each as a subroutine.
fn functions(text: &str) -> BTreeSet<&str> {
    let starts = text
        .match_indices("int mpi_")
        .map(|(at, _)| &text[at + "int ".len()..]);
    let names = starts.filter_map(|rest| rest.split_once('('));
    names
        .map(|(name, _)| name)
        .filter(|name| name.chars().all(is_in_name))
        .collect()
}
