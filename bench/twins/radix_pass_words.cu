#include "twin.cuh"

constexpr int CHUNK = 512, DIGITS = 256;

KERNEL radix_pass_words(const unsigned *__restrict__ keys, long n, unsigned shift, const unsigned *__restrict__ starts,
                        long, unsigned *__restrict__ sorted, long) {
  __shared__ unsigned next[WARPS][DIGITS];
  const unsigned lane = threadIdx.x % WARP, own = threadIdx.x / WARP, below = (1u << lane) - 1;
  const int groups = (int(n) + WARPS * CHUNK - 1) / (WARPS * CHUNK), chunks = groups * WARPS;
  for (int group = blockIdx.x; group < groups; group += gridDim.x) {
#pragma unroll
    for (int pass = 0; pass < DIGITS / WARP; pass++) {
      int digit = threadIdx.x / WARPS + pass * WARP, warp = threadIdx.x % WARPS;
      next[warp][digit] = starts[digit * chunks + group * WARPS + warp];
    }
    __syncthreads();
#pragma unroll 4
    for (int round = 0; round < CHUNK / WARP; round++) {
      int i = (group * WARPS + own) * CHUNK + round * WARP + lane;
      bool exists = i < int(n);
      unsigned key = exists ? keys[i] : ~0u, digit = (key >> shift) % DIGITS;
      unsigned peers = __match_any_sync(ALL_LANES, digit), last = 31 - __clz(peers), start = 0;
      if (lane == last)
        start = atomicAdd(&next[own][digit], __popc(peers));
      start = __shfl_sync(ALL_LANES, start, last);
      if (exists)
        sorted[start + __popc(peers & below)] = key;
    }
    __syncthreads();
  }
}
