// User-defined reductions whose identity is not zero, on a 152-byte struct and
// on a complex product, across teams and a partly filled last warp.
#include "check.h"

#define N 203

typedef struct {
  double best;
  int where;
  short seen;
  long long moments[17];
} Stats;
typedef struct {
  double re, im;
} Complex;

#pragma omp declare target
static void clear(Stats *s) {
  s->best = 1e9;
  s->where = -1;
  s->seen = 0;
  for (int m = 0; m < 17; m++)
    s->moments[m] = 0;
}
static void merge(Stats *to, const Stats *from) {
  if (from->best < to->best) {
    to->best = from->best;
    to->where = from->where;
  }
  to->seen += from->seen;
  for (int m = 0; m < 17; m++)
    to->moments[m] += from->moments[m];
}
static void sample(Stats *s, int i) {
  double value = 10 + (i * 89 + 50) % N; /* Distinct for each i. */
  if (value < s->best) {
    s->best = value;
    s->where = i;
  }
  s->seen++;
  s->moments[i % 17] += (long long)i * i;
}
static void set_one(Complex *z) {
  z->re = 1;
  z->im = 0;
}
static void multiply(Complex *to, const Complex *by) {
  double re = to->re * by->re - to->im * by->im;
  to->im = to->re * by->im + to->im * by->re;
  to->re = re;
}
static void turn(Complex *z, int i) {
  Complex by = {i % 10 == 0, 1}; /* i or 1+i: every product is exact. */
  multiply(z, &by);
}
#pragma omp end declare target

#pragma omp declare reduction(gather : Stats : merge(&omp_out, &omp_in)) \
    initializer(clear(&omp_priv))
#pragma omp declare reduction(times : Complex : multiply(&omp_out, &omp_in)) \
    initializer(set_one(&omp_priv))

int main(void) {
  int host = 0;
  Stats stats, want;
  Complex z = {3, 1}, want_z = {3, 1};
  clear(&stats);
  clear(&want);
  for (int i = 0; i < N; i++) {
    sample(&want, i);
    turn(&want_z, i);
  }
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(41) \
    reduction(gather : stats) reduction(times : z) map(tofrom : host)
  for (int i = 0; i < N; i++) {
    NOTE_HOST(host);
    sample(&stats, i);
    turn(&z, i);
  }
  expect("best", 0, (long long)want.best, (long long)stats.best);
  expect("where", 0, want.where, stats.where);
  expect("seen", 0, N, stats.seen);
  for (int m = 0; m < 17; m++)
    expect("moment", m, want.moments[m], stats.moments[m]);
  expect("real part", 0, (long long)want_z.re, (long long)z.re);
  expect("imaginary part", 0, (long long)want_z.im, (long long)z.im);
  return finish(host);
}
