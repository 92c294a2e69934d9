// CASE: -DKEPT=own
// GAINS: call ptr @__kmpc_alloc_shared(
// CASE: -DKEPT=(long)own
// GAINS: call ptr @__kmpc_alloc_shared(
// CASE: -DKEPT=own[a[1]]
// KEEPS:
void run(long *a) {
#pragma omp target parallel map(a[:2])
  {
    long own[4] = {a[0], a[1]};
    a[0] = (long)(KEPT);
  }
}
