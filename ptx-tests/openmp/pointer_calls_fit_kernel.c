// A function that a kernel calls through a pointer is compiled apart from it, yet
// must fit the kernel's register limit, and gets the stack that it needs.
// COMPILER: cc
#include "check.h"

enum { N = 64, LIVE = 48 };

#pragma omp begin declare target
static double few_registers(double x, int rounds) { return x + rounds; }

static inline __attribute__((always_inline)) double mix(double x, int rounds) {
  double values[LIVE], sum = 0;
#pragma unroll
  for (int i = 0; i < LIVE; i++)
    values[i] = x + i;
  for (int round = 0; round < rounds; round++)
#pragma unroll
    for (int i = 0; i < LIVE; i++)
      values[i] += values[(i + 7) % LIVE];
#pragma unroll
  for (int i = 0; i < LIVE; i++)
    sum += values[i];
  return sum;
}

static double many_registers(double x, int rounds) { return mix(x, rounds); }

double (*steps[])(double, int) = {few_registers, many_registers};

static long twice(int count) { return 2 * count; }

/* ptxas merges neighbouring stores here, which a GPU refuses unless the link
   step has aligned the memory. */
__attribute__((noinline)) static long sum_of_squares(int count) {
  long *squares = __builtin_alloca_with_align(count * sizeof(long), 64), sum = 0;
  squares[0] = squares[1] = count;
  for (int i = 2; i < count; i++)
    squares[i] = (long)i * i;
  for (int i = 0; i < count; i++)
    sum += ((volatile long *)squares)[i];
  return sum;
}

static long calls_it(int count) { return sum_of_squares(count) + 1; }

long (*sums[])(int) = {twice, calls_it};

/* Workers reach a region through a pointer too. Setting a control variable
   keeps the kernel's main thread and workers. */
static void region_for_workers(double *out, int rounds, int is_large) {
  omp_set_num_threads(N);
  if (is_large) {
#pragma omp parallel for
    for (int i = 0; i < N; i++)
      out[i] = mix(i, rounds);
  }
}
#pragma omp end declare target

int main(int one, char **arguments) {
  double out[4][N];
  long sum = 0;
  int host = 0, rounds = one + 1;
  /* The formatter alone would make the link step limit this kernel. */
#pragma omp target teams distribute parallel for map(from : out[0]) map(host)
  for (int i = 0; i < N; i++) {
    NOTE_HOST(host);
    out[0][i] = steps[i % 2](i, rounds);
    if (out[0][i] < 0) {
      char text[32];
      snprintf(text, sizeof text, "%f", out[0][i]);
      puts(text);
    }
  }
#pragma omp target teams distribute parallel for thread_limit(1024) map(from : out[1])
  for (int i = 0; i < N; i++)
    out[1][i] = steps[i % 2](i, rounds);
#pragma omp target thread_limit(512) map(from : out[2])
  region_for_workers(out[2], rounds, one);
#pragma omp target thread_limit(992) map(from : out[3])
  {
    omp_set_num_threads(N);
#pragma omp parallel for
    for (int i = 0; i < N; i++)
      out[3][i] = i;
  }
  for (int i = 0; i < N; i++) {
    expect("beside snprintf", i, steps[i % 2](i, rounds), out[0][i]);
    expect("in a large team", i, steps[i % 2](i, rounds), out[1][i]);
    expect("by workers", i, mix(i, rounds), out[2][i]);
    expect("by the workers of a large team", i, i, out[3][i]);
  }
#pragma omp target map(from : sum)
  sum = sums[one](301 * one);
  expect("with alloca", 0, calls_it(301), sum);
  return finish(host);
}
