// CASE: -DCLAUSE=copyin(seed)
// GAINS: @__devicertl_primary_copy(
// CASE: -DCLAUSE=
// KEEPS:
static void spread(int *a) {
  static int seed;
#pragma omp threadprivate(seed)
  seed = *a;
#pragma omp parallel CLAUSE
  a[1] = seed;
}
void run(int *a) {
#pragma omp target map(a[:2])
  spread(a);
}
