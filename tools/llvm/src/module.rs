//! Contexts and modules.

use std::cell::RefCell;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr::null_mut;
use std::rc::Rc;

use llvm_sys::LLVMDiagnosticSeverity::LLVMDSError;
use llvm_sys::analysis::LLVMVerifierFailureAction::LLVMReturnStatusAction;
use llvm_sys::prelude::{LLVMContextRef, LLVMDiagnosticInfoRef, LLVMModuleRef};
use llvm_sys::target_machine::LLVMCodeGenFileType::LLVMAssemblyFile;

use crate::text::{UNNAMED, copy, copy_counted, take_buffer, take_message, terminated};
use crate::value::chain;
use crate::{
    AddressSpace, Error, Function, Intrinsic, Layout, Linkage, Machine, Result, Symbol, Type,
    Value, Variable,
};

type Errors = RefCell<Vec<String>>;

/// Owns types and constants, and collects the errors that LLVM would otherwise exit on.
pub struct Context {
    pub(crate) raw: LLVMContextRef,
    errors: Rc<Errors>,
}

extern "C" fn collect_error(diagnostic: LLVMDiagnosticInfoRef, errors: *mut c_void) {
    if llvm!(LLVMGetDiagInfoSeverity(diagnostic)) == LLVMDSError {
        // SAFETY: `Context::default` registered this pointer, and the context holds its target.
        let errors = unsafe { &*errors.cast::<Errors>() };
        let description = llvm!(LLVMGetDiagInfoDescription(diagnostic));
        errors.borrow_mut().push(take_message(description));
    }
}

impl Default for Context {
    fn default() -> Self {
        Self::new()
    }
}

impl Context {
    /// An empty one. Each thread needs its own.
    pub fn new() -> Self {
        let raw = llvm!(LLVMContextCreate());
        let errors = Rc::<Errors>::default();
        let address = Rc::as_ptr(&errors).cast_mut().cast();
        llvm!(LLVMContextSetDiagnosticHandler(
            raw,
            Some(collect_error),
            address
        ));
        Self { raw, errors }
    }

    /// Reads bitcode or textual IR.
    pub fn parse(&self, ir: impl AsRef<[u8]>) -> Result<Module<'_>> {
        let (start, length) = (ir.as_ref().as_ptr().cast(), ir.as_ref().len());
        let buffer = llvm!(LLVMCreateMemoryBufferWithMemoryRangeCopy(
            start, length, UNNAMED
        ));
        let (mut raw, mut message) = (null_mut(), null_mut());
        let failed = llvm!(ir_reader::LLVMParseIRInContext2(
            self.raw,
            buffer,
            &mut raw,
            &mut message
        ));
        llvm!(LLVMDisposeMemoryBuffer(buffer));
        match failed {
            0 => Ok(Module { raw, context: self }),
            _ => Err(Error(take_message(message))),
        }
    }

    /// Reads bitcode but for the functions' bodies, which linking reads as it needs them.
    pub fn parse_lazily<'c>(&'c self, bitcode: &'c [u8]) -> Result<Module<'c>> {
        let (start, length) = (bitcode.as_ptr().cast(), bitcode.len());
        let buffer = llvm!(LLVMCreateMemoryBufferWithMemoryRange(
            start, length, UNNAMED, 0
        ));
        let mut raw = null_mut();
        llvm!(bit_reader::LLVMGetBitcodeModuleInContext2(
            self.raw, buffer, &mut raw
        ));
        self.check().map(|()| Module { raw, context: self })
    }

    fn check(&self) -> Result<()> {
        match &self.errors.take()[..] {
            [] => Ok(()),
            errors => Err(Error(format!(
                "LLVM refuses the code:\n  {}",
                errors.join("\n  ")
            ))),
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        llvm!(LLVMContextDispose(self.raw));
    }
}

/// Whether a pipeline may unroll loops.
#[derive(Clone, Copy)]
pub enum Unrolling {
    /// It may not, unless a loop asks for it.
    Off,
    /// It may.
    On,
}

/// Functions and variables.
pub struct Module<'c> {
    pub(crate) raw: LLVMModuleRef,
    context: &'c Context,
}

impl<'c> Module<'c> {
    /// The context that it was read into.
    pub fn context(&self) -> &'c Context {
        self.context
    }

    /// The sizes and alignments of types on its target.
    pub fn layout(&self) -> Layout<'_> {
        Layout::of(self.raw)
    }

    /// Its functions, defined or not.
    pub fn functions(&self) -> Vec<Function<'_>> {
        let first = llvm!(LLVMGetFirstFunction(self.raw));
        let all = chain(first, |function| llvm!(LLVMGetNextFunction(function)));
        all.map(|raw| Function(Symbol::new(raw))).collect()
    }

    /// Its functions that have a body.
    pub fn definitions(&self) -> Vec<Function<'_>> {
        let mut functions = self.functions();
        functions.retain(|function| function.is_defined());
        functions
    }

    /// Its variables, defined or not.
    pub fn variables(&self) -> Vec<Variable<'_>> {
        let first = llvm!(LLVMGetFirstGlobal(self.raw));
        let all = chain(first, |variable| llvm!(LLVMGetNextGlobal(variable)));
        all.map(|raw| Variable(Symbol::new(raw))).collect()
    }

    /// Its second names for symbols, each with what it stands for.
    pub fn aliases(&self) -> Vec<(Symbol<'_>, Value<'_>)> {
        let first = llvm!(LLVMGetFirstGlobalAlias(self.raw));
        let all = chain(first, |alias| llvm!(LLVMGetNextGlobalAlias(alias)));
        let target = |alias| Value::new(llvm!(LLVMAliasGetAliasee(alias)));
        all.map(|raw| (Symbol::new(raw), target(raw))).collect()
    }

    /// Gives `function` a second `name`.
    pub fn add_alias(&self, name: &str, function: Function<'_>) {
        let (ty, name) = (function.content_type(), terminated(name));
        let space = function.ty().address_space().unwrap_or(0);
        llvm!(LLVMAddAlias2(
            self.raw,
            ty.raw,
            space,
            function.raw,
            name.as_ptr()
        ));
    }

    /// The functions, then the variables.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol<'_>> {
        let functions = self.functions().into_iter().map(|function| *function);
        functions.chain(self.variables().into_iter().map(|variable| *variable))
    }

    /// The function of that name.
    pub fn function(&self, name: &str) -> Option<Function<'_>> {
        let (name, length) = (name.as_ptr().cast(), name.len());
        Value::optional(llvm!(LLVMGetNamedFunctionWithLength(
            self.raw, name, length
        )))
        .map(|value| Function(Symbol(value)))
    }

    /// The variable of that name.
    pub fn variable(&self, name: &str) -> Option<Variable<'_>> {
        let (name, length) = (name.as_ptr().cast(), name.len());
        Value::optional(llvm!(LLVMGetNamedGlobalWithLength(self.raw, name, length)))
            .map(|value| Variable(Symbol(value)))
    }

    /// The function or variable of that name.
    pub fn symbol(&self, name: &str) -> Option<Symbol<'_>> {
        let function = self.function(name).map(|function| *function);
        function.or_else(|| self.variable(name).map(|variable| *variable))
    }

    /// Declares a function. If the name is taken, LLVM adds a number to it.
    pub fn add_function(&self, name: &str, ty: Type<'_>) -> Function<'_> {
        let raw = llvm!(LLVMAddFunction(self.raw, terminated(name).as_ptr(), ty.raw));
        Function(Symbol::new(raw))
    }

    /// The function of that name, which is declared with the type `ty` if there is none.
    pub fn declare_function(&self, name: &str, ty: Type<'_>) -> Function<'_> {
        self.function(name)
            .unwrap_or_else(|| self.add_function(name, ty))
    }

    /// Declares a variable with the type and alignment of `model`, in another address space.
    pub fn declare_like(&self, model: Variable<'_>, space: AddressSpace) -> Variable<'_> {
        self.declare(model.content_type(), model.alignment(), space)
    }

    /// Declares a byte array of unknown length.
    pub fn declare_unsized(&self, alignment: u32, space: AddressSpace) -> Variable<'_> {
        self.declare(self.context.integer(8).array(0), alignment, space)
    }

    /// Declares a variable that has no name yet.
    pub fn declare(&self, ty: Type<'_>, alignment: u32, space: AddressSpace) -> Variable<'_> {
        let raw = llvm!(LLVMAddGlobalInAddressSpace(
            self.raw,
            ty.raw,
            UNNAMED,
            space as u32
        ));
        let variable = Variable(Symbol::new(raw));
        variable.set_alignment(alignment);
        variable
    }

    /// Defines a constant that only this module can use.
    pub fn define_constant(
        &self,
        name: &str,
        value: Value<'_>,
        space: AddressSpace,
    ) -> Variable<'_> {
        let variable = self.declare(value.ty(), self.layout().alignment(value.ty()), space);
        variable.set_name(name);
        variable.set_linkage(Linkage::Private);
        variable.define(value);
        variable.make_constant();
        variable
    }

    /// Defines `llvm.used` or `llvm.compiler.used`.
    pub fn define_used_list(&self, name: &str, members: &[Symbol<'_>]) {
        if members.is_empty() {
            return;
        }
        let pointer = self.context.pointer();
        let members: Vec<_> = members.iter().map(|each| each.cast_to(pointer)).collect();
        let array = pointer.constant_array(&members);
        // It joins clang's list, which is in the target's default space for variables.
        let list = llvm!(LLVMAddGlobal(self.raw, array.ty().raw, UNNAMED));
        let list = Variable(Symbol::new(list));
        list.set_name(name);
        list.define(array);
        list.set_linkage(Linkage::Appending);
        list.set_section("llvm.metadata");
    }

    /// Has the function `name` run when the image is loaded, before any constructor of the program's.
    pub fn add_first_constructor(&mut self, name: &str) -> Result<()> {
        self.add_to_list("llvm.global_ctors", 0, name)
    }

    /// Has the function `name` run when the image is unloaded.
    pub fn add_destructor(&mut self, name: &str) -> Result<()> {
        self.add_to_list("llvm.global_dtors", u16::MAX, name)
    }

    fn add_to_list(&mut self, list: &str, priority: u16, name: &str) -> Result<()> {
        let entry = "{ i32, ptr, ptr }";
        self.absorb(self.context.parse(format!(
            "declare void @{name}()
             @{list} = appending global [1 x {entry}]
               [{entry} {{ i32 {priority}, ptr @{name}, ptr null }}]"
        ))?)
    }

    /// Declares the intrinsic of that `name` for the `types` on which it is overloaded.
    pub fn intrinsic(&self, name: &str, types: &[Type<'_>]) -> Function<'_> {
        let id = Intrinsic::named(name).unwrap_or_else(|| panic!("LLVM has no {name}"));
        let id = id.0.get();
        let mut types: Vec<_> = types.iter().map(|ty| ty.raw).collect();
        let (start, count) = (types.as_mut_ptr(), types.len());
        Function(Symbol::new(llvm!(LLVMGetIntrinsicDeclaration(
            self.raw, id, start, count
        ))))
    }

    /// Gives it the target and the data layout of `model`.
    pub fn target_like(&self, model: &Module<'_>) {
        let triple = llvm!(LLVMGetTarget(model.raw));
        let layout = llvm!(LLVMGetDataLayoutStr(model.raw));
        llvm!(LLVMSetTarget(self.raw, triple));
        llvm!(LLVMSetDataLayout(self.raw, layout));
    }

    /// The file that it came from.
    pub fn source_name(&self) -> Vec<u8> {
        copy_counted(|length| llvm!(LLVMGetSourceFileName(self.raw, length)))
    }

    /// Sets the name of the file that it came from.
    pub fn set_source_name(&self, name: &str) {
        let (name, length) = (name.as_ptr().cast(), name.len());
        llvm!(LLVMSetSourceFileName(self.raw, name, length));
    }

    /// Links `other` into this module.
    pub fn absorb(&mut self, other: Module<'c>) -> Result<()> {
        // The linker frees `other`, and reports failure to the context.
        let other = ManuallyDrop::new(other);
        llvm!(linker::LLVMLinkModules2(self.raw, other.raw));
        self.context.check()
    }

    /// Runs a pipeline, written as for `opt -passes`.
    pub fn run(&mut self, passes: &str, machine: &Machine, unrolling: Unrolling) -> Result<()> {
        let options = llvm!(pass_builder::LLVMCreatePassBuilderOptions());
        llvm!(pass_builder::LLVMPassBuilderOptionsSetLoopUnrolling(
            options,
            unrolling as i32
        ));
        // The names that inlining makes up would be a quarter of the bitcode. Textual IR needs names.
        llvm!(LLVMContextSetDiscardValueNames(self.context.raw, 1));
        let error = llvm!(pass_builder::LLVMRunPasses(
            self.raw,
            terminated(passes).as_ptr(),
            machine.0,
            options
        ));
        llvm!(LLVMContextSetDiscardValueNames(self.context.raw, 0));
        llvm!(pass_builder::LLVMDisposePassBuilderOptions(options));
        if !error.is_null() {
            let message = llvm!(error::LLVMGetErrorMessage(error));
            let text = copy(message);
            llvm!(error::LLVMDisposeErrorMessage(message));
            return Err(Error(text));
        }
        self.context.check()
    }

    /// Fails if the IR breaks LLVM's rules.
    pub fn verify(&self) -> Result<()> {
        let mut message = null_mut();
        let is_broken = llvm!(analysis::LLVMVerifyModule(
            self.raw,
            LLVMReturnStatusAction,
            &mut message
        ));
        let message = take_message(message);
        match is_broken {
            0 => Ok(()),
            _ => Err(Error(format!("the IR is malformed: {message}"))),
        }
    }

    /// Its bitcode.
    pub fn to_bitcode(&self) -> Vec<u8> {
        take_buffer(llvm!(bit_writer::LLVMWriteBitcodeToMemoryBuffer(self.raw)))
    }

    /// Generates code, as text.
    pub fn into_assembly(self, machine: &Machine) -> Result<String> {
        let (mut message, mut buffer) = (null_mut(), null_mut());
        let failed = llvm!(target_machine::LLVMTargetMachineEmitToMemoryBuffer(
            machine.0,
            self.raw,
            LLVMAssemblyFile,
            &mut message,
            &mut buffer
        ));
        if failed != 0 {
            return Err(Error(take_message(message)));
        }
        let text = String::from_utf8_lossy(&take_buffer(buffer)).into_owned();
        self.context.check().map(|()| text)
    }
}

/// Its textual IR.
impl std::fmt::Display for Module<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&take_message(llvm!(LLVMPrintModuleToString(self.raw))))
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
