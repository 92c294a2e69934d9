// CASE: -DSTEP=clear
// GAINS: internal addrspace(3) global
// The callee's unit would use the same variables.
// CASE: -DSTEP=steps[*a]
// KEEPS:
#include <omp.h>
#pragma omp begin declare target
static void clear(int *a) { omp_set_num_threads(*a); }
static void set(int *a) { *a = omp_get_max_threads(); }
void (*steps[])(int *) = {clear, set};
#pragma omp end declare target
void run(int *a) {
#pragma omp target parallel map(a[:1]) thread_limit(128)
  {
    STEP(a);
    set(a);
  }
}
