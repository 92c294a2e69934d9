// CASE: -DBEFORE=
// GAINS: load atomic
// CASE: -DBEFORE=__atomic_thread_fence(__ATOMIC_RELEASE)
// KEEPS:
void run(int *highest, int *key, int n) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    BEFORE;
    __atomic_fetch_max(&highest[key[i]], i, __ATOMIC_RELAXED);
  }
}
