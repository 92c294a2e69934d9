// VENDOR: amd
// CASE: -DINSIDE=++*count;
// GAINS: @__devicertl_is_first_lane(
// CASE: -DINSIDE=_Pragma(BARRIER)
// KEEPS:
// CASE: -DINSIDE=if(*count)continue;
// KEEPS:
#include <omp.h>
#define BARRIER "omp barrier"

void run(omp_lock_t *locks, int *count) {
#pragma omp target parallel num_threads(4) map(locks[:4], count[:1])
  for (int round = 0; round < 2; round++) {
    omp_set_lock(&locks[omp_get_thread_num()]);
    INSIDE
    omp_unset_lock(&locks[omp_get_thread_num()]);
  }
}
