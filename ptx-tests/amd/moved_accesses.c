// Accesses stay in order. LLVM 22 can sink a scalar load past a barrier, and AMD's packed instructions
// invite it to vectorize a loop whose iterations share one private array.
#include "../openmp/check.h"
#include <stdlib.h>

enum { N = 200 };

#pragma omp begin declare target
static unsigned mix(unsigned a, unsigned b) {
  a = (a + 0x9e3779b9u * b) * 0x85ebca6bu + 1;
  return a ^ a >> 13;
}
#pragma omp end declare target

int main(int one, char **argv) {
  int host = 0, zero = one - 1;
  /* Each thread reads the start before a barrier, and the last iteration writes the end.
     Only some orders of the waves show a late read, so there are many rounds. */
  for (int round = 0; round < 40; round++) {
    int position = 4;
    unsigned *seen = calloc(N, sizeof *seen);
#pragma omp target parallel for schedule(static, 1) num_threads(100) linear(position : 3) map(position, seen[:N])
    for (unsigned i = 0; i < (long)(2 * N - 14 + zero); i += 2 + zero)
      seen[i / 2] += position, position += 3;
    for (int i = 0; i < N - 7; i++)
      expect("linear variable", i, 4 + 3 * i, seen[i]);
    /* The same behind an earlier barrier of the same basic block. */
    position = 4;
#pragma omp target parallel num_threads(256) map(position, seen[:N])
    {
#pragma omp barrier
      int start = position, own = omp_get_thread_num();
#pragma omp barrier
      for (int i = own; i < N; i += 256) {
        seen[i] = start + i;
        if (i == N - 1)
          position = 0;
      }
    }
    for (int i = 0; i < N; i++)
      expect("between two barriers", i, 4 + i, seen[i]);
    free(seen);
  }

  unsigned mixed[2 * N] = {0};
#pragma omp target map(host, mixed)
  {
    NOTE_HOST(host);
#pragma omp for schedule(auto)
    for (unsigned long i = 0; i < N; i++) {
      unsigned key = mix(one, i), pair[2] = {key, 3};
      mixed[2 * i] += key;
      mixed[2 * i + 1] += mix(key, pair[key % 2]);
    }
  }
  for (int i = 0; i < N; i++) {
    unsigned key = mix(1, i);
    expect("from a private array", i, mix(key, key % 2 ? 3 : key), mixed[2 * i + 1]);
  }
  return finish(host);
}
