// Half precision and bfloat16, alone and in pairs.
// FLAGS: -std=c++20 -O0 -frounding-math -ffp-contract=off
#include "rounding.h"

// a * b + c, with the last bit set if any were lost, so that rounding it again is like rounding once.
static double fused(double a, double b, double c) {
  fesetround(FE_TOWARDZERO);
  feclearexcept(FE_INEXACT);
  double truncated = std::fma(a, b, c);
  bool lost = fetestexcept(FE_INEXACT);
  fesetround(FE_TONEAREST);
  return from_bits<double>(to_bits(truncated) | lost);
}

// Checks the instruction on one value and on a pair. Operands that it lacks are ignored.
template <class T> void both(string name, string operands, std::function<Maybe<T>(T, T, T)> reference, Setup setup) {
  using P = Pair<T>;
  check(name + type<T>() + operands, reference, setup);
  check(name + type<P>() + operands, [&](P a, P b, P c) -> Maybe<P> {
    Maybe<T> low = reference(a.low, b.low, c.low), high = reference(a.high, b.high, c.high);
    return low && high ? Maybe<P>({*low, *high}) : std::nullopt;
  }, setup);
}

static const string ONE = " d, a;", TWO = " d, a, b;", THREE = " d, a, b, c;";

template <class T> void arithmetic(Modifiers m, int sm) {
  both<T>("add" + m.text, TWO, [=](T a, T b, T) { return m.out(T(fused(m.in(a), 1, m.in(b)))); }, {sm});
  both<T>("sub" + m.text, TWO, [=](T a, T b, T) { return m.out(T(fused(m.in(b), -1, m.in(a)))); }, {sm});
  both<T>("mul" + m.text, TWO, [=](T a, T b, T) { return m.out(T(m.in(a) * m.in(b))); }, {sm});
}

template <class T> void fma(Modifiers m, int sm) {
  both<T>("fma.rn" + m.text, THREE, [=](T a, T b, T c) { return m.out(T(fused(m.in(a), m.in(b), m.in(c)))); }, {sm});
}

template <class T> void common(int sign_sm, int compare_sm) {
  both<T>("abs", ONE, [](T a, T, T) { return T(std::fabs(a)); }, {sign_sm});
  both<T>("neg", ONE, [](T a, T, T) { return T(-a); }, {sign_sm});
  fma<T>({""}, sign_sm), fma<T>({".relu"}, 80);
  for (auto [m, sm] : {std::pair{Modifiers{""}, 80}, {{".NaN"}, 80}, {{".xorsign.abs"}, 86}})
    for (bool least : {true, false})
      both<T>((least ? "min" : "max") + m.text, TWO, [=](T a, T b, T) { return extremum(least, m, a, b); }, {sm});
  auto names = comparisons(0, 0);
  for (size_t i = 0; i < names.size(); i++)
    check("setp" + names[i].first + type<T>() + TWO, [=](T a, T b) { return comparisons(a, b)[i].second; }, {compare_sm});
  using P = Pair<T>;
  check(".reg .pred p; setp.lt" + type<P>() + " d|p, a, b;", [](P a, P b) { return a.low < b.low; }, {compare_sm});
  check(".reg .pred p; setp.lt" + type<P>() + " p|d, a, b;", [](P a, P b) { return a.high < b.high; }, {compare_sm});
}

void tests() {
  for (string treatment : {"", ".rn", ".ftz", ".sat"})
    arithmetic<f16>({treatment}, 70);
  arithmetic<bf16>({".rn"}, 90);
  fma<f16>({".ftz"}, 70), fma<f16>({".sat"}, 70);
  common<f16>(70, 70), common<bf16>(80, 90);

  // Each bound is the ISA's, and half a unit more for the reference's own rounding.
  Modifiers flush = {".ftz"};
  both<f16>("ex2.approx", ONE, [](f16 a, f16, f16) { return f16(exp2(a)); }, {75, exp2(-9.9) + 0x1p-11, 0x1p-24});
  both<bf16>("ex2.approx.ftz", ONE, [=](bf16 a, bf16, bf16) { return flush.out(bf16(exp2(a))); }, {90, 0x3p-8});
  both<f16>("tanh.approx", ONE, [](f16 a, f16, f16) { return f16(tanh(a)); }, {75, 0x1p-11, exp2(-10.987)});
  both<bf16>("tanh.approx", ONE, [](bf16 a, bf16, bf16) { return bf16(tanh(a)); }, {90, 0x1p-8, 0x1p-8});
}
