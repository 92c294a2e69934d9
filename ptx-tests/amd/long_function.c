// A function that calls none returns to its caller after a branch over more than 128 KiB.
// BUILDS: O0
#include "../openmp/check.h"

#define TIMES_8(statement) statement statement statement statement statement statement statement statement

#pragma omp begin declare target
__attribute__((noinline)) static void count_up(volatile long *counter, int is_wanted) {
#ifdef __AMDGCN__
  /* The back end takes the one free pair below the return address for another use. */
  __asm__ volatile("" ::: "s4", "s6", "s8", "s10", "s12", "s14", "s16", "s18", "s20", "s22", "s24", "s26");
#endif
  if (is_wanted) {
    TIMES_8(TIMES_8(TIMES_8(TIMES_8(*counter += 3;))))
  }
}
#pragma omp end declare target

int main(int one, char **argv) {
  int host = 0;
  long counter = 0;
#pragma omp target map(host, counter)
  {
    NOTE_HOST(host);
    count_up(&counter, one - 1);
    count_up(&counter, one);
  }
  expect("counted once", 0, 3 * 8 * 8 * 8 * 8, counter);
  return finish(host);
}
