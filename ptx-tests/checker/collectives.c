// Barriers, shuffles and votes that their threads do not reach together, and values from nowhere.
// FLAGS: -fopenmp-extensions
// BUILDS: O2-g
#include "twins.h"

// The comments keep the compiler from merging the two arms.
// RUN: aligned_barrier_in_both_arms faulty
// REPORTS: barrier divergence
// RUN: aligned_barrier_in_both_arms fixed
SCENARIO(aligned_barrier_in_both_arms) {
  int out[32];
  KERNEL(1, 32, map(from : out)) {
    int t = THREAD;
    tile[t] = t;
    if (fixed && t < 16)
      STATEMENT("barrier.sync 0; // low");
    else if (fixed)
      STATEMENT("barrier.sync 0; // high");
    else if (t < 16)
      STATEMENT("barrier.sync.aligned 0; // low");
    else
      STATEMENT("barrier.sync.aligned 0; // high");
    out[t] = tile[t ^ 16];
  }
  EXPECT(out[1] == 17);
}

// RUN: aligned_barrier_in_an_uneven_loop faulty
// REPORTS: barrier divergence
// RUN: aligned_barrier_in_an_uneven_loop fixed
SCENARIO(aligned_barrier_in_an_uneven_loop) {
  int out[32];
  KERNEL(1, 32, map(from : out)) {
    int t = THREAD, rounds = 0;
    for (int i = fixed ? 0 : t; i < 40; i += 32, rounds++)
      STATEMENT("bar.sync 0; // in the loop");
    BARRIER();
    out[t] = rounds;
  }
  EXPECT(out[31] == 2);
}

// RUN: shuffle_without_the_caller_in_its_mask faulty
// REPORTS: mask mismatch
// RUN: shuffle_without_the_caller_in_its_mask fixed
SCENARIO(shuffle_without_the_caller_in_its_mask) {
  int out[32];
  KERNEL(1, 32, map(from : out)) { out[THREAD] = SHUFFLE(THREAD, 3, fixed ? ~0u : 0xffffu); }
  EXPECT(out[20] == 3);
}

// RUN: shuffle_with_two_masks faulty
// REPORTS: mask mismatch
// RUN: shuffle_with_two_masks fixed
SCENARIO(shuffle_with_two_masks) {
  int out[32];
  KERNEL(1, 32, map(from : out)) {
    int t = THREAD;
    out[t] = SHUFFLE(t, t ^ 1, t < 16 ? 0xffffu : fixed ? 0xffff0000u : ~0u);
    BARRIER();
  }
  EXPECT(out[20] == 21);
}

// RUN: vote_that_half_the_mask_skips faulty
// REPORTS: mask mismatch
// RUN: vote_that_half_the_mask_skips fixed
SCENARIO(vote_that_half_the_mask_skips) {
  int out[16];
  KERNEL(1, 32, map(from : out)) {
    int t = THREAD;
    if (t < 16)
      out[t] = VALUE("{ .reg .pred odd; setp.ne.u32 odd, %1, 0; vote.sync.ballot.b32 %0, odd, %2; }", "r"(t & 1),
                     "r"(fixed ? 0xffffu : ~0u));
    STATEMENT("barrier.sync 0;");
  }
  EXPECT(out[0] == 0xaaaa);
}

// The twin shuffles from the same absent lanes, and then drops the value.
// RUN: branch_on_an_absent_lane faulty
// REPORTS: use of a value from an absent lane
// RUN: branch_on_an_absent_lane fixed
SCENARIO(branch_on_an_absent_lane) {
  int out[20] = {0};
  KERNEL(1, 20, map(out)) {
    int t = THREAD, above = SHUFFLE(t, t + 8, 0xfffff);
    if ((fixed && t + 8 >= 20 ? 0 : above) > 9)
      STORE("weak", &out[t], 1);
  }
  EXPECT(out[1] == 0 && out[2] == 1 && out[15] == 0);
}

// RUN: result_from_an_absent_lane faulty
// REPORTS: use of a value from an absent lane
// RUN: result_from_an_absent_lane fixed
SCENARIO(result_from_an_absent_lane) {
  int sum = 0;
  KERNEL(1, 20, map(sum)) {
    int t = THREAD, value = 1;
    for (int distance = 16; distance; distance /= 2) {
      int above = SHUFFLE(value, t + distance, 0xfffff);
      if (!fixed || t + distance < 20)
        value += above;
    }
    if (t == 0)
      sum = value;
  }
  EXPECT(sum == 20);
}

// RUN: branch_on_uninitialized_shared faulty
// REPORTS: use of uninitialized shared memory
// RUN: branch_on_uninitialized_shared fixed
SCENARIO(branch_on_uninitialized_shared) {
  int out[64] = {0};
  KERNEL(1, 64, map(out)) {
    int t = THREAD;
    if (fixed || t != 5)
      tile[t] = t;
    BARRIER();
    if (tile[t ^ 1] & 1)
      STORE("weak", &out[t], 1);
  }
  EXPECT(out[4] == 1 && out[5] == 0);
}

// Each block starts with fresh garbage, whatever the block before it left.
// RUN: index_left_by_another_block faulty
// REPORTS: use of uninitialized shared memory
// RUN: index_left_by_another_block fixed
SCENARIO(index_left_by_another_block) {
  int table[2] = {3, 4}, out[8];
  KERNEL(8, 1, map(to : table) map(from : out)) {
    if (fixed || BLOCK == 0)
      tile[0] = 1;
    out[BLOCK] = table[*(int *)OPAQUE(tile) & 1];
  }
  EXPECT(out[7] == 4);
}

// Copying garbage is no fault, but the copy is garbage too.
// RUN: uninitialized_through_a_copy faulty
// REPORTS: use of uninitialized shared memory
// RUN: uninitialized_through_a_copy fixed
SCENARIO(uninitialized_through_a_copy) {
  int out = 0;
  KERNEL(1, 32, map(out)) {
    int t = THREAD;
    if (t < 8)
      tile[t] = 1;
    tile[t + 32] = *(int *)OPAQUE(&tile[t]);
    BARRIER();
    if (t == 0 && tile[fixed ? 39 : 40] > 0)
      STORE("weak", &out, 1);
  }
  EXPECT(out == 1);
}

// RUN: count_from_uninitialized_shared faulty
// REPORTS: use of uninitialized shared memory
// RUN: count_from_uninitialized_shared fixed
SCENARIO(count_from_uninitialized_shared) {
  int out = 0;
  KERNEL(1, 32, map(out)) {
    if (fixed && THREAD == 0)
      tile[0] = 0;
    BARRIER();
    if (FETCH_ADD("relaxed.cta", OPAQUE(tile), 1) == 31)
      STORE("weak", &out, 1);
  }
  EXPECT(out == 1);
}
