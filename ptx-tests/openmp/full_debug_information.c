// Optimized code with full debug information rereads a shared variable after a barrier.
// COMPILER: cc
// BUILDS: O2-g
// FLAGS: --cuda-noopt-device-debug -Wno-unused-command-line-argument
#include "launch.h"

#define EXCHANGE(result)                                                       \
  {                                                                            \
    int before = shared;                                                       \
    PRAGMA(omp barrier)                                                        \
    if (omp_get_thread_num() == omp_get_num_threads() - 1)                     \
      shared = before + 4;                                                     \
    PRAGMA(omp barrier)                                                        \
    if (omp_get_thread_num() == 0) {                                           \
      NOTE_HOST(host);                                                         \
      result = shared + before;                                                \
    }                                                                          \
  }

int main(void) {
  int host = 0, shared = 1, apart = 0, combined = 0;
#pragma omp target map(host, shared, apart)
#pragma omp parallel num_threads(128)
  EXCHANGE(apart)
#pragma omp target parallel num_threads(128) map(host, shared, combined)
  EXCHANGE(combined)
  expect("target, then parallel", 0, 5 + 1, apart);
  expect("target parallel", 0, 9 + 5, combined);
  return finish(host);
}
