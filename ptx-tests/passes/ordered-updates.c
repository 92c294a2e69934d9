// CASE: -DORDER=acq_rel
// GAINS: fence release
// GAINS: fence acquire
// CASE: -DORDER=relaxed
// KEEPS:
void run(int *a) {
#pragma omp target map(a[:2])
#pragma omp atomic capture ORDER
  a[1] = a[0]++;
}
