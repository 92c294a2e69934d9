#include <stdio.h>

int main(void) {
  int i, last = 0, a[64] = {0};
#pragma omp target data map(a)
  {
    for (int round = 0; round < 2; round++) {
#pragma omp target teams distribute parallel for simd
      for (i = 0; i < 64; i++)
        a[i] += i;
    }
#pragma omp target teams distribute parallel for lastprivate(last)
    for (i = 0; i < 64; i++)
      last = a[i] + OFFSET;
  }
  for (i = 0; i < 1; i++)
    printf("last %d\n", last);
}
