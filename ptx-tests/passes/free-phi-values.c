// VENDOR: amd
// CASE: -DVALUE=(int)*(Long*)cells
// GAINS: call i32 @llvm.amdgcn.wavefrontsize()
// CASE: -DVALUE=*(Int*)cells
// KEEPS:
typedef volatile long Long;
typedef volatile int Int;

/* Taking the low half of a value costs no instruction, and a load does. */
void run(int *cells) {
#pragma omp target map(cells[:4])
  cells[2] = cells[3] ? VALUE : __atomic_fetch_add(&cells[1], 1, __ATOMIC_RELAXED);
}
