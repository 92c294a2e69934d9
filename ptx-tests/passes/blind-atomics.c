// CASE: -DAFTER=
// GAINS: red.global.add.f64
// CASE: -DAFTER=__atomic_thread_fence(__ATOMIC_ACQUIRE)
// KEEPS:
void run(double *grid, int *key, int n) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
#pragma omp atomic
    grid[key[i]] += i;
    AFTER;
  }
}
