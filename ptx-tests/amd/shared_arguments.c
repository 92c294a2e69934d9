// A function that gets the address of one variable in LDS may also change another.
// BUILDS: O3-lto
#include "../openmp/check.h"

#pragma omp begin declare target
static int given, named;
#pragma omp allocate(given, named) allocator(omp_pteam_mem_alloc)

__attribute__((noinline)) static void set_both(int *cell, int value) {
  *cell = value;
  named = value + 1;
}
#pragma omp end declare target

int main(int one, char **argv) {
  int host = 0, seen = 0, other;
#pragma omp target map(host, seen, other)
  {
    NOTE_HOST(host);
    set_both(&other, one);
    named = 0;
    set_both(&given, 10 * one);
    seen = given + named;
  }
  expect("both variables", 0, 21, seen);
  return finish(host);
}
