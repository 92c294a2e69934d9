// Each row scaled to a mean square of 1, by a warp.
// OPENMP: none
#include "close.h"

void rms_norm(const float *x, long rows, long width, float *y, long, long);

long run(long n) {
  long width = row_width() / 4, rows = n / width;
  float *x = floats(n), *y = OUTPUT(float, n);
  RUN(rms_norm, x, rows, width, y, rows, width);
  for (long first = 0; first < n; first += width) {
    double squares = 0;
    for (long i = first; i < first + width; i++)
      squares += x[i] * x[i];
    for (long i = first; i < first + width; i++)
      expect_close(y[i], x[i] / sqrt(squares / width + 1e-5), 1e-4, i);
  }
  return 8 * n;
}
