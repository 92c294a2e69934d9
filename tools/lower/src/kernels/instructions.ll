; The instructions that `src/gpu/nvptx` cannot name in Rust, which has neither address spaces nor
; atomic floats. As IR, unlike assembly, they let the back end choose the space and fold offsets.

define linkonce_odr float @devicertl_atomic_add_f32(ptr %address, float %value) alwaysinline {
  %old = atomicrmw fadd ptr %address, float %value monotonic
  ret float %old
}

define linkonce_odr double @devicertl_atomic_add_f64(ptr %address, double %value) alwaysinline {
  %old = atomicrmw fadd ptr %address, double %value monotonic
  ret double %old
}

define linkonce_odr void @devicertl_start_copy(ptr %to, ptr %from, i32 %bytes) alwaysinline {
  %shared = addrspacecast ptr %to to ptr addrspace(3)
  %global = addrspacecast ptr %from to ptr addrspace(1)
  call void @llvm.nvvm.cp.async.cg.shared.global.16.s(ptr addrspace(3) %shared, ptr addrspace(1) %global, i32 %bytes)
  ret void
}

define linkonce_odr void @devicertl_load_matrices(ptr %words, ptr %row) alwaysinline {
  %shared = addrspacecast ptr %row to ptr addrspace(3)
  %loaded = call { i32, i32, i32, i32 } @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.b16.p3(ptr addrspace(3) %shared)
  store { i32, i32, i32, i32 } %loaded, ptr %words
  ret void
}

define linkonce_odr void @devicertl_load_transposed(ptr %words, ptr %row) alwaysinline {
  %shared = addrspacecast ptr %row to ptr addrspace(3)
  %loaded = call { i32, i32, i32, i32 } @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.trans.b16.p3(ptr addrspace(3) %shared)
  store { i32, i32, i32, i32 } %loaded, ptr %words
  ret void
}

declare void @llvm.nvvm.cp.async.cg.shared.global.16.s(ptr addrspace(3), ptr addrspace(1), i32)
declare { i32, i32, i32, i32 } @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.b16.p3(ptr addrspace(3))
declare { i32, i32, i32, i32 } @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.trans.b16.p3(ptr addrspace(3))
