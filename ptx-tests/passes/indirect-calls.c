// CASE: -DCLAUSE=indirect
// GAINS: @__llvm_omp_indirect_call_lookup(
// CASE: -DCLAUSE=
// KEEPS:
int twice(int x) { return 2 * x; }
#pragma omp declare target to(twice) CLAUSE
void run(int *a, int (*step)(int)) {
#pragma omp target map(a[:1]) firstprivate(step)
  *a = step(*a);
}
