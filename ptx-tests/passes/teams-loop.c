// CASE: -DLOOP=loop
// LOSES: i32 1, i32 %nvptx_num_threads)
// CASE: -DLOOP=distribute
// KEEPS:
void run(int *a) {
#pragma omp target map(a[:8])
#pragma omp teams LOOP
  for (int i = 0; i < 8; i++)
    a[i] = i;
}
