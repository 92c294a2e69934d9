// Deep nests of active and inactive regions report every ancestor, and each task
// inherits its control variables and keeps its changes to itself.
// AMD-ENV: LIBOMPTARGET_STACK_SIZE=65536
// PLAIN-ENV: LIBOMPTARGET_STACK_SIZE=65536
#include "device_check.h"
#include "launch.h"

enum { DEEPEST = 9, THREADS = 34 };

typedef struct {
  int thread[DEEPEST + 1], size[DEEPEST + 1];
} Path;

#pragma omp begin declare target
__attribute__((noinline)) static void compare_path(const Path *path, int level) {
  int active = 0;
  for (int at = 0; at <= level; at++) {
    EQUAL(path->thread[at], omp_get_ancestor_thread_num(at));
    EQUAL(path->size[at], omp_get_team_size(at));
    active += path->size[at] > 1;
  }
  EQUAL(level, omp_get_level());
  EQUAL(active, omp_get_active_level());
  EQUAL(active > 0, omp_in_parallel() != 0);
  EQUAL(path->thread[level], omp_get_thread_num());
  EQUAL(path->size[level], omp_get_num_threads());
  EQUAL(-1, omp_get_ancestor_thread_num(level + 1));
  EQUAL(-1, omp_get_team_size(level + 1));
  EQUAL(-1, omp_get_ancestor_thread_num(-1));
  EQUAL(-1, omp_get_team_size(-1));
}

/* Only the region at wide_level asks for threads. Odd threads stop early, so the
   threads of a warp stand at different levels. */
static void descend(const Path *above, int level, int wide_level) {
#pragma omp parallel if (level == wide_level) num_threads(THREADS)
  {
    Path path = *above;
    path.thread[level] = omp_get_thread_num();
    path.size[level] = omp_get_num_threads();
    IN_RANGE(1, level == wide_level ? THREADS : 1, path.size[level]);
    compare_path(&path, level);
    if (level < DEEPEST && path.thread[level] % 2 == 0)
      descend(&path, level + 1, wide_level);
#pragma omp barrier
    compare_path(&path, level);
  }
}

__attribute__((noinline)) static void set_icvs(int mark) {
  omp_set_num_threads(mark + 2);
  omp_set_schedule(mark % 2 ? omp_sched_guided : omp_sched_dynamic, mark + 1);
  omp_set_default_device(mark);
  omp_set_default_allocator(mark % 2 ? omp_high_bw_mem_alloc
                                     : omp_large_cap_mem_alloc);
}

__attribute__((noinline)) static void compare_icvs(int mark) {
  omp_sched_t kind;
  int chunk;
  omp_get_schedule(&kind, &chunk);
  EQUAL(mark + 2, omp_get_max_threads());
  EQUAL(mark % 2 ? omp_sched_guided : omp_sched_dynamic,
        kind & ~omp_sched_monotonic);
  EQUAL(mark + 1, chunk);
  EQUAL(mark, omp_get_default_device());
  EQUAL(mark % 2 ? omp_high_bw_mem_alloc : omp_large_cap_mem_alloc,
        omp_get_default_allocator());
}

__attribute__((noinline)) static void inherit_and_restore(void) {
  int me = omp_get_thread_num();
  set_icvs(me);
#pragma omp barrier
  compare_icvs(me);
#pragma omp parallel num_threads(1)
  {
    compare_icvs(me);
    if (me % 3)
      set_icvs(me + 1);
#pragma omp parallel num_threads(1)
    {
      compare_icvs(me + (me % 3 != 0));
      set_icvs(me + 2);
    }
    compare_icvs(me + (me % 3 != 0));
  }
  compare_icvs(me);
#pragma omp task
  {
    EQUAL(me + 2, omp_get_max_threads());
    omp_set_num_threads(77);
    EQUAL(77, omp_get_max_threads());
  }
#pragma omp taskwait
  compare_icvs(me);
}
#pragma omp end declare target

int main(void) {
  for (int wide_level = 1; wide_level <= 3; wide_level++) {
    Path root = {.size = {1}};
#pragma omp target teams num_teams(2) thread_limit(128) map(to : root)
    {
      descend(&root, 1, wide_level);
      compare_path(&root, 0);
    }
  }
#pragma omp target parallel num_threads(THREADS)
  {
    Path path = {{0, omp_get_thread_num()}, {1, omp_get_num_threads()}};
    descend(&path, 2, 2);
  }

  FOR_BOTH_MODES(mode)
  LAUNCH(mode, 2, THREADS, inherit_and_restore());

  /* Twice, since a kernel must not see what the one before it set. */
  for (int launch = 0; launch < 2; launch++) {
#pragma omp target thread_limit(128)
    {
      EQUAL(omp_default_mem_alloc, omp_get_default_allocator());
      set_icvs(5);
      for (int round = 0; round < 2; round++) {
#pragma omp parallel
        {
          IN_RANGE(1, 7, omp_get_num_threads());
          compare_icvs(5);
          inherit_and_restore();
        }
        compare_icvs(5);
      }
      /* The clause outranks the variable, and the limit outranks both. */
#pragma omp parallel num_threads(5000)
      IN_RANGE(8, omp_get_thread_limit(), omp_get_num_threads());
    }
  }
  return FINISH();
}
