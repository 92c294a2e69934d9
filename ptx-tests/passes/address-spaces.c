// CASE: -DTO=tile
// GAINS: store volatile i32 7, ptr addrspace(3)
// CASE: -DTO=(n?tile:a)
// LACKS: store volatile i32 7, ptr addrspace(3)
void run(int *a, int n) {
#pragma omp target map(a[:8])
  {
    int tile[8];
#pragma omp parallel for
    for (int i = 0; i < 8; i++)
      ((volatile int *)TO)[i] = 7;
    a[0] = tile[a[1]];
  }
}
