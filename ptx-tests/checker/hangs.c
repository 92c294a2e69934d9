// Kernels that would never end. Each is reported with the checker and without it.
// FLAGS: -fopenmp-extensions
// BUILDS: O2-g
#include "twins.h"

// RUN: warps_at_different_barriers faulty
// STOPS: deadlock
// STOPS: barrier 1
// STOPS: barrier 2
// RUN: warps_at_different_barriers fixed
SCENARIO(warps_at_different_barriers) {
  int out = 0;
  KERNEL(1, 64, map(out)) {
    PTX("barrier.sync %0, 64;", , "r"(fixed ? 1 : 1 + THREAD / 32));
    FETCH_ADD("relaxed.gpu", &out, 1);
  }
  EXPECT(out == 64);
}

// RUN: barrier_counts_a_warp_that_waits_elsewhere faulty
// STOPS: deadlock
// RUN: barrier_counts_a_warp_that_waits_elsewhere fixed
SCENARIO(barrier_counts_a_warp_that_waits_elsewhere) {
  int out = 0;
  KERNEL(1, 96, map(out)) {
    if (THREAD < 64)
      PTX("barrier.sync 1, %0;", , "r"(fixed ? 64 : 96));
    STATEMENT("barrier.sync 0;");
    FETCH_ADD("relaxed.gpu", &out, 1);
  }
  EXPECT(out == 96);
}

// RUN: flag_that_nobody_sets faulty
// STOPS: livelock
// RUN: flag_that_nobody_sets fixed
SCENARIO(flag_that_nobody_sets) {
  int flag = 0;
  KERNEL(1, 64, map(flag)) {
    if (THREAD == (fixed ? 63 : 64))
      STORE("release.gpu", &flag, 1);
    while (!LOAD("acquire.gpu", &flag)) {}
  }
  EXPECT(flag == 1);
}

// RUN: flag_set_behind_a_barrier faulty
// STOPS: livelock
// RUN: flag_set_behind_a_barrier fixed
SCENARIO(flag_set_behind_a_barrier) {
  int flag = 0;
  KERNEL(1, 2, map(flag)) {
    if (THREAD == 0)
      while (!LOAD("acquire.gpu", &flag))
        STATEMENT("nanosleep.u32 20;");
    else if (fixed)
      STORE("release.gpu", &flag, 1);
    STATEMENT("barrier.sync 0;");
    STORE("release.gpu", &flag, 2);
  }
  EXPECT(flag == 2);
}

// RUN: lock_that_is_never_released faulty
// STOPS: livelock
// RUN: lock_that_is_never_released fixed
SCENARIO(lock_that_is_never_released) {
  int lock = 0, sum = 0;
  KERNEL(2, 2, map(lock, sum)) {
    while (VALUE("atom.acquire.gpu.exch.b32 %0, [%1], 1;", "l"(&lock))) {}
    sum++;
    if (fixed)
      STORE("release.gpu", &lock, 0);
  }
  EXPECT(sum == 4);
}

// The first block waits for the last, which cannot start while the others fill the device.
// RUN: wait_for_a_block_that_has_not_started faulty
// STOPS: livelock
// RUN: wait_for_a_block_that_has_not_started fixed
SCENARIO(wait_for_a_block_that_has_not_started) {
  enum { BLOCKS = 20000 };
  int arrived = 0;
  KERNEL(BLOCKS, 1, map(arrived)) {
    FETCH_ADD("relaxed.gpu", &arrived, 1);
    while (!fixed && LOAD("relaxed.gpu", &arrived) < BLOCKS) {}
  }
  EXPECT(arrived == BLOCKS);
}

// The twin counts for long in a register, with no effect on memory, and that is not a spin.
// RUN: loop_that_skips_its_end faulty
// STOPS: livelock
// RUN: loop_that_skips_its_end fixed
SCENARIO(loop_that_skips_its_end) {
  int out = 0;
  KERNEL(1, 1, map(out)) {
    int i = 0;
    while (i < 3000000)
      PTX("add.u32 %0, %0, %1;", "+r"(i), "r"(fixed));
    out = i;
  }
  EXPECT(out == 3000000);
}
