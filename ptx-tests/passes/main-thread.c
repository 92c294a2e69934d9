// CASE: -Xoffload-linker --disable-pass=spmdize
// GAINS: _wrapper
// GAINS: "nvvm.maxntid"="96"
// CASE:
// KEEPS:
void run(int *a) {
#pragma omp target teams distribute parallel for map(a[:8]) thread_limit(64)
  for (int i = 0; i < 8; i++)
    a[i] = i;
}
