// A stable pass of a radix sort by one byte, given where each chunk's keys with each digit start.
// OPENMP: none
#include "chunks.h"

void radix_pass_words(const unsigned *keys, long n, unsigned shift, const unsigned *starts, long, unsigned *sorted, long);

long run(long n) {
  enum { DIGITS = 256 };
  long chunks = chunks_of(n), counts = DIGITS * chunks, next[DIGITS];
  unsigned *keys = keys_of(n), *starts = INPUT(unsigned, counts), *sorted = OUTPUT(unsigned, n);
  for (long i = 0; i < n; i++)
    starts[keys[i] % DIGITS * chunks + i / CHUNK]++;
  for (long i = 0, sum = 0; i < counts; i++) {
    sum += starts[i];
    starts[i] = sum - starts[i];
  }
  for (int digit = 0; digit < DIGITS; digit++)
    next[digit] = starts[digit * chunks];
  RUN(radix_pass_words, keys, n, 0, starts, counts, sorted, n);
  for (long i = 0; i < n; i++)
    expect(sorted[next[keys[i] % DIGITS]++], keys[i], i);
  return 8 * n + 4 * counts;
}
