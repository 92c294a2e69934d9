// Chunks of schedule(static, c) and dist_schedule(static, c) go round robin to
// threads and teams; without a size, each team gets at most one chunk.
#include "check.h"

#define N 157

int main(void) {
  static const int chunks[] = {1, 3, 32, 50, 200};
  int host = 0;
  for (int k = 0; k < 5; k++) {
    int chunk = chunks[k], threads = 0, teams = 0;
    int hits[N] = {0}, thread_of[N], team_of[N];
#pragma omp target teams num_teams(1) thread_limit(13) \
    map(tofrom : host, threads, hits) map(from : thread_of)
#pragma omp parallel for num_threads(13) schedule(static, chunk)
    for (int i = 0; i < N; i++) {
      NOTE_HOST(host);
      if (i == 0)
        threads = omp_get_num_threads();
      thread_of[i] = omp_get_thread_num();
#pragma omp atomic update
      hits[i] += 1;
    }
#pragma omp target teams distribute parallel for num_teams(4) thread_limit(10) \
    dist_schedule(static, chunk) schedule(static, 2)                           \
    map(tofrom : host, teams, hits) map(from : team_of)
    for (int i = 0; i < N; i++) {
      NOTE_HOST(host);
      if (i == 0)
        teams = omp_get_num_teams();
      team_of[i] = omp_get_team_num();
#pragma omp atomic update
      hits[i] += 10;
    }
    expect_range("threads", k, 1, 13, threads);
    expect_range("teams", k, 1, 4, teams);
    for (int i = 0; i < N && threads > 0 && teams > 0; i++) {
      expect("hits, one digit per loop", k * 1000 + i, 11, hits[i]);
      expect("thread", k * 1000 + i, i / chunk % threads, thread_of[i]);
      expect("team", k * 1000 + i, i / chunk % teams, team_of[i]);
    }
  }

  int team_of[N], pieces[5] = {0};
  for (int i = 0; i < N; i++)
    team_of[i] = -1;
#pragma omp target teams distribute num_teams(5) thread_limit(1) \
    dist_schedule(static) map(tofrom : host, team_of)
  for (int i = 0; i < N; i++) {
    NOTE_HOST(host);
    team_of[i] = omp_get_team_num();
  }
  for (int i = 0; i < N; i++) {
    expect_range("unsized: team", i, 0, 4, team_of[i]);
    if ((unsigned)team_of[i] < 5 && (i == 0 || team_of[i] != team_of[i - 1]))
      expect("unsized: chunks of team", team_of[i], 1, ++pieces[team_of[i]]);
  }
  return finish(host);
}
