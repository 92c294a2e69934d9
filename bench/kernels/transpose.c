// A transpose through tiles in shared memory.
// OPENMP: none
#include "harness.h"

void transpose(const float *from, long height, long width, float *to, long, long);

long run(long n) {
  enum { TILE = 32, WIDTH = 4 * TILE };
  long height = n / WIDTH, tiles = n / (TILE * TILE);
  launch.threads = 256;
  if (tiles < launch.teams)
    launch.teams = tiles;
  float *from = floats(n), *to = OUTPUT(float, n);
  RUN(transpose, from, height, WIDTH, to, WIDTH, height);
  for (long i = 0; i < n; i++)
    expect(to[i], from[i % height * WIDTH + i / height], i);
  return 8 * n;
}
