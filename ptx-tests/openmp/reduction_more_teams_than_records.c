// A teams reduction with just under, exactly and just over 1024 teams, then a
// small one: records that are reused, within or between launches, must be clean.
#include "check.h"

int main(void) {
  static const int requests[] = {1023, 1024, 1061, 2};
  int host = 0;
  for (int k = 0; k < 4; k++) {
    int asked = requests[k], teams = 0;
    long long sum = 7;
#pragma omp target teams distribute parallel for num_teams(asked) \
    thread_limit(1) reduction(+ : sum) map(tofrom : teams, host)
    for (int i = 0; i < asked; i++) {
      NOTE_HOST(host);
      if (i == 0)
        teams = omp_get_num_teams();
      sum += (long long)(i + 1) * (i + 1);
    }
    long long n = asked;
    expect_range("teams", k, 1, asked, teams);
    expect("sum of squares", k, 7 + n * (n + 1) * (2 * n + 1) / 6, sum);
  }
  return finish(host);
}
