// CASE:
// KEEPS:
// EXPLAINS: all threads
// CASE: -DOPENS
// EXPLAINS: a main thread and workers
#pragma omp begin declare target
static void clear(int *a) { *a = 0; }
static void set(int *a) {
#ifdef OPENS
#pragma omp parallel num_threads(1)
#endif
  *a = 1;
}
void (*steps[])(int *) = {clear, set};
#pragma omp end declare target
void run(int *a) {
#pragma omp target map(a[:8])
  {
    steps[*a](a);
#pragma omp parallel for
    for (int i = 0; i < 8; i++)
      a[i] += i;
  }
}
