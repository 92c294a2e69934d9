; Kernels in the shapes that flang 22 emits. Whole loops go to the runtime, a
; region's one argument is a struct on the caller's stack, and there is no wrapper.
; Every kernel takes a pointer to main.c's Job.

target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

%Ident = type { i32, i32, i32, i32, ptr }
%Configuration = type { i8, i8, i8, i32, i32, i32, i32, i32, i32 }
%Environment = type { %Configuration, ptr, ptr }
%Job = type { i32, i32, i32 } ; trips, team chunk, thread chunk

@place = private constant [23 x i8] c";unknown;unknown;0;0;;\00"
@ident = private constant %Ident { i32 0, i32 2, i32 0, i32 22, ptr @place }

; The third byte is the execution mode. There is no mode 8.
@parallel_do_kernel_environment = weak_odr protected constant %Environment { %Configuration { i8 0, i8 1, i8 2, i32 1, i32 128, i32 -1, i32 -1, i32 0, i32 0 }, ptr @ident, ptr null }
@generic_parallel_do_kernel_environment = weak_odr protected constant %Environment { %Configuration { i8 1, i8 1, i8 1, i32 1, i32 128, i32 -1, i32 -1, i32 0, i32 0 }, ptr @ident, ptr null }
@distribute_kernel_environment = weak_odr protected constant %Environment { %Configuration { i8 1, i8 1, i8 3, i32 1, i32 128, i32 0, i32 0, i32 0, i32 0 }, ptr @ident, ptr null }
@combined_kernel_environment = weak_odr protected constant %Environment { %Configuration { i8 0, i8 1, i8 2, i32 1, i32 128, i32 0, i32 0, i32 0, i32 0 }, ptr @ident, ptr null }
@no_loop_kernel_environment = weak_odr protected constant %Environment { %Configuration { i8 1, i8 1, i8 6, i32 1, i32 128, i32 0, i32 0, i32 0, i32 0 }, ptr @ident, ptr null }
@unknown_mode_kernel_environment = weak_odr protected constant %Environment { %Configuration { i8 0, i8 1, i8 8, i32 1, i32 128, i32 0, i32 0, i32 0, i32 0 }, ptr @ident, ptr null }

define weak_odr protected ptx_kernel void @parallel_do(ptr %launch, ptr %job) #0 {
  %role = call i32 @__kmpc_target_init(ptr @parallel_do_kernel_environment, ptr %launch)
  %runs = icmp eq i32 %role, -1
  br i1 %runs, label %user, label %exit
user:
  call void @fork(ptr @do_region, ptr %job)
  call void @__kmpc_target_deinit()
  br label %exit
exit:
  ret void
}

define weak_odr protected ptx_kernel void @generic_parallel_do(ptr %launch, ptr %job) #0 {
  %role = call i32 @__kmpc_target_init(ptr @generic_parallel_do_kernel_environment, ptr %launch)
  %runs = icmp eq i32 %role, -1
  br i1 %runs, label %user, label %exit
user:
  call void @fork(ptr @do_region, ptr %job)
  call void @__kmpc_target_deinit()
  br label %exit
exit:
  ret void
}

; flang marks this kernel generic-SPMD itself, and guards none of its serial code.
define weak_odr protected ptx_kernel void @distribute(ptr %launch, ptr %job) #0 {
  %captures = alloca ptr
  %role = call i32 @__kmpc_target_init(ptr @distribute_kernel_environment, ptr %launch)
  %runs = icmp eq i32 %role, -1
  br i1 %runs, label %user, label %exit
user:
  store ptr %job, ptr %captures
  %sizes = load %Job, ptr %job
  %trips = extractvalue %Job %sizes, 0
  %chunk = extractvalue %Job %sizes, 1
  call void @__kmpc_distribute_static_loop_4u(ptr @ident, ptr @row, ptr %captures, i32 %trips, i32 %chunk, i8 0)
  call void @__kmpc_target_deinit()
  br label %exit
exit:
  ret void
}

define weak_odr protected ptx_kernel void @combined(ptr %launch, ptr %job) #0 {
  %role = call i32 @__kmpc_target_init(ptr @combined_kernel_environment, ptr %launch)
  %runs = icmp eq i32 %role, -1
  br i1 %runs, label %user, label %exit
user:
  call void @fork(ptr @combined_region, ptr %job)
  call void @__kmpc_target_deinit()
  br label %exit
exit:
  ret void
}

define weak_odr protected ptx_kernel void @no_loop(ptr %launch, ptr %job) #0 {
  %role = call i32 @__kmpc_target_init(ptr @no_loop_kernel_environment, ptr %launch)
  %runs = icmp eq i32 %role, -1
  br i1 %runs, label %user, label %exit
user:
  call void @fork(ptr @no_loop_region, ptr %job)
  call void @__kmpc_target_deinit()
  br label %exit
exit:
  ret void
}

define weak_odr protected ptx_kernel void @unknown_mode(ptr %launch, ptr %job) #0 {
  %role = call i32 @__kmpc_target_init(ptr @unknown_mode_kernel_environment, ptr %launch)
  %runs = icmp eq i32 %role, -1
  br i1 %runs, label %user, label %exit
user:
  call void @visit(ptr %job, i64 0)
  call void @__kmpc_target_deinit()
  br label %exit
exit:
  ret void
}

define internal void @fork(ptr %region, ptr %job) alwaysinline #1 {
  %captures = alloca ptr
  %arguments = alloca [1 x ptr]
  store ptr %job, ptr %captures
  store ptr %captures, ptr %arguments
  %thread = call i32 @__kmpc_global_thread_num(ptr @ident)
  call void @__kmpc_parallel_60(ptr @ident, i32 %thread, i32 1, i32 -1, i32 -1, ptr %region, ptr null, ptr %arguments, i64 1, i32 0)
  ret void
}

define internal void @do_region(ptr %thread, ptr %zero, ptr %captures) #1 {
  %job = load ptr, ptr %captures
  %sizes = load %Job, ptr %job
  %trips = extractvalue %Job %sizes, 0
  %chunk = extractvalue %Job %sizes, 2
  %threads = call i32 @omp_get_num_threads()
  %wide_trips = zext i32 %trips to i64
  %wide_chunk = zext i32 %chunk to i64
  %wide_threads = zext i32 %threads to i64
  call void @__kmpc_for_static_loop_8u(ptr @ident, ptr @wide_body, ptr %captures, i64 %wide_trips, i64 %wide_threads, i64 %wide_chunk, i8 0)
  ret void
}

define internal void @combined_region(ptr %thread, ptr %zero, ptr %captures) #1 {
  %job = load ptr, ptr %captures
  %sizes = load %Job, ptr %job
  %trips = extractvalue %Job %sizes, 0
  %team_chunk = extractvalue %Job %sizes, 1
  %thread_chunk = extractvalue %Job %sizes, 2
  %threads = call i32 @omp_get_num_threads()
  call void @__kmpc_distribute_for_static_loop_4u(ptr @ident, ptr @body, ptr %captures, i32 %trips, i32 %threads, i32 %team_chunk, i32 %thread_chunk, i8 0)
  ret void
}

define internal void @no_loop_region(ptr %thread, ptr %zero, ptr %captures) #1 {
  %job = load ptr, ptr %captures
  %trips = load i32, ptr %job
  %threads = call i32 @omp_get_num_threads()
  call void @__kmpc_distribute_for_static_loop_4u(ptr @ident, ptr @body, ptr %captures, i32 %trips, i32 %threads, i32 0, i32 0, i8 1)
  ret void
}

; One serial visit, then a parallel loop of 40 iterations.
define internal void @row(i32 %index, ptr %captures) #1 {
  call void @body(i32 %index, ptr %captures)
  %job = load ptr, ptr %captures
  call void @fork(ptr @row_region, ptr %job)
  ret void
}

define internal void @row_region(ptr %thread, ptr %zero, ptr %captures) #1 {
  %threads = call i32 @omp_get_num_threads()
  call void @__kmpc_for_static_loop_4u(ptr @ident, ptr @cell, ptr %captures, i32 40, i32 %threads, i32 0, i8 0)
  ret void
}

define internal void @cell(i32 %index, ptr %captures) #1 {
  %job = load ptr, ptr %captures
  call void @add_cell(ptr %job, i32 %index)
  ret void
}

define internal void @body(i32 %index, ptr %captures) #1 {
  %wide = zext i32 %index to i64
  call void @wide_body(i64 %wide, ptr %captures)
  ret void
}

define internal void @wide_body(i64 %index, ptr %captures) #1 {
  %job = load ptr, ptr %captures
  call void @visit(ptr %job, i64 %index)
  ret void
}

declare void @visit(ptr, i64) #1
declare void @add_cell(ptr, i32) #1
declare i32 @omp_get_num_threads() #1
declare i32 @__kmpc_global_thread_num(ptr) #1
declare i32 @__kmpc_target_init(ptr, ptr) #1
declare void @__kmpc_target_deinit() #1
declare void @__kmpc_parallel_60(ptr, i32, i32, i32, i32, ptr, ptr, ptr, i64, i32) #1
declare void @__kmpc_for_static_loop_4u(ptr, ptr, ptr, i32, i32, i32, i8) #1
declare void @__kmpc_for_static_loop_8u(ptr, ptr, ptr, i64, i64, i64, i8) #1
declare void @__kmpc_distribute_static_loop_4u(ptr, ptr, ptr, i32, i32, i8) #1
declare void @__kmpc_distribute_for_static_loop_4u(ptr, ptr, ptr, i32, i32, i32, i32, i8) #1

attributes #0 = { convergent "kernel" }
attributes #1 = { convergent }

!llvm.module.flags = !{!0, !1}
!0 = !{i32 7, !"openmp-device", i32 52}
!1 = !{i32 7, !"openmp", i32 52}
