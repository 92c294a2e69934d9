// Kernels that OpenMPOpt can make SPMD, for the tests that keep it from
// finishing. Serial code must run once, and regions must see what it wrote.
#include "launch.h"

enum { TEAMS = 3, ROWS = 7, COLUMNS = 50 };

int main(void) {
  int host = 0, visits[ROWS] = {0}, sums[ROWS] = {0}, alone = 0, locked = 0;
#pragma omp target teams distribute num_teams(TEAMS) map(host, visits, sums)
  for (int row = 0; row < ROWS; row++) {
    NOTE_HOST(host);
    int scale = row + 1, sum = 0;
    fetch_add(&visits[row], 1);
#pragma omp parallel for reduction(+ : sum)
    for (int column = 0; column < COLUMNS; column++)
      sum += scale * column;
    sums[row] += sum;
  }
#pragma omp target teams num_teams(TEAMS) map(alone)
  fetch_add(&alone, 1);
#pragma omp target map(locked)
#pragma omp critical
  locked++;

  for (int row = 0; row < ROWS; row++) {
    expect("visits", row, 1, visits[row]);
    expect("sum", row, (row + 1) * COLUMNS * (COLUMNS - 1) / 2, sums[row]);
  }
  expect("runs of code without a region", 0, TEAMS, alone);
  expect("runs of critical in serial code", 0, 1, locked);
  return finish(host);
}
