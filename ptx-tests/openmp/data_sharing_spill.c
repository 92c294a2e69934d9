// Escaping locals of every size, held by the main thread and by all threads at
// once, spill from shared to global memory and are given back. Too much stops
// the kernel.
// RUN:
// PLAIN-ENV: LIBOMPTARGET_STACK_SIZE=8192
// RUN: exhaust
// AMD-SKIP: the heap there is all of the device's memory
// STOPS: 20000000
// STOPS: LIBOMPTARGET_HEAP_SIZE
#include "device_check.h"
#include "launch.h"
#include <stdint.h>

#pragma omp begin declare target
/* Marks the ends of the block from a region, and reads them back after `inner`
   has used the space above it. */
#define FRAME(name, bytes, inner)                                              \
  __attribute__((noinline)) static void name(int depth, int mark) {            \
    unsigned char block[bytes];                                                \
    PRAGMA(omp parallel for num_threads(2))                                    \
    for (int end = 0; end < 2; end++)                                          \
      if (end == 0 || bytes > 1)                                               \
        block[end * (bytes - 1)] = mark;                                       \
    if (depth > 0)                                                             \
      inner(depth - 1, mark + 1);                                              \
    EQUAL(mark & 255, block[0]);                                               \
    EQUAL(mark & 255, block[bytes - 1]);                                       \
  }

static void tiny(int depth, int mark);
FRAME(large, 5003, tiny)
FRAME(medium, 250, large)
FRAME(small, 17, medium)
FRAME(tiny, 1, small)

__attribute__((noinline)) static void aligned_after_odd_sizes(void) {
  char odd[3] = {1, 2, 3};
  _Alignas(16) double pair[2];
#pragma omp parallel num_threads(1)
  pair[1] = odd[2];
  volatile uintptr_t address = (uintptr_t)pair;
  EQUAL(0, address % 16);
  EQUAL(3, pair[1]);
}

/* Threads reach different depths, so they release their frames in no order. */
static void all_threads_at_once(void) {
  int me = omp_get_thread_num();
  for (int round = 0; round < 3; round++) {
    tiny((me + round) % 6, 7 * me + omp_get_team_num());
    aligned_after_odd_sizes();
  }
}

__attribute__((noinline)) static int too_large(int at) {
  char block[20000000];
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < 2; i++)
    block[at + i] = 1;
  return block[at];
}
#pragma omp end declare target

int main(int argc, char **argv) {
  if (argc > 1) {
#pragma omp target parallel num_threads(2)
    too_large(argc);
    return 0;
  }
#pragma omp target teams num_teams(5) thread_limit(96)
  {
    int outer[40];
    for (int i = 0; i < 40; i++)
      outer[i] = i + omp_get_team_num();
    tiny(9, 100);
    aligned_after_odd_sizes();
#pragma omp parallel num_threads(40)
    {
      all_threads_at_once();
      EQUAL(omp_get_thread_num() + omp_get_team_num(),
            outer[omp_get_thread_num()]);
    }
    tiny(4, 200);
  }
#pragma omp target teams num_teams(2) thread_limit(130)
#pragma omp parallel
  all_threads_at_once();

  /* 12 MB in all, which the default heap of 8 MB holds only if teams free it. */
#pragma omp target teams num_teams(2400) thread_limit(1)
  large(0, 1);
  return FINISH();
}
