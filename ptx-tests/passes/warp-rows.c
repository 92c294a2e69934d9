// CASE: -DINDEX=r*w+x -DCLAUSE=
// GAINS: @llvm.nvvm.shfl.sync.bfly
// CASE: -DINDEX=r+x -DCLAUSE=
// KEEPS:
// CASE: -DINDEX=r*w+x -DCLAUSE=safelen(8)
// KEEPS:
void run(float *sums, float *a, int rows, int w) {
#pragma omp target teams distribute parallel for
  for (int r = 0; r < rows; r++) {
    float sum = 0;
#pragma omp simd reduction(+ : sum) CLAUSE
    for (int x = 0; x < w; x++)
      sum += a[INDEX];
    sums[r] = sum;
  }
}
