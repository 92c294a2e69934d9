// Explicit tasks on the device: captured values, dependences, taskwait,
// taskgroup, undeferred and final tasks, and completion at the region's end.
// PLAIN-ENV: LIBOMPTARGET_STACK_SIZE=4096
#include "check.h"

#define LIMIT 34

typedef struct {
  int word[9];
} Payload;

/* Nothing else in these kernels opens a region, and OpenMPOpt does not look into such tasks. */
static void regions_in_tasks(void) {
  int cells[3][40] = {0};
#pragma omp target map(cells)
#pragma omp taskloop shared(cells)
  for (int row = 0; row < 2; row++)
#pragma omp parallel for
    for (int i = 0; i < 40; i++)
      cells[row][i] += i;
#pragma omp target map(cells)
#pragma omp task shared(cells) depend(out : cells)
#pragma omp parallel for
  for (int i = 0; i < 40; i++)
    cells[2][i] += i;
  for (int row = 0; row < 3; row++)
    expect("a region in a task", row, 39 + 7, cells[row][39] + cells[row][7]);
}

int main(void) {
  regions_in_tasks();
  int host = 0, size = 0, serial = 0, chain = 1, chain_seen = 0;
  int grouped = 0, grouped_seen = 0, in_final = -1, out_of_final = -1;
  int waited[LIMIT] = {0}, at_end[LIMIT] = {0};
#pragma omp target thread_limit(64)                                       \
    map(tofrom : host, size, serial, chain, chain_seen, grouped,          \
            grouped_seen, in_final, out_of_final, waited, at_end)
  {
    NOTE_HOST(host);
#pragma omp task shared(serial)
    serial = 5;
#pragma omp taskwait
    serial *= 3;
#pragma omp parallel num_threads(LIMIT)
    {
      int me = omp_get_thread_num(), result = 0;
      Payload p;
      for (int w = 0; w < 9; w++)
        p.word[w] = me * w;
#pragma omp task firstprivate(p) shared(result)
      result = p.word[1] + p.word[8]++;
      p.word[1] = -1;
#pragma omp taskwait
      waited[me] = result + p.word[8];
#pragma omp single
      {
        size = omp_get_num_threads();
        for (int step = 1; step <= 4; step++) {
#pragma omp task depend(inout : chain) affinity(chain)
          chain = chain * 10 + step;
        }
#pragma omp task depend(in : chain) if (0)
        chain_seen = chain;
#pragma omp taskgroup
        {
#pragma omp task final(1)
          {
#pragma omp task
            {
              in_final = omp_in_final() != 0;
              grouped = 9;
            }
          }
        }
        grouped_seen = grouped;
        out_of_final = omp_in_final() != 0;
      }
#pragma omp task
      at_end[me] += me + 1;
    }
  }
  expect("task outside a parallel region", 0, 15, serial);
  expect_range("threads", 0, 1, LIMIT, size);
  for (int me = 0; me < size && me < LIMIT; me++) {
    expect("after taskwait", me, 17 * me, waited[me]);
    expect("after the region", me, me + 1, at_end[me]);
  }
  expect("dependence chain", 0, 11234, chain_seen);
  expect("after taskgroup", 0, 9, grouped_seen);
  expect("inside a final task", 0, 1, in_final);
  expect("outside a final task", 0, 0, out_of_final);
  return finish(host);
}
