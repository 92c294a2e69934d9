// Each of the runtime's stated limits can be reached, and going past it stops
// the kernel with a message.
// BUILDS: O0 O2
// 127 unoptimized levels need more stack than AMD's hardware has.
// AMD-SKIP-BUILDS: O0 plain-O0
// ENV: LIBOMPTARGET_STACK_SIZE=65536
// RUN:
// RUN: levels
// STOPS: nested more than 127 deep
// RUN: format
// STOPS: longer than 511 bytes
// RUN: lock
// STOPS: set more than 16383 times
// RUN: chunk
// STOPS: overflows the index of its loop
// RUN: allocator
// STOPS: has no memory that a kernel can allocate
#include "device_check.h"
#include "launch.h"
#include <limits.h>
#include <string.h>

#pragma omp begin declare target
__attribute__((noinline)) static void descend(int levels, int *deepest) {
  *deepest = omp_get_level();
  if (levels) {
#pragma omp parallel num_threads(1)
    descend(levels - 1, deepest);
  }
}

static void set_format(int bytes) {
  char format[513];
  memset(format, 'x', bytes);
  format[bytes] = 0;
  omp_set_affinity_format(format);
  EQUAL(bytes, omp_get_affinity_format(NULL, 0));
}

static void set_lock(int times) {
  omp_nest_lock_t lock;
  omp_init_nest_lock(&lock);
  for (int time = 1; time < times; time++)
    omp_set_nest_lock(&lock);
  EQUAL(times, omp_test_nest_lock(&lock));
}
#pragma omp end declare target

int main(int argc, char **argv) {
#define PAST(name) (argc > 1 && !strcmp(argv[1], name))
  int levels = 127 + PAST("levels"), bytes = 511 + PAST("format");
  int times = 16383 + PAST("lock"), trips = PAST("chunk") ? INT_MAX : 0;
  omp_allocator_handle_t allocator = PAST("allocator")
                                         ? llvm_omp_target_host_mem_alloc
                                         : llvm_omp_target_device_mem_alloc;
#pragma omp target
  {
    int deepest;
    descend(levels, &deepest);
    EQUAL(levels, deepest);
    set_format(bytes);
    set_lock(times);
    CHECK(omp_alloc(1, allocator));
  }

  /* Thread 0 would step from its second chunk to one past the largest int. */
#pragma omp target parallel for num_threads(2) schedule(static, 1 << 29)
  for (int i = 0; i < trips; i++)
    stay_generic();
  return FINISH();
}
