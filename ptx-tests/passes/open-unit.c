// CASE: -DVALUE=omp_get_thread_num()
// LOSES: declare i32 @omp_get_thread_num(
// CASE: -DVALUE=1
// KEEPS: call void @__kmpc_parallel_60(
#include <omp.h>
void run(int *a) {
#pragma omp target parallel map(a[:1])
  *a = VALUE;
}
