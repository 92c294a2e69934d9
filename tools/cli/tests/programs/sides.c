// Prints a number that only the GPU's compile reads from a header.
#include <stdio.h>
#ifdef __NVPTX__
#include "for gpu.h"
#if __CUDA_ARCH__ == 800
#include "sm_80.h"
#endif
#else
#include "for_host.h"
#define NUMBER 0
#endif

int main(void) {
  int number = 0;
#pragma omp target map(from : number)
  number = NUMBER;
  printf("number %d\n", number);
}
