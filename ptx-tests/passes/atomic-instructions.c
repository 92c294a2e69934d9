// CASE: -DUPDATE=*sum-=x[i]
// GAINS: atomicrmw fadd
// LACKS: atomicrmw fsub
// CASE: -DUPDATE=*count+=(long)x[i]
// GAINS: atomicrmw add
// LACKS: cmpxchg
// CASE: -DUPDATE=*sum+=0.1*x[i]
// KEEPS: cmpxchg
void run(float *sum, int *count, float *x, int n) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
#pragma omp atomic
    UPDATE;
  }
}
