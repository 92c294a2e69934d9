// CASE:
// LOSES: !"openmp"
// LOSES: !"openmp-device"
// CASE: -fopenmp-version=52
// KEEPS: !"wchar_size"
void run(int *a) {
#pragma omp target map(a[:1])
  *a = 1;
}
