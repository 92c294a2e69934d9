// CASE: -DFIRST=*a=0
// LOSES: call void @__kmpc_parallel_60(
// LOSES: call i32 @__kmpc_target_init(
// CASE: -DFIRST=omp_set_num_threads(*a)
// KEEPS:
#include <omp.h>
void run(int *a) {
#pragma omp target map(a[:8])
  {
    FIRST;
#pragma omp parallel for
    for (int i = 0; i < 8; i++)
      a[i] += i;
  }
}
