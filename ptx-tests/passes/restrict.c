// CASE: -DOTHER=x
// GAINS: noalias
// CASE: -DOTHER=next
// KEEPS:
void run(double *restrict y, double *x, int n) {
  double *next = y + 1;
#pragma omp target teams distribute parallel for map(y[:2 * n])
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n; k++)
      y[2 * i] += OTHER[k];
}
