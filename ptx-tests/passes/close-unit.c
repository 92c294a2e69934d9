// CASE: -DFIRST=omp_set_num_threads(*a)
// LOSES: declare void @__kmpc_parallel_60(
// CASE: -DFIRST=*a=0
// KEEPS: ptx_kernel void @__omp_offloading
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
