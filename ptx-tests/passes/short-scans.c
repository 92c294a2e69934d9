// CASE: -DSCAN
// GAINS: icmp sge
// CASE:
// KEEPS:
void run(int *a, int n) {
  int sum = 0;
#pragma omp target map(a[:n], sum)
#ifdef SCAN
#pragma omp parallel for reduction(inscan, + : sum)
#else
#pragma omp parallel for reduction(+ : sum)
#endif
  for (int i = 0; i < n; i++) {
    sum += a[i];
#ifdef SCAN
#pragma omp scan inclusive(sum)
#endif
    a[i] = sum;
  }
}
