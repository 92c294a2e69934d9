// Critical regions entered by all, by some and by nested subsets of a team's
// threads exclude each other within and across warps and do not hang.
#include "check.h"

#define TEAMS 2
#define LIMIT 70

int main(void) {
  int host = 0, teams = 0, size[TEAMS] = {0};
  int ticket[TEAMS] = {0}, taken[TEAMS][LIMIT] = {{0}};
  int thirds[TEAMS] = {0}, inner[TEAMS] = {0};
#pragma omp target teams num_teams(TEAMS) thread_limit(LIMIT) \
    map(tofrom : host, teams, size, ticket, taken, thirds, inner)
#pragma omp parallel num_threads(LIMIT)
  {
    NOTE_HOST(host);
    int team = omp_get_team_num(), me = omp_get_thread_num(), mine;
    if (me == 0) {
      size[team] = omp_get_num_threads();
      if (team == 0)
        teams = omp_get_num_teams();
    }
#pragma omp critical
    mine = ticket[team]++;
    if (mine < LIMIT) {
#pragma omp atomic update
      taken[team][mine]++;
    }
    if (me % 3 == 0) {
#pragma omp critical(outer_name)
      {
        thirds[team] += me + 1;
        if (me % 2 == 0) {
#pragma omp critical(inner_name)
          inner[team] += 1;
        }
      }
    } else if (me % 3 == 1) {
#pragma omp critical(inner_name)
      inner[team] += 100;
    }
  }
  expect_range("teams", 0, 1, TEAMS, teams);
  for (int t = 0; t < teams && t < TEAMS; t++) {
    int want_thirds = 0, want_inner = 0;
    expect_range("threads", t, 1, LIMIT, size[t]);
    for (int me = 0; me < size[t] && me < LIMIT; me++) {
      want_thirds += me % 3 == 0 ? me + 1 : 0;
      want_inner += me % 6 == 0 ? 1 : me % 3 == 1 ? 100 : 0;
      expect("holders of ticket", t * LIMIT + me, 1, taken[t][me]);
    }
    expect("tickets issued", t, size[t], ticket[t]);
    expect("outer region", t, want_thirds, thirds[t]);
    expect("inner region", t, want_inner, inner[t]);
  }
  return finish(host);
}
