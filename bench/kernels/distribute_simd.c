// `teams distribute simd`, with no `parallel`.
// KIND: streaming
#include "harness.h"

void distribute_simd(float *y, const float *x, int n) {
#pragma omp target teams distribute simd map(from : y[:n]) map(to : x[:n])
  for (int i = 0; i < n; i++)
    y[i] = 2 * x[i] + 1;
}

long run(long n) {
  float *y = OUTPUT(float, n), *x = floats(n);
  RUN(distribute_simd, y, x, n);
  for (long i = 0; i < n; i++)
    expect(y[i], 2 * x[i] + 1, i);
  return 8 * n;
}
