// Loops at the ends of 32- and 64-bit ranges, with 0 or 1 iterations, and with
// chunk sizes so large that chunk times threads overflows: each runs exactly.
#include "check.h"
#include <limits.h>

#define N 70
#define HIT(loop, slot)                                                        \
  do {                                                                         \
    NOTE_HOST(host);                                                           \
    unsigned long long at = (slot);                                            \
    _Pragma("omp atomic update") hits[loop][at < N ? at : N]++;                \
  } while (0)

int main(void) {
  static const int trips[] = {0, 1, N};
  int host = 0;
  for (int k = 0; k < 3; k++) {
    int n = trips[k], hits[6][N + 1] = {{0}}, count = 11, huge = 1 << 30;
    long long wide = 1LL << 62;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(12) \
    reduction(+ : count) map(tofrom : host, hits)
    for (int i = INT_MAX - n; i < INT_MAX; i++) {
      HIT(0, INT_MAX - 1 - i);
      count++;
    }
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(12) \
    schedule(dynamic, 3) map(tofrom : host, hits)
    for (unsigned i = UINT_MAX; i > UINT_MAX - n; i--)
      HIT(1, UINT_MAX - i);
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(12) \
    map(tofrom : host, hits)
    for (unsigned long long i = 0; i < (unsigned long long)n << 57;
         i += 1ULL << 57)
      HIT(2, i >> 57);
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(12) \
    schedule(static, huge) map(tofrom : host, hits)
    for (int i = 0; i < n; i++)
      HIT(3, i);
#pragma omp target teams distribute num_teams(5) thread_limit(1) \
    dist_schedule(static, huge) map(tofrom : host, hits)
    for (int i = 0; i < n; i++)
      HIT(4, i);
#pragma omp target teams num_teams(1) thread_limit(12) map(tofrom : host, hits)
#pragma omp parallel for num_threads(12) schedule(dynamic, wide)
    for (long long i = LLONG_MIN; i < LLONG_MIN + n; i++)
      HIT(5, i - LLONG_MIN);

    expect("count", k, 11 + n, count);
    for (int loop = 0; loop < 6; loop++)
      for (int i = 0; i <= N; i++)
        expect("hits", k * 1000 + loop * 100 + i, i < n, hits[loop][i]);
  }
  return finish(host);
}
