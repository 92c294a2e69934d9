// Teams reductions with fewer, as many and more teams than the buffer has
// RECORDS. Floating-point sums must not depend on which team finishes first.
#include "launch.h"

#pragma omp begin declare target
/* Terms of both signs and many magnitudes: any other order changes the bits. */
static float term(int i) {
  unsigned hash = (i + 1) * 2654435761u;
  return ((int)(hash >> 8) - (1 << 23)) * (float)(1 << hash % 13) / 3;
}

static void arrive_late(int launch) {
  dawdle(launch * ((omp_get_team_num() * 7 + launch) % 5) * 4);
}
#pragma omp end declare target

typedef union {
  float value;
  unsigned bits;
} Float;

static int host;

static Float sum_terms(int mode, int teams, int threads, int launch) {
  int trips = 2 * teams * threads + 3;
  float sum = 0;
  long count = 5;
  if (mode == SPMD) {
#pragma omp target teams distribute parallel for num_teams(teams) \
    thread_limit(threads) reduction(+ : sum, count) map(tofrom : host)
    for (int i = 0; i < trips; i++) {
      NOTE_HOST(host);
      arrive_late(launch);
      sum += term(i), count += i;
    }
  } else {
#pragma omp target teams distribute num_teams(teams) thread_limit(threads) \
    reduction(+ : sum, count) map(tofrom : host)
    for (int i = 0; i < trips; i++) {
      NOTE_HOST(host);
      arrive_late(launch);
      sum += term(i), count += i;
    }
  }
  expect("count", teams, 5 + (long)trips * (trips - 1) / 2, count);
  double exact = 0, magnitude = 0;
  for (int i = 0; i < trips; i++)
    exact += term(i), magnitude += __builtin_fabs(term(i));
  expect_range("sum", teams, exact - magnitude / 1e5, exact + magnitude / 1e5,
               sum);
  return (Float){sum};
}

/* However teams share the records, each keeps a number of its own throughout. */
static void number_teams(int teams) {
  int runs[RECORDS + 67] = {0}, started = 0;
#pragma omp target teams num_teams(teams) thread_limit(64) reduction(+ : started)
  {
    int team = omp_get_team_num();
    started++;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == omp_get_num_threads() - 1)
      fetch_add(&runs[team], omp_get_team_num() == team);
  }
  expect_range("teams started", teams, 1, teams, started);
  for (int team = 0; team < teams; team++)
    expect("runs of team", team, team < started, runs[team]);
}

int main(void) {
  static const int shapes[][2] = {{1, 33},           {RECORDS, 3},
                                  {RECORDS + 1, 2},  {2 * RECORDS + 3, 1},
                                  {RECORDS % 9 + 4, 70}, {RECORDS + 67, 5}};
  FOR_BOTH_MODES(mode)
  for (int k = 0; k < COUNT(shapes); k++) {
    int teams = shapes[k][0], threads = shapes[k][1];
    Float first = sum_terms(mode, teams, threads, 0);
    for (int launch = 1; launch < (teams > 1000 ? 2 : 4); launch++)
      expect("bits of the sum", teams, first.bits,
             sum_terms(mode, teams, threads, launch).bits);
  }
  number_teams(RECORDS + 67);
  return finish(host);
}
