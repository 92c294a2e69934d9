// What no GPU can do aborts the kernel, with a message that names the cause.
// COMPILER: cc
// RUN:
// RUN: throw
// STOPS: aborts.cpp:19) has reached a `throw`
// RUN: chunk
// STOPS: a static schedule with a chunk size overflows the index of its loop
#include "device_check.h"
#include <climits>
#include <string>

int main(int count, char **words) {
  std::string cause = count > 1 ? words[1] : "";
  bool throws = cause == "throw";

#pragma omp target
  try {
    if (throws)
      throw 7;
    CHECK(!throws);
  } catch (int) {
  }

  int n = cause == "chunk" ? INT_MAX - 1 : 1000, chunk = n / 4 + 5;
  long total = 0;
#pragma omp target parallel for schedule(static, chunk) num_threads(2) reduction(+ : total) map(total)
  for (int i = 0; i < n; i++)
    total++;
  expect("iterations", 0, n, total);
  return FINISH();
}
