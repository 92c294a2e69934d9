// CASE: -DSCHEDULE=dynamic
// GAINS: @__devicertl_dynamic_begin_4(
// CASE: -DSCHEDULE=runtime
// KEEPS:
void run(int *a, int n) {
#pragma omp target teams distribute parallel for map(a[:n]) schedule(SCHEDULE)
  for (int i = 0; i < n; i++)
    a[i] = i;
}
