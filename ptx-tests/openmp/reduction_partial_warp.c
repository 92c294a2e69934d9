// Combined teams and parallel reductions whose thread and team counts are not
// multiples of 32: every contribution and the initial value count exactly once.
#include "check.h"

int main(void) {
  static const int shape[][2] = {{3, 1},  {3, 2},  {2, 3},  {3, 7},  {1, 17},
                                 {2, 31}, {3, 33}, {2, 47}, {1, 63}, {2, 65},
                                 {2, 97}, {33, 5}, {35, 33}};
  int host = 0;
  for (int k = 0; k < (int)(sizeof shape / sizeof *shape); k++) {
    int teams = shape[k][0], threads = shape[k][1];
    int n = 2 * teams * threads + 1;
    long long sum = 1000;
    int low = 1 << 30; /* All inputs are positive: a stray zero lane shows. */
#pragma omp target teams distribute parallel for num_teams(teams) \
    thread_limit(threads) reduction(+ : sum) reduction(min : low) \
    map(tofrom : host)
    for (int i = 0; i < n; i++) {
      NOTE_HOST(host);
      sum += (1LL << 33) + i;
      low = n + 4 - i < low ? n + 4 - i : low;
    }
    expect("sum", k, 1000 + n * (1LL << 33) + (long long)n * (n - 1) / 2, sum);
    expect("min", k, 5, low);
  }
  return finish(host);
}
