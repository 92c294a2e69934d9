// CLANG: 19
// CASE: -DLOOP=parallel
// LOSES: call void @__kmpc_parallel_51(
// GAINS: call void @__kmpc_parallel_60(
// CASE: -DLOOP=simd
// KEEPS:
// CASE: -DCONDITIONAL
// REFUSES: lastprivate(conditional
void run(int *a) {
  int last = 0;
#pragma omp target map(a[:8], last)
#ifdef CONDITIONAL
#pragma omp parallel for lastprivate(conditional : last)
#else
#pragma omp LOOP
#endif
  for (int i = 0; i < 8; i++)
    if (a[i])
      last = i;
}
