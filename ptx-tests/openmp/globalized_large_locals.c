// Locals shared with a parallel region that outgrow a small shared stack stay
// intact and aligned, and are released: 10 MB passes through in 50 KB pieces.
#include "check.h"
#include <stdint.h>

#define ROWS 3
#define WORDS 700
#define BIG 12500

typedef struct {
  _Alignas(16) double x[2];
} Pair;

#pragma omp declare target
__attribute__((noinline)) static int churn(int seed) {
  int scratch[BIG];
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < 2; i++)
    scratch[i * (BIG - 1)] = seed + i;
  return scratch[0] + scratch[BIG - 1];
}
#pragma omp end declare target

int main(void) {
  int host = 0;
  long long sums[ROWS];
  uintptr_t where[ROWS];
#pragma omp target teams distribute num_teams(ROWS) thread_limit(32) \
    map(tofrom : host) map(from : sums, where)
  for (int r = 0; r < ROWS; r++) {
    NOTE_HOST(host);
    char tag[3] = {1, 2, (char)r};
    Pair pair = {{0, 0}};
    long long table[WORDS];
#pragma omp parallel num_threads(32)
    {
#pragma omp for
      for (int i = 0; i < WORDS; i++)
        table[i] = (long long)i * tag[1] + tag[2];
#pragma omp single
      pair.x[1] = table[WORDS - 1] + tag[0];
    }
    long long sum = (long long)pair.x[1];
    for (int i = 0; i < WORDS; i++)
      sum += table[i];
    sums[r] = sum;
    where[r] = (uintptr_t)&pair;
  }
  for (int r = 0; r < ROWS; r++) {
    expect("table", r,
           WORDS * (WORDS - 1) + WORDS * r + 2 * (WORDS - 1) + r + 1, sums[r]);
    expect("address modulo 16", r, 0, where[r] % 16);
  }

  int total = 0;
#pragma omp target thread_limit(32) map(tofrom : host, total)
  {
    NOTE_HOST(host);
    for (int round = 0; round < 20; round++)
      total += churn(round);
#pragma omp parallel for num_threads(3) reduction(+ : total)
    for (int round = 20; round < 200; round++)
      total += churn(round);
  }
  expect("repeated frames", 0, 200 * 200, total);
  return finish(host);
}
