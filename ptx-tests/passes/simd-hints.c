// CASE: -DSIMD
// LOSES: !llvm.access.group
// A hint of the program's own stays.
// CASE:
// KEEPS:
void run(int *a, int n) {
#pragma omp target map(a[:n])
  {
#ifdef SIMD
#pragma omp simd
#else
#pragma unroll 2
#endif
    for (int i = 0; i < n; i++)
      a[i] = i;
  }
}
