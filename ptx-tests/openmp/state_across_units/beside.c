#include "units.h"

/* One decimal field for each query. */
int describe_position(void) {
  return ((omp_in_final() * 10 + omp_get_level()) * 100 + omp_get_num_threads()) *
             100 + omp_get_thread_num();
}

void set_threads(int threads) { omp_set_num_threads(threads); }

int sum_in_region(int count, int *size) {
  int sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < count; i++) {
    sum += i;
    if (i == 0)
      *size = omp_get_num_threads();
  }
  return sum;
}

void count_in_critical(int *counter) {
#pragma omp critical(shared_name)
  ++*counter;
}
