// lastprivate takes the value of the final iteration or section under static,
// dynamic and guided schedules and distribute, with fewer iterations than threads.
#include "check.h"

int main(void) {
  static const int trips[] = {1, 5, 37, 38, 120};
  int host = 0;
  for (int k = 0; k < 5; k++) {
    int n = trips[k], last[6] = {0}, index = -1;
#pragma omp target thread_limit(64) map(tofrom : host, last, index)
    {
      NOTE_HOST(host);
      int a = -1, b = -1, c = -1, d = -1, e = -1, f = -1, i = -1;
#pragma omp parallel num_threads(37)
      {
#pragma omp for lastprivate(a, i)
        for (i = 0; i < 3 * n; i += 3)
          a = 100 + i / 3;
#pragma omp for schedule(static) lastprivate(b)
        for (int j = 0; j < n; j++)
          b = 200 + j;
#pragma omp for schedule(static, 4) lastprivate(c)
        for (int j = 0; j < n; j++)
          c = 300 + j;
#pragma omp for schedule(monotonic : dynamic, 3) lastprivate(d)
        for (int j = 0; j < n; j++)
          d = 400 + j;
#pragma omp for schedule(guided) lastprivate(e)
        for (int j = 0; j < n; j++)
          e = 500 + j;
#pragma omp sections lastprivate(f)
        {
          f = -2;
#pragma omp section
          f = 600 + n - 1;
        }
      }
      last[0] = a, last[1] = b, last[2] = c;
      last[3] = d, last[4] = e, last[5] = f;
      index = i;
    }
    for (int j = 0; j < 6; j++)
      expect("worksharing", k * 10 + j, 100 * (j + 1) + n - 1, last[j]);
    expect("loop variable", k, 3 * n, index);

    long long across = -1;
#pragma omp target teams distribute num_teams(6) thread_limit(1) \
    dist_schedule(static, 2) lastprivate(across) map(tofrom : host, across)
    for (int j = 0; j < n; j++) {
      NOTE_HOST(host);
      across = (1LL << 40) + j;
    }
    expect("distribute", k, (1LL << 40) + n - 1, across);
  }
  return finish(host);
}
