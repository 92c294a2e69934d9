// An object that the host has constructed points to the host's virtual table. clang 23 translates it.
// COMPILER: cc
// BUILDS: O0 O2
// UNTIL: 22
// RUN:
// RUN: hosts
// STOPS: virtual table of an object that the host constructed
#include "device_check.h"

#pragma omp begin declare target
struct Shape { virtual int sides() const { return 0; } };
struct Square : Shape { int sides() const override { return 4; } };
static int sides_of(const Shape &shape) { return shape.sides(); }
#pragma omp end declare target

int main(int count, char **) {
  Square hosts;
#pragma omp target map(to : hosts)
  {
    Square own;
    EQUAL(4, sides_of(count > 1 ? hosts : own));
  }
  return FINISH();
}
