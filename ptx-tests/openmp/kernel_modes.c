// The shapes that the optimizer gives a generic kernel: SPMD with guarded serial
// code, SPMD with one surviving thread, and its own worker loop.
#include "launch.h"
#include <ompx.h>

enum { TEAMS = 3, N = 75 };

typedef struct {
  int hardware_id, thread, size, level, serial, single, master, sum, cells[N];
} Seen;

/* In SPMD mode the serial code's stores are left to hardware thread 0, whereas a
   generic kernel's main thread comes after the workers. The link step needs no
   main thread for any of these. */
static void expect_mode(const char *what, const Seen *seen, int optimized) {
#ifndef ALLOW_HOST
#ifdef REFERENCE
  optimized = GENERIC;
#elif !defined PLAIN_CLANG
  optimized = SPMD;
#elif !defined __OPTIMIZE__
  optimized = GENERIC;
#endif
  expect(what, 0, optimized, seen->hardware_id ? GENERIC : SPMD);
#endif
  expect(what, 1, 0, seen->thread);
  expect(what, 2, 1, seen->size);
  expect(what, 3, 0, seen->level);
}

#define LOOK_AROUND(seen)                                                      \
  do {                                                                         \
    NOTE_HOST(host);                                                           \
    (seen).hardware_id = ompx_thread_id(0);                                    \
    (seen).thread = omp_get_thread_num();                                      \
    (seen).size = omp_get_num_threads();                                       \
    (seen).level = omp_get_level();                                            \
  } while (0)

#define WORKSHARE_ALONE(seen)                                                  \
  do {                                                                         \
    PRAGMA(omp for)                                                            \
    for (int i = 0; i < N; i++)                                                \
      (seen).cells[i] += i;                                                    \
    PRAGMA(omp single)                                                         \
    (seen).single++;                                                           \
    PRAGMA(omp barrier)                                                        \
    PRAGMA(omp master)                                                         \
    (seen).master++;                                                           \
  } while (0)

static int guarded_serial_code(int limit) {
  int host = 0;
  Seen seen = {0};
#pragma omp target thread_limit(limit) map(tofrom : host)
  {
    WORKSHARE_ALONE(seen);
    for (int round = 0; round < 3; round++) {
      int step = ++seen.serial;
#pragma omp parallel for num_threads(round == 1 ? 5 : limit)
      for (int i = 0; i < N; i++)
        seen.cells[i] += step;
      seen.sum += seen.cells[N - 1];
    }
    LOOK_AROUND(seen);
  }
  expect_mode("guarded serial code", &seen, SPMD);
  expect("guarded: serial steps", limit, 3, seen.serial);
  expect("guarded: single", limit, 1, seen.single);
  expect("guarded: master", limit, 1, seen.master);
  expect("guarded: read after the join", limit, 3 * (N - 1) + 10, seen.sum);
  for (int i = 0; i < N; i++)
    expect("guarded: cell", i, i + 6, seen.cells[i]);
  return host;
}

static int guarded_rows(int limit) {
  int host = 0;
  Seen rows[2 * TEAMS] = {{0}};
#pragma omp target teams distribute num_teams(TEAMS) thread_limit(limit) \
    map(tofrom : host)
  for (int r = 0; r < 2 * TEAMS; r++) {
    int sum = r;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < N; i++)
      sum += i * r;
    rows[r].sum += sum;
    LOOK_AROUND(rows[r]);
  }
  for (int r = 0; r < 2 * TEAMS; r++) {
    expect_mode("guarded rows", &rows[r], SPMD);
    expect("guarded rows: sum", r, r + r * N * (N - 1) / 2, rows[r].sum);
  }
  return host;
}

/* Every thread reads the count, and must do so before thread 0 replaces it. */
static int guarded_update(int limit) {
  int host = 0, count = 1, cells[N];
#pragma omp target thread_limit(limit) map(tofrom : host, count) map(from : cells)
  {
    count += 5;
    int twice = 2 * count;
#pragma omp parallel for firstprivate(twice)
    for (int i = 0; i < N; i++) {
      NOTE_HOST(host);
      cells[i] = twice;
    }
  }
  expect("guarded update", limit, 6, count);
  for (int i = 0; i < N; i++)
    expect("value read before a guarded store", i, 12, cells[i]);
  return host;
}

static int no_parallel_region(void) {
  int host = 0;
  Seen seen = {0};
#pragma omp target map(tofrom : host)
  {
    WORKSHARE_ALONE(seen);
    LOOK_AROUND(seen);
  }
  expect_mode("no parallel region", &seen, SPMD);
  expect("alone: single", 0, 1, seen.single);
  expect("alone: master", 0, 1, seen.master);
  for (int i = 0; i < N; i++)
    expect("alone: cell", i, i, seen.cells[i]);
  return host;
}

/* critical keeps the kernel generic but hides no region, so the optimizer's
   loop picks among tokens in place of function addresses. */
static int known_regions(int limit) {
  int host = 0;
  Seen seen = {0};
#pragma omp target thread_limit(limit) map(tofrom : host)
  {
    for (int round = 0; round < 4; round++) {
#pragma omp critical
      seen.serial++;
      if (round % 2) {
#pragma omp parallel for num_threads(7)
        for (int i = 0; i < N; i++)
          seen.cells[i] += seen.serial;
      } else {
#pragma omp parallel for if (round)
        for (int i = 0; i < N; i++)
          seen.cells[N - 1 - i] = 10 * seen.cells[N - 1 - i] + 1;
      }
    }
    LOOK_AROUND(seen);
  }
  expect_mode("known regions", &seen, GENERIC);
  for (int i = 0; i < N; i++)
    expect("known regions: cell", i, 35, seen.cells[i]);
  return host;
}

int main(void) {
  static const int limits[] = {1, 33, 128};
  int host = no_parallel_region();
  for (int k = 0; k < COUNT(limits); k++)
    host |= guarded_serial_code(limits[k]) | guarded_rows(limits[k]) |
            guarded_update(limits[k]) | known_regions(limits[k]);
  return finish(host);
}
