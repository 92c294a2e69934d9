// Several nowait kernels with teams reductions in flight together, some of them
// launches of the same kernel: none may see another's partial results.
#include "check.h"

#define JOBS 4
#define N 220

static void start_sum(long long *result, int *host, int job) {
#pragma omp target teams distribute parallel for nowait num_teams(3 + job) \
    thread_limit(32) reduction(+ : result[0 : 1])                          \
    map(tofrom : result[0 : 1], host[0 : 1])
  for (int i = 0; i < N; i++) {
    NOTE_HOST(host[0]);
    result[0] += (long long)(i + 1) << (8 * job);
  }
}

static void start_max(double *result, int *host, int job) {
#pragma omp target teams distribute parallel for nowait num_teams(5) \
    thread_limit(20) reduction(max : result[0 : 1])                  \
    map(tofrom : result[0 : 1], host[0 : 1])
  for (int i = 0; i < N; i++) {
    NOTE_HOST(host[0]);
    double value = -1000.0 * (job + 1) + (i * 3) % N;
    result[0] = value > result[0] ? value : result[0];
  }
}

int main(void) {
  long long sums[JOBS];
  double tops[JOBS];
  int on_host[2 * JOBS] = {0}, host = 0;
  for (int job = 0; job < JOBS; job++) {
    sums[job] = job;
    tops[job] = -1e6;
    start_sum(&sums[job], &on_host[2 * job], job);
    start_max(&tops[job], &on_host[2 * job + 1], job);
  }
#pragma omp taskwait
  for (int job = 0; job < JOBS; job++) {
    expect("sum", job, job + ((long long)(N * (N + 1) / 2) << (8 * job)),
           sums[job]);
    expect("max", job, -1000 * (job + 1) + N - 1, (long long)tops[job]);
    host |= on_host[2 * job] | on_host[2 * job + 1];
  }
  return finish(host);
}
