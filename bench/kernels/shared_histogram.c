// A histogram of bytes, which each block counts in shared memory first.
// OPENMP: none
#include "harness.h"

void shared_histogram(const unsigned char *bytes, long n, unsigned *bins);

long run(long n) {
  enum { BINS = 256 };
  launch.threads = BINS;
  launch.teams = (launch.teams + 1) / 2;
  unsigned char *bytes = INPUT(unsigned char, n);
  unsigned *bins = TOTALS(unsigned, BINS), wanted[BINS] = {0};
  for (long i = 0; i < n; i++)
    wanted[bytes[i] = 16 * noise(i) + noise(n + i)]++;
  RUN(shared_histogram, bytes, n, bins);
  for (int bin = 0; bin < BINS; bin++)
    expect(bins[bin], wanted[bin], bin);
  return n;
}
