// CASE: -DTYPE=int -DMORE=
// GAINS: @combined_atomics
// EXPLAINS: left to few teams
// CASE: -DTYPE=float -DMORE= -ffast-math
// GAINS: @combined_atomics
// CASE: -DTYPE=float -DMORE=
// KEEPS:
// CASE: -DTYPE=int -DMORE=key[i]=__atomic_load_n(bins,__ATOMIC_RELAXED)
// KEEPS:
void run(TYPE *bins, int *key, int n) {
#pragma omp target teams distribute parallel for map(bins[:100])
  for (int i = 0; i < n; i++) {
#pragma omp atomic
    bins[key[i]]++;
    MORE;
  }
}
