// The lanes of a wave take turns at a lock whose set and unset enclose a block. Where they do not, a
// lane that would wait for its own wave stops the kernel.
// RUN:
// RUN: apart
// STOPS: a lock is held by a lane of the same wave
#include "../openmp/check.h"

enum { TEAMS = 2, THREADS = 70, BINS = 3, ROUNDS = 4 };

typedef struct {
  omp_lock_t bins[BINS], outer, own[TEAMS][THREADS];
  int counts[BINS], both, slots[TEAMS][THREADS], neighbours;
} Shared;

#pragma omp begin declare target
__attribute__((noinline)) static void take(omp_lock_t *lock) { omp_set_lock(lock); }
__attribute__((noinline)) static void bump(int *count) { ++*count; }
#pragma omp end declare target

int main(int argc, char **argv) {
  int host = 0;
  Shared s = {0};
#pragma omp target teams num_teams(TEAMS) thread_limit(THREADS) map(host, s)
#pragma omp parallel num_threads(THREADS)
  {
    NOTE_HOST(host);
    int team = omp_get_team_num(), me = omp_get_thread_num();
    /* In a loop, with a branch, a call and a second lock inside. */
    for (int round = 0; round < ROUNDS; round++) {
      int bin = (me + round) % BINS;
      omp_set_lock(&s.bins[bin]);
      bump(&s.counts[bin]);
      if (me % 2) {
        omp_set_lock(&s.outer);
        s.both++;
        omp_unset_lock(&s.outer);
      }
      omp_unset_lock(&s.bins[bin]);
    }
    /* Nobody contends here, and taking turns would keep the lanes from meeting at the barrier. */
    omp_set_lock(&s.own[team][me]);
    s.slots[team][me] = 1;
#pragma omp barrier
#pragma omp atomic
    s.neighbours += s.slots[team][(me + 1) % THREADS];
    omp_unset_lock(&s.own[team][me]);
    if (argc > 1) {
      take(&s.outer);
      omp_unset_lock(&s.outer);
    }
  }
  expect("in the bins", 0, TEAMS * THREADS * ROUNDS, s.counts[0] + s.counts[1] + s.counts[2]);
  expect("under both locks", 0, TEAMS * THREADS / 2 * ROUNDS, s.both);
  expect("neighbours seen", 0, TEAMS * THREADS, s.neighbours);
  return finish(host);
}
