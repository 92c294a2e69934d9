// The last pass of a stream compaction: the kept keys move, in their order, given each chunk's start.
// OPENMP: none
#include "chunks.h"

void compact_words(const unsigned *keys, long n, unsigned limit, const unsigned *starts, long chunks, unsigned *kept, long);

long run(long n) {
  long chunks = chunks_of(n), count = 0;
  unsigned *keys = keys_of(n), *starts = INPUT(unsigned, chunks), *kept = OUTPUT(unsigned, n), limit = 1u << 31;
  for (long i = 0; i < n; i++) {
    if (i % CHUNK == 0)
      starts[i / CHUNK] = count;
    keys[i] = __builtin_rotateright32(keys[i], 8);
    count += keys[i] < limit;
  }
  RUN(compact_words, keys, n, limit, starts, chunks, kept, n);
  for (long i = 0, next = 0; i < n; i++)
    if (keys[i] < limit)
      expect(kept[next++], keys[i], i);
  return 4 * (n + count);
}
