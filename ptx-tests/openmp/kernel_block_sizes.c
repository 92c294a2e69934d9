// SPMD and generic kernels with blocks of 1 to 1024 threads: serial code runs
// once, every thread runs once, and barriers hold for whole and partial teams.
#include "device_check.h"
#include "launch.h"

enum { MOST = 1024 };

typedef struct {
  int size, serial, ring[MOST], runs[MOST];
} Team;

#pragma omp begin declare target
__attribute__((noinline)) static void pass_around(Team *team, int salt) {
  int me = omp_get_thread_num(), size = omp_get_num_threads();
  team->runs[me]++;
  team->ring[me] = salt + me;
#pragma omp barrier
  EQUAL(salt + size - 1 - me, team->ring[size - 1 - me]);
#pragma omp barrier
  team->ring[me] = -1;
  if (me == size - 1)
    team->size = size;
}

/* The first region leaves workers idle, and the second needs them again. */
__attribute__((noinline)) static void fork_twice(Team *team) {
  stay_generic();
  team->serial++;
  EQUAL(0, omp_get_thread_num());
  EQUAL(1, omp_get_num_threads());
#pragma omp parallel num_threads((omp_get_max_threads() + 1) / 2)
  pass_around(team, 1000);
  for (int me = 0; me < team->size; me++)
    team->runs[me]--;
#pragma omp parallel
  pass_around(team, 2000);
  EQUAL(-1, team->ring[team->size - 1]);
}
#pragma omp end declare target

static void compare(const char *what, const Team *team, int limit, int least) {
#ifdef ALLOW_HOST
  least = 1;
#endif
  /* Registers may cap a large block, but never below 256 threads. */
  expect_range(what, limit, least < 192 ? least : 192, limit, team->size);
  for (int me = 0; me < MOST; me++)
    expect("runs", limit * 10000 + me, me < team->size, team->runs[me]);
}

/* A constant limit counts the main thread's warp too, so few workers remain. */
#define WITH_CONSTANT_LIMIT(limit)                                             \
  do {                                                                         \
    Team team = {0};                                                           \
    PRAGMA(omp target teams num_teams(1) thread_limit(limit))                  \
    fork_twice(&team);                                                         \
    expect("serial code under a constant limit", limit, 1, team.serial);       \
    compare("constant limit", &team, limit, limit > 64 ? limit - 64 : 1);      \
  } while (0)

int main(void) {
  static const int limits[] = {1,  2,  31,  32,  33,  63,   64,
                               65, 97, 256, 992, 993, 1023, 1024};
  for (int k = 0; k < COUNT(limits); k++) {
    int limit = limits[k];
    Team spmd = {0}, half = {0}, generic = {0};
#pragma omp target teams num_teams(1) thread_limit(limit)
#pragma omp parallel
    pass_around(&spmd, 3000);
    compare("SPMD", &spmd, limit, limit);

    int some = limit / 2 + 1;
#pragma omp target teams num_teams(1) thread_limit(limit)
#pragma omp parallel num_threads(some)
    pass_around(&half, 4000);
    compare("part of an SPMD block", &half, some, some);

#pragma omp target teams num_teams(1) thread_limit(limit)
    fork_twice(&generic);
    expect("serial code", limit, 1, generic.serial);
    compare("generic", &generic, limit, limit);
  }
  WITH_CONSTANT_LIMIT(1);
  WITH_CONSTANT_LIMIT(32);
  WITH_CONSTANT_LIMIT(33);
  WITH_CONSTANT_LIMIT(50);
  WITH_CONSTANT_LIMIT(1024);
  return FINISH();
}
