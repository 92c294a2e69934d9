; What LLVM 19's device runtime needs to link under clang 22.
target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

; OpenMPOpt adds calls to these after clang has dropped unreferenced functions.
; None has state, so keeping them costs a kernel nothing.
@llvm.compiler.used = appending global [5 x ptr] [
  ptr @__kmpc_get_hardware_thread_id_in_block,
  ptr @__kmpc_get_hardware_num_threads_in_block,
  ptr @__kmpc_get_warp_size,
  ptr @__kmpc_barrier_simple_generic,
  ptr @__kmpc_barrier_simple_spmd
], section "llvm.metadata"

declare i32 @__kmpc_get_hardware_thread_id_in_block()
declare i32 @__kmpc_get_hardware_num_threads_in_block()
declare i32 @__kmpc_get_warp_size()
declare void @__kmpc_barrier_simple_generic(ptr, i32)
declare void @__kmpc_barrier_simple_spmd(ptr, i32)
declare void @__kmpc_parallel_51(ptr, i32, i32, i32, i32, ptr, ptr, ptr, i64)

define hidden void @__kmpc_parallel_60(ptr %loc, i32 %gtid, i32 %if, i32 %threads, i32 %bind,
    ptr %fn, ptr %wrapper, ptr %args, i64 %count, i32 %strict) alwaysinline convergent nounwind {
  call void @__kmpc_parallel_51(ptr %loc, i32 %gtid, i32 %if, i32 %threads, i32 %bind,
      ptr %fn, ptr %wrapper, ptr %args, i64 %count)
  ret void
}
