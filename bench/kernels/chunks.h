// What the kernels share whose warps each take a chunk of keys.
#pragma once
#include "harness.h"

enum { CHUNK = 512, WARPS = BLOCK / 32 };

// How many chunks make whole blocks. Leaves no block without work.
static inline long chunks_of(long n) {
  long groups = (n + WARPS * CHUNK - 1) / (WARPS * CHUNK);
  if (groups < launch.teams)
    launch.teams = groups;
  return groups * WARPS;
}

// Each has a random lowest byte, and its index above that.
static inline unsigned *keys_of(long n) {
  unsigned *keys = INPUT(unsigned, n);
  for (long i = 0; i < n; i++)
    keys[i] = i << 8 | (noise(i) - 1) << 4 | (noise(n + i) - 1);
  return keys;
}
