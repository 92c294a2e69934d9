// Only the link can tell whether a callee writes an unmapped scalar that it gets by address.
// COMPILER: cc
// BUILDS: O0 O2
#include "../device_check.h"

#pragma omp begin declare target
void count_all(int *counter);
int peek(const int *value);
#pragma omp end declare target

int main(int one, char **words) {
  int count = 0, total = 0;
#pragma omp target parallel num_threads(40)
  {
    count_all(&count);
    EQUAL(40, count);
  }
#pragma omp target teams distribute parallel for map(total)
  for (int i = 0; i < 300; i++)
#pragma omp atomic update seq_cst
    total += peek(&one);
  expect("total", 0, 300, total);
  return FINISH();
}
