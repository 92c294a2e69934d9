//! The attributes of functions, their parameters and calls.

use std::iter;
use std::ptr::null_mut;

use llvm_sys::LLVMAttributeFunctionIndex as WHOLE;
use llvm_sys::prelude::LLVMAttributeRef;

use crate::text::copy_text;
use crate::{Call, Function, Type, Value};

/// An attribute of a function or call.
#[derive(Clone, Copy)]
pub enum Attribute<'a> {
    /// One of LLVM's own that takes no value, such as `convergent`.
    Flag(&'a str),
    /// `"key"="value"`.
    Text(&'a str, &'a str),
    /// `memory(inaccessiblemem: readwrite)`: it has an effect, but on no memory that the program can name.
    HiddenEffect,
}

pub(crate) fn kind(flag: &str) -> u32 {
    let (name, length) = (flag.as_ptr().cast(), flag.len());
    let kind = llvm!(LLVMGetEnumAttributeKindForName(name, length));
    assert_ne!(kind, 0, "LLVM has no attribute `{flag}`");
    kind
}

impl Attribute<'_> {
    fn create(self, owner: Value<'_>) -> LLVMAttributeRef {
        let context = owner.context();
        match self {
            Self::Flag(flag) => llvm!(LLVMCreateEnumAttribute(context, kind(flag), 0)),
            Self::HiddenEffect => llvm!(LLVMCreateEnumAttribute(context, kind("memory"), 0b1100)),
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

/// What code may do to memory that the program can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryUse {
    /// Whether it may read any memory.
    pub reads: bool,
    /// Whether it may write any memory.
    pub writes: bool,
}

impl<'m> Function<'m> {
    fn attribute(self, index: u32, flag: &str) -> Option<LLVMAttributeRef> {
        let attribute = llvm!(LLVMGetEnumAttributeAtIndex(self.raw, index, kind(flag)));
        (!attribute.is_null()).then_some(attribute)
    }

    /// Whether it has that attribute of LLVM's own.
    pub fn has(self, flag: &str) -> bool {
        self.attribute(WHOLE, flag).is_some()
    }

    /// Whether the parameter at `index` has that attribute of LLVM's own.
    pub fn parameter_has(self, index: usize, flag: &str) -> bool {
        self.attribute(index as u32 + 1, flag).is_some()
    }

    /// The value of its attribute `"key"`.
    pub fn text(self, key: &str) -> Option<String> {
        let (key, length) = (key.as_ptr().cast(), key.len() as u32);
        let attribute = llvm!(LLVMGetStringAttributeAtIndex(self.raw, WHOLE, key, length));
        (!attribute.is_null())
            .then(|| copy_text(|length| llvm!(LLVMGetStringAttributeValue(attribute, length))))
    }

    /// What its `memory` attribute allows.
    pub fn memory_use(self) -> MemoryUse {
        // Each kind of memory has a bit for reading, and above it one for writing.
        const READS: u64 = 0x5555_5555_5555_5555;
        let attribute = self.attribute(WHOLE, "memory");
        let bits = attribute.map_or(u64::MAX, |each| llvm!(LLVMGetEnumAttributeValue(each)));
        MemoryUse {
            reads: bits & READS != 0,
            writes: bits & !READS != 0,
        }
    }

    /// The type and alignment of what the parameter at `index` points to, if that is a copy.
    pub fn by_value(self, index: usize) -> Option<(Type<'m>, Option<u32>)> {
        let copied = self.attribute(index as u32 + 1, "byval")?;
        let alignment = self.attribute(index as u32 + 1, "align");
        Some((
            Type::new(llvm!(LLVMGetTypeAttributeValue(copied))),
            alignment.map(|each| llvm!(LLVMGetEnumAttributeValue(each)) as u32),
        ))
    }

    /// The size and alignment of what the parameter at `index` is known to point to.
    pub fn pointee(self, index: usize) -> Option<(u64, u64)> {
        let value = |flag| {
            Some(llvm!(LLVMGetEnumAttributeValue(
                self.attribute(index as u32 + 1, flag)?
            )))
        };
        value("dereferenceable").zip(value("align"))
    }

    /// Takes back the promise that the parameter at `index` is aligned.
    pub fn forget_alignment(self, index: usize) {
        let (index, kind) = (index as u32 + 1, kind("align"));
        llvm!(LLVMRemoveEnumAttributeAtIndex(self.raw, index, kind));
    }

    /// Makes the parameter at `index` the address that it is given, not that of a copy.
    pub fn take_address(self, index: usize) {
        let index = index as u32 + 1;
        llvm!(LLVMRemoveEnumAttributeAtIndex(
            self.raw,
            index,
            kind("byval")
        ));
    }

    /// Adds or replaces an attribute.
    pub fn add(self, attribute: Attribute<'_>) {
        let attribute = attribute.create(self.value());
        llvm!(LLVMAddAttributeAtIndex(self.raw, WHOLE, attribute));
    }

    /// Gives the parameter at `index` an attribute of LLVM's own.
    pub fn add_to_parameter(self, index: usize, flag: &str) {
        let attribute = Attribute::Flag(flag).create(self.value());
        llvm!(LLVMAddAttributeAtIndex(
            self.raw,
            index as u32 + 1,
            attribute
        ));
    }

    /// Removes an attribute of LLVM's own.
    pub fn remove_flag(self, flag: &str) {
        llvm!(LLVMRemoveEnumAttributeAtIndex(self.raw, WHOLE, kind(flag)));
    }

    /// Removes the attribute `"key"`.
    pub fn remove_text(self, key: &str) {
        let (key, length) = (key.as_ptr().cast(), key.len() as u32);
        llvm!(LLVMRemoveStringAttributeAtIndex(
            self.raw, WHOLE, key, length
        ));
    }

    /// Has it inlined everywhere, whatever it asked for.
    pub fn force_inlining(self) {
        self.remove_flag("optnone");
        self.remove_flag("noinline");
        self.add(Attribute::Flag("alwaysinline"));
        for call in self.call_sites() {
            call.remove_flag("noinline");
        }
    }

    /// Keeps it from being inlined.
    pub fn forbid_inlining(self) {
        self.remove_flag("alwaysinline");
        self.add(Attribute::Flag("noinline"));
    }

    /// Adds the attributes of `model`, its result and its parameters. It has the same type.
    pub fn add_attributes_of(self, model: Function<'_>) {
        for index in iter::once(WHOLE).chain(0..=llvm!(LLVMCountParams(model.raw))) {
            let count = llvm!(LLVMGetAttributeCountAtIndex(model.raw, index));
            let mut attributes = vec![null_mut(); count as usize];
            let room = attributes.as_mut_ptr();
            llvm!(LLVMGetAttributesAtIndex(model.raw, index, room));
            for attribute in attributes {
                llvm!(LLVMAddAttributeAtIndex(self.raw, index, attribute));
            }
        }
    }

    /// Removes `noalias` from its parameters, and from the arguments of its calls.
    pub fn forget_noalias(self) {
        let noalias = kind("noalias");
        for index in 1..=llvm!(LLVMCountParams(self.raw)) {
            llvm!(LLVMRemoveEnumAttributeAtIndex(self.raw, index, noalias));
        }
        for call in self.calls() {
            for index in 1..=llvm!(LLVMGetNumArgOperands(call.raw)) {
                llvm!(LLVMRemoveCallSiteEnumAttribute(call.raw, index, noalias));
            }
        }
    }
}

impl<'m> Call<'m> {
    /// The alignment that it states for the pointer that is its argument `index`.
    pub fn argument_alignment(self, index: u32) -> Option<u64> {
        self.alignment_at(index + 1)
    }

    /// States the alignment of the pointer that is its argument `index`.
    pub fn set_argument_alignment(self, index: u32, bytes: u64) {
        let alignment = llvm!(LLVMCreateEnumAttribute(
            self.context(),
            kind("align"),
            bytes
        ));
        llvm!(LLVMAddCallSiteAttribute(self.raw, index + 1, alignment));
    }

    /// The alignment that the call promises for its result.
    pub fn result_alignment(self) -> Option<u64> {
        self.alignment_at(llvm_sys::LLVMAttributeReturnIndex)
    }

    fn alignment_at(self, position: u32) -> Option<u64> {
        let alignment = llvm!(LLVMGetCallSiteEnumAttribute(
            self.raw,
            position,
            kind("align")
        ));
        (!alignment.is_null()).then(|| llvm!(LLVMGetEnumAttributeValue(alignment)))
    }

    /// The type of what its argument `index` points to, if the callee gets a copy of that.
    pub fn by_value(self, index: usize) -> Option<Type<'m>> {
        let (index, kind) = (index as u32 + 1, kind("byval"));
        let copied = llvm!(LLVMGetCallSiteEnumAttribute(self.raw, index, kind));
        (!copied.is_null()).then(|| Type::new(llvm!(LLVMGetTypeAttributeValue(copied))))
    }

    /// Passes a copy for each parameter for which `callee` takes one.
    pub fn pass_copies_like(self, callee: Function<'_>) {
        for index in 1..=llvm!(LLVMCountParams(callee.raw)) {
            for attribute in ["byval", "align"].map(|flag| callee.attribute(index, flag)) {
                attribute.inspect(|&it| llvm!(LLVMAddCallSiteAttribute(self.raw, index, it)));
            }
        }
    }

    /// Passes argument `index` as the address that it is, with no copy.
    pub fn pass_address(self, index: usize) {
        let index = index as u32 + 1;
        llvm!(LLVMRemoveCallSiteEnumAttribute(
            self.raw,
            index,
            kind("byval")
        ));
    }

    /// Whether the call itself has that attribute of LLVM's own.
    pub fn has(self, flag: &str) -> bool {
        !llvm!(LLVMGetCallSiteEnumAttribute(self.raw, WHOLE, kind(flag))).is_null()
    }

    /// Adds or replaces an attribute.
    pub fn add(self, attribute: Attribute<'_>) {
        let attribute = attribute.create(self.value());
        llvm!(LLVMAddCallSiteAttribute(self.raw, WHOLE, attribute));
    }

    /// Removes an attribute of LLVM's own.
    pub fn remove_flag(self, flag: &str) {
        llvm!(LLVMRemoveCallSiteEnumAttribute(self.raw, WHOLE, kind(flag)));
    }
}
