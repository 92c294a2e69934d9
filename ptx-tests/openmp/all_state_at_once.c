// Unoptimized, one kernel gets the shared memory of every feature that it names.
// All of them together must still fit.
// BUILDS: O0
#include "launch.h"

enum { N = 5 };

int main(void) {
  long sum = 0, count = 0, last = 0;
  int host = 0;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(40) \
    schedule(dynamic) reduction(+ : sum, count) lastprivate(last) map(last, host)
  for (long i = 0; i < N; i++) {
    NOTE_HOST(host);
    omp_set_num_threads(8);
    int *cell = omp_calloc(1, sizeof(int), omp_pteam_mem_alloc), inner = 0;
#pragma omp parallel for schedule(guided) reduction(+ : inner)
    for (long j = 0; j < N; j++) {
#pragma omp task
      fetch_add(cell, 1);
      inner += j;
    }
#pragma omp parallel for ordered(1)
    for (int j = 0; j < N; j++) {
#pragma omp ordered depend(source)
    }
    sum += inner, count += *cell, last = i;
    omp_free(cell, omp_pteam_mem_alloc);
  }
  expect("sum", 0, N * N * (N - 1) / 2, sum);
  expect("count", 0, N * N, count);
  expect("last", 0, N - 1, last);
  return finish(host);
}
