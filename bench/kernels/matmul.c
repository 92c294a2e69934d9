// A product of matrices, with tiles in shared memory and 4 x 4 sums in each thread.
// OPENMP: none
#include "product.h"

PRODUCT(matmul, float);

static float narrow(float x) { return x; }

long run(long n) {
  launch.threads = 256;
  RUN_PRODUCT(matmul, float, n);
}
