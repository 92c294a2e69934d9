//! The objects and archives of a link.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use devicertl_llvm::{Context, Linkage, Module};
use devicertl_toolkit::Trailer;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSymbol};

use crate::imports::{Refusals, SharedLibrary};
use crate::ir::code::Foreign;
use crate::ir::names;
use crate::ir::runtime::Runtime;
use crate::options::Options;
use crate::{fault, frontend};

struct Bitcode {
    origin: String,
    bytes: Vec<u8>,
}

/// Everything that is to be linked.
#[derive(Default)]
pub struct Inputs {
    objects: Vec<Bitcode>,
    /// Members of archives, which are linked only if they define something that is missing.
    members: Vec<Bitcode>,
    libraries: Vec<SharedLibrary>,
    pub foreign: Foreign,
    /// Filled in by [`link`](Self::link).
    pub refusals: Refusals,
}

impl Inputs {
    pub fn read(options: &Options) -> Result<Self> {
        let mut paths = options.files.clone();
        for name in &options.libraries {
            let parts = [OsStr::new("lib"), name, OsStr::new(".a")];
            paths.push(options.find(OsString::from_iter(parts))?);
        }
        let mut inputs = Self::default();
        for path in &paths {
            inputs
                .add(path)
                .with_context(|| format!("in {}", origin(path)))?;
        }
        for path in &options.shared_libraries {
            let library = SharedLibrary::read(path, &options.arch);
            (inputs.libraries).extend(library.with_context(|| format!("in {}", path.display()))?);
        }
        Ok(inputs)
    }

    fn add(&mut self, path: &Path) -> Result<()> {
        let (origin, bytes) = (origin(path), std::fs::read(path)?);
        if frontend::is_bitcode(&bytes) {
            self.objects.push(Bitcode { origin, bytes });
        } else if let Ok(archive) = ArchiveFile::parse(&*bytes) {
            for member in archive.members() {
                let bytes = member?.data(&*bytes)?.to_vec();
                if frontend::is_bitcode(&bytes) {
                    let origin = origin.clone();
                    self.members.push(Bitcode { origin, bytes });
                } else {
                    self.foreign.add(path, &bytes)?;
                }
            }
        } else {
            self.foreign.add(path, &bytes)?;
        }
        Ok(())
    }

    /// All the IR, as one module. `trailer` learns which shared libraries gave to it.
    pub fn link<'c>(
        &mut self,
        runtime: &Runtime<'c>,
        options: &Options,
        trailer: &mut Trailer,
    ) -> Result<Module<'c>> {
        let context = runtime.context();
        let objects = self
            .objects
            .iter()
            .map(|object| object.parse(runtime, options));
        let mut program = join(context, objects.collect::<Result<_>>()?)?;

        let members = self
            .members
            .iter()
            .map(|member| member.parse(runtime, options));
        let mut members = members.collect::<Result<Vec<_>>>()?;
        let mut offers = Vec::new();
        for library in &self.libraries {
            offers.push((library.offer(context, &mut self.refusals)?, library));
        }
        loop {
            if let Some(index) = members.iter().position(|it| self.needs(&program, it)) {
                program.absorb(members.remove(index))?;
            } else if let Some((offer, library)) =
                offers.iter().find(|it| supplies(&it.0, &program))
            {
                // What is linked later may need more of it.
                program.absorb(offer.clone())?;
                trailer.note_taken(&library.ir, &library.name);
            } else {
                return Ok(program);
            }
        }
    }

    fn needs(&self, program: &Module<'_>, member: &Module<'_>) -> bool {
        let mut offered = member.symbols();
        offered.any(|symbol| {
            let name = symbol.name();
            let is_missing = match program.symbol(&name) {
                Some(own) => !own.is_defined(),
                None => self.foreign.undefined.contains(&name),
            };
            is_missing && symbol.is_defined() && !symbol.is_local()
        })
    }
}

/// Whether `library` defines something that `program` uses and lacks.
fn supplies(library: &Module<'_>, program: &Module<'_>) -> bool {
    let mut missing = (program.symbols()).filter(|it| !it.is_defined() && !it.is_intrinsic());
    missing.any(|symbol| {
        let definition = library.symbol(&symbol.name());
        definition.is_some_and(|it| it.has_linkage(Linkage::LinkOnceAlike))
    })
}

/// Links `modules`. Each link walks the types of its destination, so joining them in pairs keeps the
/// time at n log n.
pub fn join<'c>(context: &'c Context, mut modules: Vec<Module<'c>>) -> Result<Module<'c>> {
    while modules.len() > 1 {
        let mut rest = std::mem::take(&mut modules).into_iter();
        while let Some(mut left) = rest.next() {
            rest.next().map_or(Ok(()), |right| left.absorb(right))?;
            modules.push(left);
        }
    }
    Ok(modules.pop().map_or_else(|| context.parse(""), Ok)?)
}

/// Whether `bytes` are device code in an ELF file, and not a host object that carries some.
pub fn is_cubin(bytes: &[u8]) -> bool {
    object::File::parse(bytes)
        .is_ok_and(|file| file.architecture() == object::Architecture::Unknown)
}

impl Bitcode {
    fn parse<'c>(&self, runtime: &Runtime<'c>, options: &Options) -> Result<Module<'c>> {
        fault::working_on(&self.origin, || {
            let module = runtime.context().parse(&self.bytes);
            let module = module.context("the device code is damaged; compile it again")?;
            runtime.share_target_with(&module);
            frontend::adopt(&module, options)?;
            Ok(module)
        })
    }
}

impl Foreign {
    fn add(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        const FAT_BINARY_MAGIC: [u8; 4] = 0xBA55_ED50_u32.to_le_bytes();
        if self.files.last().is_none_or(|last| last != path) {
            self.files.push(path.to_owned());
        }
        if bytes.starts_with(&FAT_BINARY_MAGIC) {
            self.is_opaque = true;
            return Ok(());
        }
        let file = object::File::parse(bytes);
        let file = file.context("the device code is damaged; compile it again")?;
        // nvcc's objects are the host's, with the device code in a fat binary inside.
        self.is_opaque |= !is_cubin(bytes);
        let (mut has_runtime, mut is_current) = (false, false);
        for symbol in file.symbols().filter(|symbol| symbol.is_global()) {
            let name = symbol.name()?.to_owned();
            has_runtime |= name.starts_with(names::PREFIX);
            is_current |= name == names::RELEASE_MARK;
            if symbol.is_undefined() {
                self.undefined.insert(name);
                continue;
            }
            if name.starts_with(names::PREFIX) || name.starts_with(names::clang::SETTING_PREFIX) {
                continue;
            }
            self.strong
                .extend((!symbol.is_weak()).then(|| name.clone()));
            self.offered.insert(name);
        }
        ensure!(
            is_current || !has_runtime,
            "the device code holds the runtime of another release of devicertl. Compile it again \
             with this one."
        );
        self.uses_runtime |= has_runtime;
        Ok(())
    }
}

/// clang unpacks the device code of `NAME.o` to a temporary file `NAME-TRIPLE-ARCH-RANDOM.o`.
fn origin(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let unpacked = ["-nvptx64-", "-amdgcn-"].map(|triple| name.rsplit_once(triple));
    match unpacked.into_iter().flatten().next() {
        Some((object, _)) => format!("the object {object}"),
        None => path.display().to_string(),
    }
}
