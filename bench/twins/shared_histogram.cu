#include "twin.cuh"

constexpr int BINS = 256;

KERNEL_OF(BINS) shared_histogram(const unsigned char *__restrict__ bytes, long n, unsigned *bins) {
  __shared__ unsigned counts[BINS];
  counts[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * BINS + threadIdx.x; i < int(n); i += gridDim.x * BINS)
    atomicAdd(&counts[bytes[i]], 1);
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], counts[threadIdx.x]);
}
