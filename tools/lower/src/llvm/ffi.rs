//! The part of LLVM's C API that we use, bound at run time.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::path::Path;
use std::sync::OnceLock;

use libloading::Library;

use crate::error::{Doing, Result};

/// Any of the API's opaque references.
pub(super) type Ref = *mut c_void;
type Text = *const c_char;
type Message = *mut c_char;
type Bool = c_int;

macro_rules! api {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        pub(super) struct Api {
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
            _library: Library,
        }

        fn bind(path: &Path) -> std::result::Result<Api, libloading::Error> {
            // SAFETY: the library is the pinned toolchain's LLVM, whose headers give these types,
            // and it stays loaded beside the pointers into it.
            unsafe {
                let library = Library::new(path)?;
                Ok(Api { $($name: *library.get(stringify!($name).as_bytes())?,)* _library: library })
            }
        }
    };
}

api! {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTarget();
    LLVMInitializeAMDGPUTargetMC();

    LLVMDisposeMessage(Message);
    LLVMGetErrorMessage(Ref) -> Message;
    LLVMDisposeErrorMessage(Message);
    LLVMCreateMemoryBufferWithMemoryRangeCopy(Text, usize, Text) -> Ref;
    LLVMGetBufferStart(Ref) -> Text;
    LLVMGetBufferSize(Ref) -> usize;
    LLVMDisposeMemoryBuffer(Ref);

    LLVMContextCreate() -> Ref;
    LLVMContextDispose(Ref);
    LLVMContextSetDiagnosticHandler(Ref, extern "C" fn(Ref, *mut c_void), *mut c_void);
    LLVMGetDiagInfoDescription(Ref) -> Message;
    LLVMGetDiagInfoSeverity(Ref) -> c_uint;
    LLVMParseIRInContext(Ref, Ref, *mut Ref, *mut Message) -> Bool;

    LLVMCloneModule(Ref) -> Ref;
    LLVMDisposeModule(Ref);
    LLVMContextSetDiscardValueNames(Ref, Bool);
    LLVMLinkModules2(Ref, Ref) -> Bool;
    LLVMVerifyModule(Ref, c_uint, *mut Message) -> Bool;
    LLVMWriteBitcodeToMemoryBuffer(Ref) -> Ref;
    LLVMSetSourceFileName(Ref, Text, usize);
    LLVMGetFirstFunction(Ref) -> Ref;
    LLVMGetNextFunction(Ref) -> Ref;
    LLVMGetFirstGlobal(Ref) -> Ref;
    LLVMGetNextGlobal(Ref) -> Ref;
    LLVMGetNamedFunctionWithLength(Ref, Text, usize) -> Ref;
    LLVMGetNamedGlobalWithLength(Ref, Text, usize) -> Ref;
    LLVMAddGlobal(Ref, Ref, Text) -> Ref;
    LLVMAddGlobalInAddressSpace(Ref, Ref, Text, c_uint) -> Ref;
    LLVMDeleteGlobal(Ref);

    LLVMTypeOf(Ref) -> Ref;
    LLVMGetTypeContext(Ref) -> Ref;
    LLVMGlobalGetValueType(Ref) -> Ref;
    LLVMPrintTypeToString(Ref) -> Message;
    LLVMGetPointerAddressSpace(Ref) -> c_uint;
    LLVMPointerTypeInContext(Ref, c_uint) -> Ref;
    LLVMInt8TypeInContext(Ref) -> Ref;
    LLVMArrayType2(Ref, u64) -> Ref;
    LLVMConstNull(Ref) -> Ref;
    LLVMGetPoison(Ref) -> Ref;
    LLVMConstArray2(Ref, *const Ref, u64) -> Ref;
    LLVMConstPointerCast(Ref, Ref) -> Ref;
    LLVMIsUndef(Ref) -> Bool;

    LLVMGetValueName2(Ref, *mut usize) -> Text;
    LLVMSetValueName2(Ref, Text, usize);
    LLVMReplaceAllUsesWith(Ref, Ref);
    LLVMIsDeclaration(Ref) -> Bool;
    LLVMGetLinkage(Ref) -> c_uint;
    LLVMSetLinkage(Ref, c_uint);
    LLVMSetVisibility(Ref, c_uint);
    LLVMGetSection(Ref) -> Text;
    LLVMSetSection(Ref, Text);
    LLVMSetComdat(Ref, Ref);
    LLVMGetAlignment(Ref) -> c_uint;
    LLVMSetAlignment(Ref, c_uint);
    LLVMGetInitializer(Ref) -> Ref;
    LLVMSetInitializer(Ref, Ref);
    LLVMSetGlobalConstant(Ref, Bool);
    LLVMSetExternallyInitialized(Ref, Bool);

    LLVMIsAFunction(Ref) -> Ref;
    LLVMGetFunctionCallConv(Ref) -> c_uint;
    LLVMCountParams(Ref) -> c_uint;
    LLVMGetParam(Ref, c_uint) -> Ref;
    LLVMGetReturnType(Ref) -> Ref;
    LLVMGetFirstBasicBlock(Ref) -> Ref;
    LLVMGetNextBasicBlock(Ref) -> Ref;
    LLVMGetFirstInstruction(Ref) -> Ref;
    LLVMGetNextInstruction(Ref) -> Ref;
    LLVMIsACallInst(Ref) -> Ref;
    LLVMIsALoadInst(Ref) -> Ref;
    LLVMIsAStoreInst(Ref) -> Ref;
    LLVMGetCalledValue(Ref) -> Ref;
    LLVMGetNumArgOperands(Ref) -> c_uint;
    LLVMIsAInlineAsm(Ref) -> Ref;
    LLVMGetInlineAsmHasSideEffects(Ref) -> Bool;
    LLVMIsAtomic(Ref) -> Bool;
    LLVMGetOrdering(Ref) -> c_uint;
    LLVMGetSyncScopeID(Ref, Text, usize) -> c_uint;
    LLVMSetAtomicSyncScopeID(Ref, c_uint);

    LLVMGetInstructionOpcode(Ref) -> c_uint;
    LLVMGetOperand(Ref, c_uint) -> Ref;
    LLVMInstructionEraseFromParent(Ref);
    LLVMCreateBuilderInContext(Ref) -> Ref;
    LLVMPositionBuilderBefore(Ref, Ref);
    LLVMBuildCall2(Ref, Ref, Ref, *const Ref, c_uint, Text) -> Ref;
    LLVMBuildFence(Ref, c_uint, Bool, Text) -> Ref;
    LLVMDisposeBuilder(Ref);

    LLVMGetNamedMetadataNumOperands(Ref, Text) -> c_uint;
    LLVMGetNamedMetadataOperands(Ref, Text, *mut Ref);
    LLVMSetMetadata(Ref, c_uint, Ref);
    LLVMInstructionGetDebugLoc(Ref) -> Ref;
    LLVMInstructionSetDebugLoc(Ref, Ref);
    LLVMDILocationGetInlinedAt(Ref) -> Ref;
    LLVMDILocationGetScope(Ref) -> Ref;
    LLVMDIScopeGetFile(Ref) -> Ref;
    LLVMDIFileGetDirectory(Ref, *mut c_uint) -> Text;
    LLVMDIFileGetFilename(Ref, *mut c_uint) -> Text;

    LLVMGetEnumAttributeKindForName(Text, usize) -> c_uint;
    LLVMCreateEnumAttribute(Ref, c_uint, u64) -> Ref;
    LLVMCreateStringAttribute(Ref, Text, c_uint, Text, c_uint) -> Ref;
    LLVMAddAttributeAtIndex(Ref, c_uint, Ref);
    LLVMGetAttributeCountAtIndex(Ref, c_uint) -> c_uint;
    LLVMGetAttributesAtIndex(Ref, c_uint, *mut Ref);
    LLVMGetEnumAttributeAtIndex(Ref, c_uint, c_uint) -> Ref;
    LLVMRemoveEnumAttributeAtIndex(Ref, c_uint, c_uint);
    LLVMRemoveStringAttributeAtIndex(Ref, c_uint, Text, c_uint);
    LLVMAddCallSiteAttribute(Ref, c_uint, Ref);
    LLVMGetCallSiteEnumAttribute(Ref, c_uint, c_uint) -> Ref;
    LLVMRemoveCallSiteEnumAttribute(Ref, c_uint, c_uint);

    LLVMGetTargetFromTriple(Text, *mut Ref, *mut Message) -> Bool;
    LLVMCreateTargetMachine(Ref, Text, Text, Text, c_uint, c_uint, c_uint) -> Ref;
    LLVMDisposeTargetMachine(Ref);
    LLVMTargetMachineEmitToMemoryBuffer(Ref, Ref, c_uint, *mut Message, *mut Ref) -> Bool;
    LLVMCreatePassBuilderOptions() -> Ref;
    LLVMDisposePassBuilderOptions(Ref);
    LLVMPassBuilderOptionsSetLoopUnrolling(Ref, Bool);
    LLVMRunPasses(Ref, Text, Ref, Ref) -> Ref;
}

static API: OnceLock<Api> = OnceLock::new();

/// Loads LLVM for the rest of the process.
pub(crate) fn load(path: &Path) -> Result<()> {
    let api = bind(path).doing(format_args!("load {}", path.display()))?;
    API.get_or_init(|| {
        for initialize in [
            api.LLVMInitializeNVPTXTargetInfo,
            api.LLVMInitializeNVPTXTarget,
            api.LLVMInitializeNVPTXTargetMC,
            api.LLVMInitializeNVPTXAsmPrinter,
            api.LLVMInitializeAMDGPUTargetInfo,
            api.LLVMInitializeAMDGPUTarget,
            api.LLVMInitializeAMDGPUTargetMC,
        ] {
            // SAFETY: these only fill LLVM's registry, which nobody reads before `API` is set.
            unsafe { initialize() };
        }
        api
    });
    Ok(())
}

pub(super) fn api() -> &'static Api {
    API.get().expect("finding the toolchain loads LLVM")
}
