//! Cuts the optimised runtime into the files that clang links, and gives each symbol its linkage.
//!
//! clang copies what a translation unit needs from the `.bc` file and makes the copy private. A
//! weak function would then miss its replacement in another unit, so those are only in the archive.
//! There each has a member of its own, which the linker takes only for a program that needs it.
//! Every link opens every member, though, so a large family of functions shares one.

use super::table::{Origin, Table};
use crate::error::{Doing, Result};
use devicertl_llvm::{
    AddressSpace, Linkage, Machine, Module, Symbol, Unrolling, Variable, Visibility,
};

const CORE_MEMBER: &str = "devicertl";

/// Makes the files from one optimised module.
pub(super) struct Packager<'a, 'c> {
    pub table: &'a Table<'c>,
    pub machine: &'a Machine,
}

impl<'c> Packager<'_, 'c> {
    /// The module that goes into every translation unit of a build without LTO.
    pub fn per_unit(&self, whole: &Module<'c>) -> Result<Module<'c>> {
        let module = self.finish(self.core(whole)?, CORE_MEMBER);
        // Only members of `llvm.used` stay weak, and so one for the whole program.
        let state: Vec<Symbol> = self.state(&module).map(|variable| *variable).collect();
        module.define_used_list("llvm.used", &state);
        Ok(module)
    }

    /// The library of the link step: the whole runtime, of which linking takes only what is needed.
    pub fn for_link_step(&self, whole: &Module<'c>) -> Module<'c> {
        let module = whole.clone();
        module.set_source_name("devicertl");
        for symbol in module
            .symbols()
            .filter(|each| !each.is_local() && !each.is_intrinsic())
        {
            let (origin, variable) = (self.table.origin(&symbol.name()), symbol.as_variable());
            variable
                .filter(|_| origin == Some(Origin::Defaulted))
                .inspect(|each| each.define_as_zero());
            if !symbol.is_defined() {
                continue;
            }
            // The optimizer must not go by a fact's body, or by a variable's first value.
            let is_open =
                origin == Some(Origin::Fact) || variable.is_some_and(|each| !each.never_changes());
            symbol.set_linkage(if is_open {
                Linkage::LinkOnce
            } else {
                Linkage::LinkOnceAlike
            });
            let is_visible = matches!(origin, None | Some(Origin::Runtime))
                && variable.is_some_and(|each| self.is_found_from_outside(each));
            symbol.set_visibility(if is_visible {
                Visibility::Protected
            } else {
                Visibility::Hidden
            });
        }
        module
    }

    /// The archive's members and their names.
    pub fn members(&self, whole: &Module<'c>) -> Result<Vec<(String, Module<'c>)>> {
        let core = self.core(whole)?;
        // Every link with LTO takes this member, and a destructor that it names would give each program
        // a kernel to run at its end. Those only look after separate copies of the runtime.
        let destructors = self.table.names(|class| class.is_destructor);
        for destructor in destructors.filter_map(|name| core.function(name)) {
            destructor
                .value()
                .replace_uses(destructor.value().ty().zero());
            destructor.delete();
        }
        let mut members = vec![self.member(core, CORE_MEMBER)?];
        self.separate(whole, &self.table.weak_members(), &mut members)?;
        Ok(members)
    }

    fn member(&self, module: Module<'c>, name: &str) -> Result<(String, Module<'c>)> {
        let mut module = self.finish(module, name);
        let for_host = self
            .state(&module)
            .filter(|&variable| self.is_found_from_outside(variable));
        let for_host: Vec<Symbol> = for_host.map(|variable| *variable).collect();
        module.define_used_list("llvm.used", &for_host);
        if self
            .table
            .class(name)
            .is_some_and(|class| class.is_destructor)
        {
            module.add_destructor(name)?;
        }
        Ok((name.to_owned(), module))
    }

    fn core(&self, whole: &Module<'c>) -> Result<Module<'c>> {
        let names: Vec<&str> = self
            .table
            .names(|class| class.origin == Origin::Runtime)
            .collect();
        self.extract(whole, &names)
    }

    /// Adds a member for each of `groups`. Halving keeps the copying at n log n.
    fn separate(
        &self,
        source: &Module<'c>,
        groups: &[Vec<&str>],
        members: &mut Vec<(String, Module<'c>)>,
    ) -> Result<()> {
        if groups.is_empty() {
            return Ok(());
        }
        let module = self.extract(source, &groups.concat())?;
        if let [names] = groups {
            members.push(self.member(module, names[0])?);
            return Ok(());
        }
        let (left, right) = groups.split_at(groups.len() / 2);
        self.separate(&module, left, members)?;
        self.separate(&module, right, members)
    }

    /// A copy that defines, of the exports, only `names`, and of the state only what they use.
    fn extract(&self, source: &Module<'c>, names: &[&str]) -> Result<Module<'c>> {
        let mut module = source.clone();
        for symbol in module
            .symbols()
            .filter(|symbol| symbol.is_defined() && !symbol.is_local())
        {
            let name = symbol.name();
            if !names.contains(&name.as_str()) {
                symbol.set_linkage(match self.table.class(&name) {
                    Some(_) => Linkage::AvailableExternally,
                    None => Linkage::LinkOnce,
                });
            }
        }
        module.run("elim-avail-extern,globaldce", self.machine, Unrolling::Off)?;
        Ok(module)
    }

    /// Sets the linkage that the `.bc` file and the archive have in common.
    fn finish(&self, module: Module<'c>, name: &str) -> Module<'c> {
        module.set_source_name(name);
        for variable in module.variables() {
            if self.table.origin(&variable.name()) == Some(Origin::Defaulted) {
                // Weak, not ODR: clang's definition replaces this one before anything is folded.
                variable.define_as_zero();
                variable.set_linkage(Linkage::Weak);
            }
        }
        // LTO internalises, and so deletes, only what is hidden.
        for symbol in module
            .symbols()
            .filter(|symbol| symbol.is_defined() && !symbol.is_local())
        {
            symbol.set_visibility(Visibility::Hidden);
        }
        for variable in self.state(&module) {
            variable.set_linkage(Linkage::Weak);
            if self.is_found_from_outside(variable) {
                variable.set_visibility(Visibility::Protected);
            }
        }
        let late = self
            .table
            .names(|class| class.is_late)
            .filter_map(|name| module.symbol(name));
        let late: Vec<Symbol> = late.filter(|symbol| symbol.is_defined()).collect();
        module.define_used_list("llvm.compiler.used", &late);
        module
    }

    /// The `no_mangle` statics, of which a program has one copy.
    fn state<'m>(&self, module: &'m Module<'_>) -> impl Iterator<Item = Variable<'m>> {
        module.variables().into_iter().filter(|variable| {
            let origin = self.table.origin(&variable.name());
            variable.is_defined()
                && !variable.is_local()
                && !variable.is_intrinsic()
                && matches!(origin, None | Some(Origin::Runtime))
        })
    }

    /// Whether the host or the linker looks for this part of the state, so that LTO must keep it.
    fn is_found_from_outside(&self, variable: Variable<'_>) -> bool {
        variable.is_in(AddressSpace::Constant) || self.table.class(&variable.name()).is_some()
    }
}

/// An archive without an index: lld and clang's nvlink wrapper read the members' own.
pub(super) fn archive(members: &[(String, Module<'_>)]) -> Result<Vec<u8>> {
    let names = members
        .iter()
        .map(|(name, _)| format!("{name}.bc").into_bytes());
    let mut archive = ar::GnuBuilder::new(Vec::new(), names.clone().collect());
    for (name, (_, module)) in names.zip(members) {
        let bitcode = module.to_bitcode();
        let mut header = ar::Header::new(name, bitcode.len() as u64);
        header.set_mode(0o644);
        archive
            .append(&header, &bitcode[..])
            .doing("write the archive")?;
    }
    archive.into_inner().doing("write the archive")
}
