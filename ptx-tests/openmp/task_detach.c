// A detached task is complete only once its event is fulfilled: by its own body,
// by its creator later on, or by another thread.
// PLAIN-ENV: LIBOMPTARGET_STACK_SIZE=4096
#include "device_check.h"
#include "launch.h"

typedef struct {
  omp_event_handle_t event;
  int published, fulfilled, value;
} Mailbox;

#pragma omp begin declare target
__attribute__((noinline)) static void by_its_own_thread(void) {
  omp_event_handle_t event = 0;
  int x = 0, fulfilled = 0, second = 0, third = 0;
#pragma omp task detach(event) shared(x)
  {
    x = 1;
    omp_fulfill_event(event);
  }
#pragma omp taskwait
  EQUAL(1, x);

#pragma omp task detach(event) shared(x) depend(out : x)
  x = 2;
#pragma omp task shared(x, fulfilled, second) depend(in : x) depend(out : second)
  second = x + 10 * peek(&fulfilled);
#pragma omp task shared(second, third) depend(in : second)
  third = second + 100;
  fetch_add(&fulfilled, 1);
  omp_fulfill_event(event);
#pragma omp taskwait
  EQUAL(112, third);

  /* A sibling that does not depend on it must not be held back. */
#pragma omp task detach(event) shared(x) depend(out : x)
  x = 3;
#pragma omp task depend(out : second)
  omp_fulfill_event(event);
#pragma omp taskwait
  EQUAL(3, x);
}

static void publish(Mailbox *box, omp_event_handle_t event) {
  box->event = event;
#pragma omp atomic write release
  box->published = 1;
}

static void fulfil_late(Mailbox *box) {
  for (int published = 0; !published;) {
#pragma omp atomic read acquire
    published = box->published;
  }
  dawdle(200);
  box->value = 42;
  omp_fulfill_event(box->event);
  fetch_add(&box->fulfilled, 1);
}

static void by_another_thread(Mailbox boxes[5]) {
  int me = omp_get_thread_num(), last = omp_get_num_threads() - 1;
  omp_event_handle_t event = 0;
  CHECK(last > 0);
  if (me == 0) {
#pragma omp task detach(event)
    publish(&boxes[0], event);
#pragma omp taskwait
    EQUAL(42, boxes[0].value);

#pragma omp taskgroup
    {
#pragma omp task
      {
        omp_event_handle_t inner = 0;
#pragma omp task detach(inner)
        publish(&boxes[1], inner);
      }
    }
    EQUAL(42, boxes[1].value);

#pragma omp task detach(event) depend(out : boxes[2])
    publish(&boxes[2], event);
#pragma omp task depend(in : boxes[2])
    EQUAL(42, boxes[2].value);
#pragma omp taskwait

    /* This one is complete before the wait begins. */
#pragma omp task detach(event)
    publish(&boxes[3], event);
    while (!peek(&boxes[3].fulfilled))
      ;
#pragma omp taskwait
    EQUAL(42, boxes[3].value);

#pragma omp task detach(event)
    publish(&boxes[4], event);
  } else if (me == last) {
    for (int k = 0; k < 5; k++)
      fulfil_late(&boxes[k]);
  }
#pragma omp barrier
  EQUAL(42, boxes[4].value);
}
#pragma omp end declare target

int main(void) {
  FOR_BOTH_MODES(mode) {
    Mailbox boxes[5] = {{0}};
    LAUNCH(mode, 1, 66, {
      by_its_own_thread();
      by_another_thread(boxes);
    });
  }
#pragma omp target
  by_its_own_thread();
  return FINISH();
}
