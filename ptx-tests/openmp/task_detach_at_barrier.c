// A barrier and the end of a region wait for a detached task, and for a task
// behind it that only its creator can run.
// RUN:
// RUN: in-one-warp
// AMD-SKIP: a lane spins until another lane of its wave goes on
#include "device_check.h"
#include "launch.h"

typedef struct {
  omp_event_handle_t event;
  int published, x;
} Mailbox;

#pragma omp begin declare target
static omp_event_handle_t detach(Mailbox *box) {
  omp_event_handle_t event = 0;
#pragma omp task detach(event) depend(out : box->x)
  box->x = 1;
  return event;
}

static void publish(Mailbox *box, omp_event_handle_t event) {
  box->event = event;
#pragma omp atomic write release
  box->published = 1;
}

/* Leaves two tasks incomplete. The second reads the caller's stack. */
static void create(Mailbox *box, int *step) {
  omp_event_handle_t event = detach(box);
#pragma omp task depend(inout : box->x)
  box->x += *step;
  publish(box, event);
}

static void create_and_leave(Mailbox *box) {
  omp_event_handle_t event = detach(box);
  void *in_stack = (char[1]){0};
#pragma omp task depend(inout : box->x)
  box->x += in_stack ? 30 : 0;
  publish(box, event);
}

static void fulfil(Mailbox *box) {
  for (int published = 0; !published;) {
#pragma omp atomic read acquire
    published = box->published;
  }
  dawdle(100);
  omp_fulfill_event(box->event);
}

static void create_or_fulfil(Mailbox *box, int *step) {
  if (omp_get_thread_num() == 0)
    create(box, step);
  if (omp_get_thread_num() == omp_get_num_threads() - 1)
    fulfil(box);
}

static void at_barriers(Mailbox boxes[2]) {
  int step = 10, copied = 0;
  create_or_fulfil(&boxes[0], &step);
#pragma omp barrier
  EQUAL(11, boxes[0].x);
  create_or_fulfil(&boxes[1], &step);
#pragma omp single copyprivate(copied)
  copied = 5;
  EQUAL(16, boxes[1].x + copied);
}

/* The creator never waits for its tasks, but only yields. */
static void at_taskyield(Mailbox *box) {
  int step = 20, seen = 0;
  create_or_fulfil(box, &step);
  if (omp_get_thread_num() == 0) {
#pragma omp task depend(in : box->x) shared(seen)
    fetch_add(&seen, box->x);
    while (!peek(&seen)) {
#pragma omp taskyield
    }
    EQUAL(21, seen);
  }
#pragma omp barrier
}
#pragma omp end declare target

int main(int count, char **arguments) {
  /* The first thread creates, and the last fulfils. */
  int threads = count > 1 ? 2 : 65;
  FOR_BOTH_MODES(mode) {
    Mailbox boxes[3] = {{0}};
    LAUNCH(mode, 1, 66, {
      at_barriers(boxes);
      at_taskyield(&boxes[2]);
    });
  }

  /* The creator's stack is gone by the end of a region or kernel. A pointer that
     is never followed still keeps other threads from running the task. */
  FOR_BOTH_MODES(mode) {
    Mailbox box = {0};
    LAUNCH(mode, 1, threads, {
      if (omp_get_thread_num() == 0)
        create_and_leave(&box);
      else if (omp_get_thread_num() == threads - 1)
        fulfil(&box);
    });
    expect("at the end of a region", mode, 31, box.x);
  }
  Mailbox box = {0};
#pragma omp target
  {
    create_and_leave(&box);
#pragma omp parallel num_threads(threads)
    if (omp_get_thread_num() == omp_get_num_threads() - 1)
      fulfil(&box);
  }
  expect("at the end of a kernel", 0, 31, box.x);
  return FINISH();
}
