// CASE: -DSCHEDULE=runtime
// GAINS: call void @__devicertl_prepare_
// CASE: -DSCHEDULE=static
// LACKS: call void @__devicertl_prepare_
void run(int *a, int n) {
#pragma omp target parallel for map(a[:n]) schedule(SCHEDULE)
  for (int i = 0; i < n; i++)
    a[i] = i;
}
