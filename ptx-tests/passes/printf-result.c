// CASE: -DUSE=*a=
// GAINS: @__devicertl_counted_vprintf(
// CASE: -DUSE=
// KEEPS:
#include <stdio.h>
void run(int *a) {
#pragma omp target map(a[:1])
  USE printf("%d\n", *a);
}
