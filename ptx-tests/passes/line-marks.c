// CASE: -gline-tables-only
// GAINS: column: 65535
// CASE: -O0 -g
// KEEPS:
void run(int *a, int n) {
#pragma omp target teams distribute parallel for map(a[:n])
  for (int i = 0; i < n; i++)
    a[i] = i;
}
