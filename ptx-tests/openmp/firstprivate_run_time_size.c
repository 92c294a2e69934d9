// A `firstprivate` array of run-time size arrives whole and aligned after an object of an odd size.
// COMPILER: cc
// BUILDS: O2
// SINCE: 22
#include "check.h"

int main(int one, char **arguments) {
  int host = 0, length = 8 + one;
  char letters[3] = {1, 2, 3};
  long numbers[length], sum = 0;
  for (int i = 0; i < length; i++)
    numbers[i] = 10 * i;
#pragma omp target map(host, sum) firstprivate(letters, numbers)
  {
    NOTE_HOST(host);
    sum = letters[one + 1];
    for (int i = 0; i < length; i++)
      sum += numbers[i];
  }
  expect("sum", 0, 363, sum);
  return finish(host);
}
