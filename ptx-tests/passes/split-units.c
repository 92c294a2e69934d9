// Each kernel has a copy of a constant that it only reads.
// CASE: -DUSE=table[1]
// GAINS: internal constant [2 x i32]
// CASE: -DUSE=(long)table
// GAINS: available_externally hidden constant [2 x i32]
// LACKS: internal constant [2 x i32]
#pragma omp begin declare target
static long use(long *a) {
  static const int table[] = {3, 5};
  return USE;
}
#pragma omp end declare target
void run(long *a) {
#pragma omp target map(a[:1])
  *a = use(a);
#pragma omp target map(a[:1])
  *a += use(a);
}
