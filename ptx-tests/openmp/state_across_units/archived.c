// ARCHIVE:
#include "units.h"

void share_loop(int *hits, int count) {
#pragma omp for schedule(dynamic, 2) nowait
  for (int i = 0; i < count; i++) {
#pragma omp atomic update
    hits[i] += 1;
  }
}

int sum_with_frame(int count) {
  int frame[8];
#pragma omp parallel for
  for (int i = 0; i < 8; i++)
    frame[i] = 1000 * i;
  int sum = sum_in_region(count, &frame[0]);
  return sum + frame[1] + frame[7];
}

void *allocate_for_team(int bytes) {
  return omp_calloc(bytes, 1, omp_pteam_mem_alloc);
}

int test_from_archive(omp_nest_lock_t *lock) { return omp_test_nest_lock(lock); }

long sum_in_own_kernel(int count) {
  long sum = 0;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(40) \
    reduction(+ : sum)
  for (int i = 0; i < count; i++)
    sum += describe_position() / 10000 * i * !omp_is_initial_device();
  return sum;
}
