// Kernels get the LDS, the stack and the threads that they need: a constructor that uses OpenMP, a
// large frame beside recursion, `alloca` before a call, and a region whose kernel is limited to one wave.
#include "../openmp/check.h"

#pragma omp begin declare target
struct Setup {
  int limit, level = 0;
  Setup() {
    omp_set_num_threads(1);
    limit = omp_get_max_threads();
#pragma omp parallel
    level = omp_get_level();
  }
} setup;

static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

__attribute__((noinline)) static int sum_of_squares(int count) {
  volatile int *squares = (int *)__builtin_alloca(count * sizeof(int));
  for (int i = 0; i < count; i++)
    squares[i] = i * i;
  /* The callee's frame lies behind the array. */
  int sum = fibonacci(count % 7) - fibonacci(count % 7 - count / 200);
  for (int i = 0; i < count; i++)
    sum += squares[i];
  return sum;
}

/* Inlining this saves and restores the stack pointer. */
__attribute__((always_inline)) static int last_of_array(int count) {
  volatile int *array = (int *)__builtin_alloca(count * sizeof(int));
  for (int i = 0; i < count; i++)
    array[i] = 1;
  return array[count - 1];
}

__attribute__((noinline)) static int fill_frame(int value) {
  volatile int own[32];
  for (int i = 0; i < 32; i++)
    own[i] = value;
  return own[value];
}

/* Each round gives its array back, and the locals in front of it must survive the next call. */
template <int WORDS> __attribute__((noinline)) static int rounds_with_array(int count) {
  volatile int kept[WORDS], sum = 0;
  for (int i = 0; i < WORDS; i++)
    kept[i] = i + 1;
  for (int round = 0; round < 15 * count; round++)
    sum += last_of_array(count) + fill_frame(0);
  for (int i = 0; i < WORDS; i++)
    sum += kept[i] - i - 1;
  return sum;
}

static void open_region(int depth, int *threads) {
  if (depth > 0)
    open_region(depth - 1, threads);
#pragma omp parallel
#pragma omp single
  *threads = omp_get_num_threads();
}
#pragma omp end declare target

int main(int one, char **) {
  int host = 0, limit, level;
#pragma omp target map(host) map(from : limit, level)
  {
    NOTE_HOST(host);
    omp_set_num_threads(2);
#pragma omp parallel
#pragma omp single
    limit = setup.limit, level = setup.level;
  }
  expect("limit in the constructor", 0, 1, limit);
  expect("level in the constructor", 0, 1, level);

  enum { THREADS = 8, WORDS = 6000 };
  int sums[THREADS];
#pragma omp target parallel for num_threads(THREADS) map(from : sums)
  for (int thread = 0; thread < THREADS; thread++) {
    volatile int table[WORDS];
    for (int i = 0; i < WORDS; i++)
      table[i] = i + thread;
    sums[thread] = table[WORDS - 2 + one] + fibonacci(4 + one);
  }
  for (int thread = 0; thread < THREADS; thread++)
    expect("beside recursion", thread, WORDS + 4 + thread, sums[thread]);

#pragma omp target parallel for num_threads(THREADS) map(from : sums)
  for (int thread = 0; thread < THREADS; thread++) {
    volatile int padding[200];
    padding[thread] = 0;
    sums[thread] = sum_of_squares(200 * one) + padding[thread];
  }
  for (int thread = 0; thread < THREADS; thread++)
    expect("from alloca", thread, 1 + 199 * 200 * 399 / 6, sums[thread]);

#pragma omp target map(from : sums)
  sums[0] = rounds_with_array<3>(40 * one), sums[1] = rounds_with_array<7>(40 * one),
  sums[2] = rounds_with_array<11>(40 * one), sums[3] = rounds_with_array<15>(40 * one);
  for (int frame = 0; frame < 4; frame++)
    expect("in front of an array of run-time size", frame, 600, sums[frame]);

  int threads = 0;
#pragma omp target teams num_teams(1) thread_limit(64) map(threads)
  open_region(one, &threads);
  expect("threads under a limit of one wave", 0, 64, threads);
  return finish(host);
}
