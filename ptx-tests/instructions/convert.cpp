// cvt between every pair of types.
// FLAGS: -std=c++20 -O0 -frounding-math -ffp-contract=off
#include "rounding.h"

template <class To> To clamp(long double value) {
  return value < limits<To>::min() ? limits<To>::min() : value > limits<To>::max() ? limits<To>::max() : To(value);
}

// Holds every value of every type exactly.
template <class T> long double exactly(T value) {
  if constexpr (IS_FLOAT<T>)
    return double(value);
  else
    return value;
}

template <class To, class From> void conversion() {
  string types = type<To>() + type<From>() + " d, a;";
  constexpr bool BRAIN = std::is_same_v<To, bf16> || std::is_same_v<From, bf16>;
  constexpr bool SINGLE = std::is_same_v<To, float> || std::is_same_v<From, float>;
  Setup setup = {.sm = !BRAIN ? 70 : SINGLE ? 80 : 90};
  if constexpr (BRAIN && (sizeof(To) == 1 || sizeof(From) == 1)) {
    // ptxas has no such conversion.
  } else if constexpr (!IS_FLOAT<To> && !IS_FLOAT<From>) {
    check("cvt" + types, [](From a) { return To(a); });
    if (exactly(limits<From>::min()) < limits<To>::min() || exactly(limits<From>::max()) > limits<To>::max())
      check("cvt.sat" + types, [](From a) { return clamp<To>(a); });
  } else if constexpr (!IS_FLOAT<To> || std::is_same_v<To, From>) {
    for (Modifiers m : {Modifiers{".rni"}, {".rzi"}, {".rmi"}, {".rpi"}, {SINGLE ? ".rpi.ftz" : ".rni"}})
      check("cvt" + m.text + types, [=](From a) {
        long double whole = std::nearbyint(exactly(m.in(a)));
        if constexpr (IS_FLOAT<To>)
          return To(whole);
        else if (std::isnan(whole))
          return To(sizeof(To) == 8 || sizeof(From) == 8 ? u64(1) << (WIDTH<To> - 1) : 0);
        else
          return clamp<To>(whole);
      }, setup);
  } else if constexpr (IS_FLOAT<From> && sizeof(To) > sizeof(From)) {
    check("cvt" + types, [](From a) { return To(exactly(a)); }, setup);
  } else {
    for (Modifiers m : {Modifiers{".rn"}, {".rz"}, {".rm"}, {".rp"}}) {
      Setup directed = {.sm = BRAIN ? 90 : 70};
      check("cvt" + m.text + types, [=](From a) { return m.in(0.0), To(exactly(a)); }, directed);
    }
  }
}

template <class T> void to_narrow() {
  using P = Pair<T>;
  for (Modifiers m : {Modifiers{".rn"}, {".rz"}, {".rn.relu"}}) {
    check("cvt" + m.text + type<T>() + ".f32 d, a;", [=](float a) { return m.out(T(m.in(a))); }, {.sm = 80});
    check("cvt" + m.text + type<P>() + ".f32 d, a, b;", [=](float a, float b) -> Maybe<P> {
      Maybe<T> high = m.out(T(m.in(a))), low = m.out(T(m.in(b)));
      return low && high ? Maybe<P>({*low, *high}) : std::nullopt;
    }, {.sm = 80});
  }
  check("cvt.rn.satfinite" + type<T>() + ".f32 d, a;", [](float a) {
    T result(a);
    result.bits -= std::isinf(result);
    return result;
  }, {.sm = 80});
}

void tests() {
  for_types<u8, s8, u16, s16, u32, s32, u64, s64, f16, bf16, float, double>([]<class To> {
    for_types<u8, s8, u16, s16, u32, s32, u64, s64, f16, bf16, float, double>([]<class From> { conversion<To, From>(); });
  });
  to_narrow<f16>(), to_narrow<bf16>();

  Modifiers flush = {".ftz"}, saturate = {".sat"};
  check("cvt.ftz.f32.f32 d, a;", [=](float a) { return flush.in(a); });
  check("cvt.ftz.f64.f32 d, a;", [=](float a) { return double(flush.in(a)); });
  check("cvt.rn.ftz.f32.f64 d, a;", [=](double a) { return flush.out(float(a)); });
  check("cvt.sat.f32.f32 d, a;", [=](float a) { return saturate.out(a); });
  check("cvt.sat.f64.f64 d, a;", [=](double a) { return saturate.out(a); });
  check("cvt.rn.sat.f32.s32 d, a;", [=](s32 a) { return saturate.out(float(a)); });

  // A wider register is cut as a source, and extended as a destination.
  check("cvt.s32.s8 d, a;", [](u32 a) { return s32(s8(a)); });
  check("cvt.u64.u16 d, a;", [](u64 a) { return u64(u16(a)); });
  check("cvt.s16.s32 d, a;", [](s32 a) { return s64(s16(a)); });
  check("cvt.u8.s32 d, a;", [](s32 a) { return u32(u8(a)); });
  check("cvt.rzi.s8.f32 d, a;", [](float a) { return std::isnan(a) ? 0 : s32(clamp<s8>(a)); });
}
