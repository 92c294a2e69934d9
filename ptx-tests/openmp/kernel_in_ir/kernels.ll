; Kernels in modes that clang does not emit. Each takes a pointer to a count.

target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

%Ident = type { i32, i32, i32, i32, ptr }
%Configuration = type { i8, i8, i8, i32, i32, i32, i32, i32, i32 }
%Environment = type { %Configuration, ptr, ptr }

@place = private constant [23 x i8] c";unknown;unknown;0;0;;\00"
@ident = private constant %Ident { i32 0, i32 2, i32 0, i32 22, ptr @place }

; The third byte is the execution mode. There is no mode 8.
@no_loop_kernel_environment = weak_odr protected constant %Environment { %Configuration { i8 1, i8 1, i8 6, i32 1, i32 128, i32 0, i32 0, i32 0, i32 0 }, ptr @ident, ptr null }
@unknown_mode_kernel_environment = weak_odr protected constant %Environment { %Configuration { i8 0, i8 1, i8 8, i32 1, i32 128, i32 0, i32 0, i32 0, i32 0 }, ptr @ident, ptr null }

define weak_odr protected ptx_kernel void @no_loop(ptr %launch, ptr %count) #0 {
  %role = call i32 @__kmpc_target_init(ptr @no_loop_kernel_environment, ptr %launch)
  %runs = icmp eq i32 %role, -1
  br i1 %runs, label %user, label %exit
user:
  call void @visit(ptr %count)
  call void @__kmpc_target_deinit()
  br label %exit
exit:
  ret void
}

define weak_odr protected ptx_kernel void @unknown_mode(ptr %launch, ptr %count) #0 {
  %role = call i32 @__kmpc_target_init(ptr @unknown_mode_kernel_environment, ptr %launch)
  %runs = icmp eq i32 %role, -1
  br i1 %runs, label %user, label %exit
user:
  call void @visit(ptr %count)
  call void @__kmpc_target_deinit()
  br label %exit
exit:
  ret void
}

declare void @visit(ptr) #1
declare i32 @__kmpc_target_init(ptr, ptr) #1
declare void @__kmpc_target_deinit() #1

attributes #0 = { convergent "kernel" }
attributes #1 = { convergent }

!llvm.module.flags = !{!0, !1}
!0 = !{i32 7, !"openmp-device", i32 52}
!1 = !{i32 7, !"openmp", i32 52}
