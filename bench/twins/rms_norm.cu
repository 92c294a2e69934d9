#include "twin.cuh"

KERNEL rms_norm(const float *__restrict__ input, long rows, long width, float *__restrict__ output, long, long) {
  const int lane = threadIdx.x % WARP;
  const float share = 1.0f / width;
  for (long row = blockIdx.x * WARPS + threadIdx.x / WARP; row < rows; row += gridDim.x * WARPS) {
    const float *x = input + row * width;
    float squares = 0;
    for (int i = lane; i < int(width); i += WARP)
      squares += x[i] * x[i];
#pragma unroll
    for (int distance = WARP / 2; distance; distance /= 2)
      squares += __shfl_xor_sync(ALL_LANES, squares, distance);
    const float scale = rsqrtf(squares * share + 1e-5f);
    for (int i = lane; i < int(width); i += WARP)
      output[row * width + i] = x[i] * scale;
  }
}
