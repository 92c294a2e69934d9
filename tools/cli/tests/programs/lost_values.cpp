// Last values that clang loses, each chosen by a macro.
struct Counter {
  int last;
  void count() {
#ifdef MEMBER
#pragma omp target parallel for MEMBER
    for (int i = 0; i < 8; i++) last = i + 1;
#endif
  }
};
int triangles(Counter &counter, int *a) {
  int i, j = 0, row, column = 0;
#ifdef NEST
#pragma omp target map(a[ : 64], j)
#pragma omp NEST collapse(2)
  for (i = 0; i < 8; i++)
    for (j = i; j < 8; j++) a[8 * i + j] = 1;
#endif
#pragma omp target parallel for simd collapse(2) map(a[ : 64])
  for (row = 0; row < 8; row++)
    for (column = 0; column < 8 - row; column++) a[8 * row + column] = 1;
  counter.count();
#ifdef RESULT
  return RESULT;
#else
  return 0;
#endif
}
