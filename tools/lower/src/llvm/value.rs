//! Functions, variables and calls.

use std::iter;
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::null_mut;

use super::AddressSpace;
use super::ffi::Ref;
use super::text::{copy, take_message, terminated};

/// The attribute index of a function or call as a whole. The result is 0, and parameters follow.
const WHOLE: u32 = u32::MAX;

/// Walks one of LLVM's linked lists.
pub(super) fn chain(first: Ref, next: fn(Ref) -> Ref) -> impl Iterator<Item = Ref> {
    let present = |item: Ref| (!item.is_null()).then_some(item);
    iter::successors(present(first), move |&item| present(next(item)))
}

pub(super) fn context_of(value: Ref) -> Ref {
    let ty = llvm!(LLVMTypeOf(value));
    llvm!(LLVMGetTypeContext(ty))
}

pub(super) fn spell(ty: Ref) -> String {
    take_message(llvm!(LLVMPrintTypeToString(ty)))
}

/// The values of `LLVMLinkage` that we set.
#[derive(Clone, Copy)]
pub(crate) enum Linkage {
    External = 0,
    AvailableExternally = 1,
    LinkOnce = 2,
    Weak = 5,
    Appending = 7,
    Internal = 8,
    Private = 9,
}

/// `LLVMVisibility`.
#[derive(Clone, Copy)]
pub(crate) enum Visibility {
    Default,
    Hidden,
    Protected,
}

/// An attribute of a function or call.
#[derive(Clone, Copy)]
pub(crate) enum Attribute<'a> {
    /// One of LLVM's own that takes no value, such as `convergent`.
    Flag(&'a str),
    /// `"key"="value"`.
    Text(&'a str, &'a str),
}

pub(super) fn kind(flag: &str) -> u32 {
    let kind = llvm!(LLVMGetEnumAttributeKindForName(
        flag.as_ptr().cast(),
        flag.len()
    ));
    assert_ne!(kind, 0, "LLVM has no attribute `{flag}`");
    kind
}

impl Attribute<'_> {
    fn create(self, owner: Ref) -> Ref {
        let context = context_of(owner);
        match self {
            Self::Flag(flag) => {
                let kind = kind(flag);
                llvm!(LLVMCreateEnumAttribute(context, kind, 0))
            }
            Self::Text(key, value) => {
                let [(key, key_length), (value, value_length)] =
                    [key, value].map(|text| (text.as_ptr().cast(), text.len() as u32));
                llvm!(LLVMCreateStringAttribute(
                    context,
                    key,
                    key_length,
                    value,
                    value_length
                ))
            }
        }
    }
}

/// A function or a variable of a module.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Symbol<'m> {
    pub(super) raw: Ref,
    module: PhantomData<&'m ()>,
}

impl Symbol<'_> {
    pub(super) fn new(raw: Ref) -> Self {
        let module = PhantomData;
        Self { raw, module }
    }

    pub fn name(self) -> String {
        copy(llvm!(LLVMGetValueName2(self.raw, &mut 0)))
    }

    pub fn set_name(self, name: &str) {
        llvm!(LLVMSetValueName2(
            self.raw,
            name.as_ptr().cast(),
            name.len()
        ));
    }

    /// Whether LLVM gives the name a meaning: an intrinsic, or a list such as `llvm.used`.
    pub fn is_intrinsic(self) -> bool {
        self.name().starts_with("llvm.")
    }

    pub fn is_defined(self) -> bool {
        llvm!(LLVMIsDeclaration(self.raw)) == 0
    }

    pub fn is_local(self) -> bool {
        let linkage = llvm!(LLVMGetLinkage(self.raw));
        linkage == Linkage::Internal as u32 || linkage == Linkage::Private as u32
    }

    /// Whether another definition would replace this one.
    pub fn is_replaceable(self) -> bool {
        !self.is_local() && llvm!(LLVMGetLinkage(self.raw)) != Linkage::External as u32
    }

    pub fn set_linkage(self, linkage: Linkage) {
        llvm!(LLVMSetComdat(self.raw, null_mut()));
        llvm!(LLVMSetLinkage(self.raw, linkage as u32));
    }

    pub fn set_visibility(self, visibility: Visibility) {
        llvm!(LLVMSetVisibility(self.raw, visibility as u32));
    }

    pub fn section(self) -> String {
        copy(llvm!(LLVMGetSection(self.raw)))
    }

    pub fn set_section(self, section: &str) {
        llvm!(LLVMSetSection(self.raw, terminated(section).as_ptr()));
    }

    /// The type of the function or of the variable's contents, as IR spells it.
    pub fn type_text(self) -> String {
        spell(llvm!(LLVMGlobalGetValueType(self.raw)))
    }
}

/// A global variable.
#[derive(Clone, Copy)]
pub(crate) struct Variable<'m>(pub(super) Symbol<'m>);

impl<'m> Deref for Variable<'m> {
    type Target = Symbol<'m>;

    fn deref(&self) -> &Symbol<'m> {
        &self.0
    }
}

impl Variable<'_> {
    pub fn is_in(self, space: AddressSpace) -> bool {
        let pointer = llvm!(LLVMTypeOf(self.raw));
        llvm!(LLVMGetPointerAddressSpace(pointer)) == space as u32
    }

    pub fn alignment(self) -> u32 {
        llvm!(LLVMGetAlignment(self.raw))
    }

    pub fn set_alignment(self, bytes: u32) {
        llvm!(LLVMSetAlignment(self.raw, bytes));
    }

    /// Whether it starts with a value that code could rely on.
    pub fn has_initial_value(self) -> bool {
        let initializer = llvm!(LLVMGetInitializer(self.raw));
        let is_empty = matches!(&*self.type_text(), "<{}>" | "[0 x i8]");
        !initializer.is_null() && llvm!(LLVMIsUndef(initializer)) == 0 && !is_empty
    }

    pub fn define_as_poison(self) {
        let ty = llvm!(LLVMGlobalGetValueType(self.raw));
        self.define(llvm!(LLVMGetPoison(ty)));
    }

    pub fn define_as_zero(self) {
        let ty = llvm!(LLVMGlobalGetValueType(self.raw));
        self.define(llvm!(LLVMConstNull(ty)));
    }

    /// Gives it the initial value of `model`, which has the same type.
    pub fn define_like(self, model: Variable<'_>) {
        self.define(llvm!(LLVMGetInitializer(model.raw)));
    }

    fn define(self, value: Ref) {
        llvm!(LLVMSetInitializer(self.raw, value));
    }

    pub fn make_constant(self) {
        llvm!(LLVMSetGlobalConstant(self.raw, 1));
    }

    pub fn make_externally_initialized(self) {
        llvm!(LLVMSetExternallyInitialized(self.raw, 1));
    }

    /// Points every use at `successor`, through an address-space cast, and deletes this variable.
    pub fn replace_with(self, successor: Variable<'_>) {
        // AMDGPU can cast only to and from the generic space. The pairs of casts fold away.
        let context = context_of(self.raw);
        let generic = llvm!(LLVMPointerTypeInContext(context, 0));
        let generic = llvm!(LLVMConstPointerCast(successor.raw, generic));
        let pointer = llvm!(LLVMTypeOf(self.raw));
        let address = llvm!(LLVMConstPointerCast(generic, pointer));
        llvm!(LLVMReplaceAllUsesWith(self.raw, address));
        self.delete();
    }

    /// Deletes a variable that nothing uses.
    pub fn delete(self) {
        llvm!(LLVMDeleteGlobal(self.raw));
    }
}

/// A function.
#[derive(Clone, Copy)]
pub(crate) struct Function<'m>(pub(super) Symbol<'m>);

impl<'m> Deref for Function<'m> {
    type Target = Symbol<'m>;

    fn deref(&self) -> &Symbol<'m> {
        &self.0
    }
}

impl<'m> Function<'m> {
    pub fn is_kernel(self) -> bool {
        const PTX_KERNEL: u32 = 71;
        llvm!(LLVMGetFunctionCallConv(self.raw)) == PTX_KERNEL
    }

    pub fn parameter_types(self) -> Vec<String> {
        let indices = 0..llvm!(LLVMCountParams(self.raw));
        let parameters = indices.map(|index| llvm!(LLVMGetParam(self.raw, index)));
        parameters
            .map(|parameter| spell(llvm!(LLVMTypeOf(parameter))))
            .collect()
    }

    pub fn result_type(self) -> String {
        let ty = llvm!(LLVMGlobalGetValueType(self.raw));
        spell(llvm!(LLVMGetReturnType(ty)))
    }

    pub fn has(self, flag: &str) -> bool {
        let kind = kind(flag);
        !llvm!(LLVMGetEnumAttributeAtIndex(self.raw, WHOLE, kind)).is_null()
    }

    pub fn add(self, attribute: Attribute<'_>) {
        let attribute = attribute.create(self.raw);
        llvm!(LLVMAddAttributeAtIndex(self.raw, WHOLE, attribute));
    }

    pub fn remove_flag(self, flag: &str) {
        let kind = kind(flag);
        llvm!(LLVMRemoveEnumAttributeAtIndex(self.raw, WHOLE, kind));
    }

    pub fn remove_text(self, key: &str) {
        llvm!(LLVMRemoveStringAttributeAtIndex(
            self.raw,
            WHOLE,
            key.as_ptr().cast(),
            key.len() as u32
        ));
    }

    /// Adds the attributes of `model`, its result and its parameters. It has the same type.
    pub fn add_attributes_of(self, model: Function<'_>) {
        for index in iter::once(WHOLE).chain(0..=llvm!(LLVMCountParams(model.raw))) {
            let count = llvm!(LLVMGetAttributeCountAtIndex(model.raw, index));
            let mut attributes = vec![null_mut(); count as usize];
            llvm!(LLVMGetAttributesAtIndex(
                model.raw,
                index,
                attributes.as_mut_ptr()
            ));
            for attribute in attributes {
                llvm!(LLVMAddAttributeAtIndex(self.raw, index, attribute));
            }
        }
    }

    pub(super) fn instructions(self) -> impl Iterator<Item = Ref> {
        let entry = llvm!(LLVMGetFirstBasicBlock(self.raw));
        chain(entry, |block| llvm!(LLVMGetNextBasicBlock(block))).flat_map(|block| {
            let first = llvm!(LLVMGetFirstInstruction(block));
            chain(first, |instruction| {
                llvm!(LLVMGetNextInstruction(instruction))
            })
        })
    }

    /// Its calls. Device code does not unwind, so it has no `invoke`.
    pub fn calls(self) -> impl Iterator<Item = Call<'m>> {
        let is_call = |&raw: &Ref| !llvm!(LLVMIsACallInst(raw)).is_null();
        self.instructions()
            .filter(is_call)
            .map(|raw| Call(raw, PhantomData))
    }

    /// Gives its atomic operations and fences a `syncscope`.
    pub fn set_atomic_scope(self, scope: &str) {
        let context = context_of(self.raw);
        let scope = llvm!(LLVMGetSyncScopeID(
            context,
            scope.as_ptr().cast(),
            scope.len()
        ));
        for atomic in self
            .instructions()
            .filter(|&raw| llvm!(LLVMIsAtomic(raw)) != 0)
        {
            llvm!(LLVMSetAtomicSyncScopeID(atomic, scope));
        }
    }
}

/// A call instruction.
#[derive(Clone, Copy)]
pub(crate) struct Call<'m>(pub(super) Ref, PhantomData<&'m ()>);

/// What a call runs.
pub(crate) enum Callee<'m> {
    Function(Function<'m>),
    Assembly { is_pure: bool },
    Pointer,
}

impl<'m> Call<'m> {
    pub fn callee(self) -> Callee<'m> {
        let raw = llvm!(LLVMGetCalledValue(self.0));
        if !llvm!(LLVMIsAFunction(raw)).is_null() {
            Callee::Function(Function(Symbol::new(raw)))
        } else if !llvm!(LLVMIsAInlineAsm(raw)).is_null() {
            let is_pure = llvm!(LLVMGetInlineAsmHasSideEffects(raw)) == 0;
            Callee::Assembly { is_pure }
        } else {
            Callee::Pointer
        }
    }

    pub fn has(self, flag: &str) -> bool {
        let kind = kind(flag);
        !llvm!(LLVMGetCallSiteEnumAttribute(self.0, WHOLE, kind)).is_null()
    }

    pub fn add(self, attribute: Attribute<'_>) {
        let attribute = attribute.create(self.0);
        llvm!(LLVMAddCallSiteAttribute(self.0, WHOLE, attribute));
    }

    pub fn remove_flag(self, flag: &str) {
        let kind = kind(flag);
        llvm!(LLVMRemoveCallSiteEnumAttribute(self.0, WHOLE, kind));
    }
}
