// Shuffles, votes, barriers and the special registers. Register a holds the thread's index.
// FLAGS: -std=c++20 -O0 -frounding-math -ffp-contract=off
#include "check.h"

using std::to_string;

// Gives each thread a value in v, with both signs among them.
static const string VALUE = ".reg .b32 v; mad.lo.u32 v, a, 0x9e3779b1, 12345;";
static u32 value(u32 thread) { return thread * 0x9e3779b1 + 12345; }

// The lanes of the thread's warp, among `mask`, for which `holds`.
static u32 lanes(Thread t, u32 mask, auto holds) {
  u32 found = 0;
  for (u32 lane = 0; lane < 32; lane++)
    found |= u32(mask >> lane & 1 && holds(t - t.lane() + lane)) << lane;
  return found;
}

// Runs `code` in the lanes of `mask` only. The others get 0.
static void within(u32 mask, string code, std::function<u32(Thread)> reference, Setup setup = {}) {
  check(VALUE + ".reg .pred p, q; .reg .b32 mask; mov.b32 mask, " + to_string(mask) + "; mov.b32 d, %lanemask_eq;"
        "and.b32 d, d, mask; setp.eq.u32 p, d, 0; @p bra skip;" + code + "skip:",
        [&](Thread t) { return mask >> t.lane() & 1 ? reference(t) : 0; }, setup);
}

static void shuffles(string mode, int offset, int segment, int clamp) {
  // The lane to read, if it is in range.
  auto source = [=](int lane) -> Maybe<int> {
    int least = lane & segment, bound = least | (clamp & ~segment), b = offset % 32;
    int j = mode == ".up" ? lane - b : mode == ".down" ? lane + b : mode == ".bfly" ? lane ^ b : least | (b & ~segment);
    return (mode == ".up" ? j >= bound : j <= bound) ? Maybe<int>(j) : std::nullopt;
  };
  string operands = ", v, " + to_string(offset) + ", " + to_string(segment << 8 | clamp) + ", -1;";
  check(VALUE + "shfl.sync" + mode + ".b32 d" + operands, [=](Thread t) { return value(t - t.lane() + source(t.lane()).value_or(t.lane())); });
  check(VALUE + "shfl.sync" + mode + ".b32 v|d" + operands, [=](Thread t) { return source(t.lane()).has_value(); });
}

static void votes(u32 mask) {
  for (u32 below : {0, 5, 40, 64}) {
    auto yes = [=](Thread t) { return lanes(t, mask, [=](u32 thread) { return thread < below; }); };
    string ask = "setp.lt.u32 q, a, " + to_string(below) + "; vote.sync", answer = ".pred q, q, mask; selp.u32 d, 1, 0, q;";
    within(mask, ask + ".ballot.b32 d, q, mask;", yes);
    within(mask, ask + ".ballot.b32 d, !q, mask;", [=](Thread t) { return mask & ~yes(t); });
    within(mask, ask + ".all" + answer, [=](Thread t) { return yes(t) == mask; });
    within(mask, ask + ".any" + answer, [=](Thread t) { return yes(t) != 0; });
    within(mask, ask + ".uni" + answer, [=](Thread t) { return yes(t) == 0 || yes(t) == mask; });
  }
  auto alike = [=](Thread t) { return lanes(t, mask, [=](u32 other) { return other / 40 == t / 40; }); };
  string group = "div.u32 v, a, 40; .reg .b64 w; mov.b64 w, {7, v};";
  for (string operand : {".b32 d, v", ".b64 d, w"}) {
    within(mask, group + "match.any.sync" + operand + ", mask;", alike);
    within(mask, group + "match.all.sync" + operand + ", mask;", [=](Thread t) { return alike(t) == mask ? mask : 0; });
  }
  within(mask, group + "match.all.sync.b32 d|q, v, mask; selp.u32 d, 1, 0, q;", [=](Thread t) { return alike(t) == mask; });
  within(mask, "elect.sync v|q, mask; vote.sync.ballot.b32 d, q, mask; shr.u32 d, d, v;", [](Thread) { return 1; }, {.sm = 90});
  within(mask, "shfl.sync.idx.b32 d, v, 30, 31, mask;", [](Thread t) { return value(t - t.lane() + 30); });
  within(mask, "st.u32 [mine], v; bar.warp.sync mask; and.b32 v, a, 32; .reg .b64 w; mad.wide.u32 w, v, 64, first; ld.u32 d, [w+1920];",
         [](Thread t) { return value(t - t.lane() + 30); });
  // Lanes need not run together, but a lane is active itself and no other is outside the branch.
  within(mask, "activemask.b32 v; lop3.b32 d, v, d, mask, 0xd0;", [](Thread t) { return 1u << t.lane(); });

  auto redux = [=](string operation, u32 identity, u32 (*combine)(u32, u32)) {
    within(mask, "redux.sync" + operation + " d, v, mask;", [=](Thread t) {
      u32 total = identity;
      lanes(t, mask, [&](u32 thread) { return total = combine(total, value(thread)); });
      return total;
    }, {.sm = 80});
  };
  redux(".add.s32", 0, [](u32 a, u32 b) { return a + b; });
  redux(".min.u32", ~0u, [](u32 a, u32 b) { return std::min(a, b); });
  redux(".max.u32", 0, [](u32 a, u32 b) { return std::max(a, b); });
  redux(".min.s32", INT32_MAX, [](u32 a, u32 b) -> u32 { return std::min<s32>(a, b); });
  redux(".max.s32", INT32_MIN, [](u32 a, u32 b) -> u32 { return std::max<s32>(a, b); });
  redux(".and.b32", ~0u, [](u32 a, u32 b) { return a & b; });
  redux(".or.b32", 0, [](u32 a, u32 b) { return a | b; });
  redux(".xor.b32", 0, [](u32 a, u32 b) { return a ^ b; });
}

static void divergence() {
  // Lanes meet at a shuffle from different places in the code, and exited lanes are not waited for.
  check(VALUE + ".reg .pred p; and.b32 d, a, 1; setp.eq.u32 p, d, 0; @p bra even; shfl.sync.bfly.b32 d, v, 1, 31, -1; bra done;"
        "even: shfl.sync.bfly.b32 d, a, 1, 31, -1; done:", [](Thread t) { return t % 2 ? t ^ 1 : value(t ^ 1); });
  check(".reg .pred p; setp.ge.u32 p, a, 40; @p exit; vote.sync.ballot.b32 d, !p, -1;",
        [](Thread t) { return t < 32 ? ~0u : t < 40 ? 0xff : t; });
  check(".reg .pred p; setp.eq.u32 p, a, a; vote.sync.ballot.b32 d, p, -1;", [](Thread t) { return t < 32 ? ~0u : 0x1f; }, {.block = {37}});
}

static void barriers() {
  // Each thread reads what the thread 32 places on stored.
  string store = VALUE + ".reg .pred p; .reg .b64 w; st.u32 [mine], v; xor.b32 d, a, 32; mad.wide.u32 w, d, 64, first;", load = "ld.u32 d, [w];";
  auto partner = [](Thread t) { return value(t ^ 32); };
  Setup four_warps = {.block = {128}};
  for (string barrier : {"bar.sync 0;", "bar.cta.sync 15, 128;", "barrier.sync 3;", "barrier.cta.sync.aligned 1;",
                         "shr.u32 v, a, 6; barrier.sync v, 64;",
                         "and.b32 v, a, 1; setp.eq.u32 p, v, 0; @p bra even; barrier.sync 0; bra met; even: barrier.sync 0; met:"})
    check(store + barrier + load, partner, four_warps);
  check(store + "setp.ge.u32 p, a, 64; @p exit; barrier.sync 0;" + load, [=](Thread t) { return t < 64 ? partner(t) : t; }, four_warps);
  for (string name : {"bar", "barrier"}) {
    check(store + "setp.lt.u32 p, a, 32; @p bra consume;" + name + ".arrive 2, 64; bra done; consume:" + name + ".sync 2, 64;" + load + "done:",
          [=](Thread t) { return t < 32 ? partner(t) : t ^ 32; });
    for (u32 below : {0, 70, 100}) {
      string begin = ".reg .pred p; setp.lt.u32 p, a, " + to_string(below) + ";" + name;
      Setup ragged = {.block = {100}};
      check(begin + ".red.popc.u32 d, 0, p;", [=](Thread) { return below; }, ragged);
      check(begin + ".red.and.pred d, 1, p;", [=](Thread) { return below == 100; }, ragged);
      check(begin + ".red.or.pred d, 1, !p;", [=](Thread) { return below != 100; }, ragged);
    }
    check(".reg .pred p; setp.lt.u32 p, a, 70; shr.u32 d, a, 6;" + name + ".red.popc.u32 d, d, 64, p;",
          [](Thread t) { return t < 64 ? 64 : 6; }, four_warps);
  }
}

static void special_registers() {
  const Extent grid = {2, 3, 4}, block = {5, 7, 3};
  auto special = [&](string name, std::function<u32(u32 block, u32 thread)> reference) {
    check("mov.u32 d, " + name + ";", [&](Thread t) { return reference(t / block.count(), t % block.count()); }, {.grid = grid, .block = block});
  };
  auto coordinate = [](Extent extent, int axis, u32 index) {
    return axis == 0 ? index % extent.x : axis == 1 ? index / extent.x % extent.y : index / extent.x / extent.y;
  };
  for (int axis = 0; axis < 3; axis++) {
    string suffix = {'.', "xyz"[axis]};
    special("%tid" + suffix, [=](u32, u32 thread) { return coordinate(block, axis, thread); });
    special("%ctaid" + suffix, [=](u32 index, u32) { return coordinate(grid, axis, index); });
    special("%ntid" + suffix, [=](u32, u32) { return coordinate(block, axis, block.count() - 1) + 1; });
    special("%nctaid" + suffix, [=](u32, u32) { return coordinate(grid, axis, grid.count() - 1) + 1; });
  }
  special("WARP_SZ", [](u32, u32) { return 32; });
  special("%laneid", [](u32, u32 thread) { return thread % 32; });
  special("%lanemask_eq", [](u32, u32 thread) { return 1u << thread % 32; });
  special("%lanemask_ge", [](u32, u32 thread) { return ~0u << thread % 32; });
  special("%lanemask_gt", [](u32, u32 thread) { return ~1u << thread % 32; });
  special("%lanemask_le", [](u32, u32 thread) { return ~(~1u << thread % 32); });
  special("%lanemask_lt", [](u32, u32 thread) { return ~(~0u << thread % 32); });
  for (string name : {"smid", "warpid"})
    check("mov.u32 %r0, %" + name + "; mov.u32 %r1, %n" + name + "; setp.lt.u32 d, %r0, %r1;", [] { return true; });
  // A clock advances, so each of these loops ends.
  for (string clock : {"%clock64", "%globaltimer"})
    check(".reg .b64 start, now; mov.u64 start, " + clock + "; wait: nanosleep.u32 100; mov.u64 now, " + clock +
          "; setp.ne.u64 d, now, start; @!d bra wait; setp.gt.u64 d, now, start;", [] { return true; });
  check("mov.u32 %r0, %clock; wait: mov.u32 %r1, %clock; setp.ne.u32 d, %r0, %r1; @!d bra wait;", [] { return true; });
}

void tests() {
  for (string mode : {".up", ".down", ".bfly", ".idx"})
    for (int offset : {0, 1, 9, 31, 33})
      for (int segment : {0, 24})
        shuffles(mode, offset, segment, mode == ".up" ? 0 : 31);
  shuffles(".down", 2, 0, 11), shuffles(".up", 2, 0, 11), shuffles(".idx", 12, 0, 11);
  check(VALUE + "shfl.sync.idx.b32 d, a, v, 31, -1;", [](Thread t) { return t - t.lane() + value(t) % 32; });
  votes(~0u), votes(0x4f0f00f3);
  divergence();
  barriers();
  special_registers();
}
