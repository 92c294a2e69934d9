// <cmath> and <complex> in templates that are only implicitly declare target
// agree with the host's library, also inside a reduction.
#include "launch.h"
#include <cmath>
#include <complex>

enum { N = 40 };

template <typename T> static std::complex<T> wave(int i) {
  T x = T(i + 1) / 16;
  std::complex<T> z = std::polar(std::sqrt(x), std::atan2(x, T(2)));
  T scale = std::pow(x, 2) + std::log1p(x) + std::fabs(-x) + std::isnan(x);
  return std::exp(z) * std::conj(z) / (z + T(1)) + std::abs(z) * scale;
}

#pragma omp declare reduction(+ : std::complex<float>, std::complex<double> :  \
                                  omp_out += omp_in)

template <typename T> static int compare(T error) {
  std::complex<T> each[N], sum, expected;
  int host = 0;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(16) \
    reduction(+ : sum) map(tofrom : host)
  for (int i = 0; i < N; i++) {
    NOTE_HOST(host);
    sum += each[i] = wave<T>(i);
  }
  for (int i = 0; i < N; i++) {
    expected += wave<T>(i);
    expect("term", i, 1,
           std::abs(each[i] - wave<T>(i)) <= error * std::abs(wave<T>(i)));
  }
  expect("sum", sizeof(T), 1,
         std::abs(sum - expected) <= error * std::abs(expected));
  return host;
}

int main() { return finish(compare(1e-5f) | compare(1e-13)); }
