// Loads, stores and atomics in each state space.
// FLAGS: -std=c++20 -O0 -frounding-math -ffp-contract=off
#include "check.h"

// Code that leaves in `p` the address of 32 bytes that are the thread's own.
struct Space {
  string name, prepare;
};

static const string OWN_TILE = ".reg .b64 p; mov.u64 p, tile; mov.u32 %r0, %tid.x; mad.wide.u32 p, %r0, 32, p;";
static const string FRAME = ".local .align 16 .b8 frame[32]; .reg .b64 p; mov.u64 p, frame;";
static const Space GLOBAL = {".global", ".reg .b64 p; cvta.to.global.u64 p, mine;"}, SHARED = {".shared", OWN_TILE},
                   LOCAL = {".local", FRAME}, GENERIC = {"", ".reg .b64 p; mov.u64 p, mine;"},
                   GENERIC_SHARED = {"", OWN_TILE + "cvta.shared.u64 p, p;"},
                   GENERIC_LOCAL = {"", FRAME + "cvta.local.u64 p, p;"};

static void loads_and_stores(Space space) {
  string ld = "ld" + space.name, st = "st" + space.name, begin = space.prepare + st + ".u64 [p+8], a;";
  for_types<u8, s8, u16, s16, u32, s32>([&]<class T> {
    // A narrow load extends its value, and a narrow store leaves its neighbours alone.
    check(begin + ld + type<T>() + " d, [p+12];", [](u64 a) { return s64(T(a >> 32)); });
    check(begin + st + type<T>() + " [p+12], b;" + ld + ".b64 d, [p+8];", [](u64 a, u32 b) {
      memcpy(reinterpret_cast<char *>(&a) + 4, &b, sizeof(T));
      return a;
    });
  });
  check(begin + "add.u64 p, p, 24;" + ld + ".f64 d, [p+-16];", [](double a) { return a; });
  check(space.prepare + st + ".v4.u32 [p+16], {a, b, c, 7};" + ".reg .b64 x;" + ld + ".v2.u64 {x, d}, [p+16]; add.u64 d, d, x;",
        [](u32 a, u32 b, u32 c) { return (u64(b) << 32 | a) + (u64(7) << 32 | c); });
  check(begin + ".reg .b16 h<3>;" + ld + ".v4.s8 {h0, h1, d, h2}, [p+8];", [](u64 a) { return s16(s8(a >> 16)); });
  check(space.prepare + st + ".v2.f32 [p], {a, b};" + ld + ".u64 d, [p];", [](u32 a, u32 b) { return u64(b) << 32 | a; });
  check(space.prepare + ".reg .b128 q; .reg .b64 x; mov.b128 q, {a, b};" + st + ".b128 [p], q;" + ld + ".u64 x, [p];" + st + ".u64 [p+8], x;" +
            ld + ".b128 q, [p]; mov.b128 {x, d}, q;", [](u64 a, u64) { return a; });
}

static void qualifiers() {
  auto same = [](u32 a) { return a; };
  for (auto [store, load] : {std::pair<string, string>{".volatile", ".volatile"}, {".weak", ".weak"},
                             {".relaxed.cta", ".relaxed.gpu"}, {".release.sys", ".acquire.cta"}, {".wb", ".ca"},
                             {".cg", ".cg"}, {".cs", ".cs"}, {".wt", ".cv"}, {".L1::no_allocate", ".L1::evict_last"}})
    check("st" + store + ".u32 [mine], a; ld" + load + ".u32 d, [mine];", same);
  check(".reg .b32 x; st.u64 [mine], a; .pragma \"used_bytes_mask 0x3f\"; ld.v2.u32 {x, d}, [mine]; and.b32 d, d, 0xffff; xor.b32 d, d, x;",
        [](u64 a) { return u32(a) ^ u16(a >> 32); });
  check("ld.global.nc.u32 d, [table+4];", [] { return 20; });
  check("ldu.global.u32 d, [table+8];", [] { return 30; });
  check("st.u32 [mine], a; prefetch.L2 [mine]; prefetchu.L1 [mine]; ld.u32 d, [mine];", same);
  check(OWN_TILE + ".reg .b32 narrow; cvt.u32.u64 narrow, p; st.shared::cta.u32 [narrow+4], a; ld.shared.u32 d, [p+4];", same);
}

static void variables() {
  check("ld.global.u32 d, [table+12];", [] { return 0; });
  check("ld.const.f64 d, [constants+8];", [] { return -2.5; });
  check(".reg .b64 p; mov.u64 p, constants; cvta.const.u64 p, p; ld.f64 d, [p];", [] { return 1.0; });
  check(".reg .b64 p; cvta.const.u64 p, constants; cvta.to.const.u64 p, p; ld.const.f64 d, [p+8];", [] { return -2.5; });
  check(".reg .b64 p; ld.global.u64 p, [pointer]; ld.u32 d, [p];", [] { return 30; });
  check(".reg .b64 p; mov.u64 p, scratch; ld.param.u64 p, [p]; setp.eq.u64 d, p, first;", [] { return true; });
  check(".reg .b64 p; mov.u64 p, dynamic; mad.wide.u32 p, a, 4, p; st.shared.u32 [p], a; bar.sync 0; ld.shared.u32 d, [dynamic+252];",
        [](Thread) { return 63; }, {.dynamic_shared = 256});
  check("mov.u32 d, %dynamic_smem_size;", [] { return 48; }, {.dynamic_shared = 48});
  for (auto [space, own] : {std::pair{GENERIC, "global"}, {GENERIC_SHARED, "shared"}, {GENERIC_LOCAL, "local"},
                            {{"", ".reg .b64 p; cvta.const.u64 p, constants;"}, "const"}}) {
    for (string asked : {"global", "shared", "local", "const"})
      check(space.prepare + "isspacep." + asked + " d, p;", [&] { return asked == own; });
    if (own != string("const"))
      check(space.prepare + "st.u32 [p+4], a; cvta.to." + own + ".u64 p, p; ld." + own + ".u32 d, [p+4];", [](u32 a) { return a; });
  }
}

// Checks what an atomic leaves in memory and what it returns, and the same for `red`.
template <class T> void atomic(const Space &space, string operation, std::function<T(T, T)> update, int sm = 70) {
  string begin = space.prepare + "st" + space.name + bit_type<T>() + " [p], a;";
  string end = "ld" + space.name + bit_type<T>() + " d, [p];";
  string atom = "atom" + space.name + operation + " d, [p], b;";
  check(begin + atom + end, update, {sm});
  check(begin + atom, [](T a, T) { return a; }, {sm});
  if (!operation.starts_with(".exch"))
    check(begin + "red" + space.name + operation + " [p], b;" + end, update, {sm});
}

static void atomics(Space space, bool is_global) {
  for_types<u32, s32, u64, s64>([&]<class T> {
    atomic<T>(space, ".min" + type<T>(), [](T a, T b) { return std::min(a, b); });
    atomic<T>(space, ".max" + type<T>(), [](T a, T b) { return std::max(a, b); });
  });
  for_types<u32, u64>([&]<class T> {
    atomic<T>(space, ".add" + type<T>(), [](T a, T b) { return a + b; });
    atomic<T>(space, ".and" + bit_type<T>(), [](T a, T b) { return a & b; });
    atomic<T>(space, ".or" + bit_type<T>(), [](T a, T b) { return a | b; });
    atomic<T>(space, ".xor" + bit_type<T>(), [](T a, T b) { return a ^ b; });
    atomic<T>(space, ".exch" + bit_type<T>(), [](T, T b) { return b; });
  });
  atomic<u32>(space, ".inc.u32", [](u32 a, u32 b) { return a >= b ? 0 : a + 1; });
  atomic<u32>(space, ".dec.u32", [](u32 a, u32 b) { return a == 0 || a > b ? b : a - 1; });
  // Single precision is flushed in global memory only.
  auto flush = [=](float x) { return is_global && std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(0.0f, x) : x; };
  atomic<float>(space, ".add.f32", [=](float a, float b) { return flush(flush(a) + flush(b)); });
  atomic<double>(space, ".add.f64", [](double a, double b) { return a + b; });
  for_types<f16, bf16>([&]<class T> {
    using P = Pair<T>;
    int sm = std::is_same_v<T, f16> ? 70 : 90;
    atomic<T>(space, ".add.noftz" + type<T>(), [](T a, T b) { return T(a + b); }, sm);
    atomic<P>(space, ".add.noftz" + type<P>(), [](P a, P b) { return P{T(a.low + b.low), T(a.high + b.high)}; }, sm);
  });
  for_types<u16, u32, u64>([&]<class T> {
    string t = bit_type<T>(), swap = space.prepare + "st" + space.name + t + " [p], a; atom" + space.name + ".cas" + t + " d, [p], b, c;";
    check(swap, [](T a, T, T) { return a; });
    check(swap + "ld" + space.name + t + " d, [p];", [](T a, T b, T c) { return a == b ? c : a; });
  });
}

static void wide_and_contended_atomics() {
  string begin = ".reg .b128 x, y; st.v2.u64 [mine], {5, a}; mov.b128 x, {c, b}; mov.b128 y, {a, 9};";
  check(".reg .b64 c; mov.u64 c, 5;" + begin + "atom.cas.b128 x, [mine], x, y; ld.u64 d, [mine+8];",
        [](u64 a, u64 b) { return a == b ? 9 : a; }, {.sm = 90});
  check(begin + "atom.exch.b128 x, [mine], x; mov.b128 {c, d}, x; ld.u64 c, [mine+8]; sub.u64 d, d, c;",
        [](u64 a, u64 b, u64) { return a - b; }, {.sm = 90});
  // Every thread draws a different ticket, so together they set every bit.
  for (string order : {"", ".relaxed.cta", ".acquire.gpu", ".release.gpu", ".acq_rel.sys"})
    check(".reg .b32 ticket; atom" + order + ".add.u32 ticket, [first], 1; shl.b64 d, 1, ticket; red.or.b64 [first+8], d;"
          "bar.sync 0; ld.u64 d, [first+8];", [](Thread) { return ~u64(0); });
}

// The first warp publishes a value, and the second waits for it.
static void fences() {
  for (string fence : {"membar.cta", "membar.gl", "membar.sys", "fence.sc.cta", "fence.sc.gpu", "fence.acq_rel.gpu", "fence.sys"})
    check(".reg .pred p; mov.u32 d, 7; setp.eq.u32 p, a, 0; @p st.u32 [first+4], d;" + fence + "; @p st.relaxed.cta.u32 [first], 1;"
          "setp.lt.u32 p, a, 32; @p bra done; wait: ld.relaxed.cta.u32 d, [first]; setp.eq.u32 p, d, 0; @p bra wait;" +
          fence + "; ld.u32 d, [first+4]; done:", [](Thread) { return 7; });
}

void tests() {
  declarations = R"(
    .shared .align 16 .b8 tile[2048];
    .extern .shared .align 16 .b8 dynamic[];
    .global .u32 table[4] = {10, 20, 30};
    .global .u64 pointer = generic(table) + 8;
    .const .f64 constants[2] = {0d3FF0000000000000, -2.5};
  )";
  for (Space space : {GLOBAL, SHARED, LOCAL, GENERIC, GENERIC_SHARED, GENERIC_LOCAL})
    loads_and_stores(space);
  qualifiers();
  variables();
  atomics(GLOBAL, true), atomics(SHARED, false), atomics(GENERIC, true), atomics(GENERIC_SHARED, false);
  wide_and_contended_atomics();
  fences();
}
