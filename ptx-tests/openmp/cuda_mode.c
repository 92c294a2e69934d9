// With -fopenmp-cuda-mode locals stay on the stack, so regions share only mapped
// and team memory. The assumptions that users may promise change no result.
// FLAGS: -fopenmp-cuda-mode
// FLAGS: -fopenmp-assume-no-thread-state -fopenmp-assume-no-nested-parallelism
#include "device_check.h"
#include "launch.h"

enum { ROWS = 5, N = 90 };

int main(void) {
  int cells[ROWS][N] = {{0}};
  long sum = 0;
#pragma omp target teams distribute num_teams(2) thread_limit(96)
  for (int r = 0; r < ROWS; r++) {
    stay_generic();
    int tile[N], row;
#pragma omp allocate(tile, row) allocator(omp_pteam_mem_alloc)
    row = r;
#pragma omp parallel num_threads(37)
    {
      EQUAL(1, omp_get_level());
#pragma omp for
      for (int i = 0; i < N; i++)
        tile[i] = row * N + i;
#pragma omp for schedule(dynamic, 4)
      for (int i = 0; i < N; i++)
        cells[row][i] = tile[N - 1 - i];
    }
    EQUAL(r * N, cells[r][N - 1]);
  }
#pragma omp target teams distribute parallel for collapse(2) num_teams(3) \
    thread_limit(50) reduction(+ : sum)
  for (int r = 0; r < ROWS; r++)
    for (int i = 0; i < N; i++) {
      EQUAL(r * N + N - 1 - i, cells[r][i]);
      sum += cells[r][i];
    }
  expect("sum", 0, ROWS * N * (ROWS * N - 1) / 2, sum);
  return FINISH();
}
