// Locks, critical regions and flushes that order plain data between teams, locks
// in team memory, the ownership of nestable locks, and cancellation.
// PLAIN-AMD-SKIP: only the link step makes the lanes of a wave take turns at a lock
// RUN:
// RUN:
// ENV: OMP_CANCELLATION=true
#include "device_check.h"
#include "launch.h"

enum { TEAMS = 4, THREADS = 35, N = 60 };

typedef struct {
  omp_lock_t lock;
  omp_nest_lock_t nest;
  int by_lock, by_test, by_nest, by_critical, by_hint, threads;
  int arrived[2], parts[2][TEAMS], gathered[2];
} Shared;

#pragma omp begin declare target
static void exclude(Shared *s) {
  int me = omp_get_thread_num();
  if (me % 5 > 1)
    return;
  fetch_add(&s->threads, 1);
  omp_set_lock(&s->lock);
  s->by_lock++;
  omp_unset_lock(&s->lock);
#ifdef __AMDGCN__ /* Keeps the unlock inside the loop, which lanes in lockstep leave together. */
  for (volatile int done = 0; !done;)
#else
  for (int done = 0; !done;)
#endif
    if ((done = omp_test_lock(&s->lock))) {
      s->by_test++;
      omp_unset_lock(&s->lock);
    }
  /* Threads of different teams have equal numbers, but are different owners. */
  omp_set_nest_lock(&s->nest);
  EQUAL(2, omp_test_nest_lock(&s->nest));
  omp_unset_nest_lock(&s->nest);
  s->by_nest++;
  omp_unset_nest_lock(&s->nest);
#pragma omp critical
  s->by_critical++;
#pragma omp critical(hinted) hint(omp_sync_hint_contended)
  s->by_hint++;
}

/* The last team to arrive reads what the others wrote, so none of them waits. */
static void hand_over(Shared *s) {
  int team = omp_get_team_num(), last = omp_get_num_teams() - 1, ticket;
  s->parts[0][team] = team + 1;
#pragma omp flush
  if (fetch_add(&s->arrived[0], 1) == last) {
#pragma omp flush
    for (int t = 0; t <= last; t++)
      s->gathered[0] += s->parts[0][t];
  }
  s->parts[1][team] = team + 1;
  /* An atomic update comes out relaxed, whatever its clause says. */
#pragma omp flush release
#pragma omp atomic capture
  ticket = s->arrived[1]++;
#pragma omp flush acquire
  for (int t = 0; ticket == last && t <= last; t++)
    s->gathered[1] += s->parts[1][t];
}

/* A lock belongs to a task, so another task of the same thread cannot take it. */
static void owned_by_a_task(void) {
  omp_nest_lock_t nest;
  omp_init_nest_lock(&nest);
  for (int depth = 1; depth <= 300; depth++)
    EQUAL(depth, omp_test_nest_lock(&nest));
#pragma omp task shared(nest) if (0)
  EQUAL(0, omp_test_nest_lock(&nest));
  for (int depth = 300; depth > 0; depth--)
    omp_unset_nest_lock(&nest);
#pragma omp task shared(nest) if (0)
  {
    EQUAL(1, omp_test_nest_lock(&nest));
    omp_unset_nest_lock(&nest);
  }
  omp_destroy_nest_lock(&nest);

  omp_lock_t lock;
  omp_init_lock(&lock);
  CHECK(omp_test_lock(&lock));
  omp_unset_lock(&lock);
  omp_destroy_lock(&lock);
}

/* A device may keep cancellation off, and then every construct runs to its end. */
static void cancel_each(int *done) {
  int skippable = omp_get_cancellation(), tasks = 0;
#pragma omp for
  for (int i = 0; i < N; i++) {
#pragma omp cancel for if (i == 7)
#pragma omp cancellation point for
    fetch_add(&done[0], 1);
  }
  IN_RANGE(skippable ? 0 : N, N - skippable, peek(&done[0]));
#pragma omp sections
  {
#pragma omp section
    {
#pragma omp cancel sections
      fetch_add(&done[1], 1);
    }
  }
  EQUAL(!skippable, peek(&done[1]));
#pragma omp taskgroup
#pragma omp task shared(tasks)
  {
#pragma omp cancel taskgroup
    tasks++;
  }
  EQUAL(!skippable, tasks);
}
#pragma omp end declare target

static void between_teams(int mode) {
  Shared s = {0};
#pragma omp target data map(s)
  {
#pragma omp target
    {
      omp_init_lock_with_hint(&s.lock, omp_sync_hint_contended);
      omp_init_nest_lock_with_hint(&s.nest, omp_sync_hint_speculative);
    }
    LAUNCH(mode, TEAMS, THREADS, {
      exclude(&s);
      if (omp_get_thread_num() == omp_get_num_threads() - 1)
        hand_over(&s);
      if (omp_get_thread_num() < 2)
        owned_by_a_task();
    });
#pragma omp target teams num_teams(TEAMS) thread_limit(64)
    exclude(&s);
  }
  expect("lock", mode, s.threads, s.by_lock);
  expect("tested lock", mode, s.threads, s.by_test);
  expect("nestable lock", mode, s.threads, s.by_nest);
  expect("critical", mode, s.threads, s.by_critical);
  expect("critical with a hint", mode, s.threads, s.by_hint);
  for (int k = 0; k < 2; k++)
    expect("handed over", mode * 10 + k, s.arrived[k] * (s.arrived[k] + 1) / 2,
           s.gathered[k]);
}

int main(void) {
  FOR_BOTH_MODES(mode) {
    between_teams(mode);
    int done[2] = {0};
    LAUNCH(mode, 1, THREADS, cancel_each(done));
  }
#pragma omp target
  {
    int after = 0, size = 0;
#pragma omp parallel num_threads(THREADS)
    {
#pragma omp masked
      size = omp_get_num_threads();
#pragma omp cancel parallel if (omp_get_thread_num() == 0)
#pragma omp barrier
      fetch_add(&after, 1);
    }
    EQUAL(omp_get_cancellation() ? 0 : size, after);
  }
  return FINISH();
}
