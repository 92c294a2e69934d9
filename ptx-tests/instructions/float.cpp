// Single and double precision. The host's IEEE 754 arithmetic is the reference.
// FLAGS: -std=c++20 -O0 -frounding-math -ffp-contract=off
#include "rounding.h"

template <class T> void rounded(Modifiers m) {
  string t = m.text + type<T>();
  check("add" + t + " d, a, b;", [=](T a, T b) { return m.out(m.in(a) + m.in(b)); });
  check("sub" + t + " d, a, b;", [=](T a, T b) { return m.out(m.in(a) - m.in(b)); });
  check("mul" + t + " d, a, b;", [=](T a, T b) { return m.out(m.in(a) * m.in(b)); });
  if (!m.has(".r"))
    return;
  for (string name : {"fma", "mad"})
    check(name + t + " d, a, b, c;", [=](T a, T b, T c) { return m.out(std::fma(m.in(a), m.in(b), m.in(c))); });
  if (m.has(".sat"))
    return;
  check("div" + t + " d, a, b;", [=](T a, T b) { return m.out(m.in(a) / m.in(b)); });
  check("rcp" + t + " d, a;", [=](T a) { return m.out(1 / m.in(a)); });
  check("sqrt" + t + " d, a;", [=](T a) { return m.out(std::sqrt(m.in(a))); });
}

template <class T> void exact(Modifiers m) {
  string t = m.text + type<T>();
  check("abs" + t + " d, a;", [=](T a) { return std::fabs(m.in(a)); });
  check("neg" + t + " d, a;", [=](T a) { return -m.in(a); });
  check("min" + t + " d, a, b;", [=](T a, T b) { return extremum(true, m, a, b); });
  check("max" + t + " d, a, b;", [=](T a, T b) { return extremum(false, m, a, b); });
  auto names = comparisons(0, 0);
  for (size_t i = 0; i < names.size(); i++)
    check("setp" + names[i].first + t + " d, a, b;", [=](T a, T b) { return comparisons(m.in(a), m.in(b))[i].second; });
  check("set.ltu" + m.text + ".f32" + type<T>() + " d, a, b;", [=](T a, T b) { return m.in(a) >= m.in(b) ? 0.0f : 1.0f; });
}

template <class T> void classes() {
  string t = type<T>() + " d, a;";
  check("testp.finite" + t, [](T a) { return std::isfinite(a); });
  check("testp.infinite" + t, [](T a) { return std::isinf(a); });
  check("testp.number" + t, [](T a) { return !std::isnan(a); });
  check("testp.notanumber" + t, [](T a) { return std::isnan(a); });
  check("testp.normal" + t, [](T a) { return std::isnormal(a) || a == 0; });
  check("testp.subnormal" + t, [](T a) { return std::fpclassify(a) == FP_SUBNORMAL; });
  check("copysign" + type<T>() + " d, a, b;", [](T a, T b) { return std::copysign(b, a); });
  check("selp" + type<T>() + " d, a, b, c;", [](T a, T b, bool c) { return c ? a : b; });
  // With one rounding the product's lowest bits survive the subtraction.
  check("mul.rn" + type<T>() + " d, a, b; neg" + type<T>() + " d, d; fma.rn" + type<T>() + " d, a, b, d;",
        [](T a, T b) { return std::fma(a, b, -(a * b)); });
}

// The bounds are the ISA's, and half a unit more for the reference's own rounding.
static void approximate(Modifiers m) {
  constexpr double ULP = 0x1p-23, HALF = ULP / 2;
  const double tiny = m.has(".ftz") ? 0x1p-126 : 0x1p-148;
  string t = ".approx" + m.text + ".f32 d, a";
  auto unary = [&](string name, double (*function)(double), double relative, double absolute) {
    check(name + t + ";", [=](float a) { return m.out(float(function(m.in(a)))); }, {.relative_error = relative + HALF, .absolute_error = absolute});
  };
  unary("rcp", [](double a) { return 1 / a; }, ULP, tiny);
  unary("sqrt", sqrt, ULP, 0);
  unary("rsqrt", [](double a) { return 1 / sqrt(a); }, exp2(-22.9), 0);
  unary("lg2", log2, 0x1p-22, 0x1p-22);
  unary("ex2", exp2, 2 * ULP, tiny);
  for (auto [name, function] : {std::pair<string, double (*)(double)>{"sin", sin}, {"cos", cos}})
    check(name + t + ";", [=](float a) { return std::isfinite(a) && std::fabs(a) > 2 * M_PI ? std::nullopt : Maybe<float>(function(a)); },
          {.absolute_error = exp2(-20.5) + HALF});

  Setup two_units = {.relative_error = 2 * ULP + HALF, .absolute_error = tiny};
  // So close to overflow, a quotient within the bound may or may not be infinite.
  auto quotient = [=](float a, float b) {
    double magnitude = std::fabs(double(m.in(a)) / m.in(b));
    return std::fabs(magnitude / 0x1p128 - 1) < 4 * ULP ? std::nullopt : m.out(m.in(a) / m.in(b));
  };
  check("div.full" + m.text + ".f32 d, a, b;", quotient, two_units);
  check("div" + t + ", b;", [=](float a, float b) -> Maybe<float> {
    if (std::isfinite(b) && std::fabs(b) > 0x1p126)
      return m.in(a) * std::copysign(0.0f, b);
    return std::isnormal(b) ? quotient(a, b) : std::nullopt;
  }, two_units);
}

void tests() {
  for (string rounding : {"", ".rn", ".rz", ".rm", ".rp"}) {
    rounded<double>({rounding});
    for (string treatment : {"", ".ftz", ".sat"})
      rounded<float>({rounding + treatment});
  }
  exact<double>({""});
  for (Modifiers m : {Modifiers{""}, {".ftz"}}) {
    exact<float>(m);
    approximate(m);
    check("slct" + m.text + ".u32.f32 d, a, b, c;", [=](u32 a, u32 b, float c) { return m.in(c) >= 0 ? a : b; });
  }
  for (auto [m, sm] : {std::pair{Modifiers{".NaN"}, 80}, {{".xorsign.abs"}, 86}, {{".ftz.NaN.xorsign.abs"}, 86}}) {
    check("min" + m.text + ".f32 d, a, b;", [=](float a, float b) { return extremum(true, m, a, b); }, {.sm = sm});
    check("max" + m.text + ".f32 d, a, b;", [=](float a, float b) { return extremum(false, m, a, b); }, {.sm = sm});
  }
  classes<float>(), classes<double>();
  check("add.f32 d, a, 0f3F800000;", [](float a) { return a + 1; });
  check("mul.f64 d, a, 0dC008000000000000;", [](double a) { return a * -3; });
  check("tanh.approx.f32 d, a;", [](float a) { return std::tanh(a); }, {.sm = 75, .relative_error = 0x1p-11});

  // The ISA gives no bound for these. They work on the upper word, which has 20 bits of fraction.
  Modifiers flush = {".ftz"};
  Setup gross = {.relative_error = 0x1p-18, .absolute_error = 0x1.0001p-1022};
  check("rcp.approx.ftz.f64 d, a;", [=](double a) { return flush.out(1 / flush.in(a)); }, gross);
  check("rsqrt.approx.ftz.f64 d, a;", [=](double a) { return 1 / sqrt(flush.in(a)); }, gross);
  check("rsqrt.approx.f64 d, a;", [](double a) { return 1 / sqrt(a); }, gross);
  check("rcp.approx.ftz.f64 d, a; and.b64 d, d, 0xffffffff;", [](double) { return u64(0); });
}
