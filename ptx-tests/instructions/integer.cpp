// Integer arithmetic and comparison.
// FLAGS: -std=c++20 -O0 -frounding-math -ffp-contract=off
#include "check.h"

static s32 saturate(s64 value) { return std::max<s64>(INT32_MIN, std::min<s64>(value, INT32_MAX)); }

template <class T> u128 product(T a, T b) { return u128(s128(a)) * u128(s128(b)); }

template <class T> void arithmetic() {
  string t = type<T>(), two = t + " d, a, b;", three = t + " d, a, b, c;";
  check("add" + two, [](T a, T b) -> T { return s128(a) + b; });
  check("sub" + two, [](T a, T b) -> T { return s128(a) - b; });
  check("add" + t + " d, a, -3;", [](T a) -> T { return s128(a) - 3; });
  check("mul.lo" + two, [](T a, T b) -> T { return product(a, b); });
  check("mul.hi" + two, [](T a, T b) -> T { return product(a, b) >> WIDTH<T>; });
  check("mad.lo" + three, [](T a, T b, T c) -> T { return product(a, b) + c; });
  check("mad.hi" + three, [](T a, T b, T c) -> T { return (product(a, b) >> WIDTH<T>)+c; });
  check("sad" + three, [](T a, T b, T c) -> T { return c + (a < b ? s128(b) - a : s128(a) - b); });
  check("min" + two, [](T a, T b) { return a < b ? a : b; });
  check("max" + two, [](T a, T b) { return a > b ? a : b; });
  // The ISA leaves the rounding of negative quotients to the machine. Compilers emit these
  // instructions for C's operators, which truncate.
  auto defined = [](T a, T b) { return b != 0 && s128(a) / b <= limits<T>::max(); };
  check("div" + two, [=](T a, T b) { return defined(a, b) ? Maybe<T>(a / b) : std::nullopt; });
  check("rem" + two, [=](T a, T b) { return defined(a, b) ? Maybe<T>(a % b) : std::nullopt; });
  if constexpr (std::is_signed_v<T>) {
    check("abs" + t + " d, a;", [](T a) -> T { return a < 0 ? -s128(a) : a; });
    check("neg" + t + " d, a;", [](T a) -> T { return -s128(a); });
  }
}

template <class T> void comparison() {
  auto form = [](string name, bool (*holds)(T, T)) {
    check("setp" + name + type<T>() + " d, a, b;", holds);
  };
  form(".eq", [](T a, T b) { return a == b; });
  form(".ne", [](T a, T b) { return a != b; });
  for (int spelling = 0; spelling <= std::is_unsigned_v<T>; spelling++) {
    form(spelling ? ".lo" : ".lt", [](T a, T b) { return a < b; });
    form(spelling ? ".ls" : ".le", [](T a, T b) { return a <= b; });
    form(spelling ? ".hi" : ".gt", [](T a, T b) { return a > b; });
    form(spelling ? ".hs" : ".ge", [](T a, T b) { return a >= b; });
  }
  check("setp.eq" + type<T>() + " d, a, -1;", [](T a) { return a == T(-1); });
  check("set.lt.u32" + type<T>() + " d, a, b;", [](T a, T b) { return a < b ? ~0u : 0; });
  check("set.ge.f32" + type<T>() + " d, a, b;", [](T a, T b) { return a >= b ? 1.0f : 0.0f; });
  check("selp" + type<T>() + " d, a, b, c;", [](T a, T b, bool c) { return c ? a : b; });
  check("slct" + type<T>() + ".s32 d, a, b, c;", [](T a, T b, s32 c) { return c >= 0 ? a : b; });
}

template <class T, class Wide> void widening() {
  check("mul.wide" + type<T>() + " d, a, b;", [](T a, T b) -> Wide { return product(a, b); });
  check("mad.wide" + type<T>() + " d, a, b, c;", [](T a, T b, Wide c) -> Wide { return product(a, b) + c; });
}

// The operand e sets the carry, and the result is the sum or, with `flag`, the carry it leaves.
template <class T> void carries() {
  using U = std::make_unsigned_t<T>;
  auto chain = [](string name, string operands, u128 (*exact)(T, T, T, bool)) {
    string t = type<T>(), family = name.starts_with("sub") ? "sub" : "add";
    string set = "selp" + t + " d, 1, 0, e;" + (family == "sub" ? "sub.cc" + t + " d, 0, d;" : "add.cc" + t + " d, d, -1;");
    string code = set + name + t + operands;
    check(code, [=](T a, T b, T c, bool e) -> T { return exact(a, b, c, e); });
    if (name.ends_with(".cc"))
      check(code + family + "c" + t + " d, 0, 0;", [=](T a, T b, T c, bool e) -> T { return exact(a, b, c, e) >> WIDTH<T>; });
  };
  string two = " d, a, b;", three = " d, a, b, c;";
  chain("add.cc", two, [](T a, T b, T, bool) { return u128(U(a)) + U(b); });
  chain("sub.cc", two, [](T a, T b, T, bool) { return u128(U(a)) - U(b); });
  chain("mad.lo.cc", three, [](T a, T b, T c, bool) { return u128(U(product(a, b))) + U(c); });
  chain("mad.hi.cc", three, [](T a, T b, T c, bool) { return u128(U(product(a, b) >> WIDTH<T>)) + U(c); });
  for (string cc : {"", ".cc"}) {
    chain("addc" + cc, two, [](T a, T b, T, bool e) { return u128(U(a)) + U(b) + e; });
    chain("subc" + cc, two, [](T a, T b, T, bool e) { return u128(U(a)) - U(b) - e; });
    chain("madc.lo" + cc, three, [](T a, T b, T c, bool e) { return u128(U(product(a, b))) + U(c) + e; });
    chain("madc.hi" + cc, three, [](T a, T b, T c, bool e) { return u128(U(product(a, b) >> WIDTH<T>)) + U(c) + e; });
  }
}

// Bits `start` to `start + width` of `value`, extended as T says.
template <class T> s64 field(T value, int start, int width) { return T(u32(value) << (32 - start - width)) >> (32 - width); }

template <class T> s64 product24(T a, T b) { return field(a, 0, 24) * field(b, 0, 24); }

template <class A, class B> void dot_products() {
  auto dot = [](int count, int skipped) {
    return [=](A a, B b, u32 c) {
      for (int i = 0; i < count; i++)
        c += field(a, 32 / count * i, 32 / count) * field(b, 8 * (skipped + i), 8);
      return c;
    };
  };
  string rest = type<A>() + type<B>() + " d, a, b, c;";
  check("dp4a" + rest, dot(4, 0));
  check("dp2a.lo" + rest, dot(2, 0));
  check("dp2a.hi" + rest, dot(2, 2));
}

void tests() {
  for_types<u16, s16, u32, s32, u64, s64>([]<class T> { arithmetic<T>(), comparison<T>(); });
  widening<u16, u32>(), widening<s16, s32>(), widening<u32, u64>(), widening<s32, s64>();
  for_types<u32, s32, u64, s64>([]<class T> { carries<T>(); });
  for_types<u32, s32>([]<class T> {
    check("mul24.lo" + type<T>() + " d, a, b;", [](T a, T b) -> T { return product24(a, b); });
    check("mul24.hi" + type<T>() + " d, a, b;", [](T a, T b) -> T { return product24(a, b) >> 16; });
    check("mad24.lo" + type<T>() + " d, a, b, c;", [](T a, T b, T c) -> T { return product24(a, b) + c; });
    check("mad24.hi" + type<T>() + " d, a, b, c;", [](T a, T b, T c) -> T { return (product24(a, b) >> 16) + c; });
    dot_products<T, u32>(), dot_products<T, s32>();
  });
  check("add.sat.s32 d, a, b;", [](s32 a, s32 b) { return saturate(s64(a) + b); });
  check("sub.sat.s32 d, a, b;", [](s32 a, s32 b) { return saturate(s64(a) - b); });
  check("mad.hi.sat.s32 d, a, b, c;", [](s32 a, s32 b, s32 c) { return saturate((s64(a) * b >> 32) + c); });
  check("mad24.hi.sat.s32 d, a, b, c;", [](s32 a, s32 b, s32 c) { return saturate((product24(a, b) >> 16) + c); });
  check("min.relu.s32 d, a, b;", [](s32 a, s32 b) { return std::max(std::min(a, b), 0); }, {.sm = 90});
  check("max.relu.s32 d, a, b;", [](s32 a, s32 b) { return std::max(std::max(a, b), 0); }, {.sm = 90});
  for_types<u16, s16>([]<class T> {
    using P = Pair<T>;
    string rest = type<P>() + " d, a, b;";
    check("add" + rest, [](P a, P b) { return P{T(a.low + b.low), T(a.high + b.high)}; }, {.sm = 90});
    check("min" + rest, [](P a, P b) { return P{std::min(a.low, b.low), std::min(a.high, b.high)}; }, {.sm = 90});
    check("max" + rest, [](P a, P b) { return P{std::max(a.low, b.low), std::max(a.high, b.high)}; }, {.sm = 90});
  });

  check("setp.lt.and.s32 d, a, b, c;", [](s32 a, s32 b, bool c) { return a < b && c; });
  check("setp.lt.or.s32 d, a, b, !c;", [](s32 a, s32 b, bool c) { return a < b || !c; });
  check("set.lt.xor.s32.s32 d, a, b, c;", [](s32 a, s32 b, bool c) { return (a < b) != c ? -1 : 0; });
  check(".reg .pred p; setp.lt.and.s32 p|d, a, b, c;", [](s32 a, s32 b, bool c) { return a >= b && c; });
  check("setp.ne.b64 d, a, b;", [](u64 a, u64 b) { return a != b; });
}
