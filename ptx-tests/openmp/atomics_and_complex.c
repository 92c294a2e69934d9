// Atomics of 16 bytes, which clang leaves to the library, and C's complex
// multiplication and division without <complex.h>, which it also does.
// A host version of the kernels would need libatomic.
// FLAGS: -fopenmp-offload-mandatory
#include "device_check.h"
#include "launch.h"

#define COMPLEX(re, im) __builtin_complex((double)(re), (double)(im))
#define INFINITE __builtin_inf()

enum { TEAMS = 3, THREADS = 35 };

typedef struct {
  double _Complex sum[2], written, tickets;
  int threads, taken[TEAMS * THREADS];
} Shared;

#pragma omp begin declare target
static void contend(Shared *s) {
  int me = fetch_add(&s->threads, 1);
  double _Complex seen;
#pragma omp atomic update
  s->sum[me % 2] += COMPLEX(1, me);
#pragma omp atomic write
  s->written = COMPLEX(me, -me);
#pragma omp atomic read
  seen = s->written;
  CHECK(__real__ seen == -__imag__ seen);
#pragma omp atomic capture seq_cst
  {
    seen = s->tickets;
    s->tickets += COMPLEX(1, 2);
  }
  CHECK(2 * __real__ seen == __imag__ seen);
  s->taken[(int)__real__ seen]++;
}

#define OPERATIONS(T, name)                                                    \
  __attribute__((noinline, optnone)) static double _Complex name(              \
      T _Complex a, char operation, T _Complex b) {                            \
    return operation == '*' ? a * b : a / b;                                   \
  }
OPERATIONS(double, wide)
OPERATIONS(float, narrow)

static int is_infinite(double _Complex z) {
  return __builtin_isinf(__real__ z) || __builtin_isinf(__imag__ z);
}

static int is_near(double _Complex z, double re, double im) {
  return __builtin_fabs(__real__ z - re) + __builtin_fabs(__imag__ z - im) < 1e-6;
}

/* Annex G of the C standard: infinities survive, and large operands divide. */
#define ARITHMETIC(with, large)                                                \
  CHECK(with(COMPLEX(1, 2), '*', COMPLEX(3, -4)) == COMPLEX(11, 2));           \
  CHECK(is_near(with(COMPLEX(11, 2), '/', COMPLEX(3, -4)), 1, 2));             \
  CHECK(is_infinite(with(COMPLEX(INFINITE, INFINITE), '*', COMPLEX(0, 1))));   \
  CHECK(is_infinite(with(COMPLEX(1, 1), '/', COMPLEX(0, 0))));                 \
  CHECK(with(COMPLEX(1, 1), '/', COMPLEX(INFINITE, INFINITE)) == 0);           \
  CHECK(is_near(with(COMPLEX(large, large), '/', COMPLEX(large, -large)), 0, 1))
#pragma omp end declare target

int main(void) {
  FOR_BOTH_MODES(mode) {
    Shared s = {0};
    LAUNCH(mode, TEAMS, THREADS, contend(&s));
    expect("real parts", mode, s.threads, __real__(s.sum[0] + s.sum[1]));
    expect("imaginary parts", mode, s.threads * (s.threads - 1) / 2,
           __imag__(s.sum[0] + s.sum[1]));
    for (int i = 0; i < TEAMS * THREADS; i++)
      expect("ticket", i, i < s.threads, s.taken[i]);
  }
#pragma omp target
  {
    ARITHMETIC(wide, 1e300);
    ARITHMETIC(narrow, 1e30);
  }
  return FINISH();
}
