// Reductions in teams of every size up to three warps and at the block's limit,
// back to back, and into team variables that no inner reduction gathers.
#include "device_check.h"
#include "launch.h"

typedef struct {
  long sum, loop_sum;
  int top, sections;
} Totals;

#pragma omp begin declare target
/* With nowait, a fast warp starts one reduction while others finish the last. */
__attribute__((noinline)) static void back_to_back(Totals *totals) {
  int me = omp_get_thread_num(), size = omp_get_num_threads();
  long *sum = &totals->sum, *loop_sum = &totals->loop_sum;
  int *top = &totals->top, *sections = &totals->sections;
#pragma omp for reduction(+ : sum[0 : 1]) schedule(static, 1) nowait
  for (int i = 0; i < size; i++)
    sum[0] += (1L << 32) + i;
  dawdle(me < 32 ? 10 : 0);
#pragma omp for reduction(max : top[0 : 1]) nowait
  for (int i = 0; i < size; i++)
    top[0] = -5000 + i > top[0] ? -5000 + i : top[0];
#pragma omp sections reduction(+ : sections[0 : 1]) nowait
  {
    sections[0] += 1;
#pragma omp section
    sections[0] += 20;
  }
#pragma omp for reduction(+ : loop_sum[0 : 1]) schedule(dynamic, 3)
  for (int i = 0; i < 50; i++)
    loop_sum[0] += i;
  EQUAL(size * (1L << 32) + size * (size - 1) / 2, *sum);
  EQUAL(-5001 + size, *top);
  EQUAL(21, *sections);
  EQUAL(1225, *loop_sum);
}
#pragma omp end declare target

static void of_size(int threads) {
  FOR_BOTH_MODES(mode) {
    Totals totals = {.top = -9999};
    LAUNCH(mode, 1, threads, back_to_back(&totals));
  }
  /* The team is only part of a larger block. */
  long sum = 0;
  int teams = threads % 3 + 1, block = threads < 900 ? threads + 70 : threads;
#pragma omp target teams distribute parallel for num_teams(teams) \
    thread_limit(block) num_threads(threads) reduction(+ : sum)
  for (int i = 0; i < 4 * threads; i++)
    sum += i + 1;
  expect("combined", threads, 2L * threads * (4 * threads + 1), sum);
}

/* In an SPMD kernel every thread has its own copy of the team's variable. */
static void updated_in_place(int threads) {
  int everyone = 1, highest = 2, guarded = 3, gathered = 4, teams = 0, size = 0;
#pragma omp target teams num_teams(3) thread_limit(threads) \
    reduction(+ : everyone, highest, guarded, gathered) map(from : teams, size)
#pragma omp parallel reduction(+ : gathered)
  {
    int me = omp_get_thread_num(), last = omp_get_num_threads() - 1;
    if (me == 0 && omp_get_team_num() == 0)
      teams = omp_get_num_teams(), size = last + 1;
    /* The copy is on the stack, where only the optimizer makes an atomic legal. */
#ifdef __OPTIMIZE__
#pragma omp atomic update
#else
#pragma omp critical
#endif
    everyone += me + 1;
#pragma omp masked filter(last)
    highest += 10;
#pragma omp critical
    guarded += 2;
    gathered += 5;
  }
  expect("atomic", threads, 1 + teams * size * (size + 1) / 2, everyone);
  expect("masked", threads, 2 + teams * 10, highest);
  expect("critical", threads, 3 + teams * size * 2, guarded);
  expect("inner reduction", threads, 4 + teams * size * 5, gathered);
}

static void serial_teams(int teams) {
  long sum = 9;
  int started = 0;
#pragma omp target teams num_teams(teams) reduction(+ : sum) map(from : started)
  {
    sum += omp_get_team_num() + 1;
    if (omp_get_team_num() == 0)
      started = omp_get_num_teams();
  }
  expect("teams alone", teams, 9 + started * (started + 1) / 2, sum);
}

int main(void) {
  for (int threads = 1; threads <= 97; threads += threads < 36 ? 1 : 3)
    of_size(threads);
  of_size(64);
  of_size(993);
  of_size(1024);
  static const int counts[] = {1, 2, 32, 33, 70};
  for (int k = 0; k < COUNT(counts); k++) {
    updated_in_place(counts[k]);
    serial_teams(counts[k]);
  }
  return FINISH();
}
