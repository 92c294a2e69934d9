// Runs one statement as a parallel region of an SPMD or a generic kernel, and
// helps threads to fall out of step.
#ifndef LAUNCH_H
#define LAUNCH_H

#include "check.h"

#if defined(__NVPTX__) || defined(__AMDGCN__)
#define COMPILING_FOR_DEVICE
#endif

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

#pragma omp begin declare target
/* The optimizer cannot see into this, so a kernel that calls it stays generic. */
__attribute__((optnone, noinline)) static void stay_generic(void) {}

/* Takes time in proportion to steps, and orders nothing. */
static inline void dawdle(int steps) {
  for (volatile int step = 0; step < steps; step = step + 1)
    ;
}

static inline int fetch_add(int *counter, int amount) {
  int before;
#pragma omp atomic capture
  {
    before = *counter;
    *counter += amount;
  }
  return before;
}

static inline int peek(const int *word) {
  int value;
#pragma omp atomic read
  value = *word;
  return value;
}
#pragma omp end declare target

enum { SPMD, GENERIC };

#define FOR_BOTH_MODES(mode) for (int mode = SPMD; mode <= GENERIC; mode++)

/* Structs and arrays that the statement names are mapped to and from. */
#define LAUNCH(mode, team_count, threads, ...)                                 \
  do {                                                                         \
    int teams_ = (team_count), threads_ = (threads);                           \
    if ((mode) == SPMD) {                                                      \
      PRAGMA(omp target teams num_teams(teams_) thread_limit(threads_))        \
      PRAGMA(omp parallel num_threads(threads_))                               \
      __VA_ARGS__;                                                             \
    } else {                                                                   \
      PRAGMA(omp target teams num_teams(teams_) thread_limit(threads_)) {      \
        stay_generic();                                                        \
        PRAGMA(omp parallel num_threads(threads_))                             \
        __VA_ARGS__;                                                           \
      }                                                                        \
    }                                                                          \
  } while (0)

#endif
