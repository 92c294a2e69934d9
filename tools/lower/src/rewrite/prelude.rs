//! The few functions that the device crate needs and Rust cannot express.

use crate::Target;

const COMMON: &str = "
    ; Called wherever unrepaired code would go wrong, so that such code does not link.
    define linkonce_odr void @devicertl_lowering_was_skipped() alwaysinline {
      ret void
    }

    ; Gives padding bytes some value.
    define linkonce_odr i64 @devicertl_freeze(i64 %word) alwaysinline {
      %frozen = freeze i64 %word
      ret i64 %frozen
    }

    ; Stores poison, which leaves no instruction. A literal one would be deleted before it has made
    ; earlier stores dead. The size of an unknown object becomes -1 only after that.
    define linkonce_odr void @devicertl_end_lifetime(ptr %word) alwaysinline {
      %size = call i32 @llvm.objectsize.i32.p0(ptr null, i1 false, i1 true, i1 false)
      %poison = shl i32 1, %size
      store i32 %poison, ptr %word
      ret void
    }
";

const AMDGCN: &str = "
    define linkonce_odr ptr @devicertl_implicit_arguments() alwaysinline {
      %constant = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
      %generic = addrspacecast ptr addrspace(4) %constant to ptr
      ret ptr %generic
    }
";

pub(super) fn text(target: Target) -> String {
    match target {
        Target::Nvptx => COMMON.to_owned(),
        Target::Amdgcn => [COMMON, AMDGCN].concat(),
    }
}
