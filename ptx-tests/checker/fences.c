// Handing data from team to team. Each faulty run computes the right sum on the simulator, so only
// the memory model shows the fault.
// FLAGS: -fopenmp-extensions
// BUILDS: O2-g
#include "twins.h"

enum { BLOCKS = 4 };

// Each block writes a part and takes a ticket, and the block with the last ticket adds up the
// parts. The threads run `publish`, which must leave thread 0's ticket in `ticket`.
#define LAST_BLOCK_ADDS(writer, publish)                                       \
  int parts[BLOCKS] = {0}, counter = 0, sum = 0;                               \
  KERNEL(BLOCKS, 64, map(parts, counter, sum)) {                               \
    int t = THREAD, ticket = 0;                                                \
    if (t == writer)                                                           \
      parts[BLOCK] = BLOCK + 1;                                                \
    publish;                                                                   \
    if (ticket == BLOCKS - 1)                                                  \
      sum = parts[0] + parts[1] + parts[2] + parts[3];                         \
  }                                                                            \
  EXPECT(sum == 10)

#define TAKE_TICKET(how) ticket = FETCH_ADD(how, &counter, 1)

// RUN: missing_release_fence faulty
// REPORTS: data race
// RUN: missing_release_fence fixed
SCENARIO(missing_release_fence) {
  LAST_BLOCK_ADDS(0, if (t == 0) {
    if (fixed)
      FENCE("gpu");
    TAKE_TICKET("relaxed.gpu");
    FENCE("gpu");
  });
}

// RUN: missing_acquire_fence faulty
// REPORTS: data race
// RUN: missing_acquire_fence fixed
SCENARIO(missing_acquire_fence) {
  LAST_BLOCK_ADDS(0, if (t == 0) {
    FENCE("gpu");
    TAKE_TICKET("relaxed.gpu");
    if (fixed)
      FENCE("gpu");
  });
}

// RUN: narrow_release_fence faulty
// REPORTS: data race
// RUN: narrow_release_fence fixed
SCENARIO(narrow_release_fence) {
  LAST_BLOCK_ADDS(0, if (t == 0) {
    if (fixed)
      STATEMENT("membar.gl;");
    else
      STATEMENT("membar.cta;");
    TAKE_TICKET("relaxed.gpu");
    FENCE("gpu");
  });
}

// RUN: narrow_acquire_fence faulty
// REPORTS: data race
// RUN: narrow_acquire_fence fixed
SCENARIO(narrow_acquire_fence) {
  LAST_BLOCK_ADDS(0, if (t == 0) {
    FENCE("gpu");
    TAKE_TICKET("relaxed.gpu");
    if (fixed)
      FENCE("sys");
    else
      FENCE("cta");
  });
}

// RUN: release_without_acquire faulty
// REPORTS: data race
// RUN: release_without_acquire fixed
SCENARIO(release_without_acquire) {
  LAST_BLOCK_ADDS(0, if (t == 0) {
    if (fixed)
      TAKE_TICKET("acq_rel.gpu");
    else
      TAKE_TICKET("release.gpu");
  });
}

// RUN: acquire_without_release faulty
// REPORTS: data race
// RUN: acquire_without_release fixed
SCENARIO(acquire_without_release) {
  LAST_BLOCK_ADDS(0, if (t == 0) {
    if (fixed)
      FENCE("gpu");
    TAKE_TICKET("acquire.gpu");
  });
}

// A release also covers what another thread wrote, if a barrier stands between them.
// RUN: writer_not_ordered_before_the_release faulty
// REPORTS: data race
// RUN: writer_not_ordered_before_the_release fixed
SCENARIO(writer_not_ordered_before_the_release) {
  LAST_BLOCK_ADDS(40, {
    if (fixed)
      BARRIER();
    if (t == 0)
      TAKE_TICKET("acq_rel.gpu");
  });
}

// The writer's own fence does nothing for an atomic by another thread.
// RUN: fence_in_the_wrong_thread faulty
// REPORTS: data race
// RUN: fence_in_the_wrong_thread fixed
SCENARIO(fence_in_the_wrong_thread) {
  LAST_BLOCK_ADDS(40, {
    BARRIER();
    if (t == (fixed ? 0 : 40))
      FENCE("gpu");
    if (t == 0)
      TAKE_TICKET("acquire.gpu");
  });
}

// Inside one block the narrow scope is enough, but a fence is still needed.
// RUN: flag_within_a_block faulty
// REPORTS: data race
// RUN: flag_within_a_block fixed
SCENARIO(flag_within_a_block) {
  int data = 0, flag = 0, seen = 0;
  KERNEL(1, 64, map(data, flag, seen)) {
    if (THREAD == 32) {
      data = 7;
      if (fixed)
        FENCE("cta");
      STORE("relaxed.cta", &flag, 1);
    } else if (THREAD == 0) {
      while (!LOAD("acquire.cta", &flag)) {}
      seen = data;
    }
  }
  EXPECT(seen == 7);
}

// RUN: lock_of_block_scope faulty
// REPORTS: data race
// RUN: lock_of_block_scope fixed
SCENARIO(lock_of_block_scope) {
  int lock = 0, sum = 0;
  KERNEL(BLOCKS, 2, map(lock, sum)) {
    while (VALUE("atom.relaxed.gpu.cas.b32 %0, [%1], 0, 1;", "l"(&lock))) {}
    FENCE("gpu");
    sum++;
    if (fixed)
      FENCE("gpu");
    else
      FENCE("cta");
    STORE("relaxed.gpu", &lock, 0);
  }
  EXPECT(sum == 2 * BLOCKS);
}
