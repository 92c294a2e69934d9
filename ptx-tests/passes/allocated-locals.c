// CASE: -DALLOCATOR=omp_default_mem_alloc
// LOSES: ptr @own
// A kernel's own variable for its team has one call alive.
// CASE: -DALLOCATOR=omp_pteam_mem_alloc
// KEEPS: global i32 poison
#include <omp.h>
void run(int *a) {
#pragma omp target map(a[:1]) uses_allocators(ALLOCATOR)
  {
    int own;
#pragma omp allocate(own) allocator(ALLOCATOR)
    own = *a;
    *a = own + 1;
  }
}
