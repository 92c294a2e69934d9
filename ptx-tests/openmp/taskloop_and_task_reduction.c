// taskloop covers each iteration once and honours lastprivate; reductions over
// taskloop, taskgroup and a parallel loop with the task modifier add up.
#include "check.h"

#define N 61

int main(void) {
  int host = 0, hits[N] = {0}, last = -1;
  long long by_loop = 1, by_group = 2, by_modifier = 3;
#pragma omp target thread_limit(64) \
    map(tofrom : host, hits, last, by_loop, by_group, by_modifier)
  {
    NOTE_HOST(host);
#pragma omp parallel num_threads(33)
#pragma omp single
    {
#pragma omp taskloop grainsize(7) lastprivate(last)
      for (int i = 0; i < N; i++) {
        last = 2 * i;
#pragma omp atomic update
        hits[i] += 1;
      }
#pragma omp taskloop num_tasks(4) reduction(+ : by_loop)
      for (int i = N - 1; i >= 0; i -= 2) {
        by_loop += i;
#pragma omp atomic update
        hits[i] += 10;
      }
#pragma omp taskgroup task_reduction(* : by_group)
      for (int i = 2; i <= 6; i++) {
#pragma omp task in_reduction(* : by_group)
        by_group *= i;
      }
    }
#pragma omp parallel for num_threads(33) reduction(task, + : by_modifier)
    for (int i = 0; i < N; i++) {
#pragma omp task in_reduction(+ : by_modifier)
      by_modifier += i;
    }
  }
  for (int i = 0; i < N; i++)
    expect("hits, one digit per loop", i, i % 2 ? 1 : 11, hits[i]);
  expect("lastprivate", 0, 2 * (N - 1), last);
  expect("taskloop reduction", 0, 1 + 30 * 31, by_loop);
  expect("taskgroup reduction", 0, 2 * 720, by_group);
  expect("task modifier", 0, 3 + N * (N - 1) / 2, by_modifier);
  return finish(host);
}
