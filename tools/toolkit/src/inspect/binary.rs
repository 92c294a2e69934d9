//! What a host ELF file says about offloading.

use crate::{Image, ImageKind, Kernel, Release};
use anyhow::{Context, Result, bail};
use object::read::elf::{Dyn, ElfFile64};
use object::{Endianness, Object, ObjectSection, ObjectSymbol, ReadCache, ReadRef, elf};
use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

/// How the names begin of the C functions that load a library or start a program.
const LOADERS: [&str; 6] = ["dlopen", "execl", "execv", "posix_spawn", "system", "popen"];

/// How the names begin of the entry points for data directives and device memory.
const DATA_ROUTINES: [&str; 2] = ["__tgt_target_data_", "omp_target_"];

/// An executable, a shared library or an object file.
#[derive(Clone, Debug)]
pub struct Binary {
    /// Where it is.
    pub path: PathBuf,
    /// Its device code.
    pub images: Vec<Image>,
    /// Whether it has target regions or device variables that expect an image.
    pub offloads: bool,
    /// Whether it has `requires unified_shared_memory`.
    pub needs_unified_memory: bool,
    /// The names of the kernels that its host code launches.
    pub kernels: Vec<String>,
    /// The major version of the first clang or flang that signed it.
    pub compiler: Option<u32>,
    /// Whether it is an object file that has yet to be linked.
    pub is_object: bool,
    /// A shared library's own name, whichever link led to it.
    pub soname: Option<String>,
    /// The symbols that the loader can find in it.
    pub exports: BTreeSet<String>,
    /// The shared libraries that it names.
    pub needed: Vec<String>,
    /// Whether it can load libraries or start programs that it does not name.
    pub loads_code: bool,
    /// Whether it has data directives, or calls the routines for device memory.
    pub moves_data: bool,
}

impl Binary {
    /// Reads the parts of `path` that matter. `None` if it is no ELF file, such as a script.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let read = || Self::parse(path, &ReadCache::new(File::open(path)?));
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    /// Reads `data`, which is the file at `path` or a member of it.
    pub fn parse<'a>(path: &Path, data: impl ReadRef<'a>) -> Result<Option<Self>> {
        if object::FileKind::parse(data).ok() != Some(object::FileKind::Elf64) {
            return Ok(None);
        }
        let file = ElfFile64::<Endianness, _>::parse(data)?;
        let mut images = Vec::new();
        for section in file.sections() {
            if section.name()?.starts_with(".llvm.offloading") {
                images.extend(Image::read_all(section.data()?)?);
            }
        }
        let entries = ["llvm_offload_entries", "omp_offloading_entries"];
        let offloads = entries
            .iter()
            .filter_map(|name| file.section_by_name(name))
            .any(|section| section.size() > 0);
        let imports_one_of = |starts: &[&str]| {
            let imports = file.dynamic_symbols().filter(ObjectSymbol::is_undefined);
            let mut names = imports.filter_map(|symbol| symbol.name().ok());
            names.any(|name| starts.iter().any(|start| name.starts_with(start)))
        };
        Ok(Some(Self {
            path: path.to_owned(),
            images,
            offloads,
            needs_unified_memory: needs_unified_memory(&file)?,
            kernels: kernels(&file)?,
            compiler: compiler(&file),
            is_object: file.kind() == object::ObjectKind::Relocatable,
            exports: (file.dynamic_symbols().filter(ObjectSymbol::is_definition))
                .filter_map(|symbol| Some(symbol.name().ok()?.to_owned()))
                .collect(),
            soname: dynamic_names(&file, elf::DT_SONAME)?.pop(),
            needed: dynamic_names(&file, elf::DT_NEEDED)?,
            loads_code: imports_one_of(&LOADERS),
            moves_data: imports_one_of(&DATA_ROUTINES),
        }))
    }

    /// Fails if it has device code from another `release` than the one that is to link it.
    pub fn check_compiler(&self, release: Release) -> Result<()> {
        match self.compiler.filter(|&own| own != release.number()) {
            Some(own) if !self.images.is_empty() => bail!(
                "{} was compiled by clang {own}, but this link is by clang {release}, whose device code \
                 differs. Compile it again with `devicertl cc`.",
                self.path.display(),
            ),
            _ => Ok(()),
        }
    }

    /// Whether its images hold the kernel of a target region.
    pub(crate) fn has_kernels(&self) -> Result<bool> {
        for image in &self.images {
            let has_kernels = match image.kind {
                ImageKind::Bitcode => self.offloads,
                ImageKind::Native => {
                    (image.symbols()?.iter()).any(|it| it.starts_with(Kernel::PREFIX))
                }
            };
            if has_kernels {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether this is the shared library `stem`, in any version.
    pub fn is_library(&self, stem: &str) -> bool {
        let name = self
            .soname
            .as_deref()
            .and_then(|name| name.split_once(".so"));
        // Python wheels rename the libraries that they carry: libgomp-a34b3233.so.1.
        name.is_some_and(|(name, _)| name.split('-').next() == Some(stem))
    }
}

/// An offload entry has 56 bytes, with its flags at 12. That of a `requires` has the clauses at 40.
fn needs_unified_memory<'a, R: ReadRef<'a>>(file: &ElfFile64<'a, Endianness, R>) -> Result<bool> {
    const REQUIRES: u8 = 0x10;
    const UNIFIED_SHARED_MEMORY: u8 = 8;
    let Some(section) = file.section_by_name("llvm_offload_entries") else {
        return Ok(false);
    };
    let mut entries = section.data()?.chunks_exact(56);
    Ok(entries.any(|entry| entry[12] & REQUIRES != 0 && entry[40] & UNIFIED_SHARED_MEMORY != 0))
}

fn kernels<'a, R: ReadRef<'a>>(file: &ElfFile64<'a, Endianness, R>) -> Result<Vec<String>> {
    let Some(section) = file.section_by_name(".llvm.rodata.offloading") else {
        return Ok(Vec::new());
    };
    let names = String::from_utf8_lossy(section.data()?);
    let kernels = names
        .split('\0')
        .filter(|name| name.starts_with(Kernel::PREFIX));
    Ok(kernels.map(str::to_owned).collect())
}

fn compiler<'a, R: ReadRef<'a>>(file: &ElfFile64<'a, Endianness, R>) -> Option<u32> {
    let comment = String::from_utf8_lossy(file.section_by_name(".comment")?.data().ok()?);
    Release::named_in(&comment)
}

/// The names in the dynamic section's entries of one `tag`.
fn dynamic_names<'a, R: ReadRef<'a>>(
    file: &ElfFile64<'a, Endianness, R>,
    tag: u32,
) -> Result<Vec<String>> {
    let (endian, sections) = (file.endian(), file.elf_section_table());
    let Some((entries, strings)) = sections.dynamic(endian, file.data())? else {
        return Ok(Vec::new());
    };
    let strings = sections.strings(endian, file.data(), strings)?;
    let names = entries
        .iter()
        .filter(|entry| entry.tag32(endian) == Some(tag))
        .filter_map(|entry| strings.get(entry.val32(endian)?).ok());
    Ok(names
        .map(|name| String::from_utf8_lossy(name).into_owned())
        .collect())
}
