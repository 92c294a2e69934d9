
; What LLVM 19's device runtime needs besides on AMD GPUs.
@__oclc_ABI_version = weak_odr hidden addrspace(4) constant i32 600

; Its `malloc` hands out pieces of a pool, which libomptarget 22 no longer provides.
@pool = internal addrspace(1) global [1073741824 x i8] zeroinitializer, align 4096
@__omp_rtl_device_memory_pool = protected addrspace(1) global { ptr, i64 }
    { ptr addrspacecast (ptr addrspace(1) @pool to ptr), i64 1073741824 }
