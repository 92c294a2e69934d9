// CASE: -DIS_USED=*a
// REFUSES: refusals.c:15
// CASE: -DIS_USED=0 -DNAME=été
// REFUSES: `été`, but NVIDIA's have only ASCII
// CASE: -DIS_USED=(*a&0)
// KEEPS:
#pragma omp begin declare target
int NAME;
#pragma omp end declare target

void run(long *a) {
#pragma omp target map(a[:1])
  {
    if (IS_USED)
      *a = (long)__builtin_return_address(0);
  }
}
