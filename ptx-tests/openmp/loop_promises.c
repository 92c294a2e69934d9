// What a loop's clauses promise holds, although a faster form of the loop would break it.
// COMPILER: cc
// RUN:
// RUN: limited
// ENV: OMP_NUM_TEAMS=4
#include "device_check.h"

enum { N = 64 };

#pragma omp begin declare target
static void set(int *to, int value) { *to = value; }
static int fill_and_keep(int *a) {
  int t;
  set(&t, 5);
#pragma omp simd private(t)
  for (int i = 0; i < 8; i++) {
    t = 3 * i;
    a[i] = t;
  }
  return t;
}
#pragma omp end declare target

static void clause_reads_what_loop_writes(void) {
  int work[N] = {N};
#pragma omp target map(work)
#pragma omp teams num_teams(1)
#pragma omp distribute parallel for num_threads(work[0])
  for (int i = 0; i < N; i++)
    work[i] = i + 1;
  for (int i = 0; i < N; i++)
    expect("work", i, i + 1, work[i]);
}

// A team or a thread seeks once and then steps, since its iterations are neighbours.
static void static_schedules_are_one_chunk(void) {
  int position = -1, wrong = 0, a[1000];
#pragma omp target teams distribute dist_schedule(static) firstprivate(position) reduction(+ : wrong)
  for (int i = 0; i < 40000; i++) {
    if (position < 0)
      position = i;
    wrong += position++ != i;
  }
  expect("iterations out of place", 0, 0, wrong);
#pragma omp target teams distribute parallel for schedule(static) num_teams(2) thread_limit(32) \
    firstprivate(position) map(from : a)
  for (int i = 0; i < 1000; i++) {
    if (position < 0)
      position = i;
    a[i] = position++;
  }
  for (int i = 0; i < 1000; i++)
    expect("position", i, i, a[i]);
}

static void teams_counted_under_limit(void) {
  int teams = 0, out[N];
#pragma omp target teams reduction(+ : teams) map(from : out)
  {
    teams++;
#pragma omp distribute
    for (int i = 0; i < N; i++)
      out[i] = i;
  }
  expect_range("teams", 0, 1, 4, teams);
  expect("last", 0, N - 1, out[N - 1]);
}

static void teams_loop_with_region(void) {
  int a[8][8] = {0};
#pragma omp target map(a)
#pragma omp teams loop
  for (int i = 0; i < 8; i++) {
#pragma omp parallel for
    for (int j = 0; j < 8; j++)
      a[i][j] += 1;
  }
  for (int i = 0; i < 64; i++)
    expect("teams loop", i, 1, a[i / 8][i % 8]);
}

static void unsigned_step_to_sizeof(void) {
  int a[10] = {0};
#pragma omp target teams distribute parallel for map(a)
  for (unsigned i = 0; i < sizeof a / sizeof *a; i += 2)
    a[i] += 1;
  for (int i = 0; i < 10; i++)
    expect("even", i, i % 2 == 0, a[i]);
}

// `loop` has copies of locals whose addresses are taken, whatever it is bound to.
static void copies_of_loop(void) {
#pragma omp target
  {
    int sum = 0, count = 0;
#pragma omp parallel num_threads(3)
#pragma omp loop reduction(+ : count)
    for (int i = 0; i < 8; i++)
      count++;
#pragma omp simd private(count)
    for (int i = 0; i < 8; i++)
      count = i;
    EQUAL(8, count);
#pragma omp parallel num_threads(4)
    {
      int t, own;
      set(&t, 5), set(&own, 1);
#pragma omp loop private(t) reduction(+ : sum)
      for (int i = 0; i < 8; i++)
        t = i, sum += t;
#pragma omp loop bind(thread) private(t) reduction(+ : own)
      for (int i = 0; i < 8; i++)
        t = i, own += t;
      EQUAL(5, t);
      EQUAL(29, own);
    }
    EQUAL(28, sum);
  }
}

static void serial_code(long long nanoseconds) {
  int a[8];
#pragma omp target map(alloc : a)
  {
    // This has the shape of a loop's trip count.
    EQUAL(5, (int)((nanoseconds - 4000000000LL) / 1000000000));
    EQUAL(5, fill_and_keep(a));
    EQUAL(21, a[7]);
  }
}

int main(int count, char **words) {
  clause_reads_what_loop_writes();
  static_schedules_are_one_chunk();
  if (count > 1)
    teams_counted_under_limit();
  teams_loop_with_region();
  unsigned_step_to_sizeof();
  copies_of_loop();
  serial_code(9000000000LL);
  return FINISH();
}
