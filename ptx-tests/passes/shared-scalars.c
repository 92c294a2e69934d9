// CASE: -DCLAUSE=
// GAINS: addrspace(3) global
// CASE: -DCLAUSE=firstprivate(x)
// KEEPS:
// CASE: -DCLAUSE=default(firstprivate)
// KEEPS:
// CASE: -DCLAUSE=firstprivate(x) -DCALLEE=count
// REFUSES: share `next`, a scalar that is not mapped
// CASE: -DCLAUSE=firstprivate(x) -DCALLEE=peek
// KEEPS: @__kmpc_critical(
#ifdef CALLEE
static int count(int *counter) { return ++*counter; }
static int peek(int *counter) { return *counter; }
void through_pointer(int *a, int next) {
#pragma omp target teams distribute parallel for map(a[:64])
  for (int i = 0; i < 64; i++) {
    int (*volatile callee)(int *) = CALLEE;
#pragma omp critical
    a[i] = callee(&next);
  }
}
#endif
void run(int *a, int x) {
#pragma omp target parallel map(a[:1]) CLAUSE
  {
#pragma omp single
    x = 42;
#pragma omp masked
    *a = x;
  }
}
