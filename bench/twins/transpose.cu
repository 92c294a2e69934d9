#include "twin.cuh"

constexpr int TILE = 32, THREADS = 256, ROWS_IN_PASS = THREADS / TILE;

KERNEL_OF(THREADS)
transpose(const float *__restrict__ from, long long_height, long long_width, float *__restrict__ to, long, long) {
  __shared__ float staged[TILE][TILE + 1];
  const int height = long_height, width = long_width, y = threadIdx.x / TILE, x = threadIdx.x % TILE;
  const unsigned down = (height + TILE - 1) / TILE, tiles = (width + TILE - 1) / TILE * down;
  for (unsigned tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const int left = tile / down * TILE, top = tile % down * TILE;
#pragma unroll
    for (int row = y; row < y + TILE; row += ROWS_IN_PASS)
      if (top + row < height && left + x < width)
        staged[row][x] = from[(top + row) * width + left + x];
    __syncthreads();
#pragma unroll
    for (int row = y; row < y + TILE; row += ROWS_IN_PASS)
      if (left + row < width && top + x < height)
        to[(left + row) * height + top + x] = staged[x][row];
    __syncthreads();
  }
}
