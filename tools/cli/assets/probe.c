#include <omp.h>

int main(void) {
  int sum = 0;
#pragma omp target teams distribute parallel for num_teams(2) reduction(+ : sum)
  for (int i = 1; i <= 100; i++)
    sum += omp_is_initial_device() ? 0 : i;
  return sum != 5050;
}
