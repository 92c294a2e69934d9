// What the conformance programs share. A program gathers results on the device,
// compares them on the host, and returns finish().
#ifndef CHECK_H
#define CHECK_H

#include <omp.h>
#include <stdio.h>

#define PRAGMA(...) _Pragma(#__VA_ARGS__)

/* Sets flag when the enclosing target region is running on the host. */
#define NOTE_HOST(flag)                                                        \
  do {                                                                         \
    if (omp_is_initial_device()) {                                             \
      _Pragma("omp atomic write") flag = 1;                                    \
    }                                                                          \
  } while (0)

static int failures;

static inline void expect(const char *what, int index, long long expected,
                          long long actual) {
  if (expected != actual && failures++ < 10)
    printf("%s [%d]: expected %lld, actual %lld\n", what, index, expected,
           actual);
}

static inline void expect_range(const char *what, int index, long long low,
                                long long high, long long actual) {
  if ((actual < low || actual > high) && failures++ < 10)
    printf("%s [%d]: expected %lld..%lld, actual %lld\n", what, index, low,
           high, actual);
}

/* -DALLOW_HOST lets a program be tried against the host's OpenMP runtime. */
static inline int finish(int ran_on_host) {
#ifdef ALLOW_HOST
  ran_on_host = 0;
#endif
  expect("ran on the host", 0, 0, ran_on_host);
  if (failures)
    return 1;
  puts("ok");
  return 0;
}

#endif
