// VENDOR: amd
// CASE: -DROUNDS=rounds
// GAINS: call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
// CASE: -DROUNDS=1
// KEEPS:

/* A turn may skip the read of the block's size. One round is no loop. */
void run(volatile int *cells, int rounds) {
#pragma omp target teams ompx_bare num_teams(1) thread_limit(64) map(cells[:2])
  for (int round = 0; round < ROUNDS; round++)
    if (cells[0]) {
#ifdef __AMDGCN__
      cells[1] = ((__attribute__((address_space(4))) short *)__builtin_amdgcn_implicitarg_ptr())[6];
#endif
    }
}
