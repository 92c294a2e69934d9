// <math.h> and <complex.h> in functions that are only implicitly declare target
// agree with the host's library.
// FLAGS: -lm -Wno-absolute-value
#include "launch.h"
#include <complex.h>
#include <math.h>

#define REAL(F)                                                                \
  F(sin) F(cos) F(tan) F(atan) F(exp) F(expm1) F(log) F(log2) F(sqrt) F(cbrt)  \
  F(tanh) F(erf) F(floor) F(round)
#define PAIRED(F) F(pow) F(atan2) F(hypot) F(fmod) F(fmax)
#define OF_COMPLEX(F)                                                          \
  F(cabs) F(carg) F(conj) F(cproj) F(cexp) F(clog) F(csqrt) F(csin) F(ccos)    \
  F(ctan) F(csinh) F(ccosh) F(ctanh) F(casin) F(cacos) F(catan) F(casinh)      \
  F(cacosh) F(catanh)

#define NAME(f) #f,
static const char *const names[] = {REAL(NAME) PAIRED(NAME) OF_COMPLEX(NAME)
                                    "cpow", "quotient"};
enum { FUNCTIONS = COUNT(names), POINTS = 8 };

typedef struct {
  double complex wide[FUNCTIONS], narrow[FUNCTIONS];
} Values;

static void evaluate(Values *values, double complex z) {
  double x = fabs(creal(z)) + 0.25, y = cimag(z) + 0.125;
  int k = 0;
#define BOTH(name, ...)                                                        \
  values->wide[k] = name(__VA_ARGS__), values->narrow[k] = name##f(__VA_ARGS__), k++;
#define OF_X(name) BOTH(name, x)
#define OF_X_AND_Y(name) BOTH(name, x, y)
#define OF_Z(name) BOTH(name, z)
  REAL(OF_X) PAIRED(OF_X_AND_Y) OF_COMPLEX(OF_Z) BOTH(cpow, z, z / 4)
  values->wide[k] = z * z / (z + 9);
  values->narrow[k] = (float complex)z / (float complex)(z + 9);
}

static int is_near(double complex actual, double complex expected, double error) {
  return cabs(actual - expected) <= error * cabs(expected);
}

int main(void) {
  /* One point in each quadrant, and both sides of the negative real axis. */
  double complex points[POINTS] = {
      0.5 + 0.25 * I, -1.5 + 2 * I, -0.75 - 0.5 * I,       3 - 1.25 * I,
      -4,             conj(-4),     0x1p-12 + 0x1p-11 * I, 20 + 0.5 * I};
  Values actual[POINTS], expected;
  int host = 0;
#pragma omp target teams distribute parallel for map(from : actual) map(tofrom : host)
  for (int p = 0; p < POINTS; p++) {
    NOTE_HOST(host);
    evaluate(&actual[p], points[p]);
  }
  for (int p = 0; p < POINTS; p++) {
    evaluate(&expected, points[p]);
    for (int k = 0; k < FUNCTIONS; k++) {
      expect(names[k], p, 1, is_near(actual[p].wide[k], expected.wide[k], 1e-13));
      expect(names[k], 100 + p, 1,
             is_near(actual[p].narrow[k], expected.narrow[k], 2e-5));
    }
  }
  return finish(host);
}
