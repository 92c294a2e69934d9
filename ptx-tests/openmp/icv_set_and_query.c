// Control variables set on the device read back, govern later regions and belong
// to the task that set them; limits and device queries agree with what runs.
#include "check.h"

#define LIMIT 48
#define N 30

typedef struct {
  int limit, max_default, size_default, max_set, size_set, max_after;
  int own[LIMIT], kind, chunk, size_loop, owner[N], size_flat;
  int device, procs, clock_ok;
} Seen;

int main(void) {
  int host = 0;
  Seen s = {0};
#pragma omp target thread_limit(LIMIT) map(tofrom : host, s)
  {
    NOTE_HOST(host);
    double start = omp_get_wtime();
    s.device = omp_get_device_num();
    s.procs = omp_get_num_procs();
    s.limit = omp_get_thread_limit();
    s.max_default = omp_get_max_threads();
#pragma omp parallel
#pragma omp masked
    s.size_default = omp_get_num_threads();

    omp_set_num_threads(7);
    s.max_set = omp_get_max_threads();
#pragma omp parallel
    {
      int me = omp_get_thread_num();
      if (me == 0)
        s.size_set = omp_get_num_threads();
      omp_set_num_threads(me + 2);
#pragma omp barrier
      s.own[me % LIMIT] = omp_get_max_threads();
    }
    s.max_after = omp_get_max_threads();

    omp_sched_t kind;
    omp_set_schedule(omp_sched_static, 3);
    omp_get_schedule(&kind, &s.chunk);
    s.kind = kind & ~omp_sched_monotonic;
#pragma omp parallel for schedule(runtime)
    for (int i = 0; i < N; i++) {
      if (i == 0)
        s.size_loop = omp_get_num_threads();
      s.owner[i] = omp_get_thread_num();
    }

    omp_set_max_active_levels(0);
#pragma omp parallel
#pragma omp masked
    s.size_flat = omp_get_num_threads();
    s.clock_ok = omp_get_wtime() >= start && omp_get_wtick() > 0;
  }
  expect("device number", 0,
         host ? omp_get_initial_device() : omp_get_default_device(), s.device);
  expect("some processors", 0, 1, s.procs > 0);
  expect("clock", 0, 1, s.clock_ok);
  expect_range("threads against the clause", 0, 1, LIMIT, s.size_default);
  expect_range("threads against the limit", 0, 1, s.limit, s.size_default);
  expect_range("threads against the maximum", 0, 1, s.max_default,
               s.size_default);
  expect("maximum once set", 0, 7, s.max_set);
  expect_range("threads once set", 0, 1, 7, s.size_set);
  for (int me = 0; me < s.size_set && me < LIMIT; me++)
    expect("maximum set by a thread", me, me + 2, s.own[me]);
  expect("maximum after the region", 0, 7, s.max_after);
  expect("schedule kind", 0, omp_sched_static, s.kind);
  expect("schedule chunk", 0, 3, s.chunk);
  expect_range("threads of the loop", 0, 1, 7, s.size_loop);
  for (int i = 0; i < N && s.size_loop > 0; i++)
    expect("runtime schedule", i, i / 3 % s.size_loop, s.owner[i]);
  expect("threads with no active levels", 0, 1, s.size_flat);
  return finish(host);
}
