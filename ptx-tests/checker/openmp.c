// The mistakes of ordinary OpenMP programs, found through the runtime's own synchronization.
// BUILDS: O0 O2-g O3-lto
// FLAGS: -gline-tables-only
#include "twins.h"

enum { N = 256 };

// RUN: missing_reduction faulty
// REPORTS: data race
// RUN: missing_reduction fixed
SCENARIO(missing_reduction) {
  int sum = 0;
  if (fixed) {
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < N; i++)
      sum += i;
  } else {
#pragma omp target teams distribute parallel for map(sum)
    for (int i = 0; i < N; i++)
      sum += i;
  }
  EXPECT(sum == N * (N - 1) / 2);
}

// RUN: missing_atomic_between_teams faulty
// REPORTS: data race
// RUN: missing_atomic_between_teams fixed
SCENARIO(missing_atomic_between_teams) {
  int teams = 0;
#pragma omp target teams num_teams(2) map(teams)
#pragma omp parallel num_threads(1)
  if (fixed) {
#pragma omp atomic
    teams++;
  } else {
    teams++;
  }
  EXPECT(teams == 2);
}

// RUN: critical_sections_of_two_names faulty
// REPORTS: data race
// RUN: critical_sections_of_two_names fixed
SCENARIO(critical_sections_of_two_names) {
  int sum = 0;
#pragma omp target parallel num_threads(64) map(sum)
  if (fixed || omp_get_thread_num() < 32) {
#pragma omp critical(one)
    sum++;
  } else {
#pragma omp critical(other)
    sum++;
  }
  EXPECT(sum == 64);
}

// RUN: missing_flush_between_teams faulty
// REPORTS: data race
// RUN: missing_flush_between_teams fixed
SCENARIO(missing_flush_between_teams) {
  int parts[2] = {0}, tickets = 0, sum = 0;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(1) map(parts, tickets, sum)
  for (int team = 0; team < 2; team++) {
    int ticket;
    parts[team] = team + 1;
    if (fixed) {
#pragma omp flush
    }
#pragma omp atomic capture
    ticket = tickets++;
#pragma omp flush
    if (ticket == 1)
      sum = parts[0] + parts[1];
  }
  EXPECT(sum == 3);
}

// A report names the kernel, the seed, and the source line of each access.
// RUN: nowait_before_a_dependent_loop faulty
// REPORTS: data race
// REPORTS: nowait_before_a_dependent_loop_l
// REPORTS: seed
// REPORTS: openmp.c:1001
// REPORTS: openmp.c:2001
// RUN: nowait_before_a_dependent_loop fixed
SCENARIO(nowait_before_a_dependent_loop) {
  int first[N] = {0}, second[N];
#pragma omp target parallel num_threads(64) map(first) map(from : second)
  {
#pragma omp for nowait
    for (int i = 0; i < N; i++)
#line 1001
      first[i] = i;
    if (fixed) {
#pragma omp barrier
    }
#pragma omp for
    for (int i = 0; i < N; i++)
#line 2001
      second[i] = first[N - 1 - i];
  }
  EXPECT(second[0] == N - 1);
}
