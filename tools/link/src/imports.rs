//! Shared libraries, from whose kept IR the program imports the functions that its kernels call.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context as _, Result};
use devicertl_llvm::{AddressSpace, Context, Linkage, Module, Symbol, Visibility};
use devicertl_toolkit::{Binary, Trailer};

use crate::ir::naming::describe;

/// A shared library that keeps its IR for this architecture.
pub struct SharedLibrary {
    /// The name under which the loader finds it.
    pub name: String,
    pub ir: Vec<u8>,
    /// The symbols that its host code offers.
    exports: BTreeSet<String>,
}

/// Why each of some symbols cannot be imported from its library.
pub type Refusals = BTreeMap<String, String>;

impl SharedLibrary {
    pub fn read(path: &Path, arch: &str) -> Result<Option<Self>> {
        let binary = Binary::read(path)?.context("it is no shared library")?;
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let mut images = binary.images.iter().filter(|image| image.arch == arch);
        let ir = images.find_map(|image| Trailer::kept_in(&image.bytes));
        Ok(ir.map(|ir| Self {
            name: binary.soname.clone().unwrap_or(file_name.into()),
            ir: ir.to_vec(),
            exports: binary.exports.clone(),
        }))
    }

    /// Its IR, of which linking takes only what is used.
    ///
    /// A copy of a variable that can change would go its own way. Those are left undefined, so that
    /// they are an error only if optimized code still needs them.
    pub fn offer<'c>(&self, context: &'c Context, refusals: &mut Refusals) -> Result<Module<'c>> {
        let module = context.parse(&self.ir)?;
        self.qualify_private_names(&module);
        for variable in module.variables() {
            if variable.is_intrinsic() {
                variable.delete();
            } else if variable.is_defined()
                && !variable.never_changes()
                && !variable.is_in(AddressSpace::Shared)
            {
                let why = format!(
                    "the variable {} of the shared library {}, which can change, so a copy will not \
                     do. Make it const, pass its value as an argument, or link a static build of \
                     the library",
                    describe(&variable.name()),
                    self.name
                );
                variable.make_declaration();
                refusals.insert(variable.name(), why);
            }
        }
        for symbol in all_symbols(&module) {
            if symbol.is_defined()
                && !symbol.has_linkage(Linkage::AvailableExternally)
                && !symbol.has_linkage(Linkage::Private)
            {
                symbol.set_linkage(Linkage::LinkOnceAlike);
            }
        }
        Ok(module)
    }

    /// Adds the library's name to those of its symbols that others cannot see, since another library may
    /// have the same. They are then linked once, however often the program imports from this one.
    fn qualify_private_names(&self, module: &Module<'_>) {
        // clang hides every device function, so only the host's symbols show what the source says.
        let is_hidden =
            |symbol: Symbol| symbol.is_hidden() && !self.exports.contains(&symbol.name());
        let symbols = all_symbols(module).filter(|it| it.is_defined() && !it.is_intrinsic());
        for symbol in Vec::from_iter(symbols) {
            if symbol.has_linkage(Linkage::Private) && symbol.name().is_empty() {
                continue;
            }
            if symbol.is_local() || is_hidden(symbol) && !symbol.has_linkage(Linkage::LinkOnceAlike)
            {
                let name = symbol.name();
                symbol.set_name(&format!("{name}.{}", self.name));
                // The host also lacks a function that is for the device alone.
                if let Some(function) = symbol.as_function().filter(|it| !it.is_local()) {
                    module.add_alias(&name, function);
                }
                symbol.set_linkage(Linkage::LinkOnceAlike);
                symbol.set_visibility(Visibility::Hidden);
            }
        }
    }
}

fn all_symbols<'m>(module: &'m Module<'_>) -> impl Iterator<Item = Symbol<'m>> {
    let aliases = module.aliases().into_iter().map(|(alias, _)| alias);
    module.symbols().chain(aliases)
}
