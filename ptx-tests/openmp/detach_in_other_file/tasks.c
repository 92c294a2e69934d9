#include <omp.h>

#pragma omp begin declare target
/* Thread 0 leaves a task that only it can run, and the last thread makes that ready. */
void create_or_fulfil(omp_event_handle_t *published, int *x) {
  omp_event_handle_t event = 0;
  if (omp_get_thread_num() == 0) {
    void *in_stack = (char[1]){0};
#pragma omp task detach(event) depend(out : x[0])
    *x = 1;
#pragma omp task depend(inout : x[0])
    *x += in_stack != 0;
#pragma omp atomic write release
    *published = event;
  } else if (omp_get_thread_num() == omp_get_num_threads() - 1) {
    while (!event) {
#pragma omp atomic read acquire
      event = *published;
    }
    omp_fulfill_event(event);
  }
}
#pragma omp end declare target
