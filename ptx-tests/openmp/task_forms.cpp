// Untied, final, undeferred and recursive tasks, and private copies that are
// large, over-aligned or have destructors.
// PLAIN-ENV: LIBOMPTARGET_STACK_SIZE=65536
#include "device_check.h"
#include "launch.h"
#include <stdint.h>

enum { THREADS = 34 };

#pragma omp begin declare target
struct Tracked {
  int *alive, value;
  Tracked(int *alive, int value) : alive(alive), value(value) {
    fetch_add(alive, 1);
  }
  Tracked(const Tracked &other) : Tracked(other.alive, other.value) {}
  ~Tracked() { fetch_add(alive, -1); }
};

static void private_copies(int me) {
  int alive = 0, seen = 0;
  {
    Tracked tracked(&alive, me);
#pragma omp task firstprivate(tracked) shared(seen) priority(3) mergeable
    fetch_add(&seen, tracked.value + 1);
#pragma omp task firstprivate(tracked) shared(seen) if (me % 2)
    fetch_add(&seen, tracked.value + 1);
#pragma omp task firstprivate(tracked) shared(seen) untied
    {
#pragma omp taskyield
      fetch_add(&seen, tracked.value + 1);
    }
  }
#pragma omp taskwait
  EQUAL(3 * (me + 1), seen);
  EQUAL(0, alive);

  alignas(256) double aligned[2] = {1, double(me)};
  char large[3000];
  large[0] = 5, large[2999] = me;
#pragma omp task firstprivate(aligned)
  {
    volatile uintptr_t address = uintptr_t(aligned);
    EQUAL(0, address % 256);
    EQUAL(me, aligned[1]);
  }
#pragma omp task firstprivate(large)
  EQUAL(5 + me, large[0] + large[2999]);
  large[2999] = aligned[1] = -1;
#pragma omp taskwait
}

/* An untied task is entered anew after each scheduling point. Only the variables
   of its clauses survive that. */
static void untied(int me) {
  int step, steps = 0, children = 0;
#pragma omp task untied private(step) shared(steps, children)
  {
    for (step = 0; step < 200; step++) {
      steps++;
#pragma omp taskyield
    }
#pragma omp task untied shared(children)
    {
      children += me;
#pragma omp taskyield
      children += 1;
    }
#pragma omp taskwait
    steps += children;
  }
#pragma omp taskwait
  EQUAL(201 + me, steps);
#pragma omp task untied if (0) shared(steps)
  {
    steps = 1;
#pragma omp taskyield
    steps++;
  }
  EQUAL(2, steps);
}

static int fibonacci(int n) {
  if (n < 2)
    return n;
  int a, b;
#pragma omp task shared(a) final(n < 4)
  a = fibonacci(n - 1);
#pragma omp task shared(b) if (n % 2)
  b = fibonacci(n - 2);
#pragma omp taskwait
  return a + b;
}

__attribute__((noinline)) static int task_kind() {
  return 2 * !!omp_in_explicit_task() + !!omp_in_final();
}

static void queries(int me) {
  EQUAL(0, task_kind());
#pragma omp task final(me % 2)
  {
    EQUAL(2 + me % 2, task_kind());
#pragma omp task if (0)
    EQUAL(2 + me % 2, task_kind());
#pragma omp task final(1) if (0)
    EQUAL(3, task_kind());
#pragma omp parallel num_threads(1)
    EQUAL(0, task_kind());
    EQUAL(2 + me % 2, task_kind());
  }
#pragma omp taskwait
  EQUAL(0, task_kind());
}

__attribute__((noinline)) static void every_form() {
  int me = omp_get_thread_num();
  private_copies(me);
  untied(me);
  queries(me);
  if (me % 16 == 0)
    EQUAL(21, fibonacci(8));
}
#pragma omp end declare target

int main() {
  FOR_BOTH_MODES(mode)
  LAUNCH(mode, 2, THREADS, every_form());
#pragma omp target
  {
    every_form();
    /* 12 MB of descriptors: the heap holds them only if each is released. */
    char payload[30000];
    int total = 0;
    for (int k = 0; k < 400; k++) {
#pragma omp task private(payload) shared(total) if (k % 2)
      {
        volatile char *bytes = payload;
        bytes[k] = 1;
        total += bytes[k];
      }
#pragma omp taskwait
    }
    EQUAL(400, total);
  }
  return FINISH();
}
