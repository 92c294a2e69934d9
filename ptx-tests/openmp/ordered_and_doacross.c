// ordered under every schedule, with iterations that skip the block and loops
// that overlap, and doacross loops in one to three dimensions.
// PLAIN-ENV: LIBOMPTARGET_STACK_SIZE=16384
// RUN:
// AMD-STOPS: a doacross loop needs num_threads(1)
// RUN: doacross-alone
#include "device_check.h"
#include "launch.h"

enum { TEAMS = 2, N = 50, ROWS = 9, COLUMNS = 6, DEPTH = 3, LOOPS = 7 };

typedef struct {
  unsigned hash[LOOPS], chain[2][N], wave[ROWS][COLUMNS];
  unsigned cube[ROWS][COLUMNS][DEPTH];
} Team;

#pragma omp begin declare target
#define IN_ORDER(loop, T, ...)                                                 \
  PRAGMA(omp for ordered __VA_ARGS__)                                          \
  for (T i = 0; i < N; i++) {                                                  \
    dawdle((N - i) % 4);                                                       \
    if (i % 7 != loop) {                                                       \
      PRAGMA(omp ordered)                                                      \
      team->hash[loop] = team->hash[loop] * 31 + i;                            \
    }                                                                          \
  }

static void ordered_loops(Team *team) {
  IN_ORDER(0, int, nowait)
  IN_ORDER(1, unsigned, schedule(static) nowait)
  IN_ORDER(2, long, schedule(static, 3))
  IN_ORDER(3, unsigned long, schedule(dynamic) nowait)
  IN_ORDER(4, int, schedule(guided, 2) nowait)
  IN_ORDER(5, int, schedule(runtime))
  IN_ORDER(6, int, schedule(auto))
}

static void doacross_loops(Team *team) {
#pragma omp for ordered(1) nowait
  for (int i = 0; i < N; i++) {
#pragma omp ordered depend(sink : i - 1)
    team->chain[0][i] = (i ? team->chain[0][i - 1] : 1) * 3 + i;
#pragma omp ordered depend(source)
  }
#pragma omp for ordered(1) schedule(dynamic, 2) nowait
  for (int i = N - 1; i >= 0; i--) {
#pragma omp ordered depend(sink : i + 3)
    team->chain[1][i] = (i + 3 < N ? team->chain[1][i + 3] : 1) * 3 + i;
#pragma omp ordered depend(source)
  }
#pragma omp for ordered(2) schedule(static, 1)
  for (int r = 0; r < ROWS; r++)
    for (int c = 0; c < COLUMNS; c++) {
#pragma omp ordered depend(sink : r - 1, c + 1) depend(sink : r, c - 1)
      team->wave[r][c] = 1 + (c ? team->wave[r][c - 1] : 0) +
                         (r && c + 1 < COLUMNS ? 3 * team->wave[r - 1][c + 1] : 0);
#pragma omp ordered depend(source)
    }
#pragma omp for ordered(3) collapse(2) schedule(guided)
  for (int r = 0; r < ROWS; r++)
    for (int c = 0; c < COLUMNS; c++)
      for (int d = 0; d < DEPTH; d++) {
#pragma omp ordered depend(sink : r - 1, c, d) depend(sink : r, c - 1, d)
        team->cube[r][c][d] = d + 1 + (r ? team->cube[r - 1][c][d] : 0) +
                              (c ? 5 * team->cube[r][c - 1][d] : 0);
#pragma omp ordered depend(source)
      }
}

__attribute__((noinline)) static void every_loop(Team *team, int is_doacross_alone) {
  IN_RANGE(1, 70, omp_get_num_threads());
  ordered_loops(team);
  if (!is_doacross_alone) {
    doacross_loops(team);
  } else if (omp_get_thread_num() == 0) {
#pragma omp parallel num_threads(1)
    doacross_loops(team);
  }
}
#pragma omp end declare target

/* Outside a parallel region the same loops run one iteration after another. */
static void compare(const Team *actual, int id) {
  Team expected = {0};
  ordered_loops(&expected);
  doacross_loops(&expected);
  const unsigned *want = expected.hash, *got = actual->hash;
  for (int word = 0; word < sizeof(Team) / sizeof(unsigned); word++)
    expect("word of the results", id * 1000 + word, want[word], got[word]);
}

int main(int argc, char **argv) {
  static const int sizes[] = {1, 4, 37, 70};
  FOR_BOTH_MODES(mode)
  for (int k = 0; k < COUNT(sizes); k++) {
    Team teams[TEAMS] = {{{0}}};
    LAUNCH(mode, TEAMS, sizes[k], every_loop(&teams[omp_get_team_num()], argc > 1));
    for (int t = 0; t < TEAMS; t++)
      compare(&teams[t], mode * 100 + k * 10 + t);
  }

  Team alone = {0}, nested[3] = {{{0}}};
#pragma omp target
  {
    every_loop(&alone, 0);
#pragma omp parallel for ordered num_threads(3)
    for (int k = 0; k < 3; k++) {
#pragma omp parallel
      every_loop(&nested[k], 0);
    }
  }
  compare(&alone, 200);
  for (int k = 0; k < 3; k++)
    compare(&nested[k], 300 + k);
  return FINISH();
}
