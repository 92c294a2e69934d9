// CASE: -DVALUE=i
// EXPLAINS: at most 2048 teams
// EXPLAINS: 1024 records
// CASE: -DVALUE=omp_get_num_teams() -DLENGTH=8
// EXPLAINS: more teams than that take turns
// GAINS: i32 4096
// CASE: -DVALUE=omp_get_num_teams()
// LACKS: i32 4096
#include <omp.h>
#ifndef LENGTH
#define LENGTH 1
#endif
void run(double *sums, int n) {
#pragma omp target teams distribute parallel for reduction(+ : sums[:LENGTH])
  for (int i = 0; i < n; i++)
    sums[0] += VALUE;
}
