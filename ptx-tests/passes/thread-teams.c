// CASE: -DVALUE=i -DCLAUSE=
// GAINS: @__devicertl_stride_begin
// CASE: -DVALUE=position+=i -DCLAUSE=reduction(+:position)
// GAINS: @__devicertl_stride_begin
// CASE: -DVALUE=omp_get_team_num() -DCLAUSE=
// KEEPS:
// CASE: -DVALUE=position++ -DCLAUSE=firstprivate(position)
// KEEPS:
// CASE: -DVALUE=i -DCLAUSE=num_teams(n)
// KEEPS:
#include <omp.h>
void run(int *a, int n, int position) {
#pragma omp target teams distribute map(a[:n]) CLAUSE
  for (int i = 0; i < n; i++)
    a[i] = VALUE;
}
