//! What functions and variables have in common, and variables.

use std::ptr::null_mut;

use llvm_sys::prelude::LLVMValueRef;
use llvm_sys::{LLVMLinkage, LLVMUnnamedAddr, LLVMVisibility};

use crate::text::{copy, terminated};
use crate::{AddressSpace, Type, Value};

/// Who else can define or use a symbol.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Linkage {
    /// Anyone can use it.
    External,
    /// Another module defines it. The definition here only informs the optimizer.
    AvailableExternally,
    /// It is dropped if unused, and another definition replaces it.
    LinkOnce,
    /// As `LinkOnce`, and all definitions are alike.
    LinkOnceAlike,
    /// Another definition replaces it.
    Weak,
    /// As `Weak`, and all definitions are alike.
    WeakAlike,
    /// Linking joins the arrays.
    Appending,
    /// Only this module can use it.
    Internal,
    /// As `Internal`, with no name in the object file.
    Private,
}

impl From<Linkage> for LLVMLinkage {
    fn from(linkage: Linkage) -> Self {
        match linkage {
            Linkage::External => Self::LLVMExternalLinkage,
            Linkage::AvailableExternally => Self::LLVMAvailableExternallyLinkage,
            Linkage::LinkOnce => Self::LLVMLinkOnceAnyLinkage,
            Linkage::LinkOnceAlike => Self::LLVMLinkOnceODRLinkage,
            Linkage::Weak => Self::LLVMWeakAnyLinkage,
            Linkage::WeakAlike => Self::LLVMWeakODRLinkage,
            Linkage::Appending => Self::LLVMAppendingLinkage,
            Linkage::Internal => Self::LLVMInternalLinkage,
            Linkage::Private => Self::LLVMPrivateLinkage,
        }
    }
}

/// Who outside the image can see a symbol.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Visibility {
    /// Anyone, who can also replace it.
    Default,
    /// Nobody.
    Hidden,
    /// Anyone.
    Protected,
}

handle! {
    /// A function or a variable of a module.
    Symbol: Value
}

impl<'m> Symbol<'m> {
    pub(crate) fn new(raw: LLVMValueRef) -> Self {
        Self(Value::new(raw))
    }

    /// Whether LLVM gives the name a meaning: an intrinsic, or a list such as `llvm.used`.
    pub fn is_intrinsic(self) -> bool {
        self.name().starts_with("llvm.")
    }

    /// Whether it has a body or an initial value.
    pub fn is_defined(self) -> bool {
        llvm!(LLVMIsDeclaration(self.raw)) == 0
    }

    /// Whether it has that linkage.
    pub fn has_linkage(self, linkage: Linkage) -> bool {
        llvm!(LLVMGetLinkage(self.raw)) == linkage.into()
    }

    /// Whether only its module can use it.
    pub fn is_local(self) -> bool {
        self.has_linkage(Linkage::Internal) || self.has_linkage(Linkage::Private)
    }

    /// Whether another definition would replace this one.
    pub fn is_replaceable(self) -> bool {
        !self.is_local() && !self.has_linkage(Linkage::External)
    }

    /// Whether it is a declaration that may stay undefined.
    pub fn is_optional(self) -> bool {
        llvm!(LLVMGetLinkage(self.raw)) == LLVMLinkage::LLVMExternalWeakLinkage
    }

    /// Sets its linkage, and takes it out of any group.
    pub fn set_linkage(self, linkage: Linkage) {
        // An alias has no group, and LLVM would write to it all the same.
        if !llvm!(LLVMIsAGlobalObject(self.raw)).is_null() {
            llvm!(comdat::LLVMSetComdat(self.raw, null_mut()));
        }
        llvm!(LLVMSetLinkage(self.raw, linkage.into()));
    }

    /// Whether nobody outside the image can see it.
    pub fn is_hidden(self) -> bool {
        llvm!(LLVMGetVisibility(self.raw)) == LLVMVisibility::LLVMHiddenVisibility
    }

    /// Sets its visibility.
    pub fn set_visibility(self, visibility: Visibility) {
        let visibility = match visibility {
            Visibility::Default => LLVMVisibility::LLVMDefaultVisibility,
            Visibility::Hidden => LLVMVisibility::LLVMHiddenVisibility,
            Visibility::Protected => LLVMVisibility::LLVMProtectedVisibility,
        };
        llvm!(LLVMSetVisibility(self.raw, visibility));
    }

    /// Whether the program may compare its address, so that a copy will not do.
    pub fn has_identity(self) -> bool {
        llvm!(LLVMGetUnnamedAddress(self.raw)) != LLVMUnnamedAddr::LLVMGlobalUnnamedAddr
    }

    /// Makes its address matter, so that it is neither copied nor merged.
    pub fn give_identity(self) {
        llvm!(LLVMSetUnnamedAddress(
            self.raw,
            LLVMUnnamedAddr::LLVMNoUnnamedAddr
        ));
    }

    /// Its section, which may be empty.
    pub fn section(self) -> String {
        copy(llvm!(LLVMGetSection(self.raw)))
    }

    /// Sets its section.
    pub fn set_section(self, section: &str) {
        llvm!(LLVMSetSection(self.raw, terminated(section).as_ptr()));
    }

    /// The type of the function or of the variable's contents.
    pub fn content_type(self) -> Type<'m> {
        Type::new(llvm!(LLVMGlobalGetValueType(self.raw)))
    }

    /// That type as IR spells it.
    pub fn type_text(self) -> String {
        self.content_type().to_string()
    }
}

handle! {
    /// A global variable.
    Variable: Symbol
}

impl<'m> Variable<'m> {
    /// Whether it lies in `space`.
    pub fn is_in(self, space: AddressSpace) -> bool {
        self.ty().address_space() == Some(space as u32)
    }

    /// What it starts with, unless it is only declared.
    pub fn initial_value(self) -> Option<Value<'m>> {
        Value::optional(llvm!(LLVMGetInitializer(self.raw)))
    }

    /// Whether it starts with a value that code could rely on.
    pub fn has_initial_value(self) -> bool {
        let is_empty = matches!(&*self.type_text(), "<{}>" | "[0 x i8]");
        let value = self.initial_value();
        value.is_some_and(|value| !value.is_undefined()) && !is_empty
    }

    /// Defines it with a value that must not be used.
    pub fn define_as_poison(self) {
        self.define(self.content_type().poison());
    }

    /// Defines it with zeros.
    pub fn define_as_zero(self) {
        self.define(self.content_type().zero());
    }

    /// Gives it the initial value of `model`, which has the same type.
    pub fn define_like(self, model: Variable<'_>) {
        llvm!(LLVMSetInitializer(
            self.raw,
            model.initial_value().map_or(null_mut(), |value| value.raw)
        ));
    }

    /// Gives it an initial value.
    pub fn define(self, value: Value<'_>) {
        llvm!(LLVMSetInitializer(self.raw, value.raw));
    }

    /// Leaves its definition to another module.
    pub fn make_declaration(self) {
        llvm!(LLVMSetInitializer(self.raw, null_mut()));
        llvm!(LLVMGlobalClearMetadata(self.raw));
        self.set_linkage(Linkage::External);
    }

    /// Whether it always holds its initial value.
    pub fn never_changes(self) -> bool {
        llvm!(LLVMIsGlobalConstant(self.raw)) != 0
            && llvm!(LLVMIsExternallyInitialized(self.raw)) == 0
    }

    /// Says that no code writes it.
    pub fn make_constant(self) {
        llvm!(LLVMSetGlobalConstant(self.raw, 1));
    }

    /// Lets code write to it.
    pub fn make_changeable(self) {
        llvm!(LLVMSetGlobalConstant(self.raw, 0));
    }

    /// Says that the host may write it before any code runs.
    pub fn make_externally_initialized(self) {
        llvm!(LLVMSetExternallyInitialized(self.raw, 1));
    }

    /// Points every use at `successor`, through an address-space cast, and deletes this variable.
    pub fn replace_with(self, successor: Variable<'_>) {
        // AMDGPU can cast only to and from the generic space. The pairs of casts fold away.
        let context = self.context();
        let generic = Type::new(llvm!(LLVMPointerTypeInContext(context, 0)));
        self.replace_uses(successor.cast_to(generic).cast_to(self.ty()));
        self.delete();
    }

    /// Deletes a variable that nothing uses.
    pub fn delete(self) {
        llvm!(LLVMDeleteGlobal(self.raw));
    }
}
