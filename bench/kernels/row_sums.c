// Teams share the rows of a matrix, and `simd` marks the sum along a row.
// KIND: reduction
#include "harness.h"

void row_sums(float *sums, const float *m, int rows, int cols) {
#pragma omp target teams distribute map(from : sums[:rows]) map(to : m[:rows * cols])
  for (int r = 0; r < rows; r++) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int c = 0; c < cols; c++)
      sum += m[r * cols + c];
    sums[r] = sum;
  }
}

long run(long n) {
  int rows = n / BLOCK;
  float *sums = OUTPUT(float, rows), *m = floats(n);
  RUN(row_sums, sums, m, rows, BLOCK);
  for (int r = 0; r < rows; r++) {
    float sum = 0;
    for (int c = 0; c < BLOCK; c++)
      sum += m[r * BLOCK + c];
    expect(sums[r], sum, r);
  }
  return 4 * (n + rows);
}
