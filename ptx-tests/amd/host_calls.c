// Requests to the host's RPC server arrive whole, and so do its answers. On gfx942 the simulator's
// cache withholds either if a fence is missing.
// PRINTS: round 0 says left
// PRINTS: round 2 says left
// PRINTS: round 3 says right
#include "../openmp/check.h"

enum { ROUNDS = 4 };

int main(void) {
  int host = 0, sums[ROUNDS];
#pragma omp target map(host) map(from : sums)
  {
    NOTE_HOST(host);
    int *volatile blocks[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
      blocks[round] = malloc(sizeof(int));
      *blocks[round] = round + 1;
      printf("round %d says %s\n", round, round % 2 ? "right" : "left");
    }
    for (int round = 0; round < ROUNDS; round++) {
      sums[round] = *blocks[round];
      free(blocks[round]);
    }
  }
  for (int round = 0; round < ROUNDS; round++)
    expect("a block of its own", round, round + 1, sums[round]);
  return finish(host);
}
