// CASE: -DCLAUSES=
// GAINS: @__devicertl_stride_begin
// CASE: -DCLAUSES=dist_schedule(static,100)
// LACKS: @__devicertl_stride_begin
// A thread's position is carried from one iteration to the next.
// CASE: -DCLAUSES=schedule(static)firstprivate(position)
// LACKS: @__devicertl_stride_begin
void run(int *a, int n, int position) {
#pragma omp target teams distribute parallel for map(a[:n], position) CLAUSES
  for (int i = 0; i < n; i++)
    a[i] = position++;
}
