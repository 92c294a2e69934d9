// CASE:
// LOSES: br i1
// CASE: -O0
// KEEPS: %i = alloca
#pragma omp begin declare target
__attribute__((noinline)) int sum(int n) {
  int total = 0;
  for (int i = 0; i < 100; i++)
    total += n;
  return total;
}
#pragma omp end declare target
void run(int *a) {
#pragma omp target map(a[:1])
  *a = sum(*a);
}
