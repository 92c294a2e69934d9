#include "twin.cuh"

constexpr int TILE = 64, DEPTH = 16, PATCH = 4, THREADS = 256;

KERNEL_OF(THREADS)
matmul(const float *__restrict__ a, long, long long_depth, const float *__restrict__ b, long, long,
       float *__restrict__ c, long long_rows, long long_columns) {
  __shared__ alignas(16) float from_a[DEPTH][TILE + 4], from_b[DEPTH][TILE];
  const int rows = long_rows, columns = long_columns, depth = long_depth;
  const unsigned across = (columns + TILE - 1) / TILE, tiles = (rows + TILE - 1) / TILE * across, t = threadIdx.x;
  const int own_y = t / (TILE / PATCH) * PATCH, own_x = t % (TILE / PATCH) * PATCH;
  for (unsigned tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const int top = tile / across * TILE, left = tile % across * TILE;
    float sums[PATCH][PATCH] = {};
    for (int first = 0; first < depth; first += DEPTH) {
#pragma unroll
      for (int pass = 0; pass < TILE * DEPTH / THREADS; pass++) {
        int y = t / DEPTH + pass * (THREADS / DEPTH), k = t % DEPTH;
        from_a[k][y] = top + y < rows && first + k < depth ? a[(top + y) * depth + first + k] : 0;
      }
#pragma unroll
      for (int pass = 0; pass < TILE * DEPTH / THREADS; pass++) {
        int k = t / TILE + pass * (THREADS / TILE), x = t % TILE;
        from_b[k][x] = first + k < depth && left + x < columns ? b[(first + k) * columns + left + x] : 0;
      }
      __syncthreads();
#pragma unroll
      for (int k = 0; k < DEPTH; k++) {
        float4 p = *(const float4 *)&from_a[k][own_y], q = *(const float4 *)&from_b[k][own_x];
        const float ps[] = {p.x, p.y, p.z, p.w}, qs[] = {q.x, q.y, q.z, q.w};
#pragma unroll
        for (int i = 0; i < PATCH * PATCH; i++)
          sums[i / PATCH][i % PATCH] += ps[i / PATCH] * qs[i % PATCH];
      }
      __syncthreads();
    }
    float *own = c + (top + own_y) * columns + left + own_x;
    if (top + TILE <= rows && left + TILE <= columns) {
#pragma unroll
      for (int i = 0; i < PATCH * PATCH; i++)
        own[i / PATCH * columns + i % PATCH] = sums[i / PATCH][i % PATCH];
    } else {
#pragma unroll
      for (int i = 0; i < PATCH * PATCH; i++)
        if (top + own_y + i / PATCH < rows && left + own_x + i % PATCH < columns)
          own[i / PATCH * columns + i % PATCH] = sums[i / PATCH][i % PATCH];
    }
  }
}
