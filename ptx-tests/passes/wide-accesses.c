// CASE: -DFIELDS=4
// GAINS: align 16
// CASE: -DFIELDS=5
// LACKS: align 16
struct Point { float of[FIELDS]; };
void run(struct Point *points, float *sums, int n) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    sums[i] = points[i].of[0] + points[i].of[1] + points[i].of[2] + points[i].of[3];
}
