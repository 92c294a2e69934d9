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

    ; Turns into poison only at the very end, when the object size is given up on. A store of it
    ; therefore makes earlier ones dead, and is then deleted itself.
    define linkonce_odr i16 @devicertl_late_poison() alwaysinline {
      %unknown = call i16 @llvm.objectsize.i16.p0(ptr null, i1 false, i1 true, i1 false)
      %poison = shl i16 1, %unknown
      ret i16 %poison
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
