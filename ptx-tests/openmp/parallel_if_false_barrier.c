// A parallel region with a false if clause runs once on one thread; barriers and
// worksharing there, or outside any parallel region, must not wait for others.
#include "check.h"

#define ROWS 4
#define N 50

#pragma omp declare target
__attribute__((noinline)) static void fill(int *row, int amount) {
#pragma omp for
  for (int i = 0; i < N; i++)
    row[i] += amount;
#pragma omp barrier
#pragma omp single
  row[0] += amount;
}
#pragma omp end declare target

int main(int argc, char **argv) {
  (void)argv;
  int no = argc < 0; /* False, but not at compile time. */
  int host = 0, rows[ROWS][N] = {{0}};
  int runs[ROWS] = {0}, size[ROWS], level[ROWS], active[ROWS];
#pragma omp target teams distribute num_teams(2) thread_limit(64) \
    map(tofrom : host, rows, runs) map(from : size, level, active)
  for (int r = 0; r < ROWS; r++) {
    NOTE_HOST(host);
#pragma omp parallel if (no) num_threads(40)
    {
#pragma omp atomic update
      runs[r]++;
      size[r] = omp_get_num_threads();
      level[r] = omp_get_level();
      active[r] = omp_in_parallel() != 0;
      fill(rows[r], 1);
    }
#pragma omp parallel if (!no) num_threads(40)
    fill(rows[r], 10);
#pragma omp parallel num_threads(1)
    fill(rows[r], 100);
  }

#pragma omp target thread_limit(32) map(tofrom : host, rows)
  {
    NOTE_HOST(host);
    for (int r = 0; r < ROWS; r++)
      fill(rows[r], 1000);
  }

  int sum = 0, widest = 0;
#pragma omp target teams distribute parallel for if (parallel : no) \
    num_teams(3) thread_limit(64) reduction(+ : sum) reduction(max : widest) \
    map(tofrom : host)
  for (int i = 0; i < N; i++) {
    NOTE_HOST(host);
    int threads = omp_get_num_threads();
    widest = threads > widest ? threads : widest;
    sum += i;
  }

  for (int r = 0; r < ROWS; r++) {
    expect("runs", r, 1, runs[r]);
    expect("threads", r, 1, size[r]);
    expect("level", r, 1, level[r]);
    expect("in parallel", r, 0, active[r]);
    for (int i = 0; i < N; i++)
      expect("element", r * N + i, i == 0 ? 2222 : 1111, rows[r][i]);
  }
  expect("combined: sum", 0, N * (N - 1) / 2, sum);
  expect("combined: threads", 0, 1, widest);
  return finish(host);
}
