// Debug mode names each misuse of a lock or an allocator, and lets a correct
// program through.
// FLAGS: -fopenmp-target-debug
// BUILDS: O0 O2 O3-lto
// PLAIN-AMD-SKIP: without ROCm, clang does not tell the runtime of the flag
// RUN:
// ENV: LIBOMPTARGET_DEVICE_RTL_DEBUG=1
// RUN: foreign-unset
// ENV: LIBOMPTARGET_DEVICE_RTL_DEBUG=1
// STOPS: not the owner
// RUN: foreign-nest-unset
// ENV: LIBOMPTARGET_DEVICE_RTL_DEBUG=1
// STOPS: not the owner
// RUN: unset-twice
// ENV: LIBOMPTARGET_DEVICE_RTL_DEBUG=1
// STOPS: not the owner
// RUN: set-twice
// ENV: LIBOMPTARGET_DEVICE_RTL_DEBUG=1
// STOPS: omp_set_lock
// RUN: destroy-held
// ENV: LIBOMPTARGET_DEVICE_RTL_DEBUG=1
// STOPS: omp_destroy_lock
// RUN: free-interior
// ENV: LIBOMPTARGET_DEVICE_RTL_DEBUG=1
// STOPS: omp_free
// RUN: free-twice
// ENV: LIBOMPTARGET_DEVICE_RTL_DEBUG=1
// STOPS: omp_free
// RUN: barrier-in-task
// ENV: LIBOMPTARGET_DEVICE_RTL_DEBUG=1
// STOPS: explicit task has reached a barrier
#include "device_check.h"
#include "launch.h"
#include <string.h>

enum Misuse { NONE, FOREIGN_UNSET, FOREIGN_NEST_UNSET, UNSET_TWICE, SET_TWICE,
              DESTROY_HELD, FREE_INTERIOR, FREE_TWICE, BARRIER_IN_TASK };
static const char *const names[] = {
    "",          "foreign-unset", "foreign-nest-unset", "unset-twice",
    "set-twice", "destroy-held",  "free-interior",      "free-twice",
    "barrier-in-task"};

typedef struct {
  omp_lock_t lock;
  omp_nest_lock_t nest;
  int sum;
} Shared;

#pragma omp begin declare target
static void use_locks(Shared *s, enum Misuse misuse) {
  int me = omp_get_thread_num();
  if (me == 0) {
    omp_init_lock(&s->lock), omp_init_nest_lock(&s->nest);
    omp_set_lock(&s->lock), omp_set_nest_lock(&s->nest);
    if (misuse == SET_TWICE)
      omp_set_lock(&s->lock);
    if (misuse == DESTROY_HELD)
      omp_destroy_lock(&s->lock);
  }
#pragma omp barrier
  if (me == (misuse == FOREIGN_UNSET ? 33 : 0))
    omp_unset_lock(&s->lock);
  if (me == (misuse == FOREIGN_NEST_UNSET ? 1 : 0))
    omp_unset_nest_lock(&s->nest);
  if (me == 0 && misuse == UNSET_TWICE)
    omp_unset_lock(&s->lock);
}

static void use_memory(enum Misuse misuse) {
  char *block = omp_calloc(256, 1, omp_default_mem_alloc);
  omp_free(block + (misuse == FREE_INTERIOR ? 128 : 0), omp_default_mem_alloc);
  block = omp_alloc(16, omp_pteam_mem_alloc);
  omp_free(block, omp_pteam_mem_alloc);
  if (misuse == FREE_TWICE)
    omp_free(block, omp_pteam_mem_alloc);
}

static void wait_for_team(void) {
#pragma omp barrier
}

static void use_the_rest(Shared *s) {
  int *sum = &s->sum;
#pragma omp for schedule(dynamic) reduction(+ : sum[0 : 1])
  for (int i = 0; i < 50; i++) {
    int part = 0;
#pragma omp parallel shared(part)
#pragma omp single
#pragma omp task shared(part)
    part = i;
    sum[0] += part;
  }
  EQUAL(1225, *sum);
}
#pragma omp end declare target

int main(int argc, char **argv) {
  enum Misuse misuse = NONE;
  for (int k = 0; argc > 1 && k < COUNT(names); k++)
    misuse = strcmp(argv[1], names[k]) ? misuse : k;
  FOR_BOTH_MODES(mode) {
    Shared s = {0};
    LAUNCH(mode, 1, 40, {
      use_locks(&s, misuse);
      if (omp_get_thread_num() == 2)
        use_memory(misuse);
      use_the_rest(&s);
      if (misuse == BARRIER_IN_TASK) {
        PRAGMA(omp task)
        wait_for_team();
      }
    });
  }
  return FINISH();
}
