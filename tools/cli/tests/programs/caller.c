// A kernel that uses a function and a variable from other files.
#include <stdio.h>

#pragma omp begin declare target
extern int bias;
int middle(void);
#pragma omp end declare target

int main(void) {
  int sum = 0;
  bias = 10;
#pragma omp target update to(bias)
#pragma omp target parallel num_threads(4) reduction(+ : sum)
  sum += middle() + bias;
  printf("sum %d\n", sum);
}
