// Parallel regions started from serial code share and update 33, 65 and 129
// locals of mixed types, also when serialized, and a small region follows.
// So many make OpenMPOpt run out of iterations.
// COMPILER: plain
// BUILDS: O2
// TARGETS: nvptx
#include "check.h"

#define EIGHT(F, p)                                                            \
  F(int, p##0) F(double, p##1) F(short, p##2) F(long long, p##3)               \
  F(float, p##4) F(unsigned, p##5) F(int, p##6) F(long long, p##7)
#define X32(F) EIGHT(F, 1) EIGHT(F, 2) EIGHT(F, 3) EIGHT(F, 4)
#define X64(F) X32(F) EIGHT(F, 5) EIGHT(F, 6) EIGHT(F, 7) EIGHT(F, 8)
#define X128(F)                                                                \
  X64(F) EIGHT(F, 9) EIGHT(F, 10) EIGHT(F, 11) EIGHT(F, 12) EIGHT(F, 13)       \
  EIGHT(F, 14) EIGHT(F, 15) EIGHT(F, 16)
#define DECLARE(type, k) type v##k = (type)(k + row);
#define UPDATE(type, k)                                                        \
  if (k % 5 == part)                                                           \
    v##k += (type)(k % 7 + step);
#define HASH(type, k) hash = hash * 131 + (unsigned)v##k;
#define ROWS 2

static unsigned reference(int row) {
  unsigned hash = 0;
  X128(DECLARE)
  for (int part = 0; part < 5; part++) {
    int step = 1;
    X32(UPDATE)
    step = 20;
    X128(UPDATE)
    step = 300;
    X64(UPDATE)
  }
  X128(HASH)
  return hash;
}

int main(int argc, char **argv) {
  (void)argv;
  int no = argc < 0, host = 0;
  unsigned result[ROWS] = {0};
#pragma omp target teams distribute num_teams(ROWS) thread_limit(32) \
    map(tofrom : host, result)
  for (int row = 0; row < ROWS; row++) {
    NOTE_HOST(host);
    X128(DECLARE)
    int step = 1;
#pragma omp parallel for num_threads(5)
    for (int part = 0; part < 5; part++) {
      X32(UPDATE)
    }
    step = 20;
#pragma omp parallel for
    for (int part = 0; part < 5; part++) {
      X128(UPDATE)
    }
    step = 300;
#pragma omp parallel for if (no)
    for (int part = 0; part < 5; part++) {
      X64(UPDATE)
    }
    unsigned hash = 0;
    X128(HASH)
#pragma omp parallel
#pragma omp single
    result[row] += hash;
  }
  for (int row = 0; row < ROWS; row++)
    expect("hash of all variables", row, reference(row), result[row]);
  return finish(host);
}
