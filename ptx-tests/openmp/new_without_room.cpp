// When the heap is full, the `nothrow` forms of `new` give null, and the others abort.
// COMPILER: cc
// BUILDS: O0 O2
// RUN:
// RUN: plain
// STOPS: no room for `new` (1099511627776 bytes); raise LIBOMPTARGET_HEAP_SIZE
// AMD-STOPS: no room for `new` (1099511627776 bytes)
#include "device_check.h"
#include <new>

struct Huge { char bytes[1L << 40]; };

#pragma omp begin declare target
static void exhaust(long size) {
  Huge *volatile one = new (std::nothrow) Huge;
  char *volatile many = new (std::nothrow) char[size];
  char *volatile none = new (std::nothrow) char[size >> 41];
  CHECK(!one && !many && none);
}
#pragma omp end declare target

int main(int count, char **) {
  long size = sizeof(Huge);
  char *block;
#pragma omp target map(from : block)
  {
    exhaust(size);
    if (count > 1)
      block = new char[size];
  }
  return FINISH();
}
