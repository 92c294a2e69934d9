#include "twin.cuh"

KERNEL row_sums(float *__restrict__ sums, const float *__restrict__ m, int rows, int cols) {
  for (int r = blockIdx.x * WARPS + threadIdx.x / WARP; r < rows; r += gridDim.x * WARPS) {
    float sum = 0;
    for (int c = threadIdx.x % WARP; c < cols; c += WARP)
      sum += m[r * cols + c];
    for (int distance = WARP / 2; distance; distance /= 2)
      sum += __shfl_down_sync(ALL_LANES, sum, distance);
    if (threadIdx.x % WARP == 0)
      sums[r] = sum;
  }
}
