#include <omp.h>

#pragma omp begin declare target
int bias = 5;
int leaf(void) { return bias + omp_get_thread_num(); }
#pragma omp end declare target
