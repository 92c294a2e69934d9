// Random integer and float expressions give the host's results. This tests ptxas,
// whose machine code only a GPU runs. The compiler grows each expression from a
// seed; -DSEED=N gives others.
// COMPILER: cc
// BUILDS: O2 O3-lto
// FLAGS: -std=c++17 -ffp-contract=off
#include "check.h"
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#ifndef SEED
#define SEED 1
#endif

enum { INPUTS = 128, VARIABLES = 4, DEPTH = 3, EXPRESSIONS = 32 };
using Seed = uint64_t;

#pragma omp begin declare target
constexpr Seed draw(Seed seed, int which) {
  seed = (seed + which + 1) * 0x9e3779b97f4a7c15;
  seed = (seed ^ seed >> 29) * 0xd6e8feb86659fd93;
  return seed ^ seed >> 32;
}

template <class T> T larger(T a, T b) { return a > b ? a : b; }
template <class T> T smaller(T a, T b) { return a < b ? a : b; }

/* Integers wrap, so that no input is undefined. */
template <class T>
using Wrapping = std::conditional_t<std::is_floating_point_v<T>, T, uint64_t>;
template <class T> T negated(T a) { return -Wrapping<T>(a); }

template <int choice, class T> T integer_operation(T a, T b, T c) {
  constexpr int BITS = 8 * sizeof(T);
  uint64_t bits = std::make_unsigned_t<T>(a);
  switch (choice) {
  case 0: return a & ~b;
  case 1: return (a | b) ^ c;
  case 2: return bits << (b & (BITS - 1));
  case 3: return a >> (b & (BITS - 1));
  case 4: return a / 7;
  case 5: return a % T((b & 63) + 1);
  case 6: return int8_t(a);
  default: return __builtin_popcountll(bits);
  }
}

/* These are all rounded correctly, so the bits are the host's. */
template <int choice, class T> T float_operation(T a, T b, T c) {
  switch (choice) {
  case 0: case 1: return std::fma(a, -b, c);
  case 2: return a / b;
  case 3: return std::fabs(a);
  case 4: return std::floor(a);
  case 5: return std::trunc(a);
  case 6: return float(a);
  default: return std::fabs(a) < 1e9 ? T(int(a)) : b;
  }
}

template <Seed seed, int depth, class T>
__attribute__((always_inline)) inline T expression(const T *variables) {
  if constexpr (depth == 0) {
    T variable = variables[seed % VARIABLES];
    switch (seed >> 8 & 7) {
    case 0: return T(int(seed >> 16 & 31) - 16);
    case 1: case 2: return negated(variable);
    default: return variable;
    }
  } else {
    constexpr int choice = seed % 20;
    T a = expression<draw(seed, 0), depth - 1>(variables);
    T b = expression<draw(seed, 1), (seed >> 8) % depth>(variables);
    T c = expression<draw(seed, 2), 0>(variables);
    switch (choice) {
    case 8: return Wrapping<T>(a) + b;
    case 9: return Wrapping<T>(a) - b;
    case 10: return Wrapping<T>(a) * b;
    case 11: return a < 0 ? negated(a) : a;
    case 12: return a <= c ? b : negated(c);
    case 13: case 14: case 15: return larger(a, b);
    case 16: case 17: case 18: return smaller(a, b);
    case 19: return negated(a);
    default: break;
    }
    if constexpr (std::is_floating_point_v<T>)
      return float_operation<choice>(a, b, c);
    else
      return integer_operation<choice>(a, b, c);
  }
}

/* The first two are forms in which ptxas has lost the sign. */
template <int number, class T>
__attribute__((noinline)) T evaluate(const T *v) {
  if constexpr (number == 0)
    return larger(larger(v[0], negated(v[1])), v[2]);
  else if constexpr (number == 1)
    return smaller(smaller(v[0], negated(v[1])), v[2]);
  else
    return expression<draw(draw(SEED, sizeof(T) + 16 * std::is_signed_v<T>), number), DEPTH>(v);
}

template <class T, int... numbers>
void evaluate_all(const T *variables, T *results, std::integer_sequence<int, numbers...>) {
  ((results[numbers] = evaluate<numbers>(variables)), ...);
}
#pragma omp end declare target

/* Small numbers, so that comparisons go both ways, among extremes and any bits. */
template <class T> T input(Seed seed) {
  T any;
  Seed bits = draw(seed, 0);
  memcpy(&any, &bits, sizeof any);
  if (seed % 4 == 0)
    return any;
  if constexpr (std::is_floating_point_v<T>)
    return T(int(bits % 2001) - 1000) / 24;
  else
    return bits % 41 - 20 + (seed % 8 == 1 ? Seed(1) << (8 * sizeof(T) - 1) : 0);
}

/* All NaNs are alike. */
template <class T> long long bits_of(T value) {
  long long bits = 0;
  memcpy(&bits, &value, sizeof value);
  return value == value ? bits : -1;
}

template <class T> void check(const char *type, int &host) {
  using All = std::make_integer_sequence<int, EXPRESSIONS>;
  T variables[INPUTS][VARIABLES], actual[INPUTS][EXPRESSIONS], expected[EXPRESSIONS];
  for (int i = 0; i < INPUTS * VARIABLES; i++)
    variables[i / VARIABLES][i % VARIABLES] = input<T>(draw(SEED, i));
#pragma omp target teams distribute parallel for map(to : variables) map(from : actual) map(host)
  for (int i = 0; i < INPUTS; i++) {
    NOTE_HOST(host);
    evaluate_all(variables[i], actual[i], All());
  }
  for (int i = 0; i < INPUTS; i++) {
    evaluate_all(variables[i], expected, All());
    for (int number = 0; number < EXPRESSIONS; number++)
      expect(type, number, bits_of(expected[number]), bits_of(actual[i][number]));
  }
}

int main() {
  int host = 0;
  check<int16_t>("int16_t", host);
  check<int32_t>("int32_t", host);
  check<uint32_t>("uint32_t", host);
  check<int64_t>("int64_t", host);
  check<float>("float", host);
  check<double>("double", host);
  return finish(host);
}
