// A local that a parallel region shares, and that is larger than a team's shared memory.
#include <omp.h>
#include <stdio.h>

int main(void) {
  int result = 0;
#pragma omp target map(from : result)
  {
    char large[60000];
    large[0] = 3;
#pragma omp parallel num_threads(4)
    large[100 + omp_get_thread_num()] = large[0];
    result = large[103];
  }
  printf("result %d\n", result);
}
