// What no `map` clause names comes back to the host if OpenMP says so, and only if it can.
// COMPILER: cc
// BUILDS: O0 O2
#include "check.h"
#include <new>

static int host;
int global_last;

#define LAST(...)                                                              \
  do {                                                                         \
    long last = -1;                                                            \
    PRAGMA(omp target __VA_ARGS__ lastprivate(last) map(host))                 \
    for (int i = 0; i < 100; i++) {                                            \
      NOTE_HOST(host);                                                         \
      last = 3 * i;                                                            \
    }                                                                          \
    expect(#__VA_ARGS__, 0, 297, last);                                        \
  } while (0)

template <class T> static void steps(T &stepped, int trips) {
#pragma omp target parallel for linear(stepped : 2)
  for (int i = 0; i < trips; i++)
    stepped += 2;
}

static void final_values(int trips) {
  LAST(teams distribute parallel for);
  LAST(teams distribute simd);
  LAST(parallel for firstprivate(last));
  LAST(simd);

  short stepped = 5;
  steps(stepped, trips);
  expect("linear", 0, 5 + 2 * trips, stepped);

  int pair[2] = {10, 20};
#pragma omp target parallel for firstprivate(pair) lastprivate(pair, global_last)
  for (int i = 0; i < trips; i++)
    pair[1] = pair[0] + i, global_last = i;
  expect("array", 0, 9 + trips, pair[1]);
  expect("global", 0, trips - 1, global_last);

  int on_host = -1;
#pragma omp target teams distribute lastprivate(on_host) if (trips < 0)
  for (int i = 0; i < trips; i++)
    on_host = i;
  expect("without the device", 0, trips - 1, on_host);

  int row = -1, column = -1, seen = 0;
#pragma omp target teams distribute parallel for simd collapse(2)
  for (row = 0; row < trips; row++)
    for (column = 0; column < 3; column++)
      ;
#pragma omp target map(from : seen)
  seen = column;
  expect("row", 0, trips, row);
  expect("column", 0, 3, seen);

  // Here the construct is not combined, and `target` has a copy of its own.
  int kept = -1;
#pragma omp target
#pragma omp parallel for lastprivate(kept)
  for (int i = 0; i < trips; i++)
    kept = i;
  expect("not combined", 0, -1, kept);
}

struct Table {
  int cells[3];
  const char *relocated;
  int sum() const {
    int sum;
#pragma omp target map(from : sum)
    sum = cells[0] + cells[2];
    return sum;
  }
};
static const int primes[] = {2, 3, 5};
static const Table fixed = {{1, 2, 3}, "text"};

__attribute__((noinline)) static int add_to(const Table &from, Table &to) {
#pragma omp target map(primes)
  to.cells[1] += from.cells[1] + primes[2];
  return to.cells[1];
}

static void read_only_objects() {
  Table own = fixed;
  expect("reference", 0, 9, add_to(fixed, own));
  expect("this", 0, 4, fixed.sum());
  int value = 0;
#pragma omp target map(value) nowait
  {
    int *cell = new (std::nothrow) int(primes[1] + fixed.cells[value]);
    value = *cell;
    delete cell;
  }
#pragma omp taskwait
  expect("extern", 0, 4, value);
}

int main(int one, char **) {
  final_values(99 + one);
  if (__clang_major__ >= 22)
    read_only_objects();
  return finish(host);
}
