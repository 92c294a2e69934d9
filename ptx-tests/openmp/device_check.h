// Checks that run on the device, for programs with many small facts to test.
// A check that fails, runs on the host or is never reached fails the program.
#ifndef DEVICE_CHECK_H
#define DEVICE_CHECK_H

#include "check.h"

enum { MOST_CHECKS = 256 };

typedef struct {
  int line, failed, on_host;
  long long low, high, actual;
} Verdict;

#pragma omp begin declare target
Verdict verdicts[MOST_CHECKS];

/* Its atomics are relaxed, so a check orders nothing and hides no race. */
__attribute__((noinline)) static void
record(int site, int line, long long low, long long high, long long actual) {
  Verdict *verdict = &verdicts[site];
  NOTE_HOST(verdict->on_host);
#pragma omp atomic write
  verdict->line = line;
  if (actual < low || actual > high) {
    int earlier;
#pragma omp atomic capture
    earlier = verdict->failed++;
    if (!earlier)
      verdict->low = low, verdict->high = high, verdict->actual = actual;
  }
}
#pragma omp end declare target

#define IN_RANGE(low, high, ...)                                               \
  record(__COUNTER__, __LINE__, (long long)(low), (long long)(high),           \
         (long long)(__VA_ARGS__))
#define EQUAL(expected, ...) IN_RANGE(expected, expected, __VA_ARGS__)
#define CHECK(...) EQUAL(1, !!(__VA_ARGS__))

static inline int finish_checks(int sites) {
  int host = 0;
#pragma omp target update from(verdicts)
  expect_range("checks in the program", 0, 1, MOST_CHECKS, sites);
  for (int site = 0, line = 0; site < sites && site < MOST_CHECKS; site++) {
    const Verdict *verdict = &verdicts[site];
    expect("reached the check after line", line, 1, verdict->line != 0);
    line = verdict->line ? verdict->line : line;
    if (verdict->failed)
      expect_range("check at line", line, verdict->low, verdict->high,
                   verdict->actual);
    host |= verdict->on_host;
  }
  return finish(host);
}

/* Takes the place of finish(), and must follow the file's last check. */
#define FINISH() finish_checks(__COUNTER__)

#endif
