// A library's target region. NAME and FACTOR make different libraries of it.
#include <omp.h>

#ifndef NAME
#define NAME first
#define FACTOR 1
#endif

int NAME(void) {
  int sum = 0;
#pragma omp target teams distribute parallel for num_teams(3) reduction(+ : sum)
  for (int i = 1; i <= 100; i++)
    sum += omp_is_initial_device() ? 0 : FACTOR * i;
  return sum;
}
