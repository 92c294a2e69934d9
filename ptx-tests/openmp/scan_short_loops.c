// `scan` is right in loops of any length from 0 up, and an empty loop leaves its variable alone.
// COMPILER: cc
#include "check.h"

enum { LONGEST = 9 };

typedef struct {
  long sum, count;
} Tally;
#pragma omp declare reduction(+ : Tally : omp_out.sum += omp_in.sum, omp_out.count += omp_in.count)                  \
    initializer(omp_priv = {0})

int main(void) {
  int on_host = 0;
  for (int n = 0; n <= LONGEST; n++) {
    int inclusive[LONGEST], exclusive[LONGEST], total = n ? 0 : 7;
    Tally tally = {n ? 0 : 7, 0};
#pragma omp target map(inclusive, total)
#pragma omp parallel for reduction(inscan, + : total)
    for (int i = 0; i < n; i++) {
      total += i + 1;
#pragma omp scan inclusive(total)
      inclusive[i] = total;
    }
#pragma omp target map(exclusive, tally, on_host)
    {
      NOTE_HOST(on_host);
#pragma omp parallel for reduction(inscan, + : tally)
      for (int i = 0; i < n; i++) {
        exclusive[i] = tally.sum;
#pragma omp scan exclusive(tally)
        tally.sum += i + 1;
      }
    }
    for (int i = 0; i < n; i++) {
      expect("inclusive", n, (i + 1) * (i + 2) / 2, inclusive[i]);
      expect("exclusive", n, i * (i + 1) / 2, exclusive[i]);
    }
    expect("total", n, n ? n * (n + 1) / 2 : 7, total);
    expect("tally", n, n ? n * (n + 1) / 2 : 7, tally.sum);
  }
  return finish(on_host);
}
