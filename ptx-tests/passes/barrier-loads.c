// VENDOR: amd
// CASE: -DTHEN=_Pragma(BARRIER)
// GAINS: "~{memory}"
// CASE: -DTHEN=
// KEEPS:
#include <omp.h>
#define BARRIER "omp barrier"

void run(int *cells) {
#pragma omp target parallel num_threads(128) map(cells[:128])
  {
    int first = cells[0];
    THEN
    cells[omp_get_thread_num()] = first + 1;
  }
}
