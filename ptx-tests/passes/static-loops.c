// CASE: -DCHUNK=1
// GAINS: @__devicertl_stride_begin
// CASE: -DCHUNK=2
// KEEPS:
void run(int *a, int n) {
#pragma omp target parallel for map(a[:n]) schedule(static, CHUNK)
  for (int i = 0; i < n; i++)
    a[i] = i;
}
