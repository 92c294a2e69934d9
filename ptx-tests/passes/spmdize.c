// CASE: -DFIRST=*a=0
// KEEPS:
// EXPLAINS: all threads
// CASE: -DFIRST=omp_set_num_threads(*a)
// EXPLAINS: a main thread and workers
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
