// VENDOR: amd
// CASE: -DSECOND=&given
// LOSES: !noalias
// CASE: -DSECOND=cell+1
// KEEPS:
#include <omp.h>

#pragma omp begin declare target
static int given, named;
#pragma omp allocate(given, named) allocator(omp_pteam_mem_alloc)
__attribute__((noinline)) static void set_both(int *cell) { named += (*cell)++; }
#pragma omp end declare target

void run(int *cell) {
#pragma omp target map(cell[:2])
  {
    given = named = *cell;
    set_both(cell);
    set_both(SECOND);
    *cell += given + named;
  }
}
