//! The runtime library, from which each unit takes what it needs.

use anyhow::{Result, ensure};
use devicertl_llvm::{
    Attribute, Context, Function, Instruction, Linkage, Module, Opcode, Symbol, Visibility,
};
use rustc_hash::FxHashSet;

use super::marks::{Mark, Origin, Role, Tag};
use super::names::{clang, entry};

/// The whole runtime, in which every definition is linked only if it is needed.
pub struct Runtime<'c> {
    bitcode: &'c [u8],
    /// Has the library's symbols, but no function's body.
    index: Module<'c>,
}

impl<'c> Runtime<'c> {
    pub fn new(context: &'c Context, bitcode: &'c [u8]) -> Result<Self> {
        let index = context.parse_lazily(bitcode)?;
        Ok(Self { bitcode, index })
    }

    pub fn context(&self) -> &'c Context {
        self.index.context()
    }

    /// Each release spells a target's data layout in its own way, and linking asks for one.
    pub fn share_target_with(&self, module: &Module<'_>) {
        module.target_like(&self.index);
    }

    /// The library's symbol of that `name`, if a program can define or use it.
    pub fn symbol(&self, name: &str) -> Option<Symbol<'_>> {
        self.index.symbol(name).filter(|symbol| !symbol.is_local())
    }

    pub fn defines(&self, name: &str) -> bool {
        self.symbol(name).is_some_and(Symbol::is_defined)
    }

    pub fn is_function(&self, name: &str) -> bool {
        self.defines(name) && self.index.function(name).is_some()
    }

    /// The library's variables that the host or a linker looks for.
    pub fn visible_variables(&self) -> Vec<String> {
        let variables = self.index.variables().into_iter();
        let visible = variables.filter(|each| !each.is_local() && !each.is_hidden());
        visible.map(|variable| variable.name()).collect()
    }

    /// The entry point of that `name`, as `module` has or now declares it.
    pub fn entry<'m>(&self, module: &'m Module<'_>, name: &str) -> Function<'m> {
        module.function(name).unwrap_or_else(|| {
            let model = self.index.function(name);
            let model = model.unwrap_or_else(|| panic!("the runtime lacks {name}"));
            let declared = module.add_function(name, model.content_type());
            declared.add(Attribute::Flag("convergent"));
            declared.add(Attribute::Flag("nounwind"));
            declared
        })
    }

    /// Fails if the compiler has given one of its entry points another type than the runtime has.
    fn check_types(&self, module: &Module<'_>) -> Result<()> {
        for declared in module.functions() {
            let name = declared.name();
            if let Some(own) = self
                .symbol(&name)
                .filter(|_| name.starts_with(clang::PREFIX))
            {
                let [expected, found] = [own, *declared].map(Symbol::type_text);
                ensure!(
                    expected == found,
                    "the compiler calls `{name}` as a `{found}`, but the runtime's is a `{expected}`"
                );
            }
        }
        Ok(())
    }

    /// Defines what `module` declares and the library has, but for the names that are `held_back`.
    /// `wanted` are linked even if nothing uses them.
    pub fn link_into(
        &self,
        module: &mut Module<'c>,
        held_back: impl Fn(&str) -> bool,
        wanted: &[String],
    ) -> Result<()> {
        let is_missing = |symbol: &Symbol| {
            !symbol.is_defined() && self.defines(&symbol.name()) && !held_back(&symbol.name())
        };
        if wanted.is_empty() && !module.symbols().any(|symbol| is_missing(&symbol)) {
            return Ok(());
        }
        self.check_types(module)?;
        let library = module.context().parse_lazily(self.bitcode)?;
        for symbol in module.symbols().filter(|symbol| !symbol.is_defined()) {
            let name = symbol.name();
            if let Some(held) = library.symbol(&name).filter(|_| held_back(&name)) {
                held.set_name("");
                held.set_linkage(Linkage::Internal);
            }
        }
        for symbol in wanted.iter().filter_map(|name| library.symbol(name)) {
            symbol.set_linkage(Linkage::Weak);
        }
        let own = FxHashSet::from_iter(module.definitions().iter().map(|each| each.name()));
        module.absorb(library)?;
        let linked = module.definitions().into_iter();
        linked
            .filter(|each| !own.contains(&each.name()))
            .for_each(adopt);
        Ok(())
    }
}

/// Marks a function that has come from the library.
fn adopt(function: Function<'_>) {
    Origin::Runtime.put_on(function);
    match &*function.name() {
        entry::REDUCE_TEAM => Role::TeamReduction.put_on(function),
        entry::REDUCE_LEAGUE => Role::LeagueReduction.put_on(function),
        _ => {}
    }
    let subtracts_addresses = |instruction: Instruction| {
        (instruction.operands()).all(|each| each.source(Opcode::LLVMPtrToInt).is_some())
    };
    for instruction in function.instructions() {
        match instruction.opcode() {
            Opcode::LLVMAlloca => Tag::RuntimeLocal.put_on(instruction),
            // The runtime makes no pointer to one object from the address of another.
            Opcode::LLVMSub if subtracts_addresses(instruction) => {
                Tag::PointerDifference.put_on(instruction)
            }
            _ => {}
        }
    }
}

/// Lets only its own module use `symbol`.
pub fn make_internal(symbol: Symbol<'_>) {
    symbol.set_visibility(Visibility::Default);
    symbol.set_linkage(Linkage::Internal);
}
