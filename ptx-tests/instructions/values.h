// The types that references compute with, and each one's edge values.
#pragma once
#include <cfenv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
#include <type_traits>
#include <vector>

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;
using u128 = unsigned __int128;
using s8 = int8_t;
using s16 = int16_t;
using s32 = int32_t;
using s64 = int64_t;
using s128 = __int128;
using std::string;
template <class T> using limits = std::numeric_limits<T>;
template <class T> constexpr int WIDTH = 8 * sizeof(T);

template <class T> u64 to_bits(T value) {
  u64 bits = 0;
  memcpy(&bits, &value, sizeof value);
  return bits;
}

template <class T> T from_bits(u64 bits) {
  T value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

// A 16-bit floating-point format with `FRACTION` stored bits of significand.
template <int FRACTION> struct Narrow {
  static constexpr int BIAS = (1 << (14 - FRACTION)) - 1, INFINITE = 0x7fff >> FRACTION << FRACTION;
  u16 bits;

  Narrow() = default;

  // Rounds in the current mode.
  explicit Narrow(long double value) {
    int magnitude = std::isnan(value) ? 0x7fff : std::isinf(value) ? INFINITE : 0;
    if (std::isfinite(value) && value != 0) {
      int exponent = std::max(std::ilogb(value), 1 - BIAS);
      long steps = std::fabs(std::nearbyint(std::ldexp(value, FRACTION - exponent)));
      bool away = fegetround() == FE_TONEAREST || fegetround() == (value < 0 ? FE_DOWNWARD : FE_UPWARD);
      long encoded = (long(exponent + BIAS - 1) << FRACTION) + steps;
      magnitude = encoded < INFINITE ? encoded : INFINITE - !away;
    }
    bits = std::signbit(value) << 15 | magnitude;
  }

  operator double() const {
    int magnitude = bits & 0x7fff, exponent = std::max(magnitude >> FRACTION, 1);
    double value = std::ldexp(magnitude - ((exponent - 1) << FRACTION), exponent - BIAS - FRACTION);
    return std::copysign(magnitude > INFINITE ? NAN : magnitude == INFINITE ? INFINITY : value, bits >> 15 ? -1 : 1);
  }
};
using f16 = Narrow<10>;
using bf16 = Narrow<7>;

// Two values in one register.
template <class T> struct Pair {
  T low, high;
};

// A shift, a bit position or a length, up to 255.
struct Amount {
  u32 value;
  operator u32() const { return value; }
};

// The thread's index in the grid. A check with this operand runs one thread for each.
struct Thread {
  u32 index;
  operator u32() const { return index; }
  u32 lane() const { return index % 32; }
};

// The stored bits of significand, and 0 for a type that is not floating-point.
template <class T> constexpr int FRACTION_BITS = 0;
template <> constexpr int FRACTION_BITS<float> = 23;
template <> constexpr int FRACTION_BITS<double> = 52;
template <int FRACTION> constexpr int FRACTION_BITS<Narrow<FRACTION>> = FRACTION;
template <class T> constexpr bool IS_FLOAT = FRACTION_BITS<T> > 0;
template <class T> constexpr bool IS_PAIR = false;
template <class T> constexpr bool IS_PAIR<Pair<T>> = true;

template <class T> double least_normal() { return from_bits<T>(u64(1) << FRACTION_BITS<T>); }

// The type's name in PTX, such as ".s32".
template <class T> string type() {
  if constexpr (IS_PAIR<T>)
    return type<decltype(T::low)>() + "x2";
  else
    return (std::is_same_v<T, bf16> ? ".bf" : IS_FLOAT<T> ? ".f" : std::is_signed_v<T> ? ".s" : ".u") +
           std::to_string(WIDTH<T>);
}

template <class T> string bit_type() { return ".b" + std::to_string(WIDTH<T>); }

template <class T> std::vector<u64> float_edges() {
  const u64 sign = u64(1) << (WIDTH<T> - 1), normal = u64(1) << FRACTION_BITS<T>, infinity = sign - normal;
  const u64 one = to_bits(T(1.0L));
  std::vector<u64> edges = {infinity | normal / 2};
  for (u64 magnitude : {u64(0), u64(1), normal - 1, normal, one - 1, one, one + 1, infinity - 1, infinity})
    edges.insert(edges.end(), {magnitude, sign | magnitude});
  // Ties for rounding to integers and to each narrower format, and the limits of the integers.
  for (long double value :
       {0.5L, -0.5L, 1.5L, 2.5L, -2.5L, 3.0L, 0.1L, -6.2L, 1 + 0x1p-8L, 1 + 0x3p-11L, -1 - 0x1p-24L, 0x1p-24L, 0x3p-25L,
        0x1p-53L, 0x1p-140L, 127.5L, -128.5L, 255.5L, 32767.5L, 65520.0L, 0x1p31L, -0x1p31L - 1, 0x1p32L, 0x1p63L,
        -0x1p63L, 0x1p64L, 0x1.8p126L})
    edges.push_back(to_bits(T(value)));
  return edges;
}

template <class T> std::vector<u64> edges() {
  std::vector<u64> values;
  if constexpr (std::is_same_v<T, bool>) {
    values = {0, 1};
  } else if constexpr (std::is_same_v<T, Amount>) {
    values = {0, 1, 2, 3, 7, 8, 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 255};
  } else if constexpr (IS_PAIR<T>) {
    auto halves = edges<decltype(T::low)>();
    for (size_t i = 0; i < halves.size(); i++)
      values.push_back(halves[i] | halves[halves.size() - 1 - i] << WIDTH<T> / 2);
  } else if constexpr (IS_FLOAT<T>) {
    values = float_edges<T>();
  } else if constexpr (std::is_integral_v<T>) {
    values = {0, 1, 2, 3, 17, ~u64(0), ~u64(1), ~u64(6), 0x0123456789abcdef, 0xfedcba9876543210};
    for (int bit : {7, 8, 15, 16, 23, 24, 31, 32, 53, 63})
      if (bit < WIDTH<T>)
        values.insert(values.end(), {(u64(1) << bit) - 1, u64(1) << bit, (u64(1) << bit) + 1});
    for (u64 &value : values)
      value = to_bits(T(value));
  }
  return values;
}

// Calls `visit.operator()<T>()` for each of the types.
template <class... Types> void for_types(auto visit) { (visit.template operator()<Types>(), ...); }
