// The rounding, flushing and saturating that floating-point instructions share.
#pragma once
#include "check.h"

// The modifiers of one instruction, such as ".rz.ftz.sat".
struct Modifiers {
  string text;

  bool has(const char *name) const { return text.find(name) != string::npos; }

  // An operand as the instruction sees it. Also selects the rounding mode, until the reference ends.
  template <class T> T in(T value) const {
    fesetround(has(".rz") ? FE_TOWARDZERO : has(".rm") ? FE_DOWNWARD : has(".rp") ? FE_UPWARD : FE_TONEAREST);
    bool flushed = has(".ftz") && std::fabs(value) < least_normal<T>();
    return flushed ? T(std::copysign(0.0, double(value))) : value;
  }

  // The rounded `value` as the instruction writes it.
  template <class T> Maybe<T> out(T value) const {
    // The ISA does not say whether a result that rounds up to a normal number is flushed.
    if (has(".ftz") && std::fabs(value) == least_normal<T>())
      return {};
    // Nor does it give the sign of a clamped zero.
    bool clamps = has(".sat") || has(".relu");
    if (clamps && in(value) == 0 && std::signbit(double(value)))
      return {};
    if (has(".sat"))
      return value > 1 ? T(1.0) : value > 0 ? in(value) : T(0.0);
    return has(".relu") && value < 0 ? T(0.0) : in(value);
  }
};

// min or max of two numbers, with .NaN and .xorsign.abs.
template <class T> Maybe<T> extremum(bool least, const Modifiers &modifiers, T a, T b) {
  double x = modifiers.in(a), y = modifiers.in(b);
  bool signs_differ = std::signbit(x) != std::signbit(y);
  if (modifiers.has(".abs"))
    x = std::fabs(x), y = std::fabs(y);
  bool less = x < y || (x == y && std::signbit(x));
  double result = less == least ? x : y;
  if (std::isnan(x) || std::isnan(y))
    result = modifiers.has(".NaN") ? NAN : std::isnan(x) ? y : x;
  return T(modifiers.has(".xorsign") && signs_differ ? -result : result);
}

// The outcome of each floating-point comparison.
inline std::vector<std::pair<string, bool>> comparisons(double a, double b) {
  bool unordered = std::isnan(a) || std::isnan(b);
  return {{".eq", a == b},      {".ne", a < b || a > b}, {".lt", a < b},        {".le", a <= b},     {".gt", a > b},
          {".ge", a >= b},      {".equ", !(a < b || a > b)}, {".neu", a != b},  {".ltu", !(a >= b)}, {".leu", !(a > b)},
          {".gtu", !(a <= b)},  {".geu", !(a < b)},      {".num", !unordered},  {".nan", unordered}};
}
