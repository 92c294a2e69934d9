// CLANG: 23
// CASE: -DREDUCTION=reduction(+:sum)
// GAINS: @__devicertl_distribute_all
// CASE: -DREDUCTION=
// KEEPS:
void run(int *a) {
  int sum = 0, last = 0;
#pragma omp target teams distribute parallel for map(a[:8], last) lastprivate(last) REDUCTION
  for (int i = 0; i < 8; i++)
    last = a[i];
}
