//! Types, their constants and their sizes.

use std::fmt;
use std::marker::PhantomData;
use std::ptr::null_mut;

use llvm_sys::LLVMTypeKind::{self, *};
use llvm_sys::prelude::{LLVMModuleRef, LLVMTypeRef};
use llvm_sys::target::LLVMTargetDataRef;

use crate::text::take_message;
use crate::value::raws;
use crate::{AddressSpace, Context, Value};

/// A type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type<'m> {
    pub(crate) raw: LLVMTypeRef,
    context: PhantomData<&'m ()>,
}

impl Context {
    /// The integer of that many `bits`.
    pub fn integer(&self, bits: u32) -> Type<'_> {
        Type::new(llvm!(LLVMIntTypeInContext(self.raw, bits)))
    }

    /// `float`.
    pub fn float(&self) -> Type<'_> {
        Type::new(llvm!(LLVMFloatTypeInContext(self.raw)))
    }

    /// The generic pointer.
    pub fn pointer(&self) -> Type<'_> {
        self.pointer_to(AddressSpace::Generic)
    }

    /// The pointer into `space`.
    pub fn pointer_to(&self, space: AddressSpace) -> Type<'_> {
        Type::new(llvm!(LLVMPointerTypeInContext(self.raw, space as u32)))
    }

    /// The bytes of `text` and a NUL.
    pub fn c_string(&self, text: &str) -> Value<'_> {
        let (text, length) = (text.as_ptr().cast(), text.len());
        Value::new(llvm!(LLVMConstStringInContext2(self.raw, text, length, 0)))
    }

    /// The struct of these constant `fields`.
    pub fn constant_struct(&self, fields: &[Value<'_>]) -> Value<'_> {
        let (mut fields, count) = (raws(fields), fields.len() as u32);
        Value::new(llvm!(LLVMConstStructInContext(
            self.raw,
            fields.as_mut_ptr(),
            count,
            0
        )))
    }

    /// The result of a function that has none.
    pub fn void(&self) -> Type<'_> {
        Type::new(llvm!(LLVMVoidTypeInContext(self.raw)))
    }
}

impl<'m> Type<'m> {
    pub(crate) fn new(raw: LLVMTypeRef) -> Self {
        let context = PhantomData;
        Self { raw, context }
    }

    fn kind(self) -> LLVMTypeKind {
        llvm!(LLVMGetTypeKind(self.raw))
    }

    /// Whether it is `void`.
    pub fn is_void(self) -> bool {
        self.kind() == LLVMVoidTypeKind
    }

    /// Whether it is a floating-point scalar.
    pub fn is_floating(self) -> bool {
        matches!(
            self.kind(),
            LLVMHalfTypeKind | LLVMBFloatTypeKind | LLVMFloatTypeKind | LLVMDoubleTypeKind
        ) || self.is_long_double()
    }

    /// Whether it is a floating-point type that is wider than `double`.
    pub fn is_long_double(self) -> bool {
        matches!(
            self.kind(),
            LLVMX86_FP80TypeKind | LLVMFP128TypeKind | LLVMPPC_FP128TypeKind
        )
    }

    /// The address space of a pointer.
    pub fn address_space(self) -> Option<u32> {
        (self.kind() == LLVMPointerTypeKind).then(|| llvm!(LLVMGetPointerAddressSpace(self.raw)))
    }

    /// The width of an integer.
    pub fn bits(self) -> Option<u32> {
        (self.kind() == LLVMIntegerTypeKind).then(|| llvm!(LLVMGetIntTypeWidth(self.raw)))
    }

    /// The integer of that many `bits`, in the same context.
    pub fn with_bits(self, bits: u32) -> Self {
        let context = llvm!(LLVMGetTypeContext(self.raw));
        Self::new(llvm!(LLVMIntTypeInContext(context, bits)))
    }

    /// The element and the length of a vector.
    pub fn as_vector(self) -> Option<(Self, u32)> {
        (self.kind() == LLVMVectorTypeKind).then(|| {
            let element = Self::new(llvm!(LLVMGetElementType(self.raw)));
            (element, llvm!(LLVMGetVectorSize(self.raw)))
        })
    }

    /// The element of an array or vector.
    pub fn element(self) -> Option<Self> {
        matches!(self.kind(), LLVMArrayTypeKind | LLVMVectorTypeKind)
            .then(|| Self::new(llvm!(LLVMGetElementType(self.raw))))
    }

    /// The fields of a struct.
    pub fn fields(self) -> Option<Vec<Self>> {
        (self.kind() == LLVMStructTypeKind).then(|| {
            let mut fields =
                vec![null_mut(); llvm!(LLVMCountStructElementTypes(self.raw)) as usize];
            llvm!(LLVMGetStructElementTypes(self.raw, fields.as_mut_ptr()));
            fields.into_iter().map(Self::new).collect()
        })
    }

    /// The result of a function type.
    pub fn result(self) -> Self {
        Self::new(llvm!(LLVMGetReturnType(self.raw)))
    }

    /// How many parameters a function type has, without its variable arguments.
    pub fn parameter_count(self) -> usize {
        llvm!(LLVMCountParamTypes(self.raw)) as usize
    }

    /// The array of `length` of these.
    pub fn array(self, length: u64) -> Self {
        Self::new(llvm!(LLVMArrayType2(self.raw, length)))
    }

    /// The vector of `length` of these.
    pub fn vector(self, length: u32) -> Self {
        Self::new(llvm!(LLVMVectorType(self.raw, length)))
    }

    /// The type of a function that returns this.
    pub fn function(self, parameters: &[Type<'_>]) -> Self {
        let mut parameters: Vec<_> = parameters.iter().map(|ty| ty.raw).collect();
        let (start, count) = (parameters.as_mut_ptr(), parameters.len() as u32);
        Self::new(llvm!(LLVMFunctionType(self.raw, start, count, 0)))
    }

    /// The floating-point number nearest to `value`.
    pub fn float_constant(self, value: f64) -> Value<'m> {
        Value::new(llvm!(LLVMConstReal(self.raw, value)))
    }

    /// The integer with the low bits of `value`.
    pub fn constant(self, value: u64) -> Value<'m> {
        let bits = self.bits().unwrap_or(u64::BITS).min(u64::BITS);
        let value = value & u64::MAX >> (u64::BITS - bits);
        Value::new(llvm!(LLVMConstInt(self.raw, value, 0)))
    }

    /// The array of `elements`, which have this type.
    pub fn constant_array(self, elements: &[Value<'_>]) -> Value<'m> {
        let (mut elements, count) = (raws(elements), elements.len() as u64);
        Value::new(llvm!(LLVMConstArray2(
            self.raw,
            elements.as_mut_ptr(),
            count
        )))
    }

    /// The struct of this type with those `fields`.
    pub fn constant_struct(self, fields: &[Value<'_>]) -> Value<'m> {
        let (mut fields, count) = (raws(fields), fields.len() as u32);
        Value::new(llvm!(LLVMConstNamedStruct(
            self.raw,
            fields.as_mut_ptr(),
            count
        )))
    }

    /// The value whose bits are all zero.
    pub fn zero(self) -> Value<'m> {
        Value::new(llvm!(LLVMConstNull(self.raw)))
    }

    /// The value that must not be used.
    pub fn poison(self) -> Value<'m> {
        Value::new(llvm!(LLVMGetPoison(self.raw)))
    }

    /// The value of memory that nothing has written.
    pub fn undefined(self) -> Value<'m> {
        Value::new(llvm!(LLVMGetUndef(self.raw)))
    }
}

/// As IR spells it.
impl fmt::Display for Type<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&take_message(llvm!(LLVMPrintTypeToString(self.raw))))
    }
}

/// How a target lays types out.
#[derive(Clone, Copy)]
pub struct Layout<'m>(LLVMTargetDataRef, PhantomData<&'m ()>);

impl Layout<'_> {
    pub(crate) fn of(module: LLVMModuleRef) -> Self {
        Self(llvm!(target::LLVMGetModuleDataLayout(module)), PhantomData)
    }

    /// The distance between the elements of an array of `ty`.
    pub fn size(self, ty: Type<'_>) -> u64 {
        llvm!(target::LLVMABISizeOfType(self.0, ty.raw))
    }

    /// The alignment that `ty` needs.
    pub fn alignment(self, ty: Type<'_>) -> u32 {
        llvm!(target::LLVMABIAlignmentOfType(self.0, ty.raw))
    }

    /// Where a `field` of the struct `ty` starts.
    pub fn offset(self, ty: Type<'_>, field: usize) -> u64 {
        llvm!(target::LLVMOffsetOfElement(self.0, ty.raw, field as u32))
    }
}
