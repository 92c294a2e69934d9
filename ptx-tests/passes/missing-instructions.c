// CASE: -DTYPE=__int128
// LOSES: sitofp i128
// CASE: -DTYPE=long
// KEEPS:
void run(TYPE *a, double *out) {
#pragma omp target map(a[:1], out[:1])
  *out = *a;
}
