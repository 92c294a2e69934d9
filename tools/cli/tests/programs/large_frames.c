// A recursion with 10,000 bytes in each frame, as deep as the argument says.
#include <stdio.h>
#include <stdlib.h>

enum { WORDS = 2500 };

#pragma omp declare target
__attribute__((noinline)) static int descend(int depth) {
  volatile int words[WORDS];
  for (int i = 0; i < WORDS; i++)
    words[i] = depth;
  int below = depth > 1 ? descend(depth - 1) : 0;
  return below + words[below % WORDS];
}
#pragma omp end declare target

int main(int argc, char **argv) {
  int depth = atoi(argv[1]), sum;
#pragma omp target map(from : sum)
  sum = descend(depth);
  printf("sum = %d\n", sum);
}
