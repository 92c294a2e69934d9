// A dot product on the GPU: cargo xtask run examples/dot.c
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  const long n = 100000;
  double *a = malloc(n * sizeof *a), *b = malloc(n * sizeof *b);
  for (long i = 0; i < n; i++) {
    a[i] = i;
    b[i] = 2;
  }

  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(to : a[:n], b[:n])
  for (long i = 0; i < n; i++)
    sum += a[i] * b[i];

  double expected = (double)n * (n - 1);
  printf("dot = %.0f (expected %.0f)\n", sum, expected);
  free(a);
  free(b);
  return sum != expected;
}
