#include "twin.cuh"

constexpr int CHUNK = 512;

KERNEL compact_words(const unsigned *__restrict__ keys, long n, unsigned limit, const unsigned *__restrict__ starts,
                     long chunks, unsigned *__restrict__ kept, long) {
  const unsigned lane = threadIdx.x % WARP, below = (1u << lane) - 1;
  for (int chunk = blockIdx.x * WARPS + threadIdx.x / WARP; chunk < int(chunks); chunk += gridDim.x * WARPS) {
    unsigned next = starts[chunk];
#pragma unroll 4
    for (int round = 0; round < CHUNK / WARP; round++) {
      int i = chunk * CHUNK + round * WARP + lane;
      unsigned key = i < int(n) ? keys[i] : ~0u, keepers = __ballot_sync(ALL_LANES, key < limit);
      if (key < limit)
        kept[next + __popc(keepers & below)] = key;
      next += __popc(keepers);
    }
  }
}
