// VENDOR: amd
// CASE: -DALLOCATOR=omp_pteam_mem_alloc
// LOSES: global [64 x i32] zeroinitializer
// CASE: -DALLOCATOR=omp_default_mem_alloc
// KEEPS: global [64 x i32] zeroinitializer
#include <omp.h>

#pragma omp begin declare target
static int tile[64];
#pragma omp allocate(tile) allocator(ALLOCATOR)
#pragma omp end declare target

void run(int *cell) {
#pragma omp target map(cell[:1])
  tile[*cell] = 1, *cell = tile[1];
}
