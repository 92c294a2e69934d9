// What must stop a kernel does so with a message that names the cause, from
// serial code with workers waiting and from one thread of many.
// RUN:
// PRINTS: only a warning
// RUN: assert
// STOPS: omp_get_thread_num() != culprit
// STOPS: stops.c:
// RUN: serial-assert
// STOPS: omp_get_thread_num() != culprit
// RUN: abort
// STOPS: abort
// RUN: error
// STOPS: a fatal message with %s in it
// RUN: bare-error
// STOPS: devicertl:
// RUN: interop
// STOPS: interop
// RUN: static-schedule
// STOPS: devicertl: unknown schedule
// RUN: dynamic-schedule
// STOPS: devicertl: unknown schedule
#include "device_check.h"
#include "launch.h"
#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum Cause { NONE, ASSERT, SERIAL_ASSERT, ABORT, ERROR, BARE_ERROR, INTEROP,
             STATIC_SCHEDULE, DYNAMIC_SCHEDULE };
static const char *const names[] = {
    "",           "assert",  "serial-assert",   "abort",           "error",
    "bare-error", "interop", "static-schedule", "dynamic-schedule"};

#pragma omp begin declare target
void __kmpc_for_static_init_4(void *, int, int, int *, int *, int *, int *, int, int);
void __kmpc_dispatch_init_4(void *, int, int, int, int, int, int);
int __kmpc_dispatch_next_4(void *, int, int *, int *, int *, int *);

static void provoke(enum Cause cause, int culprit) {
  int last = 0, lower = 0, upper = 9, stride = 1, unknown = 20;
  if (cause == ASSERT || cause == SERIAL_ASSERT)
    assert(omp_get_thread_num() != culprit);
  if (cause == STATIC_SCHEDULE)
    __kmpc_for_static_init_4(0, 0, unknown, &last, &lower, &upper, &stride, 1, 1);
  if (cause == DYNAMIC_SCHEDULE) {
    __kmpc_dispatch_init_4(0, 0, unknown, lower, upper, 1, 1);
    __kmpc_dispatch_next_4(0, 0, &last, &lower, &upper, &stride);
  }
  if (omp_get_thread_num() != culprit)
    return;
#pragma omp error at(execution) severity(warning) message("only a warning")
  if (cause == ABORT)
    abort();
  if (cause == ERROR) {
#pragma omp error at(execution) severity(fatal) message("a fatal message with %s in it")
  }
  if (cause == BARE_ERROR) {
#pragma omp error at(execution)
  }
  if (cause == INTEROP) {
    omp_interop_t object = omp_interop_none;
#pragma omp interop init(targetsync : object)
#pragma omp interop use(object)
#pragma omp interop destroy(object)
  }
}
#pragma omp end declare target

int main(int argc, char **argv) {
  enum Cause cause = NONE;
  for (int k = 0; argc > 1 && k < COUNT(names); k++)
    cause = strcmp(argv[1], names[k]) ? cause : k;
#pragma omp target teams num_teams(2)
  {
    if (cause == SERIAL_ASSERT)
      provoke(cause, 0);
#pragma omp parallel num_threads(40)
    {
      provoke(cause, 33);
#pragma omp barrier
      EQUAL(NONE, cause);
    }
  }
  return FINISH();
}
