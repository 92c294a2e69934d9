// Logic, shifts, bit fields and moves.
// FLAGS: -std=c++20 -O0 -frounding-math -ffp-contract=off
#include "check.h"

static const u32 NOT_FOUND = ~0u;

static bool bit(u64 value, int index) { return value >> index & 1; }

// The value whose bit i is `rule(i)`.
template <class T> T assemble(auto rule) {
  u64 value = 0;
  for (int i = 0; i < WIDTH<T>; i++)
    value |= u64(bool(rule(i))) << i;
  return value;
}

template <class T> void logic(string t) {
  check("and" + t + " d, a, b;", [](T a, T b) -> T { return a & b; });
  check("or" + t + " d, a, b;", [](T a, T b) -> T { return a | b; });
  check("xor" + t + " d, a, b;", [](T a, T b) -> T { return a ^ b; });
  check("not" + t + " d, a;", [](T a) -> T { return a ^ T(-1); });
  check("mov" + t + " d, a;", [](T a) { return a; });
}

template <class T> void shifts() {
  auto right = [](T a, u32 b) -> T { return s128(a) >> std::min(b, 64u); };
  check("shr" + type<T>() + " d, a, b;", [=](T a, Amount b) { return right(a, b); });
  check("shr" + type<T>() + " d, a, b;", right);
  if constexpr (std::is_unsigned_v<T>) {
    auto left = [](T a, u32 b) -> T { return u128(a) << std::min(b, 64u); };
    check("shl" + bit_type<T>() + " d, a, b;", [=](T a, Amount b) { return left(a, b); });
    check("shl" + bit_type<T>() + " d, a, b;", left);
    check("shr" + bit_type<T>() + " d, a, 3;", [=](T a) { return right(a, 3); });
    check("cnot" + bit_type<T>() + " d, a;", [](T a) -> T { return !a; });
    logic<T>(bit_type<T>());
  }
}

template <class T> u32 leading_bit(T a) {
  for (int i = WIDTH<T> - 1; i >= 0; i--)
    if (bit(a, i) != (a < 0))
      return i;
  return NOT_FOUND;
}

template <class T> void fields() {
  constexpr u32 TOP = WIDTH<T> - 1;
  check("bfind" + type<T>() + " d, a;", [](T a) { return leading_bit(a); });
  check("bfind.shiftamt" + type<T>() + " d, a;", [](T a) { return leading_bit(a) == NOT_FOUND ? NOT_FOUND : TOP - leading_bit(a); });
  check("bfe" + type<T>() + " d, a, b, c;", [](T a, Amount start, Amount length) {
    bool fill = std::is_signed_v<T> && length && bit(a, std::min(start + length - 1, +TOP));
    return assemble<T>([&](u32 i) { return i < length && start + i <= TOP ? bit(a, start + i) : fill; });
  });
  if constexpr (std::is_unsigned_v<T>) {
    string t = bit_type<T>();
    check("popc" + t + " d, a;", [](T a) { return __builtin_popcountl(a); });
    check("clz" + t + " d, a;", [](T a) { return TOP - leading_bit(a); });
    check("brev" + t + " d, a;", [](T a) { return assemble<T>([&](int i) { return bit(a, TOP - i); }); });
    check("bfi" + t + " d, a, b, c, e;", [](T a, T b, Amount start, Amount length) {
      return assemble<T>([&](u32 i) { return i >= start && i - start < length ? bit(a, i - start) : bit(b, i); });
    });
  }
}

static void clamped_or_wrapped(string mode) {
  auto limit = [=](u32 amount) { return mode == ".clamp" ? std::min(amount, 32u) : amount % 32; };
  check("shf.l" + mode + ".b32 d, a, b, c;", [=](u32 a, u32 b, Amount c) -> u32 { return (u64(b) << 32 | a) << limit(c) >> 32; });
  check("shf.r" + mode + ".b32 d, a, b, c;", [=](u32 a, u32 b, Amount c) -> u32 { return (u64(b) << 32 | a) >> limit(c); });
  check("bmsk" + mode + ".b32 d, a, b;", [=](Amount start, Amount width) {
    return assemble<u32>([&](u32 i) { return i >= limit(start) && i - limit(start) < limit(width); });
  });
  for_types<u32, s32>([&]<class T> {
    check("szext" + mode + type<T>() + " d, a, b;", [=](T a, Amount b) {
      u32 kept = limit(b);
      return assemble<T>([&](u32 i) { return i < kept ? bit(a, i) : std::is_signed_v<T> && kept && bit(a, kept - 1); });
    });
  });
}

static void permutations() {
  auto permute = [](u32 a, u32 b, auto selector) {
    return assemble<u32>([&](int i) {
      u32 chosen = selector(i / 8);
      return bit(u64(b) << 32 | a, chosen % 8 * 8 + (chosen & 8 ? 7 : i % 8));
    });
  };
  check("prmt.b32 d, a, b, c;", [=](u32 a, u32 b, u32 c) { return permute(a, b, [&](int byte) { return c >> 4 * byte & 15; }); });
  auto mode = [&](string name, int (*source)(int selector, int byte)) {
    check("prmt.b32" + name + " d, a, b, c;", [=](u32 a, u32 b, Amount c) { return permute(a, b, [&](int byte) { return source(c % 4, byte); }); });
  };
  mode(".f4e", [](int selector, int byte) { return selector + byte; });
  mode(".b4e", [](int selector, int byte) { return (selector - byte) & 7; });
  mode(".rc8", [](int selector, int) { return selector; });
  mode(".ecl", [](int selector, int byte) { return std::max(selector, byte); });
  mode(".ecr", [](int selector, int byte) { return std::min(selector, byte); });
  mode(".rc16", [](int selector, int byte) { return selector % 2 * 2 + byte % 2; });
}

static void moves() {
  check("mov.b32 d, {a, b};", [](u16 a, u16 b) { return u32(b) << 16 | a; });
  check("mov.b64 d, {a, b};", [](u32 a, u32 b) { return u64(b) << 32 | a; });
  check("mov.b64 d, {a, b, c, e};", [](u16 a, u16 b, u16 c, u16 e) { return u64(e) << 48 | u64(c) << 32 | u32(b) << 16 | a; });
  check("mov.b32 {_, d}, a;", [](u32 a) -> u16 { return a >> 16; });
  check("mov.b64 {d, _}, a;", [](u64 a) -> u32 { return a; });
  check(".reg .b16 h<3>; mov.b64 {h0, h1, d, h2}, a;", [](u64 a) -> u16 { return a >> 32; });
  check(".reg .b128 q; .reg .b64 low; mov.b128 q, {a, b}; mov.b128 {low, d}, q; sub.u64 d, d, low;", [](u64 a, u64 b) { return b - a; });
  check("mov.u64 d, 0xfedcba9876543210U;", [] { return 0xfedcba9876543210; });
  check("mov.s32 d, -017;", [] { return -15; });
  check("mov.b16 d, 0b101;", [] { return u16(5); });
  check("mov.f32 d, 0fBFC00000;", [] { return -1.5f; });
  check("mov.f32 d, 0.1;", [] { return 0.1f; });
  check("mov.f64 d, 0d3FF0000000000001;", [] { return 1 + 0x1p-52; });
  check("mov.f64 d, -2.5e3;", [] { return -2500.0; });
  check("mov.pred d, -1;", [] { return true; });
}

void tests() {
  logic<bool>(".pred");
  for_types<u16, s16, u32, s32, u64, s64>([]<class T> { shifts<T>(); });
  for_types<u32, s32, u64, s64>([]<class T> { fields<T>(); });
  clamped_or_wrapped(".clamp"), clamped_or_wrapped(".wrap");
  permutations();
  moves();
  for (int table : {0x80, 0xfe, 0x96, 0xca, 0x1a, 0x01})
    check("lop3.b32 d, a, b, c, " + std::to_string(table) + ";", [=](u32 a, u32 b, u32 c) {
      return assemble<u32>([&](int i) { return bit(table, 4 * bit(a, i) + 2 * bit(b, i) + bit(c, i)); });
    });
  check("and.b32 b, b, 31; selp.s32 d, -1, 1, e; mul.lo.s32 c, c, d; fns.b32 d, a, b, c;",
        [](u32 mask, Amount base, Amount offset, bool downwards) {
          int position = base % 32, left = offset;
          if (!left)
            return bit(mask, position) ? position : NOT_FOUND;
          for (; position >= 0 && position < 32; position += downwards ? -1 : 1)
            if (bit(mask, position) && !--left)
              return u32(position);
          return NOT_FOUND;
        });
}
