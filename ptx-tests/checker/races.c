// Data races inside a block, and on single locations between blocks.
// FLAGS: -fopenmp-extensions
// BUILDS: O2-g
#include "twins.h"

// RUN: read_before_barrier faulty
// REPORTS: data race
// RUN: read_before_barrier fixed
SCENARIO(read_before_barrier) {
  int out[64];
  KERNEL(1, 64, map(from : out)) {
    int t = THREAD;
    tile[t] = 0;
    BARRIER();
    tile[t] = t;
    if (fixed)
      BARRIER();
    out[t] = tile[t ^ 32];
  }
  EXPECT(out[1] == 33 && out[33] == 1);
}

// RUN: write_before_others_have_read faulty
// REPORTS: data race
// RUN: write_before_others_have_read fixed
SCENARIO(write_before_others_have_read) {
  int out[64];
  KERNEL(1, 64, map(from : out)) {
    int t = THREAD;
    tile[t] = t;
    BARRIER();
    out[t] = tile[t ^ 32];
    if (fixed)
      BARRIER();
    *(int *)OPAQUE(&tile[t]) = -1;
  }
  EXPECT(out[1] == 33 && out[33] == 1);
}

// The lanes of a warp run together here, so the result is right, but nothing promises that.
// RUN: lanes_assumed_in_step faulty
// REPORTS: data race
// RUN: lanes_assumed_in_step fixed
SCENARIO(lanes_assumed_in_step) {
  int out[32];
  KERNEL(1, 32, map(from : out)) {
    int t = THREAD;
    tile[t] = t;
    if (fixed)
      STATEMENT("bar.warp.sync 0xffffffff;");
    out[t] = *(int *)OPAQUE(&tile[t ^ 1]);
  }
  EXPECT(out[4] == 5);
}

// A shuffle makes lanes meet, but orders no memory.
// RUN: shuffle_as_barrier faulty
// REPORTS: data race
// RUN: shuffle_as_barrier fixed
SCENARIO(shuffle_as_barrier) {
  int out[32];
  KERNEL(1, 32, map(from : out)) {
    int t = THREAD;
    tile[t] = t;
    int partner = SHUFFLE(t, t ^ 1, -1);
    if (fixed)
      STATEMENT("bar.warp.sync 0xffffffff;");
    out[t] = tile[partner];
  }
  EXPECT(out[4] == 5);
}

// RUN: writer_outside_the_warp_barrier faulty
// REPORTS: data race
// RUN: writer_outside_the_warp_barrier fixed
SCENARIO(writer_outside_the_warp_barrier) {
  int data[32] = {0}, out[32];
  KERNEL(1, 32, map(data) map(from : out)) {
    int t = THREAD;
    data[t] = t;
    PTX("bar.warp.sync %0;", , "r"(fixed ? ~0u : t < 16 ? 0xffffu : 0xffff0000u));
    out[t] = data[t ^ 16];
  }
  EXPECT(out[4] == 20);
}

// Arriving publishes a warp's writes, but does not wait for the other warp's.
// RUN: read_after_arrive faulty
// REPORTS: data race
// RUN: read_after_arrive fixed
SCENARIO(read_after_arrive) {
  int data[64] = {0}, out[32];
  KERNEL(1, 64, map(data) map(from : out)) {
    int t = THREAD;
    data[t] = t;
    if ((t < 32) == fixed)
      STATEMENT("barrier.sync 1, 64;");
    else
      STATEMENT("barrier.arrive 1, 64;");
    if (t < 32)
      out[t] = data[t + 32];
  }
  EXPECT(out[4] == 36);
}

// RUN: barrier_between_blocks faulty
// REPORTS: data race
// RUN: barrier_between_blocks fixed
SCENARIO(barrier_between_blocks) {
  int data[64] = {0}, out[64];
  KERNEL(2, 32, map(data) map(from : out)) {
    int t = BLOCK * 32 + THREAD;
    data[t] = t;
    BARRIER();
    out[t] = data[t ^ (fixed ? 1 : 32)];
  }
  EXPECT(out[4] == 5);
}

// RUN: two_writers faulty
// REPORTS: data race
// RUN: two_writers fixed
SCENARIO(two_writers) {
  int out[2] = {0};
  KERNEL(2, 1, map(out)) { out[fixed ? BLOCK : 0] = BLOCK + 1; }
  EXPECT(out[0] == 1 && out[1] == 2);
}

// Neighbouring bytes do not race, but a word races with each byte in it.
// RUN: word_over_byte faulty
// REPORTS: data race
// RUN: word_over_byte fixed
SCENARIO(word_over_byte) {
  _Alignas(4) char bytes[4] = {0};
  KERNEL(1, 4, map(bytes)) {
    int t = THREAD;
    if (t > 0 || fixed)
      bytes[t] = t + 1;
    else
      *(int *)OPAQUE(bytes) = 1;
  }
  EXPECT(bytes[0] == 1 && bytes[3] == 4);
}

// RUN: plain_read_of_an_atomic faulty
// REPORTS: data race
// RUN: plain_read_of_an_atomic fixed
SCENARIO(plain_read_of_an_atomic) {
  int counter = 0, seen = -1;
  KERNEL(2, 1, map(counter, seen)) {
    if (BLOCK == 0)
      FETCH_ADD("relaxed.gpu", &counter, 1);
    else
      seen = fixed ? LOAD("relaxed.gpu", &counter) : counter;
  }
  EXPECT(counter == 1 && (seen == 0 || seen == 1));
}

// RUN: block_atomics_between_blocks faulty
// REPORTS: data race
// RUN: block_atomics_between_blocks fixed
SCENARIO(block_atomics_between_blocks) {
  int counter = 0;
  KERNEL(2, 32, map(counter)) {
    if (fixed)
      FETCH_ADD("relaxed.gpu", &counter, 1);
    else
      FETCH_ADD("relaxed.cta", &counter, 1);
  }
  EXPECT(counter == 64);
}
