// CASE: -DNEW=new
// GAINS: call void @__devicertl_check_new(
// CASE: -DNEW=new(std::nothrow)
// GAINS: @malloc(
// CASE: -DNEW=new(*a)
// KEEPS:
#include <new>
void run(int **a) {
#pragma omp target map(a[:1])
  *a = NEW int;
}
