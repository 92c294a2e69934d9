// CASE: -DQUALIFIER=
// GAINS: load double
// CASE: -DQUALIFIER=volatile
// KEEPS:
void run(QUALIFIER double *x, double sum, int n) {
#pragma omp target teams distribute parallel for map(x[:n]) reduction(+ : sum)
  for (int i = 0; i < n; i++)
    sum += x[i];
}
