// Parallel and worksharing reductions of varying width into a team's local
// variable, feeding a teams reduction; then two loops feeding the same item.
#include "check.h"

#define ROWS 8
#define COLS 110

int main(void) {
  int host = 0, width[ROWS] = {1, 2, 31, 32, 33, 64, 65, 90};
  long long row_sum[ROWS], grand = 5, want_grand = 5;
  int row_min[ROWS];
#pragma omp target teams distribute num_teams(3) thread_limit(96) \
    reduction(+ : grand) map(to : width) map(from : row_sum, row_min) \
    map(tofrom : host)
  for (int r = 0; r < ROWS; r++) {
    NOTE_HOST(host);
    long long sum = r;
    int low = 1 << 20;
#pragma omp parallel for num_threads(width[r]) reduction(+ : sum)
    for (int c = 0; c < COLS; c++)
      sum += (r + 1) * c;
#pragma omp parallel num_threads(width[ROWS - 1 - r])
    {
#pragma omp for reduction(min : low)
      for (int c = 0; c < COLS; c++)
        low = 500 + r - c < low ? 500 + r - c : low;
    }
    row_sum[r] = sum;
    row_min[r] = low;
    grand += sum;
  }
  for (int r = 0; r < ROWS; r++) {
    long long want = r + (r + 1) * (COLS * (COLS - 1) / 2);
    want_grand += want;
    expect("row sum", r, want, row_sum[r]);
    expect("row min", r, 500 + r - (COLS - 1), row_min[r]);
  }
  expect("sum of rows", 0, want_grand, grand);

  int both = 40;
#pragma omp target teams num_teams(2) thread_limit(64) reduction(+ : both) \
    map(tofrom : host)
  {
#pragma omp distribute parallel for num_threads(1) reduction(+ : both)
    for (int i = 0; i < 9; i++) {
      NOTE_HOST(host);
      both += 1000;
    }
#pragma omp distribute parallel for reduction(+ : both)
    for (int i = 0; i < 150; i++)
      both += 3;
  }
  expect("two loops", 0, 40 + 9000 + 450, both);
  return finish(host);
}
