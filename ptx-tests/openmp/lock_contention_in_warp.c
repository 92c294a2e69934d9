// Simple and nestable locks contended by the threads of a warp: exclusion, the
// results of the test routines, and the nesting count.
// PLAIN-AMD-SKIP: only the link step makes the lanes of a wave take turns at a lock
#include "check.h"

#define LIMIT 36

int main(void) {
  int host = 0, size = 0, plain = 0, nested = 0;
  int when_free = -1, stolen = 0, depth[LIMIT] = {0};
#pragma omp target thread_limit(64) \
    map(tofrom : host, size, plain, nested, when_free, stolen, depth)
  {
    NOTE_HOST(host);
    omp_lock_t lock;
    omp_nest_lock_t nest;
    omp_init_lock(&lock);
    omp_init_nest_lock(&nest);
#pragma omp parallel num_threads(LIMIT)
    {
      int me = omp_get_thread_num(), held = 0;
      if (me == 0) {
        size = omp_get_num_threads();
        when_free = held = omp_test_lock(&lock) != 0;
      }
#pragma omp barrier
      if (me != 0 && omp_test_lock(&lock)) {
#pragma omp atomic update
        stolen++;
        omp_unset_lock(&lock);
      }
#pragma omp barrier
      if (held)
        omp_unset_lock(&lock);

      omp_set_lock(&lock);
      plain += me + 1;
      omp_unset_lock(&lock);

      omp_set_nest_lock(&nest);
      omp_set_nest_lock(&nest);
      int count = omp_test_nest_lock(&nest);
      depth[me] = count;
      if (count)
        omp_unset_nest_lock(&nest);
      omp_unset_nest_lock(&nest);
      nested += 2; /* Still held once. */
      omp_unset_nest_lock(&nest);
    }
    omp_destroy_nest_lock(&nest);
    omp_destroy_lock(&lock);
  }
  expect_range("threads", 0, 1, LIMIT, size);
  expect("test of a free lock succeeds", 0, 1, when_free);
  expect("tests of a held lock that succeed", 0, 0, stolen);
  expect("under the simple lock", 0, size * (size + 1) / 2, plain);
  expect("under the nestable lock", 0, 2 * size, nested);
  for (int me = 0; me < size && me < LIMIT; me++)
    expect("nesting count", me, 3, depth[me]);
  return finish(host);
}
