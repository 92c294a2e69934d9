//! Alias information.

use std::ffi::CStr;
use std::marker::PhantomData;
use std::ptr::null_mut;

use super::ffi::Ref;
use super::value::{Call, kind};
use super::{Context, Function, Module};

/// `LLVMContext::MD_tbaa`.
const TBAA: u32 = 1;

/// An access tag. Accesses whose tags are sibling types do not alias.
#[derive(Clone, Copy)]
pub(crate) struct AliasTag<'c>(Ref, PhantomData<&'c Context>);

impl<'c> Module<'c> {
    /// The `N` tags that the named metadata `list` holds. They outlive the module.
    pub fn alias_tags<const N: usize>(&self, list: &CStr) -> [AliasTag<'c>; N] {
        let count = llvm!(LLVMGetNamedMetadataNumOperands(self.raw, list.as_ptr()));
        assert_eq!(count as usize, N, "the length of {list:?}");
        let mut tags = [null_mut(); N];
        let room = tags.as_mut_ptr();
        llvm!(LLVMGetNamedMetadataOperands(self.raw, list.as_ptr(), room));
        tags.map(|raw| AliasTag(raw, PhantomData))
    }
}

impl Function<'_> {
    /// Removes `noalias` from its parameters, and from the arguments of its calls.
    pub fn forget_noalias(self) {
        let noalias = kind("noalias");
        for index in 1..=llvm!(LLVMCountParams(self.raw)) {
            llvm!(LLVMRemoveEnumAttributeAtIndex(self.raw, index, noalias));
        }
        for call in self.calls() {
            for index in 1..=llvm!(LLVMGetNumArgOperands(call.0)) {
                llvm!(LLVMRemoveCallSiteEnumAttribute(call.0, index, noalias));
            }
        }
    }

    /// Tags its loads and stores.
    pub fn tag_accesses(self, tag: AliasTag<'_>) {
        let is_access = |&raw: &Ref| {
            !llvm!(LLVMIsALoadInst(raw)).is_null() || !llvm!(LLVMIsAStoreInst(raw)).is_null()
        };
        for access in self.instructions().filter(is_access) {
            llvm!(LLVMSetMetadata(access, TBAA, tag.0));
        }
    }
}

impl Call<'_> {
    /// Tags all the accesses that the call makes.
    pub fn tag(self, tag: AliasTag<'_>) {
        llvm!(LLVMSetMetadata(self.0, TBAA, tag.0));
    }
}
