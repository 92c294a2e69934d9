// The region's end is in a file that detaches no task. With a copy of the runtime
// in each file it cannot wait for the deferred task, and the loss is reported.
// BUILDS: O2-g
// PLAIN-STOPS: a task that depends on a detached one was never run
// AT-UNLOAD:
// PLAIN-AMD-SKIP: all files have one runtime there, so the task is not lost
// RUN:
// RUN: in-one-warp
// AMD-SKIP: a lane spins until another lane of its wave goes on
#include "../launch.h"

#pragma omp begin declare target
void create_or_fulfil(omp_event_handle_t *event, int *x);
#pragma omp end declare target

int main(int count, char **arguments) {
  omp_event_handle_t event = 0;
  int x = 0;
#pragma omp target parallel num_threads(count > 1 ? 2 : 65) map(event, x)
  create_or_fulfil(&event, &x);
  return 0;
}
