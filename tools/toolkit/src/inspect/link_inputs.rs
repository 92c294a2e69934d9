//! The objects and libraries of a link step.

use crate::{Binary, Trailer, apt};
use anyhow::Result;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectKind, ObjectSymbol, ReadCache, ReadCacheRange};
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Those that the linker searches by itself, beside Debian's.
const SYSTEM_FOLDERS: [&str; 4] = [
    "/usr/lib64",
    "/usr/lib",
    "/usr/local/lib64",
    "/usr/local/lib",
];

/// The bytes of a file, or of one member of an archive.
type Part<'a> = ReadCacheRange<'a, File>;

/// The files that the linker will read. One that is unreadable is left for the linker to report.
pub struct LinkInputs {
    files: Vec<PathBuf>,
    /// The archives that `-Bstatic` chooses.
    pub static_choices: Vec<PathBuf>,
}

/// A host definition of a symbol.
pub enum Definition<'a> {
    /// In that shared library.
    Shared(&'a Path),
    /// In that object or static library.
    Static(&'a Path),
}

impl LinkInputs {
    /// Each of `libraries` is what follows a `-l`, and whether `-Bstatic` is in force for it.
    pub fn new(
        files: Vec<PathBuf>,
        libraries: impl IntoIterator<Item = (OsString, bool)>,
        folders: &[PathBuf],
    ) -> Self {
        let setting = std::env::var_os("LIBRARY_PATH").unwrap_or_default();
        let mut folders = folders.to_vec();
        folders.extend(std::env::split_paths(&setting));
        folders.push(Path::new("/").join(apt::library_folder()));
        folders.extend(SYSTEM_FOLDERS.map(PathBuf::from));
        let static_choices = Vec::new();
        let mut inputs = Self {
            files,
            static_choices,
        };
        for (name, is_static) in libraries {
            let file = find_library(&name, is_static, &folders);
            inputs
                .static_choices
                .extend(file.clone().filter(|_| is_static));
            inputs.files.extend(file);
        }
        inputs.files.retain(|file| file.is_file());
        inputs
    }

    /// The objects and archive members that bring device code to this step.
    pub fn device_objects(&self) -> Vec<Binary> {
        let mut objects = Vec::new();
        for file in &self.files {
            let _ = each_part(file, &mut |part| {
                let binary = Binary::parse(file, part)?;
                objects
                    .extend(binary.filter(|binary| binary.is_object && !binary.images.is_empty()));
                Ok(())
            });
        }
        objects
    }

    /// The shared libraries that keep their device IR.
    pub fn lenders(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().filter(|file| {
            let binary = Binary::read(file).ok().flatten();
            let mut images = (binary.iter().filter(|it| !it.is_object)).flat_map(|it| &it.images);
            images.any(|image| Trailer::kept_in(&image.bytes).is_some())
        })
    }

    /// The first file that defines `name` for the host.
    pub fn definition(&self, name: &str) -> Option<Definition<'_>> {
        self.files.iter().find_map(|path| {
            let mut found = None;
            let _ = each_part(path, &mut |part| {
                let file = object::File::parse(part)?;
                let mut symbols = file.dynamic_symbols().chain(file.symbols());
                if symbols.any(|symbol| {
                    symbol.is_global() && !symbol.is_undefined() && symbol.name() == Ok(name)
                }) {
                    found = Some(match file.kind() {
                        ObjectKind::Dynamic => Definition::Shared(path),
                        _ => Definition::Static(path),
                    });
                }
                Ok(())
            });
            found
        })
    }
}

fn find_library(name: &OsStr, is_static: bool, folders: &[PathBuf]) -> Option<PathBuf> {
    let file = |end: &str| OsString::from_iter(["lib".as_ref(), name, end.as_ref()]);
    let names = match name.as_bytes().strip_prefix(b":") {
        Some(exact) => vec![OsStr::from_bytes(exact).to_owned()],
        None if is_static => vec![file(".a")],
        None => vec![file(".so"), file(".a")],
    };
    let mut paths = folders
        .iter()
        .flat_map(|folder| names.iter().map(|name| folder.join(name)));
    paths.find(|path| path.is_file())
}

fn each_part(path: &Path, visit: &mut dyn FnMut(Part<'_>) -> Result<()>) -> Result<()> {
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    let data = ReadCache::new(file);
    let Ok(archive) = ArchiveFile::parse(&data) else {
        return visit(data.range(0, length));
    };
    for member in archive.members() {
        let member = member?;
        let (start, length) = member.file_range();
        // A member that is no ELF file, such as host bitcode, does not hide the others.
        let _ = match member.is_thin() {
            true => {
                let file = File::open(
                    path.with_file_name("")
                        .join(OsStr::from_bytes(member.name())),
                )?;
                visit(ReadCache::new(file).range(0, member.size()))
            }
            // A cache of its own, so that memory does not grow with the archive.
            false => visit(ReadCache::new(File::open(path)?).range(start, length)),
        };
    }
    Ok(())
}
