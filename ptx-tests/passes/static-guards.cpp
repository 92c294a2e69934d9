// CASE: -DFIRST=seed
// GAINS: @__cxa_guard_acquire(
// CASE: -DFIRST=1
// KEEPS:
#pragma omp begin declare target
static int next(int seed) {
  static int count = FIRST;
  return ++count;
}
#pragma omp end declare target
void run(int *a) {
#pragma omp target map(a[:1])
  *a = next(*a);
}
