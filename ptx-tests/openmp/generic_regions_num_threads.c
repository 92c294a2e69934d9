// Successive parallel regions of different sizes between serial steps, under odd
// thread limits: each reported thread runs once, and each serial step once.
#include "check.h"

#define STEPS 8
#define MOST 100

#pragma omp declare target
/* Opaque to the optimizer, so that the kernel stays in generic mode. */
__attribute__((optnone, noinline)) static void serial_step(int *count) {
  ++*count;
}

__attribute__((noinline)) static void spread(int asked, int *size, int *marks,
                                             int value) {
#pragma omp parallel num_threads(asked)
  {
    int me = omp_get_thread_num();
    if (me == 0)
      *size = omp_get_num_threads();
#pragma omp atomic update
    marks[me < MOST ? me : MOST] += value;
  }
}
#pragma omp end declare target

int main(void) {
  static const int limits[] = {1, 31, 33, 70};
  int asked[STEPS] = {2, 64, 1, 33, MOST, 5, 32, 63}, host = 0;
  for (int k = 0; k < 4; k++) {
    int limit = limits[k], steps = 0, last = 0;
    int size[STEPS] = {0}, marks[STEPS][MOST + 1] = {{0}};
#pragma omp target teams num_teams(1) thread_limit(limit) map(to : asked) \
    map(tofrom : host, steps, last, size, marks)
    {
      for (int s = 0; s < STEPS; s++) {
        serial_step(&steps);
        spread(asked[s], &size[s], marks[s], steps);
      }
#pragma omp parallel
      {
        NOTE_HOST(host);
        if (omp_get_thread_num() == omp_get_num_threads() - 1)
          last = steps;
      }
    }
    expect("serial steps", k, STEPS, steps);
    expect("last region", k, STEPS, last);
    for (int s = 0; s < STEPS; s++) {
      int id = k * STEPS + s;
      expect_range("threads", id, 1, asked[s] < limit ? asked[s] : limit,
                   size[s]);
      for (int me = 0; me <= MOST; me++)
        expect("mark", id * 1000 + me, me < size[s] ? s + 1 : 0, marks[s][me]);
    }
  }
  return finish(host);
}
