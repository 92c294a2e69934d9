// CASE: -DVALUE=i
// EXPLAINS: at most 2048 teams
// GAINS: i32 2048
// CASE: -DVALUE=omp_get_num_teams()
// EXPLAINS: more teams than that take turns
// LACKS: i32 2048
#include <omp.h>
void run(long sum, int n) {
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++)
    sum += VALUE;
}
