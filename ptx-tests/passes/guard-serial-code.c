// CASE: -DFIRST=a[0]+=1
// GAINS: call i1 @__devicertl_is_among_first(i32 1)
// CASE: -DFIRST=n+=1
// LACKS: call i1 @__devicertl_is_among_first(i32 1)
void run(int *a, int n) {
#pragma omp target map(a[:8])
  {
    FIRST;
#pragma omp parallel for firstprivate(n)
    for (int i = 0; i < 8; i++)
      a[i] += n;
  }
}
