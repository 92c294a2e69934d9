// Combined loops that use 40, 70 and 140 separate outer variables: all must
// reach the parallel region, each in its own position.
#include "check.h"

#define N 24
#define TEN(F, p)                                                              \
  F(p##0) F(p##1) F(p##2) F(p##3) F(p##4) F(p##5) F(p##6) F(p##7) F(p##8)      \
  F(p##9)
#define X40(F) TEN(F, 1) TEN(F, 2) TEN(F, 3) TEN(F, 4)
#define X70(F) X40(F) TEN(F, 5) TEN(F, 6) TEN(F, 7)
#define X140(F)                                                                \
  X70(F) TEN(F, 8) TEN(F, 9) TEN(F, 10) TEN(F, 11) TEN(F, 12) TEN(F, 13)       \
  TEN(F, 14)
#define DECLARE(k) int v##k = seed * k + 1;
#define MIX(k) hash = (hash ^ v##k) * 31;
#define HASH(list, into)                                                       \
  do {                                                                         \
    unsigned hash = i;                                                         \
    list(MIX) into = hash;                                                     \
  } while (0)

int main(int argc, char **argv) {
  (void)argv;
  int seed = argc + 2, host = 0;
  long long a[N] = {0}, b[N] = {0}, c[N] = {0};
  X140(DECLARE)
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(8) \
    map(tofrom : host, a)
  for (int i = 0; i < N; i++) {
    NOTE_HOST(host);
    HASH(X40, a[i]);
  }
#pragma omp target parallel for num_threads(8) thread_limit(8) \
    map(tofrom : host, b)
  for (int i = 0; i < N; i++) {
    NOTE_HOST(host);
    HASH(X70, b[i]);
  }
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(8) \
    map(tofrom : host, c)
  for (int i = 0; i < N; i++) {
    NOTE_HOST(host);
    HASH(X140, c[i]);
  }
  for (int i = 0; i < N; i++) {
    long long want;
    HASH(X40, want);
    expect("40 variables", i, want, a[i]);
    HASH(X70, want);
    expect("70 variables", i, want, b[i]);
    HASH(X140, want);
    expect("140 variables", i, want, c[i]);
  }
  return finish(host);
}
