// Recursion gets a stack that serves it. Far deeper, it stops, unless the setting raises the limit.
// The frames are all saved registers, which the PTX does not show.
// BUILDS: O0 O2
// COMPILER: cc
// RUN: 200
// RUN: 2000
// STOPS: omptarget
// AMD-STOPS: stack overflow
// RUN: 1000
// ENV: LIBOMPTARGET_STACK_SIZE=131056
#include "check.h"
#include <stdlib.h>

#pragma omp begin declare target
__attribute__((noinline)) static unsigned walk(const unsigned *values, int depth) {
  if (depth == 0)
    return 1;
  unsigned own = values[depth], below = walk(values, depth - 1);
  return (own ^ below) * below + own;
}
#pragma omp end declare target

int main(int argc, char **argv) {
  int depth = atoi(argv[1]), on_host = 0;
  unsigned *values = malloc((depth + 1) * sizeof *values), result;
  for (int i = 0; i <= depth; i++)
    values[i] = 3 * i;
#pragma omp target map(to : values[0:depth + 1]) map(from : result) map(on_host)
  {
    NOTE_HOST(on_host);
    result = walk(values, depth);
  }
  expect("result", depth, walk(values, depth), result);
  return finish(on_host);
}
