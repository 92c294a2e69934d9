//! Contexts, modules and target machines.

use std::cell::RefCell;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr::null_mut;
use std::rc::Rc;

use super::AddressSpace;
use super::ffi::Ref;
use super::text::{copy, take_buffer, take_message, terminated};
use super::value::{Function, Linkage, Symbol, Variable, chain};
use crate::Target;
use crate::error::{Error, Result};

type Errors = RefCell<Vec<String>>;

/// Owns types and constants, and collects the errors that LLVM would otherwise exit on.
pub(crate) struct Context {
    raw: Ref,
    errors: Rc<Errors>,
}

extern "C" fn collect_error(diagnostic: Ref, errors: *mut c_void) {
    const ERROR: u32 = 0;
    if llvm!(LLVMGetDiagInfoSeverity(diagnostic)) == ERROR {
        // SAFETY: `Context::new` registered this pointer, and the context holds its target.
        let errors = unsafe { &*errors.cast::<Errors>() };
        let description = llvm!(LLVMGetDiagInfoDescription(diagnostic));
        errors.borrow_mut().push(take_message(description));
    }
}

impl Context {
    pub fn new() -> Self {
        let raw = llvm!(LLVMContextCreate());
        let errors = Rc::<Errors>::default();
        let address = Rc::as_ptr(&errors).cast_mut().cast();
        llvm!(LLVMContextSetDiagnosticHandler(raw, collect_error, address));
        Self { raw, errors }
    }

    /// Reads bitcode or textual IR.
    pub fn parse(&self, ir: impl AsRef<[u8]>) -> Result<Module<'_>> {
        let (start, length) = (ir.as_ref().as_ptr().cast(), ir.as_ref().len());
        let buffer = llvm!(LLVMCreateMemoryBufferWithMemoryRangeCopy(
            start,
            length,
            c"".as_ptr()
        ));
        let (mut raw, mut message) = (null_mut(), null_mut());
        match llvm!(LLVMParseIRInContext(
            self.raw,
            buffer,
            &mut raw,
            &mut message
        )) {
            0 => Ok(Module { raw, context: self }),
            _ => Err(Error::new(take_message(message))),
        }
    }

    fn check(&self) -> Result<()> {
        Error::unless_empty("LLVM refuses the code", &self.errors.take())
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        llvm!(LLVMContextDispose(self.raw));
    }
}

/// A chip to optimise and generate code for.
pub(crate) struct Machine(Ref);

impl Machine {
    /// No chip at all: passes go by LLVM's general costs.
    pub fn none() -> Self {
        Self(null_mut())
    }

    pub fn new(target: Target, chip: &str, features: &str) -> Result<Self> {
        const AGGRESSIVE: u32 = 3;
        let texts = [target.triple(), chip, features].map(terminated);
        let [triple, chip, features] = texts.each_ref().map(|text| text.as_ptr());
        let (mut back_end, mut message) = (null_mut(), null_mut());
        if llvm!(LLVMGetTargetFromTriple(triple, &mut back_end, &mut message)) != 0 {
            return Err(Error::new(take_message(message)));
        }
        Ok(Self(llvm!(LLVMCreateTargetMachine(
            back_end, triple, chip, features, AGGRESSIVE, 0, 0
        ))))
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        llvm!(LLVMDisposeTargetMachine(self.0));
    }
}

/// Whether a pipeline may unroll loops.
#[derive(Clone, Copy)]
pub(crate) enum Unrolling {
    Off,
    On,
}

/// Functions and variables.
pub(crate) struct Module<'c> {
    pub(super) raw: Ref,
    context: &'c Context,
}

impl<'c> Module<'c> {
    pub fn context(&self) -> &'c Context {
        self.context
    }

    pub fn functions(&self) -> Vec<Function<'_>> {
        let first = llvm!(LLVMGetFirstFunction(self.raw));
        let all = chain(first, |function| llvm!(LLVMGetNextFunction(function)));
        all.map(|raw| Function(Symbol::new(raw))).collect()
    }

    pub fn variables(&self) -> Vec<Variable<'_>> {
        let first = llvm!(LLVMGetFirstGlobal(self.raw));
        let all = chain(first, |variable| llvm!(LLVMGetNextGlobal(variable)));
        all.map(|raw| Variable(Symbol::new(raw))).collect()
    }

    /// The functions, then the variables.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol<'_>> {
        let functions = self.functions().into_iter().map(|function| *function);
        functions.chain(self.variables().into_iter().map(|variable| *variable))
    }

    pub fn function(&self, name: &str) -> Option<Function<'_>> {
        let raw = llvm!(LLVMGetNamedFunctionWithLength(
            self.raw,
            name.as_ptr().cast(),
            name.len()
        ));
        (!raw.is_null()).then(|| Function(Symbol::new(raw)))
    }

    pub fn variable(&self, name: &str) -> Option<Variable<'_>> {
        let raw = llvm!(LLVMGetNamedGlobalWithLength(
            self.raw,
            name.as_ptr().cast(),
            name.len()
        ));
        (!raw.is_null()).then(|| Variable(Symbol::new(raw)))
    }

    pub fn symbol(&self, name: &str) -> Option<Symbol<'_>> {
        let function = self.function(name).map(|function| *function);
        function.or_else(|| self.variable(name).map(|variable| *variable))
    }

    /// Declares a variable with the type and alignment of `model`, in another address space.
    pub fn declare_like(&self, model: Variable<'_>, space: AddressSpace) -> Variable<'_> {
        self.declare(
            llvm!(LLVMGlobalGetValueType(model.raw)),
            model.alignment(),
            space,
        )
    }

    /// Declares a byte array of unknown length.
    pub fn declare_unsized(&self, alignment: u32, space: AddressSpace) -> Variable<'_> {
        let byte = llvm!(LLVMInt8TypeInContext(self.context.raw));
        self.declare(llvm!(LLVMArrayType2(byte, 0)), alignment, space)
    }

    fn declare(&self, ty: Ref, alignment: u32, space: AddressSpace) -> Variable<'_> {
        let raw = llvm!(LLVMAddGlobalInAddressSpace(
            self.raw,
            ty,
            c"".as_ptr(),
            space as u32
        ));
        let variable = Variable(Symbol::new(raw));
        variable.set_alignment(alignment);
        variable
    }

    /// Defines `llvm.used` or `llvm.compiler.used`.
    pub fn define_used_list(&self, name: &str, members: &[Symbol<'_>]) {
        if members.is_empty() {
            return;
        }
        let pointer = llvm!(LLVMPointerTypeInContext(self.context.raw, 0));
        let cast = |member: &Symbol| llvm!(LLVMConstPointerCast(member.raw, pointer));
        let members: Vec<Ref> = members.iter().map(cast).collect();
        let array = llvm!(LLVMConstArray2(
            pointer,
            members.as_ptr(),
            members.len() as u64
        ));
        let ty = llvm!(LLVMTypeOf(array));
        let raw = llvm!(LLVMAddGlobal(self.raw, ty, terminated(name).as_ptr()));
        llvm!(LLVMSetInitializer(raw, array));
        let list = Symbol::new(raw);
        list.set_linkage(Linkage::Appending);
        list.set_section("llvm.metadata");
    }

    pub fn set_source_name(&self, name: &str) {
        llvm!(LLVMSetSourceFileName(
            self.raw,
            name.as_ptr().cast(),
            name.len()
        ));
    }

    /// Links `other` into this module.
    pub fn absorb(&mut self, other: Module<'c>) -> Result<()> {
        // The linker frees `other`, and reports failure to the context.
        let other = ManuallyDrop::new(other);
        llvm!(LLVMLinkModules2(self.raw, other.raw));
        self.context.check()
    }

    /// Runs a pipeline, written as for `opt -passes`.
    pub fn run(&mut self, passes: &str, machine: &Machine, unrolling: Unrolling) -> Result<()> {
        let options = llvm!(LLVMCreatePassBuilderOptions());
        llvm!(LLVMPassBuilderOptionsSetLoopUnrolling(
            options,
            unrolling as i32
        ));
        // The names that inlining makes up would be a quarter of the bitcode. Textual IR needs names.
        llvm!(LLVMContextSetDiscardValueNames(self.context.raw, 1));
        let error = llvm!(LLVMRunPasses(
            self.raw,
            terminated(passes).as_ptr(),
            machine.0,
            options
        ));
        llvm!(LLVMContextSetDiscardValueNames(self.context.raw, 0));
        llvm!(LLVMDisposePassBuilderOptions(options));
        if !error.is_null() {
            let message = llvm!(LLVMGetErrorMessage(error));
            let text = copy(message);
            llvm!(LLVMDisposeErrorMessage(message));
            return Err(Error::new(text));
        }
        self.context.check()
    }

    pub fn verify(&self) -> Result<()> {
        const RETURN_STATUS: u32 = 2;
        let mut message = null_mut();
        let is_broken = llvm!(LLVMVerifyModule(self.raw, RETURN_STATUS, &mut message)) != 0;
        let message = take_message(message);
        match is_broken {
            true => Err(Error::new(format!("the IR is malformed: {message}"))),
            false => Ok(()),
        }
    }

    pub fn to_bitcode(&self) -> Vec<u8> {
        take_buffer(llvm!(LLVMWriteBitcodeToMemoryBuffer(self.raw)))
    }

    pub fn into_assembly(self, machine: &Machine) -> Result<String> {
        const ASSEMBLY: u32 = 0;
        let (mut message, mut buffer) = (null_mut(), null_mut());
        if llvm!(LLVMTargetMachineEmitToMemoryBuffer(
            machine.0,
            self.raw,
            ASSEMBLY,
            &mut message,
            &mut buffer
        )) != 0
        {
            return Err(Error::new(take_message(message)));
        }
        let text = String::from_utf8_lossy(&take_buffer(buffer)).into_owned();
        self.context.check().map(|()| text)
    }
}

impl Clone for Module<'_> {
    fn clone(&self) -> Self {
        let raw = llvm!(LLVMCloneModule(self.raw));
        Self { raw, ..*self }
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        llvm!(LLVMDisposeModule(self.raw));
    }
}
