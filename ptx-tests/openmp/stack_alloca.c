// `alloca` gets a stack that serves it, although no frame's size shows the need.
// BUILDS: O0 O2
// COMPILER: cc
#include "check.h"

int main(int one, char **argv) {
  int length = 1500 * one, last[4], on_host = 0;
#pragma omp target teams distribute parallel for map(from : last) map(on_host)
  for (int i = 0; i < 4; i++) {
    NOTE_HOST(on_host);
    volatile int *work = __builtin_alloca(length * sizeof(int));
    for (int j = 0; j < length; j++)
      work[j] = i * j;
    last[i] = work[length - 1];
  }
  for (int i = 0; i < 4; i++)
    expect("last", i, i * (length - 1), last[i]);
  return finish(on_host);
}
