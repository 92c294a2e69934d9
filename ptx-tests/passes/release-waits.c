// VENDOR: amd
// CASE: -DSCOPE=__MEMORY_SCOPE_DEVICE
// GAINS: call void @llvm.amdgcn.s.waitcnt(i32 0)
// GAINS: fence syncscope("agent") release
// CASE: -DSCOPE=__MEMORY_SCOPE_WRKGRP
// KEEPS:
void run(int *flag) {
#pragma omp target map(flag[:1])
  __scoped_atomic_store_n(flag, 1, __ATOMIC_RELEASE, SCOPE);
}
