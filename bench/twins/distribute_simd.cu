#include "twin.cuh"

KERNEL distribute_simd(float *__restrict__ y, const float *__restrict__ x, int n) {
  GRID_STRIDE(int, i, n) y[i] = 2 * x[i] + 1;
}
