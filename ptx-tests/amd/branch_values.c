// Values survive the branches around them. LLVM 22's structurizer loses one that costs no instruction,
// such as the thread's number, and its frame lowering loses the condition of a choice between locals.
#include "../openmp/check.h"

enum { TEAMS = 4, N = 40 };

#pragma omp begin declare target
__attribute__((noinline)) static void fill(int *cells, int value) { cells[0] = cells[1] = value; }

/* All lanes agree on the team's number, so scalar instructions make the choice. */
__attribute__((noinline)) static int choose(int index) {
  int before[2], first[2], second[2];
  fill(before, 5), fill(first, 1), fill(second, 2);
  return (omp_get_team_num() == 1 ? first : second)[index] + before[index];
}
#pragma omp end declare target

int main(int one, char **argv) {
  int host = 0, marks[N] = {0}, count = 0;
#pragma omp target teams num_teams(TEAMS) map(host, marks) reduction(+ : count)
  {
    NOTE_HOST(host);
    count += 2;
  }
#pragma omp target teams num_teams(TEAMS) map(marks) reduction(+ : count)
  {
    count += 3;
    if (omp_get_team_num() == 0) {
#pragma omp parallel for
      for (int i = 0; i < N; i++)
        marks[i] += i;
    }
  }
  int chosen[TEAMS];
#pragma omp target teams num_teams(TEAMS) map(from : chosen)
#pragma omp parallel num_threads(1)
  chosen[omp_get_team_num()] = choose(one);
  for (int team = 0; team < TEAMS; team++)
    expect("chosen local", team, team == 1 ? 6 : 7, chosen[team]);
  expect("sum over the teams", 0, 5 * TEAMS, count);
  for (int i = 0; i < N; i++)
    expect("mark", i, i, marks[i]);
  return finish(host);
}
