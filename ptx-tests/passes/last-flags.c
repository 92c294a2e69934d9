// CASE: -DCLAUSE=dist_schedule(static,100)
// GAINS: !devicertl.runtime_local
// This loop is strided, and its threads set their own flags.
// CASE: -DCLAUSE=
// KEEPS:
void run(int *a, int n, int last) {
#pragma omp target teams distribute parallel for map(a[:n], last) lastprivate(last) CLAUSE
  for (int i = 0; i < n; i++)
    last = a[i];
}
