// CASE: -DCLAUSE=
// GAINS: addrspace(3) global
// CASE: -DCLAUSE=firstprivate(x)
// KEEPS:
// CASE: -DCLAUSE=default(firstprivate)
// KEEPS:
void run(int *a, int x) {
#pragma omp target parallel map(a[:1]) CLAUSE
  {
#pragma omp single
    x = 42;
#pragma omp masked
    *a = x;
  }
}
