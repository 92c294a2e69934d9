// Reductions over a whole array larger than a warp's transfer slot and over a
// section in the middle of another; elements outside the section stay as set.
#include "check.h"

#define N 300
#define BINS 37

int main(void) {
  int host = 0, bins[BINS], want_bins[BINS];
  double part[9], want_part[9];
  for (int b = 0; b < BINS; b++)
    bins[b] = want_bins[b] = 100 * b;
  for (int b = 0; b < 9; b++)
    part[b] = want_part[b] = -b;
  for (int i = 0; i < N; i++) {
    want_bins[(i * 7) % BINS] += i;
    want_part[2 + i % 5] += i;
  }

#pragma omp target teams distribute parallel for num_teams(3) thread_limit(40) \
    reduction(+ : bins) map(tofrom : bins, host)
  for (int i = 0; i < N; i++) {
    NOTE_HOST(host);
    bins[(i * 7) % BINS] += i;
  }

#pragma omp target teams distribute parallel for num_teams(2) thread_limit(64) \
    reduction(+ : part[2 : 5]) map(tofrom : part, host)
  for (int i = 0; i < N; i++) {
    NOTE_HOST(host);
    part[2 + i % 5] += i;
  }

  for (int b = 0; b < BINS; b++)
    expect("whole array", b, want_bins[b], bins[b]);
  for (int b = 0; b < 9; b++)
    expect("section", b, (long long)want_part[b], (long long)part[b]);
  return finish(host);
}
