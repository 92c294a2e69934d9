// Serial code makes each effect once and sees those of its regions, however it
// branches, loops and calls on the way to them, with or without a main thread.
// PLAIN-ENV: LIBOMPTARGET_STACK_SIZE=65536
#include "device_check.h"

enum { TEAMS = 3, N = 70 };

#pragma omp begin declare target
int tickets;

__attribute__((noinline)) static int take_ticket(void) {
  int ticket;
#pragma omp atomic capture
  ticket = tickets++;
  return ticket;
}

__attribute__((noinline)) static void add_to_all(int *cells, int amount) {
#pragma omp parallel for
  for (int i = 0; i < N; i++)
    cells[i] += amount;
}

static void add_in_halves(int *cells, int amount) {
  if (amount < 2)
    return add_to_all(cells, amount);
  add_in_halves(cells, amount / 2);
  add_to_all(cells, 0);
  add_in_halves(cells, amount - amount / 2);
}

static int count_threads(void) {
  int count = 0;
#pragma omp parallel reduction(+ : count)
  count++;
  return count;
}

static int none(void) { return 0; }
int (*counters[])(void) = {none, count_threads};

static int depth_reached(int depth) {
  int level = omp_get_level();
  if (depth)
#pragma omp parallel num_threads(1)
    level = depth_reached(depth - 1);
  return level;
}
#pragma omp end declare target

static int cells[TEAMS][N];

static void expect_cells(const char *what, int value) {
  for (int i = 0; i < TEAMS * N; i++) {
    expect(what, i, value, cells[i / N][i % N]);
    cells[i / N][i % N] = 0;
  }
}

int main(int argc, char **argv) {
  // A result that only thread 0 has decides which regions run.
#pragma omp target teams distribute num_teams(TEAMS) map(cells)
  for (int t = 0; t < TEAMS; t++) {
    int ticket = take_ticket();
    switch (ticket) {
    case 0:
      add_to_all(cells[t], 2);
    case 1:
      add_to_all(cells[t], 3 + 2 * ticket);
      break;
    default:
      for (int i = 0; i < N; i++)
        cells[t][i] = 5;
    }
  }
#pragma omp target update from(tickets)
  expect("tickets", 0, TEAMS, tickets);
  expect_cells("after a ticket", 5);

  // The loop ends on what its region wrote, and serial code writes in between.
#pragma omp target teams distribute num_teams(TEAMS) map(cells)
  for (int t = 0; t < TEAMS; t++) {
    int rounds = 0;
    while (cells[t][N - 1] < 9) {
      for (int i = 0; i < N; i++)
        cells[t][i] += 1;
      if (++rounds > 5)
        goto done;
      add_to_all(cells[t], 2);
    }
  done:
    EQUAL(3, rounds);
  }
  expect_cells("until converged", 9);

  // A total goes from one region through serial code to the next.
#pragma omp target teams distribute num_teams(TEAMS) map(cells)
  for (int t = 0; t < TEAMS; t++) {
    int sum = 0, weights[40];
    for (int i = 0; i < 40; i++)
      weights[i] = i % 2;
#pragma omp parallel for reduction(+ : sum) num_threads(33 + argc * t)
    for (int i = 0; i < 40; i++)
      sum += weights[i];
#pragma omp parallel for
    for (int i = 0; i < N; i++)
      cells[t][i] = sum + 1;
  }
  expect_cells("a total for the next region", 21);

  // Each of these needs a main thread.
#pragma omp target teams distribute num_teams(TEAMS) map(cells)
  for (int t = 0; t < TEAMS; t++)
    add_in_halves(cells[t], 2 + argc);
  expect_cells("through recursion", 3);
#pragma omp target thread_limit(96)
  {
    omp_set_num_threads(7);
    EQUAL(7, count_threads());
  }
#if defined(PLAIN_CLANG) && defined(__AMDGCN__)
  enum { FEWEST = 96 - 64 }; // The main thread's wave comes out of the limit.
#else
  enum { FEWEST = 64 };
#endif
#pragma omp target thread_limit(96)
  IN_RANGE(FEWEST, 96, counters[argc]());

#pragma omp target parallel num_threads(3)
  {
    EQUAL(1, counters[argc]());
    EQUAL(7, depth_reached(5 + argc));
  }
  return FINISH();
}
