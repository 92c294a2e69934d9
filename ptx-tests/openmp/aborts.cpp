// What no GPU can do aborts the kernel, with a message that names the cause.
// COMPILER: cc
// RUN:
// RUN: throw
// STOPS: aborts.cpp:28) has reached a `throw`
// RUN: vtable
// STOPS: virtual table of an object that the host constructed
// RUN: chunk
// STOPS: a static schedule with a chunk size overflows the index of its loop
#include "device_check.h"
#include <climits>
#include <string>

#pragma omp begin declare target
struct Shape { virtual int sides() const { return 0; } };
struct Square : Shape { int sides() const override { return 4; } };
static int sides_of(const Shape &shape) { return shape.sides(); }
#pragma omp end declare target

int main(int count, char **words) {
  std::string cause = count > 1 ? words[1] : "";
  bool throws = cause == "throw", uses_hosts = cause == "vtable";
  Square hosts;

#pragma omp target
  try {
    if (throws)
      throw 7;
  } catch (int) {
  }

#pragma omp target map(to : hosts)
  {
    Square own;
    EQUAL(4, sides_of(uses_hosts ? hosts : own));
  }

  int n = cause == "chunk" ? INT_MAX - 1 : 1000, chunk = n / 4 + 5;
  long total = 0;
#pragma omp target parallel for schedule(static, chunk) num_threads(2) reduction(+ : total) map(total)
  for (int i = 0; i < n; i++)
    total++;
  expect("iterations", 0, n, total);
  return FINISH();
}
