// Dynamic, guided and ordered loops run each iteration once, keep dynamic chunks
// on one thread and ordered regions in order, in several teams at a time.
#include "check.h"

#define ROWS 2
#define N 131

int main(void) {
  int host = 0, hits[ROWS][N] = {{0}}, owner[ROWS][N];
  int order[ROWS][N] = {{0}}, filled[ROWS] = {0};
#pragma omp target teams distribute num_teams(ROWS) thread_limit(64) \
    map(tofrom : host, hits, order, filled) map(from : owner)
  for (int r = 0; r < ROWS; r++) {
    NOTE_HOST(host);
#pragma omp parallel num_threads(37)
    {
#pragma omp for schedule(dynamic, 5)
      for (int i = 0; i < N; i++) {
        owner[r][i] = omp_get_thread_num();
#pragma omp atomic update
        hits[r][i] += 1;
      }
#pragma omp for schedule(guided, 2) nowait
      for (long long i = 0; i < N; i++) {
#pragma omp atomic update
        hits[r][i] += 10;
      }
#pragma omp for schedule(dynamic)
      for (unsigned i = 0; i < N; i++) {
#pragma omp atomic update
        hits[r][i] += 100;
      }
#pragma omp for ordered schedule(dynamic, 2)
      for (int i = 0; i < 45; i++) {
#pragma omp ordered
        order[r][filled[r]++ % N] = i;
      }
    }
  }

  long long sum = 0;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(33) \
    schedule(dynamic, 4) reduction(+ : sum) map(tofrom : host, hits)
  for (int i = 0; i < ROWS * N; i++) {
    NOTE_HOST(host);
    sum += i;
#pragma omp atomic update
    hits[i / N][i % N] += 1000;
  }

  for (int r = 0; r < ROWS; r++) {
    for (int i = 0; i < N; i++) {
      expect("hits, one digit per loop", r * N + i, 1111, hits[r][i]);
      expect("owner of chunk", r * N + i, owner[r][i - i % 5], owner[r][i]);
    }
    expect("ordered regions", r, 45, filled[r]);
    for (int i = 0; i < 45; i++)
      expect("order", r * N + i, i, order[r][i]);
  }
  expect("sum", 0, ROWS * N * (ROWS * N - 1) / 2, sum);
  return finish(host);
}
