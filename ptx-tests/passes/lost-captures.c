// CASE: -DLENGTH=n
// GAINS: store ptr %rows,
// CASE: -DLENGTH=4
// KEEPS:
void run(int n, double (*rows)[LENGTH]) {
#pragma omp target is_device_ptr(rows)
  {
    rows[0][0] = 0;
#pragma omp parallel for
    for (int i = 0; i < n; i++)
      rows[1][i] = i;
  }
}
