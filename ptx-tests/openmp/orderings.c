// Plain data passes between threads with exactly one of the runtime's barriers or
// fences to order it, so the checker notices when that one is lost.
// A host version of the kernels would need libatomic.
// FLAGS: -fopenmp-offload-mandatory
#include "device_check.h"
#include "launch.h"
#include <stdint.h>

enum { TEAMS = 4, THREADS = 40, N = 300 };

#pragma omp begin declare target
int __kmpc_global_thread_num(void *location);
int __kmpc_cancel_barrier(void *location, int thread);
void __kmpc_syncwarp(uint64_t lanes);
/* What clang calls for an atomic on an object that might be misaligned. */
void library_exchange(size_t size, void *object, void *value, void *old,
                      int order) __asm__("__atomic_exchange");

static int exchange(int means, int *word, int value) {
  int old;
  if (means) {
    library_exchange(sizeof old, word, &value, &old,
                     means == 1 ? __ATOMIC_ACQ_REL : __ATOMIC_SEQ_CST);
    return old;
  }
#pragma omp flush
#pragma omp atomic capture
  {
    old = *word;
    *word = value;
  }
#pragma omp flush
  return old;
}
#pragma omp end declare target

/* Each team reads what the one before it wrote, so none of them waits. */
static void between_teams(int means) {
  int latest = 0, parts[1 + TEAMS] = {0}, seen[TEAMS] = {0};
#pragma omp target teams num_teams(TEAMS) thread_limit(THREADS) map(latest)
#pragma omp parallel
#pragma omp masked
  {
    int team = omp_get_team_num();
    parts[1 + team] = 1 << team;
    seen[team] = parts[exchange(means, &latest, 1 + team)];
  }
  int all = parts[latest];
  for (int team = 0; team < TEAMS; team++)
    all += seen[team];
  expect("handed over", means, (1 << TEAMS) - 1, all);
}

/* LLVM's IR builder calls this in a region that can be cancelled. */
static void cancellable_barrier(void) {
  int slots[THREADS];
#pragma omp target parallel num_threads(THREADS) map(alloc : slots)
  {
    int me = omp_get_thread_num(), other = omp_get_num_threads() - 1 - me;
    slots[me] = me;
    EQUAL(0, __kmpc_cancel_barrier(NULL, __kmpc_global_thread_num(NULL)));
    EQUAL(other, slots[other]);
  }
}

/* clang calls this around critical regions, whose lock orders memory anyway. */
static void warp_barrier(void) {
  int slots[2];
#pragma omp target parallel num_threads(2) map(alloc : slots)
  {
    int me = omp_get_thread_num();
    slots[me] = me + 1;
    __kmpc_syncwarp(3);
    EQUAL(2 - me, slots[1 - me]);
  }
}

/* The optimizer has all threads run this serial code, and one make its store. */
static void guarded_serial_code(int zero) {
  int values[2] = {0}, seen[THREADS];
#pragma omp target map(from : seen) thread_limit(THREADS)
  {
    values[0] = 5;
    int doubled = 2 * values[zero];
#pragma omp parallel for firstprivate(doubled)
    for (int i = 0; i < THREADS; i++)
      seen[i] = doubled;
  }
  for (int i = 0; i < THREADS; i++)
    expect("after a guarded store", i, 10, seen[i]);
}

/* A team must not block the others' copyprivate while it waits for a member. */
static void copyprivate_under_a_lock(void) {
  omp_lock_t lock;
#pragma omp target data map(alloc : lock)
  {
#pragma omp target map(lock)
    omp_init_lock(&lock);
#pragma omp target teams num_teams(TEAMS) thread_limit(128) map(lock)
#pragma omp parallel
    {
      int is_last = omp_get_thread_num() == omp_get_num_threads() - 1, value;
      if (is_last) {
        omp_set_lock(&lock);
        dawdle(2000);
      }
#pragma omp single copyprivate(value)
      value = 7;
      if (is_last)
        omp_unset_lock(&lock);
      EQUAL(7, value);
    }
  }
}

/* A team takes several chunks, and its threads finish each at different times. */
static void chunks_in_a_row(void) {
  int runs[N] = {0};
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(64) \
    dist_schedule(static, 50) schedule(dynamic)
  for (int i = 0; i < N; i++) {
    dawdle(i % 7 * 10);
    runs[i]++;
  }
  for (int i = 0; i < N; i++)
    expect("iteration", i, 1, runs[i]);
}

int main(int argc, char **argv) {
  for (int means = 0; means < 3; means++)
    between_teams(means);
  cancellable_barrier();
  warp_barrier();
  guarded_serial_code(argc < 0);
  copyprivate_under_a_lock();
  chunks_in_a_row();
  return FINISH();
}
